"""Expected faults. Each message names the cause and what to do, and is shown to people as it is."""


class Error(Exception):
    """Any fault that is not a bug."""


class UsageError(Error, ValueError):
    """A wrong call: an unknown option or a value out of range."""


class PictureError(Error):
    """A picture cannot be read."""


class ModelError(Error):
    """A model is unknown, unsupported or damaged."""


class DownloadError(Error):
    """A model cannot be fetched."""


class StorageError(Error):
    """The app cannot write to its folder."""


class DeviceError(Error):
    """A device cannot run the model."""


class OutOfMemory(DeviceError):
    """Unlike other faults of a device, this may be gone once other programs are closed."""


class Cancelled(Error):
    """The person stopped the work."""

    def __init__(self, message: str = "Stopped.") -> None:
        super().__init__(message)
