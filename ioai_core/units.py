"""Sizes in bytes, as the rules and the messages count them."""

MB = 2**20
GB = 2**30
