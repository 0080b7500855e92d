"""Writes seeded random Keras models with int16 activations, with TFLite Micro's outputs.

    pip install tensorflow-cpu tflite-micro
    python int16_models.py FOLDER FIRST_SEED COUNT

Consecutive seeds take turns through every block, head and number format.
"""

import contextlib
import io
import multiprocessing
import pathlib
import sys
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from tflite_micro.python.tflite_micro import runtime

import keras_models as blocks
from keras_models import between, pick

BLOCKS = [
    blocks.conv,
    lambda x: blocks.pool(x, "Max"),
    blocks.merge(layers.Add),
    blocks.depthwise,
    lambda x: layers.LeakyReLU(pick([0.01, 0.2, 0.3]))(x),
    lambda x: blocks.pool(x, "Average"),
    blocks.concat,
    blocks.grouped,
    blocks.merge(layers.Subtract),
    ops.tanh,
    lambda x: layers.Permute([*range(2, len(x.shape)), 1])(x),
    blocks.merge(layers.Multiply),
    lambda x: ops.sigmoid(x * pick([1, 9])),
    blocks.batch_norm,
    lambda x: layers.Dense(between(1, 7), **blocks.weighted())(x),
    lambda x: ops.pad(x, [(0, 0)] + [blocks.pair(0, 2) for _ in x.shape[1:]]),
    lambda x: layers.ReLU(pick([None, 6.0]))(layers.LeakyReLU()(x * 4)),
    blocks.with_constant,
    blocks.squeeze,
    ops.silu,
    lambda x: layers.Softmax()(blocks.pointwise(x, between(2, 6))),
    lambda x: ops.multiply(*ops.split(blocks.pointwise(x, 4), 2, -1))[:, :: between(1, 2)],
    lambda x: blocks.depthwise(blocks.pointwise(x, between(4, 19))),
]
# TFLite Micro has no int16 REDUCE_MAX.
HEADS = blocks.HEADS[:4] + blocks.HEADS[5:]
FORMATS = ["int64_bias", "int32_bias", "per_tensor", "float_ends", "int64_bias"]


def build(seed: int) -> keras.Model:
    x = source = keras.Input([between(7, 17) for _ in range(pick([1, 2, 2]))] + [between(1, 5)], 1)
    taps = []
    for turn in range(3 * seed, 3 * seed + 3):
        x = (pick(BLOCKS) if turn // len(BLOCKS) % 2 else BLOCKS[turn % len(BLOCKS)])(x)
        taps.append(x)
    return keras.Model(source, [HEADS[seed % len(HEADS)](x)] + pick([[], taps[:1]]))


def convert(model: keras.Model, number_format: str) -> bytes:
    def calibration() -> Iterator[list[np.ndarray]]:
        for _ in range(12):
            yield [np.random.normal(0.2, 1, model.inputs[0].shape).astype("float32")]

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = calibration
    converter.target_spec.supported_ops = [tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8]
    converter._experimental_disable_per_channel = number_format == "per_tensor"
    if number_format == "int32_bias":
        converter._experimental_full_integer_quantization_bias_type = tf.int32
    if number_format != "float_ends":
        converter.inference_input_type = converter.inference_output_type = tf.int16
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def record(path: pathlib.Path, cases: int, outputs: int) -> None:
    """Writes inputs of growing spread, and what consecutive calls make of them."""
    micro = runtime.Interpreter.from_file(str(path), arena_size=1 << 22)
    details, inputs, results = micro.get_input_details(0), [], []
    for case in range(cases):
        x = np.random.normal(0.2, 0.6 + case % 3 * 0.6, details["shape"])
        if details["dtype"] != np.float32:
            limits = np.iinfo(details["dtype"])
            x = (x * limits.max / 4).clip(limits.min, limits.max)
        micro.set_input(x.astype(details["dtype"]), 0)
        micro.invoke()
        inputs.append(x.astype(details["dtype"]).tobytes())
        results.append(b"".join(micro.get_output(index).tobytes() for index in range(outputs)))
    path.with_suffix(".in.bin").write_bytes(b"".join(inputs))
    path.with_suffix(".out.bin").write_bytes(b"".join(results))


def write_goldens(path: pathlib.Path, cases: int, outputs: int) -> None:
    """TFLite Micro aborts on some models, so it gets a process of its own."""
    oracle = multiprocessing.get_context("fork").Process(target=record, args=(path, cases, outputs))
    oracle.start()
    oracle.join()
    if oracle.exitcode != 0:
        path.rename(path.with_suffix(".no-golden"))
        print(f"{path.name}: TFLite Micro cannot run it", flush=True)


def main(folder: pathlib.Path, first: int, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        number_format, model = FORMATS[seed % len(FORMATS)], build(seed)
        # TFLite Micro reads a depthwise layer's biases as int64, whatever they are, and the
        # converter cannot give it one scale.
        is_depthwise = any("depthwise" in layer.name for layer in model.layers)
        if is_depthwise and number_format in ("int32_bias", "per_tensor"):
            number_format = "int64_bias"
        path = folder / f"int16_{seed}_{number_format}.tflite"
        try:
            path.write_bytes(convert(model, number_format))
        except Exception as error:
            print(f"{path.name}: TensorFlow cannot convert it: {str(error)[:200]}", flush=True)
            continue
        write_goldens(path, blocks.CASES, len(model.outputs))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
