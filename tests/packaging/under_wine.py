"""The Windows installer, built, installed and used under Wine. Too slow for every run, so it runs only by name:

python3 scripts/check.py tests/packaging/under_wine.py
"""

import os
import shutil
import subprocess
from ast import literal_eval

import pefile
import pytest

from desktop_vlm.version import VERSION
from installers import wine
from installers.common import ROOT, write
from installers.edition import Build
from installers.windows import installer
from tests.packaging.installed import EARLIER, USER, App, InstalledProgramTests, Screen, check_upgrade, ending

SYSTEM = "windows"
pytestmark = pytest.mark.timeout(1800)

CLASSES = r"HKCU\Software\Classes"
LISTING = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\DesktopVLM"
# Wine has these built in and a fresh Windows does not, so only the program's own copies may serve.
REDISTRIBUTABLES = "concrt140,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,vcomp140,vcruntime140,vcruntime140_1"
DETACHED = "import subprocess as s, sys; sys.exit(s.call(sys.argv[1:], creationflags=s.DETACHED_PROCESS))"
TRUST = """
import ctypes, ssl, sys
from ctypes import c_void_p
der, crypt = ssl.PEM_cert_to_DER_cert(sys.argv[1]), ctypes.WinDLL("crypt32")
crypt.CertOpenStore.restype = c_void_p
store = c_void_p(crypt.CertOpenStore(c_void_p(10), 0, None, 0x20000, "Root"))  # a system store, the machine's
assert crypt.CertAddEncodedCertificateToStore(store, 1, der, len(der), 3, None)
crypt.CertCloseStore(store, 0)
"""


