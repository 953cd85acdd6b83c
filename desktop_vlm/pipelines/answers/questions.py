"""What a question that a person typed is after. These rules know English; any other question goes to the model."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from desktop_vlm.families.intents import style_of
from desktop_vlm.pipelines.answers.languages import is_english

_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a about according all am an and any are as at be been but by can could did do does document for from get give"
        " given had has have here how i if image in is it its listed many me mentioned much must my need of on or our"
        " page photo picture please printed say says screenshot should show shown shows stated tell than that the their"
        " there these this to us was we were what when where which who whom whose will with would written you your",
    )
)
# Words that a question and a page may use for the same thing. Each stands for the first of its group.
_ALIKE = {
    word: group.split()[0]
    for group in (
        "phone telephone tel call ring mobile",
        "number no nr num",
        "reference ref",
        "price cost charge fee fare",
        "due owe owed owing payable outstanding",
        "pay paid payment",
        "quantity qty",
        "delivery deliver delivered arrive arrives arrival",
    )
    for word in group.split()
}
_KINDS = "number code date day year time amount value figure price total percent percentage long"
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese, which are matched in pairs
_TERM = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W\d_{_UNSPACED}]+|\d+)")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ied|ing|es|ed|(?<!s)s|e|y)$")

_BE_BRIEF = re.compile(
    r"(?:^|(?<=[.?!\n]))\s*(?:please )?(?:answer|reply|respond|give|be|keep|use|just|only)\b[^.?!\n]*"
    r"\b(?:brief|briefly|short|concise|concisely|few words|(?:one|single) (?:word|number)|only|nothing else)\b"
    r"[^.?!\n]*[.!]?|\b(?:question|answer):",
    re.IGNORECASE,
)
_OF_PRINT = re.compile(
    r"\b(?:says?|reads?|written|writing|printed|print|text|words?|spell\w*|titled?|label\w*|sign|headline|plate|price"
    r"|cost|total|date|(?<!the )number|the number(?! of)|code|barcode|link|url|address|phone|amount|expir\w+|dose)\b"
)
_WITH_PRINT = re.compile(r"\b(?<!licence )(?<!license )(?<!number )(?:plate|phone|sign)\b")
_PAGES = re.compile(
    r"\bpages? (?P<from>\d{1,6})(?: ?(?P<join>-|to|and) ?(?P<to>\d{1,6}))?\b|\bthe (?P<end>first|last) page\b", re.I
)
_PAPER = re.compile(r"\b(?:this|the|my) (?:page|letter|document|pdf|scan|receipt|bill|form)\b", re.I)
_CODE = re.compile(r"\b(?:qr|bar ?-?codes?|data ?matrix|aztec|ean|upc)\b")
_TICKED = re.compile(r"\b(?:(?:un)?(?:ticked|checked|selected|marked)|crossed|chosen|choose|chose|picked|opted)\b")
_WORKED_OUT = re.compile(
    r"\b(?:sum|add(?:ed|ing)?|plus|minus|subtract\w*|multipl\w+|divid(?:e|ed|ing)|difference|differ|average|median"
    r"|the mean|ratio|product of|combined|altogether|together|missing (?:data|value|number)|gap|convert\w*|calculate"
    r"|times (?:is|was|as|more|\w+er)|how (?:many|much) (?:more|less|fewer))\b"
)
_COMPARISON = re.compile(
    r"\b(?:than|more|less|fewer|most|least|(?:high|low|larg|small|great|bigg|long|short|cheap|tall)e(?:r|st)"
    r"|m(?:ax|in)(?:imum)?|peak\w*|exceed\w*|(?:in|de)creas\w+|sorted|equal)\b"
)
_YES_OR_NO = re.compile(r"(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must)\b")
_ASKING = re.compile(r"\?|^(?:please )?(?:wh(?:at|ich|o|ose|ere|en)|how|count|name|identify)\b")
_AT_LENGTH = re.compile(
    r"\b(?:descri\w+|explain|why|summar\w+|write|list|suggest|translate|tell (?:me )?(?:more )?about|happening|going on"
    r"|^what (?:can|do) you see|^how (?:do|can|should|to))\b"
)
_OF_FORM = re.compile(
    r"\b(?:json|xml|yaml|csv|iso|format\w*|translat\w+|sentences?|explain|why|summar\w+|list|words)\b"
)
_NAME = re.compile(r"\b(?:who|whom|whose|name|named|called|company|shop|store|sender|author|brand|doctor|city|town)\b")


def terms_of(text: str) -> list[str]:
    """The words that tell one page or line from another, without accents and endings."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    words = (pair or word for pair, word in _TERM.findall(plain))
    return [_ENDING.sub("", _ALIKE.get(word, word)) for word in words if word not in _COMMON and word != "s"]


