"""File names that come from a repository, an index, a graph or a manifest, and so cannot be trusted."""

import re

# What Windows reads as a separator, a drive, a stream or a device, and what it cannot store.
_UNFIT = re.compile(r'[\x00-\x1f\\:*?"<>|\ud800-\udfff]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


def is_inside(name: str) -> bool:
    """Whether this is a relative path, with `/` between its parts, that stays within its folder on every system."""
    return all(part and len(part) <= 200 and not _UNFIT.search(part) for part in name.split("/"))
