"""What the links say of each document: its text as blurred by its neighbours', and its traits.

All of it has a closed form, so it is worked out again for each rehearsal and after `add`.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy import sparse

from linkcore.arrays import Floats, Ints, Sparse
from linkcore.corpus import Corpus
from linkcore.keywords import shares, unit_rows
from linkcore.search import listed, narrowed, strongest_entries, strongest_products
from linkcore.vector_search import VectorSearch
from warmer_jax.inductive.keyword_weights import keyword_weights
from warmer_jax.inductive.texts import Texts
from warmer_jax.inductive.topics import Topics

OWN, ONE_HOP, TWO_HOPS, SIX_HOPS, BORROWED = range(5)
"""The points that a document has in each space."""

SPACES = ("aligned", "plain")
"""The directions of text that links agree on, and the first topics as they are."""

WIDTH = 64
REACH = 1024
_RIDGE = 2.0
_HOPS = {1: ONE_HOP, 2: TWO_HOPS, 6: SIX_HOPS}
_LENDERS = 20
_MAX_DEGREE = 256
"""Votes leave a document along at most this many links, so a hub costs no more than others."""
_SURROUNDING_KEYWORDS = 192
_ALIGNMENT_DOCUMENTS = 50_000


class Paths(NamedTuple):
    """What belongs to the whole corpus. Votes travel along its [known, known] matrices."""

    step: Sparse
    """Links in both directions and to the document itself, over the root of both degrees."""
    forward: Sparse
    backward: Sparse
    """Empty in an undirected corpus."""
    centre: Floats
    projection: Floats
    """[topics and vectors, spaces × WIDTH]."""
    reach: Ints
    """After each hop, only this many documents keep their votes."""
    keyword_weights: Floats
    named: Sparse
    """[keywords, known]: each document under the heaviest keyword of its name."""
    cells: Ints
    """Of the `VectorSearch` among the first space's `TWO_HOPS` points."""


class Profiles(NamedTuple):
    """One row a document."""

    tfidf: Sparse
    names: Sparse
    vectors: Floats
    near: np.ndarray
    nearness: Floats
    neighbours: Sparse
    """The known documents that it is joined to."""
    cited_by: Sparse
    """The known documents that link to it. Empty in an undirected corpus."""
    surroundings: Sparse
    """The heaviest keywords of the document and its neighbours together."""
    points: Floats
    """[documents, spaces, 5, WIDTH], of unit length."""
    traits: Floats
    standing: Floats
    """Traits of a known document's place in the graph. They are 0 for a new one."""


def profile_known(
    texts: Texts, topics: Topics, corpus: Corpus, reach: int
) -> tuple[Profiles, Paths]:
    neighbours, count = corpus.neighbours, len(corpus)
    root = sparse.diags_array(1 / np.sqrt(corpus.degrees + 1), dtype=np.float32)
    step = (root @ (neighbours + sparse.eye_array(count, dtype=np.float32)) @ root).tocsr()
    cited_by = corpus.outgoing.T.tocsr() if corpus.directed else _empty(count, count)
    base = _base(texts, topics)
    capped = [strongest_entries(links, _MAX_DEGREE) for links in (step, corpus.outgoing, cited_by)]
    spaces = _spaces(base, neighbours)
    points = _own_points(base, *spaces)
    del base
    blurred, agreement = points[:, :, OWN].reshape(count, -1), []
    for hops in range(1, max(_HOPS) + 1):
        blurred = step @ blurred
        if hops in _HOPS:
            points[:, :, _HOPS[hops]] = _unit(blurred)
            agreement.append(np.linalg.norm(blurred[:, :WIDTH], axis=1))
    points[:, :, BORROWED] = _borrowed(texts, points, points)
    paths = Paths._make(
        [
            *capped,
            *spaces,
            np.array(reach),
            keyword_weights(texts.tfidf, corpus),
            strongest_entries(strongest_entries(texts.names, 1).T.tocsr(), _MAX_DEGREE),
            VectorSearch.of(points[:, 0, TWO_HOPS], points[:, 0, BORROWED]).cells,
        ]
    )
    surroundings = unit_rows(strongest_products(paths.step, texts.tfidf, _SURROUNDING_KEYWORDS))
    standing = _standing(corpus, agreement)
    return _profiles(texts, neighbours, cited_by, surroundings, points, standing, None), paths


def profile_new(
    texts: Texts,
    topics: Topics,
    neighbours: Sparse,
    cited_by: Sparse,
    known: Profiles,
    paths: Paths,
) -> Profiles:
    """Newcomers take from the known documents, and change nothing about them."""
    points = _own_points(_base(texts, topics), paths.centre, paths.projection)
    points[:, :, BORROWED] = _borrowed(texts, points, known.points)
    standing = np.zeros((len(points), known.standing.shape[1]), np.float32)
    return _profiles(texts, neighbours, cited_by, texts.tfidf, points, standing, known)