def is_among(term: str, terms: Iterable[str]) -> bool:
    """A word may be cut short, as "Tue" and "Exp" are."""
    return any(
        term == other
        or (term.isalpha() and min(len(term), len(other)) > 2 and (term.startswith(other) or other.startswith(term)))
        for other in terms
    )


@dataclass(frozen=True)
class Question:
    typed: str
    style: str = ""  # of the caption that was asked for

    @cached_property
    def text(self) -> str:
        """Without any request to be brief."""
        return " ".join(_BE_BRIEF.sub(" ", self.typed).split()) or self.typed

    @cached_property
    def is_english(self) -> bool:
        return bool(self.style) or is_english(self.text)

    @property
    def without_pages(self) -> str:
        return _PAGES.sub("this page", self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(() if self.is_open else terms_of(self.without_pages))

    @property
    def subjects(self) -> list[str]:
        """Its words, as typed, that say which thing it is about and not only what kind of value it wants."""
        return [
            word for word in re.findall(r"\w+", self.text) if set(terms_of(word)) & self.terms - set(terms_of(_KINDS))
        ]

    @property
    def is_open(self) -> bool:
        """Whether it asks for a description, and not for a fact."""
        return bool(self._style)

    @property
    def wants_fact(self) -> bool:
        """Whether a word or two would answer it."""
        is_asking = self._has(_ASKING) or self.is_yes_or_no
        return self.is_english and is_asking and not (self.is_open or self._has(_AT_LENGTH))

    @property
    def is_brief(self) -> bool:
        """Whether it asks for a brief answer."""
        return bool(_BE_BRIEF.search(self.typed))

    @property
    def wants_tags(self) -> bool:
        return self.style == "tags"

    @property
    def wants_text(self) -> bool:
        return self._style == "text"

    @property
    def is_plain(self) -> bool:
        """One short question, with no wishes on the form of its answer."""
        is_single = not re.search(r"[?\n].*\w|\w{4}[.!] +\w| and (?:wh|how)", self.text, re.IGNORECASE)
        return not self.is_open and is_single and len(self.text) < 200 and not self._has(_OF_FORM)

    @property
    def is_about_print(self) -> bool:
        return self.wants_text or (not self.is_open and any(map(self._has, (_OF_PRINT, _CODE, _TICKED))))

    @property
    def wants_print(self) -> bool:
        """As `is_about_print`, but not for naming a thing that may have some: a plate, a phone or a sign."""
        return Question(_WITH_PRINT.sub("thing", self.text.lower())).is_about_print

    @property
    def is_about_code(self) -> bool:
        return self._has(_CODE)

    @property
    def is_about_ticks(self) -> bool:
        return self._has(_TICKED)

    @property
    def is_yes_or_no(self) -> bool:
        text = self.text.lower()
        return self.is_english and bool(_YES_OR_NO.match(text)) and not re.match(r"\w+ you\b", text)

    @property
    def is_worked_out(self) -> bool:
        """Whether its answer takes arithmetic, and so need not stand on the page."""
        return self.is_english and not self.is_open and self._has(_WORKED_OUT)

    @property
    def is_comparison(self) -> bool:
        return self.is_english and not self.is_open and self._has(_COMPARISON)

    @property
    def wants_count(self) -> bool:
        return bool(re.search(r"\bhow many\b|\bnumber of\b|\bcount\b", self.text.lower()))

    @property
    def wants_name(self) -> bool:
        return self._has(_NAME)

    def pages_among(self, numbers: Sequence[int]) -> list[int]:
        """Those that it names, as "page 5", "pages 2 to 4" and "the last page" do."""
        named: set[int] = set()
        for found in _PAGES.finditer(self.text):
            if found["end"]:
                named.add(numbers[0] if found["end"].lower() == "first" else numbers[-1])
            else:
                ends = int(found["from"]), int(found["to"] or found["from"])
                is_pair = (found["join"] or "").lower() == "and"
                named.update(each for each in numbers if (each in ends if is_pair else ends[0] <= each <= ends[1]))
        return sorted(named)

    @cached_property
    def _style(self) -> str:
        return self.style or style_of(_PAPER.sub("this", self.without_pages))

    def _has(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.text.lower()))
