"""For files as people save them, under each `--existing`: what we were not asked to change survives, and undo is exact.

Files are made, and read back, with the standard library's own `csv`, `json` and codecs.
"""

import csv
import io
import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.undoing import undo
from desktop_vlm.history.database import Database
from tests.folders.spellings import CODE_PAGES
from tests.support.folder_jobs import FakeModel, fill, job_of, run, snapshot

TYPED = ["-007", "@anna", "+44 20 7946 0000", "=SUM(A1:A3)", "'=1", "1,5", "1E5", " spaced ", 'a "b"', "x;y", "a\tb"]
TYPED += ["two\nlines", "two\r\nlines", "image", "<b>&amp;</b>", "\x1b[1m", "\\n", ""]
ENCODINGS = dict.fromkeys(("utf-8", "utf-8-sig", "utf-16"), "żółć 猫 🐈\u00a0\u2028") | CODE_PAGES
PICTURES = ["a.png", "b.png", "c.png"]

encodings = st.sampled_from(list(ENCODINGS))
modes = st.sampled_from(["skip", "append", "replace"])
line_ends = st.sampled_from(["\n", "\r\n", "\r"])
names = st.lists(st.sampled_from([*PICTURES, "gone.png", "Total"]), unique=True)


def cells(encoding):
    return st.sampled_from([*TYPED, ENCODINGS[encoding]])


def after_a_job(name, data, existing, formats=(), wording="New"):
    """The file's bytes, and the faults. Checks that undo gives the folder back."""
    with tempfile.TemporaryDirectory() as top, Database.in_memory() as database:
        folder = fill(Path(top).resolve(), *PICTURES)
        (folder / name).write_bytes(data)
        before, job = snapshot(folder), job_of(database, folder)
        events = run(
            job, WriteOptions(formats, existing, table=None if formats else folder / name), FakeModel(wording=wording)
        )
        new = (folder / name).read_bytes()
        undo(job, Cancel())
        assert snapshot(folder) == before
    return new, [event.message for event in events if isinstance(event, Change) and event.outcome == "failed"]


def assert_answered(old, new, existing):
    if not old or existing == "replace":
        assert new == "New"
    elif existing == "skip":
        assert new == old
    else:
        assert new.startswith(old.strip(" ")) and (new.endswith("New") or new == old == "=SUM(A1:A3)")


@settings(max_examples=150)
@given(st.data(), encodings, modes, line_ends, names, st.sampled_from(",;\t"), st.booleans())
def test_a_spreadsheet(data, encoding, existing, end, images, separator, has_last_end):
    header = data.draw(st.permutations(["image", "short", "notes", "error", "review", ""]))
    titles = data.draw(st.sampled_from([[], [["Shoot of May"], []], [["Exported", "2024"], ["", "", ""]]]))
    old = [[image if column == "image" else data.draw(cells(encoding)) for column in header] for image in images]
    quoting = data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    lines = []
    for row in (*titles, header, *old):
        csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n"))

    saved, faults = after_a_job("t.csv", (end.join(lines) + end * has_last_end).encode(encoding), existing)

    assert not faults
    new = list(csv.reader(io.StringIO(text := saved.decode(encoding), newline=""), delimiter=separator))
    assert text.startswith(end.join(lines[: len(titles) + 1]))
    new, image, short = new[len(titles) + 1 :], header.index("image"), header.index("short")
    assert [Path(row[image]).name for row in new] == images + [name for name in PICTURES if name not in images]
    for was, now, line in zip(old, new, lines[len(titles) + 1 :], strict=False):
        if was[image] in PICTURES:
            assert_answered(was[short], now[short], existing)
            now[short] = was[short]
        else:
            assert line in text
        assert now[: len(was)] == was


@settings(max_examples=100)
@given(st.data(), encodings.filter(lambda name: name not in ("cp932", "gbk")), modes, line_ends, names, st.booleans())
def test_json_lines(data, encoding, existing, end, images, is_metadata):
    key, column = ("file_name", "text") if is_metadata else ("image", "short")
    values, is_ascii = cells(encoding), data.draw(st.booleans())
    old = [{"n": 1.50, key: image, column: data.draw(values), "error": data.draw(values)} for image in images]
    lines = [json.dumps(row, ensure_ascii=is_ascii).replace("1.5,", "1.50 ,") for row in old]

    name, formats = ("metadata.jsonl", ("jsonl",)) if is_metadata else ("t.jsonl", ())
    saved, faults = after_a_job(name, end.join(lines).encode(encoding), existing, formats)

    assert not faults
    is_converted = is_metadata and encoding == "utf-16" and saved != end.join(lines).encode(encoding)
    new = saved.decode("utf-8" if is_converted else encoding).replace("\r", "\n").split("\n")
    for was, line, now in zip(old, lines, filter(None, new), strict=False):
        if was[key] in PICTURES:
            assert_answered(was[column], json.loads(now)[column], existing)
            assert now.startswith('{"n": 1.50 ,') and json.loads(now)["error"] == was["error"]
        else:
            assert now == line
    assert len(list(filter(None, new))) == len({*images, *PICTURES})


@settings(max_examples=100)
@given(st.data(), encodings, modes, line_ends, st.sampled_from(["New", "Nouveauté"]))
def test_a_text_sidecar(data, encoding, existing, end, caption):
    text = end.join(["Mine", *data.draw(st.lists(cells(encoding), max_size=3)), "end"])
    old = (text + end).encode(encoding)

    new, faults = after_a_job("a.txt", old, existing, ("txt",), caption)

    if existing == "skip" or faults:
        assert new == old
        assert not faults or (encoding in CODE_PAGES and not caption.isascii() and "a.txt" in faults[0])
    elif existing == "replace":
        assert new == caption.encode()
    else:
        assert (
            new.decode(encoding if encoding in CODE_PAGES and not text.isascii() else "utf-8") == f"{text}, {caption}"
        )
