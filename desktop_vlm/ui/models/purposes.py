"""What each thing that a person comes to do needs downloaded."""

from dataclasses import dataclass

from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER, LISTENER, READER

CHAT = "chat"  # stands for whichever language model has been chosen


@dataclass(frozen=True)
class Purpose:
    title: str
    icon: str  # Lucide's
    needs: tuple[str, ...] = ()  # CHAT, or names in the catalogue
    helps: tuple[str, ...] = ()  # offered along with those, and never by themselves
    without: str = ""  # a button's text, if the person may go on with nothing downloaded


PURPOSES = {
    "ask": Purpose(tr("Ask about a picture"), "message-circle", (CHAT,), (DETECTOR, EMBEDDER, LISTENER)),
    "post": Purpose(tr("Read the post"), "mail-open", (CHAT, READER), (LISTENER,)),
    "captions": Purpose(tr("Training captions"), "captions", (CHAT,), (DETECTOR, EMBEDDER)),
    "photos": Purpose(tr("Photo library"), "images", (EMBEDDER,), (READER, CHAT), tr("Open without it")),
    "receipts": Purpose(tr("Receipts and documents"), "receipt-text", (READER,)),
    "questions": Purpose(tr("My own questions"), "message-circle-question-mark", (CHAT,), (DETECTOR,)),
}
