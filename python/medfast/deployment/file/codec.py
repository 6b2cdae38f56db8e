"""The kinds of value in a model file. Each writes a value, and checks what it reads."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


class Kind(Protocol):
    def write(self, value: Any) -> Any:
        """`value` as JSON in which arrays may stand."""

    def read(self, stored: Any) -> Any:
        """The inverse. What `write` could not have given raises an exception."""


def expect(stored: Any, *types: type) -> Any:
    if type(stored) not in types:
        raise ValueError(f"{types[0].__name__} expected, not {type(stored).__name__}")
    return stored


@dataclass(frozen=True)
class Scalar:
    type: type

    def write(self, value: Any) -> Any:
        return self.type(value)

    def read(self, stored: Any) -> Any:
        return expect(stored, self.type)


class Number:
    """JSON has no NaN or infinity, so those are written as text."""

    def write(self, value: float) -> float | str:
        return float(value) if math.isfinite(value) else str(float(value))

    def read(self, stored: Any) -> float:
        return float(stored if stored in ("nan", "inf", "-inf") else expect(stored, float, int))


class Count:
    """A whole number from 0 that an array can hold."""

    def write(self, value: int) -> int:
        return int(value)

    def read(self, stored: Any) -> int:
        if not 0 <= expect(stored, int) < 2**53:
            raise ValueError("a count is out of range")
        return stored


TEXT, COUNT, BOOLEAN, NUMBER = Scalar(str), Count(), Scalar(bool), Number()


class OneOf:
    """One of a few words."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def write(self, value: str) -> str:
        return self.read(value)

    def read(self, stored: Any) -> str:
        if stored not in self.words:
            raise ValueError(f"{stored!s:.40} is unknown")
        return stored


@dataclass(frozen=True)
class Array:
    dtype: str
    ndim: int = 1

    def write(self, value: Any) -> Any:
        return np.asarray(value, self.dtype)

    def read(self, stored: Any) -> Any:
        if (expect(stored, np.ndarray).dtype.name, stored.ndim) != (self.dtype, self.ndim):
            raise ValueError(f"an array of {self.dtype} with {self.ndim} dimensions expected")
        return stored


@dataclass(frozen=True)
class OrNull:
    kind: Kind

    def write(self, value: Any) -> Any:
        return None if value is None else self.kind.write(value)

    def read(self, stored: Any) -> Any:
        return None if stored is None else self.kind.read(stored)


@dataclass(frozen=True)
class ListOf:
    kind: Kind

    def write(self, value: Any) -> Any:
        return [self.kind.write(item) for item in value]

    def read(self, stored: Any) -> Any:
        return [self.kind.read(item) for item in expect(stored, list)]


@dataclass(frozen=True)
class ByName:
    """A list of [name, value], so that a user's names keep their order and are never keys."""

    kind: Kind

    def write(self, value: Any) -> Any:
        return [[name, self.kind.write(item)] for name, item in value.items()]

    def read(self, stored: Any) -> Any:
        return {TEXT.read(name): self.kind.read(item) for name, item in expect(stored, list)}


class Record:
    """An object with exactly these keys, which are the attributes and keywords of `build`."""

    def __init__(self, build: Callable[..., Any], /, **keys: Kind) -> None:
        self.build, self.keys = build, keys

    def write(self, value: Any) -> dict[str, Any]:
        return {key: kind.write(getattr(value, key)) for key, kind in self.keys.items()}

    def read(self, stored: Any) -> Any:
        if odd := sorted(expect(stored, dict).keys() ^ self.keys.keys()):
            raise ValueError(f"the key {odd[0]:.40} is missing or unknown")
        values = {}
        for key, kind in self.keys.items():
            try:
                values[key] = kind.read(stored[key])
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        return self.build(**values)


@dataclass(frozen=True)
class Tagged:
    """One of several records, which its key `kind` names."""

    records: Mapping[str, Record]

    def write(self, value: Any) -> Any:
        for name, record in self.records.items():
            if record.build is type(value):
                return {"kind": name} | record.write(value)
        raise TypeError(f"a {type(value).__name__} cannot be saved in a model file")

    def read(self, stored: Any) -> Any:
        rest = dict(expect(stored, dict))
        return self.records[OneOf(*self.records).read(rest.pop("kind", None))].read(rest)
