"""The one loader of recordings."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np

from desktop_vlm import frozen
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import SoundError
from desktop_vlm.language import tr
from desktop_vlm.sound.activity import Samples
from desktop_vlm.sound.decoder_process import Exit
from desktop_vlm.sound.speech import too_long
from desktop_vlm.wording import size, whole_characters

Recording = str | os.PathLike[str] | bytes

_MOST_BYTES = 500_000_000
_PATIENCE_S = 60
# FFmpeg is given nothing else, since it would also take a playlist, and open whatever that names.
_MPEG = re.compile(rb"ID3|\x00*\xff[\xe0-\xfd]")  # FF FE begins text in UTF-16
_OTHERS = re.compile(rb"(RIFF|RIFX|RF64|BW64)....WAVE|fLaC|....ftyp|OggS", re.DOTALL)
_MPEG_LENGTH = re.compile(rb"\0\0(Xing|Info)\0\0\0")  # without this header, an MP3's length is only a guess


def read_sound(source: Recording, cancel: Cancel) -> Samples:
    """A file or its bytes, at any rate, depth and number of channels, as one channel at `SAMPLE_RATE`."""
    name = tr("The recording") if isinstance(source, bytes) else whole_characters(os.fspath(source))
    content = source if isinstance(source, bytes) else _content(Path(source), name)
    if not content:
        raise SoundError(tr("{name} is empty. Record it again.", name=name))
    if not (_OTHERS.match(content) or _MPEG.match(content)):
        raise SoundError(tr("{name} is not a recording of a known kind. Use WAV, FLAC, MP3, M4A or Ogg.", name=name))
    if len(content) > _MOST_BYTES:
        raise SoundError(tr("{name} is larger than {size}. Use a shorter one.", name=name, size=size(_MOST_BYTES)))
    status, decoded = _decode(content, cancel)
    if status == Exit.TOO_LONG:
        raise too_long()
    if status == Exit.NO_DECODER:
        raise SoundError(
            tr("Sound files cannot be read, as Qt Multimedia does not load. docs/install.md lists what it needs.")
        )
    is_guess = status == Exit.SHORTER_THAN_STATED and _MPEG.match(content) and not _MPEG_LENGTH.search(content)
    if status == Exit.DONE or is_guess:
        return np.frombuffer(decoded, np.float32)
    raise SoundError(tr("{name} is damaged, is cut short or holds no sound. Save or record it again.", name=name))


def _content(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MOST_BYTES + 1)
    except FileNotFoundError:
        raise SoundError(tr("There is no recording at {name}. Check its name.", name=name)) from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SoundError(tr("{name} cannot be read ({cause}). Choose a sound file.", name=name, cause=cause)) from error


def _decode(content: bytes, cancel: Cancel) -> tuple[int, bytes]:
    """The exit status of the decoder's process, and what it wrote."""
    with subprocess.Popen(
        frozen.child_command(frozen.SOUND_FLAG),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl+C is for the parent to handle
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        try:
            with cancel.interrupting(process.kill):
                decoded, _ = process.communicate(content, _PATIENCE_S)
        except subprocess.TimeoutExpired:
            return Exit.UNREADABLE, b""
        finally:
            process.kill()
    cancel.check()
    return process.returncode, decoded
