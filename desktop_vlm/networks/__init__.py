"""Architectures as graph code. Fusing and quantising are left to the layer below."""
