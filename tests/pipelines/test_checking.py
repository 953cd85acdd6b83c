"""What the model writes, checked against pages whose print is typed here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.pipelines.answers.checking import Checker
from desktop_vlm.pipelines.answers.direct import direct_answer
from desktop_vlm.pipelines.answers.questions import Question
from desktop_vlm.pipelines.answers.retrieval import best_pages, excerpt
from desktop_vlm.pipelines.answers.sources import Source
from tests.support.printed import page_of

LETTER = """
Fernhill Water Company
Your order 59280 was sent on 03/04/2026.
Write to help@fernhill.example or ring 0161 496 0388.

Deposit             120.00
Meter rental         14.20
Late fee              7.50
"""
TABLE = """
Branch      Monday     Tuesday    Friday
Leeds       12                    31
York                   47         8
Hull        25         19
"""
PROSE = "This is a letter about some water, and it has these details in it: "


def sources(text=LETTER, appearance="print", **faults):
    return [Source(page_of(text, **faults), 0, appearance)]


def check(question, pieces, found=None, confidence=1.0, is_about_page=True):
    checker = Checker(Question(question), lambda: found or sources(), is_about_page)
    shown = "".join([*map(checker.add, pieces), checker.finish()])
    assert shown == checker.text
    return shown, checker.verdict(confidence)


@pytest.mark.parametrize(
    ("written", "shown", "line"),
    [
        ("order 592280 is sent.", "order 59280 is sent.", "Your order 59280"),
        ("ring 0161 496 0338 now.", "ring 0161 496 0388 now.", "Write to"),
        ("it is from Fernhil Water Compny today.", "it is from Fernhill Water Company today.", "Fernhill"),
        ("use Help@fernhill.example.", "use help@fernhill.example.", "Write to"),
        ("a deposit of £120.", "a deposit of £120.", "Deposit 120.00"),
    ],
)
def test_a_slip_is_put_right_from_the_print(written, shown, line):
    text, verdict = check("Describe this.", PROSE + written)
    assert (text, verdict.doubts, verdict.spans) == (PROSE + shown, (), ())
    assert [each.label[: len(line)] for each in verdict.evidence] == [line]


@pytest.mark.parametrize(
    ("written", "marked", "doubt"),
    [
        ("you owe 41.20 by now.", "41.20", "The figure 41.20 is not in the text that I could read."),
        ("it came on 9 June 2019.", "9 June 2019", "The date 9 June 2019 is not in the text that I could read."),
        ("it is from Essex Police.", "Essex Police", "The name Essex Police is not in the text that I could read."),
        ('it says "pay at once".', "pay at once", "The words “pay at once” are not in the text that I could read."),
    ],
)
def test_what_is_not_printed_is_doubted_and_marked(written, marked, doubt):
    text, verdict = check("Describe this.", PROSE + written)
    assert (text, verdict.doubts) == (PROSE + written, (doubt,))
    assert [text[start:end] for start, end in verdict.spans] == [marked]


def test_a_part_of_a_printed_figure_is_not_that_figure():
    assert check("Describe this.", PROSE + "it costs 20.")[1].doubts
    assert check("Describe this.", PROSE + "order 928.")[1].doubts


def test_a_date_stays_as_it_is_printed():
    assert check("When was it posted?", "March 4, 2026.")[0] == "03/04/2026."


def test_a_sum_is_never_changed_into_a_printed_figure():
    text, verdict = check("What is the sum of the deposit and the fees?", "120.50")
    assert (text, len(verdict.doubts)) == ("120.50", 1)
    assert check("What is the sum of the deposit and the fees?", "120.00")[1].doubts


def test_a_printed_figure_is_doubted_under_the_wrong_label_or_under_none():
    assert check("What is the late fee?", "7.50.")[1].is_confirmed
    assert "7.50" in check("What is the late fee?", "14.20.")[1].doubts[0]
    assert "parking" in check("How much is parking?", "14.20.")[1].doubts[0]


def test_a_figure_is_not_confirmed_by_one_that_ends_like_it():
    verdict = check("What is the meter rental?", "4.20.", sources(LETTER + "Stamp                 4.20"))[1]
    assert (verdict.is_confirmed, "14.20" in verdict.doubts[0]) == (False, True)


def test_unclear_print_is_said_to_be():
    assert "unclear" in check("What is the late fee?", "7.50", sources(unclear=["7.50"]))[1].doubts[0]


def test_a_comparison_on_a_chart_needs_a_sure_model_and_a_printed_answer():
    chart, question = sources(TABLE, "chart"), "Which branch is the highest?"
    assert not check(question, "York.", chart, confidence=0.97)[1].doubts
    assert check(question, "York.", chart, confidence=0.87)[1].doubts
    assert check("What has York on Friday?", "8.", chart, confidence=0.5)[1].doubts
    assert check("What colour is Leeds?", "Green.", chart)[1].doubts


def test_a_photo_is_not_read_unless_its_answer_has_something_to_check():
    def unread():
        raise AssertionError

    checker, pieces = Checker(Question("What is this?"), unread, False), ["Two", " dogs", " and 3 ", "cats in Paris."]
    assert [checker.add(piece) for piece in pieces[:2]] == pieces[:2]
    assert "".join([*pieces[:2], *map(checker.add, pieces[2:]), checker.finish()]) == "".join(pieces)
    assert check("What is this?", "A van with 8841 on it.", is_about_page=False)[1].doubts


@pytest.mark.parametrize("is_about_page", [True, False])
def test_a_long_run_of_digits_or_capitals_is_passed_on(is_about_page):
    written = f"It has {'1234567890' * 6} and {'ABCDEFGHIJ ' * 20}on it, and no more."
    assert check("Describe this.", [written], is_about_page=is_about_page)[0] == written


WORDS = ["the", "and", "of", "592280", "41.20", "£120", "Fernhil Water Compny", "9 June 2019", '"pay at once"', "so."]


@given(st.lists(st.sampled_from(WORDS), max_size=12), st.data())
def test_how_an_answer_is_cut_into_pieces_changes_nothing(words, data):
    written = PROSE + " then ".join(words)
    cuts = sorted(data.draw(st.sets(st.integers(0, len(written)))) | {0, len(written)})
    pieces = [written[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    (text, verdict), (whole, expected) = check("Describe this.", pieces), check("Describe this.", [written])
    assert (text, verdict) == (whole, expected)
    assert text == written.replace("592280", "59280").replace("Fernhil Water Compny", "Fernhill Water Company")


@given(st.text(max_size=60), st.text(max_size=60))
def test_any_question_and_answer_can_be_checked(question, written):
    text, verdict = check(question, written)
    assert all(0 <= start <= end <= len(text) for start, end in verdict.spans)
    direct_answer(Question(question), sources())


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What did York sell on Tuesday?", "47"),
        ("Hull, Mon?\nGive a very brief answer.", "25"),
        ("What did Leeds sell on Tuesday?", "The table has nothing for Leeds under Tuesday."),
    ],
)
def test_a_table_answers_by_row_and_column(question, text):
    answer = direct_answer(Question(question), sources(TABLE))
    assert (answer.text, bool(answer.evidence)) == (text, True)


@pytest.mark.parametrize(
    "question",
    [
        "What is the late fee? Answer in JSON.",
        "What is the late fee and what is the deposit?",
        "What is the sum of the late fee and the deposit?",
        "Explain the late fee.",
    ],
)
def test_more_than_a_plain_question_is_left_to_the_model(question):
    assert direct_answer(Question("What is the late fee?"), sources()).text == "7.50"
    assert direct_answer(Question(question), sources()) is None


def test_the_page_that_has_the_words_together_is_found():
    pages = [
        f"Section {number}\nThe boiler is serviced yearly.\nRooms\nA warranty covers the roof." for number in range(99)
    ]
    pages.insert(57, "Heating\nThe boiler's warranties end in 2031.")
    assert best_pages(pages, Question("When does the boiler warranty end?").terms)[0] == 57
    assert best_pages(pages, Question("Where is the zebra?").terms) == []
    assert best_pages(["東京の天気", "会議の日程は三月"], Question("会議はいつですか").terms) == [1]


@given(st.integers(0, 399), st.integers(200, 2000))
def test_an_excerpt_has_the_line_that_was_asked_about(place, size):
    lines = [f"Remember item {number}" for number in range(400)]
    lines[place] = "The locker code is on the fridge"
    kept = excerpt("\n".join(lines), Question("What is the locker code?").terms, size)
    assert lines[place] in kept.splitlines()
    assert len(kept) <= size + 12
