"""Timing us against llama.cpp and transformers. `peers.py` is the command."""
