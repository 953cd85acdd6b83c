"""Recordings: reading their files, and finding the speech in them."""
