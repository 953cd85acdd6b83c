"""Opening PDFs, and what their pages look like. The files are written by hand, so what they show is known."""

import io
import os
import random
import shutil
import subprocess
import threading

import numpy as np
import pytest
from PIL import Image

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents import loader
from desktop_vlm.documents.loader import each_page, open_document, original_of, page_of, text_layer_of, thumbnail_of
from desktop_vlm.errors import PageError, PasswordNeeded, PictureError, UsageError
from tests.support import pdfs, pictures

SLIP = (600, 100)  # points: a page that is quick to draw


def number_of(image):
    return next(n for n in range(1, 2000) if image.getpixel((2, 2)) == pytest.approx(pdfs.colour_of(n), abs=1))


def numbers(picture):
    return [(page.page, number_of(page.image)) for page in each_page(picture, Cancel())]


def test_a_file_bytes_a_stream_and_a_pipe_give_the_same_pages(tmp_path):
    pdfs.write(file := tmp_path / os.fsdecode(b"b\xc3\xb3k without a suffix"), 3, SLIP)
    content = file.read_bytes()
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        opened = [open_document(each) for each in (file, str(file), content, io.BytesIO(content), pipe)]
    assert len({(each.key, each.document) for each in opened}) == 1
    assert all(numbers(each) == [(1, 1), (2, 2), (3, 3)] for each in opened)
    pages = list(each_page(opened[0], Cancel()))
    assert [(page.pages, page.document, page.notices) for page in pages] == [(3, None, ())] * 3
    assert len({page.key for page in pages}) == 3 and {page.key[:16] for page in pages} == {opened[0].document.key[:16]}
    assert numbers(open_document(b"Content-Type: application/pdf\r\n\r\n" + content))[2] == (3, 3)


def test_the_first_page_stands_for_a_pdf_where_one_picture_is_wanted(tmp_path):
    file = pdfs.write(tmp_path / "a.pdf", 2)
    image = desktop_vlm.open_image(file)
    assert (image.mode, image.size, number_of(image)) == ("RGB", (1653, 2339), 1)  # A4 at 200 dots an inch
    assert image.getpixel((1000, 2000)) == (255, 255, 255)
    assert loader.thumbnail(file, 100).size == (71, 100)
    assert number_of(thumbnail_of(open_document(file), 2, 100, Cancel())) == 2


@pytest.mark.parametrize(
    "pages, wanted, is_noticed",
    [("7, 1-3", [1, 2, 3, 7], False), ("2,2,1-2", [1, 2], False), ("6-", [6, 7, 8], False), ("8-99,12", [8], True)],
)
def test_pages_can_be_chosen(tmp_path, pages, wanted, is_noticed):
    picture = open_document(pdfs.write(tmp_path / "a.pdf", 8, SLIP), pages=pages)
    assert numbers(picture) == [(number, number) for number in wanted]
    assert ["ends at page 8" in notice for notice in picture.notices] == [True] * is_noticed


@pytest.mark.parametrize("pages", ["", "0", "a", "1,,2", "-3", "3-1", "1-2-3", "1.5", "²", "9" * 5000, 3])
def test_wrong_pages_are_explained_before_the_file_is_looked_for(pages):
    with pytest.raises(UsageError, match=r"1-3,7|backwards"):
        open_document("nowhere.pdf", pages=pages)


def test_a_page_that_is_not_there_is_named(tmp_path):
    with pytest.raises(PictureError, match="only 3 pages, and no page 4"):
        open_document(pdfs.write(tmp_path / "a.pdf", 3, SLIP), pages="4-")
    with pytest.raises(PictureError, match="only 1 page, and no page 2"):
        open_document(pictures.disc(), pages="2")
    with pytest.raises(PictureError, match="no page 0"):
        page_of(open_document(tmp_path / "a.pdf"), 0, Cancel())


