"""Point files: read one, take its coordinates, and write it back with more columns.

Each format has a module with `read`, `check` and `write`, which `_formats` picks by extension and
imports on first use. Whatever a user can get wrong raises `ValueError`, `OSError` or, for a missing
library, `ImportError`, with one line that names the file.
"""

from ._formats import check_output, check_table_output, read, write, write_table
from ._paths import atomic, check_writable
from ._point_file import PointFile

__all__ = [
    "PointFile",
    "atomic",
    "check_output",
    "check_table_output",
    "check_writable",
    "read",
    "write",
    "write_table",
]
