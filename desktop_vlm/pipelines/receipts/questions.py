"""Which part of a receipt a question, or a field's name, asks for."""

import re
from typing import Literal

from desktop_vlm.pipelines.values import folded

Part = Literal["shop", "date", "total", "due", "tax", "currency"]

# Words that any of these questions may have. One that is neither here nor below asks for something else.
_ANY = """
what whats which is was are were the a an this that these of on in at for to from it its s here there shown printed
written stated listed as exactly tell me us please can could you give find read show say says does did do i we my our
have has had be been receipt bill invoice ticket slip document picture image photo scan page purchase transaction and
exact
"""
# The words of which a question needs one, and those that it may have besides.
_PARTS: dict[Part, tuple[str, str]] = {
    "currency": ("currency wahrung devise moneda valuta", "used code paid amount amounts total prices"),
    "tax": (
        "tax taxes vat gst sst hst mwst tva iva btw",
        "how much total amount sales paid pay charged included value",
    ),
    "due": ("due owe owed owing payable outstanding", "how much total amount balance still now sum need left"),
    "date": (
        "date when dated datum fecha",
        "issue issued made buy bought sale shopping billing take place happen paid day",
    ),
    "shop": (
        "shop store company vendor merchant seller supplier business retailer restaurant issuer issued who where",
        "name named called issuing made buy bought sent sold gave come comes",
    ),
    "total": (
        "total amount much cost sum spend spent gesamtbetrag summe totale totaal",
        "how grand final overall price pay paid charged come comes came all altogether value money everything "
        "including incl with tax vat gst after",
    ),
}


def receipt_part(words: str) -> Part | None:
    question = folded(question_in(words))
    if is_yes_or_no(question) or re.match(r"who(?: bought| made|.* (?:for|to)\W*$)", question):  # the customer
        return None
    question = re.sub(r"\bdid \w+ pay\b", "paid", re.sub(r"\b(?:to|must \w+|should \w+) pay\b", "owe", question))
    asked = set(re.findall(r"[^\W_]+", question)) - set(_ANY.split())
    for part, (needed, allowed) in _PARTS.items():
        if asked & set(needed.split()) and asked <= {*needed.split(), *allowed.split()}:
            return part
    return None


def question_in(text: str) -> str:
    """Without what it says of how to answer, and with a name such as "dueDate" in words."""
    sentences = re.split(r"\n|(?<=\?) |(?<=[a-z]{4})[.!] ", text.strip())
    first = next((sentence for sentence in sentences if "?" in sentence), sentences[0])
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", first.rpartition("Question:")[2]).strip()


def is_yes_or_no(question: str) -> bool:
    return bool(
        re.match(r"(?i)(?:is|are|was|were|has|have|does|do|did|(?:can|may|should|will)(?! you))\b(?!.* or )", question)
    )
