"""Whether a question is in English.

By function words and scripts: on a question of four words, identifiers that count letter sequences often take English
for another language, and they cannot tell the question from the name or the foreign print that it quotes.
"""

import re
import unicodedata

from desktop_vlm.pipelines.answers.word_lists import word_set

# Words that are common in another language too ("was", "is", "in", "die", "hat", "do", "on") are in neither list.
_OPENINGS = word_set("what which who whose where when why how does did translate read tell explain please")
_ENGLISH = _OPENINGS | word_set(
    """about and any anyone anything at be been being can colour could count doing english find from give his into it
    its know list locate look many mean meaning means much picture say says see she should show shown some something
    summarise summarize than that the their there these they this those with would write written you your"""
)
# Model-written: question words, pronouns, forms of "to be", and the words of a request for a description.
_OTHERS = {
    "German": """welche welcher welches welchen wie wer wo wann warum wieviel viele ist sind das dem ein eine einen auf
        und nicht gibt ich siehst sehen bild farbe beschreibe beschreib bitte dieses diesem steht macht""",
    "Dutch": "welke hoeveel waar waarom het een zijn deze dit staat kleur beschrijf afbeelding zie heeft",
    "French": """quel quelle quels quelles que qu qui quoi où combien pourquoi sont une dans cette ces couleur décris
        décrivez decris vois voyez""",
    "Spanish": """qué cuál cual cuántos cuántas cuantos cuantas cuánto cuanto dónde donde quién quien cómo una está esta
        están esto este imagen ves hace descríbeme""",
    "Portuguese": "qual quantos quantas quanto onde quem é há uma isto isso imagem descreva tem você",
    "Italian": "che cosa quale quanti quante perché è sono nella nel questa questo immagine descrivi colore vedi trova",
    "Romanian, Catalan": "câte câți unde culoare această imaginea descrie sunt în què quina aquesta",
    "Scandinavian": """vad hvad hva vilken vilka hvilken hvilke hur hvor hvordan vem hvem många är på ett finns bilden
        billedet bildet färg farve farge beskriv""",
    "Finnish, Estonian": "mikä mitä missä kuka kuinka montako minkä onko tämä tässä kuvassa kuvaile kus mitu pildil",
    "Polish, Czech, Slovak": """jaki jaka jakie jakiego ile gdzie kto czy jest są tym się zdjęciu obrazku opisz kolor
        jaká jakou jaký kolik kdo jsou obrázku popiš čo koľko aká akú""",
    "South Slavic": "što šta kaj koliko gdje gde kje tko koje koja kakšne slici sliki opiši boje",
    "Hungarian": "milyen hány egy képen színű mennyi írd",
    "Baltic": "kokia kokios kiek yra kāda kādā cik attēlā",
    "Turkish": "nedir hangi kaç nerede bir mı renk resimde resmi fotoğrafta yapıyor",  # noqa: RUF001
    "Indonesian, Tagalog": "berapa siapa itu gambar warna jelaskan anong ilan ito",
    "Vietnamese": "gì này có nhiêu không đâu trong ảnh màu của",
    "Swahili": "nini gani ngapi wapi hii kuna picha rangi",
}
_FOREIGN = word_set(" ".join(_OTHERS.values()))
# These also come in names, dishes and abbreviations, so it takes two.
_PARTICLES = word_set(
    """der die den im es du wat er op le la les un des est il ce sur y el los las del de en hay como da na o di della
    ci chi si det har co je kde mi ez az hol kas kur ir ne bu mu var apa ini ada yang ano ang ng sa ni"""
)
_AFTER_WAS = word_set("a an he her i my one our someone somebody everyone everything")  # in English
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|„[^“”]*[“”]|«[^»]*»|「[^」]*」|`[^`]*`|(?<!\w)['‘][^'’]*['’](?!\w)")  # noqa: RUF001
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST = 2000  # characters that are looked at


def is_english(question: str) -> bool:
    """True unless there are more signs of another language. Quotations and names give none."""
    whole = unicodedata.normalize("NFC", question[:_LONGEST])
    words = _WORD.findall(_QUOTED.sub(" ", whole)) or _WORD.findall(whole)
    if not words or words[0].lower() in _OPENINGS:
        return True
    english = sum(word.lower() in _ENGLISH for word in words)
    other_script = [word for word in words if _is_other_script(word)]
    if not english and ("¿" in whole or sum(map(len, other_script)) > 2):
        return False
    plain = [word.lower() for place, word in enumerate(words) if not place or word == word.lower() or whole.isupper()]
    signs = sum(2 if word in _FOREIGN else word in _PARTICLES or not word.isascii() for word in plain)
    if words[0].lower() == "was" and words[1:] and words[1].islower() and words[1] not in _AFTER_WAS | _ENGLISH:
        signs += 1  # German's "what"
    return signs + len(other_script) / 2 < 2 + 2 * english


def _is_other_script(word: str) -> bool:
    return any(not unicodedata.name(letter, "").startswith("LATIN") for letter in word if not letter.isascii())
