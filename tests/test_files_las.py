"""LAS to LAS: whatever the input holds is kept or refused, and no false count is believed."""

import struct
import tracemalloc
from pathlib import Path

import laspy
import numpy as np
import pytest
from files_support import CLOUD, geo_keys, las_of, patch, replace_bytes
from laspy import ExtraBytesParams
from laspy.vlrs.vlrlist import VLRList
from numpy.testing import assert_allclose, assert_array_equal

from dpc_xp import files

LABEL = np.arange(300) - 1
SMALL = np.arange(300) % 200
WAVES = bytes(range(200))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labelled(name="in.las", output="out.las"):
    source = files.read(name)
    files.check_output(output, source)
    files.write(output, source, {"label": LABEL}, [])
    return Path(output).read_bytes()


def descriptor(name, type_number, options=0):
    return struct.pack("<2xBB32s156x", type_number, options, name)


def save_with_extra_bytes(vlrs=(), evlrs=()):
    """A file with three extra bytes, which hold SMALL, 7 and 9, described by these records."""
    las = las_of(
        extra=[ExtraBytesParams("three", "3u1")], three=np.column_stack([SMALL, [7] * 300, [9] * 300])
    )
    las.vlrs.extend(laspy.VLR("LASF_Spec", 4, record_data=data) for data in vlrs)
    las.evlrs = VLRList(laspy.VLR("LASF_Spec", 4, record_data=data) for data in evlrs)
    las.write("in.las")
    patch("in.las", 375 + 2, "16s", b"unrelated")  # The owner of laspy's own description.


@pytest.mark.parametrize("output", ["out.las", "out.laz"])
@pytest.mark.parametrize("point_format", range(11))
def test_every_point_format_keeps_its_bytes_in_version_1_4(point_format, output):
    version = "1.2" if point_format < 4 else "1.3" if point_format < 6 else "1.4"
    las = las_of(version=version, point_format=point_format)
    stored = las.points.array.view(np.uint8).reshape(300, -1)
    stored[:, 16:] = np.random.default_rng(0).integers(0, 256, stored[:, 16:].shape)
    las.return_number = SMALL % 3 + 1
    las.write("in.las")
    written = labelled(output=output)
    after = laspy.read(output)
    assert (after.header.version, after.point_format.id) == ("1.4", point_format)
    assert_array_equal(after.points.array.view(np.uint8).reshape(300, -1)[:, : stored.shape[1]], stored)
    assert_array_equal(after.label, LABEL)
    assert_allclose([after.header.mins, after.header.maxs], [after.xyz.min(axis=0), after.xyz.max(axis=0)])
    assert_array_equal(after.header.number_of_points_by_return[:3], np.bincount(SMALL % 3))
    assert struct.unpack_from("<I", written, 107)[0] == (300 if point_format < 6 else 0)  # For older readers.


def test_compressed_wave_packets_are_of_the_version_that_laszip_reads():
    las_of(version="1.3", point_format=4).write("in.las")
    assert struct.pack("<3H", 9, 29, 1) in labelled(output="out.laz")[:1000]


def test_records_keep_their_bytes():
    las, keys = las_of(), geo_keys({1024: 1, 3072: 32610}, spare=1)
    lookup = laspy.VLR("LASF_Spec", 0, "Classes", struct.pack("<B15s", 3, b"low-veg. (<1m)"))
    las.vlrs.extend([keys, lookup])
    las.evlrs = VLRList([laspy.VLR("mine", 1, "Hohe", b"kept")])
    las.header.extra_vlr_bytes = b"between"
    las.write("in.las")
    replace_bytes("in.las", b"Hohe", "Höhe".encode("latin-1"))
    before, after = Path("in.las").read_bytes(), labelled(output="out.laz")
    vlrs = before[375 : before.index(b"between")]
    assert keys.record_data in vlrs
    assert after[375:].startswith(vlrs)
    assert b"between" in after
    assert after[struct.unpack_from("<Q", after, 235)[0] :] == before[-64:]


