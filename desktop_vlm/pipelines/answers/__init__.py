"""Answers that rest on the print: what to show the model, what to answer without it, and checking what it says."""
