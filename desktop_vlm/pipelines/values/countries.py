"""Where a page is from, as far as that settles how it prints dates and figures."""

import re
from collections import Counter
from dataclasses import dataclass

from desktop_vlm.pipelines.values.currencies import CURRENCIES
from desktop_vlm.pipelines.values.value import Order, folded

US_STATES = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]|W[AIVY]"
)


@dataclass(frozen=True)
class Custom:
    currency: str
    order: Order | None  # None where several are in use
    decimal_mark: str


# Addresses, taxes, kinds of company, domains and dialling codes. Capitals count, but inside (?i:...).
_COUNTRIES = {
    Custom("MYR", "dmy", "."): (
        r"(?i:sdn\W{0,2}bhd|malaysia|selangor|kuala ?lumpur|johor|penang|\bperak\b|melaka|sarawak|\bsabah\b|pahang"
        r"|petaling|shah ?alam|\btaman\b|\bjalan|\bbhd\b|gst ?summary|gst ?id\b|\.com\.my\b|\+60)"
    ),
    Custom("GBP", "dmy", "."): (
        r"\b[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}\b|\.(?:co|org|gov|nhs)\.uk\b|\+44"
        r"|(?i:united kingdom)|\bGB ?\d{3}"
    ),
    Custom("USD", "mdy", "."): (
        rf"[A-Za-z][,.]? ?(?<![A-Z])(?:{US_STATES})[,.]?\s?\d{{5}}(?:-\d{{4}})?(?![\w.,])"
        r"|\bU\.?S\.?A\b|(?i:united states)"
    ),
    Custom("CAD", None, ""): r"\b[ABCEGHJ-NPRSTVXY]\d[A-Z] ?\d[A-Z]\d\b|\b(?:HST|PST|TVQ|TPS)\b|\.ca\b|Canada(?! Dry)",
    Custom("AUD", "dmy", "."): r"\bA\.?B\.?N\W{0,3}\d\d|(?i:\bpty\b|\.com\.au\b)|\+61|\b(?:NSW|VIC|QLD|TAS) \d{4}\b",
    Custom("NZD", "dmy", "."): r"(?i:\.co\.nz\b|new zealand|auckland)|\+64",
    Custom("SGD", "dmy", "."): r"(?i:singapore ?\(?\d{6}|\bpte\b|\.com\.sg\b)|\bUEN\b|\+65",
    Custom("HKD", "dmy", "."): r"(?i:hong kong|kowloon|\.com\.hk\b)|\+852",
    Custom("INR", "dmy", "."): r"\b(?:GSTIN|[CS]GST|FSSAI)\b|(?i:\bpvt\b)|\+91",
    Custom("IDR", "dmy", ""): r"\b(?:NPWP|PPN|PB1)\b|(?i:jakarta|surabaya|bandung|\.co\.id\b|\bjl\. |kembalian)|\+62",
    Custom("ZAR", None, ""): r"(?i:\.co\.za\b|south africa|\(pty\))|\+27",
    Custom("PHP", "mdy", "."): r"(?i:philippines|manila|quezon|vatable sales|\.com\.ph\b)|\+63",
    Custom("CHF", "dmy", "."): r"\bCHE-?\d{3}|\.ch\b|\+41",
    Custom(
        "EUR", "dmy", ""
    ): r"\b(?:DE|FR|IT|NL|ES|BE|ATU|IE|PT) ?\d{7,}|\b(?:SIRET|GmbH)\b|\+(?:3[1-49]|4[39]|35[13])",
    Custom("SEK", "ymd", ","): r"(?i:\bkvitto\b|att betala|sverige|stockholm)|\.se\b|\+46",
    Custom("NOK", "dmy", ","): r"\bMVA\b|(?i:\bnorge\b|\boslo\b)|\+47",
    Custom("DKK", "dmy", ","): r"\bCVR\b|(?i:danmark|københavn)|\.dk\b|\+45",
    Custom("JPY", "ymd", "."): r"[\u3041-\u30fa]{2}|領収|消費税",
    Custom("CNY", "ymd", "."): r"发票|合计|谢谢惠顾|人民币|\+86",
    Custom("KRW", "ymd", "."): r"[\uac00-\ud7a3]{2}",
    Custom("BRL", "dmy", ","): r"\bCNPJ\b|\.com\.br\b",
    Custom("MXN", "dmy", "."): r"\bR\.?F\.?C\W{1,3}[A-Z]{3,4}\d{6}|(?i:\bde c\.? ?v\b|\.com\.mx\b)",
}
_BY_CURRENCY = (
    {code: Custom(code, "dmy", ",") for code in ("PLN", "CZK", "RON", "RUB", "UAH", "TRY", "VND", "ARS", "CLP", "COP")}
    | {code: Custom(code, "dmy", ".") for code in ("THB", "ILS", "AED", "NGN", "KES", "EGP", "PKR")}
    | {code: Custom(code, "ymd", "") for code in ("HUF", "TWD")}
    | {custom.currency: custom for custom in _COUNTRIES if custom.currency != "USD"}  # dollars are billed everywhere
)
# Common words that English lacks, in languages that put the day first.
_LANGUAGES = {
    ",": """und der das fur mit von rechnung datum summe betrag mwst vielen dank ihren strasse gesamt les des pour vous
        votre merci facture tva ttc montant avec della grazie fattura totale importo scontrino het een voor bedankt btw
        totaal factuur bedrag obrigado fatura nao voce razem kwota dziekujemy sprzedaz celkem yhteensa""",
    "": "fecha gracias factura importe por los las usted efectivo cambio iva tarikh jumlah terima kasih tunai tanggal",
}
_ENGLISH = frozenset(
    {"the", "and", "you", "your", "for", "with", "thank", "amount", "invoice", "number", "please", "of"}
)


