"""The official clients and `llm`, unchanged, with real weights."""

import io
import json

import jsonschema
import pytest

import desktop_vlm
from desktop_vlm import paths
from tests.support import pdfs
from tests.support.pictures import disc
from tests.support.serving import call, data_url, encoded, user
from tests.support.sounds import SAMPLES, noise, spoken, wav

pytestmark = pytest.mark.xdist_group("in_turn")

NAME, QUESTION = "smolvlm-256m", "What color is the circle?"
SCHEMA = {
    "type": "object",
    "properties": {
        "color": {"enum": ["blue", "red", "green"]},
        "circles": {"type": "integer", "minimum": 0, "maximum": 9},
    },
    "required": ["color", "circles"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def served(kept_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(kept_home))
        loaded = desktop_vlm.load(NAME, device="cpu")  # with its caches on, as the window has it
    with loaded, desktop_vlm.serve(loaded, port=0, detail="low", speech_model="whisper-tiny") as running:
        yield running


@pytest.fixture(scope="module")
def red():
    disc().save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def require_fit(text):
    jsonschema.validate(found := json.loads(text), SCHEMA)
    assert found["color"] == "red"


def test_openai(served, red):
    import openai

    with openai.OpenAI(base_url=f"{served.url}/v1", api_key="any", max_retries=0) as client:
        assert [each.id for each in client.models.list()] == [NAME] == [client.models.retrieve(NAME).id]
        asked = {"model": NAME, "messages": [user(QUESTION, data_url(red))], "max_completion_tokens": 40}
        whole = client.chat.completions.create(**asked)
        openai.types.chat.ChatCompletion.model_validate(whole.to_dict())  # which the client itself does not do
        assert "red" in whole.choices[0].message.content.lower() and whole.choices[0].finish_reason == "stop"
        with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
            streamed = stream.get_final_completion()
        assert (streamed.choices[0].message.content, streamed.usage) == (whole.choices[0].message.content, whole.usage)
        form = {"type": "json_schema", "json_schema": {"name": "circle", "schema": SCHEMA, "strict": True}}
        require_fit(client.chat.completions.create(**asked, response_format=form).choices[0].message.content)
        with pytest.raises(openai.NotFoundError, match=NAME):
            client.chat.completions.create(**asked | {"model": "gpt-4o"})


def test_ollama(served, red):
    import ollama

    with ollama.Client(served.url) as client:
        (listed,), (running,) = client.list().models, client.ps().models
        assert listed.model == running.model == f"{NAME}:latest" and listed.size > 400e6
        assert "vision" in client.show(listed.model).capabilities and client.pull(NAME).status == "success"
        messages = [{"role": "user", "content": QUESTION, "images": [red]}]
        whole = client.chat(listed.model, messages)
        assert "red" in whole.message.content.lower() and whole.done_reason == "stop"
        *pieces, last = client.generate(NAME, QUESTION, images=[red], stream=True)
        assert "".join(each.response for each in pieces) == whole.message.content and last.done
        require_fit("".join(each.message.content for each in client.chat(NAME, messages, format=SCHEMA, stream=True)))
        with pytest.raises(ollama.ResponseError, match="downloads nothing"):
            client.pull("smolvlm-500m")


def test_llm(served, red, tmp_path, monkeypatch):
    from click.testing import CliRunner

    monkeypatch.setenv("LLM_USER_PATH", str(tmp_path))
    entry = {"model_id": "local", "model_name": NAME, "api_base": f"{served.url}/v1", "vision": True}
    (tmp_path / "extra-openai-models.yaml").write_text(json.dumps([entry | {"supports_schema": True}]))
    (file := tmp_path / "disc.png").write_bytes(red)
    from llm.cli import cli

    def llm(*options):
        result = CliRunner().invoke(cli, ["--no-log", "-m", "local", "-a", str(file), QUESTION, *options])
        assert result.exit_code == 0, result.output
        return result.stdout

    assert "red" in (streamed := llm()).lower() and llm("--no-stream") == streamed
    require_fit(llm("--schema", json.dumps(SCHEMA)))


def test_an_answer_from_the_print_has_its_evidence_and_leaves_nothing_on_disk(served, real, tmp_path, monkeypatch):
    def files():
        found = [*paths.home().rglob("*"), *tmp_path.rglob("*")]
        return {path for path in found if path.is_file() and not {"graphs", "locks"} & set(path.parts)}

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = files()
    bill = pdfs.build(pdfs.text("Harbour Cafe") + pdfs.text("Total 41.85", y=660))
    for content, total in ((bill, "41.85"), ((paths.asset("samples") / "receipt.png").read_bytes(), "")):
        asked = {"prompt": "What is the total?", "images": [encoded(content)], "stream": False}
        reply = call(served.port, "/api/generate", asked).json
        extra = reply["desktop_vlm"]
        assert total in reply["response"] and not extra["doubtful"] and "not sure" not in reply["response"]
        assert any(reply["response"].strip("$£€.") in each["label"] for each in extra["evidence"])
    assert files() <= before


def test_transcriptions(served, with_listener, monkeypatch):
    import tempfile

    import openai

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("sound went to the disk"))
    with openai.OpenAI(base_url=f"{served.url}/v1", api_key="any", max_retries=0) as client:
        large = wav(spoken(), width=4, channels=2) + bytes(2_000_000)
        heard = client.audio.transcriptions.create(model="whisper-1", file=large, response_format="verbose_json")
        assert heard.text.endswith("is the circle?") and heard.duration == pytest.approx(len(spoken()) / 16_000, 0.02)
        assert client.audio.transcriptions.create(model="whisper-1", file=wav(noise("pink", 1))).text == ""
        with pytest.raises(openai.BadRequestError, match="not a recording"):
            client.audio.transcriptions.create(model="whisper-1", file=("a.mp3", b"#EXTM3U\nquestion.mp3\n"))


@pytest.mark.exhaustive
def test_transcriptions_as_text_subtitles_and_a_stream(served, with_listener):
    import openai

    with openai.OpenAI(base_url=f"{served.url}/v1", api_key="any", max_retries=0) as client:
        asked = {"model": "whisper-1", "file": SAMPLES / "question.wav"}
        text, end = client.audio.transcriptions.create(**asked).text, f"00:00:{len(spoken()) / 16_000:06.3f}"
        assert [
            client.audio.transcriptions.create(**asked, response_format=each) for each in ("text", "srt", "vtt")
        ] == [
            f"{text}\n",
            f"1\n00:00:00,000 --> {end.replace('.', ',')}\n{text}\n\n",
            f"WEBVTT\n\n00:00:00.000 --> {end}\n{text}\n\n",
        ]
        delta, done = client.audio.transcriptions.create(**asked, stream=True)
        assert delta.delta == done.text == text
