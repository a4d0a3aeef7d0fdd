"""Messages between processes: one line of JSON, then the raw bytes of its arrays. Nothing is pickled."""

import json
import math
from collections.abc import Mapping
from typing import IO, Any

import numpy as np


def send(stream: IO[bytes], message: Mapping[str, Any]) -> None:
    """The values are JSON data, or numeric arrays."""
    arrays = {key: value for key, value in message.items() if isinstance(value, np.ndarray)}
    head = {
        "values": {key: value for key, value in message.items() if key not in arrays},
        "arrays": {key: [array.dtype.str, array.shape] for key, array in arrays.items()},
    }
    stream.write(json.dumps(head).encode() + b"\n")
    for array in arrays.values():
        stream.write(array.tobytes())
    stream.flush()


def receive(stream: IO[bytes]) -> dict[str, Any]:
    """Raises EOFError once the other end has gone."""
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    head = json.loads(line)
    message: dict[str, Any] = head["values"]
    for key, (dtype, shape) in head["arrays"].items():
        size = np.dtype(dtype).itemsize * math.prod(shape)
        content = stream.read(size)
        if len(content) < size:
            raise EOFError
        message[key] = np.frombuffer(content, dtype).reshape(shape).copy()
    return message
