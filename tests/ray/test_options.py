"""What `caption --ray` refuses before it starts anything."""

import sys

import pytest

from desktop_vlm.cli.main import main
from tests.support.folder_jobs import fill
from tests.support.hub import closed_port


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path / "photos", "a.png", "b.png"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([".", "--ray", ""], "local, auto, or the head"),
        ([".", "--ray", "ray://127.0.0.1:10001"], "local, auto, or the head"),
        ([".", "--ray", "127.0.0.1:70000"], "local, auto, or the head"),
        ([".", "--ray", "local", "--ray-cpus", "0"], "1 or more"),
        ([".", "--ray-workers", "2"], "needs --ray"),
        (["-", "--ray", "local"], "piped in"),
    ],
)
def test_a_wrong_option_is_named(arguments, words, capsys):
    assert main(["caption", *arguments]) == 2
    assert words in capsys.readouterr().err


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert main(["caption", ".", "--ray", "local"]) == 1
    assert 'pip install ".[ray]"' in capsys.readouterr().err
    assert main(["caption", ".", "--out", "a.parquet"]) == 2
    assert "pip install pyarrow" in capsys.readouterr().err


def test_an_address_with_no_cluster_is_told_at_once(capsys):
    assert main(["caption", ".", "--ray", f"127.0.0.1:{closed_port()}"]) == 1
    assert "No Ray cluster answers at 127.0.0.1" in capsys.readouterr().err
