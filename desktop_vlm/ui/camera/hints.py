"""Turning advice on single frames into hints that hold still long enough to be heard and followed."""

from collections.abc import Sequence

from desktop_vlm.language import tr

STEADY_S = 0.8  # for which frames must agree before the hint changes
GAP_S = 2.5  # between hints: about as long as one takes to say
GOOD = tr("The picture is good now. Press Space to take it.")


class SteadyHints:
    """One hint at a time. A fault stays the hint for as long as it lasts, though others come and go beside it."""

    def __init__(self) -> None:
        self.hint = ""
        self._changed_at = -GAP_S
        self._since: dict[str, float] = {}  # what the last frame showed, each with when it began
        self._gone_at: float | None = None  # when frames stopped showing the hint

    def add(self, faults: Sequence[str], now: float) -> bool:
        """Take one frame's faults, the most pressing first. True if `hint` has changed."""
        self._since = {each: self._since.get(each, now) for each in faults or [GOOD]}
        if self.hint in self._since:
            self._gone_at = None
            return False
        self._gone_at = now if self._gone_at is None else self._gone_at
        steady = [each for each, since in self._since.items() if now - since >= STEADY_S]
        if not steady and faults and self.hint in ("", GOOD) and now - self._gone_at >= GAP_S:
            steady = [faults[0]]  # faults that take turns must not leave "good" standing
        # Someone who has heard "good" is about to press the key, so taking it back does not wait for the gap.
        is_due = self.hint == GOOD or now - self._changed_at >= GAP_S
        if not (steady and is_due and now - self._gone_at >= STEADY_S):
            return False
        self.hint, self._changed_at, self._gone_at = steady[0], now, None
        return True
