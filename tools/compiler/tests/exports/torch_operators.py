"""Writes seeded random PyTorch models of resizing, attention, choices and other arithmetic.

    pip install torch onnx onnxscript onnxruntime
    python torch_operators.py FOLDER FIRST_SEED COUNT

Each block comes from both exporters. Those named `qdq` are then quantized by onnxruntime.
"""

import math
import pathlib
import random
import sys
from collections.abc import Callable

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnxruntime import quantization
from torch import Tensor, nn
from torch_models import CASES, Apply, between, conv, export, layer, pick, pointwise, pool, write_goldens

Block = Callable[[Tensor], nn.Module]


def alone(function: Callable[[Tensor], Tensor]) -> Block:
    return lambda x: Apply(function)


def with_partner(function: Callable[[Tensor, Tensor], Tensor]) -> Block:
    """function(x, y), for another tensor y that broadcasts against x."""
    return lambda x: Apply(lambda x, other: function(x, other(x)), pointwise(x, pick([1, x.shape[1]])))


def sides(x: Tensor, low: int, high: int) -> list[int]:
    return [between(low, high) for _ in x.shape[2:]]


def resize(x: Tensor, mode: str, **options: bool) -> nn.Module:
    mode = "bilinear" if mode == "linear" and x.ndim == 4 else mode
    size = pick([dict(size=sides(x, 1, 15)), dict(scale_factor=pick([2.0, 3.0, 1.5, 0.6]))])
    return nn.Upsample(mode=mode, **size, **options)


def transposed(x: Tensor, groups: int = 1, dilation: int = 1) -> nn.Module:
    stride = sides(x, 1, 4)
    more = [between(0, step - 1) for step in stride]
    options = dict(padding=sides(x, 0, 1), output_padding=more, groups=groups, dilation=dilation)
    return layer("ConvTranspose", x)(x.shape[1], groups * between(1, 3), sides(x, 1, 5), stride, **options)


def randomised(norm: nn.Module) -> nn.Module:
    for values in norm.parameters():
        values.data.uniform_(0.3, 1.5)
    return norm


def as_image(x: Tensor) -> Tensor:
    return x if x.ndim == 4 else x.unsqueeze(2).repeat(1, 1, 2, 1)


def assign(x: Tensor, other: nn.Module) -> Tensor:
    y = x.clone()
    y[:, 1:3, ..., 1:4] = other(x)[:, :2, ..., :3]
    y[:, 0] = x[:, 3]
    return y


def by_elements(x: Tensor) -> nn.Module:
    order = torch.rand(x.shape).argsort(-1)
    return Apply(lambda x: x.scatter(-1, order[..., :2], x.gather(-1, order[..., 1:3]) * 2))


def tokens(x: Tensor) -> Tensor:
    return x.flatten(2)[..., :9].transpose(1, 2)


def masked(x: Tensor) -> nn.Module:
    future = torch.ones([tokens(x).shape[1]] * 2).triu(1).bool()

    def forward(x: Tensor) -> Tensor:
        x = tokens(x)
        return (x @ x.transpose(1, 2)).masked_fill(future, -math.inf).softmax(-1) @ x

    return Apply(forward)


def transformer(x: Tensor) -> nn.Module:
    options = dict(activation=pick(["relu", "gelu"]), batch_first=True, norm_first=pick([False, True]))
    encoder = nn.TransformerEncoderLayer(8, 2, 12, **options)
    mask = pick([None, nn.Transformer.generate_square_subsequent_mask(tokens(x).shape[1])])
    return Apply(lambda x, embed, encode: encode(embed(tokens(x)), mask), nn.Linear(x.shape[1], 8), encoder)


def causal(x: Tensor) -> Tensor:
    heads = tokens(x).unflatten(-1, (2, -1)).transpose(1, 2)
    return F.scaled_dot_product_attention(heads, heads.flip(-1), heads, is_causal=True)


def embedding(x: Tensor) -> nn.Module:
    return Apply(lambda x, table: table(x.argmax(1)), nn.Embedding(x.shape[1], 5))


def residual(x: Tensor) -> nn.Module:
    joined = Apply(lambda x, a, b: torch.cat([F.relu(x + a(x)), b(x).sigmoid() * x], 1), pointwise(x), pointwise(x))
    return nn.Sequential(joined, pool(x, "MaxPool"), layer("AdaptiveAvgPool", x)(1), nn.Flatten(), nn.Linear(8, 5))


def classifier(x: Tensor) -> nn.Module:
    features = nn.Sequential(conv(x, groups=4), nn.ReLU6(), nn.Flatten())
    return nn.Sequential(features, nn.Linear(features(x).shape[1], 6), nn.Softmax(-1))


class Twice(nn.Module):
    """A function that calls another, whose attribute differs from call to call."""

    def __init__(self, slope: float) -> None:
        super().__init__()
        self.first, self.second = nn.LeakyReLU(slope), nn.LeakyReLU(2 * slope)

    def forward(self, x: Tensor) -> Tensor:
        return self.first(x) - self.second(-x)


