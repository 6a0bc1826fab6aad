"""The files that `ioai-run new` and `ioai-run starter` fill in."""
