"""Runs one task in a fresh, confined process, under limits. It knows nothing of contests."""
