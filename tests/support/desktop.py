"""Pieces of a Linux desktop, each private to one test: a screen, a session bus, Speech Dispatcher, sound."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.processes import wait_for

# With no service folders, so that it can start nothing of the real desktop's.
_BUS = """<busconfig><type>session</type><listen>unix:dir={folder}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
_SPEECH = 'AudioOutputMethod "libao"\nAddModule "written" "sd_generic" "{folder}/module.conf"\nDefaultModule written\n'
_MODULE = """GenericExecuteSynth "{command}"
GenericDelimiters "~"
GenericMaxChunkLength 5000
GenericLanguage "en" "en" "utf-8"
AddVoice "en" "MALE1" "en"
DefaultVoice "en"
"""


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(missing)}")


@contextmanager
def running(*command, **options):
    """It is ended afterwards, with all that it started."""
    need(str(command[0]))
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def screen(size="1366x768"):
    """Gives the value for DISPLAY."""
    command = ("Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset")
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"


@contextmanager
def session_bus():
    """Gives the value for DBUS_SESSION_BUS_ADDRESS."""
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        (config := Path(folder, "bus.conf")).write_text(_BUS.format(folder=folder))
        command = ("dbus-daemon", "--nofork", "--print-address", f"--config-file={config}")
        with running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
            yield daemon.stdout.readline().decode().strip()


class Speech:
    """The real Speech Dispatcher, with a synthesiser that writes its words down. It holds on to any with "forever"."""

    def __init__(self, folder):
        self.address = f"unix_socket:{folder}/socket"  # the value for SPEECHD_ADDRESS
        self._said = folder / "said"

    def said(self):
        return self._said.read_text().split("\0")[:-1] if self._said.exists() else []


@contextmanager
def speech():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script = f'printf "%s\\0" "$1" >> {folder}/said\ncase "$1" in *forever*) exec sleep 600;; esac\n'
        (folder / "say").write_text(script)
        (folder / "module.conf").write_text(_MODULE.format(command=f"sh {folder}/say \\'$DATA\\'"))
        (folder / "speechd.conf").write_text(_SPEECH.format(folder=folder))
        (folder / ".libao").write_text("default_driver=null\n")
        places = ("-C", folder, "-S", folder / "socket", "-P", folder / "pid", "-L", folder)
        env = {"PATH": os.environ["PATH"], "HOME": name, "XDG_RUNTIME_DIR": name}
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with running("speech-dispatcher", "-s", "-t", "0", *places, env=env, **quietly):
            wait_for((folder / "socket").exists)
            yield Speech(folder)


class Room:
    """The real PulseAudio, with a loudspeaker and a microphone that hears it."""

    def __init__(self, folder):
        self.address = f"unix:{folder}/socket"  # the value for PULSE_SERVER
        self._env = {"PATH": os.environ["PATH"], "HOME": str(folder), "PULSE_SERVER": self.address}

    def control(self, *arguments):
        return self._run("pactl", *arguments).decode()

    def plug_in_microphone(self, name="Desk"):
        """Gives what `unload-module` takes."""
        about = ("master=room.monitor", f"source_name={name}", f"source_properties=device.description={name}")
        return self.control("load-module", "module-remap-source", *about).strip()

    def is_overheard(self):
        """Whether a program has the microphone on."""
        return "protocol-native" in self.control("list", "short", "source-outputs")

    def say(self, words):
        self._run("paplay", "--latency-msec=50", input=self._run("espeak-ng", "-ven-us", "-s140", "--stdout", words))

    def _run(self, *command, **options):
        return subprocess.run(command, env=self._env, check=True, capture_output=True, **options).stdout


@contextmanager
def room():
    need("pactl", "paplay", "espeak-ng")
    with tempfile.TemporaryDirectory() as name:
        modules = (
            f"module-native-protocol-unix auth-anonymous=1 socket={name}/socket",
            "module-null-sink sink_name=room norewinds=1",
        )
        command = (
            "pulseaudio",
            "-n",
            "--exit-idle-time=-1",
            "--disable-shm",
            *(f"--load={each}" for each in modules[::-1]),
        )
        env = {"PATH": os.environ["PATH"], "HOME": name, "XDG_RUNTIME_DIR": name}
        env["DBUS_SESSION_BUS_ADDRESS"] = env["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={name}/no-bus"
        with running(*command, env=env, stderr=subprocess.DEVNULL):
            wait_for(Path(name, "socket").exists)
            yield Room(name)


def press(keys, display=None):
    """Through the X server, as a keyboard does. In xdotool's spelling: "ctrl+o Return"."""
    xdotool("key", *keys.split(), display=display)


def xdotool(*arguments, display=None):
    need("xdotool")
    env = {**os.environ, "DISPLAY": display or os.environ["DISPLAY"]}
    return subprocess.run(["xdotool", *map(str, arguments)], env=env, check=True, capture_output=True, text=True).stdout
