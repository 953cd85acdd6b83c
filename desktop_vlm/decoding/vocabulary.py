"""Text to tokens and back."""

import json
from collections.abc import Iterable
from pathlib import Path

import tokenizers

from desktop_vlm.errors import ModelError
from desktop_vlm.language import tr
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
            raise ModelError(
                tr("{file} cannot be read ({error}). Get the model again.", file=file, error=error)
            ) from error
        unknown = self._encode("\U0010fffd")  # what stands for a letter that the vocabulary lacks is text too
        added_by_id = self._tokenizer.added_tokens.items()
        self._special = {token: each.content for token, each in added_by_id if each.special and token not in unknown}

    def encode(self, text: str) -> list[int]:
        """Plain text: whatever it spells, it yields no control token."""
        tokens = []
        for token in self._encode(whole_characters(text)):
            if name := self._special.get(token):  # in T5's vocabulary they are ordinary pieces as well
                tokens += [each for half in (name[0], name[1:]) for each in self._encode(half) if each != token]
            else:
                tokens.append(token)
        return tokens

    def piece(self, token: int) -> str:
        return self._tokenizer.decode([token])

    def control(self, name: str) -> int:
        token = self._tokenizer.token_to_id(name)
        if token is None:
            raise ModelError(
                tr(
                    "{file} has no token {name}, so it is not this model's. Get the model again.",
                    file=self._file,
                    name=name,
                )
            )
        return token

    def writer(self) -> "Detokenizer":
        return Detokenizer(self._tokenizer.decode_stream(skip_special_tokens=True))

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        ).ids


class Detokenizer:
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
