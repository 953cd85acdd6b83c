import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.folders import edits, metadata
from tests.folders.spellings import CODE_PAGES, SAVED, with_line_feeds

OLD = '{"file_name": "été.jpg", "text": "Zoë", "n": 1}\n{"file_name": "b.jpg", "text": "Mine"}\n'


def rows(data):
    return [json.loads(line) for line in data.decode().split("\n")[:-1]]


def test_a_new_file_has_a_row_for_each_picture():
    data = metadata.edit(None, {"a.jpg": 'A "cat".\nAsleep.', "in/写真.png": "猫"}).data
    assert rows(data) == [
        {"file_name": "a.jpg", "text": 'A "cat".\nAsleep.'},
        {"file_name": "in/写真.png", "text": "猫"},
    ]


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_is_read_however_it_was_saved(saved):
    rewrite = metadata.edit(SAVED[saved](OLD), {"été.jpg": "New"}, "append")
    assert with_line_feeds(rewrite.data) == OLD.replace("Zoë", "Zoë, New").encode() and not rewrite.damaged_lines


def test_all_but_the_one_value_survives_to_the_letter():
    line = '{ "box":{"text":"}"},"id":12345678901234567890.10 , "text" : %s,"file_name":"a.jpg","e":"\\u00e9\u2028" }'
    others = '\n\n{"file_name":"z.jpg",  "text":"Z"}\n'
    assert metadata.edit((line % "null" + others).encode(), {"a.jpg": "A"}).data == (line % '"A"' + others).encode()


def test_a_row_without_the_column_gains_it():
    data = metadata.edit(b'{"file_name": "a.jpg", "prompt": "T"} ', {"a.jpg": "A"}).data
    assert rows(data) == [{"file_name": "a.jpg", "prompt": "T", "text": "A"}]


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251", "cp1252"])
def test_a_code_page_keeps_its_bytes_and_its_rows(encoding):
    text = CODE_PAGES[encoding]
    old = f'{{"file_name": "a.jpg", "text": "{text}"}}\r\n'.encode(encoding)
    new = metadata.edit(old, {"a.jpg": "New", "b.jpg": "猫"}, "append").data
    assert [json.loads(line) for line in new.decode(encoding).split("\r\n")[:-1]] == [
        {"file_name": "a.jpg", "text": f"{text}, New"},
        {"file_name": "b.jpg", "text": "猫"},
    ]
    assert metadata.edit(old, {"a.jpg": "猫"}, "append").rows["a.jpg"].is_fault
    named = f'{{"file_name": "{text}.jpg", "text": "Mine"}}'.encode(encoding)
    assert metadata.edit(named, {f"{text}.jpg": "New"}).data is None  # and no second row for it


def test_existing_text_is_kept_unless_asked():
    rewrite = metadata.edit(OLD.encode(), {"b.jpg": "New"})
    assert rewrite.data is None and rewrite.rows["b.jpg"].reason == edits.kept
    assert metadata.edit(OLD.encode(), {"b.jpg": "New"}, "replace").data == OLD.replace("Mine", "New").encode()


def test_damaged_lines_are_kept_and_counted():
    old = OLD + '[1, 2]\n{"text": "no name"}\n{"file_name": "c.jpg", "te'
    rewrite = metadata.edit(old.encode(), {"c.jpg": "C"})
    assert rewrite.data == (old + '\n{"file_name": "c.jpg", "text": "C"}\n').encode()
    assert rewrite.damaged_lines == (3, 4, 5)


@pytest.mark.parametrize("damage", [b'{"file_name": "c.jpg", "text": "caf\xc3', b"\0\0\0}"])
def test_damaged_bytes_are_kept_and_garble_no_other_row(damage):
    rewrite = metadata.edit(OLD.encode() + damage, {"b.jpg": "New"}, "replace")
    assert rewrite.data == OLD.replace("Mine", "New").encode() + damage + b"\n" and rewrite.damaged_lines == (3,)


@pytest.mark.parametrize("spelling", ["./in/é.jpg", "in\\é.jpg", "in/e\u0301.jpg"])
def test_a_picture_is_found_under_any_spelling_of_its_path(spelling):
    old = json.dumps({"file_name": spelling, "text": "Mine"}).encode()
    assert rows(metadata.edit(old, {"in/é.jpg": "New"}, "replace").data) == [{"file_name": spelling, "text": "New"}]
    assert metadata.read(old) == {"in/é.jpg": "Mine"}


@pytest.mark.parametrize(
    ("old", "name", "cause"),
    [
        (b'[\n{"file_name": "a.jpg"},\n{"file_name": "b.jpg"}\n]', "a.jpg", "is not JSON Lines"),
        (b'{"image": "a.jpg", "text": "T"}', "a.jpg", "is not JSON Lines"),
        (b"\0\0\0\1\2", "a.jpg", "is not text"),
        (b'{"file_name": "a.jpg"}\n{"file_name": "a.jpg"}', "a.jpg", "lines 1 and 2"),
        (b'{"file_name": "a.jpg", "text": ["one", "two"]}', "a.jpg", "other than text"),
        (None, "caf\udce9.jpg", "not UTF-8"),
    ],
)
def test_what_cannot_be_written_safely_is_named(old, name, cause):
    rewrite = metadata.edit(old, {name: "New"}, "replace")
    assert rewrite.data is None and rewrite.rows[name].is_fault and cause in rewrite.rows[name].reason("metadata.jsonl")


def test_each_line_is_parsed_a_fixed_number_of_times(monkeypatch):
    captions = {f"{number}.jpg": "A" for number in range(2000)}
    old, calls, loads = metadata.edit(None, captions).data, [], json.loads
    monkeypatch.setattr(json, "loads", lambda line: calls.append(line) or loads(line))
    assert metadata.edit(old, dict.fromkeys(captions, "B"), "replace").data == old.replace(b'"A"', b'"B"')
    assert len(calls) <= 2 * 2000


values = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.dictionaries(st.text(), inner), max_leaves=4
)


@given(st.dictionaries(st.text(), values, max_size=3), st.booleans())
def test_any_other_columns_survive(others, is_ascii):
    row = {**others, "text": "Old", "file_name": "a.jpg"}
    old = json.dumps(row, ensure_ascii=is_ascii).encode()
    assert rows(metadata.edit(old, {"a.jpg": "\\1 New"}, "replace").data) == [{**row, "text": "\\1 New"}]
