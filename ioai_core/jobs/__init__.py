"""Runs a solution on splits, under the rules. It has no answers, so it can run anywhere."""
