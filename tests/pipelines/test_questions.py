"""What a typed question takes for granted, what it wants counted, and which language it is in."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.pipelines.answers.known_things import is_known
from desktop_vlm.pipelines.answers.premises import premises_of
from desktop_vlm.pipelines.answers.questions import Question
from desktop_vlm.pipelines.answers.thing_questions import ThingQuestion, thing_question
from desktop_vlm.pipelines.thing_words import LABELS


def things(question):
    return [premise.thing for premise in premises_of(question, is_known)]


@pytest.mark.parametrize(
    "wording",
    [
        *("What is the {} doing?", "What colour is the {}?", "where's the {}", "Is the {} wet?", "Describe the {}."),
        *("What does the {} look like?", "What is on top of this {}?", "Can you tell me how big the {} is?"),
        *("What's the {}'s colour?", "What kind of {} is that?", "Why is the small white {} upside down?"),
        *("Explain what the {} is doing.", "I'd like to know where the {} is", "Give me the colour of the {}."),
    ],
)
def test_each_of_the_detectors_things_is_found_in_any_wording(wording):
    assert {label: found for label in LABELS if (found := things(wording.format(label))) != [label]} == {}


@pytest.mark.parametrize(
    ("question", "taken"),
    [
        ("What colour is the man's hat?", ["man", "hat"]),
        ("What is the wombat eating?", ["wombat"]),
        ("Where is my zither?", ["zither"]),
        ("What is the sleeping cat lying on?", ["cat"]),
        ("Is the dog hungry?", ["dog"]),
        ("What colour are the cat's eyes?", ["cat"]),
        ("How many people are on the bus?", ["bus"]),
        ("WHAT IS THE CAT DOING", ["cat"]),
        *((question, []) for question in ("Is this a cat?", "Is there a dog?", "Is this tomato soup?", "Who is it?")),
        *((f"What is the {idea}?", []) for idea in ("weather like", "mood of the scene", "significance", "takeaway")),
        *((question, ["person"]) for question in ("What's she wearing?", "Is he asleep?", "what does he look like")),
        ("Why is he holding the umbrella?", ["person", "umbrella"]),
        ("Where is the dog? What is he doing?", ["dog"]),
        *((question, []) for question in ("What does she want?", "What is she made of?", "What is it doing?")),
        ("What is in the top left corner?", []),
        ("Where is the Golden Gate Bridge?", []),
        ("The baby is asleep. What colour is the lamp?", ["lamp"]),
        ("Describe the scene, with the people and the animals.", []),
        ("Describe this for the blind man next door", []),
        *((question, []) for question in ("Can my dog eat this?", "Is it safe for the baby?", "Is this the sofa?")),
        *((question, []) for question in ("Which bird made this?", "What kind of wine goes with it?")),
        ("How do I clean the oven?", []),
        ("Where should I put the sofa?", []),
        ('What does "the cat" mean?', []),
    ],
)
def test_only_a_visible_thing_is_taken_for_granted(question, taken):
    assert things(question) == taken


@pytest.mark.parametrize(
    ("question", "may_be_denied"),
    [
        ("Look at the cat. What is it doing?", True),
        ("What is the cat doing? Is it day?", False),
        ("Describe the scene. Say what the cat is doing.", False),
    ],
)
def test_a_denial_leaves_no_other_request_unanswered(question, may_be_denied):
    assert [each.may_be_denied for each in premises_of(question, is_known)] == [may_be_denied]


@pytest.mark.parametrize(
    ("question", "parsed"),
    [
        ("How many dogs can you see in this photo?", ("count", "dogs")),
        ("Please count the wine glasses.", ("count", "wine glasses")),
        ("What is the number of chairs? Answer with a number.", ("count", "chairs")),
        ("How many people are wearing hats?", ("count", "people", "wearing hats")),
        ("How many cats and dogs are there?", ("count", "cats", "and dogs")),
        ("How many people are not here?", ("count", "people", "not")),
        ("Is there a dining table in the picture?", ("presence", "dining table")),
        ("Do you see any birds on the roof?", ("presence", "birds", "on the roof")),
        ("Where is the dog?", ("place", "dog")),
        ("How many are there?", None),
        ("Where was this taken?", None),
    ],
)
def test_a_count_keeps_what_narrows_it(question, parsed):
    assert thing_question(question) == (parsed and ThingQuestion(*parsed))


@pytest.mark.parametrize(
    "question",
    [
        *("Was ist das?", "Was kostet die Milch?", "Is er een kat?", "Que fait le chat ?", "Describe la imagen"),
        *("O que é isso?", "Co to jest?", "Bu ne?", "Какого цвета дом?", "这个 logo 是什么", "ما لون المنزل؟"),
        "Welche Farbe hat das Haus?\nGive a very brief answer.",
    ],
)
def test_another_language_is_noticed_and_no_english_rule_is_tried_on_it(question):
    asked = Question(question)
    assert not (asked.is_english or asked.is_yes_or_no or asked.wants_fact)


@pytest.mark.parametrize(
    "question",
    [
        *("Total?", "?", "Hat color?", "Was he running?", "Do men die in war?", "Is this Las Vegas?", "Café name?"),
        *("Tour de France?", "What does 出口 mean?", 'Is "Défense de fumer" a warning?', "Is it a crème brûlée?"),
        "Translate wo ist der Bahnhof",
    ],
)
def test_short_english_names_and_quoted_print_are_english(question):
    assert Question(question).is_english


WORDS = "is the a 's cat of how many where there this doing can ? , \" and red Ünï 7 - does".split()  # noqa: SIM905


@given(st.text(max_size=40) | st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join))
def test_any_text_is_parsed_into_its_own_words(text):
    asked = thing_question(text)
    for thing in [*things(text), *([asked.thing] if asked else [])]:
        assert thing.split() and all(word in text.lower() for word in thing.split())
    assert Question(text).is_english in (True, False)
