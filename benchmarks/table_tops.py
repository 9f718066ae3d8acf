"""Objects that touch on a table, as a depth camera sees them: the adaptive method against the best gap.

python benchmarks/table_tops.py
"""

import numpy as np
from measure import table
from sklearn.metrics import adjusted_rand_score

from dpc_xp import AdaptiveDensityPeaks, gap_clusters

SCENES = 30
GAPS = 0.002, 0.003, 0.004, 0.005, 0.007, 0.01, 0.015, 0.02
CAMERA = np.array([0, -0.6, 0.6])


def camera_rays():
    """Those of a 640 × 480 camera with a focal length of 525 pixels, which looks at the origin."""
    across, down = (np.indices((640, 480)).reshape(2, -1) - [[320], [240]]) / 525
    rays = np.column_stack([across, (1 - down) / 2**0.5, (-1 - down) / 2**0.5])
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def through_ball(origin, rays, radius):
    """Return where the rays enter and leave a ball around the origin of their coordinates; in 2-D, a cylinder."""
    square, middle = (rays**2).sum(axis=1), -(rays @ origin)
    with np.errstate(invalid="ignore"):
        half = np.sqrt(middle**2 - square * (origin @ origin - radius**2))
    return (middle - half) / square, (middle + half) / square


def through_slab(origin, rays, half_width):
    with np.errstate(divide="ignore"):
        return np.sort([(side - origin) / rays for side in (-half_width, half_width)], axis=0)


def depth_of_object(rng, rays, place, radius):
    """A ball, a can or a box, which stands on the table within a radius of its place."""
    kind, half_height = rng.integers(3), rng.uniform(0.02, 0.08)
    origin = CAMERA - [*place, half_height if kind else radius]
    if kind == 0:
        spans = [through_ball(origin, rays, radius)]
    elif kind == 1:
        spans = [
            through_ball(origin[:2], rays[:, :2], radius),
            through_slab(origin[2], rays[:, 2], half_height),
        ]
    else:
        spans = list(map(through_slab, origin, rays.T, [0.9 * radius, 0.9 * radius, half_height]))
    enters, leaves = np.array(spans).transpose(1, 0, 2)
    return np.where(enters.max(axis=0) < leaves.min(axis=0), enters.max(axis=0), np.inf)


def scene(seed, rays):
    """Return the points above the table, and their objects. Each object is pushed in until it meets another."""
    rng, placed = np.random.default_rng(seed), []
    for radius in rng.uniform(0.025, 0.055, rng.integers(3, 9)):
        turn = rng.uniform(0, 2 * np.pi)
        way = np.linspace(0, 0.4, 400)[:, None] * [np.cos(turn), np.sin(turn)]
        free = [
            place for place in way if all(np.hypot(*(place - other)) >= radius + r for other, r in placed)
        ]
        placed.append((free[0], radius))
    depths = np.array([depth_of_object(rng, rays, *where) for where in placed])
    seen = np.isfinite(depths.min(axis=0))
    X = CAMERA + rays[seen] * (depths.min(axis=0)[seen] + rng.normal(0, 0.001, seen.sum()))[:, None]
    return X[X[:, 2] > 0.01], depths.argmin(axis=0)[seen][X[:, 2] > 0.01]


def scores(X, truth):
    k = np.count_nonzero(np.bincount(truth) >= 100)
    found = {f"gap of {1000 * gap:g} mm": gap_clusters(X, gap, min_cluster_size=100).labels for gap in GAPS}
    found |= {
        "adaptive": AdaptiveDensityPeaks().fit_predict(X),
        "adaptive, told k": AdaptiveDensityPeaks(k).fit_predict(X),
    }
    return {name: adjusted_rand_score(truth, labels) for name, labels in found.items()}


if __name__ == "__main__":
    rays = camera_rays()
    results = [scores(*scene(seed, rays)) for seed in range(SCENES)]
    print(
        table(
            [
                {"Method": name, "Mean ARI": f"{np.mean([own[name] for own in results]):.2f}"}
                for name in results[0]
            ]
        )
    )
