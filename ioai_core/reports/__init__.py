"""Shows records as terminal text, HTML and CSV."""
