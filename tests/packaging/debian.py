"""A small Debian of the tests' own: a folder, entered through namespaces, with only what a package depends on."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.packaging.installed import USER, App

_BASE = "dpkg, dash, coreutils, diffutils, libc-bin"  # what dpkg itself needs
_UNNEEDED = re.compile(r"^/usr/share/(doc|info|locale|man)/|/dri/|/lib(LLVM|z3)")  # the last two are for 3D graphics
_FIELDS = ("Package", "Status", "Version", "Architecture", "Multi-Arch", "Provides", "Maintainer")


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _names(relation):
    return re.findall(r"(?:^|[,|])\s*([\w.+-]+)", relation)


def _closure(depends):
    """The installed packages that these need, each as its fields."""
    stanzas = (dict(re.findall(r"^([\w-]+): (.*)", text, re.M)) for text in output("dpkg-query", "-s").split("\n\n"))
    own = ("all", output("dpkg", "--print-architecture").strip())
    installed = [one for one in stanzas if one.get("Status", "").endswith(" installed") and one["Architecture"] in own]
    by_name = {name: one for one in installed for name in _names(one.get("Provides", ""))}
    by_name |= {one["Package"]: one for one in installed}
    waiting, found = depends.split(","), {}
    while waiting:
        choice = next((by_name[name] for name in _names(waiting.pop()) if name in by_name), None)
        if choice and choice["Package"] not in found:
            found[choice["Package"]] = choice
            waiting += f"{choice.get('Depends', '')},{choice.get('Pre-Depends', '')}".split(",")
    return list(found.values())


class Debian(App):
    def __init__(self, root):
        self.root = root
        self.program = root / "usr/lib/desktop-vlm"
        self.documents = root / "home" / USER / "Mes documents"
        self.data = root / "home" / USER / ".local/share/desktop-vlm"

    def create(self, package):
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.root / "usr" / name).mkdir(parents=True)
            (self.root / name).symlink_to(f"usr/{name}")
        for folder in ("dev", "proc", "sys", "tmp", "mnt", "var/log", "var/lib/dpkg/info", "var/lib/dpkg/updates"):
            (self.root / folder).mkdir(parents=True)
        self.documents.mkdir(parents=True)
        packages = _closure(f"{_BASE}, {output('dpkg-deb', '--field', package, 'Depends')}")
        for name in output("dpkg-query", "-L", *(f"{p['Package']}:{p['Architecture']}" for p in packages)).splitlines():
            source, copy = Path(name), self.root / name[1:]
            if name.startswith("/") and source.is_file() and not _UNNEEDED.search(name) and not os.path.lexists(copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy, follow_symlinks=False)
        status = ("".join(f"{name}: {one[name]}\n" for name in _FIELDS if name in one) for one in packages)
        (self.root / "var/lib/dpkg/status").write_text("Description: -\n\n".join([*status, ""]))
        (self.root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        return self

    def clone(self, root):
        """By hard links, which is safe since dpkg and the tests replace files and never change them."""
        output("cp", "--archive", "--link", self.root, root)
        shutil.rmtree(root / "home")
        shutil.copytree(self.root / "home", root / "home", symlinks=True)
        return Debian(root)

    def dpkg(self, *arguments, packages=None):
        mounts = ["--bind", self.root, "/", *(["--ro-bind", packages, "/mnt"] if packages else [])]
        done = self.enter(["dpkg", "--force-unsafe-io", *arguments], [*mounts, "--uid", "0", "--gid", "0"])
        out, errors = done.communicate()
        assert done.returncode == 0, errors
        return out.decode()

    def install(self, package):
        self.dpkg("--install", f"/mnt/{package.name}", packages=package.parent)

    def path(self, file):
        return f"/{file.relative_to(self.root)}"

    def start(self, *arguments, env=None, online=False, sealed=True, display=None, program=None, command=None):
        """As a plain user, who can write only to their home and /tmp. Always sealed; `online` adds our loopback."""
        options = ["--ro-bind", self.root, "/", "--bind", self.root / "home", "/home", "--tmpfs", "/tmp"]
        options += ["--uid", "1000", "--gid", "1000", *(["--share-net"] if online else [])]
        if display:
            options += ["--ro-bind", socket := f"/tmp/.X11-unix/X{display[1:]}", socket, "--setenv", "DISPLAY", display]
        for name, value in {"HOME": f"/home/{USER}", "USER": USER, "LANG": "C.UTF-8", **(env or {})}.items():
            options += ["--setenv", name, value]
        command = command or (self.path(program / "desktop-vlm") if program else "desktop-vlm")
        return self.enter([command, *arguments], options)

    def enter(self, command, options):
        system = "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys", "--chdir", "/"
        return subprocess.Popen(
            [shutil.which("bwrap"), "--unshare-all", "--die-with-parent", *options, *system, *command],
            env={"PATH": "/usr/sbin:/usr/bin"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def trust(self, certificate):
        """Where Fedora keeps them, which is not where this OpenSSL was built to look."""
        (self.root / "etc/pki/tls").mkdir(parents=True)
        (self.root / "etc/pki/tls/cert.pem").write_bytes(certificate)
