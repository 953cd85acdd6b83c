"""A PDF's own text: used where it is what the page shows, and nowhere else."""

import math
import random

import numpy as np
import pytest
import zxingcpp
from PIL import Image, ImageDraw, ImageFont

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_document, page_of, text_layer_of
from tests.support import pdfs
from tests.support.pdfs import text

LINES = [f"Line {row} of the letter says that the roof was mended in good time" for row in range(5)]
BODY = "".join(text(line, y=780 - 16 * row) for row, line in enumerate(LINES))
SECRET = text("Secret 4711")
PICTURE = {"resources": "/XObject << /I 4 0 R >>"}


def texts(content, **options):
    return [line.text for line in open_document(pdfs.build(content, **options)).text_layer]


def printed(words, size=(600, 200)):
    image = Image.new("L", size, 250)
    ImageDraw.Draw(image).text((20, 80), words, font=ImageFont.load_default(24), fill=30)
    return pdfs.picture(image)


def mapped(pairs):
    """Helvetica as the font `M`, with a map that gives these letters other names."""
    rows = " ".join(f"<{ord(shown):02x}> <{named.encode('utf-16-be').hex()}>" for shown, named in pairs.items())
    cmap = (
        f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange {len(pairs)} beginbfchar {rows} endbfchar endcmap"
    )
    fonts = "/M << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 4 0 R >>"
    return {"objects": [pdfs.stream(cmap)], "fonts": fonts}


@pytest.mark.parametrize("seed", range(12))
def test_words_stand_where_they_were_drawn_however_the_page_and_the_print_are_turned(seed):
    chance, rotate = random.Random(seed), seed % 4 * 90
    angle, size = math.radians(chance.choice([0, 0, 90, 180, 270, 30, 200])), chance.uniform(7, 18)
    along, up = np.array([math.cos(angle), math.sin(angle)]), np.array([-math.sin(angle), math.cos(angle)])
    origin = np.array([chance.uniform(250, 300), chance.uniform(250, 300)])
    content = "BT /Mono {:f} Tf {:f} {:f} {:f} {:f} {:f} {:f} Tm (Total 247.80) Tj ET".format(
        size, *along, *up, *origin
    )
    picture = open_document(pdfs.build(content, entries=f"/Rotate {rotate} /CropBox [50 100 450 450]"))

    def shown(letters, height):
        x, y = (origin + along * letters * 0.6 * size + up * height * size - (50, 100)) / (400, 350)
        return {0: (x, 1 - y), 90: (y, x), 180: (1 - x, y), 270: (1 - y, 1 - x)}[rotate]

    (line,) = picture.text_layer
    assert line.text == "Total 247.80" and [word.text for word in line.words] == ["Total", "247.80"]
    for word, (start, end) in zip(line.words, [(0, 5), (6, 12)], strict=True):
        wanted = [shown(start, 0.8), shown(end, 0.8), shown(end, -0.2), shown(start, -0.2)]
        assert np.array(word.corners) == pytest.approx(np.array(wanted), abs=0.004)
    down, across = np.nonzero(np.asarray(picture.image.convert("L")) < 128)
    assert line.left < across.mean() / picture.image.width < line.right
    assert line.top < down.mean() / picture.image.height < line.bottom


@pytest.mark.parametrize(
    "content, wanted",
    [
        (text("Nails") + text("3.10", 300), ["Nails", "3.10"]),
        (text("Nails       3.10", font="Mono"), ["Nails", "3.10"]),
        (text("a wide line", before="12 Tw"), ["a wide line"]),
        (text("SPACED OUT", before="3 Tc"), ["SPACED OUT"]),
        (text("last", 144, font="Mono") + text("drawn and", font="Mono"), ["drawn and last"]),
        (text("12", font="Mono") + text("50", 93, font="Mono") + "90 690 m 90 715 l S", ["12", "50"]),
        ("BT /F 12 Tf 72 700 Td [(ke) 40 (rned) -280 (words)] TJ ET", ["kerned words"]),
        (text("a well-") + text("known name", y=686), ["a well-", "known name"]),
        (text("240", font="Mono") + text("1", 93.6, 704, 8), ["240¹"]),
        (text("caf\\264", font="Mono") + text("e", 93.6, font="Mono"), ["café"]),
        (text("Bold") + text("Bold", 72.3), ["Bold"]),
        ("0 0 0.4 rg 60 690 200 30 re f 1 g " + text("White on blue"), ["White on blue"]),
        (text("Here") + text("Off the page", 700), ["Here"]),
        (text("Small print", size=4) + text("Pale", y=600, before="0.85 g"), ["Small print", "Pale"]),
    ],
)
def test_lines_and_words_are_parted_as_they_look(content, wanted):
    assert texts(content) == wanted


