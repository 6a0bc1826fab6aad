"""Looks for structure in data, and compares solutions."""
