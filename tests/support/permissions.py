"""Which files other users of the computer can read."""

import os
import stat

import pytest

from desktop_vlm import paths

pytestmark = pytest.mark.skipif(os.name != "posix", reason="files have no modes here")

# All else is taken to be personal, so that a new kind of file is private until it is listed here.
IMPERSONAL = ("models", "cache/graphs", "cache/settings", "locks", "storage.json", paths.STORAGE_MARK)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(root):
    found = {path.relative_to(root): stat.S_IMODE(path.stat().st_mode) for path in root.rglob("*")}
    personal = (path for path in found if str(path) != "cache" and not any(map(path.is_relative_to, IMPERSONAL)))
    return [str(path) for path in personal if found[path] & 0o077]
