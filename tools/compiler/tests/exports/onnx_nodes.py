"""Writes seeded random ONNX nodes with settings that PyTorch never exports, and files that would
grow without bound.

    pip install torch onnx onnxruntime
    python onnx_nodes.py FOLDER FIRST_SEED COUNT
"""

import pathlib
import random
import sys
from collections.abc import Callable, Sequence

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch_models import between, pick, write_goldens

SHAPE = [1, 4, 6, 8]
Nodes = list[onnx.NodeProto]


def node(operator: str, *constants: object, source: str = "x", output: str = "y", **attributes: object) -> Nodes:
    """One node, after its constant operands. `None` leaves one out."""
    names = ["" if value is None else f"{output}_{place}" for place, value in enumerate(constants)]
    arrays = [np.asarray(value) for value in constants]
    arrays = [array.astype(np.float32) if array.dtype == np.float64 else array for array in arrays]
    given = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))
        for name, array in zip(names, arrays)
        if name
    ]
    return [*given, helper.make_node(operator, [source, *names], [output], **attributes)]


def resize(mode: str) -> Nodes:
    coordinates = pick(["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"])
    rounding = pick(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    scales = [None, [pick([0.5, 0.8, 1.0, 2.0, 2.5]) for _ in range(2)]]
    operands = pick([scales, [None, None, [between(1, 16), between(1, 16)]]])
    options = dict(mode=mode, coordinate_transformation_mode=coordinates, nearest_mode=rounding)
    return node("Resize", *operands, axes=[2, 3], **options)


def transposed() -> Nodes:
    weights, strides = np.random.normal(0, 0.3, [4, 2, between(3, 5), between(3, 5)]), [between(1, 3), between(1, 3)]
    sides = [side * stride for side, stride in zip(SHAPE[2:], strides)]
    padding = [dict(auto_pad="SAME_UPPER"), dict(auto_pad="SAME_LOWER"), dict(output_shape=sides)]
    padding.append(dict(pads=[between(0, 3) for _ in range(4)]))
    return node("ConvTranspose", weights, strides=strides, **pick(padding))


def infinite() -> Nodes:
    padded = node("Pad", [0, 0, 1, 1, 0, 0, 1, 1], -np.inf, output="a")
    pooled = node("MaxPool", source="a", output="b", kernel_shape=[3, 3])
    masked = node("Add", np.where(np.arange(8) % 3, 0, -np.inf), source="b", output="c")
    return padded + pooled + masked + node("Min", np.inf, source="c", output="d") + node("Softmax", source="d")


def scatter() -> Nodes:
    places = [[0, channel, row] for channel in range(4) for row in random.sample(range(-6, 0), 2)]
    updates = node("GatherND", random.sample(places, len(places)), output="u")
    *constants, last = node("ScatterND", places)
    last.input.append("u")
    return [*updates, *constants, last]


def einsum() -> Nodes:
    pair = pick(["bhid,bhjd->bhij", "...id,...jd->...ji", "bcij,bdij->dbc", "bhid,bhje->bhde", "bhid,bhid->h"])
    both = [*node("Tanh", output="a"), helper.make_node("Einsum", ["x", "a"], ["y"], equation=pair)]
    weighted = node("Einsum", np.random.normal(0, 0.3, [4, 8, 3]), equation="bhid,hdo->bio")
    return pick([both, both, weighted, node("Einsum", equation="bhid->dh")])


NODES: dict[str, Callable[[], Nodes]] = {
    "nearest": lambda: resize("nearest"),
    "linear": lambda: resize("linear"),
    "transposed": transposed,
    "depth_to_space": lambda: node("DepthToSpace", blocksize=2, mode=pick(["DCR", "CRD"])),
    "space_to_depth": lambda: node("SpaceToDepth", blocksize=2),
    "wide_pad": lambda: node("Pad", [0, 0, 7, -1, 0, 5, 2, 9], mode="edge"),
    "rms_norm": lambda: node("RMSNormalization", np.random.uniform(0.5, 1.5, 8)),
    "l2_norm": lambda: node("LpNormalization", axis=between(1, 3)),
    "last_index": lambda: node("Relu", output="a") + node("ArgMin", source="a", axis=between(1, 3), select_last_index=1),
    "triangle": lambda: node("Trilu", between(-2, 2), upper=between(0, 1)),
    "threshold": lambda: node("ThresholdedRelu", alpha=0.4),
    "infinite": infinite,
    "scatter": scatter,
    "einsum": einsum,
}


def save(path: pathlib.Path, nodes: Nodes, functions: Sequence[onnx.FunctionProto] = ()) -> None:
    x, y = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, SHAPE), onnx.ValueInfoProto(name="y")
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("own", 1)]
    graph = helper.make_graph(nodes, "graph", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=10), path)


def write_refused(folder: pathlib.Path) -> None:
    def function(name: str, inner: str) -> onnx.FunctionProto:
        twice = node(inner, output="a", domain="own") + node(inner, source="a", domain="own")
        return helper.make_function("own", name, ["x"], ["y"], twice, [])

    call = node("f0", domain="own")
    save(folder / "recursion.onnx", call, [function("f0", "f0")])
    save(folder / "doubling.onnx", call, [function(f"f{level}", f"f{level + 1}") for level in range(30)])
    save(folder / "huge_tile.onnx", node("Tile", [1, 1 << 20, 1 << 20, 1 << 20]))


def main(folder: pathlib.Path, first: int, count: int) -> None:
    (folder / "refused").mkdir(parents=True, exist_ok=True)
    write_refused(folder / "refused")
    for seed in range(first, first + count):
        for seeded in random.seed, np.random.seed, torch.manual_seed:
            seeded(seed)
        name = list(NODES)[seed % len(NODES)]
        save(folder / f"onnx_{name}_{seed}.onnx", NODES[name]())
        write_goldens(folder / f"onnx_{name}_{seed}.onnx", {"x": SHAPE})


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