def custom_of(text: str) -> Custom:
    """Where the signs of two countries disagree and neither has many more, only what they share holds."""
    votes = Counter({custom: len(set(re.findall(signs, text))) for custom, signs in _COUNTRIES.items()})
    for sign in signs_in(text):
        if len(codes := CURRENCIES[sign]) == 1 and codes[0] in _BY_CURRENCY:
            votes[_BY_CURRENCY[codes[0]]] += 1
    most = max(votes.values())
    if not most:
        return _by_language(text)
    first, *rivals = [custom for custom, count in votes.most_common() if count * 2 > most]
    return Custom(
        "" if rivals else first.currency,
        first.order if all(each.order == first.order for each in rivals) else None,
        (first.decimal_mark if all(each.decimal_mark == first.decimal_mark for each in rivals) else "")
        or _by_language(text).decimal_mark,
    )


def signs_in(text: str) -> Counter[str]:
    """Currencies' signs and codes, with or without an amount: "Total (RM)" has one. Those like words need a figure."""
    signs: Counter[str] = Counter()
    for found in re.finditer(r"[A-Z]{0,2}\$|[^\W\d_]+|[^\w\s]", text):
        if found[0] in CURRENCIES:
            before, after = text[max(0, found.start() - 5) : found.start()], text[found.end() :][:12]
            is_priced = re.search(r"\d[.,]\d\d ?$", before) or re.match(r"\.? ?\d+[.,]\d\d", after)
            if is_priced or found[0] not in ("Fr", "Ft", "TL", "lei", "TRY", "RON", "RUB", "COP", "Rm", "RP", "Euro"):
                signs[found[0]] += 1
    return signs


def _by_language(text: str) -> Custom:
    words = set(re.findall(r"[a-z]+", folded(text)))
    english = len(words & _ENGLISH)
    count, mark = max((len(words.intersection(common.split())), mark) for mark, common in _LANGUAGES.items())
    if count >= 2 and count > english:
        return Custom("", "dmy", mark)
    return Custom("", None, "." if english else "")
