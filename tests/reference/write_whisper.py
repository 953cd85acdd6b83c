"""Write whisper.npz from Hugging Face transformers 5. docs/development.md says how to run it."""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import sounds  # noqa: E402

REAL = "openai/whisper-tiny"


@torch.no_grad()
def main():
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(REAL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(REAL)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(REAL).eval()

    def features_of(samples):
        return extractor(samples, sampling_rate=sounds.RATE, return_tensors="pt").input_features

    arrays = {"full/features": features_of(sounds.noise("pink", 30))[0, :, -8:]}
    for name in sounds.SPOKEN:
        features = features_of(sounds.spoken(name))
        tokens = model.generate(features, task="transcribe", return_dict_in_generate=True)["sequences"]
        logits = model(features, decoder_input_ids=tokens[:, :4]).logits[0]
        arrays |= {
            f"{name}/features": features[0, :, :: sounds.EVERY_FRAME],
            f"{name}/logits": logits[-1, :: sounds.EVERY_LOGIT],
            f"{name}/no_speech": logits[0].softmax(-1)[tokenizer.convert_tokens_to_ids("<|nocaptions|>")],
            f"{name}/language": tokenizer.convert_ids_to_tokens(int(tokens[0, 1])).strip("<|>"),
            f"{name}/tokens": tokens[0, 4:],
            f"{name}/text": tokenizer.decode(tokens[0], skip_special_tokens=True).strip(),
        }
    np.savez_compressed(HERE / "whisper.npz", **{name: np.asarray(array) for name, array in arrays.items()})


if __name__ == "__main__":
    main()
