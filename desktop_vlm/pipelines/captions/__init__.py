"""Captions and descriptions: without boilerplate, and with each thing that they name checked."""
