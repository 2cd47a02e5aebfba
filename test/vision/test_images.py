import array
import json
import os
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmp_ros.errors import InputError
from hmp_ros.vision.headers import claimed_size
from hmp_ros.vision.images import decode_depth, decode_file, decode_image

ROWS, COLUMNS = np.mgrid[:48, :64]
PICTURE = np.dstack([40 + COLUMNS, 90 + ROWS, 230 - COLUMNS - ROWS]).astype(
    np.uint8
)  # smooth, and unlike in each channel
GREY = np.repeat(PICTURE[..., 2:], 3, axis=2)
SYSTEM_PYTHON = "/usr/bin/python3"


def raw(pixels, encoding, padding=0, big_endian=False, **changes):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"), order="C").view(np.uint8)
    rows = np.pad(rows.reshape(len(pixels), -1), ((0, 0), (0, padding)), constant_values=255)
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1], "data": rows.tobytes()}
    return SimpleNamespace(encoding=encoding, is_bigendian=big_endian, **fields | changes)


def packed(pixels, suffix, *options):
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def compressed(text, data):
    return SimpleNamespace(format=text, data=data)


def mosaic(pattern):
    channels = np.reshape(["bgr".index(letter) for letter in pattern], (2, 2))
    return PICTURE[ROWS, COLUMNS, channels[ROWS % 2, COLUMNS % 2]]


def yuv():
    """BT.601, studio range."""
    blue, green, red = PICTURE.transpose(2, 0, 1) / 255
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return np.uint8(np.round([16 + 219 * luma, 128 + 224 * (blue - luma) / 1.772, 128 + 224 * (red - luma) / 1.402]))


def yuv422(luma_first):
    y, u, v = yuv()
    return np.dstack([y, np.where(COLUMNS % 2, v, u)][:: 1 if luma_first else -1])


def planar(v_first):
    y, u, v = yuv()
    return np.vstack([y, np.where(v_first == COLUMNS % 2, u, v)[::2]])


def with_alpha(pixels):
    return np.dstack([pixels, np.full_like(pixels[..., 0], np.iinfo(pixels.dtype).max)])


def widened(pixels, bits):
    return pixels.astype(np.uint16) << (bits - 8)


RAW = [
    *((name, PICTURE, PICTURE) for name in ("bgr8", "8UC3")),
    ("rgb8", PICTURE[..., ::-1], PICTURE),
    *((name, with_alpha(PICTURE), PICTURE) for name in ("bgra8", "8UC4")),
    ("rgba8", with_alpha(PICTURE[..., ::-1]), PICTURE),
    ("bgr16", widened(PICTURE, 16), PICTURE),
    ("rgba16", with_alpha(widened(PICTURE[..., ::-1], 12)), PICTURE),
    *((name, GREY[..., 0], GREY) for name in ("mono8", "8UC1")),
    *(("mono16", widened(GREY[..., 0], bits), GREY) for bits in (10, 12, 14, 16)),
    *((f"bayer_{pattern}8", mosaic(pattern), PICTURE) for pattern in ("rggb", "bggr", "gbrg", "grbg")),
    ("bayer_grbg16", widened(mosaic("grbg"), 12), PICTURE),
    *((name, yuv422(luma_first=False), PICTURE) for name in ("uyvy", "yuv422")),
    *((name, yuv422(luma_first=True), PICTURE) for name in ("yuyv", "yuv422_yuy2")),
    ("nv21", planar(v_first=True), PICTURE),
    ("nv12", planar(v_first=False), PICTURE),
]


def assert_shows(image, expected, tolerance=3):
    assert (image.dtype, image.shape) == (np.uint8, expected.shape)
    assert np.abs(image.astype(int) - expected).max() <= tolerance


@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (7, False), (0, True), (8, True)])
@pytest.mark.parametrize(("encoding", "pixels", "expected"), RAW, ids=[row[0] for row in RAW])
def test_every_encoding_gives_the_picture_of_bgr8(encoding, pixels, expected, padding, big_endian):
    image = decode_image(raw(pixels, encoding, padding, big_endian, height=48))
    assert_shows(image, expected, 3 if encoding[:2] in ("ba", "uy", "yu", "nv") else 0)


