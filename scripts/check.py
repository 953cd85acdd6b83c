"""Set up, then run the linters and the tests; with `--quick`, not the slow tests. Other arguments run pytest alone."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from environment import LINUX_TOOLS, ROOT, WINE_TOOLS, can_make_environments, environment, install_system_packages, run

# What the tests run or read, with Debian's package for each.
PROGRAMS = {
    "appstreamcli": "appstream",
    "bwrap": "bubblewrap",
    "dbus-daemon": "dbus",
    "desktop-file-validate": "desktop-file-utils",
    "espeak-ng": "espeak-ng",
    "exiftool": "libimage-exiftool-perl",
    "git": "git",
    "lintian": "lintian",
    "openbox": "openbox",
    "pactl": "pulseaudio-utils",
    "pdftotext": "poppler-utils",
    "pulseaudio": "pulseaudio",
    "qemu-aarch64": "qemu-user",
    "qpdf": "qpdf",
    "speech-dispatcher": "speech-dispatcher",
    "strace": "strace",
    "xclip": "xclip",
    "xdotool": "xdotool",
    "Xvfb": "xvfb",
    "/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1": "libc6-arm64-cross",
    "/usr/lib/speech-dispatcher-modules/sd_espeak-ng": "speech-dispatcher-espeak-ng",
    "/usr/libexec/at-spi-bus-launcher": "at-spi2-core",
    "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf": "fonts-dejavu-core",
}

if __name__ == "__main__":
    is_quick = sys.argv[1:] == ["--quick"]
    arguments = [] if is_quick else sys.argv[1:]
    programs = PROGRAMS | LINUX_TOOLS | (WINE_TOOLS if "under_wine" in " ".join(sys.argv) else {})
    with ThreadPoolExecutor() as pool:
        system = pool.submit(install_system_packages, programs)  # only the tests need these
        if not can_make_environments():
            system.result()
        python = environment(".venv", "--editable", ".[build,test]")
        if not sys.argv[1:]:  # the linters leave a core free, on which the tests' imports are compiled meanwhile
            collect = [str(python), "-m", "pytest", "--collect-only"]
            pool.submit(subprocess.call, collect, cwd=ROOT, stdout=subprocess.DEVNULL)
        if not arguments:
            run(python, "-m", "ruff", "check", cwd=ROOT)
            run(python, "-m", "ruff", "format", "--check", cwd=ROOT)
            run(python, "-m", "mypy", cwd=ROOT)
            run(python.with_name("lint-imports"), cwd=ROOT)
        system.result()
    usual = ["--numprocesses=2", "--dist=loadgroup", *["-m", "not slow"] * is_quick]
    run(python, "-m", "pytest", *(arguments or usual), cwd=ROOT)
