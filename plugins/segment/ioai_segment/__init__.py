"""The Segment problem."""
