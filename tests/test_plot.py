from itertools import combinations

import numpy as np
import pytest
from definition import blobs
from matplotlib import pyplot
from matplotlib.backend_bases import MouseEvent
from numpy.testing import assert_allclose, assert_array_equal

import dpc_xp
from dpc_xp import plot
from dpc_xp.plot.colours import GREY, HUES, Palette
from dpc_xp.results.gaps import GapClusters
from dpc_xp.results.peaks import PeakGraph


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def markers_in(ax):
    return next(dots for dots in ax.collections if dots.get_gid() == "centers")


def centers_in(ax):
    return markers_in(ax).get_offsets()


def numbers_in(ax):
    """Return the box of each number that shows."""
    ax.figure.canvas.draw()
    return {int(text.get_text()): text.get_window_extent() for text in ax.texts if text.get_visible()}


def hue_at(ax, places):
    """Return which colour a scan has at some places, whatever its shade: −1 for grey or white."""
    image = ax.images[0]
    left, right, bottom, top = image.get_extent()
    pixels = np.asarray(image.get_array(), float)
    at = (np.atleast_2d(places) - [left, bottom]) / [right - left, top - bottom] * pixels.shape[1::-1]
    colour, known = pixels[at[:, 1].astype(int), at[:, 0].astype(int)], np.vstack([GREY, HUES])
    return (colour @ (known.T / np.linalg.norm(known, axis=1))).argmax(axis=1) - 1


def title_of(ax):
    return ax.get_title("left") or ax.get_title()


def lattice(*axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes)).astype(float)


def slab(low, high, step=0.25):
    return lattice(*(np.arange(a, b + step / 2, step) for a, b in zip(low, high, strict=True)))


def orchard(side=18):
    """Return trees whose crowns touch, and their tops. Labels go by height, so 0 and 18 are neighbours."""
    tops = lattice(np.arange(side), np.arange(side))
    xy = (tops[:, None] + slab([-0.4, -0.4], [0.4, 0.4], 0.2)).reshape(-1, 2)
    z = 10 - np.hypot(*(xy - np.rint(xy)).T) - np.repeat(np.arange(len(tops)), 25) * 1e-4
    return dpc_xp.DensityPeaks(min_delta=0.7).fit(xy, rho=z), z, tops


def test_the_charts_show_and_number_the_centres(backend):
    X = backend.rounded(blobs(300)[0])
    model = backend.fit(dpc_xp.DensityPeaks(3), X)
    centers, rho, delta = (backend.host(x) for x in (model.center_indices_, model.rho_, model.delta_))
    for draw, wanted in [
        (plot.decision_graph, np.column_stack([rho, delta])[centers]),
        (plot.gamma, np.column_stack([[1, 2, 3], (rho * delta)[centers]])),
        (plot.clusters, X[centers]),
    ]:
        ax = pyplot.figure().add_subplot()
        assert draw(model, ax=ax) is ax
        assert_allclose(centers_in(ax), wanted, rtol=1e-6)
        assert sorted(numbers_in(ax)) == [0, 1, 2]


def test_thinning_keeps_centres_and_lone_points():
    X = np.vstack([blobs(200_000)[0], [[90, 90]]])
    clusters = dpc_xp.decision_graph(X).cut(500)
    ax = plot.clusters(clusters)
    shown = ax.collections[0].get_offsets()
    assert len(shown) < 20_000
    assert (shown == [90, 90]).all(axis=1).any()
    assert_array_equal(centers_in(ax), X[clusters.centers])


@pytest.mark.parametrize(("d", "label"), [(1, "column 1"), (3, "column 1"), (30, "principal axis 1")])
def test_any_number_of_columns(backend, d, label):
    ax = plot.clusters(backend.fit(dpc_xp.DensityPeaks(5), blobs(300, d, spacing=6)[0]), halo=True)
    ax.figure.canvas.draw()
    assert (ax.name == "3d", ax.get_xlabel()) == (d == 3, label)
    assert len(np.unique(ax.collections[0].get_facecolor(), axis=0)) > 5


