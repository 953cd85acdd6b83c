"""A table for the clipboard, in the two forms that spreadsheets and word processors take."""

import html
import re

from PySide6.QtCore import QMimeData

from desktop_vlm.folders.tables.csv_table import inert
from desktop_vlm.page import Table
from desktop_vlm.wording import one_line

_SIGNED_NUMBER = re.compile(r"[-+]?\d[\d.,]*%?|-")  # which is no formula, and should still add up


def table_data(table: Table) -> QMimeData:
    rows = [[_harmless(one_line(cell)) for cell in row] for row in table.cells]
    cells = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in rows)
    data = QMimeData()
    data.setText("".join("\t".join(map(_quoted, row)) + "\n" for row in rows))
    data.setHtml(f'<meta charset="utf-8"><table>{"".join(f"<tr>{row}</tr>" for row in cells)}</table>')
    return data


def _harmless(cell: str) -> str:
    return cell if _SIGNED_NUMBER.fullmatch(cell) else inert(cell)


def _quoted(cell: str) -> str:
    """A spreadsheet would take off a quotation mark at the start, and run what follows, or join the next cells."""
    return '"{}"'.format(cell.replace('"', '""')) if cell.startswith('"') else cell
