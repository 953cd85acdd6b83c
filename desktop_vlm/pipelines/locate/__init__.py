"""Showing where a named thing is: as boxes, in words, and as a mask."""
