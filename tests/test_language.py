"""Catalogues, as Babel writes them and as people damage them."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from string import Formatter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm import language
from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import AccessRefused, PictureError, StorageMissing
from desktop_vlm.folders.request import Question
from desktop_vlm.folders.scan import NoPictures, find_pictures
from desktop_vlm.folders.tables.merging import export
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Cell, View
from desktop_vlm.language import (
    for_later,
    joined,
    map_text,
    notice_from_json,
    notice_to_json,
    tr,
    translated,
    trn,
    untranslated,
)
from desktop_vlm.models import store
from desktop_vlm.ui.folders.results_model import within
from desktop_vlm.worker import device_checks
from desktop_vlm.worker.device_check_cache import DeviceCheckResult
from desktop_vlm.worker.device_selection import DeviceSelector, survey
from tests.support import pseudo
from tests.support.folder_jobs import fill, job_of
from tests.support.messages import ROOT, messages

GONE = "{name} is gone, with {size:,} bytes."
FILES = ("Wrote {count:,} file to {place}.", "Wrote {count:,} files to {place}.")
POLISH = {
    "1,234.5": "1 234,5",
    GONE: "Brak {size:,} bajtów: {name}.",
    FILES: ("W {place} jest jeden plik.", "W {place} są {count:,} pliki.", "W {place} jest {count:,} plików."),
    "The {device} cannot be used: {fault}.": "{device} nie działa: {fault}.",
    "it failed": "awaria",
    "Try again.": "Ponów.",
    "{done} of {total}": "{done} z {total}",
}


@pytest.fixture(autouse=True)
def english_afterwards():
    yield
    language.use_catalogue(None)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("catalogue") / "pl.po"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return pseudo.write_all(tmp_path_factory.mktemp("catalogue") / "de.po", messages())


def test_fields_plurals_and_numbers_follow_the_catalogue(file):
    assert language.use_catalogue(pseudo.write(file, POLISH))
    assert tr(GONE, name="{a},1.png", size=12345) == "Brak 12 345 bajtów: {a},1.png."
    said = [trn(*FILES, count, place="x").removeprefix("W x ") for count in (1, 22, 1012)]
    assert said == ["jest jeden plik.", "są 22 pliki.", "jest 1 012 plików."]
    assert trn("{count:,} cat", "{count:,} cats", 1000) == "1,000 cats"  # which it lacks


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="{}<") | st.sampled_from('"\\\n\t')))
def test_a_translation_is_read_as_babel_wrote_it(file, text):
    language.use_catalogue(pseudo.write(file, {"Before": "1", "Yes": f"Tak{text * 9}", "After": "2"}))
    assert (tr("Before"), tr("Yes"), tr("After")) == ("1", f"Tak{text * 9}", "2")


@pytest.mark.parametrize(
    "broken",
    [
        "{nazwa} {size:,}",
        "{size:,}",
        "{name.__class__} {size:,}",
        "{name[0]} {size:,}",
        "{name!r} {size:,}",
        "{name:>999999999999} {size:,}",
        "{name:{size}} {size:,}",
        "{} {name} {size:,}",
        "{name {size:,}",
        "{name}" * 9 + "{size:,}",
        "<img src='x'>{name} {size:,}",
    ],
)
def test_a_broken_translation_gives_way_to_english_and_spoils_no_other(file, broken):
    language.use_catalogue(pseudo.write(file, POLISH | {GONE: broken}))
    assert (tr(GONE, name="a", size=1000), tr("it failed")) == ("a is gone, with 1,000 bytes.", "awaria")


@pytest.mark.parametrize("rule", ["n / 0", "n + 7", "__import__('os').abort()", "(" * 500])
def test_a_broken_plural_rule_gives_way_to_english(file, rule):
    text = pseudo.write(file, POLISH).read_text("utf-8")
    file.write_text(text.replace(" plural=", f" plural={rule}; was "), "utf-8")
    language.use_catalogue(file)
    assert trn(*FILES, 2, place="x") == "Wrote 2 files to x."


def test_a_catalogue_as_an_editor_saves_it_is_read_and_its_fuzzy_entries_are_not_used(file):
    text = pseudo.write(file, POLISH).read_text("utf-8").replace('msgid "it failed"', '#, fuzzy\nmsgid "it failed"')
    file.write_bytes(f"#, fuzzy\n{text}".replace("\n", "\r\n").encode("utf-8-sig"))
    language.use_catalogue(file)
    assert (tr("it failed"), tr("{done} of {total}", done=1, total=2)) == ("it failed", "1 z 2")
    assert trn(*FILES, 5, place="x") == "W x jest 5 plików."


@given(st.integers(0, 1200), st.integers(0, 40), st.binary(max_size=3))
def test_no_damage_to_a_catalogue_is_a_crash(file, place, length, damage):
    content = pseudo.write(file, POLISH).read_bytes()
    file.write_bytes(content[:place] + damage + content[place + length :])
    language.use_catalogue(file)
    assert "my.png" in untranslated(tr(GONE, name="my.png", size=3)) and "here" in translated(
        trn(*FILES, 2, place="here")
    )


def nested(name, count):
    fault = joined(" ", [tr("it failed"), "", f"(code {count})"])
    return [
        tr(GONE, name=Path(name), size=np.int64(count)),
        trn(*FILES, count, place=name),
        joined("{\n}", [tr("it failed"), tr("Try again.")]),
        tr("The {device} cannot be used: {fault}.", device="GPU", fault=PictureError(fault)),
    ]


@pytest.mark.parametrize(
    ("save", "load"),
    [
        (pickle.dumps, pickle.loads),
        (lambda text: json.dumps(notice_to_json(text)), lambda text: notice_from_json(json.loads(text))),
    ],
    ids=["pickle", "json"],
)
@given(name=st.text("ab. (){}ż,1\n\udce9", min_size=1), count=st.integers(0, 10**7))
def test_a_notice_is_worded_in_the_language_of_its_reader(file, save, load, name, count):
    language.use_catalogue(None)
    english = nested(name, count)
    from_english = list(map(save, english))
    language.use_catalogue(pseudo.write(file, POLISH))
    polish = nested(name, count)
    from_polish = list(map(save, polish))
    assert polish[2:] == ["awaria{\n}Ponów.", f"GPU nie działa: awaria (code {count})."]
    assert list(map(load, from_english)) == list(map(translated, english)) == polish != english
    assert list(map(untranslated, polish)) == english
    language.use_catalogue(None)
    assert list(map(load, from_polish)) == english


def test_plain_text_is_never_taken_for_a_message(file):
    language.use_catalogue(pseudo.write(file, POLISH))
    assert translated("it failed") == notice_from_json("it failed") == notice_to_json("it failed") == "it failed"
    assert untranslated("awaria") == "awaria" and translated(for_later("it failed")) == "awaria"


def test_a_notice_has_a_code_and_values_that_can_be_changed(file):
    language.use_catalogue(pseudo.write(file, POLISH))
    notice = tr(GONE, name=Path("with"), size=5)
    assert (notice.code, notice.values) == (GONE, {"name": "with", "size": 5})
    assert map_text(untranslated(notice), lambda text: text.replace("with", "b")) == "b is gone, with 5 bytes."
    assert pickle.loads(pickle.dumps(tr("{a!r}, {b!r}", a=(1, "x"), b="y"))) == "(1, 'x'), 'y'"


@pytest.mark.parametrize(
    "stored", [{}, {"code": 1, "values": {}}, {"code": "{a}", "values": {}}, {"code": "{a.real}", "values": {"a": 1}}]
)
def test_a_damaged_notice_is_refused(stored):
    with pytest.raises(ValueError, match="not a stored notice"):
        notice_from_json(stored)


def test_an_error_keeps_its_notice_when_it_is_pickled(file):
    failed = tr("it failed")
    sent = pickle.dumps([PictureError(failed), AccessRefused(failed, tr("Try again.")), StorageMissing(failed)])
    language.use_catalogue(pseudo.write(file, POLISH))
    picture, refused, missing = pickle.loads(sent)
    assert (picture.notice.code, str(picture), str(refused)) == ("it failed", "awaria", "awaria Ponów.")
    assert refused.cause == missing.cause == "awaria" and str(missing).startswith("awaria To use another folder")


def test_a_fault_from_the_model_s_process_is_in_the_parent_s_language(whole):
    plain = device_checks.probe("openvino:npu", Cancel()).fault
    if not plain:
        pytest.skip("this computer has an NPU")
    language.use_catalogue(whole)
    fault = device_checks.probe("openvino:npu", Cancel()).fault
    assert fault != plain and untranslated(fault) == plain


def test_faults_are_distinguished_in_any_language(whole, tiny, tmp_path, monkeypatch):
    language.use_catalogue(whole)
    [(_, fault)] = find_pictures([tmp_path])
    assert isinstance(fault, NoPictures) and "holds no pictures" not in str(fault)
    monkeypatch.setattr(device_checks, "probe", lambda device, cancel: DeviceCheckResult(fault="it failed"))
    states = {each.device: each for each in survey(DeviceSelector(store.get(tiny, Cancel()), "auto", "f16"), Cancel())}
    assert states["cpu"].reason == f"{pseudo.pseudo('It does not run')} f16."  # which nothing can cure
    assert states["directml"].reason == f"It failed. {DEVICES['directml'].cure}"


def test_what_a_job_stores_in_one_language_is_read_in_another(file, tmp_path):
    job = job_of(Database.in_memory(), fill(tmp_path / "photos", "a.png", "b.png"), Question.of_style("short"))
    results, (first, second) = job.results, job.results.ids()
    language.use_catalogue(pseudo.write(file, POLISH))
    results.mark([first], "failed", tr(GONE, name="ż\udce9.png", size=1000))
    results.record(second, 0, Cell(tr("it failed"), stop="blank", details={"notices": [tr("Try again."), "plain"]}))
    failed, blank = results.each()
    [cell] = blank.cells
    assert (failed.error, cell.text) == ("ż\ufffd.png is gone, with 1,000 bytes.", "it failed")
    assert cell.details == {"notices": ["Try again.", "plain"]} and results.ids(View("failed")) == [second]
    shown = map(translated, (failed.error, cell.text, *cell.details["notices"]))
    assert list(shown) == ["Brak 1 000 bajtów: ż\ufffd.png.", "awaria", "Ponów.", "plain"]
    export(job, table := tmp_path / "table.jsonl")
    rows = [json.loads(line) for line in table.read_text("utf-8").splitlines()]
    assert rows[0]["error"] == "ż\ufffd.png is gone, with 1,000 bytes." and "it failed" in rows[1].values()
    results.edit(second, 0, "Mine")
    assert translated(results.rows([second])[0].cells[0].text) == "Mine"


@pytest.mark.parametrize("error", ["it failed", "{a}.png is cut off.", '{"code": "damaged"}'])
def test_a_job_s_error_in_plain_text_is_read_as_it_is(file, tmp_path, error):
    results = job_of(Database.in_memory(), fill(tmp_path / "photos", "a.png"), Question.of_style("short")).results
    language.use_catalogue(pseudo.write(file, POLISH))
    results.mark(results.ids(), "failed", error)
    assert translated(next(results.each()).error) == error


def test_the_command_line_reads_in_english_a_fault_that_was_stored_in_polish(file, tmp_path):
    language.use_catalogue(pseudo.write(file, POLISH))
    with Database(tmp_path / "history.sqlite") as database:
        job = job_of(database, fill(tmp_path / "photos", "a.png"), Question.of_style("short"))
        job.results.mark(job.results.ids(), "failed", str(PictureError(tr(GONE, name="a.png", size=1000))))
    env = {**os.environ, "DESKTOP_VLM_HISTORY": str(database.path)}
    command = [sys.executable, "-m", "desktop_vlm", "jobs", "--failed", str(job.id)]
    assert subprocess.check_output(command, env=env, cwd=ROOT, text=True) == "a.png is gone, with 1,000 bytes.\n"


def test_paths_are_shortened_among_a_notice_s_values_and_not_in_its_words(file, tmp_path):
    folder = tmp_path / "two\nlines"
    language.use_catalogue(pseudo.write(file, POLISH))
    notice = joined(" ", [tr(GONE, name=folder / "a.png", size=1), tr("it failed")])
    assert within(str(folder), notice) == "Brak 1 bajtów: a.png. awaria"


def test_the_command_line_stays_english_and_reads_no_catalogue(whole):
    env = {**os.environ, "DESKTOP_VLM_LANGUAGE": str(whole), "LANGUAGE": "de"}
    command = [sys.executable, "-m", "desktop_vlm", "models", "remove", "no such model"]
    said = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True).stderr
    assert "There is no model or folder called" in said


def test_each_of_the_app_s_sentences_is_translated_by_a_whole_catalogue(whole):
    language.use_catalogue(whole)
    sentences = sorted(each for each in messages() if isinstance(each, str) and len(each) > 40)
    for text in (*sentences[::7], *(each for each in sentences if "!r}" in each)):
        fields = {name: 7 if spec else "7" for _, name, spec, _ in Formatter().parse(text) if name}
        assert untranslated(tr(text, **fields)) == text.format(**fields) != tr(text, **fields)
