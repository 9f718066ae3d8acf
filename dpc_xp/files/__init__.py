"""Point files: read one, take its coordinates, and write it back with more columns.

Each format has a module with `read` and, if it is written, `check` and `write`. `_formats` picks it by
extension and imports it on first use. Whatever a user can get wrong raises `ValueError`, `OSError` or,
for a missing library, `ImportError`, with one line that names the file.
"""

from ._axes import DEGREE, METRE, Axis, Unit
from ._choice import choose_columns
from ._formats import check_output, check_table_output, read, write, write_table
from ._names import plain_laz_name
from ._paths import atomic, check_writable, discard_unfinished
from ._point_file import PointFile

__all__ = [
    "DEGREE",
    "METRE",
    "Axis",
    "PointFile",
    "Unit",
    "atomic",
    "check_output",
    "check_table_output",
    "check_writable",
    "choose_columns",
    "discard_unfinished",
    "plain_laz_name",
    "read",
    "write",
    "write_table",
]
