"""Sorting, searching and editing a job's answers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.folders.request import Question
from desktop_vlm.folders.rewording import replacing
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_edits import JobEdits
from desktop_vlm.history.job_results import Cell, View
from tests.support.folder_jobs import fill, job_of

ANSWERS = {
    "a.png": (Cell("A red café sign.", 0.9), Cell("10", 0.8)),
    "b.png": (Cell("a Cat on a red mat", 0.5, True), Cell("9", 0.9)),
    "c.png": (Cell("Cattle. 東京の猫 🐄", 0.4), Cell("none", 0.9)),
    "d.png": (),
}


@pytest.fixture
def results(tmp_path):
    questions = Question.of_style("short"), Question.asked("How many?")
    results = job_of(Database.in_memory(), fill(tmp_path / "photos", *ANSWERS), *questions).results
    for row in results.each():
        for index, cell in enumerate(ANSWERS[row.path.name]):
            results.record(row.id, index, cell)
    return results


def shown(results, view):
    return "".join(row.path.stem for row in results.rows(results.ids(view)))


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (View(descending=True), "dcba"),
        (View(sort="doubt"), "bcad"),
        (View(sort=0), "bacd"),
        (View(sort=1), "bacd"),
        (View(sort=1, descending=True), "cabd"),
        (View(only="doubtful"), "b"),
        (View(only="waiting"), "d"),
        (View(equal=((1, "none"),)), "c"),
        (View("CAFE"), "a"),
        (View("catt"), "c"),
        (View("red none"), ""),
        (View("cattle none"), "c"),
        (View('"red mat"'), "b"),
        (View('"mat red"'), ""),
        (View("猫"), "c"),
        (View("🐄"), "c"),
        (View("D.PNG"), "d"),
        (View("sign OR mat"), ""),
    ],
)
def test_a_view_sorts_and_filters(results, view, expected):
    assert shown(results, view) == expected


@given(st.text(st.sampled_from("\"*^:()-+{}\\' \0aN\udce9é,")))
def test_any_search_is_only_text(results, text):
    assert set(results.ids(View(text))) <= set(results.ids())


def test_an_edit_is_searched_and_outlasts_the_model(results):
    a, _, _, d = results.ids()
    results.edit(a, 0, "A heron.")
    results.edit(d, 0, "Another heron.")
    results.record(d, 0, Cell("The model's, arriving late."))
    results.ask_again([a])
    assert [row.cells for row in results.rows([a, d])] == [
        (Cell(text, is_edited=True), None) for text in ("A heron.", "Another heron.")
    ]
    assert (shown(results, View("heron")), shown(results, View("sign")), shown(results, View(only="edited"))) == (
        "ad",
        "",
        "ad",
    )


def test_find_and_replace_takes_both_texts_literally(results):
    def changed(*how, **options):
        return JobEdits(results).rewrite(0, results.ids(), replacing(*how, **options)).count

    assert [changed("cat", "dog", match_case=True), changed("r.d", ""), changed("", "x")] == [0, 0, 0]
    assert changed("cat", r"\1 dog", whole_words=True) == changed(" on a ", " by the ", whole_words=True) == 1
    assert r"a \1 dog by the red mat" in [row.caption for row in results.each()]
    assert (changed("red", "blue"), shown(results, View("blue"))) == (2, "ab")


def test_taking_back_a_replacement_restores_each_answer_with_its_doubt_and_its_author(results):
    edits, own = JobEdits(results), results.ids()[0]
    results.edit(own, 0, "My own, in red.")
    before = {row.id: row.cells for row in results.each()}
    former = edits.rewrite(0, results.ids(), replacing("e", "é\r\n"))
    changed = {row.id: row.cells for row in results.each()}
    assert former.count > 2 and changed != before
    later = edits.restore(former)
    after = {row.id: row.cells for row in results.each()}
    assert after == before and results.ids(View(only="edited")) == [own]
    edits.restore(later)
    assert {row.id: row.cells for row in results.each()} == changed
