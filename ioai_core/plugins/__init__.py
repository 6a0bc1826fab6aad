"""Finds and loads problems and extensions, through one pluggy manager."""
