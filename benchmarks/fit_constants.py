"""Generate the training sets, fit every fitted number, and rewrite dpc_xp/methods/constants.py.

    python benchmarks/fit_constants.py

It is seeded, reads no data, and takes about five minutes on two cores.
"""

from itertools import product
from pathlib import Path

import numpy as np
from examples import examples_of
from families import hard, plain
from joblib import Parallel, delayed
from scipy.special import expit

from dpc_xp.methods.adaptive.hierarchy import likeliest
from dpc_xp.methods.evidence import DIMENSIONS

TARGET = Path(__file__).parent.parent / "dpc_xp/methods/constants.py"
FIRST_SEED = 1000
"""The tests draw their sets from the seeds below."""
SETS = (
    dict.fromkeys((*plain.COMPACT, *plain.CURVED), 120)
    | dict.fromkeys((*hard.SHAPES, hard.table), 400)
    | {plain.single: 1000, plain.single_curve: 300, plain.single_even: 200, plain.large: 50}
    | {hard.bridged: 100, hard.enclosed: 200, hard.crowded_mixture: 250, hard.embedding: 300}
)
ONE_PEAK_EACH = {*plain.COMPACT, plain.large, hard.mixture, hard.crowded_mixture, hard.bridged, hard.table}
FALSE_ALARMS = {"MERGE": 0.015, "PEAK": 0.025}
"""The share of the sets without clusters that may be split."""
RIDGE, SMOOTHNESS = 0.5, 3.0


def logistic(examples, chosen, targets, importances):
    """Fit weights, which change smoothly with the dimension, to the chosen links of each example."""
    names = list(examples[0].signs.values)
    signs = np.vstack([np.column_stack([*e.signs.values.values()])[at] for e, at in zip(examples, chosen, strict=True)])
    blend = np.vstack([e.signs.blend()[at] for e, at in zip(examples, chosen, strict=True)])
    target, importance = np.concatenate(targets), np.concatenate(importances)
    varies = np.array(names) != "constant"
    mean, spread = signs.mean(axis=0) * varies, np.where(varies, signs.std(axis=0), 1)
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


def fit_border(examples):
    """Learn from sets with clusters, then shift the constant to where their mean score is best."""
    rng, chosen, importances = np.random.default_rng(0), [], []
    for example in examples:
        signs, borders = example.signs.values, example.is_border
        # Of the many links far down the ranking, a sample will do.
        kept = np.where(borders, 1, np.minimum((15 + 3 * borders.sum()) / np.exp(signs["rank"]), 1) ** 1.5)
        chosen.append((rng.random(len(kept)) < kept) & example.counts_in_fit)
        importance = (signs["share"] + 0.03) / np.sqrt(max(1, borders.sum() / 8))
        is_plain = hasattr(plain, example.family)
        importances.append((np.where(borders & is_plain, 0.5, importance) / kept)[chosen[-1]])
    weights = logistic(examples, chosen, [e.is_border[at] for e, at in zip(examples, chosen, strict=True)], importances)
    found = [example.signs.weighed(weights) for example in examples]
    weights["constant"] += max(
        np.arange(-4, 7) / 4,
        key=lambda shift: sum(e.score(to_cut(x + shift)) for e, x in zip(examples, found, strict=True)),
    )
    return weights


def fit_structure(examples, border, false_alarms):
    """Tell the likeliest link of a set whose clusters were found from those that would split a single cluster."""
    used, chosen = [], []
    for example in examples:
        found = example.signs.weighed(border)
        if example.n_clusters == 1 or example.score(to_cut(found)) > 0.3:
            used.append(example)
            chosen.append(to_cut(found) if example.n_clusters == 1 else found == found.max())
    targets = [np.full(at.sum(), e.n_clusters > 1) for e, at in zip(used, chosen, strict=True)]
    weights = logistic(used, chosen, targets, [np.where(target, 1.0, 4.0 / len(target)) for target in targets])
    by_chance = [e.signs.weighed(weights)[at].max() for e, at in zip(used, chosen, strict=True) if e.n_clusters == 1]
    weights["constant"] -= np.quantile(by_chance, 1 - false_alarms)
    return weights


def fit_crumbs(examples, border):
    """Find the discount for small sides under which the true number of clusters scores best."""
    found = [example.signs.weighed(border) for example in examples]

    def total(discount):
        return sum(
            e.score(likeliest(x, e.signs.values["share"] ** 2, min(e.n_clusters, len(x) + 1), *discount))
            for e, x in zip(examples, found, strict=True)
        )

    return max(product([0.05, 0.1, 0.2, 0.4], [0.003, 0.01, 0.03, 0.1]), key=total)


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
        delayed(examples_of)(family, FIRST_SEED + seed, family in ONE_PEAK_EACH)
        for family, count in SETS.items()
        for seed in range(count)
    )
    return [[example for example in examples if example] for examples in zip(*pairs, strict=True)]


if __name__ == "__main__":
    TARGET.write_text(source(fit(*generate())), encoding="utf-8")
