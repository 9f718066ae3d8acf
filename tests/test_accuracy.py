"""Rates of right answers on generated families, from seeds that the constants were not fitted to."""

import fit_constants
import fit_noise
import numpy as np
import pytest
from families import draw, hard, plain
from sklearn.metrics import adjusted_rand_score as ari

from dpc_xp import AdaptiveDensityPeaks, DensityPeaks, SimilarityDensityPeaks
from dpc_xp.methods import constants
from dpc_xp.methods.evidence import Rule

DRAWS = 10
FAST = {"engine": "compiled", "n_threads": 1}


def named(families):
    return pytest.mark.parametrize("family", families, ids=lambda family: family.__name__)


def is_right(y, labels):
    """Nine in ten of the true clusters, however small, must each match a found one."""
    y, labels = y[y >= 0], labels[y >= 0]
    shared = np.zeros((y.max() + 1, labels.max() + 1))
    np.add.at(shared, (y, labels), 1)
    overlap = shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
    return (overlap.max(axis=1) >= 0.9).mean() >= 0.9


def sets(family):
    return (draw(family, seed) for seed in range(DRAWS))


@named([*plain.COMPACT, *plain.CURVED])
def test_adaptive_finds_plain_clusters(family):
    automatic = told = 0
    for X, y in sets(family):
        model = AdaptiveDensityPeaks(**FAST).fit(X)
        automatic += is_right(y, model.labels_)
        told += is_right(y, model.tree_.cut(y.max() + 1).labels)
    assert min(automatic, told) >= DRAWS - 1


@named(plain.COMPACT)
def test_automatic_centres_find_plain_clusters(family):
    assert sum(is_right(y, DensityPeaks(**FAST).fit_predict(X)) for X, y in sets(family)) >= DRAWS - 2


@named([plain.separate, plain.single, plain.handfuls, plain.piles, plain.remeasured, plain.pixels])
def test_similarity_finds_plain_clusters(family):
    model = SimilarityDensityPeaks(scale=False, **FAST)
    assert sum(is_right(y, model.fit_predict(X)) for X, y in sets(family)) >= DRAWS - 2


@pytest.mark.parametrize(
    ("family", "automatic", "told"),
    [
        (hard.mixture, 0.8, 0.9),
        (hard.crowded_mixture, 0.82, 0.84),
        (hard.cracked, 0.4, 0.6),
        (hard.narrow_gaps, 0.93, 0.95),
        (hard.uneven, 0.92, 0.95),
        (hard.touching, 0.82, 0.88),
        (hard.bridged, 0.93, 0.95),
        (hard.winding, 0.8, 0.83),
        (hard.enclosed, 0.85, 0.93),
        (hard.dense_in_sparse, 0.75, 0.8),
        (hard.table, 0.55, 0.77),
        (hard.embedding, 0.7, 0.7),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_mean_scores_on_hard_families(family, automatic, told):
    scores = []
    for X, y in sets(family):
        model = AdaptiveDensityPeaks(**FAST).fit(X)
        scores.append(
            [ari(y[y >= 0], x[y >= 0]) for x in (model.labels_, model.tree_.cut(y.max() + 1).labels)]
        )
    assert (np.mean(scores, axis=0) > [automatic, told]).all()


def test_the_fitting_command_writes_the_constants_that_are_used():
    sets = {plain.separate: 6, plain.single: 16, plain.subspaces: 20}
    (merges, peaks), graphs = (
        fit_constants.generate(sets, n_jobs=1),
        fit_constants.generate_graphs(sets, n_jobs=1),
    )
    noise = fit_noise.fit_noise(fit_noise.generate(range(1000, 1002)))
    written = {"__package__": "dpc_xp.methods"}
    exec(fit_constants.source(fit_constants.fit(merges, peaks, graphs) | noise), written)

    def layout(names):
        return {name: isinstance(x, Rule) and set(x.weights) for name, x in names.items() if name.isupper()}

    assert layout(written) == layout(vars(constants))
    assert merges[0].score(merges[0].signs.weighed(written["MERGE_BORDER"]) > 0) == 1
