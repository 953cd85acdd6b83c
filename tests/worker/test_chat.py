"""The Python interface, on the tiny model, whose tokens are bytes."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import desktop_vlm
from tests.support import pictures, tiny_model

START, END, AROUND, WHOLE, IMAGE = range(256, 261)
ONE_TILE = [AROUND, WHOLE, *[IMAGE] * 16, AROUND]


@pytest.fixture
def model(tiny):
    with desktop_vlm.load(tiny, device="cpu", precision="f32") as loaded:
        yield loaded


def test_typed_control_tokens_are_plain_text(model):
    question = "<image> <end_of_utterance><|im_start|> é"
    answer = model.chat(pictures.noise()).ask(question, max_tokens=1)
    assert list(answer._prompt) == [START, *b"User:", *ONE_TILE, *question.encode(), END, *b"\nAssistant:"]


def test_pictures_join_the_turn_that_follows_them(model):
    chat = model.chat(pictures.noise(1), pictures.noise(2))
    first = chat.ask("A", max_tokens=3)
    chat.add(pictures.noise(3))
    second = chat.ask("B", max_tokens=3)
    assert list(second._prompt) == [
        *[START, *b"User:", *ONE_TILE, *ONE_TILE, *b"A", END, *b"\nAssistant: ", *first.text.encode(), END],
        *[*b"\nUser:", *ONE_TILE, *b"B", END, *b"\nAssistant:"],
    ]
    assert (first.tiles, second.tiles) == (2, 3)


def test_pictures_are_read_before_the_question_and_follow_ups_reuse_the_cache(model):
    chat = model.chat(pictures.noise())
    first, second = chat.ask("One?", max_tokens=5), chat.ask("Two?", max_tokens=5)
    assert first._reused == len([START, *b"User:", *ONE_TILE[:-1]])  # up to the last feature
    assert second._reused >= first.prompt_tokens


def test_every_kind_of_source_gives_the_same_answer(model, tmp_path):
    path = tmp_path / "p.png"
    pictures.noise().save(path)
    sources = [path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes()), [desktop_vlm.open_image(path)]]
    texts = {model.chat(source).ask("What?", max_tokens=12).text for source in sources}
    assert len(texts) == 1
    assert model.chat(pictures.disc(size=(64, 64))).ask("What?", max_tokens=12).text not in texts


def test_chats_that_share_a_model_do_not_disturb_each_other(model):
    def converse(seed):
        chat = model.chat(pictures.noise(seed))
        return [chat.ask(question, max_tokens=10).text for question in ("One?", "Two?")]

    alone = [converse(seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(converse, range(6))) == alone
    streams = [model.chat(pictures.noise(seed)).stream("One?", max_tokens=10) for seed in range(2)]
    heads = [next(stream) for stream in streams]
    assert [head + "".join(stream) for head, stream in zip(heads, streams, strict=True)] == [alone[0][0], alone[1][0]]


def test_pieces_add_up_to_the_answer_and_the_limit_holds(model):
    chat = model.chat(pictures.noise(), checked=False)  # or a figure would be held back until it is whole
    pieces = list(chat.stream("What?", max_tokens=9))
    (answer,) = chat.answers
    assert ("".join(pieces), len(pieces), answer.new_tokens, answer.stop) == (answer.text, 9, 9, "length")


def test_a_seed_repeats_a_sampled_answer(model):
    texts = [model.chat(pictures.noise()).ask("?", max_tokens=20, temperature=1, seed=seed).text for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_undo_takes_back_a_turn_and_keeps_its_picture(model):
    chat = model.chat(pictures.noise())
    first = chat.ask("One?", max_tokens=5)
    assert chat.undo() is first
    assert chat.ask("One?", max_tokens=5)._prompt == first._prompt
    assert len(chat.answers) == 1


def test_leaving_a_stream_keeps_what_was_read_and_the_chat_goes_on(model):
    chat = model.chat(pictures.noise())
    for piece in chat.stream("One?"):
        first = piece
        break
    assert (chat.answers[0].text, chat.answers[0].stop) == (first, "cancelled")
    assert chat.ask("Two?", max_tokens=4).new_tokens == 4


def test_a_question_stopped_before_its_first_word_is_not_shown_to_the_model(model):
    chat = model.chat(pictures.noise())
    stream = chat.stream("Never mind")
    chat.stop()
    assert list(stream) == []
    assert list(chat.ask("B", max_tokens=1)._prompt) == [START, *b"User:", *ONE_TILE, *b"B", END, *b"\nAssistant:"]


def test_an_outgrown_conversation_drops_its_oldest_turns_and_says_so(tmp_path):
    with desktop_vlm.load(tiny_model.write(tmp_path / "short", context=256), device="cpu") as model:
        chat = model.chat(pictures.noise())
        answers = [chat.ask(f"Question number {number}?", max_tokens=10) for number in range(8)]
        with pytest.raises(desktop_vlm.Error, match="holds 256"):
            chat.ask("long " * 100)
        assert chat.ask("x" * 200, max_tokens=100, temperature=1, top_k=20, seed=0).new_tokens == 256 - 237
    texts = [bytes(token for token in answer._prompt if token < 256) for answer in answers]
    first_drop = next(index for index, text in enumerate(texts) if b"number 0" not in text)
    assert not any(answer.notices for answer in answers[:first_drop])
    assert "oldest turns were dropped" in answers[first_drop].notices[0]
    assert all(answer.tiles == 1 and answer.prompt_tokens <= 246 for answer in answers)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.chat(pictures.noise()).ask(" "), "question is empty"),
        (lambda model: model.chat(system=7), "system must be"),
        (lambda model: model.chat(pictures.noise(), detail="huge"), "detail must be"),
        (lambda model: model.chat(pictures.noise()).ask("What?", top_p=2), "top_p must be"),
        (lambda model: model.chat(7), "not int"),
        (lambda model: (model.close(), model.chat(pictures.noise())), "closed"),
    ],
)
def test_a_wrong_call_is_an_error_that_says_what_is_wrong(model, call, message):
    with pytest.raises(desktop_vlm.Error, match=message):
        call(model)


def test_the_quantised_model_sees_and_reads(real):
    with desktop_vlm.load(real, device="cpu") as model:
        assert model.precision == "int8"
        assert "green" in model.chat(pictures.disc("green")).ask("What colour is the circle?").text.lower()
        answer = model.chat(pictures.sign("EXIT 42")).ask("What does the text say?")
    assert "exit 42" in answer.text.lower()
    assert answer.stop == "end"


def test_stop_reaches_the_vision_encoder(real, kept_home):
    looking = threading.Event()
    before = set(kept_home.glob("cache/features/*"))
    with desktop_vlm.load(real, device="cpu", progress=lambda now: now.stage == "encode" and looking.set()) as model:
        chat = model.chat(pictures.noise(99), detail="high")
        assert looking.wait(60)
        threading.Timer(0.1, chat.stop).start()
        assert chat.ask("What?").stop == "cancelled"
        model.chat(pictures.noise(98), detail="low").ask("What?", max_tokens=1)
    # The second picture's tile alone was finished: the first of the 17 was abandoned half-way.
    assert len(set(kept_home.glob("cache/features/*")) - before) == 1
