"""Made-up region features that a matcher can learn: each image shows three named things."""

import base64

import numpy as np

THINGS = "cat dog horse bird car boat tree house ball hat".split()
LOOKS = np.random.default_rng(0).random((len(THINGS), 24), np.float32) ** 4 * 10


def make(count, seed=0):
    """Return the features of so many images, and five captions for each."""
    rng, features, captions = np.random.default_rng(seed), [], []
    for _ in range(count):
        shown = rng.choice(len(THINGS), 3, replace=False)
        features.append(LOOKS[np.repeat(shown, 12)] + rng.random((36, 24), np.float32))
        captions += [
            " and ".join(f"a {THINGS[n]}" for n in rng.permutation(shown)) for _ in range(5)
        ]
    return np.array(features), captions


def write_precomp(folder, split, count, seed=0, repeats=1):
    features, captions = make(count, seed)
    folder.mkdir(exist_ok=True)
    np.save(folder / f"{split}_ims.npy", np.repeat(features, repeats, 0))
    (folder / f"{split}_caps.txt").write_text("".join(f"{text}\n" for text in captions))
    return features, captions


def tsv_line(image_id, features, columns):
    """Return the line of a 200 x 100 image, whose boxes are all its top left quarter."""

    def cell(array):
        return base64.b64encode(array.tobytes()).decode()

    count = len(features)
    ends = [count, cell(np.tile(np.float32([0, 0, 100, 50]), (count, 1))), cell(features)]
    labels = [cell(np.arange(count, dtype="<i8")), cell(np.ones(count, "<f4"))] * 2
    cells = [image_id, 200, 100, *ends] if columns == 6 else [image_id, 100, 200, *labels, *ends]
    return "\t".join(map(str, cells)) + "\n"
