"""A shortcut that works in every program."""
