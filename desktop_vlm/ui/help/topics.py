"""What the guide says."""

from dataclasses import dataclass

from desktop_vlm.language import tr


@dataclass(frozen=True)
class Topic:
    icon: str  # Lucide's
    title: str
    purpose: str
    steps: tuple[str, ...]
    note: str
    sample: str = ""  # the picture to try it on
    job: str = ""  # or the kind of folder job


TOPICS = (
    Topic(
        "message-circle",
        tr("Ask about a picture"),
        tr("Ask about a photo, a screenshot or a PDF in your own words."),
        (
            # Translators: in the guide, keep the stars around a control's name, and leave keys in brackets as they are.
            tr("Drop a picture on the window, paste it with [Ctrl+V], or press *Open*."),
        ),
        "",
        sample="lighthouse",
    ),
)
