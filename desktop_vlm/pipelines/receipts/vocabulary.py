"""The words of receipts' labels, in many languages, found even where a reader lost spaces or misread a letter."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from desktop_vlm.pipelines.values import folded

# By meaning. A phrase is written without its spaces. A word may stand under several.
_WORDS = {
    "total": """total charged totals totale totaal totalt totali totaux ttl tot summe gesamt gesamtbetrag
        gesamtpreis suma summa razem celkem összesen yhteensä ialt toplam jumlah jum итого итог всего сума разом
        σύνολο 合计 合計 总计 總計 总额 總額 总金额 합계 총액 お会計 รวม tổng tổngcộng endbetrag endsumme
        rechnungsbetrag factuurbedrag ukupno skupaj spolu""",
    "amount": """amount amt amnt amaun betrag montant importe importo valor bedrag belopp beløb beløp sum sale
        sales purchase kwota 金额 金額 금액 charges brutto bruto""",
    "final": "grand final complessivo endbetrag endsumme rechnungsbetrag general geral genel besar nett keseluruhan",
    "payable": """payable topay due zuzahlen zuzahlender zahlbetrag àpayer apagar dapagare tebetalen attbetala
        åbetale atbetale dozapłaty kúhradě maksettava fizetendő deplată ödenecek коплате πληρωτέο owing owed
        pleasepay paythis perludibayar tagihan 应付 應付 应收 請求 결제금액""",
    "balance": "balance bal baki saldo solde outstanding restbetrag reste remaining",
    "sub": """sub subtotal subttl subtot subtl stotal zwischensumme soustotal subtotale subtotaal subjumlah
        delsumma imponibile imponible base taxable merchandise netto neto nettobetrag supplies supply 小計 小计
        소계 vatable exempt zerorated aratoplam parcial sprzedaż""",
    "without": "excl excluding exclusive excluded exc ex before ohne sin sem exkl pre without ht hors sebelum escl",
    "with": "incl inclusive including inc with inkl inklusive ttc after aft termasuk con mit 税込",
    "included": """includes include included enthalten enthaltene dicui davon dont waarvan varav heraf herav
        ofwhich incluido inclusa incluso 内""",
    "tax": """tax taxes gst vat sst hst pst qst cgst sgst igst mwst ust umsatzsteuer mehrwertsteuer steuer tva taxe
        iva btw moms mva alv ptu dph áfa kdv ндс пдв φπα ppn pajak cukai tps tvq impuesto impuestos imposta 消費税
        税额 税 부가세""",
    "rounding": """rounding round rnd rndg roundoff rundung arrondi redondeo arrotondamento afronding avrundning
        öresavrundning pembulatan penggenapan adj adjustment adjustments adjust""",
    "rounded": "rounded afterrounding afteradj afteradjustment gerundet",
    "discount": """discount discounts disc dsc less coupon coupons promo promotion promotions rebate rabatt
        nachlass remise réduction descuento dto sconto korting desconto rabat sleva diskaun diskon potongan скидка
        値引 割引 折扣 优惠 할인 saving savings saved save gespart économie ahorro hemat""",
    "extra": """service svc serv srv shipping delivery freight postage handling carriage surcharge fee fees levy
        versand versandkosten livraison envío servicio servizio coperto spedizione verzendkosten charge chg chrg
        tip gratuity trinkgeld pourboire propina mancia fooi donation""",
    "previous": "previous prior last broughtforward carriedforward forward opening overdue pastdue arrears übertrag",
    "paid": """cash tunai bar bargeld barzahlung gegeben geg espèces efectivo contanti contante contant dinheiro
        gotówka kontant kontanter hotovost käteinen nakit наличные наличными tendered tender tend paid payment
        payments pay received bayar bayaran dibayar pagado pago pagato pagamento entregado entrega reçu règlement
        réglé payé betaald bezahlt zahlung deposit advance prepaid anzahlung acompte voucher gift cheque 現金 现金
        お預 实收 实付 현금""",
    "card": """visa mastercard master amex americanexpress discover debit credit card karte kartenzahlung
        kreditkarte girocard ec maestro cb carte bancaire tarjeta carta cartão bancomat elettronico pin pinnen
        karta kort contactless eftpos nets paypal interac twint applepay ewallet upi картой""",
    "change": """change chng rückgeld zurück wechselgeld rendu monnaie cambio resto troco wisselgeld terug reszta
        tillbaka växel kembali kembalian сдача お釣 おつり 釣銭 找零 找续 거스름돈 devolución vuelto cashback""",
    "count": """qty qly oty quantity item items itm pcs count units artikel articles artículos articoli anzahl
        menge cantidad kuantiti number sold points point pts punkte puntos punti weight litres liters gallons hours
        pax guests 点数 数量""",
    "heading": """description desc price unit rate preis einzelpreis bezeichnung prix désignation precio
        descripción prezzo descrizione omschrijving prijs harga""",
    "summary": "summary analysis breakdown ringkasan code",
    "other": """the of in on at for to is are your you our now this today and no net gross bill invoice order check
        current new takeout takeaway eatin dinein state city county local goods value food de du a la le en fra dan
        rm myr usd eur euro gbp chf cad aud sgd sek nok dkk pln czk rp idr inr rs kr sr zr zrl s by zzgl plus add
        relief estimated be collected""",
}
_MISREAD = str.maketrans("015", "ols")
_SHORT = 4  # letters: a word no longer counts only where it does not run into unknown letters, as in "cashew"


@dataclass(frozen=True)
class Meaning:
    tags: frozenset[str]
    share: float  # of the label's letters that are in known words

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


@lru_cache(maxsize=4096)
def meaning_of(label: str) -> Meaning:
    label = re.sub(r"['\u2019]s\b", "", folded(label[-80:]))  # "today's total" is no "s/total"
    tokens = [_corrected(token) for token in re.findall(r"[^\W\d_]+", _with_letters(label))]
    letters = "".join(tokens)
    edges = {len("".join(tokens[:count])) for count in range(len(tokens) + 1)}
    spans = _split(letters, edges)
    while len(kept := [span for span in spans if _stands(letters, span, spans, edges)]) < len(spans):
        spans = kept
    tags = frozenset(tag for start, end in spans for tag in _tags()[letters[start:end]])
    return Meaning(tags, sum(end - start for start, end in spans) / max(len(letters), 1))


def _with_letters(label: str) -> str:
    return re.sub(r"(?<=[a-z])[015](?=[a-z])|(?<=[a-z]{2})1\b", lambda found: found[0].translate(_MISREAD), label)


def _stands(letters: str, span: tuple[int, int], spans: list[tuple[int, int]], edges: set[int]) -> bool:
    start, end = span
    if end - start > _SHORT or letters[start] > "\u2e80":  # Chinese and Japanese have no spaces to go by
        return True
    is_led = start in edges or any(other == start for _, other in spans)
    return is_led and (end in edges or any(other == end for other, _ in spans))


def _split(letters: str, edges: set[int]) -> list[tuple[int, int]]:
    """The known words that cover most. Long words are better than short, and so are those that keep to the spaces."""
    best: list[tuple[float, list[tuple[int, int]]]] = [(0, [])] * (len(letters) + 1)
    for start in range(len(letters)):
        score, spans = best[start]
        best[start + 1] = max(best[start + 1], best[start], key=lambda each: each[0])
        for end in range(start + 1, len(letters) + 1):
            if (word := letters[start:end]) not in _starts():
                break
            is_aligned = start in edges and end in edges
            is_across = any(start < edge < end for edge in edges)
            if word in _tags() and (is_aligned or not is_across or len(word) > _SHORT):
                gain = len(word) - 0.7 + 0.5 * is_aligned
                if score + gain > best[end][0]:
                    best[end] = score + gain, [*spans, (start, end)]
    return best[-1][1]


def _corrected(token: str) -> str:
    """The known word that is one letter away, if it is long enough for that to mean something."""
    if len(token) < 4 or token in _tags():
        return token
    near = _near()
    if token in near:
        return near[token]
    changed = (near.get(f"{token[:place]}?{token[place + 1 :]}") for place in range(len(token)))
    return next(filter(None, changed), token)


@cache
def _tags() -> dict[str, set[str]]:
    tags: dict[str, set[str]] = {}
    for tag, words in _WORDS.items():
        for word in folded(words).split():
            tags.setdefault(word, set()).add(tag)
    return tags


@cache
def _starts() -> frozenset[str]:
    return frozenset(word[:length] for word in _tags() for length in range(1, len(word) + 1))


@cache
def _near() -> dict[str, str]:
    near: dict[str, str] = {}
    for word in _tags():
        if len(word) > 5 or word == "total":
            for place in range(len(word)):
                near.setdefault(word[:place] + word[place + 1 :], word)
                near.setdefault(f"{word[:place]}?{word[place + 1 :]}", word)
    short = {"ca?h": "cash", "c?sh": "cash", "casn": "cash", "in?l": "incl", "inci": "incl", "ex?l": "excl"}
    return near | short | {"cha?ge": "change"}  # and not "charge"
