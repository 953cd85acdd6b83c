"""The ways in which a frozen program breaks. Each system's tests inherit these, and supply `app`.

`app` is the offline edition, installed for a user whose name has spaces and accents. It has `program`, `data` and
`documents`, which are folders; `path`, which gives a file's name as the program sees it; `start` and `trust`.
"""

import base64
import json
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psutil
import pytest
import trustme

from desktop_vlm.frozen import ENGINE_FLAG
from desktop_vlm.models.catalogue import DETECTOR, READER
from desktop_vlm.version import VERSION
from installers.command import SYSTEMS
from installers.common import PACKAGING
from installers.edition import Build
from tests.conftest import REAL_MODEL
from tests.support import pdfs, pictures, sounds
from tests.support.hub import Hub
from tests.support.processes import is_gone, wait_for

USER = "Zoë Müller 李"
EARLIER = "0.0.1"
HEIC = Path(__file__).parents[1] / "pictures" / "heic" / "6.heic"


@dataclass(frozen=True)
class Built:
    work: Path
    dist: Path

    @classmethod
    def make(cls, system, scratch, reused):
        """This release's standard edition, and an earlier release's offline one, with a file since dropped."""
        work, dist = Path(reused or scratch / "build"), scratch / "dist"
        recipe = SYSTEMS[system]
        if reused:
            recipe.package(Build(work / system, dist, is_quick=True))
        else:
            command = [sys.executable, PACKAGING / "installers", system, "--quick", "--work", work, "--dist", dist]
            subprocess.run(command, check=True)
        earlier = Build(work / system, dist, REAL_MODEL, is_quick=True, version=EARLIER)
        (dropped := earlier.program / "_internal" / "dropped.txt").touch()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DESKTOP_VLM_HOME", str(scratch / "home"))
            recipe.installer(earlier)
        dropped.unlink()
        return cls(work / system, dist)

    def file(self, ending, version=VERSION):
        (found,) = self.dist.glob(f"desktop-vlm-{version}-*{ending}")
        return found


def _link_or_copy(source, copy):
    try:
        os.link(source, copy)
    except OSError:
        shutil.copy2(source, copy)


class App:
    resolves_long_paths = True

    def run(self, *arguments, status=0, **options):
        with ending(self.start(*arguments, **options)) as process:
            out, errors = (stream.decode() for stream in process.communicate(timeout=400))
        assert process.returncode == status, out + errors
        assert "Traceback" not in errors
        return out if status == 0 else out + errors

    def given(self, source, name=None):
        """A copy among the user's documents."""
        copy = self.documents / (name or source.name)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, copy)
        return self.path(copy)

    def lent(self, bundle, to):
        """A real model, by hard links where it can be: the program only reads it."""
        shutil.copytree(bundle.folder, to, copy_function=_link_or_copy)
        return self.path(to)

    def ask(self, picture, question, model, *more, **options):
        arguments = "--model", model, "--detail", "low", "--max-tokens", "8", "--json", *more
        return json.loads(self.run("ask", picture, question, *arguments, **options))

    def engines(self):
        """The model's processes, wherever they hang in the tree."""
        running = (
            one for one in psutil.process_iter(["cmdline", "environ"]) if ENGINE_FLAG in (one.info["cmdline"] or ())
        )
        return [one for one in running if USER in (one.info["environ"] or {}).get("USER", "") and not is_gone(one)]


class Screen:
    def __init__(self, display):
        self._env = {**os.environ, "DISPLAY": display}

    def do(self, *arguments):
        return subprocess.run(["xdotool", *arguments], env=self._env, capture_output=True, text=True).stdout.split()

    def windows(self, title):
        return self.do("search", "--onlyvisible", "--name", title)

    def await_active(self, title):
        wait_for(lambda: {*self.do("sleep", "0.2", "getactivewindow")} & {*self.windows(title)}, 200)

    def press(self, key, until):
        """Again and again, since a window that has only just appeared may lose it."""
        wait_for(lambda: self.do("key", key, "sleep", "1") or until(), 200)

    def close(self, process, key):
        self.press(key, until=lambda: process.poll() is not None)
        return process.returncode


