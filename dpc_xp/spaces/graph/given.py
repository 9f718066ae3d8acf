"""Users' own neighbour graphs, checked and turned into edges."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, arange, asarray, cast, flat, indices_of, namespace, to_host, widest
from ...arrays.devices import move
from ...geometry.elementwise import maximum
from ...options import check_choice
from .. import inputs
from ..distance_matrix import DIAGONAL_ROUNDING, as_distances, count_rows


@dataclass(frozen=True, eq=False, repr=False)
class NeighborGraph:
    """Each row's nearest neighbours. It stands in for `X` in `decision_graph`, `gap_clusters` and the estimators.

    Parameters
    ----------
    indices, distances : arrays of shape (n, n_neighbors)
        From any search, such as that of faiss, cuVS or UMAP. A list may be in any order, and may hold the row
        itself, −1 for an empty place, and distances of 0. faiss's L2 distances are squares: take their roots.
    metric : {"precomputed", "cosine"}, default="precomputed"
        "cosine" says that the distances are 1 − cos, which grows as a square. Any other distance is "precomputed".
    recall : float, optional
        The share of the true neighbours that the lists hold, if it is known.
    """

    indices: Array
    distances: Array
    _: KW_ONLY
    metric: str = "precomputed"
    recall: float | None = None

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, ("precomputed", "cosine"))
        indices, distances = (
            inputs.as_numbers(name, getattr(self, name)) for name in ("indices", "distances")
        )
        if not namespace(indices).isdtype(indices.dtype, "integral"):
            raise TypeError(
                f"indices holds {indices.dtype}, not row numbers; give the indices first, then the distances."
            )
        if indices.ndim < 2 or indices.shape != distances.shape:
            raise ValueError(
                f"indices has shape {tuple(indices.shape)} and distances {tuple(distances.shape)}; "
                "give both as (rows, neighbours)."
            )
        vars(self).update(indices=indices, distances=distances)

    def __repr__(self) -> str:
        recall = "" if self.recall is None else f", recall {self.recall:.3g}"
        return f"<NeighborGraph: {' × '.join(f'{size:,}' for size in self.indices.shape)}{recall}>"


class GivenEdges(NamedTuple):
    """Entries of a matrix of distances."""

    row: Array
    column: Array
    distance: Array
    shape: tuple[int, int]

    def only(self, marked: Array) -> "GivenEdges":
        kept = indices_of(marked)
        return GivenEdges(self.row[kept], self.column[kept], self.distance[kept], self.shape)


def is_graph(X: Any, metric: str) -> bool:
    """Whether `X` holds only some of the distances."""
    if isinstance(X, NeighborGraph) or metric != "precomputed":
        return isinstance(X, NeighborGraph)
    if inputs.is_sparse(X):
        return inputs.is_scipy_sparse(X)
    D = as_distances(X)
    xp = namespace(D)
    if not (math.prod(D.shape) and D.ndim in (1, 2)):
        return False
    largest = float(xp.max(D))  # It takes no copy of a matrix that is on disk.
    return largest == math.inf or (math.isnan(largest) and bool(xp.any(math.inf == D)))


def edges_of(X: Any, columns: int | None = None) -> GivenEdges:
    """Return the finite entries, and NaN. Lists of new rows refer to so many fitted `columns`."""
    if isinstance(X, NeighborGraph):
        edges = _of_lists(X, columns)
    elif inputs.is_scipy_sparse(X):
        entries = X.tocoo()
        if entries.ndim != 2:
            raise ValueError(f"X has shape {X.shape}; sparse distances must be a matrix.")
        edges = GivenEdges(entries.row, entries.col, inputs.as_floats("X", entries.data), entries.shape)
    else:
        edges = _of_matrix(as_distances(X), is_new=columns is not None)
    if not edges.shape[0]:
        raise ValueError("X has no rows: 0 sample(s) while a minimum of 1 is required.")
    if columns is None and edges.shape[0] != edges.shape[1]:
        raise ValueError(
            f"With metric='precomputed', X must be a square matrix, but has shape {edges.shape}."
        )
    row, column = (cast(x, widest("int", x)) for x in (edges.row, edges.column))
    edges = GivenEdges(row, column, cast(edges.distance, widest("float", row)), edges.shape)
    return edges.only(edges.distance != math.inf)


def checked(edges: GivenEdges, has_diagonal: bool) -> GivenEdges:
    """Refuse what are no distances, and mend the rounding of those near 0."""
    xp, distance = namespace(edges.row), edges.distance
    if not distance.shape[0]:
        return edges

    def refuse(flawed: Array, remedy: str) -> None:
        if (found := indices_of(flawed)).shape[0]:
            row, column, value = (x[found[0]] for x in edges[:3])
            raise ValueError(
                f"X has the distance {float(value):g} from row {int(row)} to row {int(column)}; {remedy}."
            )

    refuse(xp.isnan(distance), "NaN is no distance, so leave such entries out, or make them infinity")
    typical = float(np.quantile(abs(to_host(distance[:: distance.shape[0] // 4096 + 1])), 0.9))
    refuse(distance < -DIAGONAL_ROUNDING * typical, "Negative values in data are no distances")
    if has_diagonal:
        refuse(
            (edges.row == edges.column) & (distance > 16 * DIAGONAL_ROUNDING * typical),
            "pass distances, not similarities",
        )
    return edges._replace(distance=maximum(distance, 0))


def _of_lists(graph: NeighborGraph, columns: int | None) -> GivenEdges:
    if graph.indices.ndim != 2:
        raise ValueError(
            f"X has lists of shape {tuple(graph.indices.shape)}; pass one cloud's graph at a time."
        )
    (n, k), distance = graph.indices.shape, flat(inputs.as_floats("distances", graph.distances))
    column = cast(flat(move(graph.indices, distance)), widest("int", distance))
    edges = GivenEdges(arange(n * k, column) // max(k, 1), column, distance, (n, columns or n))
    if (wrong := indices_of((column < -1) | (column >= edges.shape[1]))).shape[0]:
        raise ValueError(
            f"indices holds {int(column[wrong[0]])} in row {int(wrong[0]) // k}, but the rows run from 0 to "
            f"{edges.shape[1] - 1}; mark an empty place by -1."
        )
    return edges.only(column >= 0)


def _of_matrix(D: Array, is_new: bool) -> GivenEdges:
    if is_new:
        inputs.check_shape(D, batches=False)
    shape = tuple(D.shape) if is_new else (count_rows(D),) * 2
    known = indices_of(math.inf != D)
    if D.ndim == 2:
        return GivenEdges(known // shape[1], known % shape[1], flat(D)[known], shape)
    starts = asarray(np.cumsum([0, *range(shape[0] - 1, 0, -1)]), known)
    row = namespace(D).searchsorted(starts, known, side="right") - 1
    column, distance = known - starts[row] + row + 1, D[known]
    concat = namespace(D).concat
    return GivenEdges(concat([row, column]), concat([column, row]), concat([distance, distance]), shape)
