"""A Debian package, and a portable archive."""

import gzip
import os
import platform
import shutil
import time
from email.utils import formatdate
from pathlib import Path

from desktop_vlm.frozen import LICENCES
from installers import common, edition
from installers.common import AUTHORS, IDENTIFIER, NAME, PACKAGING, SUMMARY, filled, run, write
from installers.contents import CARRIED
from installers.desktop import ICON, ICON_SIDES, MEDIA_TYPES
from installers.edition import Build
from installers.licences import debian_package

# The app does without a plug-in that cannot load, so it does not depend on the libraries of these.
_OPTIONAL = ("libqtexttospeech_speechd.so", "libqgtk3.so", "libopenvino_intel_gpu_plugin.so")
# For dpkg-shlibdeps, which is slow to read relocations and defined symbols, though they add no dependency.
_OBJDUMP = r"""#!/bin/sh
for file; do :; done
{objdump} -w -f -p -T "$file" | grep --perl-regexp --invert-match '^[0-9a-f]{{16}} (?!.*\*UND\*)'
"""


def freeze(work: Path) -> None:
    edition.freeze(work)
    inside = work / NAME / "_internal"
    pythons = [*inside.glob("libpython*"), *inside.glob("python3*/lib-dynload/*.so")]
    run("strip", "--strip-unneeded", *pythons)
    run("patchelf", "--remove-rpath", *pythons)  # which names a folder of the builder's
    _set_modes(work / NAME)
    (work / NAME / NAME).chmod(0o755)
    write(work / "depends", _depends(work))


def package(build: Build) -> list[Path]:
    return [installer(build), portable(build)]


def installer(build: Build) -> Path:
    root, architecture = build.stage("deb"), run("dpkg", "--print-architecture").strip()
    share, address = root / "usr/share", os.environ.get("DEBEMAIL", "")
    now = int(os.environ.get("SOURCE_DATE_EPOCH") or time.time())

    build.copy_model(share / NAME / "models")
    write(share / f"applications/{NAME}.desktop", filled("linux/desktop-vlm.desktop", types=";".join(MEDIA_TYPES)))
    write(share / f"metainfo/{IDENTIFIER}.metainfo.xml", _metainfo(build, now))
    for side in ICON_SIDES:
        write(share / f"icons/hicolor/{side}x{side}/apps/{NAME}.png", (build.work / f"icons/{side}.png").read_bytes())
    write(share / f"icons/hicolor/scalable/apps/{NAME}.svg", ICON.read_bytes())
    write(share / f"lintian/overrides/{NAME}", (PACKAGING / "linux/lintian-overrides").read_bytes())
    write(share / f"doc/{NAME}/copyright", filled("linux/copyright", licence=_own_licence(), others=LICENCES))
    changes = filled(
        "linux/changelog", version=build.version, maintainer=f"{AUTHORS} <{address}>", date=formatdate(now)
    )
    write(share / f"doc/{NAME}/changelog.gz", gzip.compress(changes.encode(), mtime=0))
    _set_modes(root)

    build.copy_program(root / "usr/lib" / NAME)
    (root / "usr/lib" / NAME / "models").symlink_to(f"/var/lib/{NAME}/models")
    for folder in ("usr/bin", f"var/lib/{NAME}/models"):
        (root / folder).mkdir(parents=True)
    (root / "usr/bin" / NAME).symlink_to(f"../lib/{NAME}/{NAME}")

    control = filled(
        "linux/control",
        version=build.version,
        architecture=architecture,
        maintainer=f"{AUTHORS} <{address}>" if address else AUTHORS,
        size=str(common.kibibytes(root)),
        depends=(build.work / "depends").read_text("utf-8"),
        model="This edition has a model, a text reader and an object detector inside."
        if build.model
        else "The model is downloaded once, when you agree.",
    )
    write(root / "DEBIAN/control", control).chmod(0o644)
    for script in ("postinst", "postrm"):
        write(root / "DEBIAN" / script, (PACKAGING / "linux" / script).read_bytes()).chmod(0o755)
    for path in (root, *root.rglob("*")):
        if path.is_dir() and not path.is_symlink():
            path.chmod(0o755)

    output = build.output(f"linux-{architecture}.deb")
    run("dpkg-deb", "--root-owner-group", "-Znone" if build.is_quick else "-Zxz", "--build", root, output)
    shutil.rmtree(root)
    return output


def portable(build: Build) -> Path:
    folder = build.stage_portable(NAME)
    output = build.output(f"linux-{platform.machine()}-portable.tar{'' if build.is_quick else '.xz'}")
    squeezing = [] if build.is_quick else ["--use-compress-program=xz --threads=0"]
    run("tar", "--create", "--owner=0", "--group=0", *squeezing, "--file", output, NAME, cwd=folder.parent)
    shutil.rmtree(folder)
    return output


def _depends(work: Path) -> str:
    """The packages of the system's libraries that the program links to, at the versions that its symbols need."""
    write(work / "debian/control", f"Source: {NAME}\n")  # dpkg-shlibdeps expects a source package,
    (work / "DEBIAN").mkdir(exist_ok=True)  # and a binary one
    binaries = [path for path in common.files_under(work / NAME) if _is_elf(path) and path.name not in _OPTIONAL]
    own = sorted({f"-l{path.parent}" for path in binaries})
    own += [f"-x{debian_package(path.name).partition(':')[0]}" for path in binaries if CARRIED.fullmatch(path.name)]
    write(work / "bin/objdump", _OBJDUMP.format(objdump=shutil.which("objdump"))).chmod(0o755)
    env = {**os.environ, "PATH": f"{work / 'bin'}:{os.environ['PATH']}"}
    found = run("dpkg-shlibdeps", "-O", "--ignore-missing-info", "--warnings=0", *own, *binaries, cwd=work, env=env)
    return found.strip().removeprefix("shlibs:Depends=")


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _set_modes(folder: Path) -> None:
    """Whatever the builder's umask, and the wheels' modes."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def _metainfo(build: Build, now: int) -> str:
    homepage = os.environ.get("DESKTOP_VLM_HOMEPAGE")
    return filled(
        "linux/metainfo.xml",
        identifier=IDENTIFIER,
        summary=SUMMARY,
        authors=AUTHORS,
        homepage=f'<url type="homepage">{homepage}</url>' if homepage else "",
        types="".join(f"<mediatype>{kind}</mediatype>" for kind in MEDIA_TYPES),
        version=build.version,
        date=time.strftime("%Y-%m-%d", time.gmtime(now)),
    )


def _own_licence() -> str:
    return (common.ROOT / "LICENSE").read_text("utf-8").strip()
