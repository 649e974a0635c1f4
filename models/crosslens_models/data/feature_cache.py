"""Runs the frozen models over a data set once, and keeps their output on disk."""

import bisect
import hashlib
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from crosslens_models.array_cache import ArrayCache
from crosslens_models.backbones.runtime import image_arithmetic
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.sequences import LazyItems, in_batches
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.encodings import Detections, ImageEncoding, TextEncoding, TextInputs
from crosslens_models.parts import Detector, TextEncoder, Use, fingerprint


class FeatureCache:
    """Its keys name content and model, so data sets and bundles share it, and a run resumes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def open(self, name: str) -> ArrayCache:
        return ArrayCache(self.folder / name)

    def train_once(
        self, module: torch.nn.Module, kind: str, key: object, train: Callable[[], object]
    ) -> None:
        """Call `train`, unless the module's trained weights are cached under this key."""
        cached = self.open(f"{kind}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:16]}")
        if any(name not in cached for name in module.state_dict()):
            with torch.random.fork_rng():  # A resumed run must go on as a whole one does.
                train()
            for name, tensor in module.state_dict().items():
                cached[name] = tensor.cpu().numpy()
        module.load_state_dict({name: torch.tensor(cached[name]) for name in module.state_dict()})

    @torch.no_grad()
    def patches(
        self, dataset: Dataset, detector: SiglipRcnn, photos: Sequence[int] | None = None
    ) -> list[np.ndarray]:
        """Return the backbone's output, which every set of detector heads can use."""
        runtime = detector.runtime
        arithmetic = image_arithmetic(detector.backend, detector.precision)
        cache = self.open(f"patches-{detector.backbone.tag}-{arithmetic}")
        photos = range(len(dataset)) if photos is None else photos
        missing = [photo for photo in photos if dataset.hashes[photo] not in cache]
        for batch in in_batches(missing, runtime.image_batch, "Encoding photos"):
            images = [dataset.image(photo, detector.min_side) for photo in batch]
            for photo, patches in zip(batch, detector.patches(images), strict=True):
                cache[dataset.hashes[photo]] = patches.half().cpu().numpy()
        return [cache[dataset.hashes[photo]] for photo in photos]

    @torch.no_grad()
    def detections(self, dataset: Dataset, detector: Detector) -> Sequence[Detections]:
        if dataset.detections is not None:
            return dataset.detections
        runtime = detector.runtime
        arithmetic = image_arithmetic(detector.backend, detector.precision)
        cache = self.open(f"regions-{fingerprint(detector)}-{arithmetic}")
        missing = [p for p, key in enumerate(dataset.hashes) if f"{key}/features" not in cache]
        if isinstance(detector, SiglipRcnn):
            patches = dict(zip(missing, self.patches(dataset, detector, missing), strict=True))
        for batch in in_batches(missing, max(8, runtime.image_batch), "Detecting regions"):
            if isinstance(detector, SiglipRcnn):
                stacked = torch.from_numpy(np.stack([patches[photo] for photo in batch]))
                results = detector.detect_in_patches(stacked.to(runtime.device).float())
            else:
                results = detector.detect([dataset.image(p, detector.min_side) for p in batch])
            for photo, detections in zip(batch, results, strict=True):
                arrays = detections.arrays()
                # The features go last, since they mark the photo as done.
                for name in sorted(arrays, key=lambda name: name == "features"):
                    cache[f"{dataset.hashes[photo]}/{name}"] = arrays[name]

        def read(photo: int) -> Detections:
            names = ("features", "vector", "boxes", "scores", "labels")
            keys = {name: f"{dataset.hashes[photo]}/{name}" for name in names}
            return Detections(**{name: cache[key] for name, key in keys.items() if key in cache})

        return LazyItems(len(dataset), read)

    def all_detections(
        self, datasets: Sequence[Dataset], detector: Detector
    ) -> Sequence[Detections]:
        """Return the detections of every data set in turn, read from disk as they are needed."""
        parts = [self.detections(dataset, detector) for dataset in datasets]
        starts = [0, *itertools.accumulate(map(len, parts))]

        def read(photo: int) -> Detections:
            part = bisect.bisect_right(starts, photo) - 1
            return parts[part][photo - starts[part]]

        return LazyItems(starts[-1], read)

    def _text_cache(self, encoder: TextEncoder) -> ArrayCache | None:
        frozen = encoder.frozen()
        return self.open(frozen[0]) if frozen else None

    @torch.no_grad()
    def text_inputs(self, texts: Sequence[str], encoder: TextEncoder) -> list[TextInputs]:
        cache, inputs = self._text_cache(encoder), dict[str, TextInputs]()
        # Texts of one length share a batch, which saves BERT its padding.
        by_length = sorted(set(texts), key=lambda text: (len(text), text))
        for batch in in_batches(by_length, 32, "Encoding texts"):
            inputs.update(zip(batch, encoder.inputs(batch, cache), strict=True))
        return [inputs[text] for text in texts]

    def encoded_images(self, dataset: Dataset, bundle: Bundle) -> list[ImageEncoding]:
        if dataset.encodings is not None:
            return list(dataset.encodings)
        batches = in_batches(self.detections(dataset, bundle.detector), 64, "Encoding regions")
        return [item for batch in batches for item in bundle.encode_detections(batch)]

    def encoded_texts(
        self, texts: Sequence[str], bundle: Bundle, use: Use = "full"
    ) -> list[TextEncoding]:
        cache = self._text_cache(bundle.text_encoder)
        batches = in_batches(texts, 32, "Encoding texts")
        return [item for batch in batches for item in bundle.encode_texts(batch, cache, use)]
