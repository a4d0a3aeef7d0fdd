"""Messages between processes: one line of JSON, then the raw bytes of its arrays. Nothing is pickled."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

_START = b'{"values": '


def send(stream: IO[bytes], message: Mapping[str, Any]) -> None:
    """The values are JSON data, or numeric arrays."""
    arrays = {key: value for key, value in message.items() if isinstance(value, np.ndarray)}
    head = {
        "values": {key: value for key, value in message.items() if key not in arrays},
        "arrays": {key: [array.dtype.str, array.shape] for key, array in arrays.items()},
    }
    stream.write(b"\n" + json.dumps(head).encode() + b"\n")
    for array in arrays.values():
        stream.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    stream.flush()


def receive(stream: Any) -> dict[str, Any]:
    """Raises EOFError once the other end has gone."""
    # A wrapper round the interpreter may print before the first message.
    line = next((each for each in iter(stream.readline, b"") if each.startswith(_START)), b"")
    if not line.endswith(b"\n"):
        raise EOFError
    head = json.loads(line)
    message: dict[str, Any] = head["values"]
    for key, (dtype, shape) in head["arrays"].items():
        message[key] = array = np.empty(shape, dtype)
        if stream.readinto(array.reshape(-1).view(np.uint8).data) < array.nbytes:
            raise EOFError
    return message
