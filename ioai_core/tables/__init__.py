"""All that assumes rows and columns: the one CSV reader, the loader, and the files of a fold."""