def test_merge_tree_and_sweep():
    X = blobs(900)[0]
    model = dpc_xp.AdaptiveDensityPeaks().fit(X)
    ax = plot.merge_tree(model, leaves=10)
    assert sorted({line.get_ydata()[1] for line in ax.lines[:-1]}) == sorted(
        set(model.tree_.linkage()[-9:, 2])
    )
    sweep = dpc_xp.dc_sweep(X)
    assert_array_equal(plot.sweep(sweep).lines[-1].get_ydata(), sweep.stability)


def mouse(picker, name, x, y):
    canvas = picker.figure.canvas
    canvas.draw()
    canvas.callbacks.process(name, MouseEvent(name, canvas, *picker.ax.transData.transform((x, y)), button=1))


def test_picking_by_dragging_and_clicking():
    graph = dpc_xp.decision_graph(blobs(900, k=4, spacing=7)[0] * [1, 2])
    picker = plot.pick(graph, show=False)
    centers = picker.clusters.centers
    assert len(centers) == 4
    dots = picker.figure.axes[1].collections[0]

    second, third = np.sort(graph.delta[centers])[[-2, -3]]
    rho_line, delta_line = picker.ax.lines
    mouse(picker, "button_press_event", rho_line.get_xdata()[0] / 2, delta_line.get_ydata()[0])
    mouse(picker, "motion_notify_event", 1, second + 1)
    assert len(np.unique(dots.get_facecolor(), axis=0)) == 1, "recoloured while dragging"
    mouse(picker, "motion_notify_event", 1, (second + third) / 2)
    mouse(picker, "button_release_event", 1, (second + third) / 2)
    assert picker.choice["min_delta"] == pytest.approx((second + third) / 2, abs=0.1)
    assert_array_equal(picker.clusters.labels, graph.cut(**picker.choice).labels)

    mouse(picker, "button_press_event", rho_line.get_xdata()[0] / 2, delta_line.get_ydata()[0])
    mouse(picker, "motion_notify_event", 1, graph.delta.max() * 1.02)
    mouse(picker, "button_release_event", 1, graph.delta.max() * 1.02)
    for count in 2, 1:
        mouse(picker, "button_press_event", graph.rho[centers[3]], graph.delta[centers[3]])
        assert len(picker.choice["centers"]) == len(np.unique(dots.get_facecolor(), axis=0)) == count


@pytest.mark.parametrize("long_axis", [0, 1])
def test_a_scan_shows_the_nearest_point_from_above_and_from_the_side(backend, long_axis):
    # The floor is largest, and so first in every order but that of depth.
    parts = [([0, 0, 0], [12, 4, 0]), ([2, 3, 1], [10, 3, 3]), ([4, 1, 1], [6, 1, 3]), ([7, 1, 5], [8, 2, 5])]
    X = np.vstack([slab(*corners) for corners in parts])
    # Turned, not mirrored, so that both have the same picture.
    X, sign = (X, 1) if long_axis == 0 else (X[:, [1, 0, 2]] * [-1, 1, 1], -1)
    plan, side = plot.scan(dpc_xp.gap_clusters(backend.asarray(X), 0.3, engine=backend.engine)).axes
    assert_array_equal(hue_at(plan, np.array([[1, 1], [5, 3], [5, 1], [7.5, 1.5]]) * [1, sign]), [0, 1, 2, 3])
    assert_array_equal(hue_at(side, [[3, 2], [5, 2], [1, 2]]), [1, 2, -1])
    assert plan.get_xlabel() == side.get_xlabel() == "xy"[long_axis]
    assert (plan.yaxis_inverted(), side.yaxis_inverted()) == (long_axis == 1, False)