@pytest.mark.parametrize(
    ("records", "stated", "expected"),
    [("keys", True, False), ("wkt", False, True), ("keys wkt", True, False)],
)
def test_the_header_points_readers_of_1_4_to_the_coordinate_system(records, stated, expected):
    las = las_of(version="1.2", point_format=1, crs=32610 if "keys" in records else None)
    if "wkt" in records:
        las.vlrs.append(laspy.VLR("LASF_Projection", 2112, record_data=b'LOCAL_CS["mine"]\0'))
    las.header.global_encoding.wkt = stated  # Before 1.4, the bit means nothing.
    las.write("in.las")
    labelled()
    assert laspy.read("out.las").header.global_encoding.wkt == expected


@pytest.mark.parametrize("output", ["out.las", "out.laz"])
@pytest.mark.parametrize(("version", "owner"), [("1.3", "LAS_Spec"), ("1.3", "other"), ("1.4", "LASF_Spec")])
def test_the_header_points_to_the_waveforms(version, owner, output):
    las = las_of(version=version, point_format=4)
    las.header.global_encoding.waveform_data_packets_internal = True
    if version == "1.4":
        las.evlrs = VLRList([laspy.VLR("mine", 1, record_data=b"first"), laspy.VLR(owner, 65535, "", WAVES)])
    las.write("in.las")
    if version == "1.3":  # With a length of 0, as some writers leave it.
        with open("in.las", "ab") as file:
            file.write(struct.pack("<2x16sHQ32x", owner.encode(), 65535, 0) + WAVES)
    patch("in.las", 227, "<Q", Path("in.las").stat().st_size - 60 - len(WAVES))
    written = labelled(output=output)
    assert written[struct.unpack_from("<Q", written, 227)[0] + 60 :] == WAVES
    assert laspy.read(output).evlrs[-1].record_data == WAVES


def test_waveforms_in_another_file_must_follow_the_new_name():
    las = las_of(point_format=9)
    las.header.global_encoding.waveform_data_packets_external = True
    las.write("in.las")
    Path("in.wdp").write_bytes(WAVES)
    with pytest.raises(ValueError, match=r"waveforms in in\.wdp.*copy or link that file to out\.wdp"):
        files.check_output("out.las", files.read("in.las"))
    Path("out.wdp").write_bytes(WAVES)
    labelled()
    assert laspy.read("out.las").header.global_encoding.waveform_data_packets_external


@pytest.mark.parametrize("point_format", [9, 10])
def test_wave_packets_of_several_channels_are_not_compressed(point_format):
    las_of(point_format=point_format, scanner_channel=SMALL % 2, wavepacket_offset=SMALL).write("in.las")
    with pytest.raises(ValueError, match=r"wave packets.*write \.las"):
        files.check_output("out.laz", files.read("in.las"))
    labelled()
    assert_array_equal(laspy.read("out.las").wavepacket_offset, SMALL)


A, BC = descriptor(b"a", 1), descriptor(b"b", 1) + descriptor(b"c", 1)


@pytest.mark.parametrize(
    ("vlrs", "evlrs", "names"),
    [
        ([A, BC], [], ["a", "b", "c"]),
        ([], [A + BC], ["a", "b", "c"]),
        ([A], [BC], ["a", "b", "c"]),
        ([A + BC, A + BC], [], ["a", "b", "c"]),
        ([A], [], ["a", "ExtraBytes_1", "ExtraBytes_2"]),
        ([], [], ["ExtraBytes_1", "ExtraBytes_2", "ExtraBytes_3"]),
        ([descriptor(b"too long", 10)], [], ["ExtraBytes_1", "ExtraBytes_2", "ExtraBytes_3"]),
    ],
    ids=["two records", "an EVLR", "both", "repeated", "some undescribed", "all undescribed", "mismatch"],
)
def test_extra_bytes_however_they_are_described(vlrs, evlrs, names):
    save_with_extra_bytes(vlrs, evlrs)
    source = files.read("in.las")
    assert list(source.columns)[-3:] == names
    labelled()
    after, again = laspy.read("out.las"), files.read("out.las")
    assert_array_equal(after.label, LABEL)
    assert len(after.vlrs.get_by_id("LASF_Spec", [4])) == 1
    assert list(again.columns)[-4:] == [*names, "label"]
    assert_array_equal(again.numbers(names).T, [SMALL, [7] * 300, [9] * 300])


