"""Runs one target under Atheris, which steers by coverage. See `scripts/fuzz`."""

import sys
import tempfile
from pathlib import Path


def main(name, seconds, folder, *more):
    import atheris

    with atheris.instrument_imports(include=["crosslens", "crosslens_index", "crosslens_models"]):
        from tests.fuzz.targets import TARGETS, WORDS

    with tempfile.TemporaryDirectory() as scratch:
        (run, seeds), corpus = TARGETS[name](Path(scratch)), Path(folder, name)
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (corpus / f"seed-{number}").write_bytes(seed)
        flags = f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-", "-print_final_stats=1"
        escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in WORDS)
        (words := Path(scratch, "words")).write_text("".join(f'"{word}"\n' for word in escaped))
        atheris.Setup([sys.argv[0], str(corpus), f"-dict={words}", *flags, *more], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