def test_nv21_may_count_both_planes_in_its_step():
    assert_shows(decode_image(raw(planar(v_first=True), "nv21", height=48, step=96)), PICTURE)


@pytest.mark.parametrize("holder", [bytes, lambda data: array.array("B", data), lambda data: np.frombuffer(data, "u1")])
def test_data_may_be_any_buffer(holder):
    assert_shows(decode_image(raw(PICTURE, "bgr8", data=holder(PICTURE.tobytes()))), PICTURE, 0)
    assert_shows(decode_image(compressed("png", holder(packed(PICTURE, ".png")))), PICTURE, 0)


def test_cv_bridge_gives_the_same_pictures():
    env = os.environ if "ROS_DISTRO" in os.environ else {}  # the ROS wheels would hide Debian's packages
    if subprocess.run([SYSTEM_PYTHON, "-c", "import cv_bridge"], env=env, capture_output=True).returncode:
        pytest.skip("needs the system's python3-cv-bridge")
    known = ("bgr8", "rgb8", "bgra8", "rgba8", "bgr16", "mono8", "yuv422", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8")
    messages = [raw(pixels, encoding) for encoding, pixels, _ in RAW if encoding in known]
    script = (
        "import cv_bridge, json, sys, types\n"
        "messages = [types.SimpleNamespace(**m | {'data': bytes(m['data'])}) for m in json.load(sys.stdin)]\n"
        "print([cv_bridge.CvBridge().imgmsg_to_cv2(m, 'bgr8').tolist() for m in messages])"
    )
    request = json.dumps([vars(message) | {"data": list(message.data)} for message in messages])
    answer = subprocess.run([SYSTEM_PYTHON, "-c", script], input=request, env=env, text=True, capture_output=True)
    assert answer.returncode == 0, answer.stderr
    for message, expected in zip(messages, json.loads(answer.stdout), strict=True):
        assert_shows(decode_image(message), np.array(expected), 1)


@pytest.mark.parametrize(
    ("text", "pixels", "suffix", "expected"),
    [
        *((text, PICTURE, ".jpg", PICTURE) for text in ("rgb8; jpeg compressed bgr8", "jpeg", "jpg", "", "png")),
        *((text, PICTURE, ".png", PICTURE) for text in ("png", "bgra8; png compressed bgr8")),
        ("bgr8; jpeg compressed rgb8", PICTURE[..., ::-1], ".jpg", PICTURE),
        ("rgb8; tiff compressed ", PICTURE[..., ::-1], ".tiff", PICTURE),
        ("bgr8; tiff compressed ", PICTURE, ".tiff", PICTURE),
        ("rgb16; png compressed bgr16", widened(PICTURE, 16), ".png", PICTURE),
        ("mono16; png compressed ", widened(GREY[..., 0], 12), ".png", GREY),
        ("bayer_rggb8; png compressed ", mosaic("rggb"), ".png", PICTURE),
        ("bayer_rggb8; jpeg compressed mono8", GREY[..., 0], ".jpg", GREY),
        ("png", with_alpha(PICTURE), ".png", PICTURE),
    ],
)
def test_compressed_formats(text, pixels, suffix, expected):
    assert_shows(decode_image(compressed(text, packed(pixels, suffix))), expected, 4)


@pytest.mark.parametrize(
    "options",
    [
        *((suffix,) for suffix in (".jpg", ".png", ".bmp", ".tiff", ".webp")),
        (".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        (".webp", cv2.IMWRITE_WEBP_QUALITY, 95),
    ],
)
def test_files_state_their_size(options):
    assert claimed_size(packed(PICTURE, *options)) == (64, 48)
    assert_shows(decode_file(packed(PICTURE, *options)), PICTURE, 8)


def test_a_webcams_jpeg_may_have_padding_and_stray_bytes():
    data = packed(PICTURE, ".jpg")
    assert_shows(decode_image(compressed("jpeg", data[:20] + b"\0\0\xff" + data[20:] + bytes(999))), PICTURE, 4)


def test_exif_turns_a_photo_but_not_a_cameras_message():
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 274, 3, 1, 6, 0)
    data = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + packed(PICTURE, ".jpg")[2:]
    assert decode_file(data).shape == (64, 48, 3)
    assert decode_image(compressed("jpeg", data)).shape == (48, 64, 3)  # as its camera_info describes it


JPEG, PNG = packed(PICTURE, ".jpg"), packed(PICTURE, ".png")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(PICTURE, "bgr8", step=191), "step of 191 bytes, but a row needs 192"),
        (raw(PICTURE, "bgr8", data=bytes(100)), "100 bytes of data, but needs 9216"),
        (raw(PICTURE, "bgr8", width=0, height=0, data=b""), r"empty \(0x0\)"),
        (raw(PICTURE, "bgr8", width=10**5, height=10**5), "limit is 64 megapixels"),
        (raw(PICTURE, "bgr9"), "Unknown image encoding 'bgr9'. Did you mean 'bgr8'"),
        (raw(yuv422(True)[:, :63], "yuyv"), "odd size"),
        (raw(GREY[..., 0], "nv21"), "3072 bytes of data, but needs 4608"),
        (compressed("jpeg", JPEG[:-40]), "cut off"),
        (compressed("jpeg", JPEG[:100]), "cut off"),
        (compressed("png", PNG[:-200]), "cut off"),
        (compressed("jpeg", b""), "not JPEG"),
        (compressed("h264", b"\0\0\0\1gd"), "not JPEG"),
        (compressed("16UC1; compressedDepth png", bytes(12) + PNG), "carries depth"),
    ],
)
def test_a_broken_message_names_its_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(message)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from([".jpg", ".png", ".tiff", ".bmp", ".webp"]), st.integers(0, 10**4), st.binary(max_size=4))
def test_damage_gives_a_picture_or_an_input_error(suffix, position, junk):
    data = packed(PICTURE[:8, :8], suffix)
    position %= len(data)
    try:
        image = decode_file(data[:position] + junk + data[position + len(junk) :] * bool(junk))
    except InputError:
        return
    assert (image.dtype, image.shape[2]) == (np.uint8, 3)