def test_many_undescribed_bytes():
    las_of(extra=[ExtraBytesParams(f"n{at}", "3f8") for at in range(12)], n11=CLOUD).write("in.las")
    patch("in.las", 375 + 2, "16s", b"unrelated")
    labelled(output="out.laz")
    after = laspy.read("out.laz")
    assert_array_equal(after.label, LABEL)
    assert after.points.array[-1].tobytes()[-32:-8] == CLOUD[-1].tobytes()


def test_descriptors_keep_their_bytes_whatever_they_are_called():
    latin = descriptor(b"H\xf6he", 1)[:-32] + b"\xfcber Grund".ljust(32, b"\0")
    save_with_extra_bytes([descriptor(b"intensity", 1) + latin])
    source = files.read("in.las")
    assert_array_equal(source.numbers(["intensity", "intensity_1"]).T, [[0] * 300, SMALL])
    assert descriptor(b"intensity", 1) + latin in labelled()


def test_names_for_which_pdal_would_refuse_the_file_are_changed():
    save_with_extra_bytes([descriptor(b"2nd", 1) + descriptor(b"where", 1) + descriptor(b"echo [dB]", 1)])
    labelled()
    names = list(laspy.read("out.las").point_format.extra_dimension_names)
    assert names == ["column_2nd", "column_where", "echo [dB]", "label"]


def test_output_that_is_not_copc_is_not_called_so():
    las_of().write("in.las")
    with pytest.raises(ValueError, match=r"plain LAZ.*use out\.laz"):
        files.check_output("out.COPC.laz", files.read("in.las"))


@pytest.mark.parametrize("name", ["in.las", "in.laz"])
@pytest.mark.parametrize(
    ("at", "layout", "value", "message"),
    [
        (247, "<Q", 50_000_000, "ends sooner"),
        (247, "<Q", 2**63, "ends sooner"),
        (247, "<Q", 301, "ends sooner"),
        (247, "<Q", 200, "holds more"),
        (100, "<I", 4_000_000_000, "ends sooner"),
        (243, "<I", 4_000_000_000, "ends sooner"),
        (96, "<I", 4_000_000_000, "ends sooner"),
    ],
)
def test_false_counts_are_refused_at_no_cost(name, at, layout, value, message):
    las_of().write(name)
    files.read(name)  # Imports take memory too.
    patch(name, at, layout, value)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            files.read(name)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_false_count_of_compressed_chunks():
    las_of().write("in.laz")
    content = Path("in.laz").read_bytes()
    (table_at,) = struct.unpack_from("<q", content, struct.unpack_from("<I", content, 96)[0])
    patch("in.laz", table_at + 4, "<I", 4_000_000_000)
    with pytest.raises(ValueError, match="ends sooner"):
        files.read("in.laz")


def test_false_length_within_a_chunk():
    las_of().write("in.laz")
    (points_at,) = struct.unpack_from("<I", Path("in.laz").read_bytes(), 96)
    patch("in.laz", points_at + 8 + 30 + 4, "<I", 4_000_000_000)  # After the first point and the count.
    with pytest.raises(ValueError, match="damaged chunk"):
        files.read("in.laz")


@pytest.mark.parametrize("point_format", [1, 6])
@pytest.mark.parametrize("count", [50_000, 100_001])
def test_several_chunks(point_format, count, monkeypatch):
    monkeypatch.setattr("dpc_xp.files._las.laz._BYTES_PER_STEP", 2_000_000)  # Steps end within chunks.
    points = np.random.default_rng(0).random((count, 3))
    las_of(points, point_format=point_format).write("in.laz")
    source = files.read("in.laz")
    assert_allclose(source.numbers("xyz"), points, atol=1e-4)
    files.write("out.laz", source, {"label": np.arange(count)}, [])
    assert_array_equal(laspy.read("out.laz").label, np.arange(count))
