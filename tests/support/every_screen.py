"""Every screen and dialog of the window, one after another."""

import pytest
from PIL import Image
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from desktop_vlm.engine.bugs import Bug
from desktop_vlm.errors import AccessRefused
from desktop_vlm.progress import Progress
from desktop_vlm.ui.accessibility.shortcuts import commands
from desktop_vlm.ui.folders.job_actions import Report
from desktop_vlm.ui.folders.workbench.mask_dialog import MaskDialog
from desktop_vlm.ui.models.gate_dialog import GateDialog
from desktop_vlm.ui.system.crash_dialog import CrashDialog
from desktop_vlm.ui.window.about import Licences
from tests.support import letters, pictures
from tests.support.camera import Cameras
from tests.support.folder_window import when_asked
from tests.support.window import PATIENCE


def visit_every_screen(qtbot, window, model, folder, visit):
    """From a window on its first run. `visit` is given the name and the window of each, while it has the keyboard."""

    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def see(name, shown=window):
        shown.activateWindow()
        until(shown.isActiveWindow)
        until(lambda: not window.library._listing.is_busy)  # a page's Get button comes with the list of models
        for _ in range(3):
            QApplication.processEvents()
        for _ in range(6):  # a text may have come just now, and each layout that changes asks the one around it to
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        visit(name, shown)

    def press(keys):
        menus = [top.menu() for top in window.menuBar().actions()]
        next(each for menu in menus for each in commands(menu) if each.shortcut().toString() == keys).trigger()

    def dialog(name, opening, is_ready=lambda _: True, pages=lambda _: [""]):
        def look(shown):
            try:
                until(lambda: is_ready(shown))
                for page in pages(shown):
                    see(f"{name} {page}".strip(), shown)
            finally:
                seen.append(shown.close())

        seen = []
        when_asked(look)
        press(opening) if isinstance(opening, str) else opening()
        until(lambda: seen)

    def sections(settings):
        for place in range(settings.tabs.count()):
            settings.tabs.setCurrentIndex(place)
            yield str(place + 1)

    see("welcome")
    press("Ctrl+V")
    see("welcome, with a message")

    def stages(sheet):
        yield ""
        sheet.show_progress(Progress("download", 10**8, 10**9))
        yield "downloading"

    dialog("first run", window.welcome.cards["ask"].click, pages=stages)
    press("Ctrl+/")
    see("guide", window.help.guide)
    window.help.guide.close()
    dialog(
        "gate", GateDialog(window, window.model_controller.place, AccessRefused("It was refused.", "", "licence")).open
    )
    dialog("crash", (crash := CrashDialog("Something went wrong", Bug("A trace", "A message"))).show)
    crash.deleteLater()
    dialog("report", Report(window, "1 edit could not be saved", "The disk is full.", ["A boat."], "Close").open)
    dialog("licences", Licences(window, folder).open)
    window.library.set_listed(model, True)
    window.model_actions.use(model)
    until(window.chat_panel.isVisible)
    see("no picture")
    with pytest.MonkeyPatch.context() as patch:
        cameras = Cameras(patch)
        dialog("no camera", "Ctrl+Shift+K", lambda shown: shown.fault.isVisible())
        cameras.names["usb"] = "1080p"
        cameras.show(Image.new("RGB", (64, 48)))
        dialog("camera", "Ctrl+Shift+K", lambda shown: shown.hint.property("role") == "doubtHint")

    folder.mkdir()
    files = [pictures.saved(pictures.noise(seed, (300, 200)), folder / f"{seed}.png") for seed in range(3)]
    window.open_pictures(files[:2])
    window.chat_panel.describe()
    until(lambda: window.chat_panel.last_spoken())
    see("conversation")
    press("Ctrl+E")
    press("Ctrl+U")
    see("editing, with a strip of pictures")
    press("Esc")
    press("Ctrl+Shift+W")
    (where := window.workspace.where_bar).field.setText("the cat")
    where.show_button.click()
    until(lambda: not where.task_queue.is_busy)
    see("show me where, with an offer")
    where.leave()
    window.offer_button.parent().dismiss_button.click()
    press("Ctrl+H")
    until(window.workspace.history.list.count)
    see("history")
    dialog("delete", "Ctrl+Shift+D")
    press("Ctrl+H")
    dialog("prompts", "Ctrl+Shift+P")
    dialog("keys", "F1")
    dialog("onnx", "Ctrl+Shift+F2")
    dialog("about", "Shift+F1")
    dialog("settings", "Ctrl+,", pages=sections)
    window.open_pictures([letters.pdf(folder.parent / "pages.pdf")])
    until(lambda: "pages.pdf" in window.image_panel.pictures[0].picture.name)
    window.chat_panel.box.put("What is the amount due?")
    window.chat_panel.box.submitted.emit()
    until(lambda: "Amount due" in window.chat_panel.last_spoken() and not window.chat_panel.opening)
    press("Ctrl+F")
    (tools := window.workspace.text_tools).find_bar.field.setText("Kettle")
    until(lambda: tools.table_button.isVisible() and tools.find_bar.count.text() == "Match 1 of 1.")
    until(lambda: not window.workspace.page_reader.status)
    see("pdf, with evidence and Find")

    press("Ctrl+L")
    until(lambda: model.key in window.models.cards)
    see("models")
    dialog("hub id", window.models.buttons["add_hub_id"].click)
    dialog("token", window.models.buttons["token"].click)

    setup, review = window.folders.setup, window.folders.review
    window.show_folders([folder])
    until(setup.folder.chat_button.isVisible)
    see("the four jobs")
    setup.form.more_button.click()
    setup.form.questions.add_button.click()
    setup.focusWidget().setText("Is it red?")
    see("folder")
    dialog("new prompt", setup.form.styles.new_button.click)
    setup.start_button.click()
    until(lambda: review.progress.text().startswith("Finished"))
    see("grid")
    review.table_button.click()
    review.replace_button.click()
    see("table")
    dialog("write", review.buttons["write"].click, lambda shown: shown.write_button.isEnabled())
    dialog("masks", MaskDialog(review, review.results_model.job, review.results_model.pictures).open)
    press("Ctrl+J")
    until(setup.recent.controls)
    see("jobs")