@pytest.mark.parametrize(
    "points, pixels",
    [
        ((14_400, 14_400), (4000, 4000)),
        ((10, 5), (2048, 1024)),
        ((216, 10_800), (600, 30_000)),
        ((1e7, 1), (48_000, 1)),
    ],
)
def test_vast_tiny_and_long_pages_are_drawn_within_bounds(points, pixels):
    assert open_document(pdfs.build("", size=tuple(map(int, points)))).image.size == pixels


@pytest.mark.parametrize("size", [(300, 400), (1200, 1600)])
def test_a_scan_is_drawn_pixel_for_pixel(size):
    scan = pictures.noise(size=size)
    content = pdfs.build(
        "600 0 0 800 0 0 cm /I Do", size=(600, 800), objects=[pdfs.picture(scan)], resources="/XObject << /I 4 0 R >>"
    )
    assert open_document(content).image.tobytes() == scan.tobytes()


def test_a_page_is_cropped_and_shows_its_annotations_and_filled_fields():
    square = "<< /Subtype /Square /Rect [100 100 200 200] /IC [1 0 0] /F 4 >>"
    field = "<< /Subtype /Widget /FT /Tx /T (sum) /V (888) /DA (/F 40 Tf 0 0 1 rg) /Rect [200 250 290 300] /F 4 >>"
    content = pdfs.build(
        "",
        objects=[square, field],
        entries="/CropBox [100 100 300 300] /Annots [4 0 R 5 0 R]",
        catalogue="/AcroForm << /Fields [5 0 R] /DR 3 0 R /NeedAppearances true >>",
    )
    picture = open_document(content)
    pixels = np.asarray(picture.image)
    assert picture.points == (200, 200) and tuple(pixels[1500, 500]) == (255, 0, 0)
    assert (pixels[:512, 1024:] == (0, 0, 255)).all(axis=2).mean() > 0.05


def test_a_form_that_only_adobe_lays_out_is_said_to_be_one():
    catalogue = "/NeedsRendering true /AcroForm << /Fields [] /XFA 4 0 R >>"
    picture = open_document(pdfs.build("", size=SLIP, objects=[pdfs.stream("<xdp/>")], catalogue=catalogue))
    assert "XFA form" in picture.notices[0]


@pytest.mark.parametrize("rotate, left", [(0, 0), (90, 742)])
@pytest.mark.parametrize("scale", [1, 0.3])
def test_a_part_is_drawn_anew_in_its_exact_place(tmp_path, rotate, left, scale):
    """The square of 100 points is at the top left, and at the top right of a page turned clockwise."""
    original = original_of(open_document(pdfs.write(tmp_path / "a.pdf", 1, rotate=rotate)))
    assert original.size == ((7017, 4958) if rotate else (4958, 7017))
    x, y, side = round((left or 100) * 600 / 72), round(100 * 600 / 72), round(200 * scale)
    inked = np.asarray(original.cut((x - 100, y - 100, x + 100, y + 100), (side, side)))[..., 1] < 128
    assert (inked[0].sum(), inked[:, -1 if rotate else 0].sum()) == pytest.approx((side / 2, side / 2), abs=1.5)


def test_a_locked_file_needs_its_password_which_is_never_shown(tmp_path):
    file = pdfs.write(tmp_path / "pay.pdf", 2, SLIP, password="sésame")
    picture = open_document(file, password="sésame")
    assert numbers(picture) == [(1, 1), (2, 2)] and "sésame" not in repr(picture) + repr(picture.origin)
    for password, words in (("", "is locked"), ("wrong", "does not open"), ("\udcff", "does not open")):
        with pytest.raises(PasswordNeeded, match=words) as raised:
            open_document(file, password=password)
        assert raised.value.is_wrong == bool(password)


@pytest.mark.skipif(not shutil.which("qpdf"), reason="needs qpdf")
@pytest.mark.parametrize("password", ["", "пароль"])
def test_aes_is_opened_and_a_file_with_only_an_owner_needs_no_password(tmp_path, password):
    plain, locked = pdfs.write(tmp_path / "a.pdf", 1, SLIP), tmp_path / "b.pdf"
    subprocess.run(["qpdf", "--encrypt", password, "owner", "256", "--", plain, locked], check=True)
    assert open_document(locked, password=password).text_layer[0].text == "Page 1"


