import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.photos import write_folder

PACKAGES = {"crosslens", "crosslens_errors", "crosslens_index", "crosslens_models"}
PIP = sys.executable, "-m", "pip", "--quiet"


def test_the_wheel_works_beside_another_projects_packages(tmp_path):
    checkout, site = Path(__file__).parents[2], tmp_path / "site"
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 100e6  # PyPI takes no larger file.
    with zipfile.ZipFile(wheel) as archive:
        files = set(archive.namelist())
    top_level = {file.partition("/")[0].removesuffix(".py") for file in files}
    assert {name for name in top_level if not name.endswith(".dist-info")} == PACKAGES
    assert {"crosslens/web/index.html", "crosslens_models/training/configs/scan.toml"} <= files
    for bundle in ("default", "fine", "scan", "mmca"):
        assert f"crosslens_models/weights/{bundle}/model.safetensors" in files

    subprocess.run([*PIP, "install", "--no-deps", "--target", site, wheel], check=True)
    for name in ("index", "models", "service"):
        (site / name).mkdir()
        (site / name / "__init__.py").write_text("raise SystemExit('This is another project.')")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, text=True
        )

    for package in PACKAGES:  # The checkout must not stand in for the wheel.
        assert python("-c", f"import {package}; print({package}.__file__)").startswith(str(site))
    photos = write_folder(tmp_path / "photos", ["cat", "rocket"])
    assert json.loads(python("-m", "crosslens", "index", photos, "--json"))["added"] == 2
    answer = json.loads(python("-m", "crosslens", "search", "a rocket", "--json"))
    assert answer["results"][0]["name"] == "rocket.jpg"
