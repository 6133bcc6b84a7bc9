"""A small way to write ONNX graphs as ordinary Python expressions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from fewsound.arrays import Floats

FLOAT, INT64, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL
END = 2**62  # a slice's stop that means "to the end"
Shape = Sequence[int | str] | None

# Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, which full-range weights overflow.
WEIGHT_LIMIT = 63
_OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
_RUNTIME_OPS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
_IR_VERSION = 8


class Graph:
    """`graph.Add(x, 1.0)` adds a node and returns its output's name.

    A string argument names a value. Anything else becomes a float32 or int64 constant.
    """

    def __init__(self, int8: bool = False, parent: "Graph | None" = None) -> None:
        self.int8: bool = parent.int8 if parent else int8
        self._numbers: count[int] = parent._numbers if parent else count()
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        # A loop's weights live in the outer graph: inside its body they are copied at every step of loading.
        self._constants: list[onnx.TensorProto] = parent._constants if parent else []
        self._is_body = parent is not None

    def __getattr__(self, op: str) -> Callable[..., str]:
        if not op[0].isupper():
            raise AttributeError(op)
        return partial(self._single, op)

    def node(self, op: str, inputs: Sequence[Any], outputs: int, **attributes: Any) -> list[str]:
        names = [self.name() for _ in range(outputs)]
        domain = "com.microsoft" if op in _RUNTIME_OPS else ""
        self._nodes.append(
            helper.make_node(op, list(map(self.value, inputs)), names, domain=domain, **attributes)
        )
        return names

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def input(self, name: str, kind: int, shape: Shape) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def value(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        self._constants.append(
            numpy_helper.from_array(
                array.astype(np.float32) if array.dtype.kind == "f" else array, self.name()
            )
        )
        return str(self._constants[-1].name)

    def cut(self, x: str, start: int | str, stop: int | str, axis: int = 0, step: int = 1) -> str:
        """`x[start:stop:step]` along `axis`. A named bound is an int64 value of shape [1]."""
        bounds = [bound if isinstance(bound, str) else [bound] for bound in (start, stop)]
        return self.Slice(x, *bounds, [axis], [step])

    def length(self, x: str) -> str:
        """The size of the first axis, with shape [1]."""
        return self.Shape(x, start=0, end=1)

    def dense(self, x: str, weight: Floats, bias: Floats | None = None, exact: bool = False) -> str:
        """`x @ weight + bias`, in int8 if the graph is and the product need not be `exact`."""
        if exact or not self.int8:
            product = self.MatMul(x, weight)
            return product if bias is None else self.Add(product, bias)
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / WEIGHT_LIMIT
        whole = np.rint(weight / scale).astype(np.int8)
        return self.DynamicQuantizeMatMul(x, whole, scale, *([] if bias is None else ["", bias]))

    def unit(self, x: str) -> str:
        return self.LpNormalization(x, axis=-1)

    def proto(self, outputs: Mapping[str, tuple[str, int, Shape]]) -> onnx.GraphProto:
        """Finish the graph. `outputs` maps each public name to its value, type and shape."""
        renames = [helper.make_node("Identity", [value], [name]) for name, (value, _, _) in outputs.items()]
        infos = [
            helper.make_tensor_value_info(name, kind, shape) for name, (_, kind, shape) in outputs.items()
        ]
        constants = [] if self._is_body else self._constants
        return helper.make_graph(self._nodes + renames, self.name(), self._inputs, infos, constants)

    def model(self, outputs: Mapping[str, tuple[str, int, Shape]]) -> onnx.ModelProto:
        return helper.make_model(
            self.proto(outputs), opset_imports=_OPSETS, ir_version=_IR_VERSION, producer_name="fewsound"
        )

    def _single(self, op: str, *inputs: Any, **attributes: Any) -> str:
        return self.node(op, inputs, 1, **attributes)[0]
