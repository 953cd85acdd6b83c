"""The description and keywords inside a picture file: reading them from any format, and writing them as XMP."""

from desktop_vlm.folders.embedded.reading import fields, read
from desktop_vlm.folders.embedded.writing import edit

__all__ = ["edit", "fields", "read"]
