"""Write families.json and families.npz from Hugging Face transformers. docs/development.md says how to run it.

Given the names of some models, it writes only those again.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers.processors import TemplateProcessing

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from tests.support import tiny_families  # noqa: E402
from tests.support.pictures import noise  # noqa: E402

TOKENS = 24
SEARCHES = [{"beams": 3}, {"beams": 4, "length_penalty": 2.0}, {"beams": 2, "length_penalty": 0.0}]
PICTURES = [(1, (150, 100)), (2, (37, 90)), (3, (9, 20))]  # seeds and sizes
FIRST, SECOND = "What colour is the car?", "Is it parked?"
LONG = "Which of " + "these many things, " * 9 + "is red?"  # longer than a run of the fixed cache


def read_tokenizer(folder, **names):
    return transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), **names)


def settings(folder):
    return json.loads((folder / "preprocessor_config.json").read_bytes())


def paligemma(folder):
    tokenizer = read_tokenizer(folder, bos_token="<bos>", eos_token="<eos>")
    processor = transformers.PaliGemmaProcessor(transformers.SiglipImageProcessorPil(**settings(folder)), tokenizer)

    def inputs(pictures, turns, question):
        task = {"Describe this image briefly.": "caption en"}.get(question, f"answer en {question}")
        made = processor(images=[pictures], text="<image>" * len(pictures) + task, return_tensors="pt")
        return {name: value for name, value in made.items() if name != "labels"}

    return inputs, tokenizer, [257]


def blip2(folder):
    is_opt = json.loads((folder / "config.json").read_bytes())["text_config"]["model_type"] == "opt"
    tokenizer = read_tokenizer(folder, eos_token="</s>")
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="</s> $A" if is_opt else "$A </s>", special_tokens=[("</s>", 256)]
    )
    processor = transformers.Blip2Processor(transformers.BlipImageProcessorPil(**settings(folder)), tokenizer, 6)

    def inputs(pictures, turns, question):
        earlier = "".join(f"Question: {asked} Answer: {answer.rstrip('.')}. " for asked, answer in turns)
        text = "" if question.startswith("Describe") else f"{earlier}Question: {question} Answer:"
        return processor(images=pictures, text=text, return_tensors="pt")

    return inputs, tokenizer, [10, 256] if is_opt else [256]


def qwen(folder):
    is_hybrid = json.loads((folder / "config.json").read_bytes())["model_type"] == "qwen3_5"
    opening = "<|im_start|>assistant\n" + "<think>\n\n</think>\n\n" * is_hybrid
    tokenizer, pixels = read_tokenizer(folder), transformers.Qwen2VLImageProcessorPil(**settings(folder))

    def inputs(pictures, turns, question):
        seen = pixels(pictures, return_tensors="pt")
        pads = ("<|image_pad|>" * (int(grid.prod()) // 4) for grid in seen["image_grid_thw"])
        said = [*(text for turn in turns for text in turn), question]
        said[0] = "".join(f"<|vision_start|>{each}<|vision_end|>" for each in pads) + said[0]
        text = "".join(f"<|im_start|>{('user', 'assistant')[n % 2]}\n{each}<|im_end|>\n" for n, each in enumerate(said))
        ids = tokenizer(text + opening, return_tensors="pt")
        return {**ids, **seen, "mm_token_type_ids": (ids["input_ids"] == 261).int()}

    return inputs, tokenizer, [257, 258]


def smolvlm(folder):
    tokenizer = read_tokenizer(folder)
    pixels = transformers.Idefics3ImageProcessorPil(**settings(folder))
    processor = transformers.Idefics3Processor(pixels, tokenizer, image_seq_len=16)

    def inputs(pictures, turns, question):
        said = "".join(
            f"{asked}<end_of_utterance>\nAssistant: {answer}<end_of_utterance>\nUser: " for asked, answer in turns
        )
        text = f"<|im_start|>User:{'<image>' * len(pictures)}{said}{question}<end_of_utterance>\nAssistant:"
        return processor(text=text, images=[pictures], return_tensors="pt")

    return inputs, tokenizer, [257]


def write(model, inputs, stops, beams=1, **options):
    output = model.generate(
        **inputs,
        **options,
        max_new_tokens=TOKENS,
        num_beams=beams,
        do_sample=False,
        eos_token_id=stops,
        pad_token_id=0,
        output_logits=True,
        return_dict_in_generate=True,
    )
    is_split = model.config.get_text_config().model_type in ("t5", "mt5")
    return output.sequences[0, 1 if is_split else inputs["input_ids"].shape[1] :].tolist(), output.logits


def converse(name, folder, arrays):
    model, found = transformers.AutoModelForImageTextToText.from_pretrained(
        folder, attn_implementation="eager", output_loading_info=True
    )
    assert not any(found.values()), found
    family = next(each for each in (paligemma, blip2, qwen, smolvlm) if name.startswith(each.__name__[:4]))
    make, tokenizer, stops = family(folder)
    scripts = [
        ([PICTURES[0]], [FIRST, SECOND]),
        ([PICTURES[1]], ["Describe this image briefly."]),
        ([PICTURES[2]], [LONG]),
    ]
    if family is not blip2:  # which transformers runs on one picture only
        scripts.append((PICTURES[1:], [FIRST]))
    for number, (pictures, questions) in enumerate(scripts):
        turns, said = [], []
        for question in questions:
            inputs = make([noise(*picture) for picture in pictures], said, question)
            tokens, logits = write(model, inputs, stops)
            key = f"{name}/{number}/{len(turns)}"
            arrays[key] = torch.cat(logits)[:, 33:97].numpy()
            searches = [{"options": each, "tokens": write(model, inputs, stops, **each)[0]} for each in SEARCHES]
            said.append((question, tokenizer.decode(tokens, skip_special_tokens=True).strip()))
            print(key, repr(said[-1][1]), [len(search["tokens"]) for search in searches], flush=True)
            prompt = inputs["input_ids"][0].tolist()
            turns.append({"question": question, "prompt": prompt, "tokens": tokens, "answer": said[-1][1]})
            turns[-1] |= {"logits": key, "searches": searches}
        if number == 1:
            arrays[f"{name}/pixels"] = inputs["pixel_values"].numpy().astype(np.float16)
        yield {"pictures": pictures, "turns": turns}


def newer_names(folder):
    """What this transformers calls each weight in memory, and the config as it saves it."""
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder)
    by_content = {tensor.numpy().tobytes(): name for name, tensor in reversed(model.state_dict().items())}
    tensors = transformers.modeling_utils.load_state_dict(folder / "model.safetensors")
    names = {name: by_content[tensor.numpy().tobytes()] for name, tensor in tensors.items() if "mtp." not in name}
    return {"names": {old: new for old, new in names.items() if old != new}, "config": model.config.to_diff_dict()}


def flan_t5():
    """Real weights, and the repetition controls, which transformers applies to the answer alone only here."""
    name = "google/flan-t5-small"
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(name),
        transformers.AutoModelForSeq2SeqLM.from_pretrained(name),
    )
    controls = [
        {"repetition_penalty": 1.8},
        {"no_repeat_ngram": 2},
        {"beams": 3, "repetition_penalty": 1.5, "no_repeat_ngram": 3},
    ]
    for text in (
        "Translate to German: The old lighthouse stands on a rock, and the ships pass by at night.",
        "Question: What do bees make, and why? Give a long answer. Answer:",
        "Summarize: " + "The ferry left at nine and reached the island at noon, in heavy rain. " * 12,
        "Write a short story about a café in the mountains.",
    ):
        inputs, searches = tokenizer(text, return_tensors="pt"), []
        for options in [{}, *SEARCHES, *controls]:
            theirs = {key.replace("ngram", "ngram_size"): value for key, value in options.items()}
            tokens, logits = write(model, inputs, [1], **theirs)
            searches.append({"options": options, "tokens": tokens})
            if not options:
                odds = [float(step[0].log_softmax(-1)[token]) for step, token in zip(logits, tokens, strict=True)]
            print(options, repr(tokenizer.decode(tokens)), flush=True)
        prompt = inputs["input_ids"][0].tolist()
        yield {"text": text, "prompt": prompt, "log_probabilities": np.round(odds, 4).tolist(), "searches": searches}


def main(names):
    document, arrays = {"transformers": transformers.__version__, "tokens": TOKENS, "models": {}, "resaved": {}}, {}
    if names:
        document, arrays = json.loads((HERE / "families.json").read_bytes()), dict(np.load(HERE / "families.npz"))
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or [*tiny_families.MODELS, "smolvlm"]:
            folder = tiny_families.write_model(name, Path(scratch, name))
            document["models"][name] = list(converse(name, folder, arrays))
            if name != "smolvlm":
                document["resaved"][name] = newer_names(folder)
    if not names:
        document["flan-t5-small"] = list(flan_t5())
    (HERE / "families.json").write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="utf-8")
    np.savez_compressed(HERE / "families.npz", **arrays)


if __name__ == "__main__":
    with torch.inference_mode():
        main(sys.argv[1:])
