"""The name of the company that issued a receipt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from desktop_vlm.language import tr
from desktop_vlm.pipelines.found import Cell, Found, Row
from desktop_vlm.pipelines.receipts.vocabulary import meaning_of
from desktop_vlm.pipelines.values import folded
from desktop_vlm.pipelines.values.countries import US_STATES

# All but the postcodes are sought in folded text.
_SDN_BHD = r"s[do0][nhm](?P<gap>\W{0,3})[b8][hn][do0]"  # as readers spell it
_LEGAL_FORM = re.compile(
    rf"(?:{_SDN_BHD}|berhad|gmbh(?: ?& ?co\.? ?(?:kg|ohg))?|ltda?|llc|sarl|\b(?:bhd|s/b|plt|l\.l\.c"
    r"|llp|plc))(?![a-z])\.?"
    r"|(?<=..)\b(?:limited|sb|inc|corp|corporation|ohg|ag|kg|e\.k|ug|s\.a\.r\.l|sas|s\.a\.s|eurl"
    r"|s\.? ?r\.? ?l|s\.p\.a|snc"
    r"|s\.n\.c|s\.l\.u|s\.l|s\.a\.u|s\.a|b\.?v|n\.v|v\.o\.f|lda|ab|a/s|aps|oy|kft|s\.r\.o|sp\.? ?z ?o\.? ?o|tbk)"
    r"(?![a-z]|\.? [a-z]{3})\.?|有限公司|(?<=.)株式会社"
)
_TRADES = """
enterprise enterprises trading hardware restaurant restaurants restoran restaurante ristorante trattoria pizzeria cafe
coffee bakery bakeries backerei boulangerie store stores shop mart market supermarket supermarche supermercado
hypermarket pasaraya kedai syarikat perniagaan pharmacy farmasi pharmacie farmacia apotheke stationery stationers books
bookstore bookshop book hotel grill kitchen bistro diner deli services service motor motors auto electrical electric
electronics engineering marketing industries holdings group company co international retail food foods beverage seafood
cuisine centre center supplies supply machinery timber furniture florist gift gifts confectionery catering corner house
station petrol clinic grocer grocery wholesale ventures resources solutions sons brothers bros parking and the m
malaysia
"""
_TITLE = re.compile(
    r"(?:(?:simplified|official|original|duplicate|customer|merchant|sales?|cash|tax|vat|gst|guest|pro ?forma|your"
    r"|payment|invoice|receipt|bill|copy|check|statement|of account|reprint|credit note|order|paid|posted|page|rechnung"
    r"|quittung|kassenbon|kassenbeleg|beleg|kundenbeleg|facture|factura|simplificada|ticket|de caisse|fattura|scontrino"
    r"|documento|commerciale|factuur|kassabon|kvitto|recibo|resit|invois|cukai|paragon|fiskalny|領収[書証])[\W\d]*)+"
)
_IN_TITLE = r"^your |\bstatement\b|invoice|receipt|rechnung|factur[ae]\b|fattura|factuur|\bcopy\b"
_OTHER_LABEL = re.compile(rf"{_IN_TITLE}|^(?:date|time)$|\b(?:no|nr|id|reg|gst|vat|abn)\b\W*\w*\d{{3}}")
_GREETING = re.compile(
    r"thank|welcome|willkommen|vielen dank|bienven|benvenut|welkom|merci|gracias|grazie|selamat|terima kasih|please"
    r"|feedback|survey|chance to|\bsave money|open (?:daily|\d)|opening hours|licensee|formerly|franchis"
    r"|member of|subsidiary"
)
_LEAD = re.compile(
    r"[^\w(&]*(?:(?:welcome to|thank ?(?:you|s) for \w+ (?:at|with)|(?:herzlich )?willkommen (?:bei"
    r"|im )|bienvenue (?:chez|a )"
    r"|bienvenidos? a |welkom bij|selamat datang ke|(?:owned|operated|managed|issued|sold|dimiliki) ?(?:by|oleh))\W*"
    r"|(?:from|seller|vendor|supplier|merchant|company(?: name)?) ?: ?)?"
)
_ADDRESSEE = re.compile(
    r"\W*(?:(?:bill(?:ed)?|ship(?:ped)?|sold|deliver(?:ed)?|invoiced?|issued) ?to\b|(?:to|attn|customer|client|cliente"
    r"|kunde|buyer|kepada|for) ?(?::|$)|m/s\b|messrs|facture a|facturar a|rechnungs(?:empfanger|adresse)|herrn?\b"
    r"|frau\b)"
)
_CONTACT = re.compile(r"\b(?:tel|fax|phone|ph|h/?p|e-?mail)\b\W*[\d(+]|\btel\W|www\.|https?:|\w@\w|\.com\b")
_STREET = re.compile(
    r"\b(?:jalan|jln|lorong|taman|tmn|persiaran|lebuh|bandar|kawasan|lot|level|floor|suite|unit|p\.? ?o\.? box)\b|jalan"
    r"|^no\W{0,2}\d|^(?:rue|avenue|calle|avda|via|viale|piazza|rua|ul|jl)\b.*\d|(?:strasse|str\."
    r"|weg|platz|straat|gatan?|vej) ?\d"
    r"|^\d+\w?[, ].*\b(?:street|st|road|rd|avenue|ave|blvd|drive|dr|lane|ln|way|hwy|highway|place|square|rue|bd)\b"
)
_POSTCODE = re.compile(
    rf"^\d{{4,5}},? ?[A-Z]|\b(?:{US_STATES}),? \d{{5}}\b|\b[A-Z]{{1,2}}\d[A-Z\d]? \d[A-Z]{{2}}\b|, ?\d{{5}}\b"
)
_NUMBER = r"(?:[a-z]{0,3} ?\d{5,12}(?: ?-? ?[a-z0-9])?)"
_REGISTERED = r"(?:co(?:mpany)?|reg(?:istration)?|roc|br|ssm|no)"
_REGISTRATION = re.compile(rf"[(<\[]? ?(?:{_REGISTERED}\W{{0,3}}){{0,3}}{_NUMBER} ?(?:[)>\]]|$)")
_HAN = "[\u4e00-\u9fff]"
_HEADING_ROWS = 14
_LEGIBLE = 0.6  # lower than for figures: of many letters, one is often in doubt only as to its case


@dataclass(frozen=True)
class _Name:
    row: Row
    cell: Cell
    place: int
    start: int  # in its cell
    end: int
    size: float  # beside the page's usual print

    @property
    def text(self) -> str:
        return self.cell.text[self.start : self.end]

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W_]+", folded(self.text))


def find_shop(rows: Sequence[Row], first_amount: int) -> Found[str] | None:
    """`first_amount` is the place of the first row with a price."""
    rows = [row for row in rows if row.page is rows[0].page]
    heading = rows[: min(_HEADING_ROWS, max(first_amount, 1))]
    names = [name for place, row in enumerate(heading) for cell in row.cells if (name := _name_in(rows, place, cell))]
    scores = {name: _score(name, rows, names[0].place) for name in names}
    best = max(scores, key=scores.__getitem__, default=None)
    if not best or scores[best] < 1:  # a letterhead may be only a logo, with the name at the foot
        foot = [_name_in(rows, place, cell) for place in range(len(rows))[-5:] for cell in rows[place].cells]
        best = next((name for name in foot if name and _LEGAL_FORM.search(folded(name.text))), best)
    if not best:
        return None
    parts = _whole_name(best, names)
    text = " ".join(part.text for part in parts)
    text = _mended(text) if best.row.page.source == "ocr" else text
    spans = [(part.row, part.cell.start + part.start, part.cell.start + part.end) for part in parts]
    is_unclear = any(row.confidence(start, end) < _LEGIBLE for row, start, end in spans)
    doubts = [tr("“{words}” is hard to read.", words=text)] if is_unclear or re.search(r"[_|~^\\]", text) else []
    is_marked = bool(_LEGAL_FORM.search(folded(text))) or scores.get(best, 0) >= 4
    rivals = [name for name in names if name not in parts and scores[name] > scores.get(best, 9) - 0.7]
    if rivals and not set(rivals[0].words) <= set(best.words):
        doubts.append(tr("The shop could be “{first}” or “{second}”.", first=text, second=rivals[0].text))
    elif scores.get(best, 9) < 0.5:
        doubts.append(tr("“{words}” may not be the shop’s name.", words=text))
    lines = tuple(part.cell.line for part in parts)
    return Found(text, text, best.row.page, lines, "labelled" if is_marked else "guessed", tuple(doubts))


def _name_in(rows: Sequence[Row], place: int, cell: Cell) -> _Name | None:
    """The part of a line that could be a company's name."""
    plain = folded(cell.text)
    lead = _LEAD.match(plain)
    start, end = lead.end() if lead else 0, len(plain)
    if second := re.match(rf"{_HAN}+\W*(?=[a-z].{{7}})", plain[start:]):  # the same name in two scripts
        start += second.end()
    if forms := list(_LEGAL_FORM.finditer(plain, start)):
        end = forms[-1].end()
    elif (number := _REGISTRATION.search(plain, start)) and re.search(r"^[(<\[]|\d\W*[a-z]", number[0]):
        end = number.start()
    elif separator := re.search(r" [·•|] | ?# ?\d+$", plain):
        end = separator.start()
    end = start + len(plain[start:end].rstrip(" *-=~_,:!#"))
    name = plain[start:end]
    letters = sum(map(str.isalpha, name))
    if letters < 2 or letters < 0.4 * len(name) or _TITLE.fullmatch(name) or _GREETING.search(name):
        return None
    if ":" in name or _is_addressee(rows, place, cell) or (_CONTACT.search(name) and place):
        return None
    has_value = any(
        cell.start + start <= each.start < cell.start + end and each.kind in ("date", "time", "phone", "money")
        for each in rows[place].values
    )
    if not forms and (has_value or _is_label(name) or _is_address(cell.text[start:end])):
        return None
    heights = sorted(each.height for row in rows for each in row.cells)
    return _Name(rows[place], cell, place, start, end, cell.height / max(heights[len(heights) // 2], 1e-6))


def _is_label(plain: str) -> bool:
    meaning = meaning_of(plain)
    is_of_amounts = meaning.share > 0.9 and meaning.has("total", "count", "heading", "amount", "tax", "sub", "paid")
    return is_of_amounts or bool(_OTHER_LABEL.search(plain))


def _is_address(text: str) -> bool:
    street = _STREET.search(re.sub(r"\(.*?(\)|$)", "", folded(text)))
    return bool((street and (not street.start() or re.search(r"[\d,]", text))) or _POSTCODE.search(text))


def _is_addressee(rows: Sequence[Row], place: int, cell: Cell) -> bool:
    left = [each for each in rows[place].cells if each.start < cell.start][-1:]
    above = [each for row in rows[max(0, place - 2) : place] for each in row.cells if each.overlap(cell) > 0.3]
    beside = [each for each in left if cell.left - each.right < 0.15 and len(each.text) < 16]
    return any(_ADDRESSEE.match(folded(each.text)) for each in (cell, *beside, *above))


def _score(name: _Name, rows: Sequence[Row], first: int) -> float:
    """`first` is the place of the first row that could be the name."""
    plain, cell = folded(name.text), name.cell
    above = [each.text for row in rows[first : name.place] for each in row.cells if each.overlap(cell) > 0.2]
    below = [
        each.text for row in rows[name.place + 1 : name.place + 4] for each in row.cells if each.overlap(cell) > 0.2
    ]
    letters = sum(map(str.isalpha, plain))
    score = 1.5 - 0.3 * (name.place - first) - 0.1 * first + 2 * min(max(name.size - 1, -0.3), 0.8)
    score += 5 * bool(_LEGAL_FORM.search(plain)) + bool(set(name.words) & _trades() - {"and", "the", "m"})
    rest = folded(cell.text[name.end :])
    if _REGISTRATION.search(rest) or (below and _REGISTRATION.fullmatch(folded(below[0]))):
        score += 2.5
    score += 0.7 * any(_is_address(text) or _CONTACT.search(folded(text)) for text in below[:2])
    score += 2 * (name.start > 3)  # "Welcome to", "Sold by"
    domains = "".join(folded(row.text) for row in rows if _CONTACT.search(folded(row.text)))
    score += letters > 3 and "".join(name.words)[:8] in domains
    if any(_is_address(text) or _CONTACT.search(folded(text)) for text in above):  # the issuer has been named
        score -= 4.5 + 2.5 * any(re.search(_IN_TITLE, folded(text)) for text in above)
    score -= 2.5 * (name.text.islower() and not _LEGAL_FORM.search(plain))  # as a name written on by hand is read
    score -= 3 * bool(re.match(_HAN, plain) and sum(row.text.isascii() for row in rows) > 0.7 * len(rows))
    score -= 3 * max(0, 0.9 - name.row.confidence(cell.start + name.start, cell.start + name.end))
    return score - (letters < 4) - 2 * (name.text[0] in "(&") - 2 * (len(name.words) > 8)


def _whole_name(best: _Name, names: list[_Name]) -> list[_Name]:
    """With the lines beside, above and below it over which it runs."""
    parts = [best]
    for name in reversed(names[: names.index(best)] if best in names else []):
        if len(parts) < 3 and _runs_on(name, parts[0], " ".join(part.text for part in parts)):
            parts.insert(0, name)
    for name in names[names.index(best) + 1 :] if best in names else []:
        if len(parts) < 3 and _runs_on(parts[-1], name, name.text):
            parts.append(name)
    return parts


def _runs_on(first: _Name, second: _Name, rest: str) -> bool:
    one, other = first.cell, second.cell
    is_alike = 0.7 < one.height / max(other.height, 1e-6) < 1.4 and first.text.isupper() == second.text.isupper()
    is_open = first.end >= len(one.text.rstrip(" *-,")) and not _LEGAL_FORM.search(folded(first.text))
    if not is_open or second.start > 1 or first.text.islower() != second.text.islower():
        return False
    if first.place == second.place:
        return is_alike and 0 <= other.start - one.end <= 1 and other.left - one.right < 0.1
    if other.middle - one.middle > 2.2 * max(one.height, other.height) or one.overlap(other) < 0.3:
        return False
    is_broken = first.text.count("(") > first.text.count(")") or first.words[-1] in ("and", "of", "de", "sdn", "pte")
    if is_broken or first.text.endswith("&") or rest.startswith("&"):
        return True
    plain = folded(rest)
    has_form = bool(_LEGAL_FORM.search(plain))
    own = set(re.findall(r"[^\W_]+", re.sub(r"\(.*?\)", "", _LEGAL_FORM.sub("", plain))))
    if not own:
        return has_form
    if own & set(first.words) - {"the", "and"} or second.place - first.place > 1:
        return False
    is_wrapped = has_form and len(first.text) > max(len(second.text), 17) and len(own - _trades()) == 1
    is_one_heading = not has_form and min(first.size, second.size) > 1.3 and abs(first.size / second.size - 1) < 0.12
    return is_alike and (own <= _trades() or is_wrapped or is_one_heading)


def _mended(name: str) -> str:
    """Of a reader's slips that no name would have."""
    name = re.sub(r"(?<=[A-Z]{2})0(?=[A-Z])|(?<=[A-Z])0(?=[A-Z]{2})", "O", name)
    if form := re.search(rf"(?i){_SDN_BHD}(?=\.?$)", name):
        spelled = f"Sdn{form['gap'].replace(',', '.')}Bhd"
        name = name[: form.start()] + (spelled.upper() if form[0].isupper() else spelled) + name[form.end() :]
    return name


def _trades() -> set[str]:
    return set(_TRADES.split())