@contextmanager
def ending(process):
    with process:
        try:
            yield process
        finally:
            process.kill()


def converse(app, display, tiny):
    """Ask in the window as a person does, and quit. Gives words that are now in the history."""
    screen, picture = Screen(display), app.given(HEIC, "été à Noël.heic")

    def asks():
        """Again and again, since keys are lost until the picture has been read."""
        screen.do("type", "zebrafish")
        screen.do("key", "Return", "sleep", "1")
        return any(b"zebrafish" in path.read_bytes() for path in app.data.glob("history.sqlite*"))

    with ending(app.start(picture, "--model", app.given(tiny, "own model"), display=display)) as process:
        screen.await_active("Desktop VLM")
        (engine,) = wait_for(app.engines, 120)
        wait_for(asks, 200)
        assert screen.close(process, "ctrl+q") == 0
    wait_for(lambda: is_gone(engine))
    return b"zebrafish"


def check_upgrade(app, display, tiny, upgrade):
    """Use the earlier build, install this one over it, and find everything again."""
    words = converse(app, display, tiny)
    model, packed = app.given(tiny, "own model"), app.path(app.documents / "own.vlm")
    app.run("models", "export", model, packed)
    app.run("models", "import", packed)
    app.given(HEIC, "Ferien/1.heic")
    app.run("caption", app.path(app.documents / "Ferien"), "--model", model, "--max-tokens", "3", "--write", "txt")

    def stored():
        files = [app.data / "settings.json", app.data / "history.sqlite", *(app.data / "models").glob("*/*")]
        return {path: path.read_bytes() for path in files}, app.run("models", "list"), app.run("jobs")

    before = files, models, jobs = stored()
    assert json.loads(files[app.data / "settings.json"])["geometry"]
    assert words in files[app.data / "history.sqlite"]
    assert "Ferien" in jobs
    assert sum("installed" in line and "not installed" not in line for line in models.splitlines()) == 4
    assert (app.program / "_internal" / "dropped.txt").exists()

    upgrade()

    assert not (app.program / "_internal" / "dropped.txt").exists()
    assert stored() == before
    disc = app.given(Path(pictures.saved(pictures.disc("green"), app.documents / "disc.png")))
    assert "green" in app.ask(disc, "What colour is the circle?", REAL_MODEL, "--device", "cpu")["answer"].lower()
    assert (app.documents / "Ferien" / "1.txt").exists()
    app.run("undo")
    assert not (app.documents / "Ferien" / "1.txt").exists()


