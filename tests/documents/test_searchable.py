"""The searchable PDF, as poppler and qpdf see it."""

import html
import io
import re
import shutil
import subprocess
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page, open_document
from desktop_vlm.documents.searchable import searchable_pdf
from desktop_vlm.errors import StorageError, UsageError
from desktop_vlm.page import Line, Page, Word, corners_of
from tests.support import pdfs, pictures

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ("qpdf", "pdftotext"))), reason="needs qpdf and poppler")

SCAN = {"objects": [pdfs.picture(pictures.noise())], "resources": "/XObject << /I 4 0 R >>"}
DRAW_SCAN = "595 0 0 842 0 0 cm /I Do "  # which leaves the coordinates changed


def line(text, top=0.5, rotation=0):
    """Each word is 0.15 wide and 0.03 high on the upright page, from 0.1, with gaps of 0.01."""

    def corners(left, right):
        upright = corners_of(left, top, right, top + 0.03)
        return tuple({0: (x, y), 90: (y, 1 - x), 180: (1 - x, 1 - y), 270: (1 - y, x)}[rotation] for x, y in upright)

    words = [Word(each, 1, corners=corners(0.1 + 0.16 * at, 0.25 + 0.16 * at)) for at, each in enumerate(text.split())]
    return Line(text, 1, tuple(words), corners=corners(0.1, 0.09 + 0.16 * len(words)))


def write(path, sources, *lines, rotation=0, **options):
    notices = []
    with searchable_pdf(path) as pdf:
        for source in sources:
            for picture in each_page(open_document(source, **options), Cancel()):
                kind = "text-layer" if picture.text_layer else "ocr"
                page = Page(picture.name, picture.page, "", kind, rotation, picture.text_layer or lines)
                notices += pdf.add(picture, page, Cancel())
    tool("qpdf", "--check", path)
    return notices


def tool(*command, given=None):
    result = subprocess.run(command, input=given, capture_output=True, check=True)
    assert not result.stderr
    return result.stdout


def words_in(path):
    """By page: each word, and its box in shares of the page before any /Rotate."""
    pages = re.findall(
        r'<page width="(.*?)" height="(.*?)">(.*?)</page>', tool("pdftotext", "-bbox", path, "-").decode(), re.S
    )
    word = r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<'
    return [
        [
            (html.unescape(text), np.array(box, float) / np.array([w, h] * 2, float))
            for *box, text in re.findall(word, body)
        ]
        for w, h, body in pages
    ]


def texts_in(path):
    return [sorted(text for text, _ in page) for page in words_in(path)]


def look(content):
    return np.asarray(Image.open(io.BytesIO(tool("pdftoppm", "-r", "30", "-cropbox", "-", given=content))), int)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_picture_is_upright_with_its_words_in_their_places_and_unseen(tmp_path, rotation):
    upright = Image.new("RGB", (300, 400), "white")
    upright.paste("red", (0, 0, 150, 100))
    write(
        out := tmp_path / "a.pdf",
        [upright.rotate(rotation, expand=True)],
        line("Total 247.80", 0.5, rotation),
        rotation=rotation,
    )
    (((total, first), (figure, second)),) = words_in(out)
    assert (total, figure) == ("Total", "247.80")
    assert [*first, *second] == pytest.approx([0.1, 0.5, 0.25, 0.53, 0.26, 0.5, 0.41, 0.53], abs=0.002)
    shown = look(out.read_bytes())
    assert shown.shape == (331, 248, 3) and tuple(shown[40, 60]) == pytest.approx((255, 0, 0), abs=3)
    assert shown[100:320].min() > 250


def test_words_in_any_script_can_be_found(tmp_path):
    words = ["Привет", "Γειά", "안녕하세요", "你好𠀀", "שלום", "السلام", "किताब", "(a)\\<b>"]
    write(out := tmp_path / "a.pdf", [pictures.disc()], *(line(word, 0.1 * at) for at, word in enumerate(words, 1)))
    assert re.sub("[\u202a-\u202e]", "", tool("pdftotext", out, "-").decode()).split() == words


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_a_scanned_page_is_kept_and_its_earlier_layer_replaced(tmp_path, rotate):
    content = pdfs.build(
        pdfs.text("Tota1 misread", before="3 Tr") + DRAW_SCAN, size=(600, 600), entries=f"/Rotate {rotate}", **SCAN
    )
    out = tmp_path / "a.pdf"
    assert not write(out, [content], line("Total"))
    (((text, box),),) = words_in(out)
    assert text == "Total" and box == pytest.approx([0.1, 0.5, 0.25, 0.53], abs=0.002)
    assert (look(out.read_bytes()) == look(content)).all() and b" 64    64 " in tool("pdfimages", "-list", out)


