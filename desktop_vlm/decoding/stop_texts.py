"""Ending an answer before the first of some given texts."""

from collections.abc import Sequence

from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr

MOST_STOPS, LONGEST_STOP = 32, 200  # and characters


def clean_stops(given: object) -> tuple[str, ...]:
    stops = () if given is None else (given,) if isinstance(given, str) else given
    if not (
        isinstance(stops, list | tuple)
        and len(stops) <= MOST_STOPS
        and all(isinstance(each, str) and len(each) <= LONGEST_STOP for each in stops)
    ):
        raise UsageError(
            tr("stop must be up to {most} texts, of up to {longest} characters.", most=MOST_STOPS, longest=LONGEST_STOP)
        )
    return tuple(filter(None, stops))


class StopFilter:
    """Holds back what may turn out to be the start of one."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops, self._held = stops, ""
        self.has_stopped = False

    def add(self, piece: str, is_last: bool = False) -> str:
        """What more can be shown."""
        if self.has_stopped:
            return ""
        text = self._held + piece
        # The one that is complete first wins, so that it makes no difference how the text was cut into pieces.
        if found := [(start + len(stop), start) for stop in self._stops if (start := text.find(stop)) >= 0]:
            self.has_stopped = True
            return text[: min(found)[1]]
        lengths = (size for stop in self._stops for size in range(1, len(stop)) if text.endswith(stop[:size]))
        end = len(text) - (0 if is_last else max(lengths, default=0))
        self._held = text[end:]
        return text[:end]
