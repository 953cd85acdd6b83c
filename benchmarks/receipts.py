"""How often `caption --preset receipts` has a receipt's total and date right, and whether `review` tells when not.

python benchmarks/receipts.py [--half tuning] [--list]
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from scoring.metrics import exact_field
from scoring.tasks import HALVES, halves, read_tasks

COLUMNS = {"total": "total", "date": "date", "company": "shop"}  # by a word of the labelled question
# The receipts are Malaysian, so the day is first wherever it can be. Labels are parsed here without the app's code.
DATE_FORMS = (
    "%d %m %y",
    "%d %m %Y",
    "%d %b %y",
    "%d %b %Y",
    "%d %B %Y",
    "%Y %m %d",
    "%m %d %Y",
    "%m %d %y",
    "%b %d %Y",
)
DATE_FORMS_UNMARKED = ("%Y%m%d", "%d%m%Y")


def iso_date(label: str) -> str:
    parts = re.findall(r"\d+|[A-Za-z]+", label)
    for form in DATE_FORMS if len(parts) > 1 else DATE_FORMS_UNMARKED:
        with suppress(ValueError):
            if (day := datetime.strptime(" ".join(parts), form).date()).year in range(1990, 2100):
                return day.isoformat()
    sys.exit(f"The label {label!r} is not a date in a known form.")


def is_right(column: str, cell: str, labels: tuple[str, ...]) -> bool:
    if not cell:
        return False
    if column == "total":
        return Decimal(cell) in {Decimal(re.sub(r"[^-\d.]", "", label)) for label in labels}
    return cell in map(iso_date, labels) if column == "date" else bool(exact_field(cell, labels))


def run_preset(pictures: list[Path]) -> dict[str, dict[str, str]]:
    """Each picture's row, by its file's name."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "receipts.csv")
        command = ["caption", *map(os.fspath, pictures), "--preset", "receipts", "--out", os.fspath(out)]
        subprocess.run([sys.executable, "-m", "desktop_vlm", *command], check=True, stdout=subprocess.DEVNULL)
        with out.open(encoding="utf-8-sig", newline="") as file:
            return {Path(row["image"]).name: row for row in csv.DictReader(file)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--half", choices=HALVES, default=HALVES[1])
    parser.add_argument("--list", action="store_true", help="also show each value that is wrong or in review")
    options = parser.parse_args()
    everything = read_tasks(options.data)
    half_of = halves(everything)
    tasks = [task for task in everything if task.kind == "text" and half_of[task.picture] == options.half]
    rows = run_preset(sorted({task.picture for task in tasks}))
    tally: Counter[tuple[str, bool, bool]] = Counter()
    for task in tasks:
        column = next(column for word, column in COLUMNS.items() if word in task.prompt)
        row = rows[task.picture.name]
        right, in_review = is_right(column, row[column], task.labels), bool(re.search(rf"\b{column}:", row["review"]))
        tally[column, right, in_review] += 1
        if options.list and (in_review or not right):
            print(f"{task.picture.name}: {column} is {row[column]!r}, labelled {task.labels[0]!r}. {row['review']}")
    print(f"\n{len(rows)} receipts, the {options.half} half\n")
    print("| Field | Right | Wrong and not in review | Right but in review |\n|---|---|---|---|")
    for columns in (["total"], ["date"], ["total", "date"], ["shop"]):
        sure, doubted, unnoticed, noticed = (
            sum(tally[column, right, in_review] for column in columns)
            for right in (True, False)
            for in_review in (False, True)
        )
        count = sure + doubted + unnoticed + noticed
        cells = (f"{each} of {count} ({each / count:.0%})" for each in (sure + doubted, unnoticed, doubted))
        print(f"| {' and '.join(columns)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
