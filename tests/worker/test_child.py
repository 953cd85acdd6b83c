"""The life and death of the inference process."""

import subprocess
import sys

import pytest

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.progress import unreported
from desktop_vlm.worker.child import Child, Died
from desktop_vlm.worker.spawn import head_start
from tests.support import pictures
from tests.support.processes import engines, is_gone, wait_for

SCRIPT = """
import sys, desktop_vlm
assert not {{"PySide6", "onnxruntime", "openvino"}} & set(sys.modules)
model = desktop_vlm.load({model!r})
print(model.chat({picture!r}).ask("What?", max_tokens=3).new_tokens, flush=True)
assert not {{"PySide6", "onnxruntime", "openvino"}} & set(sys.modules)
sys.stdin.read()
"""


@pytest.mark.parametrize("temperature", [pytest.param(0, marks=pytest.mark.exhaustive), 0.8])
def test_a_killed_child_changes_nothing_in_the_conversation(real, temperature):
    def converse(killing):
        chat = model.chat(pictures.disc())
        for count, _ in enumerate(
            chat.stream("Describe it in detail.", max_tokens=16, temperature=temperature, seed=3)
        ):
            if killing and count == 2:
                engines()[0].kill()
        if killing:
            engines()[0].kill()
        chat.ask("What colour is it?", max_tokens=8)
        return [(answer._prompt, answer._tokens, answer.text) for answer in chat.answers]

    with desktop_vlm.load(real, device="cpu", precision="f32") as model:
        assert converse(killing=True) == converse(killing=False)


def test_a_process_that_is_given_a_head_start_is_used_or_ended(tiny):
    with head_start():
        (early,) = wait_for(engines)
        with desktop_vlm.load(tiny):
            assert engines() == [early]
    with head_start():
        wait_for(engines)
    assert not engines()


def test_closing_or_dropping_a_model_ends_its_process(tiny):
    with desktop_vlm.load(tiny):
        assert len(engines()) == 1
    assert not engines()
    desktop_vlm.load(tiny)
    assert not engines()


@pytest.mark.parametrize("killed", [False, True])
def test_a_script_needs_no_main_guard_and_leaves_no_process(tiny, tmp_path, killed):
    script = tmp_path / "scripts" / "script.py"
    script.parent.mkdir()
    script.write_text(SCRIPT.format(model=str(tiny), picture=pictures.saved(pictures.noise(), tmp_path / "p.png")))
    (tmp_path / "random.py").write_text("raise SystemExit('the current folder was searched')")
    with subprocess.Popen([sys.executable, script], cwd=tmp_path, stdin=-1, stdout=-1) as parent:
        assert parent.stdout.readline().strip() == b"3"
        (child,) = engines(parent.pid)
        if killed:
            parent.kill()
    assert killed or parent.returncode == 0
    wait_for(lambda: is_gone(child))


def test_a_request_that_cannot_be_read_ends_the_child():
    class Unreadable:
        def __reduce__(self):
            return int, (None,)

    child = Child(unreported)
    with pytest.raises(Died, match="TypeError"):
        child.submit(Unreadable()).wait(Cancel())
