"""Checking a table of fields against its pictures."""
