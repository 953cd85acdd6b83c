"""What `caption` says while its job runs."""

import os
from collections import defaultdict
from pathlib import Path

from desktop_vlm.cli.answers import json_fields
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.folders.cells import answer_of, as_json, value_of
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.request import JobRequest
from desktop_vlm.folders.running import Answered, Begun, Event, Pace, Piece, Step
from desktop_vlm.history.job_results import Row
from desktop_vlm.progress import Progress
from desktop_vlm.types import CUT_SHORT
from desktop_vlm.wording import plural, shown


class JobReport:
    def __init__(self, terminal: Terminal, request: JobRequest, writing: WriteOptions | None, is_json: bool) -> None:
        self._terminal, self._request, self._writing, self._is_json = terminal, request, writing, is_json
        self._is_printing = not writing and not is_json
        self._is_several = len(request.paths) > 1 or os.path.isdir(request.paths[0])  # noqa: PTH112  (never raises)
        self._is_streaming = False
        self._reported: set[str] = set()  # a read-only folder is every picture's fault, and is reported once
        self._written: set[Path] = set()
        self._pictures: defaultdict[str, set[int]] = defaultdict(set)  # by what became of them

    def take(self, event: Event) -> None:
        match event:
            case Begun(pace, resumed):
                if resumed:
                    self._terminal.print_message(
                        f"Resuming: {resumed:,} of {plural(pace.total, 'picture')} answered before."
                    )
                self._show(pace)
            case Piece(row, question, text) if self._is_printing:
                self._terminal.write(text if self._is_streaming else self._label(row, question) + text)
                self._is_streaming = True
            case Answered():
                self._answered(event)
            case Step(row, pace):
                if row.state == "failed":
                    self._is_streaming = False
                    self._failed(row.id, row.name, row.error)
                self._show(pace)
            case Change():
                self._changed(event)

    def finish(self, left_out: LeftOut) -> int:
        """Gives the exit status."""
        count = {name: len(ids) for name, ids in self._pictures.items()}
        lines = []
        if self._writing:
            pictures, files = plural(count.get("answered", 0), "picture"), plural(len(self._written), "file")
            where = "The column `review` says why." if self._writing.table else "The window shows those first."
            lines = [f"Answered {pictures} and wrote {files}."]
            for name, words in (
                ("kept", "With text already, which was kept: {:,}. --existing append or replace changes that."),
                ("doubtful", f"Doubtful: {{:,}}. {where}"),
                ("cut off", "Cut off before their end: {:,}. Check them, or raise --max-tokens."),
                ("failed", "Failed: {:,}."),
            ):
                lines += [words.format(count[name])] if name in count else []
            if self._written:
                lines.append("`desktop-vlm undo` takes the writes back.")
        elif self._is_several:
            self._terminal.write("")  # which clears the progress line
        for line in (*lines, *left_out.sentences()):
            self._terminal.print_message(line)
        return int("failed" in count)

    def _answered(self, event: Answered) -> None:
        row, cell = event.row, event.cell
        self._pictures["answered"].add(row.id)
        if cell.is_doubtful:
            self._pictures["doubtful"].add(row.id)
        if cell.is_cut_off:
            self._pictures["cut off"].add(row.id)
        if self._is_json:
            self._terminal.write_json(self._fields(event))
        elif self._is_printing:
            self._terminal.write("\n" if self._is_streaming else f"{self._label(row, event.question)}{cell.text}\n")
            self._is_streaming = False
            if not cell.text and self._request.questions[event.question].style == "text":
                self._terminal.print_message(f"No text was read in {shown(row.name)}.")
            for doubt in cell.doubts or ["The model is unsure of this."] * cell.is_doubtful:
                self._terminal.print_message(doubt)
        if cell.is_cut_off and (self._writing or self._is_printing):
            self._terminal.print_message(f"{row.name}: " * bool(self._writing) + CUT_SHORT[cell.stop])
        for notice in cell.details.get("notices", ()):
            if not self._writing:
                self._terminal.print_message(notice)
            elif notice not in self._reported:  # thousands alike would only hide the faults
                self._reported.add(notice)
                self._terminal.print_message(f"{row.name}: {notice} This is told only once.")

    def _fields(self, event: Answered) -> dict[str, object]:
        question = self._request.questions[event.question]
        fields = json_fields(event.row.name, answer_of(question.text, event.cell))
        typed = (
            {"field": question.field.name, "answer": as_json(value_of(question, event.cell))} if question.field else {}
        )
        return fields | typed

    def _changed(self, change: Change) -> None:
        if change.is_write:
            self._written.add(change.path)
        elif change.outcome == "failed":
            self._failed(change.picture, change.name, change.message)
        elif change.had_text:
            self._pictures["kept"].add(change.picture)
        elif change.message:
            self._print_once(change.message)

    def _failed(self, picture: int, name: str, message: str) -> None:
        if self._is_json and picture not in self._pictures["failed"]:
            self._terminal.write_json({"image": name, "error": message})
        self._pictures["failed"].add(picture)
        self._print_once(message)

    def _print_once(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self._terminal.print_message(message)

    def _show(self, pace: Pace) -> None:
        if self._is_several and pace.done < pace.total:
            self._terminal.progress(Progress("job", pace.done, pace.total, str(pace)))

    def _label(self, row: Row, question: int) -> str:
        asked, count = self._request.questions[question], len(self._request.questions)
        labels = [row.name] * self._is_several + [asked.field.name if asked.field else asked.text] * (count > 1)
        return "".join(f"{shown(label)}: " for label in labels)
