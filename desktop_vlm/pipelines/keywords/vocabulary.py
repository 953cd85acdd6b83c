"""A tree of keywords, from any of the forms in which people keep one.

Lightroom indents by tabs, puts each {synonym} on a line under its keyword, and marks a [category] that only groups
others. Besides, commas and semicolons separate keywords, and bars the levels of a path.
"""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from desktop_vlm import paths
from desktop_vlm.errors import UsageError
from desktop_vlm.language import for_later, tr
from desktop_vlm.wording import one_line

LONGEST_KEYWORD = 100  # characters
DEEPEST = 30  # levels
NONE_FITS = for_later("No keyword of your list fits this picture.")

_SEPARATORS = str.maketrans(dict.fromkeys(";\t，、；،", ","))  # noqa: RUF001
_SYNONYMS = re.compile(r"\{([^{}]*)\}")
_BULLET = re.compile(r"^[-*•] ")
# Lightroom's export as CSV puts four options before each keyword. The first is "on export", the last "is a person".
_OPTIONS = re.compile(r'"?([YN]?)"?[,;](?:"?[YN]?"?[,;]){2}"?([YN]?)"?[,;]')
# A column's name that no picture could show. "Label", "Name" and "Tag" (German for day) may be meant as keywords.
_HEADING = re.compile(
    r"(?:(?:my|list of) )?(?:key ?words?|tags|labels|terms|(?:stich|schlag)w(?:ort|orte|örter)|mots?[ -]clés?"
    r"|palabras? claves?|palavras?[ -]chaves?|parol[ae] chiave|trefwoord(?:en)?|nyckelord|ключевые слова|キーワード"
    r"|关键[词字]|關鍵[詞字]|키워드)(?:[ _]?(?:list|name|\d+))?:?"
)
_OF_TREE = re.compile(r"(?:sub|unter)?-?(?:[ck]at[eé]gor|gr[ou]+p|parent|level|synonym)")  # other columns that count
_VISIBLE = ("tags", "labels", "terms")  # below the first line, these are keywords
_MOST_TITLES = 3  # lines above a heading
_UNSEEN = dict.fromkeys([*range(9), *range(14, 32), 0x7F, 0x200B, 0xFEFF, 0xFFFE, 0xFFFF])


class _Line(NamedTuple):
    number: int
    indentation: int
    cells: list[str]


@dataclass(frozen=True)
class Keyword:
    name: str
    parents: tuple[str, ...] = ()  # from the root, with categories
    implied: tuple[str, ...] = ()  # those of its parents that are keywords, and so come with it
    synonyms: tuple[str, ...] = ()  # they help to recognise it, and are not written

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.parents, self.name)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    keywords: tuple[Keyword, ...]  # parents before their children

    def find(self, word: str) -> Keyword | None:
        """By its name, or else a synonym."""
        return self._by_word.get(folded(word))

    def among(self, words: Iterable[str]) -> tuple[Keyword, ...]:
        """Those that these words name, each followed by the ones that it implies."""
        names = (name for each in filter(None, map(self.find, words)) for name in (each.name, *each.implied[::-1]))
        return tuple(self._by_word[folded(name)] for name in dict.fromkeys(names))

    @cached_property
    def _by_word(self) -> dict[str, Keyword]:
        synonyms = {folded(word): each for each in reversed(self.keywords) for word in each.synonyms}
        return synonyms | {folded(each.name): each for each in self.keywords}


def folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold()


@lru_cache(1)
def built_in() -> Vocabulary:
    return parse(paths.asset("keywords/keywords.txt").read_text("utf-8"))


def vocabulary_of(own_list: str) -> Vocabulary:
    return parse(own_list) if own_list else built_in()


