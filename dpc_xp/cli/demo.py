"""A generated cloud to try the command on."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from ..arrays import HostArray
from . import pipeline


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        args.inputs = [Path(folder, "demo.npy")]
        np.save(args.inputs[0], demo_cloud().view([(axis, np.float32) for axis in "xyz"])[:, 0])
        pipeline.run(args)


def demo_cloud(n: int = 1_000_000) -> HostArray:
    """Return seven shapes in 3-D: two linked rings, a helix, and four blobs of unequal size and density."""
    generator = np.random.default_rng(0)
    shape = generator.choice(7, n, p=[0.2, 0.2, 0.25, 0.15, 0.1, 0.07, 0.03])
    turn, flat = generator.uniform(0, 2 * np.pi, n), np.zeros(n)
    cos, sin = 10 * np.cos(turn), 10 * np.sin(turn)
    curves = [
        (cos, sin, flat),
        (cos + 10, flat, sin),
        (6 * np.cos(2 * turn) - 24, 6 * np.sin(2 * turn), 4 * turn - 12),
    ]
    spine = np.array([(0, 0, 0)] * 3 + [(-8, 24, 4), (12, 22, -4), (-4, -22, 0), (16, -18, 6)], float)[shape]
    for number, curve in enumerate(curves):
        spine[shape == number] = np.column_stack(curve)[shape == number]
    width = np.array([0.8, 0.8, 0.8, 2.5, 1.5, 2.0, 0.7])[shape, None]
    return (spine + width * generator.standard_normal((n, 3))).astype(np.float32)
