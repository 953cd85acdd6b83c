"""`Model.generate`: whole conversations, with or without a system message or a picture."""

import json

import jinja2
import pytest
from tokenizers import Tokenizer

import desktop_vlm
from desktop_vlm import Message
from desktop_vlm.cli.main import main
from desktop_vlm.errors import UsageError
from desktop_vlm.families.family import Control
from desktop_vlm.families.registry import open_family
from tests.support import pictures, tiny_model
from tests.support.tiny_families import write_model

SYSTEM, QUESTION = Message("system", "Be brief."), Message("user", "What is the capital of France?")
FOLLOW_UP = [Message("assistant", "Paris."), Message("user", "And of Italy?")]


@pytest.fixture
def model(tiny):
    with desktop_vlm.load(tiny, device="cpu", precision="f32") as loaded:
        yield loaded


def test_the_real_model_answers_without_a_picture_in_its_publishers_template(real, kept_home):
    folder = kept_home / "models" / real
    template = jinja2.Template(json.loads((folder / "chat_template.json").read_text())["chat_template"])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    one_tile = f"<fake_token_around_image><global-img>{'<image>' * 64}<fake_token_around_image>"

    def expected(messages):
        turns = [
            {
                "role": each.role,
                "content": [*[{"type": "image"}] * len(each.pictures), {"type": "text", "text": each.text}],
            }
            for each in messages
        ]
        text = template.render(messages=turns, add_generation_prompt=True).replace("<image>", one_tile)
        return tuple(tokenizer.encode(text, add_special_tokens=False).ids)

    shown = Message("user", "What colour is the circle?", [pictures.disc("green")])
    with desktop_vlm.load(real, device="cpu") as model:
        for messages, word in (
            ([QUESTION], "paris"),
            ([SYSTEM, QUESTION, *FOLLOW_UP], "rome"),
            ([SYSTEM, shown], "green"),
        ):
            answer = model.generate(messages, detail="low", max_tokens=16).answer()
            assert answer._prompt == expected(messages)
            assert word in answer.text.lower()


def test_qwen_gets_a_system_message_as_chatml_has_it(tmp_path):
    pieces = open_family(write_model("qwen3-vl", tmp_path)).prompt([SYSTEM, QUESTION])
    assert "".join(piece.name if isinstance(piece, Control) else piece for piece in pieces) == (
        "<|im_start|>system\nBe brief.<|im_end|>\n"
        "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"
    )


@pytest.mark.parametrize("name", ["paligemma2", "blip2-opt"])
def test_a_model_of_fixed_tasks_refuses_a_system_message_or_no_picture_and_goes_on(tmp_path, name):
    with desktop_vlm.load(write_model(name, tmp_path / name), device="cpu", precision="f32") as model:
        with pytest.raises(UsageError, match="takes no system message"):
            model.chat(pictures.noise(), system="Be brief.").ask("What?")
        chat = model.chat()
        with pytest.raises(UsageError, match="no picture"):
            chat.ask("What?")
        chat.add(pictures.noise())
        assert chat.ask("What?", max_tokens=1).tiles == 1


def test_a_chat_is_its_messages_given_to_generate(model):
    chat = model.chat(system=SYSTEM.text)
    first = chat.ask("One?", max_tokens=5)
    chat.add(pictures.noise())
    second = chat.ask("Two?", max_tokens=5)
    model.chat(pictures.noise(1)).ask("Something else?", max_tokens=2)
    messages = [SYSTEM, Message("user", "One?"), first.message, Message("user", "Two?", [pictures.noise()])]
    pieces = list(generation := model.generate(messages, max_tokens=5))
    assert (len(pieces), "".join(pieces), generation.answer()._prompt) == (5, second.text, second._prompt)
    assert (first.tiles, second.tiles) == (0, 1)


def test_the_system_message_outlasts_the_turns_that_are_dropped(tmp_path):
    with desktop_vlm.load(tiny_model.write(tmp_path / "short", context=256), device="cpu") as model:
        chat = model.chat(system=SYSTEM.text)
        answers = [chat.ask(f"Question number {number}?", max_tokens=10) for number in range(8)]
    starts = [bytes(answer._prompt[1:18]) + bytes(answer._prompt[19:43]) for answer in answers]
    assert all(start.startswith(b"System: Be brief.\nUser: Question number ") for start in starts)
    first_kept = [answer._prompt[42] for answer in answers]  # its number
    has_dropped = [now != before for before, now in zip([ord("0"), *first_kept], first_kept, strict=False)]
    assert any(has_dropped)
    assert [bool(answer.notices) for answer in answers] == has_dropped


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ("What?", {}, "messages must be a list"),
        ([{"role": "user"}], {}, r"messages\[0\] must be a Message"),
        ([], {}, "last message must be"),
        ([QUESTION, FOLLOW_UP[0]], {}, "last message must be"),
        ([QUESTION, SYSTEM, QUESTION], {}, "must be the first"),
        ([Message("tool", "4"), QUESTION], {}, "role must be one of"),
        ([Message("user", " ")], {}, "question is empty"),
        ([Message("user", 7)], {}, "text must be"),
        ([Message("user", style="haiku")], {}, "style must be one of"),
        ([Message("system", "Look.", [pictures.noise()]), QUESTION], {}, "Only the user's"),
        ([QUESTION], {"warmth": 1}, "option must be one of max_tokens, temperature"),
        ([QUESTION], {"detail": "huge"}, "detail must be"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(childless, messages, options, cause):
    with pytest.raises(UsageError, match=cause):
        childless.generate(messages, **options)


@pytest.fixture
def childless():
    """A wrong call is refused before it reaches a child."""
    return desktop_vlm.Model(None)


def test_ask_takes_a_system_message(tiny, tmp_path, capsys):
    call = ["ask", pictures.saved(pictures.noise(), tmp_path / "a.png"), "What?", "--model", str(tiny), "--json"]
    lengths = []
    for more in ([], ["--system", "Be brief."]):
        assert main([*call, "--max-tokens", "1", *more]) == 0
        lengths.append(json.loads(capsys.readouterr().out)["prompt_tokens"])
    assert lengths[1] - lengths[0] == len("System: Be brief.") + 2  # a token a byte, then its end and a new line
