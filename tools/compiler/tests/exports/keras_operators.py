"""Writes seeded random Keras models of resizing, attention, choices and other arithmetic.

    pip install tensorflow-cpu tflite-micro ai-edge-litert
    python keras_operators.py FOLDER FIRST_SEED COUNT

Each block comes in int8 and then in f32. A model with an operator that TFLite Micro has no kernel for
has LiteRT run that one, and gets `_litert` in its name.
"""

import copy
import multiprocessing
import pathlib
import random
import sys
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from keras import KerasTensor, layers, ops
from keras_models import CASES, between, convert, freeze_shapes, pair, pick, pointwise, random_input, weighted, write_goldens
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils
from tflite_micro.python.tflite_micro import runtime

Block = Callable[[KerasTensor], KerasTensor]


def raw(function: Callable[..., tf.Tensor]) -> Callable[..., KerasTensor]:
    """A TensorFlow function that Keras has no operator for."""
    return lambda *inputs: layers.Lambda(lambda xs: function(*xs))(list(inputs))


def linear(x: KerasTensor, maps: int | None = None) -> KerasTensor:
    return layers.Dense(maps or x.shape[-1], bias_initializer="random_normal")(x)


def partner(x: KerasTensor) -> KerasTensor:
    """Another tensor that broadcasts against x."""
    return pick([linear(x), linear(x), linear(x, 1), linear(ops.mean(x, 1, keepdims=True))])


def either_way(function: Callable[..., KerasTensor]) -> Block:
    return lambda x: function(*random.sample([x, partner(x)], 2))


def positive(x: KerasTensor) -> KerasTensor:
    return ops.sigmoid(x) + 0.5


def uniform(low: float, high: float) -> keras.Initializer:
    return keras.initializers.RandomUniform(low, high, seed=between(0, 9999))


def resize(kernel: Callable[..., tf.Tensor], **options: bool) -> Block:
    def block(x: KerasTensor) -> KerasTensor:
        size = [pick([between(1, 13), 2 * side]) for side in x.shape[1:3]]
        return raw(lambda x: kernel(images=x, size=size, **options))(x)

    return block


def transposed(x: KerasTensor) -> KerasTensor:
    padding = pick(["same", "valid"])
    return layers.Conv2DTranspose(between(1, 6), pair(1, 5), pair(1, 3), padding, **weighted())(x)


def transposed_1d(x: KerasTensor) -> KerasTensor:
    layer = layers.Conv1DTranspose(3, between(2, 6), between(2, 4), pick(["same", "valid"]), **weighted())
    return ops.expand_dims(layer(x[:, 0]), 1)


def mirrored(mode: str) -> Block:
    def block(x: KerasTensor) -> KerasTensor:
        sides = [(0, 0)] + [pair(0, min(2, side - 1)) for side in x.shape[1:]]
        return ops.pad(x, sides, mode)

    return block


def chosen(compare: Callable[..., KerasTensor]) -> Block:
    return lambda x: ops.where(compare(x, pick([partner(x), 0.25])), x, pick([linear(x), -0.5]))


def logic(x: KerasTensor) -> KerasTensor:
    above, below = ops.greater(x, 0.0), ops.less(linear(x), x)
    return ops.where(ops.logical_or(ops.logical_and(above, below), ops.logical_not(above)), x, linear(x))


def attention(x: KerasTensor) -> KerasTensor:
    tokens = layers.Reshape([-1, x.shape[-1]])(x[:, :3, :3])
    layer = layers.MultiHeadAttention(between(1, 3), between(2, 5))
    return ops.expand_dims(layer(tokens, tokens, use_causal_mask=pick([False, True])), 1)


def layer_norm(x: KerasTensor) -> KerasTensor:
    return layers.LayerNormalization(gamma_initializer=uniform(0.5, 1.5), beta_initializer=uniform(-1, 1))(x)


def transformer(x: KerasTensor) -> KerasTensor:
    x = linear(x[:, 0], 8)
    x = layer_norm(x + layers.MultiHeadAttention(2, 4)(x, x))
    return ops.expand_dims(layer_norm(x + linear(ops.gelu(linear(x, 12), pick([False, True])), 8)), 1)


