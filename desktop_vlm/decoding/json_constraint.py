"""Holding an answer to a JSON schema, with llguidance."""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from desktop_vlm.decoding.loop import loop_length
from desktop_vlm.decoding.schema import Schema, unenforceable
from desktop_vlm.errors import UsageError
from desktop_vlm.graph.deferred import NDArray, np
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr

_LOOP_TOKENS = 9  # fewer than end a plain answer, as this only closes a text or a list
_TEXT, _WORD = re.compile(rb'"(?:[^"\\]|\\.)*+"'), re.compile(rb"[A-Za-z\x80-\xff]")
_WORD_START = re.compile(rb'[^\s".,:;)\]}]')
_BAD_OPENER = re.compile(rb' ?"[.,:;)\]}]')  # the model takes this quotation mark for a closing one
_PUNCTUATION = re.compile(rb'\s*(?:[][{}:,"]\s*)+')
_LEAST_ODDS = -7.0  # of a token whose odds are worth passing on


class SchemaVocabulary:
    """A model's tokens as llguidance needs them. It takes a moment to make, so one serves every answer."""

    def __init__(self, file: Path, stops: Collection[int], size: int) -> None:
        from llguidance import LLTokenizer

        content, refusal = file.read_bytes(), tr("This model cannot write JSON. Use another, such as SmolVLM.")
        try:
            self.tokenizer = LLTokenizer(content.decode(json.detect_encoding(content)), size, sorted(stops))
        except ValueError as error:
            raise UsageError(refusal) from error
        self.pieces = pieces = [self.tokenizer.decode_bytes([token]) for token in range(size)]
        if b"{" not in pieces:
            raise UsageError(refusal)
        self.endings = np.array([token in stops or b"\n" in piece for token, piece in enumerate(pieces)])
        self.text_closers = np.array([piece.startswith(b'"') for piece in pieces])
        self.value_closers = np.array([piece.startswith((b"]", b"}", b",")) for piece in pieces])
        self.bad_openers = np.array([bool(_BAD_OPENER.match(piece)) for piece in pieces])
        self.word_starts = np.array([bool(_WORD_START.match(piece)) for piece in pieces])
        self.commas = np.array([b"," in piece for piece in pieces])
        self.empty_texts = np.array([piece.lstrip(b" [").startswith(b'""') for piece in pieces])
        self.blanks = np.array([piece.isspace() for piece in pieces])
        marks = {piece: token for token, piece in enumerate(pieces) if _PUNCTUATION.fullmatch(piece)}
        self.stand_ins = {
            token: [marks[each] for each in _respaced(piece) if each in marks] for piece, token in marks.items()
        }


