"""Writes TensorFlow loops that no Keras layer makes: odd ones that must run, and ones too long to.

    python while_loops.py FOLDER
"""

import pathlib
import sys
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from keras_recurrent import lite, write_goldens

Body = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def loop(x: tf.Tensor, end: int, body: Body, start: int = 0, step: int = 1, above: int | None = None) -> tf.Tensor:
    def condition(i: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        return i < end if above is None else tf.logical_and(tf.less(above, i), i < end)

    return tf.while_loop(condition, lambda i, x: (i + step, body(i, x)), (start, x))[1]


def squash(_: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    return tf.tanh(x * 0.9 + 0.05)


def nested(x: tf.Tensor, ends: list[int]) -> tf.Tensor:
    return loop(x, ends[0], lambda i, x: nested(x, ends[1:]) if ends[1:] else squash(i, x))


def accumulate(x: tf.Tensor, total: tf.Variable) -> tf.Tensor:
    def body(i: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        total.assign(total + x)
        return squash(i, x)

    return loop(x, 3, body) + total


def save(path: pathlib.Path, function: Callable[[tf.Tensor], tf.Tensor], owner: tf.Module) -> None:
    concrete = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec([1, 4], name="x"))
    path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner).convert())


def main(folder: pathlib.Path) -> None:
    (folder / "refused").mkdir(parents=True, exist_ok=True)
    owner = tf.Module()
    owner.total = tf.Variable(tf.zeros([1, 4]))
    running = {
        "long": lambda x: loop(x, 10_000, lambda _, x: tf.tanh(x * 1.2)) + x,
        "by_twos": lambda x: loop(x, 9, squash, start=1, step=2),
        "counting": lambda x: loop(x, 4, lambda i, x: tf.tanh(x * tf.cast(i + 1, tf.float32))),
        "never": lambda x: loop(x, 10, squash, above=5) * x,
        "nested": lambda x: nested(x, [3, 2]) + x,
    }
    refused = {
        "billion": lambda x: loop(x, 10**9, squash),
        "endless": lambda x: loop(x, 9, lambda _, x: x, step=0) * x,
        "counting_far": lambda x: loop(x, 10**9, lambda i, x: x + tf.cast(i, tf.float32)),
        "nested_far": lambda x: nested(x, [1000] * 3),
        "nested_deep": lambda x: nested(x, [2] * 12),
        "on_input": lambda x: tf.while_loop(lambda x: tf.reduce_sum(x) < 9.0, lambda x: (x * x + 1.0,), (x,))[0],
        "assigning": lambda x: accumulate(x, owner.total),
    }
    np.random.seed(0)
    for name, function in running.items():
        save(path := folder / f"while_{name}_litert.tflite", function, tf.Module())
        write_goldens(path, lite, list(np.random.normal(size=(3, 1, 4)).astype(np.float32)), None)
    for name, function in refused.items():
        save(folder / "refused" / f"while_{name}.tflite", function, owner if name == "assigning" else tf.Module())


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
