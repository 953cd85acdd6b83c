"""Text to tokens and back."""

import json
from collections.abc import Iterable
from pathlib import Path

import tokenizers

from desktop_vlm.errors import ModelError
from desktop_vlm.wording import whole_characters


class Vocabulary:
    def __init__(self, file: Path, controls: Iterable[str]) -> None:
        self._file = file
        try:
            content = file.read_bytes()
            recipe = tokenizers.Tokenizer.from_str(content.decode(json.detect_encoding(content)))
            self._tokenizer = recipe.compile()
            # Only special tokens can be kept out of plain text, and some fine-tunes leave `<image>` unmarked.
            added = self._tokenizer.added_tokens.values()
            if unmarked := sorted({token.content for token in added if not token.special}.intersection(controls)):
                recipe.add_special_tokens(unmarked)
                self._tokenizer = recipe.compile()
        except (OSError, ValueError) as error:
            raise ModelError(f"{file} cannot be read ({error}). Get the model again.") from error

    def encode(self, text: str) -> list[int]:
        """Plain text: whatever it spells, it yields no control token."""
        return self._tokenizer.encode(
            whole_characters(text), add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        ).ids

    def control(self, name: str) -> int:
        token = self._tokenizer.token_to_id(name)
        if token is None:
            raise ModelError(f"{self._file} has no token {name}, so it is not this model's. Get the model again.")
        return token

    def writer(self) -> "Writer":
        return Writer(self._tokenizer.decode_stream(skip_special_tokens=True))


class Writer:
    """Turns tokens into pieces of whole characters that add up to the answer, with no white space at either end."""

    def __init__(self, stream: tokenizers.DecodeStream) -> None:
        self._stream = stream
        self._held = ""
        self._begun = False

    def add(self, token: int) -> str:
        text = self._held + (self._stream.step(token) or "")
        if not self._begun:
            text = text.lstrip()
        piece = text.rstrip()
        self._held = text[len(piece) :]
        self._begun |= bool(piece)
        return piece
