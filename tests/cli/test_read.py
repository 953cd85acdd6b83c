"""`read`, as a command and as a function, with the real reader on pages that are drawn here."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
import zxingcpp
from PIL import Image

import desktop_vlm
from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, PictureError, UsageError
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.pipelines.read import read_page, stream_page
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import unreported
from tests.support import drawn_print, pdfs
from tests.support.processes import cli
from tests.support.sheets import FOOTBALL, LIBRARY, Sheet

SALES = [["Town", "Mon", "Tue", "Wed"], ["North", "12", "", "31"], ["South", "", "47", "8"]]
LINK = "https://example.org/menu/48"


def columns():
    sheet = Sheet(760, 220)
    sheet.prose(20, 20, 32, LIBRARY)
    sheet.prose(400, 20, 32, FOOTBALL)
    return sheet.image


def form():
    sheet = Sheet(560, 480, 24)
    for row, cells in enumerate(SALES):
        for column, text in enumerate(cells):
            left, top = 20 + 130 * column, 20 + 50 * row
            sheet.pen.rectangle((left, top, left + 130, top + 50), outline=0, width=2)
            sheet.stack(left + 15, top + 10, [text])
    for top, label in ((200, "Cash"), (250, "Cheque")):
        sheet.pen.rectangle((20, top, 48, top + 28), outline=0, width=2)
        sheet.write(68, top, label)
    sheet.pen.line([(24, 264), (32, 274), (52, 246)], 0, 4)
    code = zxingcpp.create_barcode(LINK, zxingcpp.QRCode).to_image(scale=5)
    sheet.image.paste(Image.fromarray(np.asarray(code)), (10, 300))
    return sheet.image


def test_a_folder_is_read_page_by_page_and_past_a_bad_file(reader, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    columns().save(folder / "a.tif", save_all=True, append_images=[form().rotate(180)])
    (folder / "b.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    Image.fromarray(np.random.default_rng(0).normal(244, 2, (400, 300)).astype(np.uint8)).save(folder / "c.jpg")
    (folder / "notes.docx").write_bytes(b"PK")
    result = cli("read", folder, "--json", "--no-cache", "--pdf", out := tmp_path / "all.pdf", status=1)
    first, second, bad, empty = map(json.loads, result.stdout.splitlines())

    assert list(first) == ["image", "page", "text", "source", "rotation", "lines", "codes", "notices"]
    assert (first["image"], first["page"], first["source"]) == (str(folder / "a.tif"), 1, "ocr")
    assert first["text"] == f"{LIBRARY}\n\n{FOOTBALL}"
    table = "\n".join(map("\t".join, SALES))
    assert (second["page"], second["rotation"]) == (2, 180)
    assert second["text"] == f"{table}\n\n☐ Cash\n☑ Cheque\n\nQR Code: {LINK}"
    town, (code,) = second["lines"][0], second["codes"]
    assert list(town) == ["text", "confidence", "left", "top", "right", "bottom"] and town["text"] == "Town"
    assert town["left"] < 1 - 60 / 560 < town["right"] and town["top"] < 1 - 45 / 480 < town["bottom"]
    assert (code["text"], code["format"]) == (LINK, "QR Code") and code["right"] == pytest.approx(
        1 - 30 / 560, abs=0.01
    )
    assert "b.png" in bad["error"] and (empty["text"], empty["lines"], empty["notices"]) == ("", [], [])
    with pypdfium2.PdfDocument(out) as written:
        assert len(written) == 3 and "village library" in written[0].get_textpage().get_text_range()

    piped = cli("read", "-", "--pages", "2", "--format", "markdown", input=(folder / "a.tif").read_bytes()).stdout
    assert "| Town | Mon | Tue | Wed |\n| --- | --- | --- | --- |\n| North | 12 |  | 31 |\n" in piped
    assert "village" not in piped


def test_a_text_layer_needs_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (file := tmp_path / "bill.pdf").write_bytes(pdfs.build(pdfs.text("Invoice 3308"), "", pdfs.text("Total 247.80")))
    result = cli("read", file)
    assert result.stdout == "==> page 1 <==\nInvoice 3308\n\n==> page 2 <==\n\n==> page 3 <==\nTotal 247.80\n"
    assert result.stderr == "page 2: No text was found.\n" and not [*paths.home().glob("models/*/*")]
    assert "cyrillic" in cli("read", file, "--script", "elvish", status=2).stderr

    (page,) = desktop_vlm.read(file, pages="3")
    assert (page.image, page.page, page.text, page.source) == (str(file), 3, "Total 247.80", "text-layer")
    with pytest.raises(UsageError, match="pages must be text"):
        desktop_vlm.read(file, pages=3)
    with pytest.raises(PictureError, match="does not exist"):
        desktop_vlm.read(tmp_path / "absent.pdf")
    good, bad = desktop_vlm.read(pdfs.build(pdfs.text("Invoice 3308"), None))
    assert good.text == "Invoice 3308" and (bad.page, bad.text) == (2, "") and bad.notices


def with_mapping(ranges):
    """A page whose font says that some of its glyphs are other letters."""
    mapping = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange <00> <FF> "
        f"endcodespacerange {ranges.count('<') // 3} beginbfrange {ranges} endbfrange endcmap end end"
    )
    font = "/Odd << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding /ToUnicode 4 0 R >>"
    lines = ("Please pay within thirty days", "The amount due is 631.40")
    content = "".join(pdfs.text(line, 20, 100 - 40 * row, font="Odd") for row, line in enumerate(lines))
    return pdfs.build(content, size=(240, 140), objects=[pdfs.stream(mapping)], fonts=font)


@pytest.mark.parametrize(
    ("ranges", "source"),
    [("<33> <33> <0033>", "text-layer"), ("<33> <33> <0038>", "ocr"), ("<61> <79> <0062>", "ocr")],
    ids=["sound", "3 as 8", "shifted letters"],
)
def test_a_text_layer_is_used_only_if_it_says_what_is_shown(reader, ranges, source):
    (page,) = desktop_vlm.read(with_mapping(ranges), cache=False)
    assert page.text.split() == ["Please", "pay", "within", "thirty", "days", "The", "amount", "due", "is", "631.40"]
    assert page.source == source


def test_print_in_a_script_that_is_not_installed_is_said_to_be_so(reader):
    (page,) = desktop_vlm.read(drawn_print.sheet(["Аптека закрыта на ремонт"], 40, "DejaVuSans.ttf"), cache=False)
    assert page.has_unread_script and not page.text and "--script" in page.notices[0]


def test_pieces_join_to_the_text_and_a_page_is_read_once_for_two_threads(reader, monkeypatch):
    sheet, notes = Sheet(420, 2500), [f"Remember item number {number}" for number in range(101, 131)]
    sheet.stack(20, 20, notes, 4)
    picture, text_reader = read_picture(sheet.image), Reader.installed("auto", "auto", False, unreported)
    begun, stopped, readings, read = threading.Event(), Cancel(), [], Reader.read
    stopped.set()
    with pytest.raises(Cancelled):
        read_page(text_reader, picture, stopped)
    monkeypatch.setattr(Reader, "read", lambda *given: readings.append(given) or read(*given))

    def read_too():
        assert begun.wait(60)
        return read_page(text_reader, replace(picture, name="again", page=2), Cancel())

    with ThreadPoolExecutor(1) as thread:
        again = thread.submit(read_too)
        pieces = list(stream_page(text_reader, picture, Cancel(), lambda _: begun.set()))
    assert "".join(pieces) == again.result().text == "\n\n".join(notes)
    assert len(readings) == 1 and (again.result().image, again.result().page) == ("again", 2)
