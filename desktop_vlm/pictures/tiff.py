"""TIFF files that Pillow opens without complaint, and would read wrongly."""

from PIL import ExifTags
from PIL.TiffImagePlugin import TiffImageFile

_THUMBNAIL_SIDE = 1024


def is_thumbnail_of_raw(image: TiffImageFile) -> bool:
    """NEF and DNG files are TIFFs whose first picture, the only one that Pillow reads, may be a mere thumbnail."""
    tags = image.tag_v2
    is_reduced_copy = tags.get(ExifTags.Base.NewSubfileType) == 1 and ExifTags.Base.SubIFDs in tags
    return is_reduced_copy and max(image.size) < _THUMBNAIL_SIDE


def has_lost_tags(image: TiffImageFile) -> bool:
    """Tags, the colour profile among them, often end the file. Pillow moves `next` on only once it has read all."""
    return bool(image.tag_v2.next == image.tag_v2.offset)
