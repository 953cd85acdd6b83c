"""Prompts that a person has saved under a name."""

from desktop_vlm.errors import UsageError
from desktop_vlm.history.database import Database, is_sound
from desktop_vlm.language import tr
from desktop_vlm.styles import STYLES
from desktop_vlm.wording import one_line, whole_characters


def saved(database: Database) -> dict[str, str]:
    with database.reading() as sql:
        query = f"SELECT CAST(name AS TEXT), text, {is_sound('prompts')} FROM prompts ORDER BY name COLLATE NOCASE"
        found = sql.execute(query).fetchall()
    for name in (name for name, _, is_whole in found if not is_whole):
        database.warn(tr("The saved prompt “{name}” is damaged, and is left out. Save it again.", name=name))
    return {name: text for name, text, is_whole in found if is_whole}


def save(database: Database, name: str, text: str) -> None:
    """Takes the place of a prompt of the same name."""
    name, text = _tidy(name), whole_characters(text).replace("\r\n", "\n").strip()
    if not name or not text:
        raise UsageError(tr("A saved prompt needs both a name and some text."))
    if name in STYLES:
        raise UsageError(tr("“{name}” is one of the app's own styles. Choose another name.", name=name))
    with database.writing() as sql:
        sql.execute("INSERT OR REPLACE INTO prompts (name, text) VALUES (?, ?)", (name, text))


def remove(database: Database, name: str) -> None:
    with database.writing() as sql:
        if not sql.execute("DELETE FROM prompts WHERE name = ?", (_tidy(name),)).rowcount:
            raise UsageError(tr("No prompt is saved as “{name}”. Check the name.", name=_tidy(name)))


def _tidy(name: str) -> str:
    return one_line(whole_characters(name))
