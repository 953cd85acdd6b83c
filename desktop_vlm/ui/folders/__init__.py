"""Folder jobs: setting one up, reviewing its answers and writing them."""
