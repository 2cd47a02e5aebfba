"""Bag files without an index, as a power cut leaves them. Each is read from its start, as far as it goes."""

import bz2
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lz4.frame import LZ4FrameDecompressor
from rosbags.rosbag1.reader import Header, ReaderError, RecordType
from rosbags.typesys.msg import normalize_msgtype

from hmp_ros.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["MAX_RECORD_BYTES", "Channel", "Record", "scan", "zstd"]

MAX_RECORD_BYTES = 2**30
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 3, 4, 5, 6
_DAMAGE = (EOFError, KeyError, OSError, RuntimeError, ValueError, ReaderError, sqlite3.DatabaseError, zstd.ZstdError)


class Channel(NamedTuple):
    topic: str
    type: str
    definition: str  # as in a .msg file; empty where the bag has none


class Record(NamedTuple):
    channel: Channel
    recorded_ns: int
    data: bytes


def scan(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        start = file.read(16)
        if start.startswith(b"\x89MCAP0\r\n"):
            file.seek(8)
            records = _mcap_records(file, {}, {})
        elif start.startswith(b"#ROSBAG V2.0\n"):
            file.seek(13)
            records = _ros1_records(file, {})
        elif start == b"SQLite format 3\0":
            records = _sqlite_records(path)
        elif start.strip(b"\0"):
            raise InputError(f"{path} is not an MCAP, sqlite3 or ROS 1 bag file")
        else:
            return  # the recorder had only just created it
        with suppress(*_DAMAGE):
            yield from records


def _take(file: BinaryIO, size: int) -> bytes:
    if not 0 <= size <= MAX_RECORD_BYTES or len(data := file.read(size)) < size:
        raise EOFError
    return data


def _unpack(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, _take(file, struct.calcsize(layout)))


def _sized(file: BinaryIO) -> bytes:
    return _take(file, *_unpack(file, "<I"))


def _inflated(file: BinaryIO, size: int, compression: str) -> tuple[BytesIO, int]:
    """A chunk's content, even if it is cut short, and that content's length."""
    content = _DECOMPRESSORS[compression]().decompress(file.read(min(size, MAX_RECORD_BYTES)), MAX_RECORD_BYTES)
    return BytesIO(content), len(content)


def _mcap_records(
    file: BinaryIO, schemas: dict[int, tuple[str, str]], channels: dict[int, Channel], end: int | None = None
) -> Iterator[Record]:
    while file.tell() != end:
        kind, size = _unpack(file, "<BQ")
        if not kind or (kind == _MCAP_CHUNK and end is not None):
            raise EOFError  # the file system kept the length and lost the content, or a chunk holds a chunk
        if kind == _MCAP_CHUNK:
            _take(file, 28)
            compression, (size,) = _sized(file).decode(), _unpack(file, "<Q")
            if compression:  # otherwise the chunk's records simply follow
                chunk, length = _inflated(file, size, compression)
                yield from _mcap_records(chunk, schemas, channels, length)
            continue
        body = BytesIO(_take(file, size))
        if kind == _MCAP_SCHEMA:
            (key,), name, encoding, text = _unpack(body, "<H"), _sized(body), _sized(body), _sized(body)
            schemas[key] = name.decode(), text.decode() if encoding == b"ros2msg" else ""
        elif kind == _MCAP_CHANNEL:
            key, schema = _unpack(body, "<HH")
            channels[key] = Channel(_sized(body).decode(), *schemas.get(schema, ("", "")))
        elif kind == _MCAP_MESSAGE:
            key, _, recorded_ns, _ = _unpack(body, "<HIQQ")
            yield Record(channels[key], recorded_ns, body.read())


def _ros1_header(file: BinaryIO) -> Header:
    """rosbags would ask for as much memory as a damaged length says."""
    fields = _sized(file)
    return Header.read(BytesIO(struct.pack("<I", len(fields)) + fields))


def _ros1_records(file: BinaryIO, channels: dict[int, Channel], end: int | None = None) -> Iterator[Record]:
    while file.tell() != end:
        header = _ros1_header(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CHUNK and end is not None:
            raise EOFError
        if kind == RecordType.CHUNK:
            compression, (size,) = header.get_string("compression"), _unpack(file, "<I")
            if compression != "none":  # an open chunk has no size yet, and runs to the end of the file
                chunk, length = _inflated(file, size or MAX_RECORD_BYTES, compression)
                yield from _ros1_records(chunk, channels, length)
        elif kind == RecordType.CONNECTION:
            details = _ros1_header(file)
            name, definition = normalize_msgtype(details.get_string("type")), details.get_string("message_definition")
            channels[header.get_uint32("conn")] = Channel(header.get_string("topic"), name, definition)
        elif kind == RecordType.MSGDATA:
            yield Record(channels[header.get_uint32("conn")], header.get_time("time"), _sized(file))
        else:
            _sized(file)


def _sqlite_records(path: Path) -> Iterator[Record]:
    # `immutable` would hide the messages that are still in the write-ahead log.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, check_same_thread=False)
    with closing(database), suppress(MemoryError):  # which is what SQLite makes of a row with a damaged length
        database.execute("PRAGMA writable_schema=ON")  # opens a file that is shorter than its header says
        if database.execute("SELECT 1 FROM sqlite_master WHERE type = 'view'").fetchone():
            return  # no recorder writes one, and it could compute for ever
        topics = database.execute("SELECT id, name, type FROM topics WHERE typeof(name) || typeof(type) = 'texttext'")
        channels = {key: Channel(topic, name, "") for key, topic, name in topics}
        # One row at a time: a cursor reads ahead, and would lose the last whole row to the error on the next.
        query, last = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1", -1
        while found := database.execute(query, (last,)).fetchone():
            key, topic, recorded_ns, data = found
            if not isinstance(key, int) or key <= last:
                return  # a damaged tree may lead back to an earlier row
            last = key
            if topic in channels and isinstance(recorded_ns, int) and isinstance(data, bytes):
                yield Record(channels[topic], recorded_ns, data)
