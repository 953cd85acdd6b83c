"""Captions of a labelled photo, checked by the real specialists. Where it must be wrong, the caption is scripted."""

import json
import re
import shutil
from contextlib import closing

import pytest

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.decoding.stop_texts import StopFilter
from desktop_vlm.engine.messages import Ask, Token
from desktop_vlm.folders import running
from desktop_vlm.folders.request import Question
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.worker.specialists import Specialist
from tests.support.folder_jobs import job_of

NAME = "coco_000000025560.jpg"


@pytest.fixture
def photo(data, tmp_path):
    """Alone in a folder."""
    rows = map(json.loads, (data / "objects/objects.jsonl").read_bytes().splitlines())
    labels = {each["category"] for row in rows if row["image"].endswith(NAME) for each in row["objects"]}
    assert {"cat", "tv", "cup"} <= labels
    assert labels.isdisjoint({"horse", "bicycle", "pizza"})
    (tmp_path / "photos").mkdir()
    return shutil.copyfile(data / "questions/images" / NAME, tmp_path / "photos" / NAME)


@pytest.fixture
def model(tiny):
    with desktop_vlm.load(tiny, device="cpu", precision="f32") as model:
        yield model


def script(model, monkeypatch, *captions):
    """The model writes these in turn, and then the last again; to a yes or no it says no. Gives what it was asked."""
    asked = []

    def answer(ask, cancel):
        if ask.sampling.max_tokens == 1:
            yield Token(0, -0.01, "No", "No", "length", 0.0, ())
            return
        asked.append(ask)
        for word in re.findall(r"\s*\S+", captions[min(len(asked), len(captions)) - 1]):
            yield Token(0, -0.1, word, word, None, 0.0, ())
        yield Token(0, -0.1, "", "", "end", 0.0, ())

    monkeypatch.setattr(model._supervisor, "answer", answer)
    return asked


def run(model, job, **options):
    with closing(running.run(job, lambda: model, Cancel(), **options)) as events:
        shown = "".join(event.text for event in events if isinstance(event, running.Piece))
    return shown, [row.cells[0] for row in job.results.each()]


def test_a_detailed_description_of_a_photo_ends_before_its_summary(model, photo, monkeypatch):
    def stops(question, **options):
        asked = script(model, monkeypatch, "It is small.")
        model.chat(photo, **options).ask(question, stop="THE END")
        return asked[0].sampling.stop

    written = "A cat sits. Given the light, it is day.\n\nIt is orange.\n\nIn summary, a cat sits."
    assert StopFilter(stops("Describe this image in detail.")).add(written) == written.rpartition("\n\n")[0]
    assert "THE END" in stops("Describe it in detail")
    assert stops("Describe this image in detail.", checked=False) == ("THE END",)
    assert stops("Describe this image in detail.", system="End with a summary.") == ("THE END",)
    assert stops("Describe this image in detail, and then sum it up.") == ("THE END",)


def test_what_is_not_there_is_doubted_and_in_a_job_left_out(
    with_detector, with_embedder, model, photo, database, monkeypatch
):
    written = "In this image we can see a cat, a horse, and a cup. There is no pizza. A tractor is behind them."
    script(model, monkeypatch, written)
    chat = model.chat(photo)
    streamed, answer = "".join(chat.stream("Describe this")), chat.answers[-1]
    assert streamed == answer.text == "A cat, a horse, and a cup. There is no pizza. A tractor is behind them."
    assert [answer.text[start:end] for start, end in answer.doubtful_spans] == ["horse", "tractor"]
    assert answer.doubts == tuple(f"I could not find the {each} that this names." for each in ("horse", "tractor"))
    assert [(each.kind, each.label) for each in answer.evidence] == [("object", "cat"), ("object", "cup")]
    alone = model.chat(photo, checked=False).ask("Describe this")
    assert (alone.text, alone.doubts) == (written, ())

    short = Question.of_style("short")
    asked = script(model, monkeypatch, "A cat and a horse.", "A cat on a television. A bicycle is there.")
    shown, [cell] = run(model, job_of(database, photo.parent, short))
    assert (shown, cell.text, cell.is_doubtful) == ("A cat on a television.", shown, False)
    assert ["“horse”" in each or "“bicycle”" in each for each in cell.details["notices"]] == [True, True]
    assert [{"horse", "horses", "pony"} <= set(ask.banned) for ask in asked] == [False, True]
    assert asked[0].messages == asked[1].messages

    asked = script(model, monkeypatch, "A cat and a horse.", "A cat and a pizza.")
    shown, [cell] = run(model, job_of(database, photo.parent, Question.of_prompt("mine", "Write a caption, kindly.")))
    assert (shown, cell.text, len(asked)) == ("A cat and a horse.", shown, 3)
    assert cell.doubts == ("I could not find the horse that this names.",)

    script(model, monkeypatch, "A cat and a horse.", "A cat.")
    shown, [cell] = run(model, job_of(database, photo, short), replay=True)
    assert (shown, cell.text, cell.is_doubtful) == ("A cat and a horse.", shown, True)

    script(model, monkeypatch, "A cat in front of a television.")
    monkeypatch.setattr(Specialist, "predict", lambda *_: pytest.fail("the detector was run in vain"))
    with desktop_vlm.open_image(photo) as image:
        assert model.chat(image.crop((0, 0, 630, 470))).ask("Describe this").doubts == ()


