"""Which requests are answered with a description of the picture."""

import re

from desktop_vlm.families.intents import style_of
from desktop_vlm.pipelines.answers.questions import Question

_DESCRIPTION = re.compile(
    r"\b(?:describe|describing|description|captions?|alt[ -]text|tell me (?:more )?about"
    r"|write an? (?:[\w-]+ ){0,3}prompt"
    r"|(?:explain|summari[sz]e|what(?: is|'s|’s) (?:shown )?in) (?:this|the) (?:image|picture|photo|scene)"
    r"|what(?: is|'s|’s) (?:happening|going on)|what (?:can|do) you see|what does (?:this|the) \w+ (?:show|depict))\b",
    re.IGNORECASE,
)
_OF_PRINT = re.compile(r"\b(?:the|its|this) (?:caption|description)\b", re.IGNORECASE)  # "What does the caption say?"


def wants_description(question: Question) -> bool:
    """A caption's style, or a typed or saved request for one in any words."""
    if question.is_open:
        return not (question.wants_text or (question.style or style_of(question.text)) == "tags")
    return bool(_DESCRIPTION.search(question.text)) and not (
        question.text.rstrip().endswith("?") and _OF_PRINT.search(question.text)
    )
