import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.photos import write_folder

# Says where it was imported from, so that the checkout can't stand in for the wheel.
MAIN = (
    "import sys, models, service.cli; print(models.__file__, file=sys.stderr); service.cli.main()"
)


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path]
    subprocess.run([*build, Path(__file__).parents[2]], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        weights = {
            f"models/weights/{name}/model.safetensors"
            for name in ("default", "fine", "scan", "mmca")
        }
        assert weights | {"service/web/index.html", "models/training/configs/scan.toml"} <= set(
            wheel.namelist()
        )

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-c", MAIN, *arguments, "--json"]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0 and str(tmp_path / "site") in result.stderr, result.stderr
        return json.loads(result.stdout)

    assert run("index", write_folder(tmp_path / "photos", ["cat", "rocket"]))["added"] == 2
    assert run("search", "a rocket")["results"][0]["name"] == "rocket.jpg"
