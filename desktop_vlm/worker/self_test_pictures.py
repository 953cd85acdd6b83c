"""The self-test's drawn pictures, whose answers are plain, and what counts as a right answer."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from PIL import Image, ImageDraw

from desktop_vlm.engine.messages import Token
from desktop_vlm.types import Message

Reply = Callable[[Message[str], Image.Image], Sequence[Token]]

MOST_TOKENS = 32
# Of the six pictures. Colours alone are not enough, as they survive most faults. BLIP-2 may pass without reading.
_NEEDED = 4
_COLOURS = 2  # the first pictures, of which one must be right
_SIDE = 448
# An answer of more tokens than this must also be fluent: a right word may be followed by nonsense.
_SHORT = 8
_LEAST_VARIETY = 0.4  # the share of its tokens that differ; a loop has less
_LEAST_LOG_PROBABILITY = -1.3  # a mean. SmolVLM's is above -1.1 when it is sound, and its gibberish's mostly below -1.4


@dataclass(frozen=True)
class DrawnPicture:
    question: str  # not translated
    right: str  # a pattern for one of the answer's words
    wrong: str  # and for those of the other answers, lest a list of them all pass
    draw: Callable[[ImageDraw.ImageDraw], object]

    def image(self) -> Image.Image:
        image = Image.new("RGB", (2 * _SIDE, 2 * _SIDE), "white")
        self.draw(ImageDraw.Draw(image))
        return image.reduce(2)  # for smooth edges

    def accepts(self, tokens: Sequence[Token]) -> bool:
        words = re.findall("[a-z]+", "".join(token.text for token in tokens).lower())
        has_right, has_wrong = (any(re.fullmatch(x, word) for word in words) for x in (self.right, self.wrong))
        return has_right and not has_wrong and _is_fluent(tokens)


def _disc(colour: str, draw: ImageDraw.ImageDraw) -> None:
    draw.circle((_SIDE, _SIDE), 0.6 * _SIDE, colour)


def _polygon(radii: Sequence[float], draw: ImageDraw.ImageDraw) -> None:
    turns = [(radius * _SIDE, math.tau * index / len(radii)) for index, radius in enumerate(radii)]
    draw.polygon([(_SIDE + r * math.sin(angle), 1.1 * _SIDE - r * math.cos(angle)) for r, angle in turns], "black")


def _word(word: str, draw: ImageDraw.ImageDraw) -> None:
    draw.text((_SIDE, _SIDE), word, "black", anchor="mm", font_size=0.5 * _SIDE, stroke_width=4)


_COLOUR, _SHAPE, _WORD = "What color is the circle?", "What shape is this?", "What word is written?"  # not translated
PICTURES = (
    DrawnPicture(_COLOUR, "red", "blue|green|yellow", partial(_disc, "#e01010")),
    DrawnPicture(_COLOUR, "blue", "red|green|yellow", partial(_disc, "#1030e0")),
    DrawnPicture(_SHAPE, "triang.*|pyramid", "star|circle", partial(_polygon, [0.8] * 3)),
    DrawnPicture(_WORD, "hello", "water", partial(_word, "HELLO")),
    DrawnPicture(_SHAPE, "stars?|pentagram", "triangle|circle", partial(_polygon, [0.8, 0.31] * 5)),
    DrawnPicture(_WORD, "water", "hello", partial(_word, "WATER")),
)


def passes(reply: Reply) -> bool:
    """A model that only captions may show what it sees that way. No more is asked than settles it."""
    right = wrong = 0
    for picture in PICTURES:
        image, key = picture.image(), f"self-test-{picture.right}"
        caption = Message("user", "Describe this picture.", [key], style="short")  # not translated
        if any(picture.accepts(reply(each, image)) for each in (Message("user", picture.question, [key]), caption)):
            right += 1
        else:
            wrong += 1
        if right == _NEEDED or wrong > len(PICTURES) - _NEEDED or (wrong == _COLOURS and not right):
            break
    return right == _NEEDED


def _is_fluent(tokens: Sequence[Token]) -> bool:
    if len(tokens) <= _SHORT:
        return True
    is_varied = len({token.token for token in tokens}) >= _LEAST_VARIETY * len(tokens)
    return is_varied and fmean(token.log_probability for token in tokens) >= _LEAST_LOG_PROBABILITY
