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
# How a model begins a paragraph once it has run out of things to see. What follows repeats the rest, or guesses.
_AFTERWORDS = (
    *("In summary", "In conclusion", "To summarize", "Based on the", "Given the"),
    *("### Analysis", "### Conclusion", "### Summary"),
)


def stops_for(question: Question) -> list[str]:
    """The texts before which a description of a photo is over."""
    is_detailed = (question.style or style_of(question.text)) == "detailed"
    return [f"\n\n{opening}" for opening in _AFTERWORDS if is_detailed]


def wants_description(question: Question) -> bool:
    """A caption's style, or a typed or saved request for one in any words."""
    if question.is_open:
        return not (question.wants_text or (question.style or style_of(question.text)) == "tags")
    return bool(_DESCRIPTION.search(question.text)) and not (
        question.text.rstrip().endswith("?") and _OF_PRINT.search(question.text)
    )
