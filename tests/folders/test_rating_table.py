"""The table of `rank --learn`, as people and spreadsheets save it."""

import pytest

from desktop_vlm.errors import UsageError
from desktop_vlm.folders.rating_table import read_ratings


@pytest.fixture
def read(tmp_path, monkeypatch):
    for name in ("table/a.jpg", "work/b.jpg", "ranked/c.jpg", "é.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "work")

    def read(text, encoding="utf-8", warn=pytest.fail):
        (file := tmp_path / "table" / "mine.csv").write_bytes(text.encode(encoding))
        return {path.name: score for path, score in read_ratings(file, [tmp_path / "ranked/c.jpg"], warn).items()}

    return read


def test_paths_start_from_the_table_or_the_working_folder_and_repeats_are_averaged(read, tmp_path):
    warnings = []
    text = f"image,score\na.jpg,1\nb.jpg,-2.5\nc.jpg,1e2\n{tmp_path / 'é.jpg'},★★☆\n./a.jpg,2\nb.jpg,\ngone.jpg,4\n"
    assert read(text, warn=warnings.append) == {"a.jpg": 1.5, "b.jpg": -2.5, "c.jpg": 100, "é.jpg": 2}
    assert len(warnings) == 1 and "gone.jpg" in warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_european_spreadsheets_figures_are_read(read, encoding):
    text = "My ratings\r\nScore;Note;Image\r\n4,5;;a.jpg\r\n\r\n1.250,5;x;b.jpg\r\n3,125;;c.jpg\r\n"
    assert read(text, encoding) == {"a.jpg": 4.5, "b.jpg": 1250.5, "c.jpg": 3.125}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "holds no ratings"),
        ("file,score\na.jpg,1\n", "“image” and “score”"),
        ("image,stars\na.jpg,1\n", "“image” and “score”"),
        ("image,score\na.jpg,1\nb.jpg,good\n", "row 3 .* “good”"),
        ("image,score\na.jpg,inf\n", "not a number"),
        ("image,score\ngone.jpg,1\n", "not found: gone.jpg"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(read, text, words):
    with pytest.raises(UsageError, match=words):
        read(text)
