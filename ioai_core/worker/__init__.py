"""The code that runs inside a worker, beside the solution. The referee trusts none of its output."""