def test_ligatures_bullets_and_right_to_left_print_come_out_as_they_are_read():
    assert texts(text("* ofXce", font="M"), **mapped({"X": "ﬁ", "*": "\uf0b7"})) == ["• office"]
    hebrew = mapped(dict(zip("abcdefg", "שלוםעמק", strict=True)))
    assert texts(text("\\(gfe\\) 12.50 dcba", font="M"), **hebrew) == ["שלום 12.50 (עמק)"]
    assert texts(text("Tom puts gfe dcba to 5 sons", font="M"), **hebrew) == ["Tom puts שלום עמק to 5 sons"]


HIDDEN = {
    "white": text("Secret 4711", before="1 g"),
    "nearly white": text("Secret 4711", before="0.98 g"),
    "invisible": text("Secret 4711", before="3 Tr"),
    "transparent": text("Secret 4711", before="/Clear gs"),
    "microscopic": text("Secret 4711", size=0.5),
    "under a black box": SECRET + "70 696 70 16 re f",
    "on a black box": "70 696 70 16 re f " + SECRET,
    "under a white box": SECRET + "1 g 70 696 70 16 re f",
    "one digit covered": SECRET + "116.5 696 7 16 re f",
    "all but its feet covered": SECRET + "70 701.5 70 16 re f",
    "typed over": SECRET + "1 g 70 696 70 16 re f 0 g " + text("HHHHHHHH"),
    "its last digit typed over": text("Due 243") + "1 g 110.8 696 8 16 re f 0 g " + text("8", 110.7),
    "under a labelled box": SECRET + "70 696 70 16 re f 1 g " + text("REDACTED"),
    "under a box and a watermark": SECRET + "70 696 70 16 re f 0.5 g " + text("----", 60, 640, 220),
    "clipped": "q 0 0 10 10 re W n " + SECRET + "Q",
    "switched off": "/OC /Off BDC " + SECRET + "EMC",
    "under a picture": SECRET + "q 100 0 0 30 60 690 cm /I Do Q",
    "in a covered form": "/Form Do 70 696 70 16 re f",
}
PARTS = {
    "objects": [
        pdfs.picture(Image.new("L", (4, 4), 200)),
        "<< /Type /OCG /Name (Notes) >>",
        pdfs.stream(SECRET, "/Subtype /Form /BBox [0 0 595 842] /Resources 3 0 R"),
        "<< /Subtype /Square /Rect [70 696 140 712] /IC [0 0 0] /F 4 >>",
    ],
    "resources": "/XObject << /I 4 0 R /Form 6 0 R >> /Properties << /Off 5 0 R >> /ExtGState << /Clear << /ca 0 >> >>",
    "catalogue": "/OCProperties << /OCGs [5 0 R] /D << /OFF [5 0 R] >> >>",
}


@pytest.mark.parametrize("way", HIDDEN)
def test_a_page_with_hidden_text_has_no_layer(way):
    assert texts(BODY + HIDDEN[way], **PARTS) == []


def test_the_same_text_is_used_when_it_is_shown_but_not_under_an_annotation():
    assert texts(BODY + SECRET, **PARTS) == texts(BODY + "/Form Do", **PARTS) == [*LINES, "Secret 4711"]
    assert texts(BODY + SECRET, entries="/Annots [7 0 R]", **PARTS) == []


