"""Serve the baseline: SigLIP 2 on ONNX Runtime in float32, a flat FAISS index, and FastAPI.

It gets every easy advantage: it decodes JPEGs at reduced size and outside its lock, and it writes
nothing to disk. Each answer says how long the model alone took.
"""

import threading
import time
import warnings
from pathlib import Path
from typing import Any

import click
import faiss
import numpy as np
import onnxruntime
import uvicorn
from fastapi import FastAPI, UploadFile
from PIL import Image, ImageOps
from pydantic import BaseModel
from tokenizers import Tokenizer

from crosslens_models.hub import SIGLIP


class Query(BaseModel):
    query: str
    k: int = 10


def export_towers(folder: Path) -> None:
    """Export both towers for one input of a fixed shape, which is ONNX Runtime's best case."""
    import torch
    from transformers import AutoModel

    class Pooled(torch.nn.Module):
        def __init__(self, tower: torch.nn.Module) -> None:
            super().__init__()
            self.tower = tower

        def forward(self, batch: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.normalize(self.tower(batch).pooler_output)

    model = AutoModel.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision).eval()
    for name, tower, example in (
        ("image", model.vision_model, torch.zeros(1, 3, 224, 224)),
        ("text", model.text_model, torch.zeros(1, 64, dtype=torch.long)),
    ):
        with warnings.catch_warnings(action="ignore"):
            path = folder / f"{name}.onnx"
            torch.onnx.export(Pooled(tower), (example,), path, input_names=["batch"], dynamo=False)


class Tower:
    def __init__(self, path: Path) -> None:
        self._session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the vector, and the milliseconds that it took."""
        start = time.perf_counter()
        (vector,) = self._session.run(None, {self._input: batch})
        return vector, 1000 * (time.perf_counter() - start)


@click.command(help=__doc__)
@click.argument("vectors", type=click.Path(exists=True, path_type=Path))
@click.option("--port", default=8001)
def main(vectors: Path, port: int) -> None:
    if not (vectors.parent / "text.onnx").exists():
        export_towers(vectors.parent)
    images, texts = (Tower(vectors.parent / f"{name}.onnx") for name in ("image", "text"))
    tokenizer = Tokenizer.from_file(str(SIGLIP.file("tokenizer.json")))
    tokenizer.enable_truncation(64)
    tokenizer.enable_padding(length=64, pad_id=0)
    index, one_at_a_time, app = faiss.IndexFlatIP(768), threading.Lock(), FastAPI()
    index.add(np.load(vectors).astype(np.float32))

    @app.post("/v1/search/text")
    def search(request: Query) -> dict[str, Any]:
        token_ids = np.array([tokenizer.encode(request.query.lower()).ids])
        with one_at_a_time:
            vector, spent = texts(token_ids)
            scores, rows = index.search(vector, request.k)
        pairs = zip(rows[0].tolist(), scores[0].tolist(), strict=True)
        return {"results": [{"id": row, "score": score} for row, score in pairs], "tower_ms": spent}

    @app.post("/v1/images")
    def add(file: UploadFile) -> dict[str, float]:
        with Image.open(file.file) as image:
            image.draft("RGB", (224, 224))
            upright = ImageOps.exif_transpose(image).convert("RGB")
        small = np.asarray(upright.resize((224, 224), Image.Resampling.BILINEAR), np.float32)
        with one_at_a_time:
            vector, spent = images((small / 127.5 - 1).transpose(2, 0, 1)[None])
            index.add(vector)
        return {"tower_ms": spent}

    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)


if __name__ == "__main__":
    main()
