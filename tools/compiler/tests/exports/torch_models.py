"""Writes seeded random PyTorch models as ONNX, with onnxruntime's outputs.

    pip install torch onnx onnxscript onnxruntime
    python torch_models.py FOLDER FIRST_SEED COUNT

Consecutive seeds take turns through every block, head and exporter.
"""

import pathlib
import random
import sys

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from torch import nn

CASES = 3
pick, between = random.choice, random.randint


class Apply(nn.Module):
    """function(x, *modules), as a module."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def layer(name, x):
    return getattr(nn, f"{name}{x.ndim - 2}d")


def conv(x, groups=1, channels=None):
    sides = x.shape[2:]
    dilation = pick([[1] * len(sides), [between(1, 3) for _ in sides]])
    size = [between(1, min(5, (side - 1) // d // 2 + 1)) for side, d in zip(sides, dilation)]
    named = "same" if max(dilation) == 1 else "valid"  # onnxruntime cannot dilate with "same".
    padding = pick([named, [between(0, 2) for _ in sides], [k // 2 for k in size]])
    stride = 1 if padding == "same" else [pick([1, 1, 2, 3]) for _ in sides]
    maps = groups * between(1, 7 if groups == 1 else 3)
    bias = random.random() < 0.8
    return layer("Conv", x)(channels or x.shape[1], maps, size, stride, padding, dilation, groups, bias)


def pointwise(x, maps=None):
    return layer("Conv", x)(x.shape[1], maps or x.shape[1], 1)


def pool(x, name, **options):
    size = [between(1, min(4, side)) for side in x.shape[2:]]
    stride, padding = [between(1, 3) for _ in size], [between(0, k // 2) for k in size]
    return layer(name, x)(size, stride, padding, ceil_mode=pick([False, True]), **options)


def batch_norm(kind, channels):
    norm = kind(channels)
    for values in norm.weight, norm.bias, norm.running_mean, norm.running_var:
        values.data.uniform_(0.3, 1.5)
    return norm


def conv_norm(x):
    first = conv(x)
    norm = batch_norm(layer("BatchNorm", x), first.out_channels)
    return nn.Sequential(*pick([(first, norm, nn.ReLU()), (first, nn.ReLU(), norm)]))


def padded(x):
    mode = pick(["constant", "constant", "reflect", "replicate", "circular"])
    sides = [between(0, min(2, side - 1)) for side in reversed(x.shape[2:]) for _ in range(2)]
    value = pick([0.0, 0.5]) if mode == "constant" else None
    return nn.Sequential(Apply(lambda x: F.pad(x, sides, mode, value)), conv(x))


def excite(x):
    squeeze, gate = layer("AdaptiveAvgPool", x)(1), pick([nn.Sigmoid, nn.Hardsigmoid])()
    weigh = nn.Sequential(nn.Linear(x.shape[1], 3), nn.ReLU(), nn.Linear(3, x.shape[1]), gate)

    def forward(x, squeeze, weigh):
        batch, channels = x.shape[:2]
        gates = weigh(squeeze(x).view(batch, channels)).view(batch, channels, *[1] * (x.ndim - 2))
        return x * gates.expand_as(x)

    return Apply(forward, squeeze, weigh)


def shuffle(x):
    def forward(x, widen):
        y = widen(x)
        return y.view(y.size(0), 2, y.size(1) // 2, *y.shape[2:]).transpose(1, 2).reshape(y.shape)

    return Apply(forward, pointwise(x, 6))


def with_constant(x):
    constant = torch.rand([pick([1, size]) for size in x.shape[1:]]) + 0.5
    return Apply(pick([lambda x: (x - constant) / constant, lambda x: constant - x, lambda x: -x * constant + 1]))


def concat(x):
    axis = between(1, x.ndim - 1)
    return Apply(lambda x, a, b: torch.cat([a(x), x, b(x).relu()], axis), pointwise(x), pointwise(x))


def permute(x):
    order = [0, *random.sample(range(1, x.ndim), x.ndim - 1)]
    return Apply(lambda x: x.permute(order))


def adaptive(x):
    sizes = [pick([n for n in range(1, side + 1) if side % n == 0]) for side in x.shape[2:]]
    return layer("AdaptiveAvgPool", x)(sizes)


BLOCKS = [
    conv,
    lambda x: nn.Sequential(conv(x), nn.ReLU6()),
    lambda x: Apply(lambda x, a: F.relu(x + a(x)), pointwise(x)),
    lambda x: pool(x, "MaxPool"),
    lambda x: conv(x, groups=x.shape[1]),
    lambda x: nn.LeakyReLU(pick([0.01, 0.2])),
    lambda x: pool(x, "AvgPool", count_include_pad=pick([False, True])),
    conv_norm,
    lambda x: nn.Hardswish(),
    lambda x: nn.Sequential(pointwise(x, 6), conv(x, pick([2, 3]), 6)),
    concat,
    lambda x: nn.Tanh(),
    padded,
    excite,
    lambda x: Apply(lambda x, a, b: (x - a(x)) * b(x).sigmoid(), pointwise(x), pointwise(x)),
    lambda x: batch_norm(layer("BatchNorm", x), x.shape[1]),
    permute,
    lambda x: nn.Linear(x.shape[-1], between(2, 7), bias=pick([False, True])),
    with_constant,
    lambda x: nn.Sequential(nn.Dropout(), nn.Hardtanh(-0.5, 0.8)),
    shuffle,
    lambda x: nn.Softmax(between(1, x.ndim - 1)),
    adaptive,
    lambda x: pick([nn.SiLU(), nn.PReLU(), nn.PReLU(x.shape[1])]),
    lambda x: Apply(lambda x, a: F.glu(a(x), 1)[..., :-1], layer("Conv", x)(x.shape[1], 4, 2, padding=1)),
    lambda x: Apply(lambda x: x.flatten(2) if x.ndim == 4 else x.unsqueeze(2)),
    lambda x: Apply(lambda x, a, pool: F.relu(pool(a(x))), pointwise(x, 5), pool(x, "MaxPool")),
]


def classify(features, x, *more):
    width = features.eval()(x).shape[-1]
    return nn.Sequential(features, nn.Linear(width, 7), *more, nn.Linear(7, between(2, 9)))


def squeezed(x, pool):
    y = pool(x).squeeze(-1)
    return y.squeeze(-1) if y.ndim == 3 else y


HEADS = [
    lambda x: classify(nn.Flatten(), x, nn.ReLU()),
    lambda x: nn.Identity(),
    lambda x: nn.Sequential(classify(Apply(lambda x: x.reshape(x.size(0), -1)), x), nn.LogSoftmax(1)),
    lambda x: classify(Apply(squeezed, layer("AdaptiveAvgPool", x)(1)), x, batch_norm(nn.BatchNorm1d, 7)),
    lambda x: nn.Sequential(classify(Apply(lambda x: x.mean(list(range(2, x.ndim)))), x), nn.Softmax(-1)),
    lambda x: classify(nn.Sequential(layer("AdaptiveMaxPool", x)(1), nn.Flatten()), x, nn.Sigmoid()),
    lambda x: classify(Apply(lambda x: x.flatten(2)[:, :, -1]), x, nn.Dropout()),
]


class Network(nn.Module):
    def __init__(self, seed, x):
        super().__init__()
        self.blocks, self.tapped = nn.ModuleList(), pick([False, False, True])
        for step in range(3):
            # Every other round goes in order, and the rest mix the blocks anew.
            turn = 3 * seed + step
            block = pick(BLOCKS) if turn // len(BLOCKS) % 2 else BLOCKS[turn % len(BLOCKS)]
            self.blocks.append(block(x).eval())
            x = self.blocks[-1](x)
        self.head = HEADS[seed % len(HEADS)](x)

    def forward(self, x, y=None):
        x = tap = self.blocks[0](x if y is None else x * y)
        for block in self.blocks[1:]:
            x = block(x)
        return (self.head(x), tap) if self.tapped else self.head(x)


def export_random(seed, path):
    shape = [1, between(1, 4)] + [between(7, 14) for _ in range(pick([1, 2, 2]))]
    inputs = tuple(torch.randn(shape) for _ in range(pick([1, 1, 1, 2])))
    names, dynamic = ["x", "y"][: len(inputs)], pick([False, True])
    model = Network(seed, inputs[0]).eval()
    if seed % 2:
        options = dict(dynamo=False, opset_version=pick([11, 13, 17, 20]), do_constant_folding=pick([False, True, True]))
        options["dynamic_axes"] = {name: {0: "batch"} for name in names if dynamic}
    elif dynamic:  # This exporter takes a size of 1 as fixed.
        inputs = tuple(torch.cat([x, x]) for x in inputs)
        options = dict(dynamic_shapes=[{0: torch.export.Dim.AUTO}] * len(inputs))
    else:
        options = dict(optimize=pick([False, True, True]))
    export(model, inputs, path, input_names=names, **options)
    write_goldens(path, dict.fromkeys(names, shape))


def export_fixed(folder):
    """The models that tests know by name."""
    torch.manual_seed(0)
    first = [nn.Conv2d(1, 4, 3), batch_norm(nn.BatchNorm2d, 4), nn.MaxPool2d(2), nn.ReLU()]
    second = [nn.Conv2d(4, 8, 3, groups=4), nn.ReLU(), nn.Flatten(), nn.Dropout(), nn.Linear(72, 5)]
    cnn, x = nn.Sequential(*first, *second).eval(), torch.randn(1, 1, 12, 12)
    for name, options in ("dynamo", {}), ("legacy", dict(dynamo=False, do_constant_folding=False)):
        export(cnn, (x,), folder / f"cnn_{name}.onnx", input_names=["x"], **options)
        write_goldens(folder / f"cnn_{name}.onnx", {"x": x.shape})
    export(cnn, (torch.cat([x, x]),), folder / "cnn_batch.onnx", input_names=["x"], dynamo=False)
    write_goldens(folder / "cnn_batch.onnx", {"x": (2, 1, 12, 12)})
    free = dict(dynamo=False, input_names=["x"], dynamic_axes={"x": {2: "height"}})
    export(nn.Conv2d(1, 2, 1), (x,), folder / "refused" / "any_height.onnx", **free)


def export(model, inputs, path, **options):
    torch.onnx.export(model, inputs, path, verbose=False, **options)

    # Nodes carry the paths of their Python source.
    proto = onnx.load(path, load_external_data=False)
    for node in proto.graph.node:
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    path.write_bytes(proto.SerializeToString())
    side_file = path.with_suffix(".onnx.data")
    if side_file.exists() and side_file.stat().st_size == 0:
        side_file.unlink()


def write_goldens(path, shapes):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    cases = [{name: torch.randn(shape).numpy() for name, shape in shapes.items()} for _ in range(CASES)]
    outputs = [output for case in cases for output in session.run(None, case)]
    path.with_suffix(".in.bin").write_bytes(b"".join(x.tobytes() for case in cases for x in case.values()))
    path.with_suffix(".out.bin").write_bytes(b"".join(map(np.ndarray.tobytes, outputs)))


def main(folder, first, count):
    (folder / "refused").mkdir(parents=True, exist_ok=True)
    export_fixed(folder)
    for seed in range(first, first + count):
        random.seed(seed)
        torch.manual_seed(seed)
        path = folder / f"torch_{seed}_{'legacy' if seed % 2 else 'dynamo'}.onnx"
        try:
            export_random(seed, path)
        except Exception as error:
            path.unlink(missing_ok=True)
            print(f"{path.name}: PyTorch cannot export it, or onnxruntime run it: {str(error)[:200]}", flush=True)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
