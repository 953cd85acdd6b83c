"""The look of the window, worked out from the system's palette so that it follows light and dark."""

from PySide6.QtGui import QColor, QPalette

SCROLL_BAR = 10  # px


def _mix(first: QColor, second: QColor, share: float) -> str:
    pairs = zip((first.red(), first.green(), first.blue()), (second.red(), second.green(), second.blue()), strict=True)
    return QColor(*(round(a + (b - a) * share) for a, b in pairs)).name()


def style_sheet(palette: QPalette, points: float) -> str:
    window, base = palette.color(QPalette.ColorRole.Window), palette.color(QPalette.ColorRole.Base)
    text = palette.color(QPalette.ColorRole.Text)
    dark = window.lightness() < text.lightness()
    accent = QColor("#8db1ff" if dark else "#2f55d4")  # the icon's blue, at a contrast that reads on either
    alarm = QColor("#ff8f85" if dark else "#b3261e")
    good = QColor("#7fd49a" if dark else "#1b6e39")
    line, quiet, faint = _mix(base, text, 0.18), _mix(base, text, 0.68), _mix(base, text, 0.38)
    return f"""
        #welcome, #page, #conversation, #transcript, #turns, #settings, #listing {{
            background: {base.name()}; border: none; }}
        #stage, #strip {{ background: {_mix(window, QColor("black"), 0.12 if dark else 0.02)}; border: none; }}
        #strip::item {{ border: 2px solid transparent; border-radius: 6px; }}
        #strip::item:selected {{ border-color: {accent.name()}; background: transparent; }}
        #dropZone {{ border: 2px dashed {faint}; border-radius: 16px; }}
        #card {{ border: 1px solid {line}; border-radius: 12px; }}
        QScrollBar {{ background: transparent; }}
        QScrollBar:vertical {{ width: {SCROLL_BAR}px; }}
        QScrollBar:horizontal {{ height: {SCROLL_BAR}px; }}
        QScrollBar::handle {{ background: {faint}; border-radius: 3px; margin: 2px; min-width: 6px; min-height: 6px; }}
        QScrollBar::handle:vertical {{ min-height: 32px; }}
        QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
        QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
        QSplitter::handle {{ background: {line}; }}
        QStatusBar {{ border-top: 1px solid {line}; }}
        QStatusBar::item {{ border: none; }}
        QRadioButton {{ font-weight: 600; }}
        QLabel {{ color: {text.name()}; }}
        QLabel[role="title"] {{ font-size: {points * 2:.0f}pt; font-weight: 600; }}
        QLabel[role="heading"] {{ font-size: {points * 1.3:.0f}pt; font-weight: 600; }}
        QLabel[role="quiet"] {{ color: {quiet}; }}
        QLabel[role="fault"] {{ color: {alarm.name()}; }}
        QLabel[role="good"] {{ color: {good.name()}; }}
        QLabel[role="name"] {{ font-size: {points * 1.2:.0f}pt; font-weight: 600; }}
        QLabel[role="badge"], QLabel[role="chosen"] {{ border-radius: 8px; padding: 1px 5px; }}
        QLabel[role="badge"] {{ background: {_mix(base, text, 0.1)}; }}
        QLabel[role="chosen"], QLabel[role="step"] {{ background: {_mix(base, accent, 0.16)}; color: {accent.name()};
            font-weight: 600; }}
        QLabel[role="step"] {{ border-radius: 12px; }}
        #banner {{ background: {_mix(base, accent, 0.13)}; border: none; }}
        #banner[role="fault"] {{ background: {_mix(base, alarm, 0.14)}; }}
        #page QScrollArea#listing {{ border-top: 1px solid {line}; }}
        #footer {{ border-top: 1px solid {line}; }}
        #settings QLineEdit {{ background: {base.name()}; color: {text.name()}; placeholder-text-color: {quiet};
            border: 1px solid {faint}; border-radius: 8px; padding: 6px 8px; }}
        #settings QLineEdit:focus {{ border-color: {accent.name()}; }}
        QTextEdit {{ background: transparent; color: {text.name()}; border: none; font-size: {points * 1.1:.0f}pt; }}
        #asked {{ background: {_mix(base, accent, 0.13)}; border-radius: 12px; }}
        #composer {{ border: 1px solid {faint}; border-radius: 12px; }}
        QPushButton {{
            background: {base.name()}; color: {text.name()}; outline: none;
            border: 1px solid {line}; border-radius: 8px; padding: 6px 14px;
        }}
        QPushButton:hover {{ background: {_mix(base, accent, 0.1)}; }}
        QPushButton[role="quiet"] {{ background: transparent; color: {accent.name()}; border-color: transparent;
            padding: 3px 8px; }}
        QPushButton[role="quiet"]:hover {{ background: {_mix(base, accent, 0.1)}; }}
        QPushButton[role="primary"] {{ background: {accent.name()}; color: {base.name()}; font-weight: 600;
            border-color: {accent.name()}; padding: 7px 18px; }}
        QPushButton[role="primary"]:hover {{ background: {_mix(accent, text, 0.2)}; }}
        QPushButton:focus, QPushButton[role]:focus {{ border-color: {text.name()}; }}
        QPushButton:disabled, QPushButton[role="quiet"]:disabled {{ color: {faint}; }}
        QPushButton[role="primary"]:disabled {{ background: {line}; border-color: {line}; color: {quiet}; }}
        QProgressBar {{ background: {line}; border: none; border-radius: 3px; min-height: 6px; max-height: 6px; }}
        QProgressBar::chunk {{ background: {accent.name()}; border-radius: 3px; }}
    """
