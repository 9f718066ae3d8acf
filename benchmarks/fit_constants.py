"""Generate the training sets, fit every fitted number, and rewrite dpc_xp/methods/constants.py.

    python benchmarks/fit_constants.py

It is seeded, reads no data, and takes about ten minutes on two cores.
"""

from itertools import product
from pathlib import Path

import numpy as np
from examples import examples_of
from families import hard, plain
from joblib import Parallel, delayed
from scipy.special import expit

from dpc_xp.methods.adaptive.hierarchy import likeliest
from dpc_xp.methods.evidence import DIMENSIONS, overview

TARGET = Path(__file__).parent.parent / "dpc_xp/methods/constants.py"
FIRST_SEED = 1000
"""The tests draw their sets from the seeds below."""
SETS = (
    dict.fromkeys((*plain.COMPACT, *plain.CURVED), 120)
    | dict.fromkeys((*hard.SHAPES, hard.table), 400)
    | {
        plain.single: 900,
        plain.single_curve: 300,
        plain.single_even: 200,
        plain.large: 50,
        plain.large_arcs: 40,
    }
    | {plain.subspaces: 300, plain.lines_by_rounding: 240, plain.giant_and_dwarfs: 200}
    | {hard.bridged: 100, hard.enclosed: 200, hard.crowded_mixture: 250, hard.embedding: 240}
)
NOT_FOR_PEAKS = {
    *plain.CURVED,
    plain.large_arcs,
    hard.cracked,
    hard.dense_in_sparse,
    hard.embedding,
    hard.enclosed,
    hard.winding,
}
"""No choice of centres comes near these."""
FALSE_ALARMS = {"MERGE": 0.04, "PEAK": 0.04}
"""The share of the sets without clusters that may be split."""
RIDGE, SMOOTHNESS = 0.5, 3.0
PLAIN_IMPORTANCE = 4
"""How much worse it is to split a plain cluster than one that is hard to see."""
INDIFFERENCE = 0.01
"""Of thresholds that score this alike, the lowest is taken: real borders are fainter than generated ones."""


def logistic(described, chosen, targets, importances):
    """Fit weights, which change smoothly with the dimension, to the chosen entries of each set's signs."""
    names = list(described[0].values)
    signs = np.vstack(
        [np.column_stack([*x.values.values()])[at] for x, at in zip(described, chosen, strict=True)]
    )
    blend = np.vstack([x.blend()[at] for x, at in zip(described, chosen, strict=True)])
    target, importance = np.concatenate(targets), np.concatenate(importances)
    varies = np.array(names) != "constant"
    mean, spread = signs.mean(axis=0) * varies, np.where(varies, signs.std(axis=0) + 0.01, 1)
    design = (((signs - mean) / spread)[:, :, None] * blend[:, None, :]).reshape(len(signs), -1)
    steps = np.diff(np.eye(len(DIMENSIONS)), axis=0)
    penalty = np.kron(np.diag(varies + 0.01), RIDGE * np.eye(len(DIMENSIONS)) + SMOOTHNESS * steps.T @ steps)

    weights = np.zeros(design.shape[1])
    for _ in range(100):  # Newton's method.
        p = expit(design @ weights)
        curvature = (design.T * (importance * p * (1 - p))) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (importance * (p - target)) + penalty @ weights)
        weights -= step / max(1, abs(step).max() / 2)
        if abs(step).max() < 1e-5:
            break
    weights = weights.reshape(len(names), -1) / spread[:, None]
    weights[~varies] -= mean @ weights
    return dict(zip(names, weights, strict=True))


def to_cut(evidence):
    return evidence >= min(evidence.max(), 0)


def is_plain(example):
    return hasattr(plain, example.family)


def fit_border(examples):
    """Learn from sets with clusters, then shift the constant to where their mean score is best."""
    rng, chosen, targets, importances = np.random.default_rng(0), [], [], []
    for example in examples:
        signs, borders = example.signs.values, example.is_border
        # Of the many links far down the ranking, a sample will do.
        kept = np.where(borders, 1, np.minimum((8 + 1.5 * borders.sum()) / np.exp(signs["rank"]), 1) ** 1.5)
        at = (rng.random(len(kept)) < kept) & example.counts_in_fit
        importance = (signs["share"] + 0.03) / np.sqrt(max(1, borders.sum() / 8))
        if is_plain(example):
            importance = np.where(borders, 0.5, PLAIN_IMPORTANCE * importance)
        chosen.append(at)
        targets.append(borders[at])
        importances.append((importance / kept)[at])
    weights = logistic([example.signs for example in examples], chosen, targets, importances)

    weights["constant"] += best_shifts(examples, weights)
    return weights


