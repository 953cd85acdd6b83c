"""Blocks as plain text and as Markdown."""

import re
from collections.abc import Iterable

from desktop_vlm.page import Page, Paragraph, Table

BETWEEN_BLOCKS = "\n\n"

_FORMULA = re.compile(r"=[^\d\s.,=]|[=+\-@].*([A-Za-z]\(|\|.*!)")
_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_BLOCK_MARKUP = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[#+=-]|:-))")
_BULLET = re.compile(r"[•●▪■◦‣·*–-] +(?=[^\W\d])")
_VALUE = re.compile(r".*:|.*\d[.,]\d\d\b.*")


def as_text(blocks: Iterable[Paragraph | Table]) -> str:
    return BETWEEN_BLOCKS.join(block.text if isinstance(block, Paragraph) else table_text(block) for block in blocks)


def table_text(table: Table) -> str:
    """With tabs between cells, as spreadsheets paste it. A cell that would run as a formula gets an apostrophe."""
    return "\n".join("\t".join("'" * bool(_FORMULA.match(cell)) + cell for cell in row) for row in table.cells)


def as_markdown(page: Page) -> str:
    return BETWEEN_BLOCKS.join(
        _paragraph(block) if isinstance(block, Paragraph) else _pipe_table(block) for block in page.blocks
    )


def escaped_markdown(line: str) -> str:
    return _BLOCK_MARKUP.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line.strip()))


def _paragraph(paragraph: Paragraph) -> str:
    if paragraph.is_heading:
        return "## " + _MARKUP.sub(r"\\\g<0>", " ".join(paragraph.text.split())).replace("#", r"\#")
    text, was_item = "", False
    for line in paragraph.text.split("\n"):
        bullet = _BULLET.match(line)
        if text:
            text += "\n" if bullet else "\n\n" if was_item else "  \n"
        text += "- " + escaped_markdown(line[bullet.end() :]) if bullet else escaped_markdown(line)
        was_item = bool(bullet)
    return text


def _pipe_table(table: Table) -> str:
    rows = [[_MARKUP.sub(r"\\\g<0>", cell) for cell in row] for row in table.cells]
    if any(map(_VALUE.fullmatch, table.cells[0])):  # labels and amounts head nothing, and Markdown needs a header
        rows.insert(0, [""] * len(rows[0]))
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
