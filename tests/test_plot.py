import numpy as np
import pytest
from definition import blobs
from matplotlib import pyplot
from matplotlib.backend_bases import MouseEvent
from numpy.testing import assert_allclose, assert_array_equal

import dpc_xp
from dpc_xp import plot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def centers_in(ax):
    return next(dots for dots in ax.collections if dots.get_gid() == "centers").get_offsets()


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
        assert [text.get_text().strip() for text in ax.texts] == ["0", "1", "2"]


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