class InstalledProgramTests:
    def test_all_that_is_loaded_late_is_there(self, app):
        assert "FAILED" not in app.run("--self-check")

    def test_the_self_check_names_what_is_missing(self, app):
        parts = ("*openvino_intel_npu_plugin.*", "*pdfium.*")
        found = [path for part in parts for path in (app.program / "_internal").rglob(part)]
        for path in found:
            path.rename(path.with_name(f"{path.name[::-1]}"))
        try:
            said = app.run("--self-check", status=1)
        finally:
            for path in found:
                path.with_name(f"{path.name[::-1]}").rename(path)
        assert "openvino: FAILED (Missing: npu_plugin)" in said
        assert "pdf: FAILED" in said

    @pytest.mark.parametrize("device", ["cpu", pytest.param("openvino", marks=pytest.mark.exhaustive)])
    def test_the_offline_edition_answers_with_no_network_from_a_read_only_folder(self, app, data, device):
        photo = app.given(data / "questions" / "images" / "coco_000000000025.jpg", "Giraffe à l’été.jpg")
        answer = app.ask(photo, "What animal is this?", REAL_MODEL, "--device", device, sealed=True)
        assert "giraffe" in answer["answer"].lower()
        assert answer["device"] == device
        assert not (app.data / "models" / REAL_MODEL).exists()

    def test_the_offline_edition_reads_a_picture_a_scanned_pdf_and_a_typed_one_with_no_network(self, app):
        names = ("Bestellung für Zoë.png", "Bestellung für Zoë.pdf")
        files = [app.path(Path(pictures.saved(pictures.sign("No. 59280"), app.documents / name))) for name in names]
        (typed := app.documents / "Brief.pdf").write_bytes(pdfs.build(pdfs.text("No. 59280", size=40)))
        pages = [*map(json.loads, app.run("read", *files, app.path(typed), "--json", sealed=True).splitlines())]
        assert [page["text"] for page in pages] == ["No. 59280"] * 3
        assert [page["source"] == "ocr" for page in pages] == [True, True, False]
        assert not (app.data / "models" / READER).exists()

    def test_the_offline_edition_points_at_things_with_no_network(self, app, data):
        photo = app.given(data / "questions" / "images" / "coco_000000000025.jpg", "Giraffe à l’été.jpg")
        found = json.loads(app.run("locate", photo, "giraffe", "--json", sealed=True))
        assert {box["label"] for box in found["boxes"]} == {"giraffe"}
        assert not found["rough"]
        assert not (app.data / "models" / DETECTOR).exists()

    def test_the_server_hears_a_question_and_answers_it_to_a_schema(self, app, listener_bundle):
        models = "--model", REAL_MODEL, "--voice-model", app.lent(listener_bundle, app.documents / "listener")
        disc = Path(pictures.saved(pictures.disc("green"), app.documents / "disc.png")).read_bytes()
        colours = {"colour": {"enum": ["red", "green", "blue"]}}
        schema = {"type": "object", "properties": colours, "required": ["colour"]}
        with ending(app.start("serve", "--port=0", "--device=cpu", "--detail=low", *models, online=True)) as server:
            url = server.stdout.readline().decode().strip()
            assert url.startswith("http://127.0.0.1:"), server.stderr.read()
            with httpx2.Client(base_url=url, timeout=400, trust_env=False) as client:
                heard = client.post("/v1/audio/transcriptions", files={"file": sounds.wav(sounds.spoken())}).json()
                assert "circle" in heard["text"]
                question = {"prompt": heard["text"], "images": [base64.b64encode(disc).decode()], "format": schema}
                reply = client.post("/api/generate", json={**question, "stream": False}).json()
        assert json.loads(reply["response"]) == {"colour": "green"}
        wait_for(lambda: not app.engines(), 60)

    def test_pictures_are_found_by_meaning(self, app, embedder_bundle):
        home, folder = app.documents / "home for search", app.documents / "Kreise"
        app.lent(embedder_bundle, home / "models" / embedder_bundle.key)
        folder.mkdir()
        for colour in ("blue", "green", "red"):
            pictures.saved(pictures.disc(colour), folder / f"{colour}.png")
        env = {"DESKTOP_VLM_HOME": app.path(home)}
        hit = json.loads(app.run("find", "a green circle", app.path(folder), "--top=1", "--json", env=env))
        assert hit["image"].endswith("green.png")
        shutil.rmtree(home)

    def test_ray_is_left_out_and_the_way_to_get_it_is_told(self, app):
        assert "desktop-vlm[ray]" in app.run("caption", app.given(HEIC), "--ray", "local", status=1)

    def test_the_built_in_model_is_not_deleted(self, app):
        assert "came with this edition" in app.run("models", "remove", REAL_MODEL, status=1)

    @pytest.mark.parametrize("device", ["cpu", "openvino"])
    def test_a_heic_picture_and_the_home_may_lie_at_long_paths(self, app, tiny, device):
        deep = Path(device, *["ein sehr langer Ordnername " * 2 + "für Fotos"] * 5)
        picture = app.given(HEIC, deep / "photo.heic")
        home = app.documents / (deep if app.resolves_long_paths else device) / "home"
        assert len(picture) > 300
        model, env = app.given(tiny, "own model"), {"DESKTOP_VLM_HOME": app.path(home)}
        assert app.ask(picture, "What?", model, "--device", device, "--precision", "f32", env=env)["device"] == device
        assert any((home / "cache" / "graphs").iterdir())

    def test_a_devices_own_runtime_comes_before_the_frozen_one(self, app, tiny):
        own = app.documents / "cuda home" / "runtimes" / "cuda" / "onnxruntime"
        own.mkdir(parents=True)
        (own / "__init__.py").write_text("import a_sign_of_the_own_runtime")
        arguments = app.given(HEIC), "What?", "--model", app.given(tiny, "own model"), "--device", "cuda"
        said = app.run("ask", *arguments, env={"DESKTOP_VLM_HOME": app.path(own.parents[2])}, status=1)
        assert "a_sign_of_the_own_runtime is not installed" in said

    def test_downloads_trust_the_systems_certificates_and_no_others(self, app, tiny):
        authority, context, hub = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Hub(tiny)
        certificate = authority.issue_cert("localhost")
        # With the root in the chain: Wine 8 lets a chain pass that leads nowhere.
        chain = trustme.Blob(certificate.private_key_and_cert_chain_pem.bytes() + authority.cert_pem.bytes())
        with chain.tempfile() as file:
            context.load_cert_chain(file)
        hub._server.socket = context.wrap_socket(hub._server.socket, server_side=True)
        hub.url = f"https://{hub.host}".replace("127.0.0.1", "localhost")  # Wine matches only names
        home = app.documents / "downloads"
        env = {"HF_ENDPOINT": hub.url, "NO_PROXY": "localhost", "DESKTOP_VLM_HOME": app.path(home)}
        with hub:
            hub.add("owner/name")
            assert "certificate" in app.run("models", "get", "owner/name", env=env, online=True, status=1)
            assert not hub.requests
            app.trust(authority.cert_pem.bytes())
            app.run("models", "get", "owner/name", env=env, online=True)
        assert (home / "models/owner--name/model.safetensors").read_bytes() == (tiny / "model.safetensors").read_bytes()

    def test_the_portable_edition_keeps_everything_beside_itself(self, app, built, tiny):
        stick = app.documents / "USB stick"
        shutil.unpack_archive(built.file("-portable.*"), stick)
        (folder,) = stick.iterdir()
        assert not any(path.is_symlink() for path in folder.rglob("*"))  # exFAT has none
        picture, model = app.given(HEIC), app.given(tiny, "own model")

        def elsewhere():
            return {path: path.stat().st_mtime_ns for path in app.data.rglob("*")}

        before = elsewhere()
        app.run("prompts", "--save", "mine", "Name the bird.", program=folder)
        moved = folder.rename(stick / "another letter")
        assert app.ask(picture, "What?", model, "--device", "cpu", program=moved)["new_tokens"]
        assert "Name the bird." in app.run("prompts", program=moved)
        assert {"cache", "history.sqlite"} <= {path.name for path in (moved / "data").iterdir()}
        assert elsewhere() == before
        shutil.rmtree(stick)

    def test_the_licences_are_inside_and_the_lgpl_parts_are_files_of_their_own(self, app):
        notice = (app.program / "third-party-licences.txt").read_text("utf-8")
        for part in ("Python", "numpy", "onnxruntime", "openvino", "pi-heif", "pyside6-essentials", "tokenizers"):
            assert f"\n  {part}" in notice
        assert all(part in notice for part in ("\n  pypdfium2", "\n  zxing-cpp", "\n  pyyaml", "FreeType Project"))
        assert all(part in notice for part in ("\n  llguidance", "\n  uvicorn", "\nInside Qt\n", "Philip Hazel"))
        assert "FFmpeg: LGPL" in notice
        assert "GNU LESSER GENERAL PUBLIC LICENSE\nVersion 3" in notice.replace("\n\n", "\n")
        names = " ".join(path.name for path in (app.program / "_internal").rglob("*")).lower()
        assert [part for part in ("qt6core", "libheif", "libde265", "raw_r", "avcodec") if part not in names] == []
        assert (app.program / "_internal" / "PySide6" / "__init__.py").is_file()
        unwanted = ["readline", "gdbm", "virtualkeyboard", "qt6quick3d", "qt6quickcontrols", "qt6pdf", "pytest"]
        unwanted += ["telemetry."]
        assert [part for part in unwanted if part in names] == []
        assert [part for part in ("ray", "pyarrow", "pandas", "pydantic") if f"\n  {part} " in notice] == []
