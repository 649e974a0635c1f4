"""Tells an edit of a picture from another picture, by laying one over the other.

It needs no model. An edit may be turned, mirrored, cropped, framed, toned or retouched.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from crosslens.media.images import THUMBNAIL_SIDE
from crosslens.media.tiles import thumbnail_box

# Where the pictures overlap, they are compared in square blocks, and so many fit along its length.
_BLOCKS, _MIN_BLOCK_SIDE = 24, 6
_NOISE, _DETAIL = 2.0, 5.0  # These are standard deviations within a block, in levels of grey.
_MIN_DETAILED_BLOCKS = 8
# This share of the blocks with detail must have this correlation. A retouch changes the others.
_RETOUCHED, _SMOOTH, _UNTOUCHED = (0.7, 0.85), (0.85, 0.95), (1.0, 0.97)
# The overlap must be this share of one picture, and this share of the other.
_MIN_INNER_OVERLAP, _MIN_OUTER_OVERLAP = 0.9, 0.08
_MAX_STRETCH, _EDGE = 0.03, np.ones((5, 5), np.uint8)
# A document has this share of blank blocks, and this share of the others has only thin strokes.
_MIN_BLANK, _MIN_WRITTEN, _STROKE_WINDOW = 0.25, 0.5, 21
_MIN_SLOPE = 0.8  # In a smooth picture, a plane explains this share of the usual block.
_MAX_KEYPOINTS, _MIN_KEYPOINTS, _DISTINCT_MATCH = 1000, 6, 0.8


def is_edit(old: Image.Image, new: Image.Image, may_be_retouched: bool = True) -> bool:
    """Say whether `new` is `old` after an edit. Either may be as small as a thumbnail."""
    before, after = _grey(old), _grey(new)
    if not may_be_retouched or is_document(old):  # Two invoices differ by less than a retouch.
        share, correlation = _UNTOUCHED
    else:
        share, correlation = _SMOOTH if _is_smooth(before) else _RETOUCHED
    for alignment in _alignments(before, after):
        blocks = _correlations(before, *alignment)
        if len(blocks) >= _MIN_DETAILED_BLOCKS and np.mean(blocks >= correlation) >= share:
            return True
    return False


def _grey(image: Image.Image) -> np.ndarray:
    """Shrink a picture to a thumbnail's scale. A long one's thumbnail shows only a part of it."""
    x1, y1, x2, y2 = thumbnail_box(*image.size)
    scale = min(1, THUMBNAIL_SIDE / max((x2 - x1) * image.width, (y2 - y1) * image.height))
    if (x2 - x1) * (y2 - y1) < 2 * _MIN_OUTER_OVERLAP:  # All of it would take too much memory.
        width, height = image.size
        image = image.crop((x1 * width, y1 * height, x2 * width, y2 * height))
    size = max(1, round(scale * image.width)), max(1, round(scale * image.height))
    return np.asarray(image.convert("L").resize(size, Image.Resampling.BICUBIC))


def _block_side(length: int) -> int:
    return max(_MIN_BLOCK_SIDE, round(length / _BLOCKS))


def _is_smooth(grey: np.ndarray) -> bool:
    """Say whether its detail is mostly even slopes, as in a blur. Those often agree by chance."""
    blocks = _blocks(grey, side := _block_side(max(grey.shape)))
    blocks = blocks[blocks.std(1) >= _DETAIL]
    ramps = np.indices((side, side)).reshape(2, -1) - (side - 1) / 2
    explained = ((blocks @ ramps.T) ** 2).sum(1) / (ramps[0] @ ramps[0] * side**2)
    return bool(2 * np.sum(explained >= _MIN_SLOPE * blocks.var(1)) >= len(blocks))


def is_document(image: Image.Image) -> bool:
    """Say whether a picture is mostly writing on a plain ground, as a page or a screenshot is."""
    import cv2

    grey = _grey(image)
    side = _block_side(max(grey.shape))
    has_detail = _blocks(grey, side).std(1) >= _DETAIL
    is_plain_behind = _blocks(cv2.medianBlur(grey, _STROKE_WINDOW), side).std(1) < _DETAIL
    detailed, written = has_detail.sum(), (has_detail & is_plain_behind).sum()
    return bool(
        detailed <= (1 - _MIN_BLANK) * len(has_detail) and written >= _MIN_WRITTEN * detailed
    )


def _alignments(old: np.ndarray, new: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield turned copies of `new`, each with a 2 x 3 matrix that may lay it over `old`."""
    sides = new, np.ascontiguousarray(new[:, ::-1])
    for turned in (np.rot90(side, turns) for turns in range(4) for side in sides):
        down, across = np.divide(old.shape, turned.shape)
        if abs(np.log(down / across)) <= _MAX_STRETCH:
            matrix = [[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]]
            yield np.ascontiguousarray(turned), np.array(matrix)
    old_keypoints = _keypoints(old)
    for side in sides if len(old_keypoints[0]) >= _MIN_KEYPOINTS else ():
        if (fitted := _fit(*_keypoints(side), *old_keypoints)) is not None:
            yield side, fitted


