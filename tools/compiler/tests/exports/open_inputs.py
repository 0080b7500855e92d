"""Writes the models whose inputs the import options fix.

    python open_inputs.py FOLDER
"""

import pathlib
import sys

import onnx.parser
import tensorflow as tf

# The sum of a recording, or of its squares, added to a total.
TOTALS = """
<ir_version: 8, opset_import: ["" : 13]>
totals (float[batch, time, 2] x, float[1, batch, 2] total, bool plain, int64[1] axes)
    => (float[batch, 2] y, float[1, batch, 2] next) {
    terms = If (plain) <
        then_branch = same () => (float[batch, time, 2] a) { a = Identity (x) },
        else_branch = squares () => (float[batch, time, 2] b) { b = Mul (x, x) }
    >
    sum = ReduceSum <keepdims = 0> (terms, axes)
    next = Add (total, sum)
    y = Flatten <axis = 2> (next)
}
"""


def main(folder: pathlib.Path) -> None:
    (folder / "refused").mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(TOTALS), folder / "refused" / "totals.onnx")

    # An average that fades, in int8, where the input and the output of its state get different scales.
    function = tf.function(lambda x, old: 0.5 * old + tf.reduce_mean(x, 1))
    concrete = function.get_concrete_function(tf.TensorSpec([1, None, 2], name="x"), tf.TensorSpec([1, 2], name="old"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ({"x": tf.fill([1, 3, 2], v), "old": tf.fill([1, 2], 3 * v)} for v in (-0.5, 1.0))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    (folder / "refused" / "fading.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
