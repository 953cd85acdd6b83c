"""Text that pictures have already: showing it, editing it, asking with it, and writing it back."""

import random

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import UsageError
from desktop_vlm.folders import clip_length, existing, rewording, undoing, writing
from desktop_vlm.folders.changes import WriteOptions
from desktop_vlm.folders.ratings import RatingWriter
from desktop_vlm.folders.request import Question, sidecar_extension
from desktop_vlm.history.job_edits import JobEdits
from desktop_vlm.history.job_results import Cell, Stamp, View
from tests.folders import tagged
from tests.support.folder_jobs import FakeModel, fill, job_of, run, snapshot

exiftool = tagged.exiftool
ALT, TAGS = Question.of_style("alt"), Question.of_style("tags")
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmp:Label="Red">
<dc:description><rdf:Alt><rdf:li xml:lang="x-default">At sea.</rdf:li><rdf:li xml:lang="de">Auf See.</rdf:li></rdf:Alt>
</dc:description>
<dc:subject><rdf:Bag><rdf:li>boat</rdf:li><rdf:li>Doe, Jo</rdf:li><rdf:li>gull</rdf:li></rdf:Bag></dc:subject>
<lr:hierarchicalSubject><rdf:Bag><rdf:li>Things|boat</rdf:li><rdf:li>Birds|gull</rdf:li></rdf:Bag>
</lr:hierarchicalSubject></rdf:Description></rdf:RDF></x:xmpmeta>"""


def opened(database, folder, *questions, **options):
    list(existing.take_in(job := job_of(database, folder, *questions, **options), Cancel()))
    return job


def texts(job, column=0):
    return [row.cells[column] and row.cells[column].text for row in job.results.each()]


def write(job, *formats, existing="skip"):
    changes = writing.write(job, WriteOptions(formats or ("txt",), existing), Cancel())
    return {change.path.name: change.outcome for change in changes}


def put(folder, **files):
    for name, data in files.items():
        (folder / name.replace("_", ".")).write_bytes(data)


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "set", "a.png", "b.png", "c.png", "d.png")


@pytest.mark.parametrize("option", ["skip", "append", "replace"])
def test_an_edit_replaces_its_text_and_no_other_file_changes(database, folder, option):
    put(
        folder, a_txt="\ufeffone\r\ntwo\r\n".encode("utf-16-le"), b_txt=b" as  it is \n", c_txt=b"old", d_txt=b"caf\xe9"
    )
    job, before = opened(database, folder), snapshot(folder)
    assert texts(job)[:3] == ["one\ntwo", "as  it is", "old"] and job.results.ids(View("two")) == job.results.ids()[:1]
    a, _, c, d = job.results.ids()
    job.results.edit_many(0, {a: "one\n2", c: "mine", d: "cafe"})
    put(folder, c_txt=b"theirs")
    assert write(job, existing=option) == {"a.txt": "changed", "b.txt": "same", "c.txt": "kept", "d.txt": "failed"}
    assert (folder / "a.txt").read_bytes() == "\ufeffone\r\n2\r\n".encode("utf-16-le")
    assert (folder / "c.txt").read_bytes() == b"theirs"

    JobEdits(job.results).put(0, existing.cells_from_files(job, 0, [a, c]))
    assert write(job, existing=option)["a.txt"] == "same"
    for text in ("second", "third", ""):
        job.results.edit_many(0, {a: text, c: text})
        write(job, existing=option)
        assert (folder / "c.txt").read_bytes() == text.encode()
    undoing.undo(job, Cancel())
    assert snapshot(folder) == before | {"c.txt": (b"theirs", before["c.txt"][1])}


def test_an_edit_that_is_undone_after_it_was_written_is_written_back(database, folder):
    put(folder, a_caption=b"old\n", a_txt=b"other")
    job = opened(database, folder, extension=sidecar_extension(" Caption"))
    former = JobEdits(job.results).rewrite(0, job.results.ids()[:2], rewording.adding("ohwx", at_start=True))
    assert write(job) == {"a.caption": "changed", "b.caption": "new"}
    assert [(folder / name).read_bytes() for name in ("a.caption", "a.txt")] == [b"ohwx, old\n", b"other"]
    JobEdits(job.results).restore(former)
    write(job)
    assert (folder / "a.caption").read_bytes() == b"old\n"


@pytest.mark.parametrize("typed", ["", ".", "a/b", ".JPG", "xmp", ".pdf", "tar.gz", "x" * 17])
def test_an_extension_is_never_another_kind_of_files(typed):
    with pytest.raises(UsageError):
        sidecar_extension(typed)


def test_xmp_is_edited_field_by_field_also_after_stars_were_given(database, folder, exiftool):
    def read():
        tags = exiftool.tags((folder / "a.xmp").read_bytes())
        return {name.rpartition(":")[2]: value for name, value in tags.items()}

    put(folder, a_xmp=XMP.encode(), b_xmp=XMP.encode())
    job, before = opened(database, folder, ALT, TAGS), read()
    assert (texts(job)[0], texts(job, 1)[0]) == ("At sea.", "boat, Doe, Jo, gull")
    a = job.results.ids()[0]
    job.results.edit(a, 1, "sail, Doe, Jo, boat")
    assert write(job, "xmp", existing="replace") == {"a.xmp": "changed", "b.xmp": "same"}
    assert read() == before | {"Subject": ["sail", "Doe, Jo", "boat"], "HierarchicalSubject": ["Things|boat", "sail"]}

    RatingWriter(database, [folder]).write({folder / "a.png": 4}, Cancel(), by_person=True)
    starred = read()
    job.results.edit(a, 0, "In port.")
    job.results.edit(a, 1, "boat, Doe, Jo")
    assert write(job, "xmp")["a.xmp"] == "changed"
    assert read()["Subject"] == ["boat", "Doe, Jo"] and read()["Description"] == "In port."
    assert read().keys() == starred.keys() and (read()["Rating"], read()["Description-de"]) == (4, "Auf See.")

    put(folder, a_xmp=(theirs := XMP.replace("At sea", "Adrift").encode()))
    assert write(job, "xmp", existing="replace")["a.xmp"] == "kept" and (folder / "a.xmp").read_bytes() == theirs


@pytest.mark.parametrize("format", ["xmp", "embedded"])
def test_words_inside_a_picture_show_and_can_be_edited(database, tmp_path, format):
    run(job_of(database, folder := fill(tmp_path / "shoot", "a.jpg"), ALT, TAGS), WriteOptions(("embedded",)))
    job, before = opened(database, folder, ALT, TAGS), snapshot(folder)
    assert (texts(job), texts(job, 1), {*write(job, format).values()}) == (["A photo of a."], ["thing"], {"same"})
    job.results.edit(job.results.ids()[0], 1, "gull")
    write(job, format)
    again = opened(database, folder, ALT, TAGS)
    assert (texts(again), texts(again, 1)) == (["A photo of a."], ["gull"])
    undoing.undo(job, Cancel())
    assert snapshot(folder) == before


def test_a_run_asks_for_what_is_missing_or_chosen_and_adds_to_keywords(database, folder):
    put(folder, a_txt=b"Mine.", b_xmp=XMP.encode())
    job, model = opened(database, folder, Question.of_style("short"), TAGS, is_checked=False), FakeModel()
    edits, (a, _, c, d) = JobEdits(job.results), job.results.ids()
    assert edits.exclude([d], True) == [d]
    run(job, None, model)
    assert texts(job) == ["Mine.", "At sea.", "A photo of c.", None]
    assert texts(job, 1)[1] == "boat, Doe, Jo, gull, thing" and "d" not in dict(model.asked)

    edits.exclude([c], True)
    edits.exclude([d], False)
    former = edits.ask_again(0, [a])
    run(type(job)(**vars(job) | {"chosen": frozenset([a])}))
    assert texts(job) == ["A photo of a.", "At sea.", "A photo of c.", None]
    assert write(job) == {"a.txt": "kept", "b.txt": "new", "c.png": "kept"}
    edits.restore(former)
    assert texts(job)[0] == "Mine." and job.results.ids(View(only="waiting")) == [d]


def test_a_prompt_takes_each_pictures_tags_name_and_folder_as_text(database, folder):
    put(folder, a_txt=b"red, {name}\\1,\n{0}", b_xmp=XMP.encode())
    job = opened(database, folder, Question.of_prompt("mine", '{"of": "{name} in {folder}"} {x} {{tags}}'))
    run(job, None, model := FakeModel())
    assert [asked for _, asked in model.asked[:3]] == [
        '{"of": "a in set"} {x} {red, {name}\\1, {0}}',
        '{"of": "b in set"} {x} {boat, Doe, Jo, gull}',
        '{"of": "c in set"} {x} {}',
    ]
    run(bare := job_of(database, folder, Question.asked("{tags}")))
    assert [row.state for row in bare.results.each()] == ["done", "done", "failed", "failed"]


def test_tag_edits_agree_with_the_same_edits_of_a_list():
    seeded, words = random.Random(0), ["cat", "red hat", "1,000 stars", "Möwe", ":)", "sky"]
    for _ in range(300):
        tags, (one, other) = seeded.sample(words, seeded.randrange(6)), seeded.sample(words, 2)
        text, rest = ", ".join(tags), [tag for tag in tags if tag != one]
        own, renamed = [one] * (one in tags), rest if other in tags else [other if t == one else t for t in tags]
        assert rewording.adding(one)(text) == ", ".join(tags if own else [*tags, one])
        assert rewording.removing(one.upper())(text) == ", ".join(rest)
        assert rewording.renaming(one, other)(text) == ", ".join(renamed)
        assert rewording.moving(one, False)(text) == ", ".join(own + rest)
        assert rewording.sorting(keep_first=one)(text) == ", ".join(own + sorted(rest, key=str.lower))
        moved = rewording.tags_in(rewording.moving(one, True, other)(text))
        assert moved.index(one) == moved.index(other) + 1 if own and other in tags else moved == tuple(tags)
    assert rewording.removing("x")("a ,b\nx, c") == "a ,b\nc"
    assert rewording.tags_in(rewording.adding("ohwx")("A cat on a mat.")) == ("ohwx",)


def test_tags_given_to_many_pictures_are_followed_by_the_caption_that_one_lacked(database, folder):
    put(folder, a_txt=b"Mine.")
    job = opened(database, folder, trigger="ohwx")
    edits, (a, b, c, d) = JobEdits(job.results), job.results.ids()
    edits.rewrite(0, [a, b, c], rewording.adding("ohwx"))
    edits.rewrite(0, [a, b, c], rewording.adding("film"))
    assert job.results.ids(View(only="missing")) == [b, c, d]
    job.results.edit(c, 0, "ohwx, by hand")
    edits.rewrite(0, [d], rewording.adding("one by one"))
    run(job)
    assert texts(job) == ["Mine., ohwx, film", "ohwx, film, A photo of b.", "ohwx, by hand", "one by one"]


@pytest.mark.parametrize(
    ("text", "tokens"),  # by CLIP's own tokenizer
    [("a photo of a cat", 5), ("it's 1920... (best quality:1.2), \U0001f642", 16), ("Кошка сидит на диване", 22)],
)
def test_the_estimate_of_clip_tokens_is_near(text, tokens):
    assert clip_length.estimate(text) == pytest.approx(tokens, rel=0.15)


def test_any_run_of_edits_is_undone_and_redone_exactly(database, folder):
    def state():
        return [(row.state, row.cells) for row in job.results.each()]

    put(folder, a_txt=b"sky, cat", b_txt=b"A cat.\nsky")
    job, seeded = opened(database, folder), random.Random(0)
    edits, ids = JobEdits(job.results), job.results.ids()
    job.results.record(ids[2], 0, Cell("cat, hat", 0.3, True, details={"model": "m"}), Stamp("seen"))
    changes = [rewording.adding("cat"), rewording.removing("sky"), rewording.sorting(), rewording.replacing("t, ", " ")]
    states, steps = [state()], []
    for _ in range(40):
        some, change = seeded.sample(ids, seeded.randint(1, 4)), seeded.choice([*changes, None])
        steps.append(edits.rewrite(0, some, change) if change else edits.ask_again(0, some))
        states.append(state())
    undone = []
    for step, expected in zip(steps[::-1], states[-2::-1], strict=True):
        undone.append(edits.restore(step))
        assert [cells for _, cells in state()] == [cells for _, cells in expected]
    assert state() == states[0]
    for step in undone[::-1]:
        edits.restore(step)
    assert [cells for _, cells in state()] == [cells for _, cells in states[-1]]
