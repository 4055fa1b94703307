"""Picks and joins the rows of arrays, dense or sparse."""

import numpy as np
from scipy import sparse

from linkcore.arrays import Bools, Ints, Sparse


def take_rows(known: np.ndarray | Sparse, new: np.ndarray | Sparse, rows: Ints) -> Sparse:
    """Rows of `known` stacked on `new`, without copying the whole of either."""
    is_new = rows >= known.shape[0]
    if not is_new.any():
        return known[rows]
    if is_new.all():
        return new[rows - known.shape[0]]
    return interleaved(known[rows[~is_new]], new[rows[is_new] - known.shape[0]], is_new)


def interleaved(first: np.ndarray | Sparse, second: np.ndarray | Sparse, marks: Bools) -> Sparse:
    """The rows of `second` in the marked places, and those of `first` in the others."""
    parts = [first, second]
    stacked = sparse.vstack(parts, "csr") if sparse.issparse(first) else np.concatenate(parts)
    return stacked[np.argsort(np.argsort(marks, kind="stable"))]


def runs(starts: Ints, lengths: Ints) -> Ints:
    """The ranges from each start, end to end."""
    ends = np.cumsum(lengths)
    return (starts - (ends - lengths)).repeat(lengths) + np.arange(ends[-1] if len(ends) else 0)
