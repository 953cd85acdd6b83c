"""Captioning and questioning a folder, and reviewing what comes of it."""
