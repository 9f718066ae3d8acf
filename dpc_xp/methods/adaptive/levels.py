"""Other numbers of clusters to offer, besides the automatic one."""

import numpy as np

from ...arrays import HostArray

MOST_LEVELS = 20
APART = 1.4
"""Any two levels differ by at least this factor."""


def rank_levels(evidence: HostArray) -> list[int]:
    """Return the automatic number of clusters, then others: the nearer to it and the more marked, the sooner.

    A level is marked if the evidence drops there. Among many merges, drops are smaller by chance alone.
    """
    falling = np.sort(evidence[evidence > -np.inf])[::-1]
    levels, count = [1 + int((falling > 0).sum())], np.arange(1, len(falling) + 2)
    drop = np.concatenate([[1], -np.diff(falling), [1]])[: len(count)]
    merit = np.log1p(np.minimum(drop * count, 20)) - 4 * abs(np.log(count / levels[0]))
    while True:
        merit[(count < levels[-1] * APART) & (count * APART > levels[-1])] = -np.inf
        if len(levels) == MOST_LEVELS or merit.max() == -np.inf:
            return levels
        levels.append(int(count[merit.argmax()]))
