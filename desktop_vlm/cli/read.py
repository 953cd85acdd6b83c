"""`read`."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.inputs import Inputs, add_pages_argument
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.page import Page, Placed
from desktop_vlm.progress import Progress
from desktop_vlm.wording import shown, whole_characters
from desktop_vlm.worker.device_selection import DEVICE_NAMES


def add_arguments(parser: ArgumentParser) -> None:
    parser.description = "Read the print of pictures and documents, word for word. No language model is used."
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a picture, a PDF, a folder of them, or - for standard input")
    add("--recursive", action="store_true", help="look in subfolders too")
    add_pages_argument(parser)
    add("--format", default="text", choices=("text", "markdown"), help="in text, tabs part a table's cells")
    add("--script", default="auto", metavar="NAME", help="of the print, such as cyrillic (default: all installed)")
    add("--pdf", type=Path, metavar="OUT", help="also write all the pages to one searchable PDF")
    add("--device", default="auto", choices=DEVICE_NAMES)
    add("--no-cache", action="store_true", help="neither read nor write what was found on disk")
    add("--json", action="store_true", help="print one JSON object a line for each page")
    parser.set_defaults(run=run)


def run(options: Namespace, terminal: Terminal) -> int:
    from desktop_vlm.api.read import PageReader  # the other commands start without these
    from desktop_vlm.pipelines.layout.text import as_markdown, escaped_markdown

    reader = PageReader(options.script, options.device, not options.no_cache, terminal.progress)
    inputs, cancel = Inputs(options, terminal), Cancel()
    is_markdown, is_first = options.format == "markdown", True
    if options.pdf:
        from desktop_vlm.documents.searchable import searchable_pdf
    with searchable_pdf(options.pdf, inputs=[*map(Path, options.paths)]) if options.pdf else nullcontext() as pdf:
        for name, document in inputs:
            for done, picture in enumerate(inputs.pages(name, document)):
                parts = [shown(name)] * inputs.is_several + [f"page {picture.page}"] * bool(document.document)
                title = ", ".join(parts)
                if title and not options.json:
                    heading = f"# {escaped_markdown(title)}\n\n" if is_markdown else f"==> {title} <==\n"
                    terminal.write(heading if is_first else f"\n{heading}")
                is_first = False
                if document.document:
                    terminal.progress(Progress("page", done, len(document.document.chosen)))
                page = reader.read(picture, cancel, None if options.json or is_markdown else terminal.write)
                text = as_markdown(page) if is_markdown else page.text
                notices = [*page.notices, *(pdf.add(picture, page, cancel) if pdf else ())]
                if options.json:
                    terminal.write_json(_json_fields(name, page) | {"text": text, "notices": notices})
                elif text:
                    terminal.write(f"{text}\n" if is_markdown else "\n")
                elif not notices:
                    notices = ["No text was found."]
                for notice in notices:
                    terminal.print_message(f"{title}: {notice}" if title else notice)
    return inputs.status


def _json_fields(name: str, page: Page) -> dict[str, object]:
    return {
        "image": whole_characters(name),
        "page": page.page,
        "text": page.text,
        "source": page.source,
        "rotation": page.rotation,
        "lines": [{"text": line.text, "confidence": round(line.confidence, 4), **_box(line)} for line in page.lines],
        "codes": [{"text": code.text, "format": code.format, **_box(code)} for code in page.codes],
    }


def _box(placed: Placed) -> dict[str, float]:
    return {edge: round(getattr(placed, edge), 5) for edge in ("left", "top", "right", "bottom")}
