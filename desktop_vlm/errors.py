"""Expected faults. Each message names the cause and what to do, and is shown to people as it is."""

from types import UnionType
from typing import Literal

from desktop_vlm.language import joined, tr

Refusal = Literal["no token", "wrong token", "narrow token", "licence"]


class Error(Exception):
    """Any fault that is not a bug."""

    @property
    def notice(self) -> str:
        """The message as it was given: a `Notice` keeps its code and values."""
        return self.args[0] if len(self.args) == 1 and isinstance(self.args[0], str) else super().__str__()

    def __str__(self) -> str:
        return self.notice


class UsageError(Error, ValueError):
    """A wrong call: an unknown option or a value out of range."""


class PictureError(Error):
    """A picture cannot be read."""


class PageError(PictureError):
    """One page of a document cannot be read. The others may be sound."""


class PasswordNeeded(PictureError):
    """A PDF is locked. `is_wrong` says that a password was given."""

    def __init__(self, message: str, is_wrong: bool = False) -> None:
        super().__init__(message)
        self.is_wrong = is_wrong


class SoundError(Error):
    """A recording cannot be read or used."""


class NothingHeard(SoundError):
    """A recording holds no speech."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or tr("I heard nothing."))


class ModelError(Error):
    """A model is unknown, unsupported or damaged."""


class DownloadError(Error):
    """A model cannot be fetched."""


class AccessRefused(DownloadError):
    """The hub wants a token, or a licence accepted. `cause` is the message without the command line's cure."""

    def __init__(self, cause: str, cure: str = "", reason: Refusal = "no token") -> None:
        super().__init__(joined(" ", [cause, cure]))
        self.cause, self.reason = cause, reason


class StorageError(Error):
    """The app cannot write to its folder."""


class StorageMissing(StorageError):
    """The storage folder was moved, and is not there now. `cause` is the message without the command line's cure."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    @property
    def notice(self) -> str:
        return tr(
            "{cause} To use another folder: `desktop-vlm models storage FOLDER`, or `--default`.", cause=self.cause
        )


class DeviceError(Error):
    """A device cannot run the model."""


class OutOfMemory(DeviceError):
    """Unlike other faults of a device, this may be gone once other programs are closed."""


class Cancelled(Error):
    """The person stopped the work."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or tr("Stopped."))


def require_type(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    """For the arguments of the public functions. `wanted` says `kind` in words."""
    if not isinstance(value, kind):
        found = "None" if value is None else type(value).__name__
        raise UsageError(tr("{name} must be {wanted}, not {found}.", name=name, wanted=wanted, found=found))
