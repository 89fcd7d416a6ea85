"""The detail pane, DWARF, and debug files by build id and from a debuginfod server of our own."""

import http.server
import os
import re
import shutil
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from harness import DEADLINE, SOURCES, ask, python_in
from screens import Viewer, write_ring
from users import after_mounting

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


def test_native_source_that_changed_after_the_build_is_not_shown(lab):
    source, program = lab.folder / "inlined.c", lab.folder / "inlined"
    shutil.copy2(SOURCE, source)
    lab.run("cc", "-O2", "-g", source, "-o", program).check_returncode()
    job = lab.job(program)
    lab.profile(job, 100)
    job.kill()
    rewrite_keeping_the_date(source, "\n" + source.read_text())
    with Viewer(lab, size=(120, 40)) as viewer:
        viewer.wait_for("outermost")
        viewer.press("d")
        viewer.wait_for(rf"changed since the code was built\n +\S+ +\S+ +{line_of('outermost')}$")


WORK = (
    "def work():\n"
    "    sum(range(10_000))\n"
    "    sum(range(900_000))  # \x1b[2J\n"
    "print('ready', flush=True)\n"
    "while True:\n"
    "    work()\n"
)
INSERTED = WORK.replace("    sum(range(9", "    never_ran()\n    sum(range(9")
SAME_SIZE = WORK.replace("sum(range(900_000))", "never_ran(900_0000)")
RIGHT_TEXT = (
    r"LINE\n.* 1 +def work\(\):\n.* 2 +sum.*\n"
    r" +\d\d+\.\d% +\d\d+\.\d% +3 +sum\(range\(900_000\)\)  # \\x1b"
)
DIFFERENT = r"the file is not the one that the job ran\n(.* [12]\n)*.*% +3\n"
CHANGED = r"the file has changed since the job started\n(.* [12]\n)*.*% +3\n"


def write_script(folder, text=WORK):
    folder.mkdir(exist_ok=True)
    (folder / "job.py").write_text(text)
    return folder / "job.py"