def _keypoints(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and the descriptors of SIFT's keypoints."""
    import cv2

    sift = cv2.SIFT.create(_MAX_KEYPOINTS, contrastThreshold=0.02, enable_precise_upscale=True)
    points, descriptors = sift.detectAndCompute(grey, None)
    return np.array([point.pt for point in points], np.float32), descriptors


def _fit(
    points: np.ndarray, descriptors: np.ndarray, targets: np.ndarray, target_descriptors: np.ndarray
) -> np.ndarray | None:
    """Find the shift, turn and zoom that takes the most keypoints to their matches."""
    import cv2

    if len(points) < _MIN_KEYPOINTS:
        return None
    nearest = cv2.BFMatcher().knnMatch(descriptors, target_descriptors, k=2)
    matches = [
        best for best, second in nearest if best.distance < _DISTINCT_MATCH * second.distance
    ]
    if len(matches) < _MIN_KEYPOINTS:
        return None
    pairs = points[[m.queryIdx for m in matches]], targets[[m.trainIdx for m in matches]]
    matrix, inliers = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=1.5)
    return matrix if matrix is not None and inliers.sum() >= _MIN_KEYPOINTS else None


def _correlations(old: np.ndarray, new: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Compare each block of the overlap that has detail. Too small an overlap has none."""
    import cv2

    zoom = float(np.sqrt(abs(np.linalg.det(matrix[:, :2]))))
    if zoom * zoom * new.size < _MIN_OUTER_OVERLAP * old.size:
        return np.empty(0)
    size = old.shape[::-1]
    inside = cv2.warpAffine(np.ones_like(new), matrix, size, flags=cv2.INTER_NEAREST)
    outer, inner = sorted(inside.sum() / area for area in (old.size, zoom * zoom * new.size))
    if inner < _MIN_INNER_OVERLAP or outer < _MIN_OUTER_OVERLAP:
        return np.empty(0)
    # Both are blurred to the same degree, which hides compression, sharpening and resampling.
    blur = max(1.0, zoom)
    before = cv2.GaussianBlur(old.astype(np.float32), (0, 0), blur)
    after = cv2.GaussianBlur(new.astype(np.float32), (0, 0), blur / zoom)
    after = cv2.warpAffine(after, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    side = _block_side(max(cv2.boundingRect(inside)[2:]))
    is_inside = _blocks(cv2.erode(inside, _EDGE, borderValue=0), side).all(1)
    ours, theirs = (_blocks(picture, side)[is_inside] for picture in (before, after))
    ours, theirs = (blocks - blocks.mean(1, keepdims=True) for blocks in (ours, theirs))
    variances = np.stack([(ours**2).mean(1), (theirs**2).mean(1)])
    correlations = ((ours * theirs).mean(1) + _NOISE**2) / np.sqrt((variances + _NOISE**2).prod(0))
    return correlations[variances.max(0) >= _DETAIL**2]


def _blocks(grey: np.ndarray, side: int) -> np.ndarray:
    """Return one row of pixels for each whole block."""
    rows, columns = grey.shape[0] // side, grey.shape[1] // side
    grid = grey[: rows * side, : columns * side].reshape(rows, side, columns, side)
    return grid.swapaxes(1, 2).reshape(-1, side * side)
