"""One loaded model, answering one question at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

from desktop_vlm import paths
from desktop_vlm.backends import system
from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.banned_words import BannedWords
from desktop_vlm.decoding.choices import Choices
from desktop_vlm.decoding.json_constraint import SchemaConstraint, SchemaVocabulary
from desktop_vlm.decoding.loop import Step, generate, unbiased
from desktop_vlm.decoding.publisher import completed, published_sampling
from desktop_vlm.decoding.search import Bias
from desktop_vlm.decoding.speculative import is_worth_speculating, stock_phrases
from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.engine.decoder_state import DecoderState, SpeculativeDecoder, finite
from desktop_vlm.engine.features import FeatureCache
from desktop_vlm.engine.messages import Ask, Event, Heartbeat, Load, Planned, Token
from desktop_vlm.engine.networks import open_networks
from desktop_vlm.engine.output_stream import OutputStream
from desktop_vlm.engine.prompts import Prompts
from desktop_vlm.engine.writing import Writing
from desktop_vlm.families.family import Feature, Position, Tile
from desktop_vlm.families.registry import open_family
from desktop_vlm.graph.weights import Floats
from desktop_vlm.progress import Progress

Emit = Callable[[Event], None]

_USUAL_TOKENS = 256  # in one run of a graph; the parent's timeout is set for this many


class Engine:
    def __init__(self, load: Load, cancel: Cancel, emit: Emit) -> None:
        bundle, device = load.bundle, DEVICES[load.device]
        self.family = family = open_family(bundle.settings)
        self._published = published_sampling(bundle.settings, family.sampling)
        self._device, self.precision = load.device, load.precision
        with ThreadPoolExecutor(1) as pool:  # the tokenizer takes longer to compile than the networks to open
            vocabulary = pool.submit(Vocabulary, bundle.settings / "tokenizer.json", [x.name for x in family.controls])
            self.networks = open_networks(bundle, family, device, load.precision, cancel, emit)
        self.vocabulary = vocabulary.result()
        system.trim_heap()  # what that thread has freed is of no use to this one
        self._stops = {self.vocabulary.control(token.name) for token in family.stops}
        self._schema_vocabulary = cache(partial(SchemaVocabulary, bundle.settings / "tokenizer.json", self._stops))
        self._stock = cache(partial(stock_phrases, self.vocabulary.encode, self.vocabulary.piece))
        self.prompts = Prompts(family, self.vocabulary)
        self.decoder_state = DecoderState(family, self.networks)
        self._features = FeatureCache(self.networks.edition, paths.features() if load.cache else None)

    def encode(self, tile: Tile, cancel: Cancel) -> Floats:
        return finite(self.networks.encoder.encode(self.family.encoder_inputs(tile.pixels), cancel))

    def answer(self, ask: Ask, cancel: Cancel, emit: Emit) -> None:
        for token in self.begin(ask, cancel, emit) or ():
            emit(token)

    def begin(self, ask: Ask, cancel: Cancel, emit: Emit) -> Writing | None:
        """Read the prompt. If it ends in a question, returns the answer, of which nothing is written yet."""
        if (logits := self.prefill(ask, cancel, emit)) is None:
            return None
        ask = replace(ask, sampling=completed(ask.sampling, self._published))

        def step(parents: Sequence[int], tokens: Sequence[int]) -> Floats:
            if len(tokens) > 1:
                emit(Heartbeat())  # beams may go a long way without agreeing on a token
            return self.decoder_state.step(parents, tokens, cancel)

        is_speculative = self.decoder_state.flexible and is_worth_speculating(ask.sampling)
        speculator = (
            SpeculativeDecoder(self.decoder_state, self._stock, self.family.context, cancel) if is_speculative else None
        )
        tokens = partial(self._tokens, replace(ask, images={}), logits)  # the pixels need not be kept
        return Writing(ask.sampling, self.decoder_state, speculator.step if speculator else step, tokens)

    def prefill(self, ask: Ask, cancel: Cancel, emit: Emit) -> Floats | None:
        """Read up to where the answer goes on. If there is a question, returns the logits there."""
        self._features.is_private = ask.is_private
        prompt = self.prompts.make(ask)
        positions, is_asked = prompt.positions, bool(ask.messages[-1].text)
        # A question's last position is read again if need be, for its logits.
        reused = self.decoder_state.rewind_to_shared_start(positions[:-1] if is_asked else positions, prompt.opening)
        tiles = [position for position in positions if isinstance(position, Feature) and position.row == 0]
        tokens = [self.family.placeholder if isinstance(position, Feature) else position for position in positions]
        lost = (prompt.dropped, prompt.pictures_dropped, prompt.has_shrunk_print)
        emit(Planned(self._device, tokens, reused, len(tiles), *lost, prompt.can_look_closer))
        if self.family.reads_whole and not is_asked:  # the features are all that can be made before the question
            for index, tile in enumerate(tiles):
                emit(Progress("encode", index, len(tiles)))
                self._tile_features(tile, cancel, emit)
            return None
        middle = reused if self.decoder_state.is_exact else max(reused, prompt.opening)
        logits = None
        for stretch in filter(None, (positions[reused:middle], positions[middle:], ask.begun)):
            logits = self._read(stretch, cancel, emit)
        return logits if is_asked else None

    def _tokens(self, ask: Ask, logits: Floats, step: Step) -> Iterator[Token]:
        """Without beams, `step` is called for a token only once that has been taken."""
        sampling, room = ask.sampling, self.family.context - len(self.decoder_state.held) + len(ask.begun)
        choices = Choices(sampling.choices, self.vocabulary.encode, self._stops) if sampling.choices else None
        output_stream = OutputStream(self.family, self.vocabulary.writer(), choices, sampling)
        for token in ask.begun:
            output_stream.add(token, None)
        clock = [time.perf_counter()] * 2  # and then at the end of each step

        def timed(parents: Sequence[int], tokens: Sequence[int]) -> Floats:
            logits = step(parents, tokens)
            clock.append(time.perf_counter())
            return logits

        bias: Bias = unbiased
        if choices:  # which are never cut short
            sampling, bias = replace(sampling, max_tokens=room), choices.bias
        elif sampling.schema:
            bias = SchemaConstraint(sampling.schema, self._schema_vocabulary(logits.shape[1])).bias
        elif ask.banned:
            bias = BannedWords(ask.banned, self.vocabulary.encode).bias
        for index, choice in enumerate(generate(logits, timed, sampling, self._stops, room, ask.begun, bias)):
            written, text, boxes = output_stream.add(choice.token, choice.stop)
            stop, seconds = "end" if output_stream.has_stopped else choice.stop, clock[index + 1] - clock[index]
            yield Token(choice.token, choice.log_probability, written, text, stop, seconds, boxes)
            if stop:
                break
        if sampling.beams > 1:
            self.decoder_state.drop_beams()

    def _read(self, positions: Sequence[Position], cancel: Cancel, emit: Emit) -> Floats:
        has_tiles = any(isinstance(position, Feature) for position in positions)

        def report(done: int) -> None:
            emit(Progress("encode" if has_tiles else "read", done, len(positions)))
            if self.family.reads_whole:
                emit(Heartbeat(len(positions) / _USUAL_TOKENS))

        return self.decoder_state.read(
            positions, partial(self._tile_features, cancel=cancel, emit=emit), cancel, report
        )

    def _tile_features(self, feature: Feature, cancel: Cancel, emit: Emit) -> Floats:
        features = self._features.get(feature.key, feature.tile.tokens)
        if features is None:
            emit(Heartbeat((feature.tile.tokens / _USUAL_TOKENS) ** 2))
            self._features.put(feature.key, features := self.encode(feature.tile, cancel))
        return features
