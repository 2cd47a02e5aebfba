"""Two boxes that walk across a textured wall, stored in each form that `hmp` reads."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from detection_messages import make_detection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from hmp_ros.messages.tracks import image_message
from hmp_ros.messages.types import COMPRESSED_IMAGE, DETECTIONS, IMAGE, make, make_header, serialize, typestore
from hmp_ros.offline.reading.bag import Bag
from hmp_ros.offline.reading.opening import open_recording
from hmp_ros.offline.reading.source import Source

WIDTH, HEIGHT, LENGTH, RATE_HZ, START_S = 160, 120, 20, 8, 1_700_000_000
OPTICAL = "camera_optical_frame"
_WALL = cv2.resize(np.random.default_rng(0).integers(60, 200, (15, 20, 3), np.uint8), (WIDTH, HEIGHT))
_COLOURS = (30, 30, 220), (220, 60, 30)


def boxes(index):
    """Left, top, width, height."""
    step = 2 * (index % 50)
    return [(10 + step, 8, 20, 40), (130 - step, 70, 20, 40)]


def image(index):
    picture = _WALL.copy()
    for (left, top, width, height), colour in zip(boxes(index), _COLOURS, strict=True):
        picture[top : top + height, left : left + width] = colour
    return picture


def table(row, length=LENGTH):
    """MOTChallenge text, from a template for one row."""
    rows = ((index + 1, person, box) for index in range(length) for person, box in enumerate(boxes(index), 1))
    return "".join(row.format(frame=n, id=person, box=",".join(map(str, box))) + "\n" for n, person, box in rows)


def write_sequence(folder, length=LENGTH, with_images=True):
    for name in ["det", "gt"] + ["img1"] * with_images:
        (folder / name).mkdir(parents=True)
    for index in range(length * with_images):
        cv2.imwrite(str(folder / f"img1/{index + 1:06}.png"), image(index))
    (folder / "det/det.txt").write_text(table("{frame},-1,{box},0.9,-1,-1,-1", length))
    (folder / "gt/gt.txt").write_text(table("{frame},{id},{box},1,1,1", length))
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nframeRate={RATE_HZ}\nseqLength={length}\nimWidth={WIDTH}\nimHeight={HEIGHT}\n"
    )
    return folder


def write_video(path, stamps=None, codec="libx264rgb", rotation=0, mirrored=False, pixel_shape=1, **options):
    """Lossless, with the default codec."""
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "cafe au lait"
        stream = container.add_stream(codec, RATE_HZ, options={"crf": "0"} if codec == "libx264rgb" else options)
        stream.codec_context.width, stream.codec_context.height = round(WIDTH / pixel_shape), HEIGHT
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        stream.codec_context.pix_fmt = {"libx264rgb": "rgb24", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        tick_s = stream.codec_context.time_base = Fraction(1, 1000 if stamps else RATE_HZ)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for index in range(len(stamps) if stamps else LENGTH):
            frame = av.VideoFrame.from_ndarray(image(index), "bgr24")
            frame.pts, frame.time_base = round(stamps[index] * 1000) if stamps else index, tick_s
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def time_s(index):
    return START_S + index / RATE_HZ


def header(index, frame_id=OPTICAL):
    sec, nanosec = divmod(index * 10**9 // RATE_HZ, 10**9)
    stamp = make("builtin_interfaces/msg/Time", sec=START_S + sec, nanosec=nanosec)
    return make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def detections(index, at, label="person", ids=("", "")):
    found = [
        make_detection(at, [left + width / 2, top + height / 2, float(width), float(height)], label, 0.9, identity)
        for (left, top, width, height), identity in zip(boxes(index), ids, strict=True)
    ]
    return make(DETECTIONS, header=at, detections=found)


def png(picture, at):
    return make(COMPRESSED_IMAGE, header=at, format="png", data=cv2.imencode(".png", picture)[1].ravel())


def messages(length=LENGTH, camera="/camera", encode=image_message, stamp=header, delay_s=0.05):
    """(topic, when it was recorded, message), for each image and its detections."""
    for index in range(length):
        at = stamp(index)
        picture = encode(image(index), at)
        yield f"{camera}/image{'/compressed' * (picture.__msgtype__ != IMAGE)}", time_s(index), picture
        yield f"{camera}/detections", time_s(index) + delay_s, detections(index, at)


def camera_info(index, frame_id=OPTICAL):
    k = np.array([100.0, 0, WIDTH / 2, 0, 100, HEIGHT / 2, 0, 0, 1])
    p = np.column_stack([k.reshape(3, 3), np.zeros(3)]).ravel()
    fields = {"width": WIDTH, "height": HEIGHT, "k": k, "p": p, "r": np.eye(3).ravel(), "d": np.zeros(5)}
    return make("sensor_msgs/msg/CameraInfo", header=header(index, frame_id), distortion_model="plumb_bob", **fields)


def depth(index, encoding="16UC1"):
    """The two stand 3 m and 4 m away, and the wall 9 m."""
    metres = np.full((HEIGHT, WIDTH), 9.0)
    for (left, top, width, height), distance_m in zip(boxes(index), (3, 4), strict=True):
        metres[top : top + height, left : left + width] = distance_m
    values = (1000 * metres).astype("<u2") if encoding == "16UC1" else metres.astype("<f4")
    layout = {"height": HEIGHT, "width": WIDTH, "step": values.strides[0], "encoding": encoding}
    return make(IMAGE, header=header(index), data=values.ravel().view(np.uint8), **layout)


def transform(parent, child, stamp_s, shift=(0.0, 0.0, 0.0), turn=(0.0, 0.0, 0.0, 1.0)):
    pose = make(
        "geometry_msgs/msg/Transform",
        translation=make("geometry_msgs/msg/Vector3", **dict(zip("xyz", shift, strict=True))),
        rotation=make("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", turn, strict=True))),
    )
    fields = {"header": make_header(stamp_s, parent), "child_frame_id": child, "transform": pose}
    return make("tf2_msgs/msg/TFMessage", transforms=[make("geometry_msgs/msg/TransformStamped", **fields)])


def write_bag(folder, entries, storage="MCAP", compression="NONE", in_order=False):
    """An entry's message may be (type, bytes)."""
    bag, connections = Writer(folder, version=8, storage_plugin=StoragePlugin[storage]), {}
    bag.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with bag:
        for topic, recorded_s, message in entries if in_order else sorted(entries, key=lambda entry: entry[1]):
            kind, data = message if isinstance(message, tuple) else (message.__msgtype__, serialize(message))
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=typestore())
            bag.write(connections[topic], round(recorded_s * 1e9), data)
    return folder


def read_topic(path, topic):
    bag = Bag(Path(path))
    found = list(map(bag.decode, bag.records(topic)))
    bag.close()
    return found


def read_frames(path, **choices):
    return list(open_recording(Source(Path(path), **choices)).frames())


def frames_of(text):
    return sorted({int(line.partition(",")[0]) for line in text.splitlines()})
