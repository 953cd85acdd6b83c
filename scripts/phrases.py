"""Write the stock phrases of speculative decoding. It takes a quarter of an hour.

python scripts/phrases.py

Told only what a photo is of, the default model describes it in its usual words. So the phrases come from no picture.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.decoding.speculative import BAR, LEAST_CHANCE, STOCK_FILE
from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.engine.batch import BatchDecoder
from desktop_vlm.engine.engine import Engine
from desktop_vlm.engine.messages import Ask, BatchEvent, Event, Load, Token
from desktop_vlm.files import write_whole
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.pipelines.keywords.vocabulary import built_in
from desktop_vlm.styles import STYLES
from desktop_vlm.types import Message

_TOKENS = 96  # for each subject. Twice as much text makes a step yield about 4% more
_LONGEST = 4  # tokens before the one that is guessed
_LEAST_COUNT = 2  # keeping phrases that were said once gains 1%, for a file three times the size
_DOUBT = 1.5  # is added to each total, since a few sightings that agree prove little


def describe(engine: Engine, subjects: Sequence[str]) -> list[list[int]]:
    answers: list[list[int]] = [[] for _ in subjects]
    batch = BatchDecoder(engine)

    def take(event: Event) -> None:
        if isinstance(event, BatchEvent) and isinstance(event.event, Token):
            answers[event.tag].append(event.event.token)

    for tag, subject in enumerate(subjects):
        question = f"[Photo: {subject}]\n{STYLES['detailed'].prompt}"
        batch.join(tag, Ask([Message("user", question)], 0, "low", Sampling(_TOKENS)), Cancel(), take)
    batch.flush(Cancel(), take)
    return answers


def table(answers: Iterable[Sequence[str]]) -> dict[str, tuple[int, str]]:
    """From tokens' texts to phrases, each with the percentage of times that its likeliest token follows, and that."""
    followers: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for pieces in answers:
        for end in range(1, len(pieces)):
            for start in range(max(0, end - _LONGEST), end):
                followers[tuple(pieces[start:end])][pieces[end]] += 1
    chances: dict[tuple[str, ...], float] = {}
    phrases = {}
    for lead in sorted(followers, key=len):
        ((piece, count),) = followers[lead].most_common(1)
        chance, phrase = count / (followers[lead].total() + _DOUBT), (*lead, piece)
        to_beat = max(chances.get(lead[start:], LEAST_CHANCE) for start in range(len(lead)))  # or it is never used
        if chance > to_beat and count >= _LEAST_COUNT and all(x and x.isascii() and BAR not in x for x in phrase):
            chances[lead], phrases[BAR.join(lead)] = chance, (round(100 * chance), piece)
    return dict(sorted(phrases.items()))


def write(vocabulary: Vocabulary, answers: Iterable[Sequence[int]]) -> None:
    phrases = table([":", *map(vocabulary.piece, answer)] for answer in answers)  # a prompt's end
    lines = ",\n".join(json.dumps(dict([each]), separators=(",", ":"))[1:-1] for each in phrases.items())
    write_whole(file := paths.asset(STOCK_FILE), f"{{\n{lines}\n}}\n".encode())
    print(f"Wrote {len(phrases):,} phrases to {file}.")


def main() -> None:
    bundle = store.get(DEFAULT_MODEL, Cancel())
    subjects = sorted({keyword.name for keyword in built_in().keywords})
    engine = Engine(Load(bundle, "cpu", "int8", cache=False), Cancel(), lambda _: None)
    write(engine.vocabulary, describe(engine, subjects))


if __name__ == "__main__":
    main()
