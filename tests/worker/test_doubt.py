import math

import pytest
from PIL import Image

import desktop_vlm
from desktop_vlm.engine.messages import Token
from desktop_vlm.pipelines.answers.confidence import judge
from desktop_vlm.pipelines.answers.questions import Question
from tests.support import pictures


def judged(question, odds, **options):
    tokens = [Token(0, math.log(share), piece, piece, None, 0) for piece, share in odds]
    text = "".join(piece for piece, _ in odds)
    judgement = judge(Question(question), text, tokens, **options)
    return [text[start:end] for start, end in judgement.carriers] if judgement.is_doubtful else None


@pytest.mark.parametrize(("share", "marked"), [(0.9, None), (0.3, ["blue"])])
def test_a_sentence_is_doubted_as_its_one_word_would_be(share, marked):
    question = "What colour is the bicycle by the wall?"
    lead = [(word, 0.99) for word in ("The", " bicycle", " by", " the", " wall", " is")]
    assert judged(question, [("blue", share), (".", 0.5)]) == marked
    assert judged(question, [*lead, (" painted", 0.3), (" blue", share), (" in", 0.3), (" colour", 1)]) == marked


def test_a_figure_is_doubtful_by_all_its_tokens_and_its_wording_never():
    lead = [("The", 0.5), (" total", 0.9), (" comes", 0.4), (" to", 1), (" ", 0.3)]
    assert judged("What is the total?", [*lead, ("1", 0.7), ("2", 0.7), (".", 0.9), ("50", 0.7)]) == ["12.50"]
    assert judged("What is the total?", [*lead, ("1", 1), ("2", 1), (".", 0.9), ("50", 1)]) is None


def test_a_word_that_the_question_offers_can_carry_the_answer():
    said = [("The", 1), (" door", 1), (" is", 1), (" now", 0.9), (" shut", 0.5)]
    assert judged("Is the door open or shut?", said) == ["shut"]


def test_a_description_has_no_marks_and_a_choice_is_held_to_more():
    said = [("A", 0.9), (" blue", 0.1), (" bicycle", 0.9), (" stands", 0.5), (" outside", 0.9)]
    assert judged("Describe this image.", said) is None
    assert judged("Describe this image.", [(word, 0.3) for word, _ in said]) == []
    assert judged("Where is this?", [("indoors", 0.65)]) is None
    assert judged("Where is this?", [("indoors", 0.65)], is_choice=True) == []
    assert judged("What?", []) is None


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
