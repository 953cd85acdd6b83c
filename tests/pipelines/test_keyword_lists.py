"""A person's list of keywords gives the same tree in every form that it comes in."""

import random

import pytest

from desktop_vlm.errors import UsageError
from desktop_vlm.pipelines.keywords.lists import MOST_WORDS, read_list
from desktop_vlm.pipelines.keywords.vocabulary import Keyword, built_in, parse

TREE = (
    Keyword("Vogel", ("Tiere",)),
    Keyword("Möwe", ("Tiere", "Vogel"), ("Vogel",), ("gull", "Larus")),
    Keyword("Hund", ("Tiere",)),
    Keyword("海"),
)
LIGHTROOM = "[Tiere]\n\tVogel\n\t\tMöwe\n\t\t\t{gull}\n\t\t\t{Larus}\n\tHund\n海\n"


def keywords_in(tmp_path, data):
    (file := tmp_path / "list.txt").write_bytes(data)
    return parse(read_list(file)).keywords


@pytest.mark.parametrize(
    "text",
    [
        LIGHTROOM,
        f"Keywords\n{LIGHTROOM}",
        f'\n"Kategorie";"Stichwort"\n{LIGHTROOM}',
        LIGHTROOM.replace("\t", "  ").replace("\n", " \r\n\r\n"),
        "[Tiere];;;\n;Vogel;;\n;;Möwe;\n;;;{gull}\n;;;{Larus}\n;Hund;;\n海;;;\n",
        "[Tiere]|Vogel|Möwe {gull, Larus}\n[Tiere] | Hund, 海",
        "Include On Export,Export Containing Keywords,Export Synonyms,Person Type Keyword,\nN,Y,Y,N,Tiere\n"
        'Y,Y,Y,N,\tVogel\nY,Y,Y,N,"\t\tMöwe"\n,,,,\t\t\t{gull}\n,,,,\t\t\t{Larus}\nY,Y,Y,N,\tHund\n'
        "Y,Y,Y,Y,Anna\n,,,,\t{Annie}\nY,Y,Y,N,海\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_form_of_a_tree(tmp_path, text, encoding):
    assert keywords_in(tmp_path, text.encode(encoding)) == TREE


@pytest.mark.parametrize("text", ["dog\n red fox\nAC/DC\nDog", 'dog, "red fox"; AC/DC,', "dog、red fox\tAC/DC"])
def test_a_flat_list(text):
    assert parse(text).keywords == (Keyword("dog"), Keyword("red fox"), Keyword("AC/DC"))


@pytest.mark.parametrize(
    "text", ["Tag\nNacht", "label\nbottle", "dog\ntags", "dog\ntags\ncollar", "dog tags\ncollar", "tags, collar"]
)
def test_a_word_that_may_be_a_keyword_is_not_taken_for_a_heading(text):
    assert [each.name for each in parse(text).keywords] == text.replace(", ", "\n").splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "Studio list, 2024\n\nKeyword\ndog\ncat",
        "id;Keyword;status\n1;dog;checked\n;cat;new",
        "Keyword 1,Keyword 2,uses\ndog,cat,12",
        "```csv\nkeyword\ndog\ncat\n```",
    ],
)
def test_a_tables_title_and_other_columns_are_no_keywords(text):
    assert [each.path for each in parse(text).keywords] == [("dog",), ("cat",)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n[Places]\n", "holds none"),
        ("Möwe".encode("cp1252"), "UTF-8"),
        (b"SQLite format 3\0more", "plain text"),
        (b'["dog", "cat"]', "JSON"),
        (b"dog\n" + b"word " * 30, "line 2"),
        (b"a|" * 40, "levels deep"),
        ("\n".join(map(str, range(MOST_WORDS + 1))).encode(), "the limit is 40,000"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_that_is_no_list_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(UsageError, match=rf"list\.txt.*{cause}"):
        keywords_in(tmp_path, data)


@pytest.mark.parametrize("seed", range(20))
def test_any_tree_reads_alike_from_tabs_and_from_paths(seed):
    chance, paths = random.Random(seed), [("word 0",)]
    for number in range(1, 30):
        paths.append((*paths[-1][: chance.randint(0, len(paths[-1]))], f"word {number}"))
    for lines in (("\t" * (len(path) - 1) + path[-1] for path in paths), map("|".join, paths)):
        assert [each.path for each in parse("\n".join(lines)).keywords] == paths


@pytest.mark.parametrize("seed", range(20))
def test_any_text_gives_keywords_that_survive_a_caption(seed):
    vocabulary = parse("".join(random.Random(seed).choices('aAbé  \t\n\n\n,;|{}[]"', k=400)))
    for each in vocabulary.keywords:
        assert "," not in each.name and each.name == each.name.strip()
        assert {each, *map(vocabulary.find, each.implied)} == set(vocabulary.among([each.name]))


def test_our_vocabulary_has_each_of_the_detectors_things():
    from desktop_vlm.pipelines.thing_words import LABELS

    assert [label for label in LABELS if not built_in().find(label)] == []
