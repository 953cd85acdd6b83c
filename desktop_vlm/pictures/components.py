"""Connected components of a mask, by its runs of pixels."""

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]


def runs_of(mask: NDArray[np.bool_]) -> tuple[Indexes, Indexes, Indexes]:
    """The row, first column and end of each run of set pixels, in the order of the mask."""
    width = mask.shape[1] + 1
    flat = np.zeros(mask.shape[0] * width + 1, bool)  # a clear pixel between rows, so that no run goes on into the next
    flat[1:].reshape(-1, width)[:, :-1] = mask
    edges = np.flatnonzero(flat[1:] != flat[:-1])
    rows, lefts = np.divmod(edges[::2], width)
    return rows, lefts, edges[1::2] - rows * width


def label_runs(rows: Indexes, lefts: Indexes, rights: Indexes) -> Indexes:
    """For each run, the first of those that it is joined to, by a side or a corner."""
    width = int(rights.max(initial=0)) + 2
    starts, ends = rows * width + lefts, rows * width + rights
    first, last = np.searchsorted(ends, starts - width, "left"), np.searchsorted(starts, ends - width, "right")
    counts = last - first  # of the runs that it touches in the row above
    lower = np.repeat(np.arange(len(starts)), counts)
    return label_pairs(
        len(starts), lower, np.arange(len(lower)) + np.repeat(first - (counts.cumsum() - counts), counts)
    )


def label_pairs(count: int, ones: Indexes, others: Indexes) -> Indexes:
    """For each of `count` things, the first of those that these pairs join it to."""
    labels = np.arange(count)
    while (apart := labels[ones] != labels[others]).any():
        ones, others = ones[apart], others[apart]
        one, other = labels[ones], labels[others]
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while ((parents := labels[labels]) != labels).any():
            labels = parents
    return labels


def bounds_of(rows: Indexes, lefts: Indexes, rights: Indexes, labels: Indexes) -> Indexes:
    """The left, top, right and bottom of each component, in the order of their labels."""
    if not len(rows):
        return np.zeros((0, 4), np.intp)
    order = np.argsort(labels, kind="stable")
    firsts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    least = (np.minimum.reduceat(each[order], firsts) for each in (lefts, rows))
    return np.stack([*least, *(np.maximum.reduceat(each[order], firsts) for each in (rights, rows + 1))], axis=1)