def best_shifts(examples, weights):
    """For each dimension, lower the threshold for as long as that costs next to nothing."""
    shifts, scores = np.arange(-1, 7) / 4, []
    for example in examples:
        found = example.signs.weighed(weights)
        scores.append([example.score(to_cut(found + shift)) for shift in shifts])
    plainly = np.array([[is_plain(example)] for example in examples])
    scores = np.where(plainly, np.array(scores) >= 0.9, scores)
    blend = np.array([example.signs.blend()[0] for example in examples])
    loss = 0
    for counts in blend * plainly, blend * ~plainly:
        means = counts.T @ scores / np.maximum(counts.sum(axis=0), 1)[:, None]
        loss = np.maximum(loss, means.max(axis=1, keepdims=True) - means)
    return np.where(loss <= loss.min(axis=1, keepdims=True) + INDIFFERENCE, shifts, -np.inf).max(axis=1)


def fit_structure(examples, border, false_alarms):
    """Tell the sets whose clusters were found from those that have none."""
    overviews, clustered = [], []
    for example in examples:
        found = example.signs.weighed(border)
        if example.n_clusters == 1 or example.score(to_cut(found)) > 0.3:
            overviews.append(overview(example.signs, found))
            clustered.append([example.n_clusters > 1])
    weights = logistic(overviews, [[0]] * len(overviews), clustered, np.where(clustered, 0.3, 0.6))
    by_chance = [x.weighed(weights) for x, (has,) in zip(overviews, clustered, strict=True) if not has]
    weights["constant"] -= np.quantile(by_chance, 1 - false_alarms)
    return weights


def fit_crumbs(examples, border):
    """Find the discount for small sides under which the true number of clusters scores best."""
    merges = [
        (e.signs.weighed(border), np.expm1(e.signs.values["height"]), e.signs.values["share"] ** 2)
        for e in examples
    ]

    def total(discount):
        counts = (min(example.n_clusters, len(example.is_border) + 1) for example in examples)
        return sum(
            e.score(likeliest(*x, k, *discount)) for e, x, k in zip(examples, merges, counts, strict=True)
        )

    return max(product([0.1, 0.2], [0.01, 0.03, 0.1]), key=total)


def fit(merges, peaks):
    constants = {}
    for method, examples in ("MERGE", merges), ("PEAK", peaks):
        border = constants[f"{method}_BORDER"] = fit_border([e for e in examples if e.n_clusters > 1])
        constants[f"{method}_STRUCTURE"] = fit_structure(examples, border, FALSE_ALARMS[method])
    crumbs = fit_crumbs([e for e in merges if e.n_clusters > 1], constants["MERGE_BORDER"])
    return constants | dict(zip(("CRUMB_SHARE", "CRUMB_CHANCE"), crumbs, strict=True))


def source(constants):
    lines = [
        '"""Every fitted number. `python benchmarks/fit_constants.py` writes this file, from generated data alone.',
        "",
        f"A sign has one weight for each of the dimensions {DIMENSIONS}: see `evidence`. Those for merges are made",
        'in `adaptive.signs`, and those for peaks in `automatic.signs`.\n"""\n',
    ]
    for name, value in constants.items():
        if isinstance(value, dict):
            rows = (f'    "{sign}": {tuple((np.round(row, 2) + 0).tolist())},' for sign, row in value.items())
            lines += [f"{name} = {{", *rows, "}"]
        else:
            lines.append(f"{name} = {value}")
    return "\n".join([*lines, ""])


def generate():
    """Return the examples of merge trees, and those of decision graphs."""
    pairs = Parallel(n_jobs=-1, verbose=1)(
        delayed(examples_of)(family, FIRST_SEED + seed, family not in NOT_FOR_PEAKS)
        for family, count in SETS.items()
        for seed in range(count)
    )
    return [[example for example in examples if example] for examples in zip(*pairs, strict=True)]


if __name__ == "__main__":
    TARGET.write_text(source(fit(*generate())), encoding="utf-8")
