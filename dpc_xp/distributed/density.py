"""ρ, and the dc that it needs."""

from functools import partial

import numpy as np

from ..arrays import HostArray, indices_of, namespace
from ..methods import dc as quantiles
from ..methods.clouds import Clouds
from ..methods.density import GAUSSIAN_REACH, choose_density, kernel_density, knn_formula, lonely
from ..methods.fixed_point import unit_for
from ..methods.knn import condense_neighbours
from ..options import DensityOptions
from .cloud import Cloud
from .edges import with_edges, with_neighbours
from .space import Space, ranked
from .tables import Table, by_row, join, only, select, size_of
from .tasks import Tasks, beside, each, fetch, keep, once


def estimate_density(cloud: Cloud, options: DensityOptions) -> tuple[Tasks, HostArray, HostArray]:
    """Return the parts with their "rho"; the kind of density; and dc, or NaN."""
    kind, dc = choose_density(
        "given" if cloud.has_rho else options.density,
        options.dc,
        options.neighbor_fraction,
        np.array([cloud.size]),
        partial(_dc_from_fraction, cloud),
        partial(_count_lonely, cloud),
    )
    if cloud.has_rho:
        return _with_rank(cloud.parts), kind, dc
    if kind[0] == "knn":
        k = cloud.usable(options.n_neighbors)
        rho = with_neighbours(cloud, cloud.parts, k, partial(_knn, k=k, space=cloud.space))
    else:
        method = partial(_kernel, kind=kind[0], dc=dc, weight=cloud.weight, space=cloud.space)
        rho = with_edges(cloud, cloud.parts, dc * (GAUSSIAN_REACH if kind[0] == "gaussian" else 1), method)
    return _with_rank(beside(cloud.parts, rho)), kind, dc


def sample_of(table: Table, share: HostArray, *names: str) -> Table:
    """Return the points that one machine would sample."""
    return select(only(table, "row", *names), indices_of(quantiles.in_sample(table["row"], share.item())))


def _with_rank(parts: Tasks) -> Tasks:
    return beside(parts, keep(each(lambda part: {"rank": ranked(part)[1]}, parts)))


def _dc_from_fraction(cloud: Cloud, fraction: HostArray) -> HostArray:
    n = np.array([cloud.size])
    samples = each(_sample, cloud.parts, share=quantiles.sampled_share(n, fraction))
    return fetch([once(_quantile, samples, fraction=fraction, n=n, space=cloud.space)])[0]


def _sample(part: Table, share: HostArray) -> Table:
    return sample_of(part, share, "coordinates")


def _quantile(samples: list[Table], fraction: HostArray, n: HostArray, space: Space) -> HostArray:
    sample = by_row(join(samples))
    search = space.search_over(sample["coordinates"])
    return quantiles.pair_quantile(search, Clouds(1, size_of(sample)), fraction, n > quantiles.EXACT_UP_TO)


def _count_lonely(cloud: Cloud, dc: HostArray) -> HostArray:
    space = cloud.space
    marks = with_edges(cloud, cloud.parts, dc, lambda table: {"lonely": lonely(space.points(table), dc)})
    counts = each(lambda table: int(namespace(table["lonely"]).count_nonzero(table["lonely"])), marks)
    return np.array([sum(fetch(counts))])


def _kernel(table: Table, kind: str, dc: HostArray, weight: float, space: Space) -> Table:
    points = space.points(table)
    return {"rho": kernel_density(points, kind, dc, unit_for(np.array([weight]), points.weight))}


def _knn(table: Table, k: int, space: Space) -> Table:
    points = space.points(table)
    formula = knn_formula(points, k)
    rho, reach = condense_neighbours(
        points,
        k,
        lambda part, lengths, neighbours: [*formula(part, lengths, neighbours), lengths[-1, :]],
        identify=points.copies is not None,
    )
    return {"rho": rho, "reach": reach}
