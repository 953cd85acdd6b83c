"""Documents, doubts and evidence in the history and its exports."""

import html
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_document, page_of
from desktop_vlm.engine import feature_files
from desktop_vlm.history import conversations
from desktop_vlm.history.database import Database
from desktop_vlm.history.exporting import export
from desktop_vlm.history.record import Pictures, Placement, Record, Reply, StoredDocument, StoredPicture, Turn
from desktop_vlm.language import tr
from desktop_vlm.types import Evidence
from tests.support import pdfs

SAMPLES = Path(__file__).parents[1] / "samples"
DOUBT = tr("The figure {figure} is not in the text that I could read.", figure="41.02")
CITATIONS = ["Page 2 says: “<i>Quokka</i> *41.20*”", "A code holds: “[a](http://b.invalid)” (page 3)"]


@pytest.fixture
def talk(tmp_path):
    whole = open_document(pdfs.write(tmp_path / "bill.pdf", 3, (200, 100)), "bill.pdf")
    page = page_of(whole, 2, Cancel())
    seen = StoredPicture(whole.key, whole.name, whole.full_size, StoredDocument(whole.document.key, "", 3))
    evidence = (
        Evidence("<i>Quokka</i> *41.20*", 0, 0.25, 0.5, 1, page=2),
        Evidence("[a](http://b.invalid)", 0, 0, 1, 1, "code", 3),
    )
    asked = Turn("How much?", Reply("41.02", "end", evidence=evidence, doubts=(DOUBT,)), sources=(seen,))
    single = StoredPicture(page.key, "bill.pdf, page 2", page.full_size, placement=Placement(whole.key, 2))
    read = Turn("Read.", Reply("# Bill\n\nItem\tA|B\n\t<b>2", "end"), "text", (page.key,), sources=(single,))
    return Record((Pictures((seen,)), asked, read)), {whole.key: whole, page.key: page}


def test_all_comes_back_and_deleting_leaves_no_word_copy_or_print_of_any_page(talk, home):
    record, pictures = talk
    third = page_of(pictures[record.pictures[0].key], 3, Cancel())  # which only a question or Find has read
    feature_files.write(feature_files.path(paths.features(), third.key, "reader"), b"Quokka")
    with Database() as database:
        conversations.save(database, record, pictures)
        assert (kept := conversations.read(database, record.token)) == record
        assert kept.turns[0].reply.doubts[0].values == {"figure": "41.02"}
        assert kept.turns[0].citations() == CITATIONS
        assert conversations.document(database, kept.pictures[0]).pages == 3
        assert conversations.picture(database, kept.turns[1].sources[0]).image.getpixel((5, 5)) == pdfs.colour_of(2)
        conversations.delete(database, record.token)
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert not [trace for trace in (b"Quokka", b"41.02", b"bill.pdf", b"%PDF", b"PNG") if trace in stored]


@pytest.mark.parametrize("suffix", ["md", "html"])
def test_exports_have_doubts_evidence_pages_and_tables_and_all_stays_text(talk, tmp_path, suffix):
    export(*talk, file := tmp_path / f"talk.{suffix}")
    page = file.read_text("utf-8")
    page = MarkdownIt("commonmark").enable("table").render(page) if suffix == "md" else page
    assert all(html.escape(words) in page for words in (DOUBT, *CITATIONS, "# Bill", "bill.pdf, 3 pages"))
    assert (page.count("<img"), page.count("<tr>")) == (2, 2)
    assert "<td></td><td>&lt;b&gt;2</td>" in page.replace("\n", "")
    assert "<a " not in page


def test_format_4_still_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "history-4.sqlite")) as sql:
        sql.executescript((SAMPLES / "history-4.sql").read_text("utf-8"))
    shutil.copytree(SAMPLES / "history-4-pictures", tmp_path / "history-4-pictures")
    with Database(tmp_path / "history-4.sqlite", pytest.fail) as database:
        [listed] = conversations.find(database, "how much")
        record = conversations.read(database, listed.token)
        assert (record.turns[0].reply.doubt(), record.turns[0].citations()) == (DOUBT, CITATIONS)
        assert conversations.document(database, record.pictures[0]).pages == 3
        assert conversations.picture(database, record.turns[1].sources[0]).page == 2
