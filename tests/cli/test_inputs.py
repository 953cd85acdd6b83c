"""How commands take documents: pages, pipes and passwords. `locate` stands for them all."""

import json
import os
import subprocess
import sys

import pytest
from PIL import Image

import desktop_vlm
from tests.support import pdfs
from tests.support.detector import detector, detector_bundle  # noqa: F401  (fixtures)
from tests.support.detr import PHOTO
from tests.support.processes import COMMAND, cli

# ruff: noqa: F811

VARIABLE = "DESKTOP_VLM_PDF_PASSWORD"


def test_every_chosen_page_is_searched_and_a_bad_one_is_reported(detector, data):
    photo = pdfs.picture(Image.open(data / PHOTO))
    content = pdfs.build(
        "", "", None, "400 0 0 300 0 0 cm /I Do", size=(400, 300), objects=[photo], resources="/XObject << /I 4 0 R >>"
    )
    result = cli("locate", "-", "cat", "--pages", "2-", "--json", input=content, status=1)
    blank, bad, good = map(json.loads, result.stdout.splitlines())
    assert (blank["page"], blank["boxes"], bad["page"], good["page"]) == (2, [], 3, 4) and "damaged" in bad["error"]
    assert [box["label"] for box in good["boxes"]] == ["cat"]
    located = desktop_vlm.locate(content, "cat", pages="2-4")
    assert [box.page for box in located.boxes] == [4] and located.notices[0].startswith("Page 3 of")


def test_with_nobody_to_ask_the_password_comes_from_the_environment(tmp_path):
    arguments = "locate", pdfs.write(tmp_path / "a.pdf", 2, password="sesame"), "cat", "--pages", "3"
    for password, words in (("", f"put it in {VARIABLE}"), ("wrong", "does not open"), ("sesame", "only 2 pages")):
        result = cli(*arguments, status=1, stdin=subprocess.DEVNULL, env={**os.environ, VARIABLE: password})
        assert words in result.stderr and "sesame" not in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_on_a_terminal_the_password_is_asked_for_unseen_and_again_if_it_is_wrong(tmp_path):
    command = [*COMMAND, "locate", pdfs.write(tmp_path / "a.pdf", 2, password="sesame"), "cat", "--pages", "3"]
    (ours, theirs), screen = os.openpty(), b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True):
        os.close(theirs)
        for awaited, typed in ((b"Password for", b"wrong\n"), (b"open it. Password", b"sesame\n"), (b"2 pages", b"")):
            while awaited not in screen:
                screen += os.read(ours, 1000)
            os.write(ours, typed) if typed else None
    os.close(ours)
    assert b"sesame" not in screen
