"""Answers are formatted and exported without loading, opening or losing anything."""

import base64
import io
import re
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt
from PIL import Image

from desktop_vlm.errors import StorageError
from desktop_vlm.history import markup
from desktop_vlm.history.exporting import export
from desktop_vlm.history.record import Pictures, Record, Reply, StoredPicture, Turn
from desktop_vlm.pictures.loader import read_picture
from tests.support import pictures

PIECES = [
    *("![a](http://x.invalid/a.png)", "[b](file:///etc/hosts)", "[c]: http://x.invalid", "[c]", "<http://x.invalid>"),
    *("<img src=x>", "<script>1</script>", "<!--", "&lt;", "&#60;", "\\", "`", "```", "~~~", "*", "**", "_", "# "),
    *(
        "- ",
        "1. ",
        "7. ",
        "> ",
        "|",
        "|-|-|",
        "---",
        "===",
        "\n",
        "\n\n",
        "\r\n",
        "    ",
        " ",
        "word",
        "42",
        '"',
        "é🐈",
    ),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
INERT = {
    *("div", "p", "br", "hr", "em", "strong", "code", "pre", "ul", "ol", "li", "span", "blockquote"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}
READER = MarkdownIt("commonmark").enable("table")  # one that follows links and HTML, as other programs do


def parsed(page):
    return html.fromstring(f"<div>{page}</div>")


def letters(text):
    return "".join(filter(str.isalpha, text))


def conversation(question, answer, name="a.png", style="", **reply):
    picture = read_picture(pictures.noise(size=(8, 6)), name)
    turn = Turn(question, Reply(answer, "end", model="m", **reply), style)
    return Record((Pictures((StoredPicture(picture.key, name, (8, 6)),)), turn)), {picture.key: picture}


def test_markdown_is_formatted_and_doubt_stays_on_its_word():
    text = "## Bill\n\n1. Tea **1** cup\n2. `x` Tea\n\n| a | b |\n|---|---|\n| Tea | 2 |"
    spans = [(start, start + 3) for start in (text.index("Tea", 20), text.rindex("Tea"))]
    page = parsed(markup.formatted(text, spans))
    assert [page.findtext(path) for path in ("h2", "ol/li/strong", "ol/li/code")] == ["Bill", "1", "x"]
    marks = page.find_class("doubt")
    assert [(mark.text, mark.getparent().tag) for mark in marks] == [("Tea", "li"), ("Tea", "td")]
    assert marks[0].getparent() is page.findall("ol/li")[1]


@pytest.mark.parametrize(
    "text",
    [
        *("1985.", "- 5", "> 5 kg", "# of items: 3", "5*3*2", "__init__", "C:\\*.txt", "Two\nlines"),
        *("1985. Born\n1990. Moved", "01. One\n02. Two", "| a |\n|---|\n| 1 | lost |"),
    ],
)
def test_what_only_looks_like_markdown_stays_as_it_was_written(text):
    assert markup.formatted(text) is None


@settings(max_examples=300)
@given(TEXTS, st.integers(0, 30), st.integers(0, 9))
def test_formatting_makes_nothing_that_loads_or_opens_and_loses_no_word(text, start, length):
    spans = [(min(start, len(text)), min(start + length, len(text)))]
    page = parsed(markup.formatted(text, spans) or markup.literal(text, spans))
    assert {each.tag for each in page.iter()} <= INERT
    assert {name for each in page.iter() for name in each.attrib} <= {"class", "start", "style"}
    assert letters(page.text_content()) == letters(text)


@settings(max_examples=80)
@given(TEXTS, TEXTS, TEXTS)
def test_exports_hold_our_picture_and_nothing_else_that_loads_or_opens(tmp_path, question, answer, name):
    for suffix in (".md", ".html"):
        export(*conversation(question, answer, name, notices=("Last.",)), file := tmp_path / f"a (1) #%{suffix}")
        text = file.read_text("utf-8")
        page = parsed(READER.render(text)) if suffix == ".md" else html.fromstring(text).find("body/main")
        assert {each.tag for each in page.iter()} <= INERT | {"img", "main", "figure", "figcaption"}
        [source] = [image.get("src") for image in page.iter("img")]
        if suffix == ".md":
            image = Image.open(io.BytesIO((tmp_path / unquote(source)).read_bytes()))
        else:
            image = Image.open(io.BytesIO(base64.b64decode(source.removeprefix("data:image/png;base64,"))))
        assert image.tobytes() == pictures.noise(size=(8, 6)).tobytes()
        assert letters(page.text_content()).endswith(letters(f"{question}{answer}Last"))
        assert page[-1].text_content().strip() == "Last."  # which an open fence or comment would have swallowed


def test_an_export_keeps_formatting_and_doubt_but_not_in_text_that_was_read(tmp_path):
    answer = "- **Tea**\n- Cake"
    export(*conversation("What?", answer, is_doubtful=True, doubtful_spans=((12, 16),)), tmp_path / "a.md")
    text = (tmp_path / "a.md").read_text("utf-8")
    assert f"## What?\n\n{answer}\n\n> The model is unsure of this. Unsure of “Cake”." in text
    export(*conversation("Read.", answer, style="text"), tmp_path / "a.md")
    page = parsed(READER.render((tmp_path / "a.md").read_text("utf-8")))
    assert re.sub(r"\s+", " ", page[-1].text_content()) == "- **Tea** - Cake"


def test_a_place_that_cannot_be_written_is_a_message(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="Choose another folder"):
        export(*conversation("What?", "That."), tmp_path / "file" / "a.html")
