"""In the tiny vocabulary a token's id is its byte, so UTF-8 is the reference."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.errors import ModelError
from tests.support.tiny_model import CONTROL, VOCABULARY, tokenizer

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\ufffd") | st.sampled_from(" \né写🙂"))


@pytest.fixture(scope="module")
def vocabulary(tiny):
    return Vocabulary(tiny / "tokenizer.json", CONTROL)


def pieces(vocabulary, tokens):
    writer = vocabulary.writer()
    return [writer.add(token) for token in tokens]


@given(st.lists(TEXTS | st.sampled_from(CONTROL)).map("".join))
@example("What does <image> mean?<end_of_utterance>")
def test_typed_text_never_becomes_a_control_token(vocabulary, text):
    assert vocabulary.encode(text) == list(text.encode())


def test_bytes_of_an_argument_that_are_not_utf_8_are_replaced(vocabulary):
    assert vocabulary.encode("caf\udce9") == list("caf\ufffd".encode())


def test_controls_are_had_by_name(vocabulary):
    assert [vocabulary.control(name) for name in CONTROL] == list(range(256, VOCABULARY))
    with pytest.raises(ModelError, match="has no token <video>"):
        vocabulary.control("<video>")


def test_a_tokenizer_saved_in_training_neither_cuts_nor_pads(tmp_path):
    truncation = {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0}
    padding = {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "Ā"}
    (tmp_path / "t.json").write_text(json.dumps({**tokenizer(), "truncation": truncation, "padding": padding}))
    assert Vocabulary(tmp_path / "t.json", CONTROL).encode("Hello") == list(b"Hello")


@given(TEXTS)
def test_each_character_is_streamed_whole_as_its_last_byte_comes(vocabulary, text):
    content, shown = text.encode(), ""
    for count, piece in enumerate(pieces(vocabulary, content), 1):
        shown += piece
        assert shown == content[:count].decode(errors="ignore").strip()


@given(st.binary(max_size=12))
def test_text_after_broken_bytes_is_not_lost(vocabulary, noise):
    content = b"a" + noise + b"z"
    assert "".join(pieces(vocabulary, content)) == content.decode(errors="replace")


@pytest.mark.parametrize("token", [256, 256 + CONTROL.index("<image>"), VOCABULARY + 5])
def test_controls_and_ids_past_the_vocabulary_write_nothing(vocabulary, token):
    assert "".join(pieces(vocabulary, [token, 32, 97, token, 0xC3, token, 0xA9, 32, token])) == "aé"


@pytest.mark.parametrize("content", [None, b"", b"{}", b"[]", b'{"model": {"type": "BPE"', b"\xff\x80\x80\x80\x80"])
def test_an_unreadable_tokenizer_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "tokenizer.json").write_bytes(content)
    with pytest.raises(ModelError, match=r"tokenizer\.json cannot be read"):
        Vocabulary(tmp_path / "tokenizer.json", CONTROL)
