"""Our palettes, and the colours that are worked out from any palette so that they can be read on it."""

from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette

BLUE = "#2f55d4"  # the icon's
EVIDENCE = "#d6127e"  # beside a line that is quoted, and around it on the page
_PALETTES = {  # window, base, text, highlight, highlighted text
    "light": ("#f5f5f7", "#ffffff", "#16171a", BLUE, "#ffffff"),
    "dark": ("#2b2d31", "#1e1f22", "#eceef2", "#8db1ff", "#111111"),
    "contrast": ("#000000", "#000000", "#ffffff", "#ffe600", "#000000"),
}
_TINT = 0.14
_ROLE = QPalette.ColorRole


def blend(first: QColor, second: QColor, share: float) -> QColor:
    pairs = zip((first.red(), first.green(), first.blue()), (second.red(), second.green(), second.blue()), strict=True)
    return QColor(*(round(a + (b - a) * share) for a, b in pairs))


def palette_of(theme: str) -> QPalette:
    if theme not in _PALETTES:
        return QPalette()  # sets no colour, so each is the system's again
    window, base, text, highlight, highlighted = map(QColor, _PALETTES[theme])
    palette = QPalette(window, window)
    for colour, roles in (
        (base, (_ROLE.Base, _ROLE.ToolTipBase)),
        (blend(base, text, 0.04), (_ROLE.AlternateBase,)),
        (text, (_ROLE.WindowText, _ROLE.Text, _ROLE.ButtonText, _ROLE.ToolTipText)),
        (blend(base, text, 0.72), (_ROLE.PlaceholderText,)),
        (highlight, (_ROLE.Highlight, _ROLE.Accent, _ROLE.Link, _ROLE.LinkVisited)),
        (highlighted, (_ROLE.HighlightedText,)),
    ):
        for role in roles:
            palette.setColor(role, colour)
    for role in (_ROLE.WindowText, _ROLE.Text, _ROLE.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, blend(base, text, 0.5))
    return palette


@dataclass(frozen=True)
class Colours:
    """Text has WCAG's contrast of 4.5 to 1, and 7 in high contrast. `faint`, for the edges of controls, has 3."""

    is_dark: bool
    is_strong: bool  # high contrast, ours or the system's
    window: QColor
    base: QColor
    text: QColor
    accent: QColor
    alarm: QColor
    good: QColor
    doubt: QColor
    wash: QColor
    line: QColor
    faint: QColor
    quiet: QColor

    @staticmethod
    def of(palette: QPalette) -> "Colours":
        names = tuple(palette.color(role).name() for role in (_ROLE.Window, _ROLE.Base, _ROLE.Text, _ROLE.Highlight))
        hints = QGuiApplication.styleHints()  # PySide takes its parts for deleted once this is released
        preference = hints.accessibility().contrastPreference()
        return _derive(names, preference == Qt.ContrastPreference.HighContrast or names == _PALETTES["contrast"][:4])

    def tint(self, colour: QColor) -> QColor:
        return blend(self.base, colour, _TINT)

    @property
    def panel(self) -> QColor:
        """Behind toolbars and side panes."""
        return self.base if self.is_strong else blend(self.base, self.text, 0.035)

    @property
    def backdrop(self) -> QColor:
        """Behind pictures."""
        return blend(self.base, QColor("black"), 0.3 if self.is_dark else 0.06)

    @property
    def disabled(self) -> QColor:
        return blend(self.base, self.text, 0.45 if self.is_strong else 0.36)


@lru_cache(maxsize=8)
def _derive(names: tuple[str, ...], is_strong: bool) -> Colours:
    window, base, text = map(QColor, names[:3])
    is_dark = window.lightness() < text.lightness()

    def legible(colour: QColor, least: float = 7 if is_strong else 4.5) -> QColor:
        """As near to `colour` as can be read on the page, on the window, and on a tint of itself."""
        for step in range(21):
            tried = blend(colour, text, step / 20)
            if all(_contrast(tried, ground) >= least for ground in (base, window, blend(base, tried, _TINT))):
                break
        return tried

    hues = ("#8db1ff", "#ff8f85", "#7fd49a", "#f2c15c") if is_dark else (BLUE, "#b3261e", "#1b6e39", "#855000")
    hues = (names[3], *hues[1:]) if is_strong else hues  # the person's own highlight
    accent, alarm, good, doubt = (legible(QColor(hue)) for hue in hues)
    shares = (0.16, 0.7, 0.7, 0.8) if is_strong else (0.08, 0.14, 0.38, 0.66)
    wash, line, faint, quiet = (blend(base, text, share) for share in shares)
    faint, quiet = legible(faint, 3), legible(quiet)
    return Colours(is_dark, is_strong, window, base, text, accent, alarm, good, doubt, wash, line, faint, quiet)


def _contrast(first: QColor, second: QColor) -> float:
    def luminance(colour: QColor) -> float:
        parts = (colour.redF(), colour.greenF(), colour.blueF())
        red, green, blue = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    darker, lighter = sorted(map(luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)
