"""Writes seeded random Keras models as .tflite, with TFLite Micro's outputs.

    pip install tensorflow-cpu tflite-micro
    python keras_models.py FOLDER FIRST_SEED COUNT

Consecutive seeds take turns through every block, head and number format.
"""

import contextlib
import copy
import io
import multiprocessing
import pathlib
import random
import sys

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils
from tflite_micro.python.tflite_micro import runtime

CASES = 3
pick, between = random.choice, random.randint


def pair(low, high):
    return between(low, high), between(low, high)


def weighted():
    fused = pick([None, None, "relu", "relu6"])
    bias = keras.initializers.RandomNormal(0.1, 0.2, seed=between(0, 9999))
    return dict(activation=fused, use_bias=random.random() < 0.8, bias_initializer=bias)


def window(x, dilated=False):
    """Sizes that fit x, and its other options."""
    sides = x.shape[1:-1]
    padding = pick(["same", "valid"])
    dilation = [between(1, 3) if dilated else 1 for _ in sides]
    strides = [1 if dilated else pick([1, 1, 2, 3]) for _ in sides]
    room = [5 if padding == "same" else (side - 1) // d // 2 + 1 for side, d in zip(sides, dilation)]
    size = [between(min(most, 1 + dilated), min(most, 5)) for most in room]
    return size, dict(strides=strides, padding=padding, dilation_rate=dilation)


def conv(x, maps=None, dilated=False, groups=1):
    size, options = window(x, dilated)
    layer = layers.Conv2D if len(x.shape) == 4 else layers.Conv1D
    return layer(maps or between(1, 9), size, groups=groups, **options, **weighted())(x)


def pointwise(x, maps=None):
    layer = layers.Conv2D if len(x.shape) == 4 else layers.Conv1D
    return layer(maps or x.shape[-1], 1, **weighted())(x)


def grouped(x):
    groups = between(2, 3)
    return conv(pointwise(x, groups * between(2, 3)), groups * between(1, 3), groups=groups)


def depthwise(x, dilated=False):
    size, options = window(x, dilated)
    options["strides"] = [options["strides"][0]] * len(size)
    layer = layers.DepthwiseConv2D if len(x.shape) == 4 else layers.DepthwiseConv1D
    return layer(size, depth_multiplier=between(1, 3), **options, **weighted())(x)


def pool(x, kind):
    size, options = window(x)
    layer = getattr(layers, f"{kind}Pooling{len(size)}D")
    x = layer(size, options["strides"], options["padding"])(x)
    return pick([x, x, layers.ReLU()(x)])


def padded(x):
    if len(x.shape) == 3:
        return layers.Conv1D(3, 3, padding="causal", dilation_rate=between(1, 2))(x)
    return pick([conv, lambda x: pool(x, "Max")])(layers.ZeroPadding2D((pair(0, 2), pair(0, 2)))(x))


def constant_padded(x):
    sides = [(0, 0)] + [pair(0, 2) for _ in x.shape[1:]]
    return ops.pad(x, sides, constant_values=pick([0.0, 0.25]))


def batch_norm(x):
    uniform = lambda: keras.initializers.RandomUniform(0.3, 1.5, seed=between(0, 9999))
    names = ["gamma", "beta", "moving_mean", "moving_variance"]
    return layers.BatchNormalization(**{f"{name}_initializer": uniform() for name in names})(x)


def excite(x):
    mean = ops.mean(x, list(range(1, len(x.shape) - 1)), keepdims=True)
    gate = pick([ops.sigmoid, ops.hard_sigmoid])(pointwise(pointwise(mean, 3), x.shape[-1]))
    return layers.Multiply()([x, gate])


def with_constant(x):
    shape = [pick([1, size]) for size in x.shape[between(1, len(x.shape)) :]]
    constant = np.random.uniform(-1.5, 1.5, shape).astype("float32")
    return pick([ops.add, ops.subtract, ops.multiply])(*random.sample([ops.tanh(x), constant], 2))


def concat(x):
    axis = between(1, len(x.shape) - 1)
    return layers.Concatenate(axis)([x] + [pointwise(x) for _ in range(between(1, 2))])


def merge(layer):
    return lambda x: pick([layers.Identity, layers.ReLU])()(layer()([x, pointwise(x)]))


def squeeze(x):
    axis = between(1, len(x.shape) - 1)
    return ops.expand_dims(ops.squeeze(ops.mean(x, axis, keepdims=True), axis), between(1, 2))


BLOCKS = [
    conv,
    lambda x: pool(x, "Max"),
    merge(layers.Add),
    depthwise,
    lambda x: layers.LeakyReLU(pick([0.01, 0.2, 0.3]))(x),
    lambda x: pool(x, "Average"),
    lambda x: conv(x, dilated=True),
    lambda x: ops.hard_silu(x * 3),
    concat,
    grouped,
    merge(layers.Subtract),
    ops.tanh,
    padded,
    lambda x: layers.Permute(random.sample(range(1, len(x.shape)), len(x.shape) - 1))(x),
    merge(layers.Multiply),
    lambda x: depthwise(x, dilated=True),
    ops.sigmoid,
    batch_norm,
    excite,
    lambda x: layers.Dense(between(1, 7), **weighted())(x),
    constant_padded,
    lambda x: layers.ReLU(pick([None, 6.0, 6.0, 1.0]))(layers.LeakyReLU()(x * 4)),
    with_constant,
    lambda x: layers.Reshape([x.shape[-1], *x.shape[1:-1]])(layers.Dropout(0.3)(x)),
    lambda x: layers.Rescaling(0.7, -0.2)(x),
    squeeze,
    ops.silu,
    lambda x: layers.Softmax()(pointwise(x, between(2, 6))),
    lambda x: layers.ReLU()(batch_norm(conv(x))),
    lambda x: ops.multiply(*ops.split(pointwise(x, 4), 2, -1))[:, :: between(1, 2)],
    lambda x: getattr(layers, f"Cropping{len(x.shape) - 2}D")(1)(ops.pad(x, [(0, 0)] + [(2, 1)] * (len(x.shape) - 1))),
]


def dense(x):
    return layers.Dense(between(2, 11), bias_initializer="random_normal")(x)


HEADS = [
    lambda x: dense(layers.Flatten()(x)),
    lambda x: dense(getattr(layers, f"GlobalAveragePooling{len(x.shape) - 2}D")()(x)),
    lambda x: x,
    lambda x: layers.Softmax()(dense(layers.Dense(between(3, 19), **weighted())(layers.Flatten()(x)))),
    lambda x: dense(getattr(layers, f"GlobalMaxPooling{len(x.shape) - 2}D")()(x)),
    lambda x: x,
    lambda x: ops.mean(x, -1),
]
FORMATS = ["int8", "f32", "per_tensor", "float_ends", "int8", "f16", "uint8_ends", "int8", "dynamic", "int8", "f32"]


def build(seed, number_format):
    shape = [between(7, 17) for _ in range(pick([1, 2, 2]))] + [between(1, 5)]
    batch = pick([None, 1])
    inputs = [keras.Input(shape, batch) for _ in range(pick([1, 1, 1, 2]))]
    x = inputs[0] if len(inputs) == 1 else layers.Add()([inputs[0], pointwise(inputs[1])])
    taps = []
    for step in range(3):
        # Every other round goes in order, and the rest mix the blocks anew.
        turn = 3 * seed + step
        x = (pick(BLOCKS) if turn // len(BLOCKS) % 2 else BLOCKS[turn % len(BLOCKS)])(x)
        taps.append(x)
    if number_format == "dynamic":  # Only layers of over 1024 weights are quantized.
        x = pointwise(pointwise(x, 35), 31)
    outputs = [HEADS[seed % len(HEADS)](x)] + pick([[], [], taps[:1]])
    return keras.Model(inputs if len(inputs) > 1 else inputs[0], outputs)


def convert(model, number_format):
    def calibration():
        for _ in range(12):
            yield [np.random.normal(0.2, 1, (1, *x.shape[1:])).astype("float32") for x in model.inputs]

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if number_format != "f32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if number_format == "f16":
        converter.target_spec.supported_types = [tf.float16]
    elif number_format not in ("f32", "dynamic"):
        converter.representative_dataset = calibration
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter._experimental_disable_per_channel = number_format == "per_tensor"
        ends = {"float_ends": tf.float32, "uint8_ends": tf.uint8}.get(number_format, tf.int8)
        converter.inference_input_type = converter.inference_output_type = ends
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def make_constant(model, tensor, value):
    tensor.buffer = len(model.buffers)
    model.buffers.append(schema.BufferT())
    model.buffers[-1].data = np.frombuffer(value.tobytes(), np.uint8)


def expand_weights(model):
    """TFLite Micro runs neither float16 nor dynamic-range weights, so it is given them as f32."""
    graph = model.subgraphs[0]
    for tensor in graph.tensors:
        data = model.buffers[tensor.buffer].data
        if data is None or tensor.type not in (schema.TensorType.FLOAT16, schema.TensorType.INT8):
            continue
        if tensor.type == schema.TensorType.FLOAT16:
            real = np.frombuffer(bytes(data), np.float16).astype(np.float32)
        else:
            values, q = np.frombuffer(bytes(data), np.int8).reshape(tensor.shape), tensor.quantization
            real = (values.swapaxes(q.quantizedDimension, -1) * q.scale).swapaxes(q.quantizedDimension, -1)
        make_constant(model, tensor, real.astype(np.float32))
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    for op in list(graph.operators):
        if model.operatorCodes[op.opcodeIndex].builtinCode == schema.BuiltinOperator.DEQUANTIZE:
            graph.tensors[op.outputs[0]].buffer = graph.tensors[op.inputs[0]].buffer
            graph.operators.remove(op)


def freeze_shapes(model, path):
    """TFLite Micro trusts stored shapes, which a dynamic batch can leave wrong, and cannot do all
    the arithmetic on them. It is given the shapes and sizes that LiteRT works out."""
    lite = tf.lite.Interpreter(str(path), experimental_preserve_all_tensors=True)
    lite.allocate_tensors()
    lite.invoke()
    graph = model.subgraphs[0]
    for op in list(graph.operators):
        tensor, value = graph.tensors[op.outputs[0]], lite.get_tensor(op.outputs[0])
        tensor.shape = list(value.shape)
        if tensor.type == schema.TensorType.INT32:
            make_constant(model, tensor, value)
            graph.operators.remove(op)


def pad_apart(model):
    """TFLite Micro's SPACE_TO_BATCH_ND pads int8 with 0, not the zero point, so a PAD goes first."""
    graph = model.subgraphs[0]
    model.operatorCodes.append(schema.OperatorCodeT())
    model.operatorCodes[-1].builtinCode = schema.BuiltinOperator.PAD

    def add(like, shape, value=None):
        graph.tensors.append(copy.copy(graph.tensors[like]))
        graph.tensors[-1].shape = list(shape)
        if value is not None:
            make_constant(model, graph.tensors[-1], value)
        return len(graph.tensors) - 1

    for op in list(graph.operators):
        if model.operatorCodes[op.opcodeIndex].builtinCode == schema.BuiltinOperator.SPACE_TO_BATCH_ND:
            x, blocks, margins = op.inputs
            sides = np.frombuffer(bytes(model.buffers[graph.tensors[margins].buffer].data), np.int32).reshape(-1, 2)
            padding, pad = np.pad(sides, [(1, 1), (0, 0)]), schema.OperatorT()
            pad.opcodeIndex, pad.inputs = len(model.operatorCodes) - 1, [x, add(margins, padding.shape, padding)]
            pad.outputs = [add(x, graph.tensors[x].shape + padding.sum(1))]
            op.inputs = [pad.outputs[0], blocks, add(margins, sides.shape, 0 * sides)]
            graph.operators.insert(graph.operators.index(op), pad)


def random_input(details: dict, case: int) -> np.ndarray:
    if details["dtype"] == np.float32:
        return np.random.normal(0.2, 1, details["shape"]).astype(np.float32)
    limits = np.iinfo(details["dtype"])
    x = np.random.normal(limits.min + 128, 30 + 30 * case, details["shape"])
    return x.clip(limits.min, limits.max).astype(details["dtype"])


def write_goldens(path, number_format):
    model = flatbuffer_utils.read_model(str(path))
    codes = {code.builtinCode for code in model.operatorCodes}
    if codes & {schema.BuiltinOperator.SPACE_TO_BATCH_ND, schema.BuiltinOperator.REDUCE_PROD}:
        freeze_shapes(model, path)
        pad_apart(model)
    if number_format in ("f16", "dynamic"):
        expand_weights(model)
    graph = model.subgraphs[0]
    flat = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
    micro = runtime.Interpreter.from_bytes(flat, arena_size=1 << 22)
    inputs, outputs = b"", b""
    for case in range(CASES):
        for index in range(len(graph.inputs)):
            x = random_input(micro.get_input_details(index), case)
            micro.set_input(x, index)
            inputs += x.tobytes()
        micro.invoke()
        outputs += b"".join(micro.get_output(i).tobytes() for i in range(len(graph.outputs)))
    path.with_suffix(".in.bin").write_bytes(inputs)
    path.with_suffix(".out.bin").write_bytes(outputs)


def main(folder, first, count):
    (folder / "refused").mkdir(parents=True, exist_ok=True)
    keras.utils.set_random_seed(0)
    refused = [keras.Input([4, 4, 1], 1), layers.ELU(), layers.Conv2D(2, 1), layers.UpSampling2D(interpolation="bilinear")]
    (folder / "refused" / "elu_resize.tflite").write_bytes(convert(keras.Sequential(refused), "f32"))
    for seed in range(first, first + count):
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        number_format = FORMATS[seed % len(FORMATS)]
        path = folder / f"keras_{seed}_{number_format}.tflite"
        try:
            path.write_bytes(convert(build(seed, number_format), number_format))
        except Exception as error:
            print(f"{path.name}: TensorFlow cannot convert it: {str(error)[:200]}", flush=True)
            continue
        # TFLite Micro aborts on some models, so it gets a process of its own.
        oracle = multiprocessing.get_context("fork").Process(target=write_goldens, args=(path, number_format))
        oracle.start()
        oracle.join()
        if oracle.exitcode != 0:
            path.rename(path.with_suffix(".no-golden"))
            print(f"{path.name}: TFLite Micro cannot run it", flush=True)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
