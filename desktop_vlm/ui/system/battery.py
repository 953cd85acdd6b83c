"""Whether the computer is running on its battery."""

from contextlib import suppress

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.ui.system.tasks import Lane

GLANCE_MS = 20_000


def is_on_battery() -> bool:
    """False where there is no battery, or the system does not say."""
    import psutil

    with suppress(AttributeError, OSError, ValueError, NotImplementedError):
        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False
    return False


class Battery(QObject):
    """Qt has no news of the power supply, so this asks the system, and only while somebody needs to know."""

    seen = Signal(bool)  # at each glance, whether it is on battery

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lane = Lane(self)  # some firmware takes a second to reply
        self._timer = QTimer(self, interval=GLANCE_MS)
        self._timer.timeout.connect(self._glance)

    def watch(self, is_needed: bool) -> None:
        if not is_needed:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
            self._glance()

    def close(self) -> None:
        self._timer.stop()
        self._lane.close()

    def _glance(self) -> None:
        self._lane.run(is_on_battery, self._tell, lambda _: None)

    def _tell(self, on_battery: bool) -> None:
        if self._timer.isActive():
            self.seen.emit(on_battery)
