"""Standard streams that are full or closed, and names that try to pass for lines of output."""

import json
import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.language import for_later, tr, trn
from desktop_vlm.wording import shown
from tests.support import pictures
from tests.support.processes import COMMAND, cli

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, and any character in a file's name")
BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # all that str.splitlines documents
NAMES = st.text(st.characters() | st.sampled_from(f"{BREAKS}\x1b\u202e\u2066\udcff"))


def redirected(redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *map(str, arguments)]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run(command, capture_output=True, text=True, env=buffered, check=False)


@pytest.fixture
def picture(tmp_path):
    return pictures.saved(pictures.disc("blue"), tmp_path / "disc.png")


@on_linux
@pytest.mark.parametrize(
    ("redirection", "arguments", "cause"),
    [
        (">/dev/full", ["--help"], "No space left"),
        (">/dev/full", ["--version"], "No space left"),
        (">/dev/full", ["models", "get", "--help"], "No space left"),
        (">/dev/full", ["models", "list"], "No space left"),
        (">/dev/full", ["ask", "{picture}", "What?", "--model", "{tiny}"], "No space left"),
        (">/dev/full", ["caption", "{picture}", "--json", "--max-tokens", "2", "--model", "{tiny}"], "No space left"),
        (">&-", ["--help"], "is closed"),
        (">&-", ["models", "storage"], "is closed"),
        ("1</dev/null", ["models", "storage"], "Bad file descriptor"),
    ],
)
def test_output_that_is_lost_is_a_fault(tiny, picture, redirection, arguments, cause):
    result = redirected(redirection, *(each.format(picture=picture, tiny=tiny) for each in arguments))
    last = result.stderr.splitlines()[-1]
    assert (result.returncode, last.startswith("Standard output"), cause in last) == (1, True, True), result.stderr
    assert "Traceback" not in result.stderr


@on_linux
@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_the_work_goes_on_without_standard_error(tiny, picture, redirection):
    answered = redirected(redirection, "ask", picture, "One?", "Two?", "--model", tiny, "--max-tokens", 2, "--json")
    assert answered.returncode == 0
    assert [json.loads(line)["question"] for line in answered.stdout.splitlines()] == ["One?", "Two?"]
    wrong = redirected(redirection, "ask", "--wrong")
    assert (wrong.returncode, wrong.stdout) == (2, "")


@on_linux
@pytest.mark.parametrize(
    ("redirection", "arguments", "message"),
    [("0>/dev/null", ["ask", "-", "What?"], "Standard input cannot be read"), ("<&-", ["models", "token"], "token")],
)
def test_standard_input_that_cannot_be_read_is_a_fault(redirection, arguments, message):
    result = redirected(redirection, *arguments)
    (line,) = result.stderr.splitlines()
    assert result.returncode in (1, 2)
    assert message in line


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a\nb\r\t.jpg", r"a\nb\r\t.jpg"),
        ("\x1b[2J\x85\u2028\u2029", r"\x1b[2J\x85\u2028\u2029"),
        ("photo\u202egpj.exe", r"photo\u202egpj.exe"),
        ("C:\\new\\ صورة\u200c é 👩‍👧.jpg", "C:\\new\\ صورة\u200c é 👩‍👧.jpg"),
    ],
)
def test_a_name_is_shown_with_its_controls_spelled_out(name, expected):
    assert shown(name) == expected


@given(NAMES)
def test_no_name_adds_a_line_to_a_message(name):
    for message in (
        f"[{shown(name)}]",
        tr("{name} is empty.", name=name),
        tr("It failed ({error}).", error=ValueError(name)),
        trn("{count} file in {folder}.", "{count} files in {folder}.", 2, folder=name),
        for_later("{file} was kept.", file=name),
    ):
        assert message.splitlines() == [message]
        assert not any(unicodedata.category(each) == "Cc" or each in "\u202e\u2066" for each in message)


def test_a_person_s_text_keeps_its_lines():
    assert tr("Before: {text}", text="one\ntwo") == "Before: one\ntwo"


def test_a_message_and_a_row_of_a_table_are_one_line_each(capsys):
    terminal = Terminal()
    terminal.print_message(f"a{BREAKS}b")
    terminal.write_table([("one", f"a{BREAKS}b")])
    assert [len(text.splitlines()) for text in capsys.readouterr()] == [1, 1]


def test_the_command_line_shows_a_name_on_one_line_and_json_keeps_it():
    name = "gone\nAnswered 5 pictures.jpg"
    result = cli("ask", name, "What?", "--json", status=1)
    (line,) = result.stderr.splitlines()
    assert line.startswith(r"gone\nAnswered 5 pictures.jpg ")
    assert json.loads(result.stdout)["image"] == name
    assert cli("undo", "1", name, status=2).stderr.splitlines()[-1].endswith(r"gone\nAnswered 5 pictures.jpg")
