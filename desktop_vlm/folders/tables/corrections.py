"""What a person types into a field. It is never refused: what is not of the field's type stays, and is pointed out."""

from contextlib import suppress
from datetime import date
from decimal import Decimal

from desktop_vlm.folders.cells import value_of
from desktop_vlm.folders.request import Question
from desktop_vlm.history.job_results import Cell
from desktop_vlm.language import tr
from desktop_vlm.wording import either


def is_currency(question: Question) -> bool:
    return bool(question.field and question.field.type == "text" and question.field.name.casefold() == "currency")


def currency_named(text: str) -> str:
    """Its ISO code. A sign that several countries use, and anything unknown, stays as it is."""
    from desktop_vlm.pipelines.values.currencies import CURRENCIES, code_of  # slow to import

    return next((code_of(each) for each in (text, text.upper()) if each in CURRENCIES), text)


def currency_beside(amount: Decimal, text: str) -> str:
    """That which the text gives this amount, if any."""
    from desktop_vlm.pipelines.values import find_values

    signs = (each.currency for each in find_values(text) if each.currency and amount in each.readings)
    return currency_named(next(signs, ""))


def tidied(question: Question, text: str, currency: str = "") -> str:
    """As the model's answers are written, if it has one reading. A sign goes only if it is the row's `currency`."""
    kind, text = question.field and question.field.type, text.strip()
    if is_currency(question):
        return currency_named(text)
    if kind == "yes-no":
        answers = {"y": "yes", "n": "no", tr("yes").casefold(): "yes", tr("no").casefold(): "no"}
        text = answers.get(text.casefold(), text)
    value = value_of(question, Cell(text, is_edited=True))
    if isinstance(value, Decimal):
        sign = currency_beside(value, text)
        return f"{value:f}" if not sign or (currency and _may_be_same(sign, currency)) else text
    return text.lower() if isinstance(value, bool) else value or ""


def is_of_type(question: Question, cell: Cell) -> bool:
    kind, value = question.field and question.field.type, value_of(question, cell)
    if kind == "date" and isinstance(value, str):
        with suppress(ValueError):
            return date.fromisoformat(value).isoformat() == value
    return kind in (None, "text") or not isinstance(value, str)


def objection(question: Question, cell: Cell, currency: str = "") -> str:
    """Why a person's text needs another look, if it does."""
    if not (cell.is_edited and (field := question.field)):
        return ""
    if is_of_type(question, cell):
        value = value_of(question, cell)
        sign = currency_beside(value, cell.text) if isinstance(value, Decimal) else ""
        if sign and currency and not _may_be_same(sign, currency):
            return tr("This amount is in {typed}, but the row’s currency is {other}.", typed=sign, other=currency)
        return ""
    from desktop_vlm.pipelines.values import find_values

    wanted = {"date": date, "money": Decimal, "number": Decimal}.get(field.type, bool)
    readings = [each for found in find_values(cell.text) if found.text == cell.text for each in found.readings]
    if len(readings) > 1 and all(isinstance(each, wanted) for each in readings):
        return tr("This can mean {readings}. Type the one that you mean.", readings=either([*map(str, readings)]))
    if field.type == "date":
        return tr("This is not a date. Type one such as 2025-03-31 or 31 March 2025.")
    return tr("Type yes or no.") if field.type == "yes-no" else tr("This is not a number. Type one such as 1234.50.")


def _may_be_same(first: str, second: str) -> bool:
    from desktop_vlm.pipelines.values.currencies import CURRENCIES

    return bool({*CURRENCIES.get(first, (first,))} & {*CURRENCIES.get(second, (second,))})
