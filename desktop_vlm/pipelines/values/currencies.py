"""Currencies' signs and codes."""

# ISO 4217, without the codes that are also everyday words (ALL, TOP, CUP, PEN, and BHD, which ends companies' names).
_CODES = """
AED ARS AUD BDT BGN BND BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JOD JPY KES KRW KWD KZT
LKR MXN MYR NGN NOK NPR NZD OMR PHP PKR PLN QAR RON RSD RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR
"""
# A sign that several countries use has each one's code.
_SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD MXN TWD ARS CLP COP BND",
    "¥": "JPY CNY",
    "￥": "JPY CNY",
    "kr": "SEK NOK DKK ISK",
    "Kr": "SEK NOK DKK ISK",
    "Rs": "INR PKR LKR NPR",
    "元": "CNY TWD",
}
_OWN_SIGNS = """
€ EUR, Euro EUR, EURO EUR, euro EUR, euros EUR, Eur EUR, £ GBP, US$ USD, C$ CAD, CA$ CAD, A$ AUD, AU$ AUD, NZ$ NZD,
S$ SGD, HK$ HKD, NT$ TWD, MX$ MXN, R$ BRL, RM MYR, Rm MYR, Rp IDR, RP IDR, ₹ INR, ₩ KRW, 원 KRW, 円 JPY, RMB CNY, ₽ RUB,
руб RUB, ₴ UAH, грн UAH, ₺ TRY, TL TRY, ₪ ILS, ₫ VND, ฿ THB, ₱ PHP, ₦ NGN, zł PLN, Kč CZK, Ft HUF, lei RON,
Fr CHF, SFr CHF
"""  # noqa: RUF001
CURRENCIES: dict[str, tuple[str, ...]] = (
    {code: (code,) for code in _CODES.split()}
    | {sign: tuple(codes.split()) for sign, codes in _SIGNS.items()}
    | {sign: (code,) for sign, code in map(str.split, _OWN_SIGNS.split(","))}
)
WITHOUT_CENTS = frozenset({"IDR", "JPY", "KRW", "VND", "CLP", "COP", "HUF", "ISK"})


def code_of(sign: str, local: str = "") -> str:
    """The ISO code, or the sign itself if several countries use it and the `local` currency is none of theirs."""
    codes = CURRENCIES[sign]
    return codes[0] if len(codes) == 1 else local if local in codes else sign