def test_a_watermark_over_the_text_does_no_harm():
    watermark = "q 0.85 g BT /F 70 Tf 0.94 0.34 -0.34 0.94 100 690 Tm (DRAFT) Tj ET Q "
    assert texts(watermark + BODY) == [*LINES, "DRAFT"]


@pytest.mark.parametrize(
    "pairs",
    [
        {"e": "\ufffd"},
        {"e": "\x01"},
        {"o": "\ue041"},
        {"e": " "},
        {chr(code): chr((code - 94) % 26 + 97) for code in range(97, 123)},
    ],
    ids=["replacement", "control", "private", "space", "shifted"],
)
def test_a_broken_map_to_unicode_is_not_believed(pairs):
    content = BODY.replace("/F ", "/M ")
    assert texts(content, **mapped({"e": "e"})) == LINES and texts(content, **mapped(pairs)) == []


def test_a_scan_has_no_layer_even_with_an_invisible_one_or_a_header():
    scan, options = "q 595 0 0 842 0 0 cm /I Do Q ", {"objects": [printed("Total due 247.80", (600, 850))], **PICTURE}
    assert texts(scan, **options) == texts(scan + text("Total", before="3 Tr"), **options) == []
    assert texts(scan + text("Page 1", y=820), **options) == texts(text("Total") + scan, **options) == []


def test_a_picture_counts_against_the_layer_only_if_it_holds_print():
    content = BODY + "q 240 0 0 80 72 400 cm /I Do Q"
    assert texts(content, objects=[printed("Total due 247.80")], **PICTURE) == []
    sideways = BODY + "q 0 240 -80 0 200 300 cm /I Do Q"
    assert texts(sideways, objects=[printed("Total due 247.80")], **PICTURE) == []
    assert texts(content, objects=[pdfs.picture(Image.radial_gradient("L"))], **PICTURE) == LINES
    code = zxingcpp.create_barcode("https://example.com/pay/4711", zxingcpp.BarcodeFormat.QRCode).to_image(scale=4)
    square = BODY + "q 90 0 0 90 72 400 cm /I Do Q"
    assert texts(square, objects=[pdfs.picture(Image.fromarray(np.asarray(code)))], **PICTURE) == LINES


def test_print_that_is_drawn_as_shapes_counts_against_the_layer_and_rules_do_not():
    mask = Image.new("1", (400, 50))
    ImageDraw.Draw(mask).text((0, 0), "Total 247.80", font=ImageFont.load_default(40), fill=1)
    shapes = "".join(f"{72 + x / 4} {400 - y / 4} 0.25 0.25 re " for y, x in np.argwhere(np.asarray(mask)))
    assert texts(BODY + shapes + "f") == []
    grid = "".join(f"{x} {y} 80 16 re S " for x in range(72, 400, 80) for y in range(300, 500, 16))
    boxes = "".join(f"72 {y} 10 10 re S 74 {y + 5} m 76 {y + 2} l 81 {y + 9} l S " for y in range(300, 400, 18))
    assert texts(BODY + grid) == texts(BODY + boxes) == LINES


@pytest.mark.parametrize("value, wanted", [("7", []), ("", LINES)])
def test_a_filled_field_counts_against_the_layer(value, wanted):
    field = f"<< /Subtype /Widget /FT /Tx /T (a) /V ({value}) /DA (/F 12 Tf 0 g) /Rect [72 400 200 420] /F 4 >>"
    form = "/AcroForm << /Fields [4 0 R] /DR 3 0 R >>"
    assert texts(BODY, objects=[field], entries="/Annots [4 0 R]", catalogue=form) == wanted


def test_the_layer_alone_is_that_of_the_drawn_page():
    picture = open_document(pdfs.build("", BODY, BODY + HIDDEN["white"]))
    layers = [text_layer_of(picture, number, Cancel()) for number in (1, 2, 3)]
    assert layers == [page_of(picture, number, Cancel()).text_layer for number in (1, 2, 3)]
    assert list(map(len, layers)) == [0, 5, 0]
