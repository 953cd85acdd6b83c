"""A conversation as a Markdown file, or as one HTML page that needs nothing else."""

import base64
import html
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from markdown_it import MarkdownIt

from desktop_vlm.errors import StorageError
from desktop_vlm.files import write_whole
from desktop_vlm.history import conversations, markup
from desktop_vlm.history.record import ModelChange, Pictures, Record, StoredPicture, Turn
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.wording import one_line, whole_characters

_SIDE = 2048
_ANY_READER = MarkdownIt("commonmark", {"breaks": True, "xhtmlOut": False}).enable(["table", "strikethrough"])
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; }
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; max-height: 32rem; border-radius: 6px; }
.asked { font-size: 1rem; background: #2f55d422; border-radius: 12px; padding: .6rem .9rem; margin-top: 1.5rem; }
.asked, .literal, pre { white-space: pre-wrap; }
.doubt { background: #f0aa1446; text-decoration: underline dotted; }
figcaption, .remark { font-size: .9rem; opacity: .8; }
table { border-collapse: collapse; }
td, th { border: 1px solid #8888; padding: .2rem .6rem; }
"""


def export(record: Record, pictures: Mapping[str, Picture], path: Path) -> None:
    """Markdown if the name ends in .md, with its pictures in a folder beside it; or else HTML."""
    encoded = {key: _encode(picture) for key, picture in pictures.items()}
    try:
        if path.suffix.lower() in (".md", ".markdown"):
            addresses = {}
            for key, (data, kind) in encoded.items():  # named by content, so no other picture is ever overwritten
                write_whole(path.parent / (name := f"{path.stem} pictures/{key[:16]}.{kind}"), data)
                addresses[key] = quote(name, errors="surrogateescape")
            text = "\n\n".join(_markdown(record, addresses)) + "\n"
        else:
            addresses = {
                key: f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
                for key, (data, kind) in encoded.items()
            }
            text = "\n".join(_html(record, addresses))
        write_whole(path, whole_characters(text).encode())
    except OSError as error:
        cause = error.strerror or error
        raise StorageError(
            tr("Cannot write {file} ({cause}). Choose another folder.", file=path, cause=cause)
        ) from error


def _encode(picture: Picture) -> tuple[bytes, str]:
    image = picture.image.copy()
    image.thumbnail((_SIDE, _SIDE))
    return conversations.encode(image)


def _title(record: Record) -> str:
    return tr("Conversation about {name}", name=one_line(record.pictures[0].name))


def _credit(record: Record) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(record.created))
    if models := ", ".join(dict.fromkeys(turn.reply.model for turn in record.turns if turn.reply.model)):
        return tr("{day}. Answers are by a model ({models}), and can be wrong.", day=day, models=models)
    return day


def _html(record: Record, addresses: Mapping[str, str]) -> Iterator[str]:
    title = html.escape(_title(record))
    yield '<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>"
    yield f'<p class="remark">{html.escape(_credit(record))}</p>'
    for entry in record.entries:
        if isinstance(entry, Pictures):
            yield from (_figure(seen, addresses) for seen in entry.seen)
        elif isinstance(entry, ModelChange):
            yield f'<p class="remark">{html.escape(str(entry))}</p>'
        else:
            text, spans = entry.reply.text, entry.reply.doubtful_spans
            yield from (_figure(page, addresses) for page in _pages_of(entry, record))
            yield f'<h2 class="asked">{html.escape(entry.question)}</h2>'
            rich = markup.tabulated(text) if entry.is_literal else markup.formatted(text, spans)
            yield rich or markup.literal(text, spans)
            yield from (f'<p class="remark">{html.escape(remark)}</p>' for remark in _beside(entry))
    yield "</main>\n</body>\n</html>\n"


def _figure(seen: StoredPicture, addresses: Mapping[str, str]) -> str:
    name = html.escape(seen.title)
    image = f'<img src="{addresses[seen.key]}" alt="{name}">' if seen.key in addresses else ""
    return f"<figure>{image}<figcaption>{name}</figcaption></figure>"


def _pages_of(turn: Turn, record: Record) -> list[StoredPicture]:
    """The pages of a document that an action was about."""
    return [source for source in turn.sources if source not in record.pictures]


def _markdown(record: Record, addresses: Mapping[str, str]) -> Iterator[str]:
    yield f"# {_escaped(_title(record))}"
    yield _escaped(_credit(record))
    for entry in record.entries:
        if isinstance(entry, Pictures):
            yield from (_image(seen, addresses) for seen in entry.seen)
        elif isinstance(entry, ModelChange):
            yield f"> {_escaped(one_line(str(entry)))}"
        else:
            yield from (_image(page, addresses) for page in _pages_of(entry, record))
            yield f"## {_escaped(one_line(entry.question))}"
            yield from filter(None, [_answer(entry)])
            yield from (f"> {_escaped(one_line(remark))}" for remark in _beside(entry))


def _image(seen: StoredPicture, addresses: Mapping[str, str]) -> str:
    name = _escaped(one_line(seen.title))
    return f"![{name}]({addresses[seen.key]})" if seen.key in addresses else name


def _beside(turn: Turn) -> list[str]:
    return [*turn.reply.asides(), *turn.citations()]


def _answer(turn: Turn) -> str:
    """Its own formatting stays only if a reader that follows links and HTML would show just what we show."""
    text = turn.reply.text.strip()
    if turn.is_literal:
        blocks = markup.blocks_of(turn.reply.text)
        return "\n\n".join(_lines(block) if isinstance(block, str) else _table(block) for block in blocks)
    shown = markup.formatted(text)
    if shown and _ANY_READER.render(f"{text}\n\nnext") == f"{shown}<p>next</p>\n":
        return text
    return _lines(text)


def _table(rows: list[list[str]]) -> str:
    lines = [" | ".join(_escaped(one_line(cell)) for cell in row) for row in rows]
    return "\n".join(f"| {line} |" for line in (lines[0], " | ".join(["---"] * len(rows[0])), *lines[1:]))


def _lines(text: str) -> str:
    return "\n".join(f"{_escaped(line.strip())}  " if line.strip() else "" for line in text.splitlines()).rstrip()


def _escaped(line: str) -> str:
    line = re.sub(r"[\\`*_\[\]<>&#|~$]", r"\\\g<0>", line)
    return re.sub(r"^(\d*)((?<=\d)[.)]|(?<!\d)[-+=:])", r"\1\\\2", line)