def test_text_pages_stay_text_a_header_is_found_once_and_hidden_text_is_left_behind(tmp_path):
    header = pdfs.text("Header", 60, 800, 24)
    content = pdfs.build(
        pdfs.text("Plain words"),
        f"q 1 0 0 0.9 0 0 cm {DRAW_SCAN} Q {header}",
        header + pdfs.text("Secret") + "70 690 90 30 re f",
        **SCAN,
    )
    notices = write(out := tmp_path / "a.pdf", [content], line("Header", 0.025), line("Body"))
    assert texts_in(out) == [["Plain", "words"], ["Body", "Header"], ["Body", "Header"]]
    assert len(notices) == 1 and notices[0].startswith("Page 3 of")
    assert b"Secret" not in tool("qpdf", "--qdf", out, "-")
    assert open_document(out).text_layer[0].text == "Plain words"


def test_the_values_of_a_form_stay_shown_and_are_found_once(tmp_path):
    field = "<< /Subtype /Widget /FT /Tx /T (a) /V (4711) /DA (/F 24 Tf 0 g) /Rect [70 395 200 421] /F 4 >>"
    form = "/AcroForm << /Fields [4 0 R] /DR 3 0 R >>"
    content = pdfs.build(pdfs.text("Number"), objects=[field], entries="/Annots [4 0 R]", catalogue=form)
    out = tmp_path / "a.pdf"
    assert not write(out, [content], line("4711"))
    assert texts_in(out) == [["4711", "Number"]] and look(out.read_bytes())[175:187, 30:55].min() < 128


def test_a_page_takes_along_only_its_own_pictures_and_shared_ones_are_stored_once(tmp_path):
    scans = [pdfs.picture(pictures.noise(seed, (200, 200))) for seed in range(2)]
    content = pdfs.build(
        *[DRAW_SCAN] * 3, DRAW_SCAN.replace("/I", "/J"), objects=scans, resources="/XObject << /I 4 0 R /J 5 0 R >>"
    )
    write(out := tmp_path / "a.pdf", [content], line("Total"), pages="1-3")
    assert texts_in(out) == [["Total"]] * 3 and out.stat().st_size < 1.1 * len(scans[0])


def test_a_locked_file_gives_an_open_one_and_says_so(tmp_path):
    notices = write(out := tmp_path / "b.pdf", [pdfs.write(tmp_path / "a.pdf", 2, password="key")], password="key")
    assert texts_in(out) == [["1", "Page"], ["2", "Page"]]
    assert len(notices) == 1 and "needs no password" in notices[0]


def test_pages_are_not_kept_in_memory(tmp_path):
    tracemalloc.start()
    try:
        write(out := tmp_path / "a.pdf", (pictures.noise(seed, (200, 200)) for seed in range(150)), line("Total"))
        assert tracemalloc.get_traced_memory()[1] < out.stat().st_size / 3
    finally:
        tracemalloc.stop()


def test_an_input_is_never_written_over_and_a_fault_leaves_the_old_file(tmp_path):
    pdfs.write(old := tmp_path / "a.pdf", 1)
    (link := tmp_path / "link.pdf").hardlink_to(old)
    before = old.read_bytes()
    for inputs in ([link], [tmp_path]):
        with pytest.raises(UsageError, match="never written over"), searchable_pdf(old, inputs):
            pass
    with pytest.raises(UsageError, match="never written over"):
        write(old, [pictures.disc(), link])
    with searchable_pdf(old):
        pass
    with pytest.raises(UsageError, match="is a folder"):
        write(tmp_path, [])
    with pytest.raises(StorageError, match="cannot be written"):
        write(tmp_path / "nowhere" / "a.pdf", [])
    assert old.read_bytes() == before and not list(tmp_path.glob(".*"))
