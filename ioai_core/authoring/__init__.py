"""Writes files for people to work on: plugins, starters and handouts."""
