"""Where a scan's views and charts go on the page. All lengths are in inches."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import HostArray

WINDOW, PAGE = (15.0, 9.5), (18.0, 12.0)
"""The most that a scan takes on a screen, and in a file."""
SMALLEST_PAGE = (6.4, 4.8)
"""The margins alone would fill a smaller figure, so this layout is shrunk into it."""
BEFORE, AFTER = np.array([1.0, 0.55]), np.array([0.25, 0.4])
"""The room for ticks and titles: left of and below each axes, and right of and above it."""
MARGINS = BEFORE + AFTER
RIM = 0.08
"""Between the outermost points and the frame."""
SMALLEST_VIEW = np.array([2.2, 0.6])
"""Room for a title, and for two ticks."""
CHART = np.array([5.2, 3.3])
"""The width of a column of charts, and the height of a row."""
TWIN_TICKS = 0.5
"""Right of a single chart, which may have a second scale."""


@dataclass
class PageLayout:
    """The boxes are (left, bottom, width, height), and fill a page of `size`. `scale` is in inches a unit."""

    scale: float
    size: HostArray
    views: list[HostArray]
    charts: list[HostArray]


def arrange(spans: HostArray, n_charts: int, page: HostArray) -> PageLayout:
    """Show views of these widths and heights at one scale, the largest that fits the page."""
    spans = spans if spans.any() else np.ones_like(spans)
    page = np.maximum(page, SMALLEST_PAGE)
    chart = np.minimum(CHART, 0.44 * page)
    scales = {
        (along, beside): _scale(spans, along, page - np.eye(2)[beside] * chart * (n_charts > 0))
        for along, beside in product((0, 1), repeat=2)
    }
    # Stacked views line up, which is worth some size.
    along, beside = max(scales, key=lambda way: scales[way] * (1.2 if way[0] else 1))
    scale = scales[along, beside]
    views = _line_up(_with_margins(spans * scale), along)
    size = np.max([box[:2] + box[2:] for box in views], axis=0)
    charts = []
    if n_charts:
        across = 1 - beside
        cell = chart.copy()
        cell[across] = np.clip(size[across] / n_charts, chart[across], 1.7 * chart[across])
        cell[across] = min(cell[across], page[across] / n_charts)
        charts = _line_up(np.tile(cell, (n_charts, 1)), across)
        for box in charts:
            box[beside] += size[beside]
            box[2] -= TWIN_TICKS * (n_charts == 1)
        size[beside] += chart[beside]
        size[across] = max(size[across], n_charts * cell[across])
    return PageLayout(scale, size, *([_axes_in(box, size) for box in boxes] for boxes in (views, charts)))


def _scale(spans: HostArray, along: int, room: HostArray) -> float:
    """Return the largest scale at which views fit, side by side if `along` is 0, and else stacked."""
    scales = (room.max() / spans.max()) * 0.99 ** np.arange(300)
    sizes = _with_margins(spans * scales[:, None, None])
    needed = np.where(np.arange(2) == along, sizes.sum(axis=1), sizes.max(axis=1))
    return float(scales[(needed <= room).all(axis=1)].max(initial=scales[-1]))


def _with_margins(sizes: HostArray) -> HostArray:
    return np.maximum(sizes + 2 * RIM, SMALLEST_VIEW) + MARGINS


def _line_up(sizes: HostArray, along: int) -> list[HostArray]:
    """Return boxes that follow each other from the page's top left corner."""
    starts = (sizes.cumsum(axis=0) - sizes) * np.eye(2)[along]
    return list(np.hstack([starts, sizes]))


def _axes_in(box: HostArray, page: HostArray) -> HostArray:
    left, top, _, height = box
    return np.array([*(np.array([left, page[1] - top - height]) + BEFORE), *(box[2:] - MARGINS)])
