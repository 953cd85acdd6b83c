"""The Linux package, built and then installed in a Debian that has no Python, no checkout and no network."""

import re
import shutil
import subprocess

import pytest

from desktop_vlm.version import VERSION
from installers import linux
from installers.common import ROOT, write
from installers.edition import Build
from tests.packaging.debian import Debian, output
from tests.packaging.installed import EARLIER, InstalledProgramTests, check_upgrade

SYSTEM = "linux"
TOOLS = (
    "bwrap",
    "dpkg-shlibdeps",
    "patchelf",
    "lintian",
    "appstreamcli",
    "desktop-file-validate",
    "Xvfb",
    "openbox",
    "xdotool",
)
NAMESPACES = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
pytestmark = [
    pytest.mark.xdist_group("package"),
    pytest.mark.timeout(900),
    pytest.mark.skipif(
        not all(map(shutil.which, TOOLS)) or subprocess.call(NAMESPACES) != 0,
        reason=f"needs Debian or Ubuntu, leave to make namespaces, and {', '.join(TOOLS)}",
    ),
]


@pytest.fixture(scope="module")
def app(built, scratch):
    debian = Debian(scratch / "debian").create(built.file(".deb"))
    debian.install(built.file(".deb", EARLIER))
    return debian


class TestInstalled(InstalledProgramTests):
    def test_the_tests_debian_has_no_python_no_checkout_and_no_network(self, app):
        assert "python" not in app.run("/usr/bin", "/usr/sbin", "/usr/lib", command="ls")
        assert "No such file" in app.run(ROOT, command="ls", status=2)
        assert re.findall(r"(\w+):", app.run("/proc/net/dev", command="cat")) == ["lo"]
        assert "Read-only" in app.run("/usr/lib/desktop-vlm/new", command="touch", status=1)

    def test_it_does_not_depend_on_what_a_fresh_desktop_may_lack(self, built):
        assert not re.search("xcb-cursor|libva|opencl|speechd", output("dpkg-deb", "-f", built.file(".deb"), "Depends"))


def test_the_window_answers_and_an_upgrade_keeps_history_settings_and_models(app, built, scratch, display, tiny):
    app = app.clone(scratch / "upgraded")
    check_upgrade(app, display, tiny, lambda: app.install(built.file(".deb")))
    assert f"Version: {VERSION}" in app.dpkg("--status", "desktop-vlm")

    app.dpkg("--purge", "desktop-vlm")
    assert [path for top in ("usr", "var") for path in (app.root / top).rglob("*desktop-vlm*")] == []
    assert (app.data / "history.sqlite").exists()


def test_the_desktop_entry_and_the_appstream_data_are_valid(app):
    entry = app.root / "usr/share/applications/desktop-vlm.desktop"
    assert output("desktop-file-validate", entry) == ""
    assert all(kind in entry.read_text() for kind in ("image/jpeg;", "image/heif;", "application/pdf;"))
    output("appstreamcli", "validate", "--no-net", *(app.root / "usr/share/metainfo").glob("*.xml"))


@pytest.mark.exhaustive
def test_lintian_finds_no_error(built, scratch):
    """In a package cut down to the launcher and two libraries. The whole takes minutes, and is a release's to check."""
    thin = Build(scratch / "thin", scratch / "thin")
    for pattern in ("depends", "icons/*", "desktop-vlm/desktop-vlm", "**/lib-dynload/pyexpat*", "**/libqjpeg.so"):
        for path in built.work.glob(pattern):
            write(thin.work / path.relative_to(built.work), path.read_bytes()).chmod(path.stat().st_mode)
    output("lintian", "--allow-root", "--fail-on", "error", linux.installer(thin))
