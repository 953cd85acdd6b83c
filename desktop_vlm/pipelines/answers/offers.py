"""The notice that offers a specialist which is not installed. The window imports this, so it needs no NumPy."""

from desktop_vlm.language import Notice, for_later
from desktop_vlm.models.catalogue import DETECTOR, find_entry
from desktop_vlm.wording import size


def offer(name: str) -> Notice:
    """For a catalogue name. In English until it is `translated`."""
    entry = find_entry(name)
    assert entry
    return for_later(
        "{cause} {title} would help, a download of {size}. Get it on the Models page, or with "
        "`desktop-vlm models get {name}`.",
        cause=for_later("Objects were not counted or checked by a detector.")
        if name == DETECTOR
        else for_later("The picture was not checked or tagged by a second model."),
        title=entry.title,
        size=size(entry.size),
        name=entry.name,
    )


def offered_model(notice: str) -> str | None:
    """The catalogue name, if this notice is an offer."""
    if isinstance(notice, Notice) and notice.code == offer(DETECTOR).code:
        return str(notice.values["name"])
    return None