def test_images_that_claim_to_be_huge_are_refused_within_a_memory_cap(tmp_path):
    header = b"IHDR" + struct.pack(">II", 30000, 30000) + PNG[24:29]
    frame, bmp = JPEG.index(b"\xff\xc0") + 5, packed(PICTURE, ".bmp")
    claims = [
        PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:],
        JPEG[:frame] + struct.pack(">HH", 30000, 30000) + JPEG[frame + 4 :],
        bmp[:18] + struct.pack("<ii", 30000, -30000) + bmp[26:],
    ]
    script = (
        "import ast, re, resource, sys; from hmp_ros.vision.images import decode_file\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 10**8,) * 2)\n"
        "for data in ast.literal_eval(sys.stdin.read()):\n"
        "    try: decode_file(data)\n"
        "    except ValueError as error: print(error)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=repr(claims), text=True, capture_output=True, timeout=120
    )
    assert done.stdout.count("The image is 30000x30000; the limit is 64 megapixels") == 3, done.stderr


def tiled_tiff(tile_px, width_type=4):
    tags = {256: 16, 257: 16, 258: 8, 259: 32773, 262: 1, 277: 1, 322: tile_px, 323: tile_px, 324: 8, 325: 258}
    entries = (struct.pack("<HHII", tag, width_type if tag == 256 else 4, 1, value) for tag, value in tags.items())
    tile = (b"\x7f" + bytes(128)) * 2
    return b"II*\0" + struct.pack("<I", 266) + tile + struct.pack("<H", len(tags)) + b"".join(entries) + bytes(4)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(PNG[:33] + struct.pack(">I", 2**30) + PNG[37:], id="a chunk of a gigabyte"),
        pytest.param(PNG[:-12] + struct.pack(">I", 2**30) + PNG[-8:], id="an end of a gigabyte"),
        pytest.param(b"RIFF\xff\0\0\0WEBP" + packed(PICTURE, ".webp")[20:], id="a WebP stream outside its chunk"),
        pytest.param(tiled_tiff(16000), id="a tile of a gigabyte"),
        pytest.param(tiled_tiff(16, width_type=16), id="a width that is stored elsewhere"),
    ],
)
def test_an_image_that_may_hide_huge_parts_never_reaches_the_decoder(data):
    assert decode_file(tiled_tiff(16)).shape == (16, 16, 3)
    with pytest.raises(InputError, match="damaged"):
        claimed_size(data)