@pytest.mark.parametrize("size", [(500, 30, 20), (90, 90, 30), (1, 1, 40), (40, 0, 0)])
def test_both_views_have_one_true_scale_and_whole_survey_coordinates(size):
    X = np.random.default_rng(0).random((3000, 3)) * size + [481_260, 3_812_920, 100]
    figure = plot.overview(dpc_xp.gap_clusters(X, 1))
    figure.canvas.draw()
    plan, side = figure.axes[:2]
    scales = [abs(np.diag(ax.transData.get_matrix())[:2]) for ax in (plan, side)]
    assert_allclose(scales, scales[0][0], rtol=0.02)
    assert max(size) * scales[0][0] > 0.45 * figure.bbox.size.max()
    assert all(abs(float(tick.get_text()) - 3_812_920) < 300 for tick in plan.get_yticklabels())
    boxes = [ax.get_tightbbox() for ax in figure.axes[:3]]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_scan_fits_into_a_given_figure():
    figure, found = (
        pyplot.figure(figsize=(8, 6), layout="constrained"),
        dpc_xp.gap_clusters(blobs(300, 3)[0], 1),
    )
    assert plot.overview(found, figure=figure) is figure
    figure.canvas.draw()
    assert_array_equal(figure.get_size_inches(), [8, 6])
    assert all(figure.bbox.contains(*corner) for ax in figure.axes for corner in ax.bbox.corners())
    assert np.ptp(figure.axes[0].get_xlim()) < 2 * np.ptp(blobs(300, 3)[0], axis=0).max()


def test_remote_returns_are_cropped_and_counted_but_a_tall_tree_is_not():
    X = np.vstack([slab([0, 0, 0], [20, 20, 0]), [[5, 5, 4], [300, 0, 0], [0, -200, 0]]])
    figure = plot.scan(dpc_xp.gap_clusters(X, 0.3))
    plan, side = figure.axes
    assert_allclose([plan.get_xlim(), plan.get_ylim()], [[0, 20], [0, 20]], atol=0.5)
    assert side.get_ylim()[1] > 4
    assert "2 remote points" in figure.texts[0].get_text()


def test_a_depth_frame_is_seen_as_its_camera_saw_it():
    sight = slab([-0.5, -0.4, 1], [0.5, 0.4, 1], 0.005)
    frame = sight * np.where(abs(sight[:, :2]).max(axis=1) < 0.2, 1, 2)[:, None]
    found = dpc_xp.gap_clusters(frame, 0.05)
    front, above = plot.scan(found).axes
    assert title_of(front).startswith("From the camera") and front.yaxis_inverted()
    assert_array_equal(hue_at(above, [[0.8, 2], [0, 1]]), [0, 1])
    assert title_of(plot.scan(found, camera=False).axes[0]).startswith("From above")
    # These lie in a camera's cone too.
    tree, field = np.random.default_rng(0).random((20_000, 3)) * [4, 4, 10] + [-2, -2, 3], sight * 100
    for X in tree, field:
        assert title_of(plot.scan(dpc_xp.gap_clusters(X, 0.6)).axes[0]).startswith("From above")


def test_heights_give_two_columns_a_side_view(backend):
    # Each stem is one point in x and y.
    X = np.vstack([slab([0, 0, 0], [0, 0, 8]), slab([9, 0, 0], [9, 0, 4]), [[np.nan] * 3]])
    found = dpc_xp.gap_clusters(
        backend.asarray(X[:, :2]), 1, where=backend.asarray(X[:, 0] >= 0), engine=backend.engine
    )
    for heights in X[:, 2], backend.asarray(X[:, 2]):
        side = plot.scan(found, names=["east", "north", "height"], heights=heights).axes[1]
        assert side.get_ylabel() == "height"
        assert_array_equal(hue_at(side, [[0, 0], [0, 8], [9, 4], [9, 8]]), [0, 0, 1, -1])
    assert len(plot.scan(found).axes) == 1
    with pytest.raises(ValueError, match="one value for each of the 51 rows"):
        plot.scan(found, heights=X[1:, 2])


