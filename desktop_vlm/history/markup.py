"""A model's Markdown as HTML that can load nothing and open nothing, and that never changes what was said."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

Spans = Sequence[tuple[int, int]]

# Only these rules are on. Links, pictures and HTML stay the text that they were typed as, and so do backslashes.
_INLINE = ("emphasis", "backticks", "newline")
_ONE_LINE = MarkdownIt("zero", {"breaks": True}).enable(_INLINE)  # where "1985." and "> 5 kg" are answers, not layout
_LINES = MarkdownIt("zero", {"breaks": True}).enable([*_INLINE, "list", "heading", "fence", "table", "hr"])
_LANGUAGES = {"bash", "csv", "html", "javascript", "json", "markdown", "python", "sql", "text", "xml", "yaml"}
_PLAIN = {"paragraph_open", "paragraph_close", "inline", "text", "softbreak", "hardbreak"}


def formatted(text: str, doubtful: Spans = ()) -> str | None:
    """None if it has no formatting, or would lose a letter or a digit by it. Doubtful parts are of class `doubt`."""
    parser = _LINES if "\n" in text.strip() else _ONE_LINE
    tokens = parser.parse(text)
    for token in tokens:
        _undo_stray_emphasis(token.children or [])
    leaves = list(_leaves(tokens))
    if all(token.type in _PLAIN for token in leaves) or not _is_faithful(text, leaves):
        return None
    place = 0
    for token in leaves:
        content = token.info if token.type == "list_item_open" else token.content
        if (start := text.find(content, place)) >= 0:
            place = start + len(content)
            if token.type == "text":
                token.type, token.content = "html_inline", _marked(text, doubtful, start, place)
    return str(parser.renderer.render(tokens, parser.options, {}))


def literal(text: str, doubtful: Spans = ()) -> str:
    return f'<p class="literal">{_marked(text, doubtful, 0, len(text))}</p>\n'


def blocks_of(text: str) -> Iterator[str | list[list[str]]]:
    """Text that was read from a page, as its runs of lines and its tables, whose cells are parted by tabs."""
    for is_table, lines in groupby(text.split("\n"), lambda line: "\t" in line):
        if is_table:
            rows = [line.split("\t") for line in lines]
            width = max(map(len, rows))
            yield [row + [""] * (width - len(row)) for row in rows]
        elif run := "\n".join(lines).strip("\n"):
            yield run


def tabulated(text: str) -> str | None:
    """Text that was read from a page, in which nothing is formatting but its tables. None if it has none."""

    def table(rows: list[list[str]]) -> str:
        cells = ("".join(f"<td>{_escape(cell)}</td>" for cell in row) for row in rows)
        return "<table>{}</table>\n".format("".join(f"<tr>{row}</tr>" for row in cells))

    if "\t" not in text:
        return None
    return "".join(literal(block) if isinstance(block, str) else table(block) for block in blocks_of(text))


def _marked(text: str, doubtful: Spans, start: int, end: int) -> str:
    pieces = []
    for first, last in sorted(doubtful):
        if (first := max(first, start)) < (last := min(last, end)):
            pieces += [_escape(text[start:first]), f'<span class="doubt">{_escape(text[first:last])}</span>']
            start = last
    return "".join(pieces) + _escape(text[start:end])


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace('"', "&quot;")


def _leaves(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from (token.children or []) if token.type == "inline" else [token]


def _undo_stray_emphasis(tokens: list[Token]) -> None:
    """`5*3*2` is a product, and `__init__` is a name."""
    opened = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(index)
        elif token.nesting < 0:
            first = opened.pop()
            before, after = _spelt(tokens[max(0, first - 2) : first])[-1:], _spelt(tokens[index + 1 : index + 3])[:1]
            if "_" in token.markup or before.isalnum() or after.isalnum():
                for end in (tokens[first], token):
                    end.type, end.content, end.nesting = "text", end.markup, 0


def _spelt(tokens: Sequence[Token]) -> str:
    return "".join(token.content if token.type == "text" else " " for token in tokens)


def _is_faithful(text: str, leaves: Sequence[Token]) -> bool:
    """A table drops spare cells, a fence hides its first line, and a list counts on whatever its numbers say."""
    shown: list[str] = []
    lists: list[list[str]] = []
    for token in leaves:
        is_hidden = token.type == "fence" and token.info.strip() not in _LANGUAGES
        shown.append(token.content if is_hidden else token.info + token.content)
        if token.type == "ordered_list_open":
            lists.append([])
        elif token.type == "list_item_open" and token.info:
            lists[-1].append(token.info)
        elif token.type == "ordered_list_close":
            numbers = lists.pop()
            if any(str(int(each)) != each for each in numbers) or any(
                int(b) != int(a) + 1 for a, b in pairwise(numbers)
            ):
                return False
    return _letters("".join(shown)) == _letters(text)


def _letters(text: str) -> str:
    return re.sub(r"[\s*`#|:+.)_-]", "", text)