def test_damaged_and_vast_files_are_refused(tmp_path):
    for content, words in {pdfs.build("")[:90]: "damaged", b"<html>": "not a PDF", b"": "0 bytes"}.items():
        (tmp_path / "a.pdf").write_bytes(content)
        with pytest.raises(PictureError, match=words):
            open_document(tmp_path / "a.pdf")
    many = pdfs.build("", size=SLIP).replace(b"/Count 1 ", b"/Count 900000 ")
    with pytest.raises(PictureError, match="900,000 pages: the limit is 20,000"):
        open_document(many)
    assert open_document(many, pages="1").pages == 900_000
    with pytest.raises(PictureError, match="given up after page 51"):
        list(each_page(open_document(many, pages="1-9000"), Cancel()))


@pytest.mark.skipif(os.name == "nt", reason="needs sparse files")
def test_a_file_of_many_gigabytes_is_refused_unread(tmp_path):
    os.truncate(file := pdfs.write(tmp_path / "a.pdf"), 50 * 10**9)
    with pytest.raises(PictureError, match=r"too large \(50.00 GB\)"):
        open_document(file)


def test_bad_pages_do_not_lose_the_others():
    picture = open_document(pdfs.build(None, "", None, "", size=SLIP), "a.pdf")
    faults, seen = [], []
    assert [page.page for page in each_page(picture, Cancel(), lambda *fault: faults.append(fault))] == [2, 4]
    assert [(number, str(error)[:16]) for number, error in faults] == [(1, "Page 1 of a.pdf "), (3, "Page 3 of a.pdf ")]
    with pytest.raises(PageError, match="Page 1"):
        seen.extend(page.page for page in each_page(picture, Cancel()))
    assert seen == [2, 4]


def test_a_damaged_scan_does_not_pass_for_an_empty_sheet():
    options = {"size": SLIP, "resources": "/XObject << /I 4 0 R >>"}
    white = pdfs.picture(Image.new("L", (600, 100), 255))
    assert open_document(pdfs.build("600 0 0 100 0 0 cm /I Do", objects=[white], **options)).page == 1
    with pytest.raises(PageError, match="is damaged"):
        open_document(pdfs.build("600 0 0 100 0 0 cm /I Do", objects=[white.replace(b"Flate", b"DCT")], **options))


@pytest.mark.parametrize("seed", range(25))
def test_any_damage_gives_pages_or_a_message(seed):
    chance = random.Random(seed)
    content = bytearray(pdfs.build(*[pdfs.text("Some words", 10, 2, 8)] * 2, size=(600, 10)))
    for _ in range(2 * seed):
        content[chance.randrange(len(content))] = chance.randrange(256)
    try:
        assert all(page.image.width for page in each_page(open_document(bytes(content), "a.pdf"), Cancel()))
    except PictureError as error:
        assert "damaged" in str(error)


def test_a_file_that_changes_or_goes_is_noticed_and_one_that_is_only_touched_is_not(tmp_path):
    picture = open_document(pdfs.write(file := tmp_path / "a.pdf", 3, SLIP), "a.pdf")
    os.utime(file, (1, 1))
    assert number_of(page_of(picture, 2, Cancel()).image) == 2
    pdfs.write(file, 4, SLIP)
    with pytest.raises(PictureError, match="has changed"):
        text_layer_of(picture, 2, Cancel())
    assert open_document(file).pages == 4
    file.unlink()
    with pytest.raises(PictureError, match="has been moved"):
        list(each_page(picture, Cancel(), lambda *_: None))


def test_threads_get_their_own_pages(tmp_path):
    found = {}

    def read(count):
        found[count] = numbers(open_document(pdfs.write(tmp_path / f"{count}.pdf", count, SLIP), pages=f"{count - 2}-"))

    threads = [threading.Thread(target=read, args=[count]) for count in range(3, 9)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert found == {count: [(n, n) for n in range(count - 2, count + 1)] for count in range(3, 9)}
