#!/usr/bin/env python3
"""Compares the speed of `thumbnet run` and LiteRT on the host, on one thread each.

    python against_litert.py path/to/thumbnet MODEL.tflite...

It needs PyPI's ai-edge-litert. The figures are the least CPU time for each case over a few rounds.
Loading the model is left out of both; thumbnet's figure includes reading and writing its files.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

ROUNDS = 5
SECONDS = 0.1


def litert(interpreter: Interpreter, cases: np.ndarray) -> float:
    source = interpreter.get_input_details()[0]["index"]
    result = interpreter.get_output_details()[0]["index"]
    start = time.process_time()
    for case in cases:
        interpreter.set_tensor(source, case)
        interpreter.invoke()
        interpreter.get_tensor(result)
    return time.process_time() - start


def thumbnet(program: str, model: Path, cases: np.ndarray) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as folder:
        cases.tofile(f"{folder}/in.bin")
        files = ["--input", f"{folder}/in.bin", "--output", f"{folder}/out.bin"]
        start = spent()
        subprocess.run([program, "run", model, *files], check=True, env=os.environ | {"RAYON_NUM_THREADS": "1"})
        return spent() - start


def main() -> None:
    program, *models = sys.argv[1:]
    print(f"{'model':28}{'LiteRT, µs':>12}{'thumbnet, µs':>14}{'ratio':>7}")
    for model in map(Path, models):
        interpreter = Interpreter(str(model), num_threads=1)
        interpreter.allocate_tensors()
        port = interpreter.get_input_details()[0]

        def random_cases(count: int) -> np.ndarray:
            return np.random.default_rng(0).integers(-128, 128, (count, *port["shape"])).astype(port["dtype"])

        litert(interpreter, random_cases(2))
        cases = random_cases(2 + int(SECONDS * 20 / litert(interpreter, random_cases(20))))
        theirs = min(litert(interpreter, cases) for _ in range(ROUNDS)) / len(cases)
        many, one = (min(thumbnet(program, model, some) for _ in range(ROUNDS)) for some in (cases, cases[:1]))
        ours = (many - one) / (len(cases) - 1)
        print(f"{model.stem:28}{theirs * 1e6:12.1f}{ours * 1e6:14.1f}{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
