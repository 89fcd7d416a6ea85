"""The detail pane, DWARF, and debug files by build id and from a debuginfod server of our own."""

import http.server
import re
import shutil
import sys
import threading

import pytest

from harness import DEADLINE, SOURCES
from screens import Viewer, write_ring

pytestmark = pytest.mark.usefixtures("sanitized")

SOURCE = SOURCES / "inlined.c"
BUILD_ID = "5eed" * 10


def line_of(mark):
    return next(
        n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"@{mark}" in line
    )


def profile_inlined(lab, is_stripped):
    """Returns the program's debug file."""
    program, debug = lab.folder / "inlined", lab.folder / "elsewhere.debug"
    lab.run(
        "cc", "-O2", "-g", f"-Wl,--build-id=0x{BUILD_ID}", SOURCE, "-o", program
    ).check_returncode()
    if is_stripped:
        lab.run(
            "objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug
        ).check_returncode()
        lab.run("strip", program).check_returncode()
    job = lab.job(program)
    lab.profile(job, 100)
    job.kill()
    return debug


def test_native_code_has_lines_inlined_calls_and_source(lab):
    profile_inlined(lab, False)
    top = lab.report("top", "--by", "line")["rows"][0]["name"]
    assert top == f"outermost (inlined.c:{line_of('outermost')})"
    loop = line_of("innermost") - 1
    with Viewer(lab, size=(120, 40)) as viewer:
        viewer.wait_for("outermost")
        viewer.press("d")
        viewer.wait_for(
            rf"DETAIL .*/inlined\nat .*inlined.c:{line_of('outermost')}\n"
            rf"  inlined middle at .*inlined.c:{line_of('middle')}\n"
            rf"  inlined innermost at .*inlined.c:({loop}|{loop + 1})$"
        )
        viewer.wait_for(rf"\d\d\.\d% +{line_of('outermost')} +middle\(\); // @outermost")


def test_python_source_is_shown_with_shares_unless_it_is_another_file(lab):
    script = lab.folder / "job.py"
    script.write_text(
        "def work():\n"
        "    sum(range(10_000))\n"
        "    sum(range(900_000))  # \x1b[2J\n"
        "print('ready', flush=True)\n"
        "while True:\n"
        "    work()\n"
    )
    job = lab.job(sys.executable, script)
    lab.profile(job, 300)
    job.kill()
    assert lab.report("top", "--by", "line")["rows"][0]["name"] == "work (job.py:3)"
    for sight in (
        r" 1 +def work\(\):\n.* 2 +sum.*\n"
        r" +\d\d+\.\d% +\d\d+\.\d% +3 +sum\(range\(900_000\)\)  # \\x1b",
        r"not the one that the job ran\n(.*\n)*.*% +3\n",
    ):
        with Viewer(lab) as viewer:
            viewer.wait_for(r"work \(job.py:1\)")
            viewer.press("/", "w", "o", "r", "k", "Enter", "d")
            viewer.wait_for(sight)
        script.write_text("import os\n" + script.read_text())


def test_a_source_that_is_missing_is_said_to_be(lab):
    write_ring(lab, "job", "thread 1 1 0 python\nrun 100 f@/no/such.py:7\n")
    with Viewer(lab) as viewer:
        viewer.wait_for("such.py")
        viewer.press("d")
        viewer.wait_for(r"cannot be read here\n +100.0% +100.0% +7")


def test_a_debug_file_is_found_by_build_id(lab):
    debug = profile_inlined(lab, True)
    assert "outermost" not in lab.view()
    folder = lab.folder / "lib/debug/.build-id" / BUILD_ID[:2]
    folder.mkdir(parents=True)
    shutil.copy(debug, folder / f"{BUILD_ID[2:]}.debug")
    mount = f"mount -t overlay none -o lowerdir={lab.folder}/lib:/usr/lib /usr/lib"
    result = lab.run("unshare", "-m", "sh", "-c", f"{mount} && {lab.viewer_program} --by line")
    assert f"outermost (inlined.c:{line_of('outermost')})" in result.stdout, result.stderr


class DebugServer(http.server.ThreadingHTTPServer):
    """Holds its one file back until it is released."""

    def __init__(self, debug):
        super().__init__(("127.0.0.1", 0), DebugRequest)
        self.debug, self.asked, self.released = debug, threading.Event(), threading.Event()


class DebugRequest(http.server.BaseHTTPRequestHandler):
    def do_GET(self):  # noqa: N802
        if self.path != f"/buildid/{BUILD_ID}/debuginfo":
            self.send_error(404)
            return
        self.server.asked.set()
        self.server.released.wait(2 * DEADLINE)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.debug.read_bytes())


@pytest.fixture
def server(lab):
    with DebugServer(profile_inlined(lab, True)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        lab.environment = {k: v for k, v in lab.environment.items() if "_proxy" not in k.lower()}
        lab.environment["DEBUGINFOD_CACHE_PATH"] = str(lab.folder / "cache")
        lab.environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.released.set()
        server.shutdown()


def test_keys_work_while_debuginfod_is_slow_and_names_follow(lab, server):
    with Viewer(lab, size=(120, 30)) as viewer:  # and it quits without the answer
        viewer.wait_for(r"asking debuginfod for inlined \(\d of \d")
    with Viewer(lab, size=(120, 30)) as viewer:
        viewer.wait_for(r"asking debuginfod for inlined")
        viewer.press("3")
        viewer.wait_for(r"▏inlined\+0x")
        server.released.set()
        assert not re.search(r"inlined\+0x", viewer.wait_for("▏outermost"))


def test_debuginfod_is_asked_only_if_configured_and_its_file_is_checked(lab, server):
    server.released.set()
    assert "outermost" not in lab.run(lab.viewer_program, env={"DEBUGINFOD_URLS": ""}).stdout
    assert not server.asked.is_set()
    assert f"outermost (inlined.c:{line_of('outermost')})" in lab.view("--by", "line")

    shutil.rmtree(lab.folder / "cache")
    server.debug.write_bytes(server.debug.read_bytes().replace(bytes.fromhex(BUILD_ID), bytes(20)))
    assert "outermost" not in lab.view()
