import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.folders import edits, txt
from tests.folders.spellings import CODE_PAGES, SAVED, with_line_feeds

MODES = ["skip", "append", "replace"]


def test_a_new_caption_is_one_line_of_utf8_without_a_bom():
    assert txt.edit(None, "\ufeff Un café.\r\n\r\n  Noir ☕\x07\n").data == "Un café. Noir ☕".encode()


@pytest.mark.parametrize("saved", SAVED)
def test_existing_text_is_read_however_it_was_saved(saved):
    old = SAVED[saved]("Zoë’s café,\n5 €")
    assert txt.read(old) == "Zoë’s café,\n5 €"
    assert with_line_feeds(txt.edit(old, "A cup.", "append").data) == "Zoë’s café,\n5 €, A cup.".encode()


@pytest.mark.parametrize("text", ["“Open” all night", "猫 on a mat", "É", "кот"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_bom_is_left_alone(text, encoding):
    edit = txt.edit(text.encode(encoding), "A cat.", "append")
    assert edit.data is None and "Save it as UTF-8" in edit.reason("a.txt")


@pytest.mark.parametrize(("encoding", "text"), CODE_PAGES.items())
def test_a_code_page_keeps_its_bytes_or_is_left_alone(encoding, text):
    old = f"{text}\r\n".encode(encoding)
    assert txt.edit(old, "A cat.").reason == edits.kept
    assert txt.edit(old, "A cat.", "append").data.decode(encoding) == f"{text}, A cat."
    assert txt.edit(old, "ohwx, cat", "append", True, "ohwx").data.decode(encoding) == f"ohwx, {text}, cat"
    assert txt.edit(old, "Ένα café.", "replace").data == "Ένα café.".encode()
    refused = txt.edit(old, "Ένα café.", "append")
    assert refused.data is None and refused.is_fault and "a.txt is not in UTF-8" in refused.reason("a.txt")


def test_appending_keeps_line_ends_and_odd_characters():
    old = "one\r\ntwo \x1b[1m\u00a0\ufeffthree".encode()
    assert txt.edit(old, "four", "append").data == old + b", four"


@pytest.mark.parametrize(
    ("old", "caption", "trigger", "tags", "new"),
    [
        ("outdoors, blue_sky\n", "ohwx, house", "ohwx", True, "ohwx, outdoors, blue_sky, house"),
        ("ohwx, outdoors", "ohwx, house", "ohwx", True, "ohwx, outdoors, house"),
        ("outdoors, ohwx, sky", "ohwx, house", "ohwx", True, "ohwx, outdoors, sky, house"),
        ("man, ohwx_v2", "ohwx, man, hat", "ohwx,man", True, "ohwx, man, ohwx_v2, hat"),
        ("house", "ohwx, house", "ohwx", True, "ohwx, house"),
        ("My cottage.", "ohwx, A house.", "ohwx", False, "ohwx, My cottage. A house."),
        ("ohwx, My cottage.", "ohwx, A house.", "ohwx", False, "ohwx, My cottage. A house."),
        ("Mine.", "Edited, without it.", "ohwx", False, "Mine. Edited, without it."),
    ],
)
def test_the_trigger_comes_first_and_once(old, caption, trigger, tags, new):
    assert txt.edit(old.encode(), caption, "append", tags, trigger).data == new.encode()
    assert txt.edit(new.encode(), caption, "append", tags, trigger).data is None


@pytest.mark.parametrize("old", [b"", b" \r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\xff\xfe\r\0\n\0"])
def test_a_blank_file_counts_as_absent(old):
    assert txt.edit(old, "A cat.", "skip").data == b"A cat."


def test_existing_text_is_kept_unless_asked():
    assert txt.edit(b"Mine.", "A cat.") == edits.Edit(None, edits.kept, "Mine.", "Mine.")
    assert txt.edit(b"Mine.\r\n", "A cat.", "append") == edits.Edit(b"Mine. A cat.", None, "Mine.", "Mine. A cat.")
    assert txt.edit(b"Mine.", "A cat.", "replace").data == b"A cat."


@pytest.mark.parametrize("existing", MODES)
def test_an_empty_caption_erases_nothing(existing):
    assert txt.edit(b"Mine.", " \n", existing) == edits.Edit(None, edits.nothing, "Mine.", "Mine.")


def test_appended_tags_are_only_the_new_ones():
    assert txt.edit(b"ohwx,Cat, mat,\n", "cat, sofa", "append", tags=True).data == b"ohwx,Cat, mat, sofa"


def test_a_caption_is_not_taken_for_present_inside_another():
    assert txt.edit(b"a cat and a dog", "a cat", "append").data == b"a cat and a dog, a cat"


@pytest.mark.parametrize("existing", MODES)
@pytest.mark.parametrize("old", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\xff\xfea\0b", "cat".encode("utf-32")])
def test_what_is_not_text_is_left_alone(old, existing):
    edit = txt.edit(old, "A cat.", existing)
    assert edit.data is None and edit.is_fault and "a.txt is not text" in edit.reason("a.txt")


@given(st.text(st.characters(min_codepoint=9, codec="utf-8")), st.text(), st.sampled_from(MODES), st.booleans())
def test_a_second_run_changes_nothing_and_only_replace_loses_text(old, caption, existing, tags):
    first = txt.edit(old.encode(), caption, existing, tags)
    data = first.data or old.encode()
    assert txt.read(data) == first.after
    assert txt.edit(data, caption, existing, tags).data is None
    assert existing == "replace" or first.after.startswith(first.before.rstrip(", "))


def test_a_pages_text_keeps_its_lines_and_empty_cells_and_is_appended_once():
    page = "\tQ1\tQ2\nNorth\t\t7\n\nThanks."
    assert txt.edit(None, page, has_lines=True).data == page.encode()
    assert txt.edit(page.encode(), page, "replace", has_lines=True).data is None
    assert txt.edit(b"Mine.", page, has_lines=True).data is None
    appended = txt.edit(b"Mine.", page, "append", has_lines=True).data
    assert appended == f"Mine.\n\n{page}".encode() and txt.edit(appended, page, "append", has_lines=True).data is None
