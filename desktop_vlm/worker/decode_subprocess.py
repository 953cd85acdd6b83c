"""Reading, in a process of its own, a picture whose decoder would hold up every thread of this one."""

from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_document
from desktop_vlm.engine.messages import Decode
from desktop_vlm.errors import DeviceError, PictureError
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture, holds_up_threads, open_image
from desktop_vlm.pictures.originals import Source
from desktop_vlm.progress import unreported
from desktop_vlm.worker.child import Child


def read(source: Source, name: str, password: str = "") -> Picture:
    """As `open_document`."""
    if isinstance(source, Image.Image) or not holds_up_threads(source):
        return open_document(source, name, password=password)
    return _decoded(Decode(source, name, is_whole=False))


def read_whole(source: Source) -> Image.Image:
    """As `open_image`."""
    if isinstance(source, Image.Image) or not holds_up_threads(source):
        return open_image(source)
    return _decoded(Decode(source, tr("The picture"), is_whole=True)).image


def _decoded(request: Decode) -> Picture:
    child = Child(unreported)
    try:
        return child.submit(request).result(Picture, Cancel())
    except DeviceError as fault:
        raise PictureError(
            tr("{name} cannot be read, because {fault}. Save a smaller copy.", name=request.name, fault=fault)
        ) from fault
    finally:
        child.kill()
