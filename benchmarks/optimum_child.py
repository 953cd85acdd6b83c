"""SmolVLM in optimum-intel, on OpenVINO at 8 bits. This file runs in that library's environment.

optimum_child.py export WEIGHTS FOLDER PICTURE...   the pictures calibrate the encoder
optimum_child.py FOLDER THREADS                     as a `JsonChild`
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import transformers
from optimum.intel import OVModelForVisualCausalLM
from PIL import Image, ImageOps


def export(weights: str, folder: str, *pictures: str) -> None:
    """The decoder's weights in bytes, and the encoder's activations too, which is its fastest on a CPU."""
    import nncf
    import numpy as np
    import openvino
    from optimum.exporters.openvino import main_export

    main_export(weights, folder, task="image-text-to-text")
    processor = transformers.AutoProcessor.from_pretrained(weights)
    processor.save_pretrained(folder)
    images = [Image.open(picture).convert("RGB") for picture in pictures]
    tiles = [processor.image_processor([each], do_image_splitting=False, return_tensors="np") for each in images]
    patches = {"patch_attention_mask": np.ones((1, 32, 32), bool), "patch_position_ids": np.arange(1024)[None]}
    samples = nncf.Dataset([{"pixel_values": each["pixel_values"][0]} | patches for each in tiles])
    for name in ("vision_embeddings", "language", "text_embeddings"):
        file, made = Path(folder, f"openvino_{name}_model.xml"), Path(folder, "quantised.xml")
        model = openvino.Core().read_model(file)
        if name == "vision_embeddings":
            model = nncf.quantize(model, samples, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(tiles))
        else:
            model = nncf.compress_weights(model)
        openvino.save_model(model, made, compress_to_fp16=False)
        del model
        for suffix in (".xml", ".bin"):
            made.with_suffix(suffix).replace(file.with_suffix(suffix))


class Optimum:
    def __init__(self, folder: str, threads: str) -> None:
        self._processor = transformers.AutoProcessor.from_pretrained(folder)
        self._model = OVModelForVisualCausalLM.from_pretrained(folder, ov_config={"INFERENCE_NUM_THREADS": threads})
        self._end = self._processor.tokenizer.convert_tokens_to_ids("<end_of_utterance>")

    def answer(self, picture: str | None, prompts: list[tuple[str, int]], split: bool) -> list[dict[str, Any]]:
        """As reference.py does, for one prompt."""
        start, times, [(prompt, tokens)] = time.perf_counter(), list[float](), prompts
        content = [*[{"type": "image"}] * bool(picture), {"type": "text", "text": prompt}]
        chat = self._processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        images = [[ImageOps.exif_transpose(Image.open(picture)).convert("RGB")]] if picture else None
        self._processor.image_processor.do_image_splitting = split  # as an argument, it would be ignored
        inputs = self._processor(text=chat, images=images, return_tensors="pt")

        def note_time(_: Any, scores: Any) -> Any:
            times.append(time.perf_counter())
            return scores

        settings = {"max_new_tokens": tokens, "do_sample": False, "eos_token_id": self._end}
        written = self._model.generate(**inputs, **settings, logits_processor=[note_time])[0, -len(times) :]
        reply = {"text": self._processor.decode(written), "seconds": time.perf_counter() - start}
        rate = (len(times) - 1) / (times[-1] - times[0]) if times[1:] else 0.0
        return [reply | {"prompt_tokens": inputs["input_ids"].shape[1], "new_tokens": len(times), "tokens_per_s": rate}]


if __name__ == "__main__":
    replies_out, sys.stdout = sys.stdout, sys.stderr
    if sys.argv[1] == "export":
        export(*sys.argv[2:])
    else:
        transformers.logging.set_verbosity_error()
        optimum = Optimum(*sys.argv[1:])
        for line in sys.stdin:
            print(json.dumps(optimum.answer(**json.loads(line))), file=replies_out, flush=True)
