"""Holds the labels and the clock: runs the jobs, checks the rules and scores."""
