"""The checks that every problem's plugin must pass."""
