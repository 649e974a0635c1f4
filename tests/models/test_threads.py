import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from crosslens_errors import InputError
from crosslens_models.backbones import on_openvino
from crosslens_models.threads import on_one_core, thread_count

# A command sets the limits. OpenMP keeps one for each thread, so a new thread asks.
POOLS = """
import json
from concurrent.futures import ThreadPoolExecutor
from crosslens.cli import main
main(["index", "--help"], standalone_mode=False)
import cv2, faiss, threadpoolctl, torch
def counts():
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return [torch.get_num_threads(), faiss.omp_get_max_threads(), cv2.getNumThreads(), *pools]
print(json.dumps(ThreadPoolExecutor().submit(counts).result()))
"""


def test_the_setting_reaches_every_pool_of_a_command():
    environment = os.environ | {"CROSSLENS_THREADS": "1", "OMP_NUM_THREADS": "2"}
    output = subprocess.check_output([sys.executable, "-c", POOLS], env=environment)
    assert set(json.loads(output.splitlines()[-1])) == {1}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has this call.")
def test_the_count_follows_the_affinity():
    program = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from crosslens_models.threads import thread_count; print(thread_count())"
    )
    environment = os.environ | {"CROSSLENS_THREADS": ""}
    assert int(subprocess.check_output([sys.executable, "-c", program], env=environment)) == 1


@pytest.mark.parametrize("value", ["0", "-2", "1.5", "all", "100000"])
def test_a_bad_count_is_named(monkeypatch, value):
    monkeypatch.setenv("CROSSLENS_THREADS", value)
    with pytest.raises(InputError, match=r"CROSSLENS_THREADS is .* whole number"):
        thread_count.__wrapped__()


@pytest.mark.parametrize(("threads", "pictures"), [(1, 1), (2, 2), (4, 4), (6, 3), (64, 4)])
def test_pictures_share_the_cores_evenly(monkeypatch, threads, pictures):
    monkeypatch.setattr(on_openvino, "thread_count", lambda: threads)
    assert on_openvino.pictures_at_once() == pictures


def test_one_core_holds_only_for_its_thread_and_its_block():
    def in_a_new_thread(work):
        with ThreadPoolExecutor() as pool:
            return pool.submit(work).result()

    def counts():
        with on_one_core():
            inside = torch.get_num_threads(), in_a_new_thread(torch.get_num_threads)
        return *inside, torch.get_num_threads()

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert in_a_new_thread(counts) == (1, 3, 3)
    finally:
        torch.set_num_threads(before)
