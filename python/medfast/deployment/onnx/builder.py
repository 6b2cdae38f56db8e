"""Writing an ONNX graph as arithmetic."""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. An operand that is no `Tensor` becomes a constant."""

    graph: "GraphBuilder"
    name: str

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.node(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.apply("Div", other)

    def __getitem__(self, indices: Any) -> "Tensor":
        return self.apply("Gather", indices)

    def columns(self, indices: Any) -> "Tensor":
        return self.apply("Gather", indices, axis=1)

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return self.apply("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def is_known(self) -> "Tensor":
        """Whether it is not NaN. Older runtimes have no `IsNaN` for doubles."""
        return self.apply("Equal", self)

    def choose(self, if_true: Any, if_false: Any) -> "Tensor":
        return self.apply("Where", if_true, if_false)

    def clip(self, low: Any, high: Any) -> "Tensor":
        """`Clip` would take only one pair of bounds."""
        return self.apply("Max", low).apply("Min", high)

    def sum(self, axis: int, keepdims: bool = False) -> "Tensor":
        return self.apply("ReduceSum", [axis], keepdims=int(keepdims))

    def unsqueeze(self, axis: int) -> "Tensor":
        return self.apply("Unsqueeze", [axis])


class GraphBuilder:
    """Collects nodes and constants, under names that are not among the `reserved` ones."""

    def __init__(self, reserved: Collection[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (name for n in itertools.count() if (name := f"t{n}") not in reserved)

    def node(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> Tensor:
        """The result of an operator. None leaves an optional input out."""
        names = ["" if item is None else self.constant(item).name for item in inputs]
        result = Tensor(self, name or next(self._names))
        self.nodes.append(helper.make_node(operator, names, [result.name], **attributes))
        return result

    def constant(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return Tensor(self, self.constants[-1].name)

    def indices(self, array: NDArray[Any]) -> Tensor:
        """Whole numbers from 0 as int32, stored in as few bytes as they need."""
        return self.constant(array.astype(np.min_scalar_type(array.max()))).astype(np.int32)

    def table(self, array: NDArray[Any]) -> Tensor:
        """A constant whose repeated rows are stored once. A runtime unpacks it on loading."""
        whole_rows = np.ascontiguousarray(array).view(f"V{array[0].nbytes}").ravel()
        _, firsts, places = np.unique(whole_rows, return_index=True, return_inverse=True)
        if 2 * len(firsts) > len(array):
            return self.constant(array)
        return self.constant(array[firsts])[self.indices(places)]

    def repeat(self, n_times: int, step: Callable[[Tensor], Tensor], start: Tensor) -> Tensor:
        """A loop that applies `step` to a matrix of int32."""
        count, goes_on, state = (Tensor(self, next(self._names)) for _ in range(3))
        outer, self.nodes = self.nodes, []
        results = [goes_on.apply("Identity"), step(state)]
        inner, self.nodes = self.nodes, outer
        types = [(TensorProto.INT64, []), (TensorProto.BOOL, []), (TensorProto.INT32, [None, None])]

        def declare(tensors: list[Tensor]) -> list[ValueInfoProto]:
            pairs = zip(tensors, types[-len(tensors) :], strict=True)
            return [helper.make_tensor_value_info(tensor.name, *kind) for tensor, kind in pairs]

        body = helper.make_graph(inner, "step", declare([count, goes_on, state]), declare(results))
        return self.node("Loop", n_times, True, start, body=body)
