"""Try each caption style's candidate prompts on the tuning half, and the best of them on the held-out half. Resumes."""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import answering
import setup
from scoring.cider import Cider
from scoring.tasks import CAPTION, HALVES, Task, by_picture, halves, read_tasks

from desktop_vlm.folders.captions import keywords

LABEL = "styles"
_COMMON = re.compile(r"(?:a|an|and|are|at|by|for|from|has|her|his|in|is|it|its|near|next|of|on|some|the|to|up|with)\Z")


def words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower()) if not _COMMON.match(word)}


def recall(text: str, captions: Sequence[str]) -> float:
    """Of the words that at least two of the people who captioned the picture used."""
    agreed = {word for word, count in Counter(word for each in captions for word in words(each)).items() if count > 1}
    return len(agreed & words(text)) / len(agreed)


def tag_score(text: str, captions: Sequence[str]) -> float:
    """The F1 of `recall` and of the share of tags that have a word from any caption."""
    tags, said = keywords(text), words(" ".join(captions))
    found, right = recall(" ".join(tags), captions), fmean([bool(words(tag) & said) for tag in tags] or [0])
    return 2 * found * right / (found + right) if found else 0.0


def fields_found(text: str, fields: Sequence[str]) -> float:
    return fmean("".join(field.lower().split()) in "".join(text.lower().split()) for field in fields)


@dataclass(frozen=True)
class PromptComparison:
    styles: str
    kind: str
    measure: str
    score: Callable[[str, Sequence[str]], float]
    tokens: int
    prompts: Sequence[str]


def comparisons(cider: Cider) -> list[PromptComparison]:
    one_line = (
        "Describe this image in one sentence.",
        "Describe this image briefly.",
        "Provide a one-sentence caption for the provided image.",
        "Write a short caption for this image.",
        "Write alt text for this image.",
    )
    tags = (
        "List the main objects in this image, separated by commas.",
        "What objects are in this image?\nGive a very brief answer.",
        "List the keywords for this image, separated by commas. Keywords:",
    )
    detailed = ("Describe this image in detail.", "Describe everything that you can see in this image.")
    text = ("Transcribe the text in this image.", "What text is written in this image?")
    return [
        PromptComparison("alt, short", CAPTION, "CIDEr-D", cider, 40, one_line),
        PromptComparison("tags", CAPTION, "F1 of words", tag_score, 32, tags),
        PromptComparison("detailed", CAPTION, "recall of words", recall, 80, detailed),
        PromptComparison("text", "text", "labelled fields found", fields_found, 160, text),
    ]


def pictures_of(tasks: list[Task], kind: str) -> list[Task]:
    """A task for each picture. A receipt's has one label for each of its fields."""
    asked = by_picture([task for task in tasks if task.kind == kind]).values()
    return [replace(its[0], labels=tuple(x.labels[-1] for x in its)) if len(its) > 1 else its[0] for its in asked]


def run(entries: Sequence[tuple[PromptComparison, str]], tasks: list[Task]) -> list[float]:
    asked = [
        [replace(task, prompt=prompt, max_tokens=comparison.tokens) for task in pictures_of(tasks, comparison.kind)]
        for comparison, prompt in entries
    ]
    settings = {"model": setup.MODEL, "device": "cpu", "precision": "auto", "detail": "auto"}
    run = answering.Run(LABEL, settings, answering.ours(**settings, cache=False))
    answering.collect(by_picture([task for its in asked for task in its]), run)
    scores = []
    for (comparison, prompt), its in zip(entries, asked, strict=True):
        replies = answering.kept(LABEL, its)
        scores.append(100 * fmean(comparison.score(replies[task.id]["text"], task.labels) for task in its))
        length = fmean(reply["new_tokens"] for reply in replies.values())
        print(
            f"{comparison.styles}: {comparison.measure} {scores[-1]:.1f}, {length:.0f} tokens: {prompt!r}", flush=True
        )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    setup.add_options(parser)
    tasks = read_tasks(parser.parse_args().data)
    half_of, every = halves(tasks), comparisons(Cider([task.labels for task in tasks if task.kind == CAPTION]))
    tuning, held_out = ([task for task in tasks if half_of[task.picture] == half] for half in HALVES)
    print("tuning half")
    entries = [(comparison, prompt) for comparison in every for prompt in comparison.prompts]
    scores = dict(zip((prompt for _, prompt in entries), run(entries, tuning), strict=True))
    print("held-out half")
    run([(comparison, max(comparison.prompts, key=scores.__getitem__)) for comparison in every], held_out)


if __name__ == "__main__":
    main()
