"""The ways in which editors save a text."""

SAVED = {
    "utf-8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16 little-endian without a bom": lambda text: text.encode("utf-16-le"),
    "utf-16 big-endian without a bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines at the end": lambda text: f"{text}\n\n".encode(),
    "ctrl-z at the end": lambda text: f"{text}\x1a".encode(),
}