def scattered(x: KerasTensor) -> KerasTensor:
    rows = [[0, row] for row in random.sample(range(x.shape[1] + 2), x.shape[1])]
    return raw(lambda x: tf.scatter_nd(rows, x[0], [1, x.shape[1] + 2, *x.shape[2:]]))(x)


def embedding(x: KerasTensor) -> KerasTensor:
    """Keras casts the tokens, and wraps the negative ones itself."""
    return layers.Embedding(9, 4)(3 * ops.tanh(x[:, 0]))


BLOCKS: dict[str, Block] = {
    "upsample": lambda x: layers.UpSampling2D(pair(1, 3))(x),
    "nearest": resize(tf.raw_ops.ResizeNearestNeighbor),
    "nearest_corners": resize(tf.raw_ops.ResizeNearestNeighbor, align_corners=True),
    "nearest_centres": resize(tf.raw_ops.ResizeNearestNeighbor, half_pixel_centers=True),
    "bilinear": resize(tf.raw_ops.ResizeBilinear),
    "bilinear_corners": resize(tf.raw_ops.ResizeBilinear, align_corners=True),
    "bilinear_centres": resize(tf.raw_ops.ResizeBilinear, half_pixel_centers=True),
    "tile": lambda x: ops.tile(x, [1, *pair(1, 2), between(2, 3)]),
    "transposed": transposed,
    "transposed_twice": lambda x: transposed(transposed(x[:, :4, :4])),
    "transposed_1d": transposed_1d,
    "depth_to_space": lambda x: raw(lambda x: tf.nn.depth_to_space(x, 2))(pointwise(x, 4 * between(1, 3))),
    "space_to_depth": lambda x: raw(lambda x: tf.nn.space_to_depth(x, 2))(x[:, :4, :4]),
    "reverse": lambda x: ops.flip(x, between(1, 3)),
    "reflect": mirrored("reflect"),
    "symmetric": mirrored("symmetric"),
    "scatter": scattered,
    "prelu": lambda x: layers.PReLU(uniform(-0.5, 0.8), shared_axes=pick([[1, 2], [1, 2], [3], None]))(x),
    "maximum": either_way(ops.maximum),
    "minimum": either_way(ops.minimum),
    "divide": lambda x: ops.divide(*pick([(x, positive(partner(x))), (partner(x), -positive(x))])),
    "squared_difference": either_way(raw(tf.math.squared_difference)),
    "sqrt": lambda x: ops.sqrt(positive(x)),
    "rsqrt": lambda x: ops.rsqrt(positive(x)),
    "exp_log": lambda x: ops.log(ops.exp(ops.tanh(x)) + 0.5),
    "abs_neg": lambda x: ops.negative(ops.abs(x)),
    "pow": lambda x: ops.power(positive(x), pick([1.7, 3.0, ops.tanh(partner(x))])),
    "elu": ops.elu,
    "selu": ops.selu,
    "gelu": lambda x: ops.gelu(x, pick([False, True])),
    "softplus": lambda x: ops.softplus(x) + ops.softsign(x),
    "waves": lambda x: ops.sin(3 * x) + ops.cos(5 * x),
    "rounding": lambda x: ops.floor(x) + ops.ceil(x) + ops.round(x),
    "sum": lambda x: ops.sum(x, random.sample([1, 2, 3], between(1, 2)), keepdims=True),
    "min": lambda x: ops.min(x, random.sample([1, 2, 3], between(1, 2)), keepdims=True),
    "greater": chosen(ops.greater),
    "less_equal": chosen(ops.less_equal),
    "equal": lambda x: ops.where(pick([ops.equal, ops.not_equal])(ops.relu(x), 0.0), linear(x), x),
    "logic": logic,
    "mask": lambda x: x * ops.cast(ops.greater_equal(x, partner(x)), "float32"),
    "l2": lambda x: raw(lambda x: tf.math.l2_normalize(x, -1))(x),
    "layer_norm": layer_norm,
    "matmul": lambda x: ops.matmul(x, ops.transpose(linear(x), [0, 1, 3, 2])),
    "matmul_shared": lambda x: raw(lambda a, b: tf.matmul(a, b, transpose_a=True))(x, linear(x[:, :1], 5)),
    "attention": attention,
    "transformer": transformer,
    "embedding": embedding,
}
# These end a model, because they give indices.
HEADS: dict[str, Block] = {
    "arg_max": lambda x: raw(lambda x, axis=between(1, 3): tf.argmax(x, axis, tf.int32))(x),
    "arg_min": lambda x: raw(lambda x: tf.argmin(x, 3))(x),
}


