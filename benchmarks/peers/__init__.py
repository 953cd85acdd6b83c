"""Timing us against llama.cpp and transformers. `compare_peers.py` is the command."""
