"""The code that runs in a worker, beside the solution. The referee checks all of its output."""
