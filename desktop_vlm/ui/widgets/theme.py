"""The look of the window, worked out from a palette: the system's, or our light, dark or high-contrast one."""

from functools import cache

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from desktop_vlm import paths
from desktop_vlm.settings import CHOICES
from desktop_vlm.ui.widgets.colours import BLUE, EVIDENCE, Colours, blend, palette_of

SCROLL_BAR = 10  # px


def apply_theme(name: str) -> None:
    """Restyle every window and dialog, now and whenever the system's colours, contrast or font change."""
    _watcher().choose(name if name in CHOICES["theme"] else "system")


class _ThemeWatcher(QWidget):
    """Never shown. Qt notifies only widgets that the application's palette or font has changed."""

    def __init__(self) -> None:
        super().__init__()
        self.name = "system"
        self._hints = QGuiApplication.styleHints()
        self._hints.accessibility().contrastPreferenceChanged.connect(self._restyle)

    def choose(self, name: str) -> None:
        if name != self.name:
            self.name, schemes = name, Qt.ColorScheme
            scheme = {"system": schemes.Unknown, "light": schemes.Light}.get(name, schemes.Dark)
            self._hints.setColorScheme(scheme)  # for title bars and native dialogs
            QApplication.setPalette(palette_of(name))
        self._restyle()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.ApplicationPaletteChange, QEvent.Type.ApplicationFontChange):
            self._restyle()
        return super().event(event)

    def _restyle(self) -> None:
        app = QApplication.instance()
        sheet = style_sheet(QGuiApplication.palette(), max(QGuiApplication.font().pointSizeF(), 9))
        if isinstance(app, QApplication) and sheet != app.styleSheet():
            app.setStyleSheet(sheet)


@cache
def _watcher() -> _ThemeWatcher:
    return _ThemeWatcher()


def _url(asset: str) -> str:
    return 'url("{}")'.format(paths.asset(asset).as_posix().replace('"', '\\"'))


