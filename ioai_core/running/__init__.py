"""`run`, `verify`, `compare` and `history`: what the referee finds, as records and files."""
