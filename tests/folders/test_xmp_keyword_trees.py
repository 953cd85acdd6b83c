"""Keywords reach the trees that photo managers prefer, and a sidecar hides nothing that its picture holds."""

# ruff: noqa: F811

import pytest

from desktop_vlm.folders import edits, xmp
from desktop_vlm.folders.xmp import Fields
from tests.folders.tagged import (
    DESCRIPTION,
    DIGIKAM,
    KEYWORDS,
    LIGHTROOM,
    OWNERS,
    array,
    exiftool,  # noqa: F401  (a fixture)
    packet,
    text,
)

FLAT = array("dc:subject", "Places", "Coast", "Boat")
TREES = array("lr:hierarchicalSubject", "Places|Coast"), array("digiKam:TagsList", "Places/Coast", kind="Seq")


def test_a_keyword_goes_into_each_tree_that_lacks_it(exiftool):
    new = Fields(keywords=("house", "coast", "boat"))
    tags = exiftool.tags(data := xmp.edit(packet(FLAT, *TREES), new).data)
    assert tags[KEYWORDS] == ["Places", "Coast", "Boat", "house"]
    assert (tags[LIGHTROOM], tags[DIGIKAM]) == (["Places|Coast", "Boat", "house"], ["Places/Coast", "Boat", "house"])
    assert xmp.edit(data, new).data is None


def test_a_keyword_that_is_only_flat_is_reason_enough_to_write(exiftool):
    data = xmp.edit(packet(FLAT, *TREES), Fields(keywords=("boat",))).data
    assert exiftool.tags(data)[LIGHTROOM] == ["Places|Coast", "Boat"]


@pytest.mark.parametrize("tree", ["", array("lr:hierarchicalSubject")])
def test_no_tree_is_begun_that_would_hide_the_flat_keywords(exiftool, tree):
    tags = exiftool.tags(xmp.edit(packet(FLAT, tree), Fields(keywords=("house",))).data)
    assert tags[KEYWORDS][-1] == "house" and "house" not in str([tags.get(LIGHTROOM), tags.get(DIGIKAM)])


def test_a_separator_in_a_keyword_makes_no_levels(exiftool):
    new = Fields(keywords=("AC/DC", "this|that"))
    tags = exiftool.tags(data := xmp.edit(packet(FLAT, *TREES), new).data)
    assert tags[KEYWORDS][3:] == ["AC/DC", "this|that"]
    assert tags[LIGHTROOM][1:] == tags[DIGIKAM][1:] == ["AC\N{DIVISION SLASH}DC", "this\N{BROKEN BAR}that"]
    assert xmp.edit(data, new).data is None


@pytest.mark.parametrize("old", [None, b"\n", packet(attributes='xmp:Label="Red"'), packet(array("dc:subject"))])
@pytest.mark.parametrize(
    ("existing", "description"),
    [("skip", "The cottage."), ("append", "The cottage. A house."), ("replace", "A house.")],
)
def test_the_pictures_own_words_stand_in_for_those_that_a_sidecar_lacks(exiftool, old, existing, description):
    new = Fields("A house.", "", ("house",))
    assert xmp.could_hide(old, new)
    edit = xmp.edit(old, new, existing, OWNERS)
    assert edit.before == str(Fields("The cottage.", "", ("Places", "Coast")))
    shown = exiftool.tags(OWNERS) | exiftool.tags(edit.data)  # as programs lay a sidecar over the picture
    assert (shown[DESCRIPTION], shown[KEYWORDS]) == (description, ["Places", "Coast", "house"])
    assert shown[LIGHTROOM] == ["Places|Coast", "house"]
    if existing != "skip":
        assert exiftool.tags(edit.data)[f"{DESCRIPTION}-de"] == "Das Häuschen."
    assert xmp.edit(edit.data, new, existing, OWNERS).data is None


def test_no_sidecar_is_made_to_say_what_the_picture_says():
    edit = xmp.edit(None, Fields("A house.", "", ("coast",)), "skip", OWNERS)
    assert (edit.data, edit.reason, edit.is_fault) == (None, edits.kept, False)


def test_a_sidecars_own_words_go_before_the_pictures(exiftool):
    old, new = packet(text("dc:description", "Newer."), array("dc:subject", "Boat")), Fields("A house.", "", ("house",))
    assert not xmp.could_hide(old, new)
    tags = exiftool.tags(xmp.edit(old, new, "append", OWNERS).data)
    assert (tags[DESCRIPTION], tags[KEYWORDS], tags.get(LIGHTROOM)) == ("Newer. A house.", ["Boat", "house"], None)