def style_sheet(palette: QPalette, points: float) -> str:
    """Whatever has the focus gets an edge of 2 px, taken out of its padding so that nothing moves."""
    colours = Colours.of(palette)
    base, text, accent = colours.base.name(), colours.text.name(), colours.accent.name()
    line, quiet, faint = colours.line.name(), colours.quiet.name(), colours.faint.name()
    tint, wash = colours.tint(colours.accent).name(), colours.wash.name()
    panel, backdrop, off = colours.panel.name(), colours.backdrop.name(), colours.disabled.name()
    raised = blend(colours.base, colours.text, 0.07 if colours.is_dark and not colours.is_strong else 0).name()
    pressed = blend(colours.base, colours.text, 0.14).name()
    hovered = blend(colours.accent, colours.text, 0.18).name()  # of what is filled with the accent
    edge = faint if colours.is_strong else "transparent"  # of what a tint alone marks out
    picked = f"background: {accent}; color: {base};" if colours.is_strong else f"background: {tint}; color: {text};"
    ring = text if colours.is_strong else accent  # around what has the focus
    em = 2 * round(points * 0.75)  # px, for marks that grow with the text
    fields = (
        "#dialog QLineEdit, #page QLineEdit, #history QLineEdit, #find QLineEdit, "
        "QPlainTextEdit, ComboBox, QAbstractSpinBox"
    )
    lists = "#changes, #conversationList, #dialog QListView"
    return (
        f"""
        #page, #conversation, #transcript, #turns, #dialog, #listing {{ background: {base}; border: none; }}
        #welcome, #header, #history, #footer, QMenuBar, QStatusBar {{ background: {panel}; border: none; }}
        #header {{ border-bottom: 1px solid {line}; }}
        QMenuBar {{ color: {text}; padding: 2px 6px 0 6px; }}
        QMenuBar::item {{ background: transparent; border-radius: 5px; padding: 3px 8px; }}
        QMenuBar::item:selected, QMenu::item:selected {{ {picked} }}
        QMenu {{ background: {raised}; color: {text}; border: 1px solid {faint}; padding: 4px; }}
        QMenu::item {{ border-radius: 5px; padding: 4px 14px 4px 10px; }}
        QMenu::item:disabled {{ color: {off}; }}
        QMenu::icon, QMenu::indicator {{ left: 6px; }}
        QMenu::separator {{ background: {line}; height: 1px; margin: 4px 8px; }}
        QToolTip {{ background: {raised}; color: {text}; border: 1px solid {faint}; padding: 3px 6px; }}
        #divider {{ background: {line}; }}
        #segments {{ background: {wash}; border: 1px solid {edge}; border-radius: 9px; }}
        #floating {{ background: {raised}; border: 1px solid {line}; border-radius: 11px; }}
        #imagePanel, #strip, #grid {{ background: {backdrop}; border: none; }}
        #strip {{ outline: none; color: {text}; }}
        #strip::item {{ border: 2px solid transparent; border-radius: 6px; }}
        #strip::item:selected {{ border-color: {faint}; background: transparent; color: {text}; }}
        #strip::item:focus {{ border: 3px solid {accent}; }}
        #dropZone {{ background: {panel}; border: 1px dashed {faint}; border-radius: 16px; }}
        #card {{ background: {base}; border: 1px solid {line}; border-radius: 12px; }}
        QScrollBar {{ background: transparent; }}
        QScrollBar:vertical {{ width: {SCROLL_BAR}px; }}
        QScrollBar:horizontal {{ height: {SCROLL_BAR}px; }}
        QScrollBar::handle {{ background: {off}; border-radius: 3px; margin: 2px; min-width: 6px; min-height: 6px; }}
        QScrollBar::handle:hover {{ background: {quiet}; }}
        QScrollBar::handle:vertical {{ min-height: 32px; }}
        QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
        QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
        QScrollBar::handle:disabled {{ background: transparent; }}
        QSlider {{ min-height: 22px; }}
        QSlider::groove:horizontal {{ height: 4px; border-radius: 2px; background: {off}; }}
        QSlider::handle:horizontal {{ width: 14px; margin: -6px 0; border-radius: 8px; border: 1px solid {faint};
            background: {base}; }}
        QSlider::handle:horizontal:focus {{ border-color: {text}; background: {accent}; }}
        QSplitter::handle {{ background: {line}; }}
        QStatusBar {{ border-top: 1px solid {line}; }}
        QStatusBar::item {{ border: none; }}
        QRadioButton {{ font-weight: 600; outline: none; border: 2px solid transparent; border-radius: 6px; }}
        QRadioButton::indicator {{ width: {em}px; height: {em}px; border: 1px solid {quiet};
            border-radius: {em // 2 + 1}px; }}
        QRadioButton::indicator:checked {{ width: {em - 8}px; height: {em - 8}px; border: 5px solid {accent}; }}
        QRadioButton::indicator:disabled {{ border-color: {line}; }}
        QRadioButton:focus {{ border-color: {ring}; }}
        QLabel {{ color: {text}; }}
        QLabel[role="title"] {{ font-size: {points * 2:.0f}pt; font-weight: 600; }}
        QLabel[role="heading"] {{ font-size: {points * 1.3:.0f}pt; font-weight: 600; }}
        QLabel[role="section"] {{ font-weight: 600; }}
        QLabel[role="small"] {{ font-size: {points * 0.92:.1f}pt; color: {quiet}; }}
        QLabel[role="quiet"] {{ color: {quiet}; }}
        QLabel[role="fault"] {{ color: {colours.alarm.name()}; }}
        QLabel[role="doubt"] {{ color: {colours.doubt.name()}; }}
        QLabel[role="evidence"] {{ border: 0 solid {EVIDENCE}; border-left-width: 3px; padding: 1px 2px;
            margin: 3px 0 3px 6px; color: {quiet}; }}
        QLabel[role="good"] {{ color: {colours.good.name()}; }}
        QLabel[role="hint"], QLabel[role="goodHint"], QLabel[role="doubtHint"] {{ font-size: {points * 1.3:.0f}pt;
            font-weight: 600; background: {wash}; border: 1px solid {edge}; border-radius: 8px; padding: 8px; }}
        QLabel[role="goodHint"] {{ color: {colours.good.name()}; background: {colours.tint(colours.good).name()}; }}
        QLabel[role="doubtHint"] {{ color: {colours.doubt.name()}; background: {colours.tint(colours.doubt).name()}; }}
        QLabel[role="name"] {{ font-size: {points * 1.15:.1f}pt; font-weight: 600; }}
        QLabel[role="badge"], QLabel[role="chosen"] {{ border: 1px solid {edge}; border-radius: 6px;
            padding: 1px 3px; }}
        QLabel[role="badge"] {{ background: {wash}; }}
        QLabel[role="chosen"], QLabel[role="step"] {{ background: {tint}; color: {accent}; font-weight: 600; }}
        QLabel[role="step"] {{ border-radius: 12px; }}
        #banner {{ background: {tint}; border: none; border-bottom: 1px solid {edge}; }}
        #banner[role="fault"] {{ background: {colours.tint(colours.alarm).name()}; }}
        #footer {{ border-top: 1px solid {line}; }}
        #tools {{ border-bottom: 1px solid {line}; }}
        #side {{ border-left: 1px solid {line}; }}
        {fields} {{ background: {base}; color: {text}; placeholder-text-color: {quiet};
            border: 1px solid {line}; border-bottom-color: {faint}; border-radius: 7px; padding: 6px 8px; }}
        ComboBox {{ background: {raised}; border-color: {line}; }}
        {_each(fields, ":focus")} {{ border: 2px solid {accent}; padding: 5px 7px; }}
        {_each(fields, ":disabled")}, CheckBox:disabled {{ color: {off}; border-color: {line}; }}
        #dialog QAbstractSpinBox QLineEdit, #dialog QAbstractSpinBox QLineEdit:focus {{ border: none; padding: 0; }}
        QAbstractSpinBox::up-button, QAbstractSpinBox::down-button {{ width: 0; border: none; }}
        QPlainTextEdit[readOnly="true"] {{
            qproperty-textInteractionFlags: "TextSelectableByMouse|TextSelectableByKeyboard"; }}
        TextSelection, TextSelection:focus {{ background: transparent; border: none; padding: 0; }}
        #editor, #editor:focus {{ border: 2px solid {accent}; border-radius: 6px; padding: 0; }}
        ComboBox {{ combobox-popup: 0; }}
        ComboBox::drop-down {{ border: none; width: {em + 10}px; }}
        ComboBox::down-arrow {{ image: {_url("chevron.svg")}; width: {em}px; height: {em}px; }}
        CheckBox {{ color: {text}; spacing: 7px; outline: none; border: 2px solid transparent; border-radius: 6px;
            padding: 1px 2px; }}
        CheckBox:focus {{ border-color: {ring}; }}
        CheckBox:disabled {{ border-color: transparent; }}
        CheckBox::indicator {{ width: {em}px; height: {em}px; border: 1px solid {quiet}; border-radius: 4px; }}
        CheckBox::indicator:checked {{ background: {BLUE}; border-color: {accent}; image: {_url("tick.svg")}; }}
        CheckBox::indicator:disabled {{ border-color: {line}; }}
        CheckBox::indicator:checked:disabled {{ background: {off}; }}
        #table, {lists} {{ background: {base}; color: {text}; outline: none; }}
        {lists} {{ border: 1px solid {line}; border-radius: 6px; padding: 1px; }}
        {_each(lists, ":focus")} {{ border: 2px solid {accent}; padding: 0; }}
        {_each(lists, "::item:selected")} {{ {picked} }}
        #conversationList {{ background: transparent; border-color: transparent; }}
        #conversationList:focus {{ border-color: {accent}; border-radius: 8px; }}
        #conversationList::item {{ padding: 5px; border-radius: 8px; }}
        #dialog #topics, #dialog #topics:focus {{ background: transparent; border: none; padding: 0; }}
        #topics::item {{ border: 2px solid transparent; border-radius: 8px; }}
        #topics::item:focus {{ border-color: {ring}; }}
        #changes::item {{ padding: 4px 0; }}
        QTabWidget::pane {{ border: none; border-top: 1px solid {line}; }}
        QTabBar {{ outline: none; }}
        QTabBar::tab {{ color: {text}; border: 2px solid transparent; border-radius: 8px; padding: 5px 10px;
            margin: 0 2px 6px 0; }}
        QTabBar::tab:selected {{ {picked} }}
        QTabBar::tab:selected:focus {{ border-color: {ring}; }}
        ComboBox QAbstractItemView, #dialog ComboBox QListView {{ background: {base}; color: {text};
            border: 1px solid {faint}; padding: 0; outline: none; }}
        ComboBox QAbstractItemView::item {{ padding: 5px 6px; }}
        ComboBox QAbstractItemView::item:selected {{ {picked} }}
        #grid, #table {{ selection-background-color: transparent; }}
        #grid {{ padding-left: 10px; }}
        #grid, #table, #transcript {{ border: 2px solid transparent; }}
        #table:focus, #transcript:focus {{ border-color: {accent}; }}
        #table QHeaderView, #changes QHeaderView {{ background: {base}; }}
        #table QHeaderView::section, #changes QHeaderView::section {{
            background: {panel}; color: {text}; font-weight: 600;
            border: none; border-bottom: 1px solid {line}; padding: 6px 3px; }}
        #table QHeaderView::section {{ border-right: 1px solid {line}; padding: 6px 10px; }}
        QTextEdit {{ background: transparent; color: {text}; placeholder-text-color: {quiet}; border: none;
            font-size: {points * 1.1:.0f}pt; }}
        QTextEdit[readOnly="true"] {{ border: 2px solid transparent; border-radius: 6px; }}
        QTextEdit[readOnly="true"]:focus {{ border-color: {accent}; }}
        #question {{ background: {tint}; border: 1px solid {edge}; border-radius: 14px; }}
        #composer {{ background: {panel}; border: 1px solid {faint}; border-radius: 14px; }}
        QPushButton {{ background: {raised}; color: {text}; outline: none;
            border: 1px solid {line}; border-radius: 7px; padding: 6px 14px; }}
        QPushButton:hover {{ background: {wash}; }}
        QPushButton:pressed {{ background: {pressed}; }}
        QPushButton::menu-indicator {{ width: 0; image: none; }}
        QPushButton:checked {{ background: {tint}; color: {accent}; border-color: {accent}; }}
        QPushButton:focus {{ border: 2px solid {ring}; padding: 5px 13px; }}
        QPushButton[role="quiet"] {{ background: transparent; color: {accent}; border: 2px solid transparent;
            padding: 2px 7px; }}
        QPushButton[role="quiet"]:hover, QPushButton[role="quiet"]:checked {{ background: {tint}; }}
        QPushButton[role="quiet"]:focus {{ border-color: {ring}; }}
        QPushButton[role="tool"], QPushButton[role="subtle"], QPushButton[role="segment"] {{ background: transparent;
            border: 2px solid transparent; padding: 5px 6px; }}
        QPushButton[role="subtle"] {{ color: {quiet}; padding: 2px 3px; }}
        QPushButton[role="segment"] {{ padding: 2px 7px; }}
        QPushButton[role="tool"]:hover, QPushButton[role="subtle"]:hover {{ background: {wash}; }}
        QPushButton[role="tool"]:pressed, QPushButton[role="subtle"]:pressed {{ background: {pressed}; }}
        QPushButton[role="tool"]:checked {{ background: {tint}; }}
        QPushButton[role="segment"]:checked {{ background: {base}; }}
        QPushButton[role="tool"]:focus, QPushButton[role="subtle"]:focus, QPushButton[role="segment"]:focus {{
            border-color: {ring}; }}
        QPushButton[role="card"] {{ border-radius: 12px; }}
        QPushButton[role="card"]:hover {{ background: {panel}; border-color: {accent}; }}
        QPushButton[role="card"]:focus {{ border-color: {accent}; }}
        QPushButton[role="chip"] {{ padding: 3px 7px; border-radius: 11px; }}
        QPushButton[role="chip"]:focus {{ padding: 2px 6px; }}
        QPushButton[role="primary"] {{ background: {accent}; color: {base}; font-weight: 600;
            border: none; margin: 2px; padding: 7px 17px; }}
        QPushButton[role="primary"]:hover {{ background: {hovered}; }}
        QPushButton[role="primary"]:focus {{ border: 2px solid {text}; border-radius: 10px; margin: 0; }}
        QPushButton:disabled, QPushButton[role]:disabled {{ color: {off}; }}
        QPushButton[role="primary"]:disabled {{ background: {wash}; color: {off}; }}
        QProgressBar {{ background: {wash if colours.is_strong else line}; border: none; border-radius: 3px;
            min-height: 6px; max-height: 6px; }}
        QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
    """
        + colours.is_strong
        * f"""
        QPushButton:checked {{ text-decoration: underline; }}
        QPushButton[role="tool"]:checked, QPushButton[role="segment"]:checked {{ border-color: {accent}; }}
        QPushButton:enabled:focus, QPushButton[role]:enabled:focus {{ background: {text}; color: {base}; }}
        QPushButton[role="card"]:enabled:focus {{ background: {base}; border: 4px solid {accent}; }}
        QTabBar::tab:selected:focus {{ background: {text}; }}
    """
    )


def _each(selectors: str, state: str) -> str:
    return ", ".join(selector + state for selector in selectors.split(", "))