def build(name: str) -> keras.Model:
    image = keras.Input([between(4, 8), between(4, 8), between(1, 4)], 1 if name == "embedding" else pick([None, 1, 1]))
    x = (BLOCKS | HEADS)[name](linear(image, between(3, 6)))
    # LiteRT's int8 root is often a step from the nearest, which a further layer would magnify.
    return keras.Model(image, x if name in HEADS or name == "sqrt" else pick([x, linear(x, 3)]))


def run_alone(model: schema.ModelT, op: schema.OperatorT, values: dict[int, np.ndarray]) -> list[np.ndarray]:
    """One operator's outputs from TFLite Micro or, if that has no kernel for it, from LiteRT."""
    model = copy.deepcopy(model)
    graph, model.signatureDefs = model.subgraphs[0], None
    graph.operators, graph.inputs, graph.outputs = [op], list(set(op.inputs) & set(values)), op.outputs
    model.operatorCodes, op.opcodeIndex = [model.operatorCodes[op.opcodeIndex]], 0
    flat = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
    try:
        micro = runtime.Interpreter.from_bytes(flat, arena_size=1 << 22)
        for place, index in enumerate(graph.inputs):
            micro.set_input(values[index], place)
        micro.invoke()
        return [micro.get_output(place).copy() for place in range(len(op.outputs))]
    except RuntimeError:
        lite = Interpreter(model_content=flat, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        lite.allocate_tensors()
        for index in graph.inputs:
            lite.set_tensor(index, values[index])
        lite.invoke()
        return [lite.get_tensor(index) for index in op.outputs]


def write_mixed_goldens(path: pathlib.Path) -> None:
    """The two runtimes round differently in most layers, so LiteRT runs only what it must."""
    model = flatbuffer_utils.read_model(str(path))
    if any(code.builtinCode == schema.BuiltinOperator.SHAPE for code in model.operatorCodes):
        freeze_shapes(model, path)
    graph, (details,) = model.subgraphs[0], Interpreter(str(path)).get_input_details()
    inputs, outputs = [random_input(details, case) for case in range(CASES)], b""
    for x in inputs:
        values = {graph.inputs[0]: x}
        for op in graph.operators:
            values.update(zip(op.outputs, run_alone(model, copy.copy(op), values)))
        outputs += values[graph.outputs[0]].tobytes()
    path.with_suffix(".in.bin").write_bytes(b"".join(x.tobytes() for x in inputs))
    path.with_suffix(".out.bin").write_bytes(outputs)


def succeeds(oracle: Callable[..., None], *arguments: object) -> bool:
    """Either runtime aborts on some models, so it gets a process of its own."""
    process = multiprocessing.get_context("fork").Process(target=oracle, args=arguments)
    process.start()
    process.join()
    return process.exitcode == 0


def write_refused(folder: pathlib.Path) -> None:
    """Three causes, of which one has many nodes, and one follows another's output."""
    keras.utils.set_random_seed(0)
    x = image = keras.Input([4, 4, 2], 1)
    for _ in range(5):
        x = ops.tanh(ops.cumsum(x, 2))
    best = ops.top_k(ops.prod(x, 1), 2)[0]
    (folder / "refused" / "three_causes.tflite").write_bytes(convert(keras.Model(image, best), "f32"))


def main(folder: pathlib.Path, first: int, count: int) -> None:
    (folder / "refused").mkdir(parents=True, exist_ok=True)
    write_refused(folder)
    names = list(BLOCKS | HEADS)
    for seed in range(first, first + count):
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        name, number_format = names[seed // 2 % len(names)], ["int8", "f32"][seed % 2]
        path = folder / f"keras_{name}_{seed}_{number_format}.tflite"
        try:
            path.write_bytes(convert(build(name), number_format))
        except Exception as error:
            print(f"{path.name}: TensorFlow cannot convert it: {str(error)[:200]}", flush=True)
            continue
        if not succeeds(write_goldens, path, number_format):
            path = path.rename(path.with_stem(f"{path.stem}_litert"))
            if not succeeds(write_mixed_goldens, path):
                path.rename(path.with_suffix(".no-golden"))
                print(f"{path.name}: neither runtime can run it", flush=True)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
