"""Holds the data and the answers: cuts the splits, has the jobs run, and scores what they leave."""
