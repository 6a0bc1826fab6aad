"""The Alpaca problem."""
