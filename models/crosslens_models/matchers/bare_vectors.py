"""Makes an encoding of a global vector alone, so that the curves of relevance apply to it."""

import numpy as np
import torch

from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.matchers.things.image_encoder import INT8_SCALE, ThingImageEncoder

_USUAL_WORDS = 4  # The curves depend a little on a text's length, which its vector doesn't tell.


@torch.no_grad()
def encoding_of(bundle: Bundle, vector: np.ndarray) -> Encoding:
    """Take the vector for a text's if it is nearer to the bundle's bank of texts than of images.

    A bundle with no banks keeps both in one cloud, and its curves for the two are nearly the same.
    """
    row = torch.tensor(vector[None], dtype=torch.float32, device=bundle.image_encoder.device)
    to_texts, to_images = (
        encoder.bank(row)[0].cpu().numpy() if hasattr(encoder, "bank") else np.zeros(())  # type: ignore[operator]
        for encoder in (bundle.image_encoder, bundle.text_encoder)
    )
    if to_texts > to_images:
        return text_of(vector, np.array([(0, 1)] * _USUAL_WORDS), to_images)
    regions = np.empty((0, 0))
    if isinstance(bundle.image_encoder, ThingImageEncoder):  # Its first region is the whole image.
        regions = INT8_SCALE * bundle.image_encoder.project(row).cpu().numpy()
    return ImageEncoding(precision="float32", vector=vector, regions=regions, hubness=to_texts)


def text_of(
    vector: np.ndarray, spans: np.ndarray, hubness: np.ndarray | None = None
) -> TextEncoding:
    return TextEncoding(
        precision="float32",
        vector=vector,
        words=np.empty(0),
        spans=spans,
        truncated=False,
        hubness=hubness,
    )
