"""A wrong value in a model's settings is named, with its file and what it must be."""

import json

import pytest

from desktop_vlm.errors import ModelError
from desktop_vlm.networks.config import Config

CASES = [
    ("count", (), 16.0, 16, [0, 1.5, True, "3", float("inf"), 10**400], "a whole number above 0"),
    ("number", (), 2, 2.0, [0, -1, True, "1", float("nan")], "a number above 0"),
    ("index", (7,), 0, 0, [-1, 1.5, False], "a whole number of 0 or more"),
    ("indices", ((),), [0, 5], (0, 5), [3, [-1], ["1"]], "a list of whole numbers"),
    ("flag", (True,), False, False, [0, "true"], "true or false"),
    ("triple", ((0, 0, 0),), [1, 0.5, 0], (1, 0.5, 0), [[1, 2], [1, 2, "3"], 1], "three numbers"),
    ("choice", ({"gelu": 1, "relu": 2}, "gelu"), "relu", 2, ["tanh", ["relu"]], "one of those supported: gelu, relu"),
]


@pytest.mark.parametrize(("kind", "arguments", "good", "expected", "bad", "wanted"), CASES, ids=[c[0] for c in CASES])
def test_each_kind_of_value(tmp_path, kind, arguments, good, expected, bad, wanted):
    def read(value):
        (tmp_path / "config.json").write_text(json.dumps({"text": {"key": value}}))
        return getattr(Config.read(tmp_path / "config.json") / "text", kind)("key", *arguments)

    assert read(good) == expected and type(read(good)) is type(expected)
    for value in bad:
        with pytest.raises(ModelError, match=rf"config\.json, text\.key is .*; it must be {wanted}\."):
            read(value)


def test_a_file_that_is_nested_without_end_is_named(tmp_path):
    (tmp_path / "config.json").write_text("[" * 100_000)
    with pytest.raises(ModelError, match=r"config\.json cannot be read"):
        Config.read(tmp_path / "config.json")
