"""What worked with release 0.1.0 (commit 5774c91) still works: the programs of its docs, and a home that it wrote.

The samples are never changed. The home lacks its graphs, and its model's seeded weights, which are made again here.
"""

import csv
import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

import desktop_vlm
from desktop_vlm import settings
from desktop_vlm.history import conversations
from desktop_vlm.history.database import Database
from tests.support import pictures
from tests.support.folder_jobs import fill
from tests.support.processes import cli

SAMPLES = Path(__file__).parent / "samples"
FIELDS = {"image", "question", "answer", "stop", "confidence", "doubtful", "model", "device", "tiles"}
FIELDS |= {"prompt_tokens", "new_tokens", "first_token_s", "tokens_per_s", "notices", "boxes"}


def test_the_python_program_runs_unchanged(real, tmp_path):
    receipt = Image.new("RGB", (512, 384), "white")
    lines = "CORNER BAKERY\n\nBread  3.20\nCake  5.30\n\nTOTAL  8.50"
    ImageDraw.Draw(receipt).text((60, 40), lines, "black", ImageFont.load_default(36))
    receipt.save(tmp_path / "receipt.heic", "PNG")  # a format is known by content, and we cannot write HEIC
    program = shutil.copy(SAMPLES / "use-0.1.0.txt", tmp_path / "program.py")
    printed = subprocess.run([sys.executable, program], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "8.50" in printed and "bakery" in printed.lower()


def test_the_documented_python_names_are_all_there(tiny):
    reports = []
    with desktop_vlm.load(tiny, device="cpu", precision="f32", cache=False, progress=reports.append) as model:
        assert (model.name, model.device, model.precision) == (str(tiny), "cpu", "f32")
        chat = model.chat(desktop_vlm.open_image(pictures.noise()), detail="low")
        sampled = {"temperature": 0.5, "top_p": 0.9, "top_k": 5, "seed": 1, "repetition_penalty": 1.1}
        assert "".join(chat.stream("One?", max_tokens=3, no_repeat_ngram=2, **sampled)) == chat.answers[0].text
        chat.add(pictures.noise(1))
        chat.detail = "high"
        answer = chat.ask("Two?", max_tokens=3, beams=2, length_penalty=1.5, whole_sentences=True)
        assert isinstance(answer, desktop_vlm.Answer) and chat.undo() == answer
        assert chat.ask("Three?", choices=["red", "blue"]).text in ("red", "blue")
        chat.stop()
        assert (len(chat.answers), chat.can_look_closer) == (2, False)
        with pytest.raises(desktop_vlm.Error):
            chat.add(b"no picture")
    assert all(
        hasattr(answer, name) for name in FIELDS - {"image", "answer", "doubtful"} | {"is_doubtful", "doubtful_spans"}
    )
    assert reports and all(isinstance(each, desktop_vlm.Progress) and each.stage and str(each) for each in reports)


def test_the_documented_commands_run(hub, tmp_path, monkeypatch):
    hub.add("owner/tiny")
    monkeypatch.chdir(fill(tmp_path / "photos", "a.png", "inner/b.png"))
    model = "--model owner/tiny --device cpu --precision f32 --detail low --max-tokens 3"
    asked = cli(*f"ask a.png One? Two? --also inner/b.png {model} --no-cache --json".split()).stdout
    assert [json.loads(line).keys() >= FIELDS for line in asked.splitlines()] == [True, True]
    cli("prompts", "--save", "birds", "Name the bird.")
    writes = "--write txt --write xmp --write jsonl --out all.csv --existing append"
    cli(*f"caption . --recursive --style alt --style birds --ask Why? {writes} {model}".split())
    [row, _] = csv.DictReader(Path("all.csv").read_text("utf-8-sig").splitlines())
    assert (row["image"], row["alt"], row["error"]) == ("a.png", Path("a.txt").read_text(), "")
    assert row["birds"] and row["Why?"] and 0 < float(row["alt (confidence)"]) <= 1
    for command in (
        *("undo", "jobs", "jobs --failed 1", "jobs --forget 1", "prompts --remove birds", "models list"),
        *("models export owner/tiny ../tiny.vlm", "models remove owner/tiny", "models import ../tiny.vlm --replace"),
        *("models export owner/tiny ../onnx --onnx --precision f32", "models get owner/tiny --precision f32"),
        *("models storage ../drive", "models storage --default", "models token --forget"),
    ):
        cli(*command.split())
    assert sorted(path.name for path in Path().rglob("*.*")) == ["a.png", "b.png"]


@pytest.fixture
def photos(home, tiny, tmp_path):
    """Unpacks the old home and the folder that its job wrote to, which was /mnt/photos."""
    with zipfile.ZipFile(SAMPLES / "home-0.1.0.zip") as sample:
        sample.extractall(tmp_path)
    (tmp_path / "home").rename(home)
    shutil.copy(tiny / "model.safetensors", home / "models/owner--tiny")
    with closing(sqlite3.connect(home / "history.sqlite")) as sql, sql:
        for table, column in (("pictures", "path"), ("writes", "path"), ("own_words", "picture")):
            moved = f"CAST(? || substr(CAST({column} AS TEXT), length('/mnt/')) AS BLOB)"
            sql.execute(f"UPDATE {table} SET {column} = {moved}", (str(tmp_path.resolve()),))
    return tmp_path / "photos"


def test_an_old_home_opens_whole(photos, home, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    kept = settings.load_settings()
    assert (kept.model, kept.theme, kept.max_tokens) == ("owner/tiny", "dark", 6)
    assert cli("prompts").stdout == "birds  Name the bird.\n"
    assert cli("jobs").stdout.splitlines()[1].split()[3:8] == ["3", "0", "1", "0", "yes"]
    assert "bad.png is empty" in cli("jobs", "--failed", 1).stdout
    with Database(warn=pytest.fail) as database:
        [found] = conversations.find(database, "heron")
        record = conversations.read(database, found.token)
        said = [(turn.question, turn.reply.text) for turn in record.turns]
        assert said == [("Which heron?", "_]jjjO"), ("Where?", "_?Q4jR")]
        assert conversations.picture(database, record.pictures[0]).image.size == (32, 32)

    # Its model answers, and the caption that was edited then is spared.
    options = "--model owner/tiny --max-tokens 6 --detail low --trigger new --write txt --existing replace"
    cli("caption", photos, *options.split(), status=1)
    assert [(photos / f"{name}.txt").read_text("utf-8")[:5] for name in "abc"] == ["new, ", "A gre", "new, "]
    cli("undo")
    cli("undo")
    assert {path.name: path.read_text("utf-8") for path in photos.glob("*.[tc]*")} == {"a.txt": "Grandmother's café"}
    assert not list(home.glob("*damaged*"))
