"""Asking by voice."""
