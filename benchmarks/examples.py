"""Generated sets as training examples: the signs of each link, and whether it truly parts two clusters."""

from dataclasses import dataclass

import numpy as np
from families import draw
from scipy.sparse import csr_matrix

from dpc_xp import neighbor_graph
from dpc_xp.arrays.forest import join_components
from dpc_xp.methods.adaptive import grow_tree
from dpc_xp.methods.adaptive.landscape import default_neighbors, survey
from dpc_xp.methods.adaptive.scales import find_piles
from dpc_xp.methods.classic.automatic import draw_up_shortlist
from dpc_xp.methods.classic.density import choose_density, local_density
from dpc_xp.methods.evidence import Signs
from dpc_xp.methods.labels import assign
from dpc_xp.options import DensityOptions, SearchOptions
from dpc_xp.spaces import space_for


@dataclass
class Example:
    """A tree whose nodes are groups of rows, and whose links can be cut."""

    family: str
    signs: Signs
    is_border: np.ndarray
    counts_in_fit: np.ndarray
    ends: np.ndarray
    """The two nodes of each link."""
    truth: csr_matrix
    """The scored rows of each node in each true cluster."""

    @property
    def n_clusters(self):
        return self.truth.shape[1]

    def score(self, cut):
        """Return the adjusted Rand index when the marked links are cut."""
        label = join_components(np.arange(self.truth.shape[0]), *self.ends[:, ~cut])
        rows = self.truth.tocoo()
        cell = np.unique(label[rows.row] * self.n_clusters + rows.col, return_inverse=True)[1]
        both, found, true = (_pairs(np.bincount(x, rows.data)) for x in (cell, label[rows.row], rows.col))
        chance = found * true / _pairs(rows.data.sum())
        return 1.0 if both == found == true else (both - chance) / ((found + true) / 2 - chance)


def _pairs(sizes):
    return np.sum(sizes * (sizes - 1) / 2)


def _rows_by_cluster(node, y, n_nodes):
    """Column 0 is for the rows that are not scored."""
    return csr_matrix((np.ones(len(y)), (node, y + 1)), (n_nodes, y.max() + 2))


def graph_example_of(family, seed):
    """Return one set's example for the merge tree, where only its neighbour graph is given; or None."""
    X, y = draw(family, seed)
    rng = np.random.default_rng(seed)
    k = round(default_neighbors(len(X)) * 2 ** rng.uniform(-0.8, 1))
    graph = neighbor_graph(X, k, search="exact", engine="compiled", n_threads=1)
    return _merges(family.__name__, space_for(graph, SearchOptions(n_threads=1)), y, None)


def examples_of(family, seed, with_merges, with_peaks):
    """Return one set's example for the merge tree, and for the decision graph. Either may be None."""
    X, y = draw(family, seed)
    space = space_for(X, SearchOptions(engine="compiled", n_threads=1))
    rng = np.random.default_rng(seed)
    k = round(default_neighbors(space.size) * 2 ** rng.uniform(-1.2, 1.5)) if rng.random() < 0.12 else None
    density = rng.choice(["auto", "auto", "auto", "auto", "knn", "cutoff" if len(X) < 10_000 else "auto"])
    name = family.__name__
    merges = _merges(name, space, y, k) if with_merges else None
    return merges, _peaks(name, space, y, density) if with_peaks else None


def _merges(name, space, y, n_neighbors):
    """A merge is a border if each side holds most of some true cluster."""
    land = survey(space, n_neighbors)
    coarse, standing, handfuls = find_piles(land, n_neighbors)
    if standing is not None and not handfuls:
        return None
    tree = grow_tree(land if handfuls and name != "remeasured" else coarse)
    if not len(tree.merges.height):
        return None
    signs = tree.signs()
    count = len(signs.cloud)
    node, top = tree.merges.top(count)
    rows = _rows_by_cluster(node[tree.basin[tree.land.space.point_of_row]], y, count + 1)
    children, held = top.children(), np.vstack([rows.toarray(), np.zeros((count, rows.shape[1]))])
    for merge, sides in enumerate(children):
        held[count + 1 + merge] = held[sides].sum(axis=0)
    is_border = (2 * held[:, 1:] > held[-1, 1:]).any(axis=1)[children].all(axis=1)
    is_crumb = (2 * held[:, 0] > held.sum(axis=1))[children].any(axis=1) & (name == "crumbs")
    ends = node[np.stack([tree.necks.a, tree.necks.b])[:, -count:]]
    return Example(name, signs, is_border, ~is_crumb, ends, rows[:, 1:])


def _peaks(name, space, y, density):
    """A link is a border if, among the peaks that lie in one true cluster, it is the longest."""
    density = choose_density(space, DensityOptions(str(density)))
    peaks = space.nearest_denser(local_density(space, density))
    heads, found = draw_up_shortlist(peaks, density)
    contenders = found.contenders()
    if not len(contenders.heads) or (
        found.standing_piles(False).any() and (found.visible[0] or name != "remeasured")
    ):
        return None
    nodes = np.append(heads[contenders.heads], peaks.roots)
    node, links = assign(peaks, nodes), np.arange(len(nodes) - 1)
    cluster = y[space.row[nodes]]
    order = np.argsort(np.where(peaks.parent[nodes] < 0, -np.inf, -peaks.delta[nodes]))
    longest = order[np.unique(cluster[order], return_index=True)[1]]
    is_border = np.isin(links, longest) & (cluster[:-1] >= 0)
    is_crumb = (cluster[:-1] < 0) & (name == "crumbs")
    ends = np.stack([links, node[peaks.parent[nodes[:-1]]]])
    return Example(
        name,
        contenders.signs,
        is_border,
        ~is_crumb,
        ends,
        _rows_by_cluster(node[space.point_of_row], y, len(nodes))[:, 1:],
    )
