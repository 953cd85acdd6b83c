"""What the app remembers, in one SQLite file."""