MILLIMETRES = np.uint16([[0, 0, 1000, 1001], [65535, 0, 300, 0]])
METRES = np.float32([[np.nan, np.inf, 1.5, 0.25], [-np.inf, 0, 8, 2]])


def rvl(depth):
    numbers, previous = [], 0
    for run in np.split(depth.ravel(), np.flatnonzero(np.diff(np.int8(depth.ravel() == 0)) == 1) + 1):
        values = run[run > 0].tolist()
        numbers += [len(run) - len(values), len(values)]
        for value in values:
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    nibbles = ""
    for number in numbers:
        *lower, highest = (int(digit) for digit in f"{number:o}"[::-1])
        nibbles += "".join(f"{digit + 8:x}" for digit in lower) + str(highest)
    words = [int(nibbles[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(nibbles), 8)]
    return struct.pack(f"<{len(words) + 2}I", *depth.shape[::-1], *words)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (raw(MILLIMETRES, "16UC1"), MILLIMETRES),
        (raw(MILLIMETRES, "mono16", padding=3, big_endian=True), MILLIMETRES),
        (raw(METRES, "32FC1", padding=2), METRES),
        (raw(METRES, "32FC1", big_endian=True), METRES),
        (raw(METRES.astype(float), "64FC1"), METRES),
        (compressed("16UC1; compressedDepth png", bytes(12) + packed(MILLIMETRES, ".png")), MILLIMETRES),
        (compressed("16UC1; compressedDepth", bytes(12) + packed(MILLIMETRES, ".png")), MILLIMETRES),
        (compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(MILLIMETRES)), MILLIMETRES),
        (compressed("16UC1; png compressed ", packed(MILLIMETRES, ".png")), MILLIMETRES),
    ],
)
def test_depth_keeps_its_units_and_its_unknowns(message, expected):
    depth = decode_depth(message)
    assert depth.dtype == expected.dtype
    np.testing.assert_array_equal(depth, expected)


def test_compressed_metres_are_stored_as_inverse_depth():
    scale, offset = 10100.0, -1009.0
    inverse = np.uint16([[0, scale / 2 + offset, scale / 0.5 + offset]])
    data = struct.pack("<iff", 0, scale, offset) + packed(inverse, ".png")
    np.testing.assert_allclose(decode_depth(compressed("32FC1; compressedDepth png", data)), [[np.nan, 2, 0.5]])


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.integers(8, 200), st.binary(max_size=8))
def test_damaged_rvl_gives_depth_or_an_input_error(position, junk):
    data = rvl(PICTURE[:8, :8, 0].astype(np.uint16) % 5 * 999)
    damaged = data[:position] + junk + data[position + len(junk) :] * bool(junk)
    with suppress(InputError):
        assert decode_depth(compressed("16UC1; compressedDepth rvl", bytes(12) + damaged)).shape == (8, 8)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(PICTURE, "rgb8"), "must be 16UC1"),
        (compressed("16UC1; jpeg compressed mono8", packed(GREY[..., 0], ".jpg")), "one 16-bit channel"),
        (compressed("16UC1; compressedDepth png", b""), "not JPEG, PNG"),
        (compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(MILLIMETRES)[:-8]), "cut off"),
        (compressed("16UC1; compressedDepth rvl", bytes(12) + struct.pack("<II", 4, 2) + b"\x77" * 8), "damaged"),
        (compressed("16UC1; compressedDepth rvl", bytes(12) + struct.pack("<II", 2**31, 2**31)), "the limit"),
    ],
)
def test_broken_depth_names_its_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth(message)
