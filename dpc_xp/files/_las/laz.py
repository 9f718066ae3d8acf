"""The compression of points, through lazrs. A *recipe* is the record that tells how they were compressed."""

import io
import struct
from itertools import accumulate
from pathlib import Path

import laspy
import lazrs
import numpy as np

from .._errors import FileError, truncated, uncounted
from .._point_file import Array

RECORD = b"laszip encoded", 22204

_IN_ONE_PIECE, _IN_LAYERS = 1, 3  # Kinds of compressor. All but the first store chunks of points.
_ITEMS_AT = 34  # From this byte on, a recipe lists the items of a point: a type, a size and a version each.
_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}  # By type of item. Extra bytes have one each.
_BYTES_PER_STEP = 2**26


def decompress(path: Path, content: bytes, start: int, recipes: list[bytes], shape: tuple[int, int]) -> Array:
    """The points from byte `start` on, one row of bytes each."""
    count, point_size = shape
    if not recipes or lazrs.LazVlr(recipes[0]).item_size() != point_size:
        raise FileError(path, "lacks a LASzip record that fits its points; export or copy it again")
    if not count:
        return np.empty(shape, np.uint8)
    chunks = _chunk_sizes(path, content, start, recipes[0], count)
    stream = io.BytesIO(content)
    stream.seek(start)
    # Threads take whole chunks, however large the file says that those are.
    in_parallel = bool(chunks) and max(chunks) * point_size <= _BYTES_PER_STEP
    decoder = (lazrs.ParLasZipDecompressor if in_parallel else lazrs.LasZipDecompressor)(stream, recipes[0])
    points = np.empty(shape, np.uint8)  # Memory is only taken as it is filled.
    step = _BYTES_PER_STEP // point_size
    for first in range(0, count, step):
        decoder.decompress_many(points[first : first + step].reshape(-1))
    return points


def _chunk_sizes(path: Path, content: bytes, start: int, recipe: bytes, count: int) -> list[int]:
    """The most points that each chunk holds, checked against `count`. Empty if the file does not say."""
    (compressor,), layout = struct.unpack_from("<H", recipe), lazrs.LazVlr(recipe)
    (table_at,) = struct.unpack_from("<q", content, start)
    if table_at == -1:  # A writer that could not seek gives the place at the end.
        (table_at,) = struct.unpack("<q", content[-8:])
    if compressor == _IN_ONE_PIECE or table_at <= start:
        return []
    # Every chunk starts with one uncompressed point.
    stated_chunks = int.from_bytes(content[table_at + 4 : table_at + 8], "little")
    if table_at + 8 > len(content) or (stated_chunks - 1) * layout.item_size() > table_at - start:
        raise truncated(path, f"{count:,} points")
    stream = io.BytesIO(content)
    stream.seek(start)
    table = lazrs.read_chunk_table(stream, layout)
    bounds = list(accumulate((length for _, length in table), initial=start + 8))
    if bounds[-1] > table_at:
        raise truncated(path, f"{count:,} points")
    chunks = [
        (size, memoryview(content)[at + layout.item_size() : at + length])
        for (size, length), at in zip(table, bounds, strict=False)
        if length > layout.item_size()  # Some writers end with an empty chunk.
    ]
    sizes = [size for size, _ in chunks]
    fewest = most = sum(sizes)
    if compressor == _IN_LAYERS:
        fewest = most = sum(_layered_count(path, chunk, recipe) for _, chunk in chunks)
    elif chunks and not layout.uses_variable_size_chunks():
        fewest -= sizes[-1] - 1  # The last chunk need not be full.
    if count > most:
        raise truncated(path, f"{count:,} points")
    if count < fewest:
        raise uncounted(path, f"{count:,} points")
    return sizes


def _layered_count(path: Path, chunk: memoryview, recipe: bytes) -> int:
    """After its first point, a chunk states its number of points and the length of each layer."""
    items = struct.iter_unpack("<3H", recipe[_ITEMS_AT:])
    layers = sum(_LAYERS.get(kind, size) for kind, size, _ in items)
    count, *lengths = struct.unpack_from(f"<{1 + layers}I", chunk)
    if sum(lengths) > len(chunk):
        raise FileError(path, "has a damaged chunk of points; export or copy it again")
    return int(count)


def recipe_for(point_format: int, point_size: int) -> bytes:
    extra_bytes = point_size - laspy.PointFormat(point_format).size
    recipe = bytes(lazrs.LazVlr.new_for_compression(point_format, extra_bytes).record_data())
    # lazrs calls its wave packets of formats 4 and 5 version 2, but LASzip knows only version 1.
    return recipe.replace(struct.pack("<3H", 9, 29, 2), struct.pack("<3H", 9, 29, 1))


def compress(points: Array, recipe: bytes, start: int) -> memoryview:
    """The bytes to write at byte `start`. lazrs would hide why writing to a file fails, so it gets none."""
    stream = io.BytesIO()
    stream.seek(start)
    encoder = lazrs.ParLasZipCompressor(stream, lazrs.LazVlr(recipe))
    step = _BYTES_PER_STEP // points.shape[1]
    for first in range(0, len(points), step):
        encoder.compress_many(points[first : first + step].reshape(-1))
    encoder.done()
    return stream.getbuffer()[start:]
