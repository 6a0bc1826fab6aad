"""Reads a solution: a file, a notebook, a folder or live objects. None is run here."""
