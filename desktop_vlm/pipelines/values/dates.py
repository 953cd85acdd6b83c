"""Dates and times, as people print them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from functools import cache

from desktop_vlm.pipelines.values.value import Habits, Order, Value, folded

# Where languages share an abbreviation, the earlier one has it. A slash parts the forms of one name.
_MONTHS = """
january february march april may june july august september october november december
januar/jänner februar/feber märz/maerz/mrz april mai juni juli august september oktober november dezember
janvier février mars avril mai juin juillet août septembre octobre novembre décembre
enero febrero marzo abril mayo junio julio agosto septiembre/setiembre octubre noviembre diciembre
gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro
januari februari maart/mrt april mei juni juli augustus september oktober november december
januari februari mars/marts april maj juni juli augusti september oktober november desember
januari februari mac/maret april mei jun julai ogos/agustus/agt september oktober nopember disember
stycznia/styczeń lutego/luty marca/marzec kwietnia/kwiecień maja czerwca/czerwiec lipca/lipiec sierpnia/sierpień \
września/wrzesień października listopada grudnia/grudzień
ledna února března dubna května června/čvn července/čvc srpna září října listopadu prosince
ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie decembrie
január február március április május június július augusztus szeptember október november december
tammikuuta helmikuuta maaliskuuta huhtikuuta toukokuuta kesäkuuta heinäkuuta elokuuta syyskuuta lokakuuta \
marraskuuta joulukuuta
ocak şubat mart nisan mayis haziran temmuz ağustos eylül ekim kasim aralik
января февраля марта апреля мая/май июня июля августа сентября октября ноября декабря
січня лютого березня квітня травня червня липня серпня вересня жовтня листопада грудня
ιανουαρίου φεβρουαρίου μαρτίου απριλίου μαΐου ιουνίου ιουλίου αυγούστου σεπτεμβρίου οκτωβρίου νοεμβρίου δεκεμβρίου
"""
_WEEKDAYS = """
monday tuesday wednesday thursday friday saturday sunday
montag dienstag mittwoch donnerstag freitag samstag sonntag
lundi mardi mercredi jeudi vendredi samedi dimanche
lunes martes miércoles jueves viernes sábado domingo
lunedì martedì mercoledì giovedì venerdì sabato domenica
maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
"""
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}  # the year before each one's first
_YEARS_AHEAD = 20  # beyond which a year of two digits is of the last century

_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d"
_START = r"(?:(?<!\d)|(?<=\d:\d\d))"  # a reader may lose the space between a date and a time
_END = rf"(?:(?!\d|:\d)|(?={_CLOCK}))"
_YEAR = r"(?:1[89]|20)\d\d"
_NAME = r"(?P<name>[^\W\d_]{3,12})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|[°.]|(?: st| nd| rd| th|o)(?![a-z]))?"
_YEAR_AFTER_NAME = rf"(?P<year>{_YEAR}|['’]?\d\d(?![.,]\d|%)){_END}"
_PATTERNS = (
    rf"(?P<era>{'|'.join(_ERAS)})? ?(?P<year>\d{{1,4}}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일号]?",
    rf"{_START}(?P<year>{_YEAR}) ?(?P<mark>[-/.]) ?(?P<month>\d\d?) ?(?P=mark) ?(?P<day>\d\d?){_END}",
    rf"{_START}(?P<first>\d\d?) ?(?P<mark>[-/.]) ?(?P<second>\d\d?) ?(?P=mark) ?(?P<last>{_YEAR}|\d\d){_END}",
    rf"{_START}(?P<first>\d\d)[-/., ](?P<second>\d\d)[-/.,](?P<last>{_YEAR}){_END}",
    rf"{_START}(?P<first>\d\d)[-/](?P<second>\d\d)[ ](?P<last>{_YEAR}){_END}",
    rf"{_START}(?<!\d[.,]){_DAY}(?: ?day)?[-/ ]{{0,3}}(?:of |de )?{_NAME}[-/, ]{{0,3}}(?:del? )?{_YEAR_AFTER_NAME}",
    rf"(?<![^\W\d_]){_NAME}[-/ ]{{0,2}}{_DAY}(?:[-/, ]{{1,3}}|(?<!\d)|(?={_YEAR}\b)|(?=['’])){_YEAR_AFTER_NAME}",
    rf"{_START}(?P<year>{_YEAR})[-/. ]{{0,2}}{_NAME}[-/ ]?(?P<day>\d\d?)(?![.,]\d){_END}",
)
_HALF = r" ?(?P<half>[ap])\.? ?m(?:\.(?= [a-z])|(?![a-z]))"
_TIMES = (
    rf"(?<![\d:])(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?!\d|[.,]\d\d\b)(?:{_HALF})?",
    rf"(?<![\w.,:])(?P<hour>0?[1-9]|1[0-2])(?:\.(?P<minute>[0-5]\d))?{_HALF}",
    r"(?<![\w.,])(?P<hour>[01]?\d|2[0-3]) ?h ?(?P<minute>[0-5]\d)(?!\w|[.,]\d)",
)


def find_dates(text: str, habits: Habits) -> Iterator[Value]:
    """They may overlap; the earlier found is the better."""
    plain = folded(text)
    for pattern in _PATTERNS:
        search, place = re.compile(pattern).search, 0
        while found := search(plain, place):
            readings = () if _is_in_a_chain(found) else _readings(found, habits)
            if readings:
                start = found.start() + found[0].startswith(" ")
                end = found.end() - found[0].endswith(" ")
                yield Value("date", text[start:end], start, end, readings)
            place = found.end() if readings else found.start() + 1


def find_times(text: str) -> Iterator[Value]:
    plain = folded(text)
    for pattern in _TIMES:
        for found in re.finditer(pattern, plain):
            parts = found.groupdict()
            hour, minute, second = (int(parts.get(name) or 0) for name in ("hour", "minute", "second"))
            if hour > 12 or not hour:
                hours = [hour]
            elif half := parts.get("half"):
                hours = [hour % 12 + 12 * (half == "p")]
            else:
                hours = [hour, (hour + 12) % 24]
            readings = tuple(time(each, minute, second) for each in hours)
            yield Value("time", text[found.start() : found.end()], *found.span(), readings)


def order_shown(value: Value, years: set[int]) -> Order | None:
    """The order of a date in figures that can be read in only one way. `years` are those of the dates in question."""
    found = re.fullmatch(r"(\d\d?)\W+(\d\d?)\W+(\d+)", value.text)
    day = value.value
    if not found or len(value.readings) > 1 or not isinstance(day, date) or day.day == day.month:
        return None
    if len(found[3]) == 2 and all(abs(day.year - year) > 2 for year in years):  # it may be a size, as 10/20/50
        return None
    orders: dict[tuple[int, int], Order] = {(day.day, day.month): "dmy", (day.month, day.day): "mdy"}
    return orders.get((int(found[1]), int(found[2])))


def _is_in_a_chain(found: re.Match[str]) -> bool:
    """As in a version, a network address or a French phone number. A dash may still join a date to its time."""
    if not (mark := found.groupdict().get("mark")):
        return False
    before, after = found.string[max(0, found.start() - 9) : found.start()], found.string[found.end() :][:7]
    is_led = re.search(rf"(?<!:\d)\d{re.escape(mark)}$", before) or (
        mark == "." and re.search(r"\bv(ersion )?$", before)
    )
    return bool(is_led or re.match(rf"{re.escape(mark)}(?!{_CLOCK})\d", after))


def _readings(found: re.Match[str], habits: Habits) -> tuple[date, ...]:
    parts = found.groupdict()
    if "first" in parts:
        return _in_figures(found, habits)
    year = parts["year"].lstrip("'’")
    if name := parts.get("name"):
        month = _numbers_of(_MONTHS).get(name, 0)
        is_terse = len(parts["year"]) == 2 and len(parts["day"]) == 1 and " " in found[0]
        if is_terse and len(name) < 5 and name not in _numbers_of(_MONTHS.split("\n")[1]):  # as "2 set 10"
            return ()
    else:
        month = int(parts["month"])
    if era := parts.get("era"):
        year = str(_ERAS[era] + int(year))
    return _valid(year, month, int(parts["day"]))


def _in_figures(found: re.Match[str], habits: Habits) -> tuple[date, ...]:
    first, second, last = found["first"], found["second"], found["last"]
    if len(last) == 2 and " " in found[0] and found[0].count(" ") % 2 and found["mark"] == ".":  # as "12.05. 20"
        return ()
    by_order: dict[Order, tuple[date, ...]] = {
        "dmy": _valid(last, int(second), int(first)),
        "mdy": _valid(last, int(first), int(second)),
    }
    if len(first) == len(last) == 2 and habits.likely_order == "ymd":
        by_order["ymd"] = _valid(first, int(second), int(last))
    order = habits.order
    if order == "dmy" and not habits.is_order_shown and _is_as_windows_prints(found):
        order = None
    readings = tuple(dict.fromkeys(sum(by_order.values(), by_order.get(habits.likely_order, ()))))
    if len(readings) > 1 and len(agreeing := [day for day in readings if day.weekday() in _weekdays_near(found)]) == 1:
        return (agreeing[0],)
    return (by_order.get(order) if order else None) or readings


def _is_as_windows_prints(found: re.Match[str]) -> bool:
    """As 3/4/2024 1:05:09 PM, which tills that were left on US settings print in any country."""
    return bool(re.match(r"[1-9]\d?/[1-9]\d?/\d{4} ?[1-9]\d?:\d\d:\d\d ?[ap]m", found.string[found.start() :][:24]))


def _weekdays_near(found: re.Match[str]) -> set[int]:
    before = re.search(r"([a-z]+)[., ]*(?:den |le |the )?$", found.string[max(0, found.start() - 20) : found.start()])
    after = re.match(r"[, (]*([a-z]+)", found.string[found.end() :][:20])
    return {_numbers_of(_WEEKDAYS).get(word[1], 0) - 1 for word in (before, after) if word}


def _valid(year: str, month: int, day: int) -> tuple[date, ...]:
    number = int(year)
    if len(year) <= 2:
        number += 2000 if 2000 + number <= date.today().year + _YEARS_AHEAD else 1900
    with suppress(ValueError):
        return (date(number, month, day),) if number >= 1000 else ()
    return ()


@cache
def _numbers_of(languages: str) -> dict[str, int]:
    """Each name, and each start of one with three letters or more, to its number from 1."""
    numbers: dict[str, int] = {}
    for language in folded(languages).splitlines():
        for number, forms in enumerate(language.split(), 1):
            for name in forms.split("/"):
                for length in range(3, len(name) + 1):
                    numbers.setdefault(name[:length], number)
    return numbers
