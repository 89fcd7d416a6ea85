import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, SOURCES, Lab, Terminal, python_in


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and item.path.parent.name != "gpu":
        report.outcome = "failed"
        report.longrepr = f"only GPU tests may skip in CI: {report.longrepr[2]}"
    return report


@pytest.fixture
def lab():
    if os.geteuid() != 0:
        pytest.skip("loading BPF programs needs root")
    # Not pytest's own folder, which other users cannot enter.
    folder = Path(tempfile.mkdtemp(prefix="profagent-test-"))
    folder.chmod(0o755)
    lab = Lab(folder)
    yield lab
    lab.close()
    shutil.rmtree(folder)


@pytest.fixture
def sanitized(lab):
    """Runs both programs under ASan and UBSan, which end them with a failure."""
    lab.agent_program = BUILD / "sanitized/profagent"
    lab.viewer_program = BUILD / "sanitized/profview"


@pytest.fixture
def terminal(lab):
    terminal = Terminal(lab)
    yield terminal
    terminal.close()


@pytest.fixture
def torchrun(lab):
    launchers = []

    def start(*arguments):
        # torchrun's own store would listen on every address, were there any but loopback.
        launcher = lab.job(
            *["unshare", "--net", python_in("torch-pypi"), SOURCES / "on_loopback.py"],
            *["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", 29500],
            *arguments,
            env={"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        )
        launchers.append(launcher)
        return launcher

    yield start
    for launcher in launchers:  # its ranks have process groups of their own
        launcher.terminate()
        launcher.wait(timeout=60)
