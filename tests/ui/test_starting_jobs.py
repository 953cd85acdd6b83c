"""Choosing a job for a folder, and getting what it needs, from an empty home."""

import pytest

from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.folders import jobs
from desktop_vlm.history.database import Database
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER, READER
from desktop_vlm.pipelines.field_specs import Field
from tests.support import audit, pdfs, tiny_reader
from tests.support.folder_jobs import fill, receipt
from tests.support.folder_window import dialog_of, save_as, set_up, stored
from tests.support.window import PATIENCE, click

MODEL, MODEL_ID = "smolvlm-500m", "HuggingFaceTB/SmolVLM-500M-Instruct"


@pytest.fixture
def window(hub, open_window):
    return open_window(MODEL)


@pytest.fixture
def setup(qtbot, window, tmp_path):
    return set_up(qtbot, window, fill(tmp_path / "set", "a.png", "b.png"), "2 pictures")


def test_each_job_has_its_settings_and_every_option_is_in_reach(qtbot, window, setup, tmp_path):
    def asked():
        return [question.heading for question in setup.request("", "auto").questions]

    form = setup.form
    receipts = ["shop", "date", "total", "tax", "currency"]
    for key, headings in {"photos": ["alt", "tags"], "captions": ["short"], "receipts": receipts}.items():
        click(qtbot, setup.jobs.cards[key])
        assert asked() == headings
    click(qtbot, form.fields.add_button)
    qtbot.keyClicks(window.focusWidget(), "Tip")
    form.fields.rows[0].kind.choose("money")
    click(qtbot, form.more_button)
    (file := tmp_path / "words.txt").write_text("heron\r\négret\r\n", "utf-16")
    save_as(file)
    click(qtbot, form.keyword_list.choose_button)
    qtbot.waitUntil(lambda: "2 keywords in words.txt" in form.keyword_list.about.text())
    click(qtbot, form.checked)
    form.script.choose("greek")
    for control, wrong, message, right in (
        (form.pages, "3-1", "run backwards", "1-3"),
        (form.sampling.fields["temperature"], "hot", "Temperature must be a number", "0,5"),
    ):
        control.setText(wrong)
        click(qtbot, setup.start_button)
        assert message in setup.note.text()
        control.setText(right)
    request = setup.request("", "auto")
    assert asked() == ["tags", *receipts, "Tip"]
    assert (request.pages, request.script, request.is_checked) == ("1-3", "greek", False)
    assert request.keywords.split() == ["heron", "égret"]
    assert request.questions[-1].field == Field("Tip", "money")
    assert request.questions[-1].sampling == Sampling(96, temperature=0.5)
    click(qtbot, form.more_button)
    assert form.pages.isVisible() and not form.prefix.isVisible()  # what has an effect is never folded away


def test_existing_captions_and_photos_open_with_nothing_downloaded(qtbot, window, setup, hub, tmp_path):
    (tmp_path / "set" / "a.txt").write_text("a heron")
    review = window.folders.review
    click(qtbot, setup.open_button)
    qtbot.waitUntil(lambda: bool(review.current_row) and review.current_row.cells[0].text == "a heron")
    click(qtbot, review.buttons["jobs"])
    click(qtbot, setup.jobs.cards["photos"])
    qtbot.waitUntil(setup.open_button.isEnabled)
    click(qtbot, setup.open_button)
    sheet = dialog_of(qtbot)
    assert (sheet.button.text(), list(sheet.boxes)) == ("Download 1.57 GB and start", [READER, MODEL])
    click(qtbot, sheet.boxes[READER])
    assert sheet.button.text() == "Download 1.54 GB and start"
    click(qtbot, sheet.boxes[MODEL])
    assert sheet.button.text() == "Download 2.58 GB and start"  # with 1,018.6 MB, and its reader's 31.2
    sheet.activateWindow()
    qtbot.waitUntil(sheet.isActiveWindow)
    assert audit.keyboard_faults(sheet) + audit.misfits(sheet) == []
    click(qtbot, sheet.without_button)
    qtbot.waitUntil(lambda: review.results_model.titles == ["Alt text", "Tags"])
    assert not hub.requests


def test_the_sheet_can_be_left_paused_and_tried_again_and_then_the_job_runs(qtbot, window, setup, hub, tmp_path):
    (tmp_path / "set" / "a.txt").write_text("a heron")
    setup.form.sampling.fields["max_tokens"].setText("2")
    click(qtbot, setup.start_button)
    sheet = dialog_of(qtbot)
    assert (list(sheet.rows), list(sheet.boxes)) == ([MODEL, DETECTOR, EMBEDDER, READER], [DETECTOR, EMBEDDER])
    click(qtbot, sheet.cancel_button)
    with Database() as database:
        assert not jobs.listed(database) and not hub.requests

    click(qtbot, setup.start_button)
    click(qtbot, (sheet := dialog_of(qtbot)).button)
    qtbot.waitUntil(lambda: sheet.button.text() == "Try again", timeout=PATIENCE)
    assert sheet.fault.isVisible()
    hub.add(MODEL_ID)
    tiny_reader.publish(hub, tmp_path / "published")
    hold = hub.hold()
    click(qtbot, sheet.boxes[DETECTOR])  # which the hub does not have
    click(qtbot, sheet.button)
    qtbot.waitUntil(hold.reached.is_set, timeout=PATIENCE)
    assert "DETR ResNet-50 could not be fetched" in window.banner_text.text()
    click(qtbot, sheet.button)
    qtbot.waitUntil(lambda: sheet.button.text() == "Resume download", timeout=PATIENCE)
    hold.release()
    click(qtbot, sheet.button)
    qtbot.waitUntil(lambda: window.folders.review.progress.text() == "Finished 2 pictures", timeout=PATIENCE)
    assert stored()["a.png"] == ("a heron",) and stored()["b.png"][0] is not None
    assert window.folders.review.isVisible()
    assert window.banner_text.isVisible() and "DETR ResNet-50" in window.banner_text.text()


def test_bills_with_their_own_text_need_no_download(qtbot, window, hub, tmp_path):
    (folder := tmp_path / "bills").mkdir()
    pdfs.write(folder / "a.pdf", 1, drawing=receipt("25/03/2024"))
    window.preferences.change(script="greek")
    setup, review = set_up(qtbot, window, folder, "1 picture"), window.folders.review
    click(qtbot, setup.jobs.cards["receipts"])
    qtbot.waitUntil(lambda: "the text reader will be downloaded" in setup.note.text())
    click(qtbot, setup.start_button)
    qtbot.waitUntil(lambda: review.progress.text() == "Finished 1 picture", timeout=PATIENCE)
    assert stored()["a.pdf"][1:] == ("2024-03-25", "8.50", "", "EUR")
    assert review.results_model.job.request.script == "greek"
    assert not hub.requests and not review.buttons["write"].isVisible()

    review.results_model.on_edit(review.results_model.pictures[0], 3, "0,56")
    pdfs.write(folder / "b.pdf", 1, drawing=receipt("26/03/2024"))
    click(qtbot, review.buttons["jobs"])
    qtbot.waitUntil(lambda: setup.folder.count.text() == "2 pictures")
    click(qtbot, setup.start_button)  # the same job again, which keeps its corrections
    qtbot.waitUntil(lambda: review.progress.text() == "Finished 2 pictures", timeout=PATIENCE)
    qtbot.waitUntil(lambda: "Total: 17.00 EUR\nTax: 0.56 EUR; 1 row has no amount" in window.folders.fields.sums.text)
