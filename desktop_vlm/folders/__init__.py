"""Work on many pictures at once."""
