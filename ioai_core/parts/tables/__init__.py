"""The one reader of CSV files: contest data, answers and submissions."""
