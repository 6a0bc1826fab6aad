"""Finds and opens users' files: text, arrays and pickles."""
