"""A folder is a framework or the standard library by what it holds, and not by its name."""

import shutil

import pytest

from harness import JOBS, SOURCES, python_in, wait_for

pytestmark = pytest.mark.usefixtures("sanitized")

FOLDERS = "torch paddle triton lightning transformers lib/python3 lib/python3.12 my-packages"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def install_torch(folder):
    """As an editable install or a vendor's image has it, outside site-packages."""
    write(folder / "torch/nn/modules/module.py", "def _call_impl(call):\n    call()\n")


def start(lab, script, **options):
    return lab.job(python_in("python3.12"), script, **options)


@pytest.mark.parametrize("folder", ["torch", "paddle", "triton"])
def test_cuda_names_the_user_s_line_in_a_folder_with_a_framework_s_name(lab, folder):
    install_torch(lab.folder / "checkout")
    write(
        lab.folder / folder / "steps.py",
        "import functools\n"
        "from torch.nn.modules.module import _call_impl\n"
        "def step(gpu, kernel):\n"
        "    _call_impl(functools.partial(gpu.framework.mm, kernel))\n",
    )
    script = write(
        lab.folder / "train.py",
        "import time, simulated, steps\n"
        f"gpu = simulated.Gpu('{JOBS}/cuda')\n"
        "kernel = gpu.kernel('first')\n"
        "print('ready', flush=True)\n"
        "while True:\n"
        "    steps.step(gpu, kernel)\n"
        "    time.sleep(0.002)\n",
    )
    paths = f"{lab.folder}/checkout:{lab.folder / folder}:{SOURCES}/cuda"
    lab.attach(start(lab, script, env={"PYTHONPATH": paths}))

    def launching_lines():
        rows = lab.report("cuda")["lines"]
        return {row["name"] for row in rows if "Launch" in row["call"] and ".py" in row["name"]}

    assert wait_for(launching_lines, "a launch's stack") == {"step (steps.py:4)"}


@pytest.mark.parametrize("source", ["bpf", "perf", "peek"])
def test_only_real_libraries_count_as_such_in_every_view(lab, source):
    """Each thread waits in a file of the user's, which has the name of one of a library."""
    install_torch(lab.folder / "checkout")
    files = [f"{folder}/app/wait{n}.py" for n, folder in enumerate(FOLDERS.split())]
    files += [
        "python3/queue.py",
        "lib/python3.12/threading.py",
        "torch/utils/data/_utils/worker.py",
    ]
    for name in files:
        write(lab.folder / name, "import time\ndef _worker_loop():\n    time.sleep(3600)\n")
    script = write(
        lab.folder / "train.py",
        "import queue, runpy, threading, time\n"
        "from torch.nn.modules.module import _call_impl\n"
        f"for name in {files}:\n"
        f"    wait = runpy.run_path('{lab.folder}/' + name)['_worker_loop']\n"
        "    threading.Thread(target=wait, name=name).start()\n"
        "threading.Thread(target=queue.Queue().get, name='idle').start()\n"
        "def forward():\n"
        "    time.sleep(3600)\n"
        "time.sleep(0.1)\n"
        "print('ready', flush=True)\n"
        "_call_impl(forward)\n",
    )
    job = start(lab, script, env={"PYTHONPATH": f"{lab.folder}/checkout"})
    agent = lab.attach(job, "--source", source)
    wait_for(lambda: lab.health()["span"] > 0.3, "some waiting")
    wait_for(lambda: lab.view("-f", "folded").count("_worker_loop") >= len(files) - 1, "all stacks")
    lab.stop(agent)
    shutil.rmtree(lab.folder / "checkout")  # the viewer needs no file

    assert [process["role"] for process in lab.health()["processes"]] == [None]
    assert sum(row["parked"] for row in lab.threads("--all-threads").values()) == 1
    libraries = lab.report("top", "--by", "library", "--all-threads")["rows"]
    assert {row["name"] for row in libraries if row["kind"] == "python"} == {
        *(name.rpartition("/")[2] for name in files),
        *("train.py", "torch (Python)", "standard library (Python)"),
    }
    assert lab.report("phases")["rows"][0]["name"] == "forward"
