"""A picture file's description, keywords and stars: reading them from any format, and writing them as XMP."""

from desktop_vlm.folders.embedded.reading import fields, read, stars
from desktop_vlm.folders.embedded.writing import SUFFIXES, edit, edit_stars

__all__ = ["SUFFIXES", "edit", "edit_stars", "fields", "read", "stars"]
