"""Pictures of a clustering, with matplotlib. They take results on any device, and only draw what shows."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError('Plots need matplotlib: in a clone of dpc_xp, run pip install ".[cli]"') from error

from .charts import decision_graph, gamma, merge_tree, sweep
from .figures import check_picture_format, overview, save_overview
from .gap_chart import gaps
from .picker import Picker, pick
from .scans import scan
from .scatter import clusters

__all__ = [
    "Picker",
    "check_picture_format",
    "clusters",
    "decision_graph",
    "gamma",
    "gaps",
    "merge_tree",
    "overview",
    "pick",
    "save_overview",
    "scan",
    "sweep",
]
