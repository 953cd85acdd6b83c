"""A changed byte in the history gives the right result or a message: never a traceback, and never wrong text."""

import random
import shutil
from pathlib import Path

import pytest

from desktop_vlm.cli import captioning
from desktop_vlm.cli.main import main
from tests.support.folder_jobs import FakeModel, fill, snapshot, stand_in

CAPTION = ("caption", ".", "--write", "txt", "--existing", "replace")


@pytest.fixture
def history(tmp_path, monkeypatch):
    """Of a job that replaced two captions, and was interrupted before its third picture."""

    def interrupt(name):
        if name == "c":
            raise KeyboardInterrupt

    monkeypatch.setenv("DESKTOP_VLM_HISTORY", str(file := tmp_path / "kept" / "history.sqlite"))
    monkeypatch.chdir(fill(tmp_path / "photos", "a.png", "b.png", "c.png"))
    for name in "ab":
        Path(f"{name}.txt").write_text(f"Grandmother's {name}")
    monkeypatch.setattr(captioning, "loaded", stand_in(FakeModel(interrupt)))
    with pytest.raises(SystemExit):
        main(CAPTION)
    assert main(["prompts", "--save", "birds", "Name the bird."]) == 0
    monkeypatch.setattr(captioning, "loaded", stand_in(FakeModel()))
    return file


def damage(file, text):
    data = file.read_bytes()
    place = data.index(text) + len(text) - 1
    file.write_bytes(data[:place] + b"X" + data[place + 1 :])


def test_a_damaged_caption_is_not_restored_and_the_others_are(history, capsys):
    damage(history, b"Grandmother's a")
    assert main(["undo"]) == 1
    assert "damaged" in (told := capsys.readouterr().err) and "a.txt" in told
    assert main(["undo"]) == 0
    assert [Path(name).read_text() for name in ("a.txt", "b.txt")] == ["A photo of a.", "Grandmother's b"]


def test_a_damaged_answer_is_asked_again(history, capsys):
    damage(history, b"A photo of a")
    assert main(CAPTION) == 0
    assert "damaged" in capsys.readouterr().err
    assert Path("a.txt").read_text() == "A photo of a."


def test_a_damaged_job_is_named_and_can_be_forgotten(history, capsys):
    damage(history, b'"recursive": f')
    assert (main(["jobs"]), main(["undo"])) == (0, 1)
    assert capsys.readouterr().err.count("--forget 1") == 2
    assert (main(["jobs", "--forget", "1"]), main(["jobs"])) == (0, 0)
    assert capsys.readouterr().err == "There are no jobs.\n"


def places_to_damage(data, count):
    return random.Random(14).sample([place for place, byte in enumerate(data) if byte], count)


@pytest.mark.parametrize("count", [40, pytest.param(120, marks=pytest.mark.exhaustive)])
def test_any_changed_byte(history, tmp_path, capsys, count):
    sound, files, chance = history.read_bytes(), snapshot(Path()), random.Random(14)
    for place in places_to_damage(sound, count):
        shutil.rmtree(history.parent)
        history.parent.mkdir()
        history.write_bytes(sound[:place] + bytes([sound[place] ^ 1 << chance.randrange(8)]) + sound[place + 1 :])
        Path("c.txt").unlink(missing_ok=True)
        for name in ("a.txt", "b.txt"):
            Path(name).write_bytes(files[name][0])
        capsys.readouterr()
        for command in (["jobs"], ["prompts"], *[CAPTION] * (place % 2), ["undo"]):
            main(command)
        printed, texts = capsys.readouterr(), {name: Path(f"{name}.txt").read_text() for name in "ab"}
        assert all(text in (f"Grandmother's {name}", f"A photo of {name}.") for name, text in texts.items()), place
        is_whole = all("Grandmother" in text for text in texts.values()) and "birds  Name the bird.\n" in printed.out
        assert is_whole or "damaged" in printed.err or "history.sqlite" in printed.err, place
