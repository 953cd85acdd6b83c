"""Write a Qwen3.5's tokenizer files into a folder. Run by the reference Python, with llama.cpp's source as given.

That source has Qwen2's vocabulary. It is filled out to Qwen3.5's size, and gets Qwen3.5's control tokens and template.
"""

import shutil
import sys
from pathlib import Path

from transformers import Qwen2Tokenizer

SOURCE, FOLDER = map(Path, sys.argv[1:])
sys.path.insert(0, str(SOURCE / "gguf-py"))

from gguf import GGUFReader  # type: ignore[import-not-found]  # noqa: E402

_WORDS, _FIRST_CONTROL = 151_643, 248_044
_CONTROLS = ("endoftext", "im_start", "im_end", "vision_start", "vision_end", "image_pad")
_TAGS = [f"<{slash}{name}>" for name in ("think", "tool_call", "tool_response") for slash in ("", "/")]

fields = GGUFReader(SOURCE / "models" / "ggml-vocab-qwen35.gguf").fields
words = fields["tokenizer.ggml.tokens"].contents()[:_WORDS]
words += [f"filler{index}" for index in range(_WORDS, _FIRST_CONTROL)]
merges = [tuple(pair.split(" ")) for pair in fields["tokenizer.ggml.merges"].contents()]
tokenizer = Qwen2Tokenizer(vocab={word: index for index, word in enumerate(words)}, merges=merges)
tokenizer.add_tokens([f"<|{name}|>" for name in _CONTROLS], special_tokens=True)
tokenizer.add_tokens(_TAGS)
tokenizer.eos_token = "<|im_end|>"
tokenizer.save_pretrained(FOLDER)
shutil.copyfile(SOURCE / "models" / "templates" / "Qwen3.5-4B.jinja", FOLDER / "chat_template.jinja")