BLOCKS: dict[str, Block] = {
    "nearest": lambda x: resize(x, "nearest"),
    "linear": lambda x: resize(x, "linear"),
    "linear_corners": lambda x: resize(x, "linear", align_corners=True),
    "tile": lambda x: Apply(lambda x, copies=[1, 2, *sides(x, 1, 3)]: x.repeat(copies)),
    "transposed": transposed,
    "transposed_groups": lambda x: transposed(x, pick([2, 4]), between(1, 3)),
    "shuffle": alone(lambda x: F.pixel_unshuffle(F.pixel_shuffle(as_image(x), 2)[..., 1:-1, 1:-1], 2)),
    "flip": alone(lambda x: x.flip(1, -1)),
    "assign": lambda x: Apply(assign, pointwise(x)),
    "elements": by_elements,
    "extremes": with_partner(lambda x, y: torch.maximum(x, y) - 2 * torch.minimum(y, x.tanh())),
    "divide": with_partner(lambda x, y: x / (y.abs() + 0.5) + y / (x.exp() + 1) + 2 / (x * x + 1)),
    "roots": alone(lambda x: (x.abs() + 0.1).sqrt() - (x * x + 0.5).rsqrt() + (x.abs() + 0.2).log()),
    "pow": with_partner(lambda x, y: x**3 + (x.abs() + 0.1) ** 0.3 + (x.abs() + 0.5) ** y.tanh()),
    "elu": alone(lambda x: F.elu(x, 0.7) + F.selu(-x) + F.celu(x, 1.5)),
    "gelu": alone(lambda x: F.gelu(x) + F.gelu(-x, approximate="tanh") + x.erf()),
    "soft": alone(lambda x: F.softplus(x) + F.mish(x) + F.softsign(x)),
    "waves": alone(lambda x: (9 * x).sin() + (4 * x).cos() + x.sign()),
    "where": with_partner(lambda x, y: torch.where((x > y) & ~(x >= 0.5) | (y <= -0.3), x, y) + (x < 0).float()),
    "reduce": alone(lambda x: x.amin(-1) + x.norm(dim=-1) + x.var(-1) + x.norm(1, -1)),
    "arg_max": lambda x: Apply(lambda x, axis=between(1, x.ndim - 1): x.argmax(axis)),
    "arg_min": alone(lambda x: x.argmin(-1, keepdim=True).float() + x),
    "l2": alone(lambda x: F.normalize(x, dim=1)),
    "layer_norm": lambda x: randomised(nn.LayerNorm(x.shape[between(1, x.ndim - 1) :])),
    "rms_norm": alone(lambda x: x * (x.pow(2).mean(1, keepdim=True) + 1e-3).rsqrt()),
    "group_norm": lambda x: randomised(pick([nn.GroupNorm(2, 4), layer("InstanceNorm", x)(4, affine=True)])),
    "matmul": with_partner(lambda x, y: x @ y.transpose(-1, -2)),
    "masked": masked,
    "causal": alone(causal),
    "transformer": transformer,
    "embedding": embedding,
    "functions": lambda x: nn.Sequential(Twice(0.3), pointwise(x), Twice(0.1)),
    "qdq_residual": residual,
    "qdq_classifier": classifier,
    "qdq_upsample": lambda x: nn.Sequential(transposed(x), nn.LeakyReLU(), nn.Upsample(scale_factor=2)),
    "qdq_attention": alone(lambda x: (tokens(x) @ tokens(x).transpose(1, 2)).tanh() @ tokens(x)),
}


class Examples(quantization.CalibrationDataReader):
    def __init__(self, shape: list[int]) -> None:
        self.cases = iter([{"x": torch.randn(shape).numpy()} for _ in range(4 * CASES)])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.cases, None)


def quantize(path: pathlib.Path, shape: list[int]) -> None:
    activations = pick([quantization.QuantType.QInt8, quantization.QuantType.QUInt8])
    model = onnx.load(path)
    path.with_suffix(".onnx.data").unlink(missing_ok=True)
    onnx.save(model, path)
    quantization.quantize_static(path, path, Examples(shape), per_channel=pick([False, True]), activation_type=activations)


def export_random(name: str, is_legacy: bool, path: pathlib.Path) -> None:
    shape = [1, between(1, 3)] + [between(5, 8) for _ in range(pick([1, 2, 2]))]
    x = torch.randn(shape)
    first = pointwise(x, 4)
    model = nn.Sequential(first, BLOCKS[name](first(x).detach())).eval()
    options: dict[str, object] = dict(opset_version=pick([18, 20, 21]))
    if is_legacy or name == "functions":
        options = dict(dynamo=False, opset_version=pick([14, 17] if name in ("causal", "transformer") else [13, 17]))
    if name == "functions":
        options |= dict(opset_version=17, export_modules_as_functions={nn.LeakyReLU, Twice})
    export(model, (x,), path, input_names=["x"], **options)
    if name.startswith("qdq"):
        quantize(path, shape)
    write_goldens(path, {"x": shape})


def main(folder: pathlib.Path, first: int, count: int) -> None:
    (folder / "refused").mkdir(parents=True, exist_ok=True)
    refused = nn.Sequential(Apply(lambda x: x.cumsum(2)), nn.Conv2d(1, 2, 1), nn.Upsample(5, mode="bicubic"))
    export(refused.eval(), (torch.zeros(1, 1, 4, 4),), folder / "refused" / "cumsum_bicubic.onnx", dynamo=False)
    names = list(BLOCKS)
    for seed in range(first, first + count):
        random.seed(seed)
        torch.manual_seed(seed)
        name = names[seed // 2 % len(names)]
        path = folder / f"torch_{name}_{seed}_{'legacy' if seed % 2 else 'dynamo'}.onnx"
        try:
            export_random(name, seed % 2 == 1, path)
        except Exception as error:
            path.unlink(missing_ok=True)
            print(f"{path.name}: PyTorch cannot export it, or onnxruntime run it: {str(error)[:200]}", flush=True)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
