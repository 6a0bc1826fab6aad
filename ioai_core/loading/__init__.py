"""Finds and loads problems, their data and solutions. No solution is run here."""
