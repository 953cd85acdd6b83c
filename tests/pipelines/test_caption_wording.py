"""What a caption claims, and how it reads without its boilerplate or a thing that is not there."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.pipelines.answers.questions import Question
from desktop_vlm.pipelines.captions.boilerplate import BoilerplateFilter
from desktop_vlm.pipelines.captions.mentions import find_mentions
from desktop_vlm.pipelines.captions.nouns import nouns
from desktop_vlm.pipelines.captions.requests import wants_description
from desktop_vlm.pipelines.captions.shortening import shortened


def plain(*pieces):
    stream = BoilerplateFilter()
    return "".join(map(stream.add, pieces)) + stream.finish()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("In this image we can see a cat on a table.", "A cat on a table."),
        ("In this picture, I can see two dogs.", "Two dogs."),
        ("In this image there is a bus.", "A bus."),
        ("In the image, a man is running.", "A man is running."),
        ("The image shows that the door is open.", "The door is open."),
        ("This is a picture of an owl.", "An owl."),
        ("The image is a close-up of an owl.", "A close-up of an owl."),
        ("A pole. We can also see some wires on it.", "A pole. There are also some wires on it."),
        ("A cow. Behind it we can see grass and trees.", "A cow. Behind it there is grass and trees."),
        ("A hall, and we can see a few people.", "A hall, and there are a few people."),
        ("A park. On the left I can see a man is standing.", "A park. On the left a man is standing."),
        ("It is dark. In this image we can see a bus.", "It is dark. There is a bus."),
        ("It is dark. In this image there are cars.", "It is dark. There are cars."),
        *(
            (text, text)
            for text in (
                'A poster says "I can see clearly, we can see a way".',
                "The image shows how to tie a knot.",
                "A frame hangs there. The picture shows a ship.",
                "A picture of a dog hangs on the wall.",
                "The man in the image is tall, as far as we can see.",
                "In the image of the saint there is gold.",
                *("The image", "The photo is a bit dark.", "This image is blurred."),
            )
        ),
    ],
)
def test_boilerplate_goes(written, shown):
    assert plain(written) == plain(*written) == shown


@given(
    st.lists(
        st.sampled_from(["In this image", "we can see", "The image shows", "a cat", "dogs", "is", ",", ".", '"', "\n"]),
        max_size=12,
    ).map(" ".join),
    st.integers(1, 9),
)
def test_the_cutting_into_pieces_makes_no_difference_and_no_thing_is_lost(text, size):
    shown = plain(*(text[start : start + size] for start in range(0, len(text), size)))
    assert shown == plain(text)
    assert [shown.lower().count(word) for word in ("cat", "dogs")] == [text.count(word) for word in ("cat", "dogs")]


def test_other_words_are_not_held_back():
    stream = BoilerplateFilter()
    assert [stream.add(piece) for piece in ("A", " cat", " in", " a", " box")] == ["A", " cat", " ", "in a", " box"]


@pytest.mark.parametrize(
    ("text", "claimed"),
    [
        ("Two men ride horses past a dog's kennel.", ["men", "horses", "dog", "kennel"]),
        ("A cat sleeps next to a guitar and some knives.", ["cat", "guitar", "knives"]),
        ("A hot dog and a teddy bear.", ["hot dog", "teddy bear"]),
        ("A woman in an orange dress peels an orange.", ["woman", "dress", "orange"]),
        ("An orange and white cat. The sky is orange.", ["cat"]),
        ("A train station, a bus stop and the train tracks.", ["bus stop"]),
        ("A street with no people or cars, and a bicycle.", ["bicycle"]),
        ("A man without a tie riding a horse.", ["man", "horse"]),
        ("It doesn't show any boats. People are not visible.", []),
        ("A girl holds what looks like a cup. The cloud looks like a dog.", ["girl", "cup?"]),
        ("There is a round object that looks like a bowl.", ["bowl?"]),
        ("A girl holds something, possibly a cup, near a laptop.", ["girl", "cup?", "laptop"]),
        ("A dog on a bed or a couch.", ["dog", "bed?", "couch?"]),
        ("1. **Sink and Stove**: a kettle.\n2. **People**: There are no people.", ["Sink?", "Stove?", "kettle"]),
        ("A cloud like a sheep, a bird's-eye view and a dog-shaped cake.", ["cake"]),
        ("A statue of a horse, and a boy waiting for a bus.", ["statue", "boy"]),
        ('The words "dogs welcome" are on a bench at Burger King.', ["bench"]),
        ("They train here, and it ties the room together.", []),
        ("The absence of people is plain. The children's boat is by a driver's seat.", ["boat"]),
        ("The presence of a sink, kettle, and microwave indicates use.", ["sink", "kettle", "microwave"]),
        ("A sign on a fence with signs of wear, in a remote or rural place.", ["sign", "fence"]),
        ("A black remote and a remote control, by a bathing suit.", ["remote", "remote control"]),
        ("A toilet bowl under a TV.", ["TV"]),
        ("Two benches, buses and some tomatoes under clear skies.", ["benches", "buses", "tomatoes"]),
    ],
)
def test_only_what_is_said_to_be_there_is_claimed(text, claimed):
    """One with a question mark is only suggested."""
    found = [each for each in find_mentions(text, nouns()) if nouns()[each.noun]]
    assert [text[each.start : each.end] + "?" * each.is_remark for each in found] == claimed


def test_a_short_name_stands_for_the_thing_that_was_named_in_full():
    found = find_mentions("A teddy bear lies there. The bear's hat is red. A bear comes, and the bear sits.", nouns())
    assert [each.noun for each in found] == ["teddy bear", "teddy bear", "hat", "bear", "bear"]


def test_a_thing_that_is_not_there_is_found_in_compounds_too():
    text = "A train station has a cat and a train. The cat illustrations hang in the train station, with no cat."
    found = [each for each in find_mentions(text, nouns(), {"cat", "train"}) if each.noun in ("cat", "train")]
    assert [text[each.start : each.end + 4] for each in found] == ["cat and", "train. Th", "cat ill"]


LONG = "A bright kitchen with a long counter under a row of cupboards."


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("A kitchen with a sink, a dog, and a stove.", "A kitchen with a sink and a stove."),
        ("A kitchen with a dog, a sink, and a stove.", "A kitchen with a sink and a stove."),
        ("There is a sink, a cup, a stove, and a small dog.", "There is a sink, a cup, and a stove."),
        (f"{LONG} A dog lies there. It is brown. The floor shines.", f"{LONG} The floor shines."),
        (f"{LONG} A dog lies there.\n\nIt is day.", f"{LONG}\n\nIt is day."),
        (f"{LONG}\n\n### Pets\n- A dog sits.\n\n### Light\n- Soft.", f"{LONG}\n\n### Light\n- Soft."),
        (f"{LONG}\n1. A sink.\n2. A dog. It sits.\n3. A stove.", f"{LONG}\n1. A sink.\n2. A stove."),
        (f"{LONG}\n1. A dog lies. A cat sits.\n2. A dog.", f"{LONG}\n1. A cat sits."),
        (f"A dog lies in a kitchen. {LONG}", None),
        ("In a painting, dogs and a cat sit on a table.", None),
        (f'{{"room": "{LONG}",\n"pet": a dog}}', None),
    ],
)
def test_a_thing_is_cut_out_only_where_the_rest_still_reads(text, left):
    assert shortened(text, [each for each in find_mentions(text, nouns()) if each.noun == "dog"]) == left


@pytest.mark.parametrize(
    ("request_", "is_wanted"),
    [
        ("Describe this", True),
        ("Write alt text for a shop's page, in a friendly tone.", True),
        ("Tell me about this photo", True),
        ("What does the caption say?", False),
        ("List the objects", False),
        ("Read the text", False),
        ("What colour is the bus?", False),
    ],
)
def test_which_requests_get_a_description(request_, is_wanted):
    assert wants_description(Question(request_)) == is_wanted