class SchemaConstraint:
    """Left to itself among the allowed tokens, a small model goes on until the limit, and its JSON is never whole.

    So where it would end its answer or its line, and may not, it closes the value instead. So it does where it
    repeats itself, and then adds no more to that list. Where it would only space its JSON otherwise than the grammar
    does, it gets what it meant.
    """

    def __init__(self, schema: Schema, vocabulary: SchemaVocabulary) -> None:
        from llguidance import LLMatcher

        self._vocabulary = vocabulary
        self._matcher = LLMatcher(vocabulary.tokenizer, schema.grammar(), log_level=0)
        self._said: Sequence[int] = ()
        self._repeated: Sequence[int] = ()  # the answer up to where it last repeated itself

    def bias(self, said: Sequence[int], odds: Floats) -> Floats:
        """What to add to the log odds of the next token, so that those which are allowed add up to one."""
        allowed, vocabulary = self._allowed(said)[: len(odds)], self._vocabulary
        structure, given, odds = _TEXT.sub(b"t", self._spelt(said)), odds, self._as_meant(odds, allowed)
        before, quote, open_value = structure.partition(b'"')
        if quote:
            if not open_value and not before.endswith(b": "):  # a key, or an item of a list
                allowed = _preferring(allowed, vocabulary.word_starts)
            closers = allowed & vocabulary.text_closers
        else:
            open_value = re.split(rb"[\[{,:]", structure)[-1].strip()
            allowed = _preferring(allowed, ~vocabulary.bad_openers)
            if not structure.rstrip().endswith(b":"):
                allowed = _preferring(allowed, ~vocabulary.empty_texts)
            closers = allowed & vocabulary.value_closers & bool(open_value)
        refused = vocabulary.endings & ~allowed
        if repeats := self._repeats(said):
            if repeats in open_value:
                refused |= ~closers
            else:
                self._repeated = said
        if self._is_closing_list(said) and (closers & ~vocabulary.commas).any():
            refused |= closers & vocabulary.commas
        wanted = np.where(allowed, odds, -np.inf)
        if (closers & ~refused).any():
            best = np.where(closers & ~refused, odds, -np.inf).argmax()
            wanted[refused], wanted[best] = -np.inf, _total(np.append(odds[refused], odds[best]))
        elif structure.endswith((b"[", b"{")) and not quote and (openers := allowed & ~vocabulary.value_closers).any():
            best = np.where(openers, odds, -np.inf).argmax()  # a new line after a bracket is for an item
            wanted[best] = _total(np.append(odds[vocabulary.blanks & ~allowed], odds[best]))
        return np.subtract(wanted - _total(wanted), given, dtype=np.float32)

    def _as_meant(self, odds: Floats, allowed: "NDArray[np.bool_]") -> Floats:
        """Punctuation that is not allowed gives its odds to the longest that is, and that it starts with."""
        meant = odds.copy()
        for token in np.flatnonzero(~allowed & (odds > _LEAST_ODDS)).tolist():
            if others := [each for each in self._vocabulary.stand_ins.get(token, ()) if allowed[each]]:
                meant[others[0]], meant[token] = np.logaddexp(meant[others[0]], odds[token]), -np.inf
        return meant

    def _repeats(self, said: Sequence[int]) -> bytes:
        """The loop that it ends with, if any. Figures may well repeat, and need as long a run as in a plain answer."""
        has_words = _WORD.search(self._spelt(said[-_LOOP_TOKENS:]))
        return self._spelt(said[len(said) - (loop_length(said, _LOOP_TOKENS) if has_words else loop_length(said)) :])

    def _is_closing_list(self, said: Sequence[int]) -> bool:
        start = len(self._repeated)
        return start > 0 and said[:start] == self._repeated and b"]" not in self._spelt(said[start:])

    def _spelt(self, tokens: Sequence[int]) -> bytes:
        return b"".join(self._vocabulary.pieces[token] for token in tokens)

    def _allowed(self, said: Sequence[int]) -> "NDArray[np.bool_]":
        matcher, pairs = self._matcher, enumerate(zip(self._said, said, strict=False))
        shared = next((place for place, (old, new) in pairs if old != new), min(len(self._said), len(said)))
        if shared < len(self._said):  # another beam
            matcher.rollback(len(self._said) - shared)
        matcher.consume_tokens(list(said[shared:]))
        self._said, mask = said, matcher.compute_bitmask()
        if matcher.is_error():
            raise unenforceable(matcher.get_error())
        return np.unpackbits(np.frombuffer(mask, np.uint8), bitorder="little").view(bool)


def _respaced(piece: bytes) -> list[bytes]:
    """Its starts, the longest first, with and without a space before them."""
    bare = b"".join(piece.split())
    return [space + bare[:length] for length in range(len(bare), 0, -1) for space in (b"", b" ")]


def _preferring(allowed: "NDArray[np.bool_]", better: "NDArray[np.bool_]") -> "NDArray[np.bool_]":
    return both if (both := allowed & better).any() else allowed


def _total(odds: Floats) -> float:
    most = odds.max()
    return float(most + np.log(np.exp(odds - most).sum()))
