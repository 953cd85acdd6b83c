"""`caption`, `undo`, `jobs` and `prompts`."""

import json
import os
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli import captioning
from desktop_vlm.cli.main import main
from desktop_vlm.folders import jobs
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Cell
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.types import Evidence
from tests.support import pdfs, pictures
from tests.support.folder_jobs import FakeModel, fill, receipt, snapshot, stand_in
from tests.support.processes import cli


@pytest.fixture
def fake_model(monkeypatch, tmp_path):
    monkeypatch.chdir(fill(tmp_path / "photos", "a.png", "b.png", "c.png"))
    fake_model = FakeModel()
    monkeypatch.setattr(captioning, "loaded", stand_in(fake_model))
    return fake_model


@pytest.fixture
def call(fake_model, capsys):
    def call(*arguments, status=0):
        try:
            assert main(arguments) == status
        except SystemExit as exit:
            assert exit.code == status
        return capsys.readouterr()

    return call


@pytest.mark.parametrize("options", [[], ["--json"], ["--trigger", "ohwx"]])
def test_an_interrupted_command_prints_in_the_end_what_an_unbroken_one_does(call, fake_model, options):
    def interrupt(name):
        if name == "c":
            raise KeyboardInterrupt

    unbroken = call("caption", ".", *options).out
    fake_model.before = interrupt
    assert "Repeat the command" in call("caption", ".", *options, status=130).err
    fake_model.before, fake_model.asked = lambda name: None, []
    read = (lambda out: list(map(json.loads, out.splitlines()))) if options == ["--json"] else str
    assert read(call("caption", ".", *options).out) == read(unbroken)
    assert fake_model.asked == [("c", "short")]
    assert "no jobs" in call("jobs").err


def test_a_command_that_was_interrupted_under_the_first_release_is_resumed(call, fake_model):
    options = "(Writing(formats=('txt',), existing='skip', xmp_names='short', replace_edits=False, table=None), 'auto')"
    request = JobRequest((Path(),), (Question.of_style("short"),), model=DEFAULT_MODEL)
    with Database() as database:
        results = jobs.resume_or_create(database, request, [options], Cancel()).results
        results.record(results.ids()[0], 0, Cell("From before."))
    assert "Resuming: 1 of 3" in call("caption", ".", "--write", "txt").err
    assert Path("a.txt").read_text() == "From before." and len(fake_model.asked) == 2


def test_doubts_and_evidence_are_printed_for_resumed_answers_too(call, fake_model):
    def interrupt(name):
        if name == "b":
            raise KeyboardInterrupt

    evidence = Evidence("TOTAL 7", 0.1, 0.2, 0.3, 0.4, page=2)
    fake_model.endings["a"] = {"doubts": ("It may be 1.",), "is_doubtful": True, "evidence": (evidence,)}
    fake_model.before = interrupt
    assert "It may be 1." in call("caption", ".", status=130).err
    fake_model.before, fake_model.endings = lambda name: None, {}
    first, second, _ = map(json.loads, call("caption", ".", "--json").out.splitlines())
    assert (first["doubts"], first["evidence"], first["doubtful"]) == (["It may be 1."], [asdict(evidence)], True)
    assert (second["doubts"], second["evidence"]) == ([], [])


def test_receipts_are_read_without_the_language_model(call, monkeypatch):
    monkeypatch.setattr(captioning, "loaded", None)
    pdfs.write(Path("bill.pdf"), 1, drawing=receipt("25/03/2024"))
    printed = call("caption", "bill.pdf", "--preset", "receipts", "--json").out
    found = {each["field"]: each for each in map(json.loads, printed.splitlines())}
    assert list(found) == ["shop", "date", "total", "tax", "currency"]
    assert [found[name]["answer"] for name in ("date", "total", "tax", "currency")] == ["2024-03-25", 8.5, None, "EUR"]
    assert "8.50" in found["total"]["evidence"][-1]["label"]


def test_the_model_is_asked_only_for_a_field_that_the_print_does_not_settle(call, fake_model):
    pdfs.write(Path("bill.pdf"), 1, drawing=receipt("25/03/2024"))
    fake_model.wording = "No."
    call("caption", "bill.pdf", "--field", "Total:money", "--field", "signed:yes-no", "--out", "t.jsonl")
    row = json.loads(Path("t.jsonl").read_text())
    assert (row["Total"], row["signed"], len(fake_model.asked)) == (8.5, False, 1)
    assert row["review"].startswith("signed: ")


