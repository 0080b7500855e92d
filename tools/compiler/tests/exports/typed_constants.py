"""Writes ONNX models whose constants must be folded in their own types, with onnxruntime's answers.

usage: typed_constants.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

# Each computes `k`, which multiplies the input.
BODIES: dict[str, str] = {
    "bool": "m = Constant<value = float[4] {0, 0.25, 3, -1}>() b = Cast<to = 9>(m) k = Cast<to = 1>(b)",
    "wrap": """m = Constant<value = int64[4] {257, -2, 130, 4294967301}>()
        u = Cast<to = 2>(m) s = Cast<to = 3>(m) w = Cast<to = 6>(m)
        uf = Cast<to = 1>(u) sf = Cast<to = 1>(s) wf = Cast<to = 1>(w) k = Sum(uf, sf, wf)""",
    "power": """m = Constant<value = int64[4] {2, 5, 7, 10}>() e = Constant<value = float {0.5}>()
        p = Pow(m, e) k = Cast<to = 1>(p)""",
    "floor": """m = Constant<value = float[4] {10, 20, 30, 100}>() c = Constant<value = float {0.9}>()
        t = Mul(m, c) k = Floor(t)""",
    "compare": """m = Constant<value = int64[4] {1, 2, 3, 4}>() c = Constant<value = int64 {3}>()
        b = Less(m, c) h = Constant<value = float[4] {0.5, 0, 0, 7}>() t = CastLike(h, b)
        k = Cast<to = 1>(t)""",
}


def main(folder: Path) -> None:
    x = np.array([[1, 0.5, -1, 2]], np.float32)
    for name, body in BODIES.items():
        model = onnx.parser.parse_model(
            f"""<ir_version: 9, opset_import: ["" : 17]>
            g (float[1, 4] x) => (float[1, 4] y) {{ {body} y = Mul(x, k) }}"""
        )
        path = folder / f"typed_{name}.onnx"
        onnx.save(model, path)
        x.tofile(path.with_suffix(".in.bin"))
        onnxruntime.InferenceSession(path).run(None, {"x": x})[0].tofile(path.with_suffix(".out.bin"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
