"""Speech to text, in the specialists' child. Nothing of the sound is kept once its words are known."""

import zlib
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from desktop_vlm.backends.devices import DEVICES, Device, Site
from desktop_vlm.backends.faults import running
from desktop_vlm.backends.protocols import NOTHING, ExtraInputs
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.loop import generate
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.decoding.search import ChosenToken, PrunedBeamSearch
from desktop_vlm.engine.decoder_state import finite
from desktop_vlm.engine.engine import Emit
from desktop_vlm.engine.graphs import ensure_graphs, graph_folder
from desktop_vlm.engine.messages import Heartbeat, Predicted, Transcribe
from desktop_vlm.families.family import Part
from desktop_vlm.families.registry import open_speech_family
from desktop_vlm.families.speech import Opening, SpeechFamily, SpeechNetworks
from desktop_vlm.graph.weights import Arrays, Checkpoint, Floats, Weights
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.progress import Progress
from desktop_vlm.sound import activity
from desktop_vlm.sound.speech import Transcript

UNCLEAR = "[…]"  # stands for a piece of a long recording that gave only repeats or guesses
_NO_SPEECH, _UNSURE, _MOST_COMPRESSION = 0.6, -1.0, 2.4  # Whisper's own guards
_RETRY_TEMPERATURES = (0.2, 0.4)
_LEAST_PEAK, _USUAL_PEAK = 0.1, 0.5


class BuiltNetworks:
    """The `SpeechNetworks` of our own graphs."""

    def __init__(self, bundle: Bundle, family: SpeechFamily, sites: dict[Part, Site], cancel: Cancel, emit: Emit):
        targets = {part: site.target for part, site in sites.items()}
        ensure_graphs(bundle, family, targets, cancel, emit, meanwhile=sites["decoder"].probe)
        emit(Progress("load"))
        folders = {part: graph_folder(bundle, part, target) for part, target in targets.items()}
        self._encoder = sites["encoder"].open_specialist(folders["encoder"], is_parallel=False)
        self._decoder = sites["decoder"].open_decoder(folders["decoder"])
        checkpoint = Checkpoint(bundle.weights)
        self._embed = checkpoint.table(family.embedding_table(Weights(checkpoint)))
        self._memory = NOTHING

    @running()
    def encode(self, inputs: Arrays, cancel: Cancel) -> None:
        self._decoder.rewind(0)
        self._memory = ExtraInputs(whole=self._encoder.run(inputs, cancel))

    def extend(self, tokens: Sequence[Sequence[int]], cancel: Cancel) -> Floats:
        embeddings = np.array([[self._embed(token) for token in row] for row in tokens])
        return self._decoder.extend(embeddings, cancel, self._memory)

    def reorder(self, rows: Sequence[int]) -> None:
        self._decoder.reorder(rows)


class LoadedListener:
    """A speech model on the CPU of the device's runtime, which leaves an accelerator to the chat model."""

    def __init__(self, bundle: Bundle, device: Device, cancel: Cancel, emit: Emit, is_exact: bool | None = None):
        self.family = family = open_speech_family(bundle.settings)
        self.emit = emit  # of the request in hand
        self.networks: SpeechNetworks
        host = device.host
        if files := family.graph_files:
            emit(Progress("load"))
            opened = {part: host.site_for_graph(file.suffix).open_program(file, True) for part, file in files.items()}
            self.networks = family.exported(opened)
        else:
            is_exact = not family.is_quantised if is_exact is None else is_exact
            encoder, decoder = host.precisions["f32" if is_exact else "int8"]
            self.networks = BuiltNetworks(bundle, family, {"encoder": encoder, "decoder": decoder}, cancel, emit)
        family.text(())  # reads its tokenizer now, while the person may still be speaking

    def transcribe(self, samples: Floats, cancel: Cancel) -> Transcript:
        """Its text is empty if nobody spoke."""
        pieces = filter(activity.has_activity, activity.pieces(samples, self.family.longest_s))
        heard = [each for piece in pieces if (each := self._hear(_levelled(piece), cancel)).text]
        clear = next((each for each in heard if each.text != UNCLEAR), None)
        return Transcript(" ".join(each.text for each in heard), clear.language) if clear else Transcript("")

    def tokens(self, samples: Floats, cancel: Cancel) -> list[ChosenToken]:
        """Of one piece, as the model gives them."""
        return self._decode(self._begin(samples, cancel), 0.0, cancel)

    def _hear(self, samples: Floats, cancel: Cancel) -> Transcript:
        for temperature in (0.0, *(_RETRY_TEMPERATURES if self.family.beams == 1 else ())):
            opening = self._begin(samples, cancel)
            chosen = self._decode(opening, temperature, cancel)
            text = self.family.text([each.token for each in chosen if each.stop != "end"])
            certainty = fmean(each.log_probability for each in chosen)
            if (opening.no_speech > _NO_SPEECH and certainty < _UNSURE) or not any(map(str.isalnum, text)):
                return Transcript("")
            if certainty < self.family.least_log_probability:
                break
            if chosen[-1].stop == "end" and len(text.encode()) <= _MOST_COMPRESSION * len(zlib.compress(text.encode())):
                return Transcript(text, opening.language)
        return Transcript(UNCLEAR)

    def _begin(self, samples: Floats, cancel: Cancel) -> Opening:
        self.emit(Heartbeat())
        self.networks.encode(self.family.encoder_inputs(samples), cancel)
        return self.family.begin(samples, lambda tokens: finite(self.networks.extend([tokens], cancel)))

    def _decode(self, opening: Opening, temperature: float, cancel: Cancel) -> list[ChosenToken]:
        family, stops = self.family, list(self.family.stops)

        def step(parents: Sequence[int], tokens: Sequence[int]) -> Floats:
            if family.beams > 1:
                self.emit(Heartbeat())
                self.networks.reorder(parents)
            return finite(self.networks.extend([[token] for token in tokens], cancel)) / family.smoothing

        def bias(said: Sequence[int], odds: Floats) -> Floats:
            added = np.zeros_like(odds)
            added[stops] = odds[stops] * (family.end_penalty - 1)
            added[list(family.banned(said))] = -np.inf
            return added

        room, logits = opening.room, opening.logits / family.smoothing
        sampling = Sampling(room, temperature, seed=0, beams=family.beams, length_penalty=family.length_penalty)
        return list(generate(logits, step, sampling, stops, room, bias=bias, beam_search=PrunedBeamSearch))


def _levelled(samples: Floats) -> Floats:
    """A model hears best at the level that it was trained on."""
    peak = float(np.abs(samples).max())
    return samples if _LEAST_PEAK <= peak <= 1 else samples * (_USUAL_PEAK / peak)


_loaded: dict[tuple[str, str, str], LoadedListener] = {}


def transcribe(request: Transcribe, cancel: Cancel, emit: Emit) -> None:
    key = (request.bundle.key, request.bundle.fingerprint, request.device)
    if key not in _loaded:
        _loaded.clear()
        _loaded[key] = LoadedListener(request.bundle, DEVICES[request.device], cancel, emit)
    _loaded[key].emit = emit
    emit(Predicted(_loaded[key].transcribe(request.samples, cancel)))
