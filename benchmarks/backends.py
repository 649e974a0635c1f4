"""The text tower's layers in Crosslens's int8, against ONNX Runtime and OpenVINO.

It needs `pip install onnx onnxruntime openvino`. The cosine is with float32's output.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from benchmarks.shared import hardware, milliseconds
from models import siglip
from models.hub import SIGLIP
from models.runtime import choose_runtime
from service.cli.shared import print_json


class Layers(nn.Module):
    def __init__(self, precision: str) -> None:
        super().__init__()
        self.tower = siglip.text_tower(SIGLIP, choose_runtime("cpu", precision))

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.tower.from_embeddings(embeddings)


@click.command(help=__doc__)
@torch.no_grad()
def main() -> None:
    exact, fast = Layers("float32"), Layers("int8")
    ids = exact.tower.tokenizer.encode("a man in a red shirt and a blue hat").ids
    inputs = exact.tower.token_table[ids][None]
    with tempfile.TemporaryDirectory() as folder:
        floats, integers = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(exact, (inputs,), floats, input_names=["x"], dynamo=False)
        quantize_dynamic(floats, integers, per_channel=True, reduce_range=True)
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(integers, options, ["CPUExecutionProvider"])
        compiled = openvino.Core().compile_model(floats, "CPU")
    ways: dict[str, Callable[[], Any]] = {
        "torch float32": lambda: exact(inputs),
        "crosslens int8": lambda: fast(inputs),
        "onnxruntime int8, per channel": lambda: session.run(None, {"x": inputs.numpy()})[0],
        "openvino, its default precision": lambda: compiled(inputs.numpy())[0],
    }
    times = np.median([[milliseconds(way) for way in ways.values()] for _ in range(20)], 0)
    vectors = np.concatenate([way() for way in ways.values()])
    found = zip(ways, times.round().tolist(), (vectors @ vectors[0]).tolist(), strict=True)
    print_json(
        {"hardware": hardware()} | {n: {"ms": t, "cosine": round(c, 4)} for n, t, c in found}
    )


if __name__ == "__main__":
    main()
