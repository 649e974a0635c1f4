"""What users would otherwise run: SigLIP 2 through transformers in float32, FAISS flat, FastAPI.

It is given every easy advantage: it decodes JPEGs at reduced size and outside its lock, and it
writes nothing to disk.
"""

import threading
from pathlib import Path

import click
import faiss
import numpy as np
import torch
import torch.nn.functional as F
import uvicorn
from fastapi import FastAPI, UploadFile
from PIL import Image, ImageOps
from pydantic import BaseModel
from transformers import AutoModel, AutoProcessor

from models.hub import SIGLIP


class Query(BaseModel):
    query: str
    k: int = 10


@click.command(help=__doc__)
@click.argument("vectors", type=click.Path(exists=True, path_type=Path))
@click.option("--port", default=8001)
def main(vectors: Path, port: int) -> None:
    model = AutoModel.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision).eval()
    processor = AutoProcessor.from_pretrained(SIGLIP.repo, revision=SIGLIP.revision)
    index, one_at_a_time, app = faiss.IndexFlatIP(768), threading.Lock(), FastAPI()
    index.add(np.load(vectors).astype(np.float32))

    @app.post("/v1/search/text")
    def search(request: Query) -> dict[str, list[dict[str, int | float]]]:
        with one_at_a_time, torch.inference_mode():
            text = [request.query.lower()]
            tokens = processor(
                text=text, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
            )
            vector = F.normalize(model.get_text_features(**tokens).pooler_output)
            scores, rows = index.search(vector.numpy(), request.k)
        pairs = zip(rows[0].tolist(), scores[0].tolist(), strict=True)
        return {"results": [{"id": row, "score": score} for row, score in pairs]}

    @app.post("/v1/images")
    def add(file: UploadFile) -> int:
        with Image.open(file.file) as image:
            image.draft("RGB", (224, 224))
            pixels = processor(
                images=ImageOps.exif_transpose(image).convert("RGB"), return_tensors="pt"
            )
        with one_at_a_time, torch.inference_mode():
            index.add(F.normalize(model.get_image_features(**pixels).pooler_output).numpy())
            return int(index.ntotal)

    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)


if __name__ == "__main__":
    main()
