"""The ways in which editors save a text."""

SAVED = {
    "utf-8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines at the end": lambda text: f"{text}\n\n".encode(),
    "ctrl-z at the end": lambda text: f"{text}\x1a".encode(),
}

CODE_PAGES = {
    "cp1250": "czerwony dom, żółte słońce",
    "cp1251": "Кошка спит на диване, В саду",  # noqa: RUF001
    "cp1252": "Zoë’s café, 5 €",
    "cp1253": "κόκκινο σπίτι",
    "cp932": "赤い家の表",
    "gbk": "红色的房子聽",  # whose last two bytes are a no-break space in UTF-8
    "mac-roman": "déjà vu",
}


def with_line_feeds(data):
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
