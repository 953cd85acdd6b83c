"""Scoring answers and captions against public labels. `score.py` is the command."""
