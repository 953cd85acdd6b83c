"""The review page's keys, and the entries that its menu always has."""

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys, shortcut
from desktop_vlm.ui.folders.review_page import ReviewPage


def bind_keys(page: ReviewPage) -> None:
    shortcut(page, "Ctrl+F", tr("Search"), lambda: _search(page))
    shortcut(page, "Ctrl+H", tr("Find and replace"), page.replace_bar.begin)
    shortcut(page, "F5", tr("Take in new answers, stars and pictures"), page.refresh)
    shortcut(page, "Ctrl+1", tr("Grid"), page.grid_button.click)
    shortcut(page, "Ctrl+2", tr("Table"), page.table_button.click)
    shortcut(page, "Ctrl+3", tr("Show or hide the side pane"), page.tools.pane_button.click)
    shortcut(page, "Ctrl+S", tr("Write files"), page.buttons["write"].click)
    shortcut(page, "Ctrl+Alt+Z", tr("Undo writes"), page.buttons["undo"].click)
    shortcut(page, "Ctrl+E", tr("Export table"), page.buttons["export"].click)
    shortcut(page, "Ctrl+P", tr("Start, pause or resume"), page.header.pause_or_resume)
    shortcut(page, "Ctrl+Shift+X", tr("List the pictures that failed"), page.show_failures)
    add, has_some = page.menu.add, lambda: page.results_model.pictures
    add(
        "open",
        tr("Ask about this picture"),
        lambda: page.results_view.open_current(),
        "Space",
        has_some,
        binds=False,
    )
    add("text", tr("Edit the caption"), lambda: page.results_view.edit_current(), "Return", has_some, binds=False)
    add("text", tr("Copy the caption"), lambda: page.results_view.copy_current(), "Ctrl+C", has_some, binds=False)
    add("select", tr("Select all"), page.selection.choose_all, "Ctrl+A", has_some, binds=False)
    add("undo", tr("Undo"), lambda: step_history(page, back=True), "Ctrl+Z", page.undo_stack.canUndo)
    add("undo", tr("Redo"), lambda: step_history(page, back=False), "Ctrl+Shift+Z Ctrl+Y", page.undo_stack.canRedo)
    own: dict[str, str] = {
        "Return F2": tr("Edit the caption"),
        "Space": tr("Open the picture in a conversation"),
        "Ctrl+C": tr("Copy the caption"),
        "Home End": tr("First or last picture"),
        "Ctrl+A": tr("Select all the pictures on show"),
        "Shift+Left Shift+Right Shift+Up Shift+Down": tr("Select several pictures"),
        "Ctrl+Left Ctrl+Right Ctrl+Up Ctrl+Down": tr("Move, and keep the selection"),
        "Ctrl+Space": tr("Select or unselect this picture"),
        "1 2 3 4 5": tr("Give the selected pictures stars"),
        "0": tr("Take their stars away"),
        "Del": tr("Leave the selected pictures out, or take them back in"),
        "Menu Shift+F10": tr("The menu of the selected pictures"),
        "Tab": tr("While editing: save, and edit the next"),
        "Shift+Return": tr("While editing: start a new line"),
        "Esc": tr("Cancel the edit, or clear the selection or the search"),
    }
    note_keys(page, own)


def step_history(page: ReviewPage, back: bool) -> None:
    page.end_edit()
    stack = page.undo_stack
    if not (stack.canUndo() if back else stack.canRedo()):  # what was being typed has just taken its place
        return
    said = tr("Undone: {edit}", edit=stack.undoText()) if back else tr("Redone: {edit}", edit=stack.redoText())
    stack.undo() if back else stack.redo()
    announce(page, said)


def _search(page: ReviewPage) -> None:
    page.filter_bar.search.setFocus()
    page.filter_bar.search.selectAll()
