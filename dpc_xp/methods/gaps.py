"""Groups by a gap: single linkage at one length, which is DBSCAN (Ester et al., KDD 1996) given `min_samples`."""

from ..arrays import Array, asarray, namespace
from ..options import GapOptions
from ..spaces.protocol import Space
from .labels import Partition, best_of_each, largest_first


def groups_by_gap(space: Space, rule: GapOptions) -> Partition:
    """Each group's centre is its first row."""
    core, anchor = find_cores(space, rule)
    root = space.connected(float(rule.max_gap), among=core)  # Steps between cores make the groups.
    is_root = root == space.points
    roots = space.listed(is_root if core is None else is_root & core)
    label = space.reader(root)(space.numbered(roots))
    if anchor is not None:  # The other points join the nearest core.
        label = namespace(label).where(anchor >= 0, space.reader(anchor)(label), asarray(-1, label))
    return largest_first(
        space, label, best_of_each(space, -space.row, label, roots.shape[0]), rule.min_cluster_size
    )


def find_cores(space: Space, rule: GapOptions) -> tuple[Array | None, Array | None]:
    """Mark the points that connect others, and give each point the nearest such within the gap, or −1.

    By default all points connect, however light they are, and both are None.
    """
    if rule.min_samples == 1:
        return None, None
    core = space.is_crowded(float(rule.max_gap), int(rule.min_samples))
    return core, space.nearest_within(float(rule.max_gap), core)