@pytest.mark.parametrize(("preset", "suffix"), [("photos", ".xmp"), ("training", ".txt")])
def test_a_preset_writes_unless_told_where_else(call, preset, suffix):
    assert call("caption", "a.png", "--preset", preset, "--json").out and not Path("a" + suffix).exists()
    call("caption", "a.png", "--preset", preset)
    assert "A photo of a." in Path("a" + suffix).read_text()


def test_a_locked_file_takes_its_password_from_the_environment(call, monkeypatch):
    pdfs.write(Path("locked.pdf"), 1, password="sesame")
    assert "locked.pdf is locked" in call("caption", ".", status=1).err
    monkeypatch.setenv("DESKTOP_VLM_PDF_PASSWORD", "sesame")
    assert call("caption", "locked.pdf", "--style", "text").out == "Page 1\n"


def test_printing_labels_answers_only_as_far_as_needed(call, home):
    assert call("caption", "a.png").out == "A photo of a.\n"
    assert not home.exists()
    assert call("caption", "a.png", "b.png", "--choose", "Where?", "in, out", "--yes-no", "Cat?").out == (
        "a.png: Where?: in\na.png: Cat?: yes\nb.png: Where?: in\nb.png: Cat?: yes\n"
    )


def test_writing_prints_nothing_and_undo_names_an_edited_file(call, tmp_path):
    (tmp_path / "photos/c.txt").write_text("mine")
    (tmp_path / "photos/bad.png").write_text("")
    result = call("caption", ".", "--write", "txt", status=1)
    assert result.out == ""
    assert all(words in result.err for words in ("bad.png is empty", "wrote 2 files", "kept: 1", "Failed: 1"))
    assert call("jobs").out.splitlines()[1].split()[3:8] == ["2", "1", "1", "0", "yes"]
    assert "bad.png is empty" in call("jobs", "--failed", "1").out
    call("caption", "a.png", "--write", "txt")  # which writes nothing, and so is not the job to undo
    (tmp_path / "photos/b.txt").write_text("Corrected.")
    result = call("undo")
    assert ("1 file of job 1" in result.out, "b.txt has been edited" in result.err) == (True, True)
    assert "nothing to undo" in call("undo").err
    call("jobs", "--forget", "1")
    assert "no job 1" in call("undo", "--job", "1", status=2).err


def test_a_failure_is_a_row_of_the_table(call, tmp_path):
    assert "wrote 1 file" in call("caption", "nowhere.png", "--out", "all.jsonl", status=1).err
    assert "does not exist" in json.loads((tmp_path / "photos/all.jsonl").read_text())["error"]


@pytest.mark.parametrize("options", [[], ["--json"], ["--write", "txt"], ["--out", "t.csv"]])
def test_every_job_ends_by_counting_what_it_left_out(call, options):
    pages = [pictures.noise(seed) for seed in range(3)]
    pages[0].save("scan.tif", save_all=True, append_images=pages[1:])
    for name in ("bill.eps", "letter.eps", "taken.pdf"):
        pages[0].save(name)
    [line] = [line for line in call("caption", ".", *options).err.splitlines() if line.startswith("Left out")]
    assert line.startswith("Left out 2 EPS files") and line.endswith(": bill.eps, letter.eps")


def test_an_answer_that_was_cut_off_is_named_and_counted(call, fake_model):
    fake_model.endings = {"a": {"stop": "length"}, "c": {"stop": "loop"}}
    told = call("caption", ".", "--write", "txt").err
    assert "a.png: The answer was cut off at" in told and "c.png: The answer was cut off because" in told
    assert "Cut off before their end: 2." in told and "b.png" not in told


@pytest.mark.skipif(os.name != "posix", reason="other systems refuse such names")
def test_a_line_break_in_a_name_forges_no_line(call, fake_model):
    fake_model.wording = "A cat."
    fill(Path(), "x\nforged.png")
    Path("y\nforged.png").touch()
    Path("z\nforged.pdf").touch()
    results = [call("caption", ".", status=1), call("caption", ".", "--write", "txt", status=1)]
    Path("x\nforged.txt").write_text("Edited.")
    results += [call("jobs", "--failed", "2"), call("undo")]
    for result in results:
        assert "\\nforged" in result.out + result.err
        assert not any(line.startswith("forged") for line in (result.out + result.err).splitlines())


