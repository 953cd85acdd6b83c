"""How well a printed label matches a question."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from desktop_vlm.pipelines.receipts.questions import question_in
from desktop_vlm.pipelines.values import folded

_FILLER = """
what whats which who whose when where how much many is are was were be been being has have had do does did will would
can could should the a an this that these those of on in at for to from by with it its s my your our their his her i we
you me us there here shown printed written stated listed given say says tell give find read show please as exactly and
he she they must or any chosen selected ticked checked marked used de du la le des der die das el del di
"""
# Each line's words mean its first.
_SAME = """
number no nr num nbr nummer numero n id
code pin
reference ref referenz
date dated datum fecha data tarikh dt day
amount amt sum betrag montant importe price cost fee charge preis prix precio
total gesamt totale totaal
name
time
phone tel telephone telefon telefono ph call
mobile cell hp
email mail
address addr adresse anschrift direccion
invoice inv rechnung rechnungs facture factura fattura factuur
order bestell bestellung auftrags commande pedido ordine
account acct acc konto compte cuenta
customer cust client kunde kunden cliente klant
due deadline payable fallig falligkeit falligkeits zahlbar echeance vencimiento scadenza verval
expiry expires expire expiration exp until
birth born dob birthday geburts naissance nacimiento
quantity qty menge
tip gratuity trinkgeld
tax vat gst mwst tva iva btw
shipping postage freight versand
delivery delivered deliver liefer livraison
payment paid pay
"""
_WHERE = (
    r"\b(?:(?:on|in|of|from|for) (?:this|these) \w+|(?:on|in) the (?:receipt|invoice|bill|letter|form|page|picture))"
)
_PHRASES = (
    (r"\b(?:pay(?:ment)?|payable|reply|respond) (?:is )?(?:due|by|before)\b", "due"),
    (r"^(?:by )?when\b.*\b(?:to|must \w+|should \w+) pay\b", "due"),
    (r"\b(?:best before|use by|valid (?:to|through|thru|until))\b", "expiry"),
    (r"\bp\.? ?o\b\.?(?! ?box)", "purchase order"),
    (r"^to\W*$|^to ?:|^who\b.*\b(?:addressed|sent) to\W*$", "recipient "),
    (r"^from\W*$|^from ?:|^who\b.*\b(?:from\W*$|sent\b.*)", "sender "),
    (r"\bd\.o\.b\b", "dob"),
    (r"\bsub\W?total", "subtotal"),
    (r"\be-mail", "email"),
    (r"[#№]", " number "),
)
GENERIC = frozenset({"number", "code", "date", "amount", "name", "time"})  # they tell a value's type more than which
_CONTRARY = frozenset({"previous", "last", "next", "old", "not", "excl", "minimum", "maximum", "average", "fax", "due"})


@dataclass(frozen=True)
class Asked:
    words: frozenset[str]

    @classmethod
    def of(cls, question: str) -> "Asked":
        return cls(frozenset(words_of(re.sub(_WHERE, "", folded(question_in(question)).replace("_", " ")))))

    @property
    def keys(self) -> frozenset[str]:
        """The words that a label must have."""
        return self.words - GENERIC or self.words

    @property
    def is_identifier(self) -> bool:
        return bool(self.words & {"number", "code", "reference", "phone", "fax", "mobile"}) and "name" not in self.words

    @property
    def is_well_known(self) -> bool:
        """Whether we know the other words for each of its own, so that a page without any of them lacks the thing."""
        return not self.words <= GENERIC and self.keys <= set(_meanings().values())

    def words_in(self, label: str) -> set[str]:
        """A label's words, with those that a reader ran together or misread by a letter put right."""
        return {part for word in words_of(label) for part in _as_known(word, self.words)}

    def score(self, label: str) -> float:
        words = self.words_in(label)
        if all(map(str.isdigit, words & self.keys)):  # a year alone may be one of a chart's
            return 0
        extra, missing = words - self.words, self.words - words
        generic = self.words & GENERIC
        is_other_type = generic and generic <= missing and extra and not {"number", "code"} <= generic | extra
        is_other = is_other_type or extra & _CONTRARY or (extra and self.words <= GENERIC)
        cost = 0.3 * bool(is_other) + 0.07 * min(len(extra - GENERIC), 4) + 0.05 * len(missing & GENERIC)
        return len(words & self.keys) / len(self.keys) * (1 - cost)


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    text = folded(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text))
    for phrase, plain in _PHRASES:
        text = re.sub(phrase, plain, text)
    return tuple(_stem(word) for word in re.findall(r"[^\W\d_]+|\d+", text) if word not in _filler())


def _stem(word: str) -> str:
    singular = re.sub(r"(?<=\w{3})(?<![su])s$", "", word)
    return _meanings().get(word) or _meanings().get(singular) or re.sub(r"(?<=\w{4})(?:ed|ing|e)$", "", singular)


@lru_cache(maxsize=4096)
def _as_known(word: str, asked: frozenset[str]) -> tuple[str, ...]:
    if word in asked or not 5 <= len(word) <= 40:
        return (word,)
    for known in asked:
        if len(known) == len(word) > 5 and sum(a != b for a, b in zip(known, word, strict=True)) == 1:
            return (known,)
    for place in range(3, len(word) - 1):
        first, second = _stem(word[:place]), _stem(word[place:] + "e" * word.endswith(("dat", "cod", "nam", "tim")))
        if {first, second} <= asked | GENERIC:
            return first, second
    return (word,)


@cache
def _meanings() -> dict[str, str]:
    return {word: line.split()[0] for line in _SAME.splitlines() for word in line.split()}


@cache
def _filler() -> frozenset[str]:
    return frozenset(_FILLER.split())
