"""Generate the training sets, fit every fitted number, and rewrite dpc_xp/methods/constants.py.

    python benchmarks/fit_constants.py

It is seeded, reads no data, and takes about a quarter of an hour on two cores.
"""

from itertools import product
from pathlib import Path

import numpy as np
from examples import examples_of, graph_example_of
from families import hard, plain
from fit_noise import fit_noise
from joblib import Parallel, delayed
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from dpc_xp.methods.adaptive.hierarchy import likeliest
from dpc_xp.methods.evidence import Rule, overview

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
        plain.single_grid: 400,
        plain.large: 50,
        plain.large_arcs: 40,
    }
    | {
        plain.subspaces: 300,
        plain.lines_by_rounding: 240,
        plain.giant_and_dwarfs: 350,
        plain.elongated: 500,
        plain.pixels: 300,
    }
    | {hard.bridged: 100, hard.enclosed: 200, hard.crowded_mixture: 250, hard.embedding: 400}
    | {plain.ridges: 500}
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
ONLY_FOR_PEAKS = {plain.ridges}
"""The merges have curves enough."""
FALSE_ALARMS = {"MERGE": 0.015, "PEAK": 0.025, "GRAPH": 0.015}
"""The share of the sets without clusters that may be split, in few dimensions and in many."""
BORDER_FITS, BORDER_VOTES, BORDER_RIDGE = 3, 12, 3
STRUCTURE_VOTES, STRUCTURE_RIDGE = 4, 15
PLAIN_IMPORTANCE = 4
"""How much worse it is to split a plain cluster than one that is hard to see."""
INDIFFERENCE = 0.005
"""Of thresholds that score this alike, the lowest is taken: real borders are fainter than generated ones."""


def fit_rule(described, chosen, targets, importances, votes, ridge, seed=0):
    """Fit a rule to the chosen entries of each set's signs, by logistic loss."""
    names = list(described[0].values)
    signs = np.vstack(
        [np.column_stack([*x.values.values()])[at] for x, at in zip(described, chosen, strict=True)]
    )
    varies = np.array(names) != "constant"
    mean, spread = signs.mean(axis=0) * varies, np.where(varies, signs.std(axis=0) + 0.01, 1)
    signs, target, importance = (
        x.astype(np.float32)
        for x in ((signs - mean) / spread, np.concatenate(targets), np.concatenate(importances))
    )
    # The first row is what each sum counts for, and the others are the signs' weights.
    penalty = ridge * np.vstack([np.full(votes + 1, 0.3), np.outer(varies, [0.3] + [1] * votes)])

    def loss_and_slope(flat):
        table = flat.reshape(penalty.shape).astype(np.float32)
        counts, sums = table[0, 1:], signs @ table[1:]
        cast = np.tanh(sums[:, 1:])
        evidence = sums[:, 0] + cast @ counts
        error = importance * (expit(evidence) - target)
        by_sum = np.column_stack([error, error[:, None] * (1 - cast**2) * counts])
        slope = np.vstack([np.append(0, error @ cast), signs.T @ by_sum]) + 2 * penalty * table
        loss = np.sum(importance * (np.logaddexp(0, evidence) - target * evidence), dtype=np.float64)
        return loss + np.sum(penalty * table**2), slope.ravel()

    start = np.random.default_rng(seed).normal(0, 0.1, penalty.size)
    with threadpool_limits(1):  # The number of threads would change the last digits.
        found = minimize(
            loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": 300, "maxcor": 30}
        )
    counts, *weights = found.x.reshape(penalty.shape)
    weights = np.array(weights) / spread[:, None]
    weights[~varies] -= mean @ weights
    return Rule(dict(zip(names, weights, strict=True)), counts[1:])


def to_cut(evidence):
    return evidence >= min(evidence.max(), 0)


def is_plain(example):
    return hasattr(plain, example.family)


def fit_border(examples):
    """Average a few fits. Single ones agree on the families that they know, but differ on others."""
    rules = [fit_border_once(examples, seed) for seed in range(BORDER_FITS)]
    weights = {
        name: np.concatenate(
            [
                [np.mean([rule.weights[name][0] for rule in rules])],
                *(rule.weights[name][1:] for rule in rules),
            ]
        )
        for name in rules[0].weights
    }
    return Rule(weights, np.concatenate([rule.votes for rule in rules]) / BORDER_FITS)


def fit_border_once(examples, seed):
    rng, chosen, targets, importances = np.random.default_rng(seed), [], [], []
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
    described = [example.signs for example in examples]
    return fit_rule(described, chosen, targets, importances, BORDER_VOTES, BORDER_RIDGE, seed)


