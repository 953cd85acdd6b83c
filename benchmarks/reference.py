"""SmolVLM in transformers at f32, greedy. This file runs in the reference's environment, as a `JsonChild`.

A request names a picture and its prompts. The picture is encoded once, and its KV cache serves every prompt.
"""

import json
import math
import sys
import time
from typing import Any

import torch
import transformers
from PIL import Image, ImageOps


class Reference:
    def __init__(self, weights: str) -> None:
        self._processor = transformers.AutoProcessor.from_pretrained(weights)
        self._model = transformers.AutoModelForImageTextToText.from_pretrained(weights, dtype=torch.float32)
        self._end = self._processor.tokenizer.convert_tokens_to_ids("<end_of_utterance>")

    def answer(self, picture: str, prompts: list[tuple[str, int]], split: bool) -> list[dict[str, Any]]:
        start = time.perf_counter()
        image = ImageOps.exif_transpose(Image.open(picture)).convert("RGB")
        cache, prefix, tiles, replies = None, torch.empty(0), 0, []
        for prompt, max_tokens in prompts:
            content = [{"type": "image"}, {"type": "text", "text": prompt}]
            chat = self._processor.apply_chat_template(
                [{"role": "user", "content": content}], add_generation_prompt=True
            )
            inputs = self._processor(text=chat, images=[[image]], do_image_splitting=split, return_tensors="pt")
            ids = inputs["input_ids"]
            if cache is None:
                tiles = inputs["pixel_values"].shape[1]
                prefix = ids[:, : int((ids[0] == self._model.config.image_token_id).nonzero()[-1]) + 1]
                output = self._model(**inputs, use_cache=True, logits_to_keep=1)
                cache = output.cache
            else:
                shared = prefix.shape[1]
                assert torch.equal(ids[:, :shared], prefix)
                cache.crop(shared - cache.get_seq_length())  # a negative number: how many to drop
                output = self._model(input_ids=ids[:, shared:], cache=cache, logits_to_keep=1)
            first_token_s = time.perf_counter() - start
            reply = self._decode(output.logits, cache, max_tokens)
            end = time.perf_counter()
            writing_s = end - start - first_token_s
            replies.append(
                reply
                | {"tiles": tiles, "prompt_tokens": ids.shape[1], "first_token_s": first_token_s}
                | {"tokens_per_s": (reply["new_tokens"] - 1) / writing_s, "seconds": end - start}
            )
            start = end
        return replies

    def _decode(self, logits: Any, cache: Any, max_tokens: int) -> dict[str, Any]:
        tokens, log_probability = [], 0.0
        while True:
            best = logits[0, -1].log_softmax(-1).max(-1)
            tokens.append(int(best.indices))
            log_probability += float(best.values)
            if tokens[-1] == self._end or len(tokens) == max_tokens:
                break
            logits = self._model(input_ids=torch.tensor([tokens[-1:]]), cache=cache).logits
        return {
            "text": self._processor.decode(tokens, skip_special_tokens=True).strip(),
            "stop": "end" if tokens[-1] == self._end else "length",
            "confidence": math.exp(log_probability / len(tokens)),
            "new_tokens": len(tokens),
        }


if __name__ == "__main__":
    replies_out, sys.stdout = sys.stdout, sys.stderr
    transformers.logging.disable_progress_bar()
    reference = Reference(sys.argv[1])
    with torch.inference_mode():
        for line in sys.stdin:
            print(json.dumps(reference.answer(**json.loads(line))), file=replies_out, flush=True)
