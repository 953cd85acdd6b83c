"""The conversation: asking, its transcript and its history."""