def mean_of(weights: Sparse, points: Floats, which: int) -> Floats:
    """[rows, spaces, WIDTH]: the direction of a weighted sum of known documents' points."""
    narrow, used = narrowed(weights)
    return _unit(narrow @ points[used, :, which].reshape(len(used), points.shape[1] * WIDTH))


def _base(texts: Texts, topics: Topics) -> Floats:
    return np.concatenate([texts.trained @ topics.basis, texts.vectors], axis=1)


def _spaces(base: Floats, neighbours: Sparse) -> tuple[Floats, Floats]:
    """The mean of `base`, and the projection from it onto `SPACES`."""
    centre = base.mean(0)
    sample = slice(None, None, max(len(base) // _ALIGNMENT_DOCUMENTS, 1))
    linked = shares(neighbours[sample])
    own = base[sample] - centre
    around = linked @ base - linked.sum(axis=1)[:, None] * centre
    projections = [_aligned(own.T @ own, own.T @ around), np.eye(base.shape[1], WIDTH)]
    return centre, np.concatenate(projections, axis=1).astype(np.float32)


def _aligned(within: Floats, across: Floats) -> Floats:
    """The directions in which linked documents agree most, each scaled by that agreement.

    This is canonical correlation between the two ends of a link, with a ridge.
    """
    size = len(within)
    ridge = (_RIDGE * np.trace(within) / size + 1e-6) * np.eye(size)
    agreement, directions = scipy.linalg.eigh((across + across.T) / 2, within + ridge)
    return (directions * np.maximum(agreement, 0))[:, -WIDTH:]


def _own_points(base: Floats, centre: Floats, projection: Floats) -> Floats:
    own = _unit((base - centre) @ projection)
    return np.repeat(own[:, :, None], 5, axis=2)


def _borrowed(texts: Texts, points: Floats, known: Floats) -> Floats:
    """Where a document would stand if it had the links of those most like it."""
    near, nearness = texts.near[..., :_LENDERS], texts.nearness[..., :_LENDERS]
    kinds = range(near.shape[1])
    lenders = [shares(listed(near[:, k], nearness[:, k] ** 3, len(known))) for k in kinds]
    borrowed = mean_of(sum(lenders[1:], lenders[0]), known, TWO_HOPS) + 0.4 * points[:, :, OWN]
    return _unit(borrowed.reshape(len(points), points.shape[1] * WIDTH))


def _standing(corpus: Corpus, agreement: list[Floats]) -> Floats:
    """The size of a document's component, whether it is alone, and how alike its neighbours are."""
    from scipy.sparse.csgraph import connected_components

    components = connected_components(corpus.neighbours, connection="strong")[1]
    sizes = np.bincount(components)[components]
    return np.column_stack([np.log(sizes), sizes == 1, *agreement]).astype(np.float32)


def _profiles(
    texts: Texts,
    neighbours: Sparse,
    cited_by: Sparse,
    surroundings: Sparse,
    points: Floats,
    standing: Floats,
    known: Profiles | None,
) -> Profiles:
    degrees = np.diff(neighbours.indptr)
    starts = (neighbours if known is None else known.neighbours).indptr
    theirs = starts[neighbours.indices + 1] - starts[neighbours.indices]
    total = sparse.csr_array((theirs, neighbours.indices, neighbours.indptr), neighbours.shape)
    counts = [
        degrees,
        np.diff(cited_by.indptr),
        total.sum(axis=1) / np.maximum(degrees, 1),
        np.diff(texts.tfidf.indptr),
        np.diff(texts.names.indptr),
    ]
    traits = np.column_stack(
        [
            *np.log1p(counts),
            texts.name_rarity,
            (points[:, 0, OWN] * points[:, 0, ONE_HOP]).sum(-1),
            texts.nearness[:, :, 0],
            texts.nearness[:, :, :_LENDERS].mean(-1),
        ]
    )
    return Profiles(
        texts.tfidf,
        texts.names,
        texts.vectors,
        texts.near,
        texts.nearness,
        neighbours,
        cited_by,
        surroundings,
        points,
        traits.astype(np.float32),
        standing,
    )


def _unit(flat: Floats) -> Floats:
    """[rows, spaces × WIDTH] to [rows, spaces, WIDTH], of unit length in each space."""
    shape = (len(flat), flat.shape[1] // WIDTH, WIDTH)
    return unit_rows(flat.reshape(-1, WIDTH)).reshape(shape)


def _empty(rows: int, columns: int) -> Sparse:
    return sparse.csr_array((rows, columns), dtype=np.float32)
