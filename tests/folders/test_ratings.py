"""Stars in XMP: a person's are read and never replaced; ours are known again, updated and undone."""

# ruff: noqa: F811

import random

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs, undoing
from desktop_vlm.folders.ratings import REJECTED, Rating, RatingReader, RatingWriter
from tests.folders.tagged import DESCRIPTION, OWNERS, exif, exiftool, frames, packet, saved  # noqa: F401
from tests.support.folder_jobs import snapshot

STARS = "XMP-xmp:Rating"


@pytest.fixture
def shoot(tmp_path):
    (folder := tmp_path / "shoot").mkdir()
    (folder / "a.jpg").write_bytes(saved())
    return folder


def write(database, shoot, stars, formats=("xmp",), by_person=False):
    changes = RatingWriter(database, [shoot], formats).write({shoot / "a.jpg": stars}, Cancel(), by_person)
    return [change.outcome for change in changes]


def read(shoot):
    return RatingReader().read(shoot / "a.jpg")


def rate(exiftool, path, stars):
    """As another program does."""
    old = path.read_bytes() if path.exists() else packet()
    path.write_bytes(exiftool.written(old, f"-{STARS}={stars}", name=f"file{path.suffix}"))


@pytest.mark.parametrize("name", ["a.jpg", "a.xmp", "a.jpg.xmp"])
@pytest.mark.parametrize(("value", "stars"), [(4, 4), (-1, REJECTED), (0.5, 1)])
def test_a_persons_rating_is_read_and_kept(database, shoot, exiftool, name, value, stars):
    rate(exiftool, shoot / name, value)
    before = snapshot(shoot)
    assert read(shoot) == Rating(stars, is_ours=False)
    assert write(database, shoot, 2, ("xmp", "embedded")) == ["kept"]
    assert snapshot(shoot) == before and not jobs.listed(database, with_ratings=True)


def test_a_rating_in_exif_alone_is_a_persons(shoot):
    (shoot / "a.jpg").write_bytes(saved(exif=exif({18246: 3})))
    assert read(shoot) == Rating(3, is_ours=False)


@pytest.mark.parametrize(("format", "name"), [("xmp", "a.xmp"), ("embedded", "a.jpg")])
def test_ours_are_updated_until_a_person_changes_them(database, shoot, exiftool, format, name):
    rate(exiftool, shoot / name, 0)
    pixels, warnings = frames((shoot / "a.jpg").read_bytes()), exiftool.warnings((shoot / name).read_bytes())
    assert [write(database, shoot, stars, [format]) for stars in (2, 2, 3)] == [["new"], ["same"], ["changed"]]
    assert (read(shoot), exiftool.tags((shoot / name).read_bytes())[STARS]) == (Rating(3, is_ours=True), 3)
    assert (frames((shoot / "a.jpg").read_bytes()), exiftool.warnings((shoot / name).read_bytes())) == (
        pixels,
        warnings,
    )
    rate(exiftool, shoot / name, 5)
    assert (write(database, shoot, 1, [format]), read(shoot)) == (["kept"], Rating(5, is_ours=False))


def test_our_sidecar_stops_hiding_what_a_person_put_into_the_picture(database, shoot, exiftool):
    write(database, shoot, 2)
    rate(exiftool, shoot / "a.jpg", 5)
    assert read(shoot) == Rating(5, is_ours=False)
    assert write(database, shoot, 1) == ["kept", "changed"]
    assert exiftool.tags((shoot / "a.xmp").read_bytes())[STARS] == 5


def test_a_click_replaces_or_clears_any_rating_and_is_the_persons(database, shoot, exiftool):
    (shoot / "a.jpg").write_bytes(saved(xmp=OWNERS))
    write(database, shoot, 2, by_person=True)
    tags = exiftool.tags((shoot / "a.xmp").read_bytes())
    assert (read(shoot), tags[STARS], tags[DESCRIPTION]) == (Rating(2, is_ours=False), 2, "The cottage.")
    write(database, shoot, 0, by_person=True)
    assert read(shoot) is None
    assert (write(database, shoot, 3), read(shoot)) == (["new"], Rating(3, is_ours=True))
    write(database, shoot, 3, by_person=True)
    assert read(shoot) == Rating(3, is_ours=False)


@pytest.mark.parametrize("sidecar", [b"<broken", packet(attributes='xmp:Rating="good"')])
def test_a_sidecar_that_cannot_be_understood_is_named_and_the_rest_go_on(database, shoot, sidecar):
    (shoot / "a.xmp").write_bytes(sidecar)
    (shoot / "b.png").write_bytes(saved("PNG"))
    stars = dict.fromkeys([shoot / "a.jpg", shoot / "gone.jpg", shoot / "b.png"], 3)
    bad, gone, good = RatingWriter(database, [shoot]).write(stars, Cancel())
    assert (bad.outcome, gone.outcome, good.outcome) == ("failed", "failed", "new") and "a.xmp" in bad.message
    assert (shoot / "a.xmp").read_bytes() == sidecar and not (shoot / "gone.xmp").exists()


def test_one_pictures_stars_can_be_undone_alone(database, shoot):
    (shoot / "b.jpg").write_bytes(saved())
    writer = RatingWriter(database, [shoot])
    first, _ = writer.write({shoot / "a.jpg": 2, shoot / "b.jpg": 4}, Cancel())
    assert undoing.undo(writer.job, Cancel(), only=[first.path]).restored == 1
    assert (read(shoot), RatingReader().read(shoot / "b.jpg")) == (None, Rating(4, is_ours=True))


@pytest.mark.parametrize("seed", range(4))
def test_any_run_of_writes_keeps_the_persons_last_word_and_is_undone(database, shoot, seed):
    chance, before, persons = random.Random(seed), snapshot(shoot), 0
    for _ in range(6):
        writer = RatingWriter(database, [shoot], chance.choice([["xmp"], ["embedded"], ["xmp", "embedded"]]))
        for by_person in chance.choices([False, True], k=2):
            stars = chance.choice([REJECTED, 0, 0, 2, 5]) if by_person else chance.randint(1, 5)
            writer.write({shoot / "a.jpg": stars}, Cancel(), by_person)
            persons = stars if by_person else persons
            assert read(shoot) == (Rating(persons, False) if persons else Rating(stars, True) if stars else None)
    assert not jobs.listed(database)
    while job := undoing.next_to_undo(database):
        assert not undoing.undo(job, Cancel()).left
    assert snapshot(shoot) == before
