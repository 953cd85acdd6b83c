"""From lines of print to a page: its reading order, paragraphs, tables and tick boxes."""

from desktop_vlm.pipelines.layout.assembly import page_of_lines
from desktop_vlm.pipelines.layout.text import as_markdown, table_text

__all__ = ["as_markdown", "page_of_lines", "table_text"]
