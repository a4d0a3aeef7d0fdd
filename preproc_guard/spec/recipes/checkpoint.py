"""What a `torch.save` file holds, from its pickle's opcodes. No class is imported, and nothing is called."""

import pickletools
import struct
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from preproc_guard.errors import SpecError

# Weights lie outside the pickle. The limit stops an archive from unpacking to fill the memory.
_LARGEST_PICKLE = 64 * 1024 * 1024
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_FLOAT_CODES = {"torch.FloatStorage": "f", "torch.HalfStorage": "e", "torch.DoubleStorage": "d"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError, LookupError)


@dataclass(eq=False, repr=False)
class PickledCall:
    """A class or a function by its dotted name, and what unpickling would have given it."""

    name: str
    arguments: tuple[Any, ...] = ()
    state: dict[Any, Any] = field(default_factory=dict)
    """Its attributes, and its items if it is a mapping."""


class TorchArchive:
    def __init__(self, path: Path) -> None:
        self._path = path
        if not zipfile.is_zipfile(path):
            raise SpecError("It is damaged, or not a file that PyTorch 1.6 or later saved.")

    def member(self, name: str) -> bytes | None:
        """Every member lies in one folder, which has the file's first name."""
        try:
            with zipfile.ZipFile(self._path) as archive:
                for each in archive.infolist():
                    if each.filename.partition("/")[2] == name:
                        if each.file_size > _LARGEST_PICKLE:
                            raise SpecError(f"Its {name} is too large to be a model's description.")
                        return archive.read(each)
        except SpecError:
            raise
        except _DAMAGE:
            raise SpecError("It is damaged: its archive cannot be read.") from None
        return None

    def contents(self) -> Any:
        data = self.member("data.pkl")
        try:
            return _Machine().read(data or b"")
        except (*_DAMAGE, TypeError, AttributeError):
            raise SpecError("It is damaged, or not a PyTorch checkpoint.") from None

    def numbers(self, value: Any) -> Any:
        """The values of a small float tensor. Anything else is given back as it is."""
        match value:
            case PickledCall(
                "torch._utils._rebuild_tensor_v2",
                ((_, PickledCall(kind), str(key), *_), int(offset), (int(count),), (1,), *_),
            ) if code := _FLOAT_CODES.get(kind):
                try:
                    data = self.member(f"data/{key}") or b""
                    return struct.unpack_from(f"<{count}{code}", data, offset * struct.calcsize(code))
                except struct.error:
                    raise SpecError("It is damaged: a tensor is cut short.") from None
        return value


class _Machine:
    """Pickle's stack machine, which builds only plain containers and `PickledCall`s."""

    def __init__(self) -> None:
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def read(self, data: bytes) -> Any:
        for opcode, argument, _ in pickletools.genops(data):
            self._step(opcode, argument)
        return self._stack[-1]

    def _take(self, count: int | None = None) -> list[Any]:
        """The last values, or all since the last mark."""
        start = self._marks.pop() if count is None else len(self._stack) - count
        taken = self._stack[start:]
        del self._stack[start:]
        return taken

    def _step(self, opcode: pickletools.OpcodeInfo, argument: Any) -> None:
        stack, name = self._stack, opcode.name
        match name:
            case "PROTO" | "FRAME" | "STOP" | "BINPERSID":
                pass
            case "MARK":
                self._marks.append(len(stack))
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self._memo[len(self._memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(self._memo[argument])
            case "POP" | "POP_MARK":
                self._take(1 if name == "POP" else None)
            case "EMPTY_DICT":
                stack.append({})
            case "EMPTY_LIST" | "EMPTY_SET":
                stack.append([])
            case "TUPLE" | "FROZENSET" | "EMPTY_TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self._take(_TUPLES.get(name))))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self._take(1 if name == "APPEND" else None)
                if isinstance(stack[-1], list):
                    stack[-1] += items
            case "SETITEM" | "SETITEMS":
                items = self._take(2 if name == "SETITEM" else None)
                target = stack[-1].state if isinstance(stack[-1], PickledCall) else stack[-1]
                # Only names are looked up, and hashing a nested tuple could take without end.
                target.update((k, v) for k, v in zip(items[::2], items[1::2], strict=True) if type(k) is str)
            case "GLOBAL":
                stack.append(PickledCall(argument.replace(" ", ".")))
            case "STACK_GLOBAL":
                stack.append(PickledCall(".".join(self._take(2))))
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                called, arguments, *_ = self._take(3 if name == "NEWOBJ_EX" else 2)
                stack.append(PickledCall(called.name, arguments))
            case "BUILD":
                if isinstance(state := stack.pop(), dict):
                    stack[-1].state.update(state)
            case "NONE" | "NEWTRUE" | "NEWFALSE":
                stack.append(_CONSTANTS[name])
            case _ if opcode.arg and not opcode.stack_before and name not in ("GET", "PUT", "PERSID"):
                stack.append(argument)
            case _:
                raise ValueError(name)
