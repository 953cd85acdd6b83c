"""Write the HEIC samples: `python -m tests.pictures.heic.write`, with pillow-heif installed for its encoder.

As in a phone's photos, each states its orientation twice: in the container and in EXIF.
"""

import pillow_heif

from tests.pictures import drawings

for orientation in range(1, 9):
    file = pillow_heif.from_pillow(drawings.as_stored(orientation))
    file.save(drawings.HEIC / f"{orientation}.heic", quality=90, exif=drawings.exif(orientation))