@lru_cache(2)
def parse(text: str) -> Vocabulary:
    """A word that stands in several places keeps the first, as it would look the same in all. Raises UsageError."""
    found: dict[str, Keyword] = {}
    above: list[tuple[int, list[str]]] = []  # the indentation and path of the lines that this one may be under
    for number, indentation, cells in _under_heading(list(_lines(text))):
        siblings = above[-1][1] if above else []
        while above and above[-1][0] >= indentation:
            above.pop()
        parents = above[-1][1] if above else []
        path = parents or siblings  # for a synonym on a line of its own
        for cell in filter(None, cells):
            if levels := [name for level in _SYNONYMS.sub(" ", cell).split("|") if (name := one_line(level))]:
                path = [*parents, *levels]
                _check(path, cell, number)
                _add(found, path, len(parents))
            synonyms = [word for each in _SYNONYMS.findall(cell) for word in map(one_line, each.split("|")) if word]
            if synonyms and path and (keyword := found.get(folded(path[-1]))):
                _check(synonyms[:DEEPEST], cell, number)
                found[folded(path[-1])] = replace(
                    keyword, synonyms=tuple(dict.fromkeys([*keyword.synonyms, *synonyms]))
                )
        above.append((indentation, path))
    return Vocabulary(tuple(found.values()))


def _add(found: dict[str, Keyword], path: list[str], known: int) -> None:
    for place, name in enumerate(path[known:], known):
        if not _is_category(name) and any(map(str.isalnum, name)):
            parents = tuple(each[1:-1].strip() if _is_category(each) else each for each in path[:place])
            implied = tuple(found[folded(each)].name for each in path[:place] if folded(each) in found)
            found.setdefault(folded(name), Keyword(name, tuple(filter(None, parents)), implied))


def _is_category(name: str) -> bool:
    return name.startswith("[") and name.endswith("]")


def _check(names: list[str], cell: str, line: int) -> None:
    if len(names) > DEEPEST:
        raise UsageError(tr("line {line} is over {most} levels deep.", line=line, most=DEEPEST))
    if any(len(name) > LONGEST_KEYWORD for name in names):
        raise UsageError(
            tr(
                "“{start}…”, on line {line}, is over {most} characters long. Put each keyword on a line of its own.",
                start=one_line(cell)[:30],
                line=line,
                most=LONGEST_KEYWORD,
            )
        )


def _under_heading(lines: list[_Line]) -> list[_Line]:
    """Without a table's title and heading, and without its columns that are headed as something else."""
    for place, line in enumerate(lines[:-1][: _MOST_TITLES + 1]):
        if place and line.indentation:  # the list has begun
            break
        named = {column: folded(cell) for column, cell in enumerate(line.cells) if cell}
        own = [column for column, name in named.items() if _HEADING.fullmatch(name)]
        if own and not (place and all(named[column] in _VISIBLE for column in own)):
            own += [column for column, name in named.items() if _OF_TREE.match(name)]
            return [_without(each, named.keys() - own) for each in lines[place + 1 :]]
    return lines


def _without(line: _Line, columns: Set[int]) -> _Line:
    if not columns:
        return line
    cells = [cell for column, cell in enumerate(line.cells) if column not in columns]
    return _Line(line.number, next((place for place, cell in enumerate(cells) if cell), 0), cells)


def _lines(text: str) -> Iterator[_Line]:
    """Those that have any cell. A spreadsheet indents by empty cells."""
    lines = text.translate(_UNSEEN).splitlines()
    has_options = any((found := _OPTIONS.match(line)) and found[1] and found[2] for line in lines)
    for number, line in enumerate(lines, 1):
        options = _OPTIONS.match(line) if has_options else None
        if line.startswith(("# ", "sep=", "```")) or (has_options and not options):  # the last is the heading
            continue
        line = line[options.end() :] if options else line
        cells = _cells(_SYNONYMS.sub(lambda found: re.sub("[,;]", "|", found[0]), line).translate(_SEPARATORS))
        whole = ",".join(cells)
        margin = whole[: len(whole) - len(whole.lstrip(", \N{NO-BREAK SPACE}"))]
        indentation = 4 * margin.count(",") + (len(margin) - margin.count(",")) // 2  # one space is a slip
        cells = [_BULLET.sub("", cell.replace(",", " ").strip()).strip('"') for cell in cells]
        if options and (options[1] == "N" or options[2] == "Y"):  # the model knows nobody by their face
            cells = [cell if cell.startswith(("[", "{")) else f"[{cell}]" for cell in cells if cell]
        if any(cells):
            yield _Line(number, indentation, cells)


def _cells(line: str) -> list[str]:
    try:
        return next(csv.reader([re.sub(r', +"', ',"', line)]), [])
    except csv.Error:  # a cell of over 128 kB, which is then refused for its length
        return [line]