class Windows(App):
    resolves_long_paths = False  # Wine 8's GetFinalPathNameByHandleW stops at 260 characters

    def __init__(self, folder, tools, display):
        self.display = display  # for every program, since the first one chooses for all
        self.prefix, self.python = wine.Prefix(folder, USER), tools / "python" / "python.exe"
        self.prefix.create(tools)
        self.profile = self.prefix.drive / "users" / USER
        self.program = self.profile / "AppData/Local/Programs/Desktop VLM"
        self.data = self.profile / "AppData/Local/desktop-vlm"
        self.documents = self.profile / "Mes documents"
        self.documents.mkdir()

    def path(self, file):
        return "C:\\" + str(file.relative_to(self.prefix.drive)).replace("/", "\\")

    def start(self, *arguments, env=None, online=False, sealed=False, display=None, program=None, command=None):
        own = {name: value for name, value in self.prefix.env.items() if name.startswith(("WINE", "USER", "LC_"))}
        own["WINEDLLOVERRIDES"] += f";{REDISTRIBUTABLES}=n"
        name = "Desktop VLM.exe" if display else "desktop-vlm.exe"
        line = ["wine", command or self.path((program or self.program) / name), *arguments]
        if sealed:
            self.prefix.stop()  # Wine's server makes the sockets, so it has to start inside
            mounts = "--dev-bind", "/", "/", "--ro-bind", self.program, self.program, "--tmpfs", ROOT
            line = ["bwrap", "--unshare-net", "--unshare-pid", *mounts, "--proc", "/proc", *line]
        pipe = subprocess.DEVNULL if display else subprocess.PIPE
        if display and not command:  # as Explorer starts it: with no streams at all
            line = ["wine", self.python.with_name("pythonw.exe"), "-c", DETACHED, *line[1:]]
        return subprocess.Popen(
            line,
            cwd=self.documents,
            env={**own, "PATH": os.defpath, "HOME": str(self.prefix.folder), "DISPLAY": self.display, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
        )

    def script(self, code, *arguments):
        return self.run("-c", code, *arguments, command=self.python)

    def trust(self, certificate):
        self.script(TRUST, certificate.decode())

    def install(self, setup, *options, status=0):
        self.run("/S", *options, command=setup, status=status)

    def uninstall(self, options, display=None):
        """Starts a copy, which `_?=` keeps from making another and returning at once. That takes no quotes."""
        copy = shutil.copy(self.program / "uninstall.exe", self.documents)
        return self.start(*f"{options} _?={self.path(self.program)}".split(), command=copy, display=display)

    def registry(self, key):
        code = "import sys, winreg as r\ntry: k = r.OpenKey(r.HKEY_CURRENT_USER, sys.argv[1][5:])\n"
        code += "except OSError: print({})\n"
        code += "else: print(ascii(dict(r.EnumValue(k, n)[:2] for n in range(r.QueryInfoKey(k)[1]))))"
        return literal_eval(self.script(code, key))


@pytest.fixture(scope="module")
def windows(built, scratch, display):
    return Windows(scratch / "wine", built.work / "tools", display)


@pytest.fixture
def app(windows, built):
    """With the earlier build installed, whatever the last test did."""
    if not (windows.program / "_internal" / "dropped.txt").exists():
        windows.install(built.file("setup.exe", EARLIER))
    yield windows
    subprocess.call(["wineserver", "--kill"], env=windows.prefix.env)  # whatever a failure left running
    windows.prefix.stop()


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


class TestInstalled(InstalledProgramTests):
    def test_it_is_in_the_start_menu_the_list_of_apps_and_open_with(self, app):
        windowed = app.path(app.program / "Desktop VLM.exe")
        (link,) = app.profile.rglob("Start Menu/Programs/Desktop VLM.lnk")
        assert "Desktop VLM.exe".encode("utf-16-le") in link.read_bytes()
        assert app.registry(LISTING).items() >= {"DisplayVersion": EARLIER, "DisplayIcon": windowed}.items()
        assert app.registry(rf"{CLASSES}\DesktopVLM.File\shell\open\command") == {"": f'"{windowed}" "%1"'}
        for suffix in (".jpg", ".heic", ".cr3", ".pdf"):
            assert "DesktopVLM.File" in app.registry(rf"{CLASSES}\{suffix}\OpenWithProgids")
            assert not app.registry(rf"{CLASSES}\{suffix}").get("")  # which would make it the default

    def test_each_program_has_an_icon_and_version_details_and_asks_for_no_administrator(self, app, built):
        console, windowed = 3, 2
        programs = {
            app.program / "desktop-vlm.exe": console,
            app.program / "Desktop VLM.exe": windowed,
            built.file("setup.exe"): windowed,
        }
        for path, subsystem in programs.items():
            with pefile.PE(path, fast_load=True) as image:
                image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_RESOURCE"]])
                (table,) = next(part.StringTable for part in image.FileInfo[0] if part.Key == b"StringFileInfo")
                assert (table.entries[b"ProductName"], table.entries[b"ProductVersion"]) == (
                    b"Desktop VLM",
                    VERSION.encode(),
                )
                assert image.OPTIONAL_HEADER.Subsystem == subsystem
                resources = next(part for part in image.sections if part.Name.startswith(b".rsrc")).get_data()
            assert b'level="asInvoker"' in resources
            assert (built.work / "icons" / "icon.ico").read_bytes()[-200:] in resources

    def test_its_own_files_fit_windows_limit_of_260_characters(self, app):
        """The installer and Explorer keep to that limit, though the program does not."""
        longest = max(len(str(path.relative_to(app.program))) for path in app.program.rglob("*"))
        assert len(rf"C:\Users\{'n' * 64}\AppData\Local\Programs\Desktop VLM") + len(".old\\") + longest < 260

    def test_without_a_console_a_wrong_call_is_shown_in_a_box(self, app, display):
        with ending(app.start("--no-such-option", display=display)) as process:
            (screen := Screen(display)).await_active("^Desktop VLM$")
            assert screen.close(process, "Return") == 2

    def test_a_file_that_another_program_has_open_is_waited_for(self, app):
        (file := app.documents / "held.json").write_text("old")
        code = f"""if True:
            import pathlib, sys, threading
            sys.path.insert(0, {wine.windows_path(ROOT)!r}); sys.dont_write_bytecode = True
            from desktop_vlm.files import write_whole
            path = pathlib.Path(sys.argv[1])
            held = path.open()
            try:
                write_whole(path, b"new")
            except PermissionError:
                print("refused", path.read_text())
            threading.Timer(0.2, held.close).start()
            write_whole(path, b"new")"""
        assert app.script(code, app.path(file)).split() == ["refused", "old"]
        assert file.read_text() == "new"
        assert not list(app.documents.glob(".held*"))


def test_the_window_answers_and_an_upgrade_keeps_history_settings_and_models(app, built, display, tiny):
    check_upgrade(app, display, tiny, lambda: app.install(built.file("setup.exe")))
    assert app.registry(LISTING)["DisplayVersion"] == VERSION


def test_nothing_is_replaced_or_removed_while_the_program_runs(app, built, display, tiny):
    before = files_of(app.program / "_internal")
    with ending(app.start("--model", app.given(tiny, "own model"), display=display)) as process:
        (screen := Screen(display)).await_active("Desktop VLM")
        app.install(built.file("setup.exe"), status=32)
        assert app.uninstall("/S").wait() == 32
        assert screen.close(process, "ctrl+q") == 0
    assert files_of(app.program / "_internal") == before
    assert app.registry(LISTING)["DisplayVersion"] == EARLIER


def test_the_installer_for_arm_refuses_another_processor(app, built, scratch, monkeypatch):
    monkeypatch.setattr("installers.windows._IS_ARM", True)
    thin = Build(scratch / "thin", scratch / "thin", is_quick=True)
    write(thin.program / "desktop-vlm.exe", bytes(1024))
    shutil.copytree(built.work / "icons", thin.work / "icons")
    app.install(installer(thin), status=216)
    assert app.registry(LISTING)["DisplayVersion"] == EARLIER


def test_a_folder_with_someone_elses_models_is_refused(app, built):
    (theirs := app.documents.parent.parent / "Public" / "AI" / "models").mkdir(parents=True)
    app.install(built.file("setup.exe"), f"/D={app.path(theirs.parent)}", status=145)
    assert list(theirs.parent.iterdir()) == [theirs]


@pytest.mark.parametrize(
    ("options", "key", "is_kept"),
    [("/S", None, True), ("/S /PURGE", None, False), ("", "Return", True), ("", "alt+y", False)],
)
def test_the_uninstaller_asks_before_it_deletes_models_and_history(app, display, options, key, is_kept):
    app.run("prompts", "--save", "mine", "Name the bird.")
    (own := app.program / "my notes.txt").touch()
    with ending(app.uninstall(options, display=display)) as process:
        if key:
            (screen := Screen(display)).await_active("Uninstall")
            screen.press("alt+u", until=lambda: len(screen.windows("Uninstall")) == 2)
            assert (app.data / "history.sqlite").exists()
            screen.press(key, until=lambda: len(screen.windows("Uninstall")) < 2)
            screen.close(process, "Return")
        assert process.wait(120) == 0
    assert (app.data / "history.sqlite").exists() == is_kept
    assert list(app.program.iterdir()) == [own]
    assert not any(app.profile.rglob("Desktop VLM.lnk"))
    assert app.registry(LISTING) == app.registry(rf"{CLASSES}\.jpg\OpenWithProgids") == {}
