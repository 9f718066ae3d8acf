"""Choosing centres. Each part puts candidates forward, and the same rule then chooses among those.

Every choice is one table of points, which stays with the workers: there may be millions.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, HostArray, arange, asarray, full, namespace, to_host
from ..methods import automatic
from ..methods import centers as choose
from ..methods.clouds import Clouds
from ..methods.forest import subtree_totals
from .cloud import Cloud
from .density import sample_of
from .forest import Forest
from .links import Root, count_denser
from .routes import Lookup, Route, picks_by_id, slot_of
from .space import peaks_of, ranked
from .tables import Table, by_row, join, only, patch, select, size_of
from .tasks import Task, Tasks, beside, combine, each, fetch, keep, keep_items, once

COLUMNS = "id", "row", "rho", "delta", "parent"


@dataclass(frozen=True, eq=False)
class Peaks:
    """The decision graph of the points, and the ways to choose centres on it."""

    cloud: Cloud
    parts: Tasks
    """With all `COLUMNS`."""
    forest: Forest
    root: Root
    base: float
    """The density that γ counts from."""

    def by_count(self, count: int) -> Task:
        best = each(_by_count, self.parts, count=count, base=self.base)
        return combine(_by_count_among, best, count=count, base=self.base)

    def by_thresholds(self, min_rho: float | None, min_delta: float | None) -> Task:
        chosen = keep(each(_above, self.parts, min_rho=min_rho, min_delta=min_delta))
        if not any(fetch(each(size_of, chosen))):
            raise choose.no_centre(min_rho, min_delta, *(extremes(self.parts, x) for x in ("rho", "delta")))
        return once(join, chosen)

    def by_ids(self, ids: Task) -> Task:
        """The points of a table of ids."""
        return Lookup([ids], "id", self.cloud.n_parts).read(self.parts, *COLUMNS)[0]

    def automatically(self, kind: HostArray) -> Task:
        n, root = np.array([self.cloud.size]), self.root
        length, tops = automatic.shortlist_length(n), (root.rho - self.base, root.delta)
        scored = each(_score, self.parts, base=self.base, tops=tops, kind=kind, length=length, n=n)
        heights, best, samples = keep_items(scored, 3)
        (listed,) = keep([combine(_shortlist, best, length=length)])

        (heads,) = keep([once(_with_root, listed, root=root)])
        head_of = self.number(heads)
        above = Lookup([listed], "parent", self.cloud.n_parts).read(head_of, "label")[0]
        counts = combine(_add, each(_count, beside(self.parts, heights, head_of), listed=listed))
        chosen = once(_choose, heads, listed, above, counts, samples, n=n, dimensions=self.cloud.X.shape[1])
        return self.by_ids(keep([chosen])[0])

    def by_gamma(self, chosen: Task) -> Task:
        return keep([once(_by_gamma, chosen, base=self.base)])[0]

    def number(self, centers: Task) -> Tasks:
        """Number a table's points in order, and give every other point its parent's number, as "label"."""
        numbered = [once(_numbered, centers)]
        route = Route(each(picks_by_id, numbered, name="id"), self.cloud.n_parts)
        return self.forest.inherit(each(_mark, self.forest.links, route.send(numbered)))


def extremes(parts: Tasks, name: str) -> HostArray:
    """Return the least and the greatest value of a column in each part."""

    def of_part(part: Table) -> list[float]:
        xp = namespace(part[name])
        return [float(xp.min(part[name])), float(xp.max(part[name]))]

    return np.array(fetch(each(of_part, parts)))


class _Candidates(NamedTuple):
    clouds: Clouds


def _one_cloud(table: Table) -> Clouds:
    return Clouds(1, size_of(table))


def _by_count(table: Table, count: int, base: float) -> Table:
    chosen = choose.by_count(
        _Candidates(_one_cloud(table)), peaks_of(table, base), min(count, size_of(table))
    )
    return select(only(table, *COLUMNS), chosen)


def _by_count_among(tables: list[Table], count: int, base: float) -> Table:
    return _by_count(join(tables), count, base)


def _by_gamma(table: Table, base: float) -> Table:
    everyone = arange(size_of(table), table["id"])
    return select(table, choose.by_gamma(_Candidates(_one_cloud(table)), peaks_of(table, base), everyone))


def _above(part: Table, min_rho: float | None, min_delta: float | None) -> Table:
    return select(only(part, *COLUMNS), choose.above_thresholds(peaks_of(part), min_rho, min_delta))


def _numbered(centers: Table) -> Table:
    return {"id": centers["id"], "label": arange(size_of(centers), centers["id"])}


def _mark(links: Table, inbox: list[Table]) -> Table:
    centers = join(inbox)
    return patch({"label": full(size_of(links), -1, centers["label"])}, slot_of(centers["id"]), centers)


def _score(
    part: Table,
    base: float,
    tops: tuple[HostArray, HostArray],
    kind: HostArray,
    length: HostArray,
    n: HostArray,
) -> list[Table]:
    score, height = automatic.scores(_one_cloud(part), peaks_of(part, base), *tops, kind)
    table = only(part, *COLUMNS, "rank") | {"score": score, "height": height}
    sample = sample_of(table, automatic.BACKGROUND_POINTS / n, "score", "height")
    return [{"height": height}, _shortlist([table], length), sample]


def _shortlist(tables: list[Table], length: HostArray) -> Table:
    table = join(tables)
    listed = automatic.shortlisted(_one_cloud(table), table["score"], ranked(table)[1], length)
    return select(only(table, *COLUMNS, "score"), listed)


def _with_root(listed: Table, root: Root) -> Table:
    return join([only(listed, "id"), {"id": asarray(root.id, listed["id"])}])


def _count(part: Table, listed: Table) -> list[Array]:
    """Return this part's share of the points under each head, and of those denser than each listed one."""
    followers = automatic.followers_by_head(part["label"], part["height"], size_of(listed) + 1)
    return [to_host(x).astype(np.int64) for x in (followers, count_denser(part, listed))]


def _add(counts: list[list[Any]]) -> list[Any]:
    return [sum(terms) for terms in zip(*counts, strict=True)]


def _choose(
    heads: Table,
    listed: Table,
    above: Table,
    counts: list[HostArray],
    samples: list[Table],
    n: HostArray,
    dimensions: int,
) -> Table:
    (followers, denser), sample = counts, by_row(join(samples))
    sizes = subtree_totals(np.append(to_host(above["label"]), -1), followers)[:-1]
    owners = _one_cloud(listed)
    shortlist = automatic.Shortlist(*(owners.table(x, 0) for x in (listed["score"], sizes, denser)))
    background = automatic.Background(*(_one_cloud(sample).table(sample[x], 0) for x in ("score", "height")))
    chosen = np.append(automatic.choose(shortlist, background, n, dimensions), True)
    return select(heads, asarray(np.flatnonzero(chosen), heads["id"]))
