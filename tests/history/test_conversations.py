"""Conversations are kept whole, found by their words, and deleted without a trace."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from desktop_vlm import paths
from desktop_vlm.engine.feature_files import tile_key
from desktop_vlm.errors import StorageError
from desktop_vlm.history import conversations, prompts
from desktop_vlm.history.database import Database
from desktop_vlm.history.record import ModelChange, Pictures, Record, Reply, StoredPicture, Turn
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.types import Box
from tests.support import pictures

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def database():
    with Database() as opened:
        yield opened


def keep(database, question, answer="Yes.", seed=0, name="a.png", image=None, **head):
    picture = read_picture(image or pictures.noise(seed), name)
    record = Record(
        (Pictures((StoredPicture(picture.key, name, picture.full_size),)), Turn(question, Reply(answer))), **head
    )
    conversations.save(database, record, {picture.key: picture})
    return record


def test_a_replys_notices_are_stored_as_codes_and_old_sentences_stay_as_they_are():
    notice = tr("{name} is blank, so anything that is said of it is invented.", name="a.png")
    reply = Reply(tr("Stopped."), "blank", tr("It failed: {cause}", cause=notice), (notice, "An old sentence."))
    (turn,) = Record.from_json(Record((Turn("What?", reply),)).to_json(), "", 0).turns
    assert turn.reply == reply
    assert (turn.reply.text.code, turn.reply.fault.values["cause"].code) == ("Stopped.", notice.code)
    assert [getattr(each, "values", None) for each in turn.reply.notices] == [{"name": "a.png"}, None]


def feature_of(key):
    paths.features().mkdir(parents=True, exist_ok=True)
    (file := paths.features() / tile_key(key, "0" * 32)).touch()
    return file


def found(database, search=""):
    return [each.title for each in conversations.find(database, search)]


@settings(max_examples=20)
@given(st.text(), st.text(), st.text(st.characters(), max_size=9))
def test_any_text_comes_back_as_it_was(database, question, answer, name):
    picture = read_picture(pictures.noise())
    reply = Reply(answer, "end", "", ("Note.",), 0.5, True, ((0, 1),), (Box(name, 0, 0.25, 0.5, 1),), "m", "cpu", 1, 2)
    seen = Pictures((StoredPicture(picture.key, name, (9000, 7000)),), is_alone=True)
    record = Record((seen, Turn(question, reply, "alt", (picture.key,)), ModelChange(name)), "high", ("b" * 64,))
    conversations.save(database, record, {picture.key: picture})
    assert conversations.read(database, record.token) == record
    assert record.token in [each.token for each in conversations.find(database, answer)]
    conversations.delete(database, record.token)


def test_the_search_ignores_case_and_accents_and_takes_signs_as_they_are(database):
    keep(database, "Which bird?", "A grey héron.", name="Straße.png")
    keep(database, "How much?", "100% of 猫が好き")
    assert found(database) == ["How much?", "Which bird?"]
    for search in ("HERON", "bird gre", "strasse", "he\u0301ron"):
        assert found(database, search) == ["Which bird?"]
    for search in ("%", "猫が", "1００"):  # noqa: RUF001
        assert found(database, search) == ["How much?"]
    for search in ("_", "bird much", "' OR 1 --", '"', "猫か"):
        assert found(database, search) == []


def test_a_small_picture_is_copied_exactly_and_a_large_photo_closely(database):
    ramp = np.indices((1100, 1200)).astype(np.float32)
    photo = Image.fromarray(np.dstack([ramp[0] / 5, ramp[1] / 5, (ramp[0] + ramp[1]) / 10]).astype(np.uint8))
    for image, allowed in ((pictures.noise(), 0), (pictures.disc("red", (2000, 1500)), 0), (photo, 4)):
        [seen] = keep(database, "What?", image=image).pictures
        copy = conversations.picture(database, seen)
        assert copy.key == seen.key
        assert np.abs(np.asarray(copy.image, int) - np.asarray(image, int)).max() <= allowed


def test_deleting_leaves_no_word_copy_or_feature_but_spares_a_shared_picture(database, home):
    first = keep(database, "Whose is the xylophone?", "Zebediah's. " * 900, name="quokka.png", glimpsed=("c" * 64,))
    for length in (3, 2000):  # as an answer that is kept while it grows
        turn = Turn("Whose is the xylophone?", Reply("Zebediah's. " * length))
        conversations.save(database, replace(first, entries=(first.entries[0], turn)), {})
    second = keep(database, "And this?")
    other = keep(database, "Another?", seed=1)
    key = first.pictures[0].key
    feature, leafed, others = feature_of(key), feature_of("c" * 64), feature_of(other.pictures[0].key)
    thumbnail = conversations.find(database, "xylophone")[0].thumbnail

    conversations.delete(database, first.token)
    assert conversations.picture(database, second.pictures[0]) and feature.exists() and not leafed.exists()
    conversations.delete(database, second.token)
    assert found(database) == ["Another?"]
    assert (feature.exists(), others.exists()) == (False, True)
    assert [path.name for path in (home / "history-pictures").iterdir()] == [other.pictures[0].key]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    for trace in (b"xylophone", b"ebediah", b"quokka", key.encode(), thumbnail[700:760]):
        assert trace not in stored


def test_clearing_takes_every_conversation_and_nothing_else(database, home):
    prompts.save(database, "mine", "Name the bird.")
    keep(database, "What?")
    unasked = feature_of("d" * 64)
    assert conversations.bytes_used(database) > 64 * 48 * 3  # noise cannot be compressed
    conversations.clear(database)
    assert (found(database), conversations.bytes_used(database), unasked.exists()) == ([], 0, False)
    assert prompts.saved(database) == {"mine": "Name the bird."}


def test_a_lost_copy_is_made_again_and_a_folder_that_cannot_be_written_is_a_message(database, home):
    record = keep(database, "What?")
    shutil.rmtree(home / "history-pictures")
    assert conversations.picture(database, record.pictures[0]) is None
    (home / "history-pictures").touch()
    with pytest.raises(StorageError, match="writable"):
        keep(database, "Again?")
    assert found(database) == ["What?"]
    (home / "history-pictures").unlink()
    keep(database, "Again?")
    assert conversations.picture(database, record.pictures[0])


def test_format_1_takes_conversations_and_format_2_still_opens(tmp_path):
    for number in (1, 2):
        with closing(sqlite3.connect(tmp_path / f"history-{number}.sqlite")) as sql:
            sql.executescript((SAMPLES / f"history-{number}.sql").read_text("utf-8"))
    with Database(tmp_path / "history-1.sqlite") as database:
        keep(database, "What?")
        assert (found(database), prompts.saved(database)) == (["What?"], {"birds": "Name the bird."})
    shutil.copytree(SAMPLES / "history-2-pictures", tmp_path / "history-2-pictures")
    with Database(tmp_path / "history-2.sqlite") as database:
        [listed] = conversations.find(database, "heron")
        record = conversations.read(database, listed.token)
        assert [type(entry) for entry in record.entries] == [Pictures, Turn, ModelChange, Pictures, Turn]
        first, second = record.turns
        assert (first.reply.text, first.reply.doubt()) == ("A grey héron.", "Unsure of “héron”.")
        assert (second.question, second.reply.boxes[0].label, record.detail) == ("Find the beak.", "beak", "high")
        assert conversations.picture(database, record.pictures[0]).image.getpixel((0, 0)) == (255, 0, 0)
