"""The process that reads PDFs: its limits, its death and its end."""

import subprocess
import sys
import threading
import zlib
from contextlib import suppress

import psutil
import pytest

from desktop_vlm import frozen
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents import pdf_client
from desktop_vlm.documents.loader import each_page, open_document, page_of
from desktop_vlm.errors import Cancelled, PageError
from tests.support import pdfs
from tests.support.processes import COMMAND, is_gone, wait_for

SLOW = "0 0 m 595 842 l 595 0 l f " * 100_000  # minutes of drawing


def readers(parent=None):
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [child] * ("documents.pdf_process" in " ".join(child.cmdline()))
    return found


def end_readers():
    for process in readers():
        process.kill()
        wait_for(lambda process=process: not process.is_running())


def limit(monkeypatch, **limits):
    monkeypatch.setattr(pdf_client, "LIMITS", pdf_client.LIMITS._replace(**limits))


def test_a_page_that_takes_too_long_is_given_up_and_the_next_is_read(monkeypatch):
    picture = open_document(pdfs.build("", SLOW, ""))
    with monkeypatch.context() as patch, pytest.raises(PageError, match=r"Page 2 .* more than 0.2 seconds"):
        limit(patch, time_s=0.2)
        page_of(picture, 2, Cancel())
    assert page_of(picture, 3, Cancel()).page == 3


def test_a_page_that_unpacks_into_too_much_memory_is_given_up(monkeypatch):
    packer = zlib.compressobj(1)
    bomb = b"".join(packer.compress(b" " * 10**7) for _ in range(30)) + packer.flush()
    picture, faults = open_document(pdfs.build("", pdfs.stream(bomb, "/Filter /FlateDecode"), "", size=(600, 9))), []
    limit(monkeypatch, memory=150_000_000)
    assert [page.page for page in each_page(picture, Cancel(), lambda _, fault: faults.append(fault))] == [1, 3]
    assert "more than 150 MB of memory" in str(faults[0])


def test_a_slow_page_holds_up_no_other_and_can_be_stopped():
    picture, cancel, outcome = open_document(pdfs.build("", SLOW, "")), Cancel(), []

    def draw():
        with pytest.raises(Cancelled):
            page_of(picture, 2, cancel)
        outcome.append("stopped")

    (thread := threading.Thread(target=draw)).start()
    assert page_of(picture, 3, Cancel()).page == 3 and not outcome
    cancel.set()
    thread.join()
    assert outcome == ["stopped"] and page_of(picture, 3, Cancel()).page == 3


def test_it_leaves_the_file_closed_and_is_replaced_when_it_has_died_or_was_idle(tmp_path, monkeypatch):
    picture = open_document(file := pdfs.write(tmp_path / "a.pdf", 3, (600, 100)))
    assert readers() and not [each for process in readers() for each in process.open_files() if each.path == file]
    end_readers()
    limit(monkeypatch, idle_s=0.1)
    assert page_of(picture, 2, Cancel()).page == 2
    wait_for(lambda: not readers())
    assert page_of(picture, 3, Cancel()).page == 3


def test_it_ends_with_its_parent_even_in_the_midst_of_a_page(tmp_path):
    (file := tmp_path / "slow.pdf").write_bytes(pdfs.build(SLOW))
    script = "import sys, desktop_vlm; desktop_vlm.open_image(sys.argv[1])"
    with subprocess.Popen([sys.executable, "-c", script, file]) as parent:
        (child,) = wait_for(lambda: readers(parent.pid))
        wait_for(lambda: child.cpu_times().user > 0.6)
        parent.kill()
    wait_for(lambda: is_gone(child), 15)


def test_the_frozen_program_draws_by_running_itself(tmp_path, monkeypatch):
    end_readers()
    monkeypatch.setattr(frozen, "program_folder", lambda: tmp_path)
    monkeypatch.setattr(frozen, "command", lambda flag: [*COMMAND, flag])
    assert open_document(pdfs.build(pdfs.text("Frozen"))).text_layer[0].text == "Frozen"
    assert [process.cmdline()[-1] for process in readers()] == [frozen.PDF_FLAG]
    end_readers()


def test_the_caller_loads_neither_pdfium_nor_numpy_nor_qt(tmp_path):
    script = (
        "import sys; from desktop_vlm.documents.loader import open_document; open_document(sys.argv[1]); "
        "print(*{'pypdfium2', 'numpy', 'PySide6'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, pdfs.write(tmp_path / "a.pdf")]).strip()
