"""The dense space: all pairs of each cloud, in blocks of one shape.

Every cloud has the same number of *slots*, and a column has one entry a slot. Slots that hold no point are masked,
so that no shape depends on a value. `build` fills them from checked rows, and `unchecked` without reading any.
"""