def test_when_the_overview_is_that_of_a_scan(tmp_path):
    X = blobs(300, 4)[0]
    plain, flat = (dpc_xp.DensityPeaks(3).fit(X[:, :d]) for d in (3, 2))
    by_gap = dpc_xp.gap_clusters(X[:, :3], 1)
    for result, options, is_scan in [
        (plain, {}, False),
        (plain, {"names": ["a", "b", "c"]}, False),
        (plain, {"names": ["X", "Y", "Z"]}, True),
        (plain, {"scan": True}, True),
        (by_gap, {}, True),
        (by_gap, {"scan": False}, False),
        (flat, {"names": ["x", "y"]}, False),
        (flat, {"heights": X[:, 2]}, True),
    ]:
        assert bool(plot.overview(result, **options).axes[0].images) == is_scan, options
    with pytest.raises(ValueError, match="two or three columns, not 4"):
        plot.save_overview(dpc_xp.gap_clusters(X, 1), tmp_path / "p.png", scan=True)


@pytest.mark.parametrize("scan", [False, True])
def test_touching_clusters_differ_in_colour_and_the_charts_agree(scan):
    model, z, tops = orchard()
    assert_array_equal(model.cluster_centers_, tops)
    picture, *_, decision, gamma = plot.overview(model, scan=scan, heights=z).axes
    if scan:
        colour = HUES[hue_at(picture, tops)]
    else:
        colour = picture.collections[0].get_facecolor()[model.center_indices_, :3]
        assert_array_equal(markers_in(plot.gamma(model)).get_facecolor()[:, :3], colour)
    a, b = np.nonzero(np.linalg.norm(tops[:, None] - tops, axis=2) == 1)
    assert (colour[a] != colour[b]).any(axis=1).all()
    for chart in decision, gamma:
        assert_array_equal(markers_in(chart).get_facecolor()[:, :3], colour)


def test_colouring_a_hundred_thousand_clusters():
    image = np.random.default_rng(0).permutation(100_000).reshape(250, 400)
    image[::10] = 0  # One cluster touches thousands.
    colour = Palette(100_000, [image])(image)
    for a, b in [(np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]), (np.s_[1:, 1:], np.s_[:-1, :-1])]:
        assert_array_equal((colour[a] == colour[b]).all(axis=2), image[a] == image[b])


def test_noise_is_grey_and_lies_behind_the_clusters():
    X = np.vstack([slab([0, 0, 0], [8, 8, 0]), [[4, 4, 2], [9, 4, 2]]])
    found = dpc_xp.gap_clusters(X, 0.3, min_cluster_size=2)
    plan = plot.scan(found).axes[0]
    assert hue_at(plan, [4, 4]) == 0
    assert (plan.images[0].get_array() == np.rint(255 * np.array(GREY))).all(axis=2).any()
    for dimensions in 2, 3:
        members, noise = plot.clusters(found, dimensions=dimensions).collections
        noise.figure.canvas.draw()
        assert noise.get_zorder() < members.get_zorder()
        assert_array_equal(noise.get_facecolor()[:, :3], [GREY, GREY])


@pytest.mark.parametrize("options", [{}, {"scan": False}, {"scan": True}])
def test_numbers_do_not_pile_up(options):
    X = blobs(6000, 3 if options else 2)[0]
    for ax in plot.overview(dpc_xp.DensityPeaks(60).fit(X), **options).axes:
        boxes = numbers_in(ax).values()
        assert len(boxes) >= 2
        assert not any(a.padded(-1).overlaps(b.padded(-1)) for a, b in combinations(boxes, 2))


def test_the_larger_cluster_gets_the_room_for_a_number_until_one_zooms_in():
    X = np.vstack([slab([0, 0], [2, 3]), slab([3, 0], [6, 3]), [[5000, 0]]])
    ax = plot.clusters(dpc_xp.gap_clusters(X, 0.3))
    assert sorted(numbers_in(ax)) == [0, 2]
    ax.set_xlim(-1, 7)
    boxes = numbers_in(ax)
    assert sorted(boxes) == [0, 1]
    assert boxes[0].contains(*ax.transData.transform([4.5, 1.5]))


