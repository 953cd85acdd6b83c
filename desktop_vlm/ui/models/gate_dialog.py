"""The dialog for a gated model: accept the licence, make a token, paste it."""

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QDialog, QLineEdit, QWidget

from desktop_vlm.errors import AccessRefused, Error
from desktop_vlm.language import tr
from desktop_vlm.models import access
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, order_tabs, row

_PRIVACY_NOTE = tr("It is saved on this computer for your account alone, and sent only to the model hub.")


class GateDialog(QDialog):
    """Accepted once there is reason to try the download again. Without a `place`, it only keeps the token."""

    def __init__(
        self, parent: QWidget, place: ModelLocation | None = None, refusal: AccessRefused | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Licence and access token") if place else tr("Access token"))
        self.setObjectName("dialog")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._task_queue = TaskQueue(self)
        self.finished.connect(self._task_queue.close)
        self._may_be_empty = refusal is not None and refusal.reason == "licence"
        is_first_time = refusal is None or refusal.reason == "no token"

        self.field = QLineEdit(placeholderText=tr("Leave empty to keep your token") if self._may_be_empty else "hf_…")
        self.field.setEchoMode(QLineEdit.EchoMode.Password)
        self.field.setAccessibleName(tr("Access token"))
        self.fault = label(refusal.cause if refusal and not is_first_time else "", "fault")
        self.fault.setVisible(not is_first_time)
        self.licence_button = button(tr("Open the licence page"), lambda: _browse(access.licence_page(hub_id)))
        self.tokens_button = button(tr("Open the tokens page"), lambda: _browse(access.TOKENS_PAGE))
        self.go_button = button(tr("Download") if place else tr("Save"), self._submit, "primary")
        self.forget_button = button(tr("Forget the saved token"), self._forget, "quiet")

        hub_id = (place.hub_id or "") if place else ""
        steps = [
            *[(tr("Sign in to Hugging Face, and accept the licence."), self.licence_button)] * bool(place),
            (tr("Make an access token of type Read, and copy it."), self.tokens_button),
            (tr("Paste the token here."), self.field),
        ]
        heading = (
            tr("{model} needs its licence accepted", model=title_of(place))
            if place
            else tr("Your Hugging Face access token")
        )
        why = (
            tr("Its publisher asks this once. It is free.") if place else tr("Only gated and private models need one.")
        )
        ends = [*[self.forget_button] * (not place), button(tr("Cancel"), self.reject), self.go_button]
        footer = row(*ends[:-2], None, *ends[-2:])
        self.setLayout(
            column(
                column(label(heading, "heading"), label(why, "quiet"), spacing=4),
                self.fault,
                *(_step(number, *step) for number, step in enumerate(steps, 1)),
                label(_PRIVACY_NOTE, "quiet"),
                None,
                footer,
                margin=22,
                spacing=16,
            )
        )
        self.setAccessibleName(heading)
        self.setAccessibleDescription(" ".join(filter(None, (why, self.fault.text(), _PRIVACY_NOTE))))
        order_tabs(*(control for _, control in steps), *ends)
        fit_screen(self, self.fontMetrics().averageCharWidth() * 88)
        self.go_button.setDefault(True)
        (self.licence_button if place and (is_first_time or self._may_be_empty) else self.field).setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in the field sends the token. Qt would press its default button, which follows the focus about."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.focusWidget() is self.field:
            self._submit()
        else:
            super().keyPressEvent(event)

    def _submit(self) -> None:
        def saved(_: None) -> None:
            access.prefer_saved_token()  # the person has just said which token they mean
            self.field.clear()
            self.accept()

        if self._may_be_empty and not self.field.text().strip():
            self.accept()
        else:
            pasted = self.field.text()
            self._task_queue.run(lambda: access.save_token(pasted), saved, self._show_error)

    def _forget(self) -> None:
        def forgotten(was_saved: bool) -> None:
            self.forget_button.setText(tr("The token was deleted") if was_saved else tr("No token was saved"))
            self.forget_button.setEnabled(False)
            announce(self, self.forget_button.text())

        self._task_queue.run(access.forget_token, forgotten, self._show_error)

    def _show_error(self, error: Error) -> None:
        self.fault.setText(str(error))
        self.fault.show()
        fit_screen(self, self.width())
        self.field.setAccessibleDescription(str(error))
        self.field.selectAll()
        self.field.setFocus()
        announce(self, str(error), urgent=True)


def _step(number: int, text: str, control: QWidget) -> QBoxLayout:
    metrics = control.fontMetrics()
    control.setFixedWidth(max(metrics.averageCharWidth() * 32, control.minimumSizeHint().width()))
    control.setAccessibleDescription(text)
    mark = label(str(number), "step", wrap=False, centred=True)
    mark.setFixedSize(side := max(24, metrics.height() + 6), side)
    return row(mark, label(text), control, spacing=12, stretch=(0, 1))


def _browse(address: str) -> None:
    QDesktopServices.openUrl(QUrl(address))