def test_a_saved_prompt_is_a_style(call):
    call("prompts", "--save", "birds", "Name the bird.")
    assert call("prompts").out == "birds  Name the bird.\n"
    assert json.loads(call("caption", "a.png", "--style", "birds", "--json").out)["question"] == "Name the bird."
    assert "text, birds, not 'bird'" in call("caption", "a.png", "--style", "bird", status=2).err


def test_sidecars_may_have_another_extension_and_a_question_the_pictures_tags(call, fake_model):
    Path("a.txt").write_text("red, sky")
    call("caption", ".", "--ask", "Is {name} of {tags}?", "--write", "txt", "--extension", "caption")
    assert fake_model.asked[:2] == [("a", "Is a of red, sky?"), ("b", "Is b of ?")]
    assert [Path(name).read_text() for name in ("a.caption", "a.txt")] == ["A photo of a.", "red, sky"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "table.ods"], "must end in .csv, .xlsx, .jsonl or .parquet"),
        (["--extension", ".caption"], "needs --write txt"),
        (["--write", "txt", "--extension", "jpg"], "another kind of file"),
        (["--shard", "0/4"], "K from 1 to N"),
        (["--existing", "replace"], "Add --write"),
        (["--write", "txt", "--replace-edits"], "needs --existing replace"),
        (["--choose", "Where?", "indoors"], "choices must be 2"),
        (["--yes-no", " "], "question is empty"),
        (["-", "--write", "txt"], "piped in"),
        (["--write", "jsonl", "--out", "metadata.jsonl"], "another name"),
        (["--field", "total:euros"], "unknown type"),
        (["--field", "Review:text"], "already a column"),
        (["--preset", "receipts", "--field", "tax:money", "--field", "Tax:text"], "given twice"),
        (["--pages", "3-1"], "run backwards"),
        (["--script", "klingon"], "cyrillic"),
    ],
)
def test_a_wrong_call_asks_nothing(call, fake_model, options, message):
    assert message in call("caption", ".", *options, status=2).err
    assert not fake_model.asked


def test_a_picture_can_be_piped_in(tiny, tmp_path):
    data = (fill(tmp_path, "a.png") / "a.png").read_bytes()
    line = json.loads(cli("caption", "-", "--model", tiny, "--max-tokens", 2, "--json", input=data).stdout)
    assert (line["image"], line["new_tokens"]) == ("-", 2)


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
def test_real_captions_are_read_back_by_exiftool(real, data, tmp_path, monkeypatch):
    def exiftool(file):
        [tags] = json.loads(subprocess.check_output(["exiftool", "-j", "-XMP:all", file]))
        return tags

    monkeypatch.setenv("DESKTOP_VLM_HISTORY", str(tmp_path / "history.sqlite"))
    (folder := tmp_path / "photos").mkdir()
    for name in ("orientation/Landscape_6.jpg", "camera/IMG_5195.HEIC"):
        shutil.copyfile(data / "formats" / name, folder / name.split("/")[1])
    darktable = shutil.copyfile(data / "formats/other/nop.xmp", folder / "Landscape_6.jpg.xmp")
    before, old_tags = snapshot(folder), exiftool(darktable)
    options = ["--style", "alt", "--write", "xmp", "--existing", "replace", "--detail", "low", "--max-tokens", 24]
    heic, landscape = map(json.loads, cli("caption", folder, *options, "--model", real, "--json").stdout.splitlines())
    assert "waterfall" in landscape["answer"].lower()
    written = {"Description": landscape["answer"], "AltTextAccessibility": landscape["answer"]}
    assert exiftool(darktable) == old_tags | written
    assert exiftool(folder / "IMG_5195.xmp")["AltTextAccessibility"] == heic["answer"] != ""
    cli("undo")
    assert snapshot(folder) == before


def test_an_answer_from_a_list_is_never_taken_for_the_caption(call):
    call("caption", "a.png", "--yes-no", "Cat?", "--trigger", "ohwx", "--write", "txt", "--out", "t.jsonl")
    assert json.loads(Path("t.jsonl").read_bytes())["Cat?"] in ("yes", "no")
    assert Path("a.txt").read_text().startswith("ohwx, ")
    assert Path("a.txt").read_text() not in ("ohwx, yes", "ohwx, no")
