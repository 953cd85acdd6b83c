"""QR and bar codes."""

from PIL import Image

from desktop_vlm.page import Code


def find_codes(picture: Image.Image) -> tuple[Code, ...]:
    import zxingcpp

    found = []
    for each in zxingcpp.read_barcodes(picture.convert("L")):
        at = each.position
        points = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
        first, second, third, fourth = ((point.x / picture.width, point.y / picture.height) for point in points)
        found.append(Code(each.text, str(each.format), corners=(first, second, third, fourth)))
    return tuple(found)