def rewrite_keeping_the_date(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def await_detail(lab, sight, *source):
    with Viewer(lab, *source) as viewer:
        viewer.wait_for(r"work \(job.py:1\)")
        viewer.press("/", *"work..job", "Enter", "d")
        assert "never_ran" not in viewer.wait_for(sight)


def sample_work(lab, job, *options):
    agent = lab.attach(job, "-F", 999, "-e", "cpu", *options)
    lab.gather(100)
    lab.stop(agent)


@pytest.mark.parametrize("source", ["bpf", "perf", "peek"])
def test_python_source_is_shown_only_while_it_has_the_text_that_ran(lab, source):
    script, recording = write_script(lab.folder), lab.folder / "job.prof"
    job = lab.job(sys.executable, script)
    sample_work(lab, job, "--source", source)
    job.kill()
    lab.view("-o", recording)
    script.write_text(INSERTED)
    await_detail(lab, DIFFERENT)
    rewrite_keeping_the_date(script, SAME_SIZE)
    await_detail(lab, DIFFERENT, recording)
    script.unlink()
    script.write_text(WORK)  # as another machine's copy is
    await_detail(lab, RIGHT_TEXT, recording)


def await_a_later_tick():
    """A process's start is known only to a hundredth of a second."""
    time.sleep(0.03)


@pytest.mark.parametrize("how", ["edit", "cp -p", "rename", "new folder", "new link", "fork"])
def test_a_file_that_changed_before_the_agent_came_is_not_shown(lab, how):
    """The other text is older than the job. With `fork`, the change is older than the process."""
    first, second, link = (lab.folder / name for name in ("first", "second", "current"))
    forking = "import os; input(); os.fork() and os.wait(); print(os.getpid(), flush=True)\n"
    script = write_script(first, WORK.replace("while", forking * (how == "fork") + "while"))
    other = write_script(second, SAME_SIZE)
    link.symlink_to(first)
    job = lab.job(sys.executable, link / "job.py")
    await_a_later_tick()
    if how == "cp -p":
        shutil.copy2(other, script)
    elif how == "rename":
        other.rename(script)
    elif how == "new folder":
        first.rename(lab.folder / "former")
        second.rename(first)
    elif how == "new link":
        link.unlink()
        link.symlink_to(second)
    else:
        script.write_text(INSERTED)
    await_a_later_tick()
    sample_work(lab, SimpleNamespace(pid=ask(job, "")) if how == "fork" else job)
    await_detail(lab, CHANGED)


@pytest.mark.parametrize("is_replaced", [False, True])
@pytest.mark.parametrize("evidence", ["columns", "pyc", "cwd"])
def test_a_write_in_a_folder_hides_neither_its_source_nor_that_it_was_replaced(
    lab, evidence, is_replaced
):
    python = python_in("python3.12" if evidence == "columns" else "python3.10")
    first, second = lab.folder / "first", lab.folder / "second"
    script = write_script(first)
    write_script(second, SAME_SIZE)
    if evidence == "pyc":
        lab.run(python, "-m", "compileall", first, second).check_returncode()
    words = ("-c", "import job") if evidence == "pyc" else (script,)
    folder = first if evidence == "cwd" else lab.folder
    job = lab.job(python, *words, cwd=folder, env={"PYTHONPATH": str(first)})
    await_a_later_tick()
    if is_replaced:
        first.rename(lab.folder / "former")
        second.rename(first)
    for each in first, lab.folder:
        (each / "log.txt").touch()
    sample_work(lab, job)
    await_detail(lab, "not known to be the one that the job ran" if is_replaced else RIGHT_TEXT)


def test_a_file_that_a_wrapper_writes_before_it_runs_python_is_shown(lab):
    original, script = write_script(lab.folder / "original"), lab.folder / "job.py"
    wrapper = f"echo ready; read line; cp {original} {script}; exec {sys.executable} {script}"
    job = lab.job("sh", "-c", wrapper)
    agent = lab.attach(job, "-F", 999, "-e", "cpu")
    await_a_later_tick()
    ask(job, "")
    lab.gather(200)
    lab.stop(agent)
    await_detail(lab, RIGHT_TEXT)


def test_a_relative_name_means_the_job_s_file_and_not_the_viewer_s(lab, monkeypatch):
    write_script(lab.folder / "own")
    monkeypatch.chdir(write_script(lab.folder, SAME_SIZE).parent)
    run = "exec(compile(open('job.py').read(), 'job.py', 'exec'))"
    own = {"PWD": str(lab.folder / "own")}
    sample_work(lab, lab.job(sys.executable, "-c", run, cwd=own["PWD"], env=own))
    await_detail(lab, RIGHT_TEXT)


def test_a_container_s_file_is_shown_and_never_the_one_that_has_its_path_outside(lab):
    inside = write_script(lab.folder / "inside")
    script = write_script(lab.folder / "app", SAME_SIZE)
    mounting = after_mounting(f"mount --bind {inside.parent} {script.parent}")
    job = lab.job(*mounting, sys.executable, script)
    sample_work(lab, job)
    await_detail(lab, RIGHT_TEXT)
    job.kill()
    job.wait()
    await_detail(lab, DIFFERENT)


def test_an_image_s_file_is_shown_though_the_job_writes_around_it(lab):
    """An overlay copies the folders above a new file, which gives them a new ctime."""
    for name in ("image/home/project", "upper", "work", "root"):
        (lab.folder / name).mkdir(parents=True)
    write_script(lab.folder / "image/home/project/code")
    layers = f"lowerdir={lab.folder}/image,upperdir={lab.folder}/upper,workdir={lab.folder}/work"
    mounting = after_mounting(f"mount -t overlay none -o {layers} {lab.folder}/root")
    job = lab.job(*mounting, sys.executable, lab.folder / "root/home/project/code/job.py")
    await_a_later_tick()
    for name in ("home/project/code/__pycache__", "home/checkpoints"):
        os.mkdir(f"/proc/{job.pid}/root{lab.folder}/root/{name}")
    sample_work(lab, job)
    await_detail(lab, RIGHT_TEXT)


def test_a_file_of_which_the_agent_said_nothing_is_not_shown(lab):
    write_ring(lab, "job", f"thread 1 1 0 python\nrun 100 work@{write_script(lab.folder)}:1\n")
    await_detail(lab, r"not known to be the one that the job ran\n.*% +1\n")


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
