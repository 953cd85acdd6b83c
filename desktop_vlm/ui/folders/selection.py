"""Which pictures are selected. They are held by id, so the grid and the table share them, in any order."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QObject, Signal


class Selection(QObject):
    """Only pictures that are on show are ever selected, so that no action reaches one that is out of sight."""

    changed = Signal()

    def __init__(self, parent: QObject, shown: Callable[[], list[int]]) -> None:
        super().__init__(parent)
        self._shown = shown
        self._ids: set[int] = set()
        self._anchor: int | None = None  # the picture from which Shift extends

    def __len__(self) -> int:
        return len(self._ids)

    def __contains__(self, picture: object) -> bool:
        return picture in self._ids

    @property
    def pictures(self) -> list[int]:
        """In the order on show."""
        if len(self._ids) < 2:
            return [*self._ids]
        return [picture for picture in self._shown() if picture in self._ids]

    def choose(self, pictures: Iterable[int]) -> None:
        self._set(set(pictures).intersection(self._shown()))

    def choose_all(self) -> None:
        self._set(set(self._shown()))

    def choose_only(self, position: int) -> None:
        found = self._shown()[position : position + 1]
        self._anchor = next(iter(found), None)
        self._set(set(found))

    def toggle(self, position: int) -> None:
        if found := self._shown()[position : position + 1]:
            self._anchor = found[0]
            self._set(self._ids.symmetric_difference(found))

    def extend_to(self, position: int, keeps_others: bool = False) -> None:
        pictures = self._shown()
        start = pictures.index(self._anchor) if self._anchor is not None and self._anchor in pictures else position
        between = set(pictures[min(start, position) : max(start, position) + 1])
        self._set(between | self._ids if keeps_others else between)

    def drop_hidden(self, position: int) -> None:
        """After a refresh. If none is left, the picture at `position` is selected."""
        left = self._ids.intersection(self._shown())
        self._set(left) if left else self.choose_only(position)

    def _set(self, ids: set[int]) -> None:
        if ids != self._ids:
            self._ids = ids
            self.changed.emit()
