"""The sums of the money columns, below the table."""

from collections.abc import Mapping

from PySide6.QtWidgets import QFrame, QGridLayout

from desktop_vlm.folders.tables.sums import Sum
from desktop_vlm.language import joined, tr, trn
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, column, label, row
from desktop_vlm.ui.widgets.icons import IconView

_ACROSS = 3


class SumsStrip(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("footer")
        self.setAccessibleName(tr("Sums"))
        self.text = ""
        self._blocks: list[_Block] = []
        self._grid, self._scope = QGridLayout(), label("", "quiet", wrap=False)
        self._grid.setHorizontalSpacing(2 * MARGIN)
        layout = row(IconView("sigma", "accent", lines=2.2, is_on_tile=True), self._scope, spacing=GAP)
        layout.addSpacing(MARGIN)
        layout.addLayout(self._grid, 1)
        layout.setContentsMargins(MARGIN, GAP, MARGIN, GAP)
        self.setLayout(layout)
        self.hide()

    def show_sums(self, sums: Mapping[str, Sum], rows: int, is_selection: bool) -> None:
        """`sums` are by their columns' titles."""
        selected = trn("Sum of {count:,} selected row", "Sum of {count:,} selected rows", rows)
        self._scope.setText(selected if is_selection else trn("Sum of {count:,} row", "Sum of {count:,} rows", rows))
        while len(self._blocks) < len(sums):
            self._grid.addWidget(block := _Block(), *divmod(len(self._blocks), _ACROSS))
            self._blocks.append(block)
        for place, block in enumerate(self._blocks):
            block.setVisible(place < len(sums))
        lines = [block.show_sum(*each) for block, each in zip(self._blocks, sums.items(), strict=False)]
        self.text = joined("\n", [self._scope.text(), *lines])
        self.setAccessibleDescription(self.text)
        self.setVisible(bool(sums))


class _Block(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self._about, self._amount = label("", "small"), label("", "name")
        self.setLayout(column(self._about, self._amount, None, spacing=0))

    def show_sum(self, title: str, found: Sum) -> str:
        """Gives it as one line."""
        without = trn("{count:,} row has no amount", "{count:,} rows have no amount", found.without)
        doubted = trn("{count:,} amount needs review", "{count:,} amounts need review", found.doubted)
        notes = [note for note, count in ((without, found.without), (doubted, found.doubted)) if count]
        self._about.setText(joined("  ·  ", [title, *notes]))
        self._amount.setText(amount := str(found) or tr("None"))
        return joined("; ", [tr("{title}: {text}", title=title, text=amount), *notes])