def test_many_markers_leave_the_points_in_sight():
    ax = plot.clusters(orchard(30)[0])
    markers = markers_in(ax)
    width = markers.get_sizes()[0] ** 0.5 + markers.get_linewidth()[0]
    assert 900 * (width * ax.figure.dpi / 72) ** 2 < 0.03 * ax.bbox.size.prod()


def test_the_gap_chart_counts_what_other_gaps_would_give(backend):
    X = np.array([0, 0.3, 0.6, 1.3, 10, 11.5, 30, 33, 100, np.nan])[:, None]
    options = {"min_cluster_size": 2, "where": backend.asarray(X[:, 0] >= 0), "engine": backend.engine}
    ax = plot.gaps(dpc_xp.gap_clusters(backend.asarray(X), 1, **options))
    curves = [ax.lines[0], *ax.figure.axes[1].lines]
    assert_allclose(curves[0].get_xdata()[::3], [0.25, 0.5, 1, 2, 4])
    count, largest, none = (curve.get_ydata()[::3] for curve in curves)
    assert_array_equal(count, [0, 1, 1, 2, 3])
    assert_allclose([9 * largest, 9 * none], [[0, 3, 4, 4, 4], [9, 6, 5, 3, 1]])


@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_a_gap_result_is_drawn_without_a_survey(d, monkeypatch):
    model = dpc_xp.AdaptiveDensityPeaks(max_gap=0.5).fit(blobs(600, d)[0])
    for kind, name in (PeakGraph, "rho"), (PeakGraph, "delta"), (GapClusters, "centers"):
        monkeypatch.setattr(kind, name, property(lambda _, name=name: pytest.fail(f"{name} was read")))
    figure = plot.overview(model)
    figure.canvas.draw()
    assert title_of(figure.axes[-2]) == f"A gap of 0.5 gives {model.n_clusters_} groups"


def test_a_gap_is_charted_also_when_its_groups_are_split_further():
    model = dpc_xp.AdaptiveDensityPeaks(3, max_gap=50).fit(blobs(300)[0])
    titles = [title_of(ax) for ax in plot.overview(model).axes[:2]]
    assert titles == ["3 clusters", "A gap of 50 gives 1 group"]


def test_picking_among_the_rows_that_take_part():
    X = np.vstack([[[np.nan, np.nan]], blobs(300)[0]])
    graph = dpc_xp.decision_graph(X, where=np.isfinite(X[:, 0]))
    picker = plot.pick(graph, show=False)
    assert_array_equal(picker.clusters.labels, graph.cut().labels)
    assert np.nanmin(graph.rho) < picker.ax.lines[0].get_xdata()[0] < np.nanmax(graph.rho)


def test_charts_that_do_not_apply_are_refused():
    X = blobs(300)[0]
    for draw in plot.decision_graph, plot.gamma:
        with pytest.raises(TypeError, match="no density"):
            draw(dpc_xp.gap_clusters(X, 1))
    with pytest.raises(TypeError, match="not the groups of a gap"):
        plot.gaps(dpc_xp.DensityPeaks(3).fit(X))
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("d", [1, 2, 3, 5])
@pytest.mark.parametrize("taking_part", [0, 1, 200])
def test_rows_that_are_left_out_and_results_without_clusters(d, taking_part):
    where = np.arange(300) < taking_part
    X = np.where(where[:, None], blobs(300, d)[0], np.nan)
    for found, result in [
        *((x, x) for x in (dpc_xp.gap_clusters(X, 1, where=where, min_cluster_size=n) for n in (1, 999))),
        *(
            (x.fit(X, where=where).clusters_, x)
            for x in (dpc_xp.DensityPeaks(), dpc_xp.AdaptiveDensityPeaks())
        ),
    ]:
        for scan in (False, True) if d == 3 else (False,):
            figure = plot.overview(result, scan=scan)
            figure.canvas.draw()
            assert f" {len(found.sizes)} cluster" in f" {title_of(figure.axes[0])}"
            pyplot.close(figure)
