"""Choosing centres. Each part puts candidates forward, and the same rule then chooses among those.

Every choice is one table of points, which stays with the workers: there may be millions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, HostArray, arange, asarray, full, indices_of, namespace, to_host
from ..methods import centers as choose
from ..methods.automatic import shortlist, valleys
from ..methods.automatic.choice import Survey
from ..methods.automatic.choice import choose as choose_heads
from ..methods.clouds import Clouds
from .cloud import Cloud
from .density import sample_of
from .forest import Forest
from .links import Root, count_denser
from .routes import Lookup, Route, part_of, picks_by_id, slot_of
from .space import Space, peaks_of, ranked
from .tables import Table, by_row, join, only, patch, select, size_of
from .tasks import Task, Tasks, beside, combine, each, fetch, keep, keep_items, once

COLUMNS = "id", "row", "rho", "delta", "parent"
MEASURES = shortlist.Sample._fields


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

    def by_thresholds(self, min_rho: float | None, min_delta: float | None, kind: HostArray) -> Task:
        chosen = keep(each(_above, self.parts, min_rho=min_rho, min_delta=min_delta))
        if not any(fetch(each(size_of, chosen))):
            rho, delta = (extremes(self.parts, name) for name in ("rho", "delta"))
            raise choose.no_centre(min_rho, min_delta, rho, delta, kind)
        return once(join, chosen)

    def by_ids(self, ids: Task) -> Task:
        """The points of a table of ids."""
        return Lookup([ids], "id", self.cloud.n_parts).read(self.parts, *COLUMNS)[0]

    def automatically(self, kind: HostArray) -> Task:
        """The choice itself is made on the client, from tables of a bounded size."""
        n, root = np.array([self.cloud.size]), self.root
        length, tops = shortlist.shortlist_length(n), (root.rho - self.base, root.delta)
        described = {"base": self.base, "tops": tops, "kind": kind, "metric": self.cloud.space.metric.kind}
        logs, best, samples = keep_items(each(_score, self.parts, **described, length=length, n=n), 3)
        (listed,) = keep([combine(_shortlist, best, length=length)])
        (ids,) = keep([once(_with_root, listed, root=root)])
        head_of, parts = self.number(ids), beside(self.parts, logs)

        heads = Lookup([ids], "id", self.cloud.n_parts).read(parts, "rho", "row", *MEASURES)[0]
        above = Lookup([listed], "parent", self.cloud.n_parts).read(head_of, "label")[0]
        denser = combine(sum, each(count_denser, self.parts, asking=heads))
        found, sample = fetch([once(_heads, heads, above, denser), once(_sample, samples)])

        def add_up(scales: shortlist.Scales) -> shortlist.Totals:
            totals = each(_totals, beside(parts, head_of), range(len(parts)), heads=ids, scales=list(scales))
            return shortlist.Totals(*fetch([combine(sum, totals)])[0])

        def probe(chosen: HostArray, scales: shortlist.Scales) -> HostArray:
            peaks = keep([once(_picked, listed, entries=chosen)])
            ends = (
                Lookup(peaks, name, len(parts)).read(self.parts, "coordinates")[0]
                for name in ("id", "parent")
            )
            few = each(
                _probe_sample, parts, share=valleys.PROBE_SAMPLE / n, shortest=scales.copy_length.item()
            )
            return fetch([once(_profiles, *ends, few, space=self.cloud.space)])[0]

        survey = Survey.of(shortlist.Heads(*found), shortlist.Sample(*sample), add_up, probe)
        chosen = np.flatnonzero(choose_heads(survey, self.cloud.has_weight))
        return self.by_ids(keep([once(_picked, ids, entries=chosen)])[0])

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
    metric: int,
    length: HostArray,
    n: HostArray,
) -> list[Table]:
    *logs, score = shortlist.on_log_scales(_one_cloud(part), peaks_of(part, base), *tops, kind, metric)
    measures = dict(
        zip(MEASURES, [*logs, part.get("weight", namespace(score).ones_like(score))], strict=True)
    )
    table = only(part, *COLUMNS, "rank") | measures | {"score": score}
    return [measures, _shortlist([table], length), sample_of(table, shortlist.SAMPLE / n, *MEASURES)]


def _shortlist(tables: list[Table], length: HostArray) -> Table:
    table = join(tables)
    listed = shortlist.shortlisted(_one_cloud(table), table["score"], ranked(table)[1], length)
    return select(only(table, *COLUMNS, "score"), listed)


def _with_root(listed: Table, root: Root) -> Table:
    return join([only(listed, "id"), {"id": asarray(root.id, listed["id"])}])


def _heads(heads: Table, above: Table, denser: Array) -> list[HostArray]:
    parent = np.append(to_host(above["label"]), -1)
    return [np.zeros_like(parent), parent, to_host(denser), *(to_host(heads[name]) for name in MEASURES)]


def _sample(samples: list[Table]) -> list[HostArray]:
    sample = by_row(join(samples))
    return [to_host(sample[name])[None, :] for name in MEASURES]


def _totals(part: Table, number: int, heads: Table, scales: list[HostArray]) -> HostArray:
    own = slot_of(heads["id"][part_of(heads["id"]) == number])
    measures = [part[name] for name in MEASURES]
    return np.array(
        shortlist.totals_by_head(
            _one_cloud(part), part["label"], own, size_of(heads), measures, shortlist.Scales(*scales)
        )
    )


def _picked(table: Table, entries: HostArray) -> Table:
    return select(table, asarray(entries, table["id"]))


def _probe_sample(part: Table, share: HostArray, shortest: float) -> Table:
    sample = sample_of(part, share, "coordinates", "length")
    return select(sample, indices_of(sample["length"] >= shortest))


def _profiles(peaks: Table, parents: Table, samples: list[Table], space: Space) -> HostArray:
    here, there, others = (table["coordinates"] for table in (peaks, parents, join(samples)))
    metric, _, workers = space.means(others)
    return valleys.profiles(
        metric, workers, here, there, np.zeros(size_of(peaks), np.int64), others, np.array(others.shape[1:])
    )
