"""Grades a folder of entrants, here or on a cluster."""
