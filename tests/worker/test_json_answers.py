"""Schemas, stops and several threads, through the public calls."""

import json
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from PIL import Image

import desktop_vlm
from desktop_vlm import Message
from desktop_vlm.cli.main import main
from tests.support import pictures
from tests.worker.test_evidence import sheet


def holding(**values):
    return {
        "type": "object",
        "properties": {key: {"const": each} for key, each in values.items()},
        "required": [*values],
    }


@pytest.fixture
def model(reader, tiny):
    with desktop_vlm.load(tiny, device="cpu") as loaded:
        yield loaded


def test_values_are_checked_against_the_print_and_never_changed(model):
    def ask(picture, **values):
        answer = model.chat(picture).ask("What is the balance due?", schema=holding(**values))
        assert json.loads(answer.text) == values
        return answer

    right = ask(sheet(), balance_due=68.4)
    assert ([each.label for each in right.evidence], right.doubts) == (["Balance due: 68.40"], ())
    wrong = ask(sheet(), balance_due=31.95, practice="Moorside Dental Practise")
    assert [wrong.text[slice(*span)] for span in wrong.doubtful_spans] == ["31.95", "Moorside Dental Practise"]
    assert "31.95" in wrong.doubts[0]
    assert "Moorside Dental Practice" in wrong.doubts[1]
    assert ask(Image.new("RGB", (64, 64), "white"), things=2).is_doubtful


def test_doubts_that_are_too_many_to_tell_are_said_to_be(model):
    values = {f"sum_{place}": 901.25 + 37 * place for place in range(7)}
    answer = model.chat(sheet()).ask("What is the balance due?", schema=holding(**values))
    assert len(answer.doubtful_spans) == 7
    assert answer.doubts[5] == "More of the answer is not in the text that I could read."


def test_a_stop_ends_an_answer_from_the_model_or_from_the_print(model):
    def ask(picture, question, **options):
        return model.chat(picture).ask(question, **options)

    stopped = ask(pictures.disc(), "Why?", schema=holding(a=1, b=2), stop=[', "b'])
    assert (stopped.text, stopped.stop, stopped.new_tokens) == ('{"a": 1', "end", len('{"a": 1, "b'))
    assert ask(sheet(), "Read the text.", stop="\n").text == "Moorside Dental Practice"


def test_threads_that_ask_at_once_get_their_own_answers(model):
    def ask(seed):
        message = Message("user", "Why?", [pictures.noise(seed, (90, 70))])
        return model.generate([message], checked=False, max_tokens=10 + seed).answer().text

    with ThreadPoolExecutor(12) as pool:
        together = list(pool.map(ask, range(12)))
    assert together == list(map(ask, range(12)))
    assert len(set(together)) > 6


def test_the_command_takes_a_schema_from_a_file(real, tmp_path, capsys):
    schema = {"properties": {"colour": {"enum": ["red", "green", "blue"]}}, "required": ["colour"], "type": "object"}
    (file := tmp_path / "schema.json").write_text(json.dumps(schema), "utf-16")
    pictures.disc("green").save(disc := tmp_path / "disc.png")
    command = ["ask", str(disc), "What colour is the circle?", "--model", real, "--schema", str(file)]
    assert main(command) == 0
    jsonschema.validate(answer := json.loads(capsys.readouterr().out), schema)
    assert answer == {"colour": "green"}
    file.write_text("{")
    with pytest.raises(SystemExit):
        main(command)
    assert "schema.json: The schema is not JSON" in capsys.readouterr().err
