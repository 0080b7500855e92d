"""Writes seeded random recurrent PyTorch models as ONNX, with onnxruntime's outputs.

    pip install torch onnx onnxscript onnxruntime
    python torch_recurrent.py FOLDER FIRST_SEED COUNT

Consecutive seeds take turns through every cell, form and exporter. `NAME.json` has the import
options of a model that needs some.
"""

import json
import pathlib
import random
import sys

import numpy as np
import onnxruntime
import torch
from torch import nn

from torch_models import between, export, pick, write_goldens

STATEFUL_CASES = 20
CELLS = [nn.LSTM, nn.GRU, nn.RNN]
# Where the hidden state comes from: zeros, the caller, or the call before.
FORMS = ["plain", "stateful", "open", "stateful", "plain"]


class Network(nn.Module):
    def __init__(self, cell: type[nn.RNNBase], features: int) -> None:
        super().__init__()
        options = dict(num_layers=pick([1, 1, 2, 3]), bias=pick([True, True, False]))
        options |= dict(batch_first=pick([False, True]), bidirectional=pick([False, False, True]))
        if cell is nn.RNN:
            options["nonlinearity"] = pick(["tanh", "relu"])
        self.front = pick([nn.Identity(), nn.Sequential(nn.Linear(features, features), nn.ReLU())])
        self.layer = cell(features, between(2, 9), **options)
        self.directions, self.reads = 1 + self.layer.bidirectional, pick(["all", "last", "hidden"])
        self.head = nn.Linear(self.layer.hidden_size * (1 if self.reads == "hidden" else self.directions), between(2, 5))

    def forward(self, x: torch.Tensor, *states: torch.Tensor) -> tuple[torch.Tensor, ...]:
        y, last = self.layer(self.front(x), states[0] if len(states) == 1 else states or None)
        last = last if isinstance(last, tuple) else (last,)
        if self.reads == "last":
            y = y[:, -1] if self.layer.batch_first else y[-1]
        return (self.head(last[0][-1] if self.reads == "hidden" else y), *last[: len(states)])


def write_stateful_goldens(path: pathlib.Path, inputs: dict[str, torch.Tensor]) -> None:
    session = onnxruntime.InferenceSession(path)
    states = [np.zeros_like(state) for state in list(inputs.values())[1:]]
    cases, outputs = [torch.randn_like(inputs["x"]).numpy() for _ in range(STATEFUL_CASES)], []
    for x in cases:
        y, *states = session.run(None, dict(zip(inputs, [x, *states])))
        outputs.append(y.tobytes())
    assert len(set(outputs)) > STATEFUL_CASES // 2, "its outputs hardly vary"
    path.with_suffix(".in.bin").write_bytes(b"".join(x.tobytes() for x in cases))
    path.with_suffix(".out.bin").write_bytes(b"".join(outputs))


def export_random(cell: type[nn.RNNBase], form: str, legacy: bool, path: pathlib.Path) -> None:
    features, steps, batch = between(1, 6), pick([1, between(2, 8), between(2, 8)]), pick([1, 1, 1, 2])
    model = Network(cell, features).eval()
    layer, time_axis = model.layer, int(model.layer.batch_first)
    inputs = {"x": torch.randn([batch, steps, features] if time_axis else [steps, batch, features])}
    states = [] if form == "plain" else ["h", "c"] if cell is nn.LSTM else ["h"]
    inputs |= {name: torch.randn(layer.num_layers * model.directions, batch, layer.hidden_size) for name in states}

    options, imports = dict(input_names=list(inputs), output_names=["y"] + [f"next_{name}" for name in states]), {}
    if legacy:
        options |= dict(dynamo=False, opset_version=pick([11, 14, 17, 20]), do_constant_folding=pick([False, True, True]))
        if pick([False, True]):
            options["dynamic_axes"] = {name: {1: "batch"} for name in states}
            options["dynamic_axes"]["x"] = {time_axis: "time", 1 - time_axis: "batch"}
            imports["axes"] = {"time": steps, "batch": batch}
    export(model, tuple(inputs.values()), path, **options)
    if form == "stateful":
        imports["ties"] = [[f"next_{name}", name] for name in states]
        write_stateful_goldens(path, inputs)
    else:
        write_goldens(path, {name: x.shape for name, x in inputs.items()})
    if imports:
        path.with_suffix(".json").write_text(json.dumps(imports) + "\n")


def main(folder: pathlib.Path, first: int, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        random.seed(seed)
        torch.manual_seed(seed)
        cell, form, legacy = CELLS[seed % len(CELLS)], FORMS[seed % len(FORMS)], seed % 2 == 1
        path = folder / f"torch_{cell.__name__.lower()}_{seed}_{form}_{'legacy' if legacy else 'dynamo'}.onnx"
        try:
            export_random(cell, form, legacy, path)
        except Exception as error:
            path.unlink(missing_ok=True)
            print(f"{path.name}: PyTorch cannot export it, or onnxruntime run it: {str(error)[:200]}", flush=True)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
