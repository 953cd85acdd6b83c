import math

import pytest
from PIL import Image

import desktop_vlm
from desktop_vlm.api.model_output import doubtful_spans, is_doubtful
from desktop_vlm.engine.messages import Token
from tests.support import pictures


def test_a_word_is_doubtful_by_all_its_tokens_and_a_joining_word_never():
    odds = {
        "The": 0.1,
        " total": 0.9,
        " is": 0.1,
        " 1": 0.6,
        "2": 0.6,
        ".": 0.9,
        "50": 0.6,
        " in": 1,
        " Oslo": 0.1,
        "!": 0.1,
    }
    tokens = [Token(0, math.log(share), piece, piece, None, 0) for piece, share in odds.items()]
    text = "".join(odds)
    assert [text[start:end] for start, end in doubtful_spans(text, tokens)] == ["12.50", "Oslo"]
    assert doubtful_spans("in other words", tokens) == ()


def test_a_sentence_is_held_to_less_than_a_short_answer():
    assert is_doubtful("12.50.", 0.8) and not is_doubtful("12.50.", 0.9)
    assert not is_doubtful("A blue bicycle is parked on the side of the road.", 0.6)
    assert is_doubtful("A blue bicycle is parked on the side of the road.", 0.3)
    assert not is_doubtful("", 0)


def test_blank_pictures_shrunken_print_and_a_closer_look(tiny):
    with desktop_vlm.load(tiny, device="cpu") as model:
        chat = model.chat(Image.new("RGB", (800, 600)))
        assert "".join(chat.stream("Describe the scene.")) == chat.answers[0].text
        for answer in (chat.answers[0], chat.ask("Who is there?")):
            assert (answer.stop, answer.new_tokens, answer.is_doubtful) == ("blank", 0, False)
            assert "blank" in answer.text and "black" in answer.text
        chat.add(pictures.noise())
        assert chat.ask("And this?", max_tokens=2).stop == "length"
        assert "is blank" in model.chat(pictures.noise(), Image.new("RGB", (9, 9))).ask("?", max_tokens=1).notices[0]

        chat = model.chat(pictures.page((300, 200)), detail="low", checked=False)
        low = chat.ask("What does it say?", max_tokens=2)
        assert "shrunk" in low.notices[0] and chat.can_look_closer
        chat.undo()
        chat.detail = "high"
        high = chat.ask("What does it say?", max_tokens=2)
        assert (low.tiles, high.tiles, high.notices, chat.can_look_closer) == (1, 13, (), False)
        with pytest.raises(desktop_vlm.Error, match="detail"):
            chat.detail = "closer"


def test_a_real_model_is_sure_of_what_it_sees_and_not_of_what_it_cannot(real):
    with desktop_vlm.load(real, device="cpu") as model:
        chat = model.chat(pictures.disc("blue"))
        seen = chat.ask("What colour is the circle?", choices=["red", "dark green", "blue"], max_tokens=1)
        assert (seen.question, seen.text, seen.stop) == ("What colour is the circle?", "blue", "end")
        chat.undo()
        guessed = chat.ask("What is the telephone number?\nGive a very brief answer.", max_tokens=12)
        assert (seen.is_doubtful, guessed.is_doubtful) == (False, True), (seen.confidence, guessed.confidence)
        chat.undo()
        cut = chat.ask("Describe this image in detail.", max_tokens=45, whole_sentences=True)
        assert (cut.stop, cut.text[-1]) == ("length", ".")
