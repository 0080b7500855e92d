"""Writes seeded random recurrent Keras models as .tflite, with their reference outputs.

    pip install tensorflow-cpu tflite-micro ai-edge-litert
    python keras_recurrent.py FOLDER FIRST_SEED COUNT

Consecutive seeds take turns through every cell, form and number format. The reference is TFLite
Micro. It aborts or hangs on some f32 loops, and on others it differs from Keras.
Those files get LiteRT's outputs, and `_litert` in their names.
"""

import multiprocessing
import pathlib
import sys
from collections.abc import Callable

import keras
import numpy as np
from ai_edge_litert import interpreter as litert
from keras import layers
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils
from tflite_micro.python.tflite_micro import runtime

from keras_models import CASES, between, conv, convert, dense, freeze_shapes, pick, random_input

Call = Callable[[np.ndarray], np.ndarray]

STATEFUL_CASES = 20
CELLS = [layers.LSTM, layers.GRU, layers.SimpleRNN]
FORMS = [
    ("loop", "f32"),
    ("unrolled", "int8"),
    ("stateful_loop", "f32"),
    ("unrolled", "f32"),
    ("stateful_unrolled", "int8"),
    ("loop", "f32"),
    ("stateful_unrolled", "f32"),
    ("unrolled", "int8"),
]


def recurrent(x: keras.KerasTensor, cell: type[layers.RNN], form: str, sequences: bool) -> keras.KerasTensor:
    options = dict(unroll="unrolled" in form, stateful="stateful" in form, return_sequences=sequences)
    options |= dict(use_bias=pick([True, True, False]), bias_initializer="random_normal")
    options |= dict(activation=pick(["tanh", "tanh", "relu"]), go_backwards=pick([False, False, True]))
    if cell is layers.GRU:
        options["reset_after"] = pick([True, True, False])
    layer = cell(between(2, 9), **options)
    if not layer.go_backwards and pick([False, True]):
        layer = layers.Bidirectional(layer, pick(["concat", "concat", "sum", "mul"]))
    return layer(x)


def build(seed: int, form: str) -> keras.Model:
    # With a dynamic batch, the converter leaves a loop's lists to TensorFlow's own operators.
    batch = pick([None, None, 1]) if form == "unrolled" else pick([1, 1, 1, 2]) if form == "loop" else 1
    x = first = keras.Input([between(1 if "stateful" in form else 2, 7), between(1, 6)], batch)
    if pick([False, False, False, True]):
        x = conv(x)
    if pick([False, False, True]):
        x = recurrent(x, pick(CELLS), form, sequences=True)
    x = recurrent(x, CELLS[seed % len(CELLS)], form, sequences=pick([False, True]))
    return keras.Model(first, pick([x, dense(x)]))


def micro(path: pathlib.Path) -> Call:
    """A function that makes one call of the model."""
    model = flatbuffer_utils.read_model(str(path))
    if schema.BuiltinOperator.SHAPE in {code.builtinCode for code in model.operatorCodes}:
        freeze_shapes(model, path)
    flat = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
    interpreter = runtime.Interpreter.from_bytes(flat, arena_size=1 << 22)

    def call(x: np.ndarray) -> np.ndarray:
        interpreter.set_input(x, 0)
        interpreter.invoke()
        return interpreter.get_output(0)

    return call


def lite(path: pathlib.Path) -> Call:
    """As `micro`, with LiteRT's reference kernels."""
    interpreter = litert.Interpreter(str(path), experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    [details], [output] = interpreter.get_input_details(), interpreter.get_output_details()

    def call(x: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(details["index"], x)
        interpreter.invoke()
        return interpreter.get_tensor(output["index"])

    return call


def write_goldens(
    path: pathlib.Path, reference: Callable[[pathlib.Path], Call], inputs: list[np.ndarray], expected: list[np.ndarray] | None
) -> None:
    outputs = list(map(reference(path), inputs))
    assert expected is None or np.allclose(outputs, expected, atol=1e-4), "it differs from Keras"
    assert len({y.tobytes() for y in outputs}) > len(inputs) // 2, "its outputs hardly vary"
    path.with_suffix(".in.bin").write_bytes(b"".join(x.tobytes() for x in inputs))
    path.with_suffix(".out.bin").write_bytes(b"".join(y.tobytes() for y in outputs))


def succeeds(work: Callable, *arguments: object) -> bool:
    """TFLite Micro aborts or hangs on some models, so each job gets a process."""
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    process.join(timeout=10)
    process.kill()
    return process.exitcode == 0


def main(folder: pathlib.Path, first: int, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        form, number_format = FORMS[seed % len(FORMS)]
        cell = CELLS[seed % len(CELLS)].__name__.lower()
        path = folder / f"keras_{cell}_{seed}_{form}_{number_format}.tflite"
        try:
            model = build(seed, form)
            path.write_bytes(convert(model, number_format))
        except Exception as error:
            print(f"{path.name}: TensorFlow cannot convert it: {str(error)[:200]}", flush=True)
            continue
        [details] = litert.Interpreter(str(path)).get_input_details()
        inputs = [random_input(details, case % CASES) for case in range(STATEFUL_CASES if "stateful" in form else CASES)]
        expected = [np.array(model(x)) for x in inputs] if number_format == "f32" else None
        if not succeeds(write_goldens, path, micro, inputs, expected):
            path = path.rename(path.with_stem(f"{path.stem}_litert"))
            if not succeeds(write_goldens, path, lite, inputs, expected):
                path.rename(path.with_suffix(".no-golden"))
                print(f"{path.name}: neither reference gives outputs that are right and vary", flush=True)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
