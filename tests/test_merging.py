"""Steps 1 to 4 of docs/adaptive.md by brute force, for data without ties, piles or jumps."""

from itertools import combinations

import numpy as np
import pytest
from definition import blobs, distances
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score as ari

from dpc_xp import AdaptiveDensityPeaks
from dpc_xp.methods.adaptive.dendrogram import Dendrogram
from dpc_xp.methods.adaptive.hierarchy import _alike_above_chasm


class Definition:
    def __init__(self, X):
        n, k = len(X), round(3 + np.log2(len(X)))
        D = distances(X) + np.diag(np.full(n, np.inf))
        lengths = np.sort(D, axis=1)[:, :k]
        radius = np.sqrt(np.mean(lengths**2, axis=1))
        self.dimension = 1 / np.minimum(np.arange(1, k) * np.diff(np.log(lengths)), 4).mean()
        self.level = level = -np.log(radius)

        to_denser = np.where(level > level[:, None], D, np.inf)
        parent, climb = to_denser.argmin(axis=1), to_denser.min(axis=1)
        is_peak = climb > lengths[:, 0 if self.dimension > 4 else max(2, k // 5) - 1]
        self.basin = np.arange(n)
        for point in np.argsort(-level):
            self.basin[point] = point if is_peak[point] else self.basin[parent[point]]

        edges = (lengths[:, -1:] >= D) * 1.0
        far = np.isfinite(climb) & (climb >= lengths[:, -1])
        edges[far, parent[far]] += 1
        np.fill_diagonal(D, 0)
        gap = D / np.maximum.outer(radius, radius)
        self.cut = edges / k / (1 + (D / np.minimum.outer(radius, radius)) ** 3)
        self.close = edges / k / (1 + (2 * gap) ** 8)
        self.edge_level = np.minimum.outer(level, level) - np.log(np.maximum(gap / 1.3, 1))
        between = self.basin != self.basin[:, None]
        self.close_share = self.close[between].sum() / self.cut[between].sum()

    def separation(self, a, b):
        strength, close = (x[np.ix_(a, b)] + x[np.ix_(b, a)].T for x in (self.cut, self.close))
        if not (cut := strength.sum()):
            return np.inf
        along, means = self.edge_level[np.ix_(a, b)], (self.level[a].mean(), self.level[b].mean())
        lower_peak, lesser = min(self.level[a].max(), self.level[b].max()), min(len(a), len(b))
        valley = (
            np.mean(means) - (strength * along).sum() / cut + lower_peak - along[strength > 0].max()
        ) / 2
        step = max(np.ptp(means) - np.log(4 / 3), 0) * lesser / (lesser + 20)
        crack = np.log((cut * self.close_share + 0.15) / (close.sum() + 0.15))
        size = (1.75 - 1 / max(self.dimension, 2)) * np.log(len(a) * len(b) / (len(a) + len(b)))
        return size - np.log(cut) + 3 * valley + 3 * step + 1.5 * crack

    def merges(self):
        """Yield the height of each merge."""
        groups = [(np.flatnonzero(self.basin == peak), 0.0) for peak in np.unique(self.basin)]
        while len(groups) > 1:
            apart = np.full((len(groups),) * 2, np.inf)
            for a, b in combinations(range(len(groups)), 2):
                apart[a, b] = apart[b, a] = self.separation(groups[a][0], groups[b][0])
            chosen, height = apart.argmin(axis=1), np.maximum(apart.min(axis=1), [own for _, own in groups])
            merged, left = [], set(range(len(groups)))
            for a, b in enumerate(chosen):
                if a < b and chosen[b] == a:
                    top = max(height[a], height[b])
                    members = [at for at in left if chosen[at] in (a, b) and height[at] <= top]
                    yield from [top] * (len(members) - 1)
                    merged.append((np.concatenate([groups[at][0] for at in members]), top))
                    left -= set(members)
            groups = merged + [groups[at] for at in left]


@pytest.mark.parametrize(("d", "spacing"), [(2, 3), (2, 30), (3, 5), (12, 4)])
@pytest.mark.parametrize("seed", range(2))
def test_basins_and_separations(engine, d, spacing, seed):
    X = blobs(260, d, seed=seed, spacing=spacing)[0]
    X[:60] = X[0] + (X[:60] - X[0]) / 4
    defined, tree = Definition(X), AdaptiveDensityPeaks(engine=engine).fit(X).tree_
    assert ari(defined.basin, tree.basin) == 1
    assert_allclose(tree._hierarchy.merges.height, sorted(defined.merges()), atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"period": 3.0}, {"metric": "cosine"}, {"noise": True}], ids=str)
def test_lists_that_are_measured_again_give_the_same_tree(engine, options):
    X = np.random.default_rng(0).normal(size=(3000, 3)).round(1)
    wanted, found = (
        AdaptiveDensityPeaks(engine=engine, working_memory=m, **options).fit(X) for m in (64, 0.1)
    )
    assert [callable(x.tree_._hierarchy.land.neighbours.known) for x in (wanted, found)] == [False, True]
    np.testing.assert_array_equal(found.tree_.linkage(), wanted.tree_.linkage())
    for name in "labels_", "delta_", "outlier_scores_":
        np.testing.assert_array_equal(getattr(found, name), getattr(wanted, name))


@pytest.mark.parametrize(("step", "doubted", "borders"), [(8, 5, 29), (1, 5, 24), (8, 20, 9)])
def test_many_merges_above_a_chasm_are_judged_alike(step, doubted, borders):
    """Forty basins join the first in turn, and the highest thirty after a step. The very last is a crumb."""
    height = np.arange(40) / 10 + step * (np.arange(40) >= 10)
    merges = Dendrogram(np.zeros(40, int), np.arange(1, 41), height)
    found = np.r_[[-9.0] * 10, [-1] * doubted, [1] * (29 - doubted), -1]
    assert (_alike_above_chasm(found, merges, np.r_[[100.0] * 40, 3]) > 0).sum() == borders
