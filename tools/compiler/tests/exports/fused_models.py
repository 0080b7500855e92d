"""Writes seeded random fused LSTMs and SVDFs as .tflite, with 20 calls of TFLite Micro.

    pip install tensorflow-cpu tflite-micro
    python fused_models.py FOLDER FIRST_SEED COUNT

Keras 3 exports neither operator, so the files are built from the schema. Consecutive seeds take
turns through every number format.
"""

import pathlib
import random
import sys
from typing import NamedTuple

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from int16_models import write_goldens
from keras_models import between, make_constant, pick

CALLS = 20
ABSENT = -1
FORMATS = ["lstm_int8", "svdf_int16", "lstm_f32", "svdf_int8", "lstm_int16", "svdf_f32"]


class Signal(NamedTuple):
    index: int
    shape: list[int]
    dtype: str
    scale: float


class Builder:
    """A model of one subgraph."""

    def __init__(self) -> None:
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators = [], []

    def tensor(self, shape: list[int], dtype: str, scale: float, zero_point: int = 0, state: bool = False) -> Signal:
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.isVariable = f"t{len(self.graph.tensors)}", shape, state
        tensor.type = getattr(schema.TensorType, dtype.upper())
        if dtype != "float32":
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = [scale], [zero_point]
        self.graph.tensors.append(tensor)
        return Signal(len(self.graph.tensors) - 1, shape, dtype, scale)

    def constant(self, shape: list[int], dtype: str, spread: float, scale: float | None = None) -> Signal:
        """Random values. Without a scale, they fill the range of int8."""
        values = np.random.normal(0, spread, shape)
        scale = scale or float(abs(values).max() / 127)
        signal = self.tensor(shape, dtype, scale)
        stored = values if dtype == "float32" else (values / scale).round()
        make_constant(self.model, self.graph.tensors[-1], stored.astype(dtype))
        return signal

    def operator(self, name: str, options: object, inputs: list[int], output: Signal) -> Signal:
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        op.opcodeIndex, op.inputs, op.outputs = len(self.model.operatorCodes), inputs, [output.index]
        op.builtinOptions = options
        op.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.model.operatorCodes.append(code)
        self.graph.operators.append(op)
        return output


def zero_point(dtype: str) -> int:
    return between(-20, 20) if dtype == "int8" else 0


def step(dtype: str, reach: float) -> float:
    return reach * random.uniform(0.8, 1.2) / (32767 if dtype == "int16" else 127)


def lstm(b: Builder, x: Signal, time_major: bool) -> Signal:
    options, units = schema.UnidirectionalSequenceLSTMOptionsT(), pick([between(2, 12), between(2, 40)])
    options.fusedActivationFunction = schema.ActivationFunctionType.TANH
    options.cellClip, options.timeMajor = pick([0.0, 0.7, 10.0]), time_major
    types = {"float32": ["float32"] * 3, "int8": ["int8", "int32", "int16"], "int16": ["int8", "int64", "int16"]}
    weight, bias, cell = types[x.dtype]
    # A large gain saturates the gates, and each of their two sums.
    gain = pick([1, 2, 1 if x.dtype == "float32" else 12])
    weights = [b.constant([units, size], weight, gain * size**-0.5) for size in [x.shape[2]] * 4 + [units] * 4]
    biases = [b.constant([units], bias, 0.5, x.scale * gate.scale) for gate in weights[:4]]
    state, steps = [x.shape[time_major], units], (x.dtype, step(x.dtype, 1), zero_point(x.dtype))
    states = [b.tensor(state, *steps, state=True), b.tensor(state, cell, 2.0 ** -between(9, 15), state=True)]
    groups = [([x, *weights], 3), (biases, 2), (states, 4)]
    inputs = [index for group, gap in groups for index in [s.index for s in group] + [ABSENT] * gap]
    return b.operator("UNIDIRECTIONAL_SEQUENCE_LSTM", options, inputs, b.tensor([*x.shape[:2], units], *steps))


def svdf(b: Builder, x: Signal, history: str) -> Signal:
    options, units, memory = schema.SVDFOptionsT(), pick([between(2, 12), between(2, 70)]), between(1, 19)
    options.rank, options.fusedActivationFunction = pick([1, 1, 2, 3]), pick([0, 1])
    (batch, size), filters = x.shape, units * options.rank
    weights = b.constant([filters, size], x.dtype, size**-0.5)
    taps = b.constant([filters, memory], history, (memory * options.rank) ** -0.5, 0.001 if history == "int16" else None)
    state = b.tensor([batch, filters * memory], history, step(history, 4), zero_point(history), state=True)
    bias = b.constant([units], "float32" if history == "float32" else "int32", 0.5, state.scale * taps.scale)
    output = b.tensor([batch, units], x.dtype, step(x.dtype, 4), zero_point(x.dtype))
    return b.operator("SVDF", options, [s.index for s in (x, weights, taps, bias, state)], output)


def build(number_format: str) -> bytes:
    b, (kind, dtype) = Builder(), number_format.replace("f32", "float32").split("_")
    batch, size, time_major = pick([1, 1, 2, 3]), pick([between(1, 12), between(1, 70)]), pick([False, True])
    if kind == "lstm":
        shape, activation = [batch, between(1, 5)][:: -1 if time_major else 1] + [size], dtype
    else:
        shape, activation = [batch, size], "float32" if dtype == "float32" else "int8"
    x = source = b.tensor(shape, activation, step(activation, 4), zero_point(activation))
    for _ in range(between(1, 2)):
        x = lstm(b, x, time_major) if kind == "lstm" else svdf(b, x, dtype)
    b.graph.inputs, b.graph.outputs = [source.index], [x.index]
    return bytes(flatbuffer_utils.convert_object_to_bytearray(b.model))


def main(folder: pathlib.Path, first: int, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        random.seed(seed)
        np.random.seed(seed)
        number_format = FORMATS[seed % len(FORMATS)]
        path = folder / f"fused_{seed}_{number_format}.tflite"
        path.write_bytes(build(number_format))
        write_goldens(path, CALLS, 1)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
