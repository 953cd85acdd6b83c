"""About how many tokens CLIP makes of a caption. Trainers of Stable Diffusion cut a caption off after 75."""

import math
import re

LIMIT = 75  # of CLIP's 77, two mark the start and the end
# As CLIP parts a text before it looks anything up: contractions, words, single figures, and runs of marks.
_PIECES = re.compile(r"'(?:s|t|re|ve|m|ll|d)|[^\W\d_]+|\d|(?:[^\w\s]|_)+")
_LETTERS_A_TOKEN = 9  # shorter English words are nearly all one token
_TOKENS_A_BYTE = 0.6  # in other alphabets, of which its vocabulary has little


def estimate(text: str) -> int:
    """Without its vocabulary. Made-up words and other languages have more tokens than this says."""
    return sum(map(_tokens, _PIECES.findall(text.lower())))


def _tokens(piece: str) -> int:
    if piece.isascii():
        return 1 + len(piece) // _LETTERS_A_TOKEN
    return math.ceil(len(piece.encode(errors="replace")) * _TOKENS_A_BYTE)
