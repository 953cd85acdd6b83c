"""What a person is told beside an answer about the pictures and pages that it rests on."""

from collections.abc import Collection, Sequence

from desktop_vlm.api.request import blank_colour_of
from desktop_vlm.language import tr, trn
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.sources import amount_in
from desktop_vlm.pipelines.ranking.advice import advice


def advice_notices(pictures: Sequence[Picture], are_named: bool) -> list[str]:
    """That a photo is blurred, too dark or cut off, for someone who cannot see it."""
    return [
        tr("For the picture {name}: {cause}", name=picture.name, cause=each.notice) if are_named else each.notice
        for picture in pictures
        if not (picture.document or picture.origin or blank_colour_of(picture))
        for each in advice(picture.image)
        if each.code != "cut-off" or amount_in(picture) != "none"  # a pale wall or curtain may pass for paper
    ]


def pages_notice(name: str, length: int, numbers: Collection[int], is_found: bool) -> str:
    listed = ", ".join(map(str, sorted(numbers)))
    if is_found:
        return trn(
            "The answer is from page {pages} of {total:,} in {name}.",
            "The answer is from pages {pages} of {total:,} in {name}.",
            len(numbers),
            pages=listed,
            total=length,
            name=name,
        )
    return trn(
        "The answer looks only at page {pages} of {total:,} in {name}.",
        "The answer looks only at pages {pages} of {total:,} in {name}.",
        len(numbers),
        pages=listed,
        total=length,
        name=name,
    )