def test_a_sign_does_not_spare_a_photo_its_check(reader, with_detector, model, data, monkeypatch):
    script(model, monkeypatch, "A stop sign at night. A horse stands beside it.")
    answer = model.chat(data / "questions/images/coco_000000122745.jpg").ask("Describe this")
    assert [answer.text[start:end] for start, end in answer.doubtful_spans] == ["horse"]


def test_neither_a_train_nor_an_agreeable_model_vouches_for_a_thing(
    with_detector, with_embedder, model, data, monkeypatch
):
    """COCO labels only a train there."""
    script(model, monkeypatch, "A train passes some cars. There is a table.")
    monkeypatch.setattr("desktop_vlm.api.probes.Prober.chance", lambda *_: 1.0)
    answer = model.chat(data / "questions/images/coco_000000184321.jpg").ask("Describe this")
    assert [answer.text[start:end] for start, end in answer.doubtful_spans] == ["cars", "table"]


def test_a_table_that_nothing_has_seen_vouches_for_no_dining_table(with_detector, model, data, monkeypatch):
    """Without the embedder, a plain table cannot be checked."""
    script(model, monkeypatch, "A train passes. There is a table. A dining table is there too.")
    answer = model.chat(data / "questions/images/coco_000000184321.jpg").ask("Describe this")
    assert [answer.text[start:end] for start, end in answer.doubtful_spans] == ["dining table"]


def test_without_specialists_a_caption_is_given_and_the_detector_offered_once(model, photo, monkeypatch):
    script(model, monkeypatch, "The image shows a horse.")
    first, second = (model.chat(photo).ask("Describe this") for _ in range(2))
    assert (first.text, first.doubts, second.notices) == ("A horse.", (), ())
    assert ["models get detr" in each for each in first.notices] == [True]


def test_a_batch_is_checked_without_being_written_twice_and_words_can_be_banned(
    real, with_detector, photo, database, monkeypatch
):
    shutil.copy(photo, photo.with_name("copy.jpg"))
    with desktop_vlm.load(real, device="cpu") as model:
        supervisor, asked = model._supervisor, []
        answer = supervisor.answer
        monkeypatch.setattr(supervisor, "answer", lambda ask, cancel: asked.append(ask) or answer(ask, cancel))
        question = Question.of_style("short", Sampling(24))
        _, cells = run(model, job_of(database, photo.parent, question, detail="low"))
        assert [ask for ask in asked if ask.sampling.max_tokens > 1 and not ask.banned] == []
        labels = {"cat": "cat", "television": "tv"}  # which of them it names varies with the processor
        for cell in cells:
            named = {label for word, label in labels.items() if re.search(rf"\b{word}\b", cell.text)}
            assert named
            assert named <= {each["label"] for each in cell.details["evidence"]}

        message, images = desktop_vlm.Message("user", question.text, ["key"]), {"key": read_picture(photo).image}
        ask = Ask([message], 0, "low", Sampling(24), images=images, is_private=True, banned=[*labels, "cats"])
        text = "".join(event.text for event in answer(ask, Cancel()) if isinstance(event, Token))
        assert len(text.split()) > 3
        assert not re.search(r"\b(?:cats?|television)\b", text, re.IGNORECASE)