def best_shift(examples, rule):
    """Lower the threshold for as long as that costs next to nothing, on the plain sets and on the hard ones."""
    shifts, scores = np.arange(0, 7) / 4, []
    for example in examples:
        found = example.signs.weighed(rule)
        scores.append([example.score(to_cut(found + shift)) for shift in shifts])
    scores, plainly = np.array(scores), np.array([is_plain(example) for example in examples])
    means = [np.mean(x, axis=0) for x in (scores[plainly] >= 0.9, scores[~plainly]) if len(x)]
    loss = np.max([mean.max() - mean for mean in means], axis=0)
    return shifts[loss <= loss.min() + INDIFFERENCE].max()


def fit_structure(examples, border, false_alarms):
    """Tell the sets whose clusters were found from those that have none."""
    overviews, clustered = [], []
    for example in examples:
        found = example.signs.weighed(border)
        if example.n_clusters == 1 or example.score(to_cut(found)) > 0.3:
            overviews.append(overview(example.signs, found))
            clustered.append([example.n_clusters > 1])
    importances = np.where(clustered, 1, 2)
    rule = fit_rule(
        overviews, [[0]] * len(overviews), clustered, importances, STRUCTURE_VOTES, STRUCTURE_RIDGE
    )
    empty = [x for x, (has,) in zip(overviews, clustered, strict=True) if not has]
    by_chance, many = np.hstack([[x.weighed(rule), x.values["many_dimensions"]] for x in empty])
    in_few, in_many = (np.quantile(by_chance[many == kind], 1 - false_alarms) for kind in (0, 1))
    rule.weights["constant"][0] -= in_few
    rule.weights["many_dimensions"][0] -= in_many - in_few
    return rule


def fit_crumbs(examples, border):
    """Find the limits for crumbs under which the true number of clusters scores best, and is most often exact."""
    signs = [example.signs.values for example in examples]
    merges = [
        (e.signs.weighed(border), x["share"] ** 2, x["few_points"] ** -2)
        for e, x in zip(examples, signs, strict=True)
    ]

    def total(limits):
        score = 0
        for example, described in zip(examples, merges, strict=True):
            undone = likeliest(*described, min(example.n_clusters, len(example.is_border) + 1), *limits)
            score += example.score(undone) + (undone == example.is_border & example.counts_in_fit).all()
        return score

    return max(product([10, 20, 40], [1, 2, 3]), key=total)


def fit_method(method, examples):
    clustered = [example for example in examples if example.n_clusters > 1]
    border = fit_border(clustered)
    if method != "PEAK":  # Centres keep even odds, as their usual fault is to split a long cluster.
        border.weights["constant"][0] += best_shift(clustered, border)
    return {
        f"{method}_BORDER": border,
        f"{method}_STRUCTURE": fit_structure(examples, border, FALSE_ALARMS[method]),
    }


def fit(merges, peaks, graphs):
    constants = fit_method("MERGE", merges) | fit_method("PEAK", peaks) | fit_method("GRAPH", graphs)
    crumbs = fit_crumbs([e for e in merges if e.n_clusters > 1], constants["MERGE_BORDER"])
    return constants | dict(zip(("CRUMB_MASS", "CRUMB_EVIDENCE"), crumbs, strict=True))


def source(constants):
    def numbers(values):
        return str((np.round(values, 3) + 0).tolist())

    lines = [
        '"""Every fitted number. `python benchmarks/fit_constants.py` writes this file, from generated data alone.',
        "",
        "The signs of merges are made in `adaptive.signs`, and those of peaks in `classic.automatic.signs`.",
        '"""\n\nfrom .evidence import Rule\n\n# fmt: off',
    ]
    for name, value in constants.items():
        if isinstance(value, Rule):
            rows = (f'    "{sign}": {numbers(row)},' for sign, row in value.weights.items())
            lines += [f"{name} = Rule({{", *rows, f"}}, votes={numbers(value.votes)})", ""]
        else:
            lines.append(f"{name} = {value}")
    return "\n".join([*lines, ""])


def generate(sets, n_jobs=-1):
    """Return the examples of merge trees, and those of decision graphs."""
    pairs = Parallel(n_jobs, verbose=1)(
        delayed(examples_of)(
            family, FIRST_SEED + seed, family not in ONLY_FOR_PEAKS, family not in NOT_FOR_PEAKS
        )
        for family, count in sets.items()
        for seed in range(count)
    )
    return [[example for example in examples if example] for examples in zip(*pairs, strict=True)]


def generate_graphs(sets, n_jobs=-1):
    examples = Parallel(n_jobs, verbose=1)(
        delayed(graph_example_of)(family, FIRST_SEED + seed)
        for family, count in sets.items()
        if family not in ONLY_FOR_PEAKS
        for seed in range(count)
    )
    return list(filter(None, examples))


if __name__ == "__main__":
    TARGET.write_text(source(fit(*generate(SETS), generate_graphs(SETS)) | fit_noise()), encoding="utf-8")
