"""The searches of `explore`."""
