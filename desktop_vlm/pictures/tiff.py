"""TIFF files that Pillow opens without complaint, and would read wrongly."""

from PIL.TiffImagePlugin import TiffImageFile


def has_lost_tags(image: TiffImageFile) -> bool:
    """Tags, the colour profile among them, often end the file. Pillow moves `next` on only once it has read all."""
    return bool(image.tag_v2.next == image.tag_v2.offset)
