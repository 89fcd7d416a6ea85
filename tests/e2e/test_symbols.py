"""Where names come from, and that they never come from the wrong file."""

import shutil

import pytest

from harness import JOBS, VIEWER, read_line, share, wait_for

pytestmark = pytest.mark.usefixtures("sanitized")


def load_next(job):
    job.stdin.write(b"\n")
    job.stdin.flush()
    return read_line(job.stdout)


def profile_library(lab, library, after_loading=lambda: None):
    job = lab.job(JOBS / "native", "swap", library)
    load_next(job)
    after_loading()
    return lab.profile(job, 200)


def is_named(stack):
    return stack.user[-2:] == ["work", "spin_in_first"]


@pytest.fixture
def library(lab):
    return shutil.copy(JOBS / "libfirst.so", lab.folder / "libjob.so")


def test_libraries_swapped_at_one_address_after_attach_keep_their_names(lab):
    job = lab.job(JOBS / "native", "swap", JOBS / "libfirst.so", JOBS / "libsecond.so")
    agent = lab.attach(job, "-F", 1999, "-e", "cpu")
    first = load_next(job)
    lab.gather(300)
    assert load_next(job) == first
    lab.gather(300)
    lab.stop(agent)
    spinning = {tuple(s.user[-3:]) for s in lab.stacks() if s.has("spin_in_")}
    assert spinning == {
        ("call_even_library", "work", "spin_in_first"),
        ("call_odd_library", "work", "spin_in_other"),
    }


def test_a_stripped_library_shows_its_exports_and_offsets(lab, library):
    lab.run("strip", library).check_returncode()
    stacks = profile_library(lab, library)
    assert (
        share(stacks, lambda s: s.user[-2] == "work" and s.user[-1].startswith("libjob.so+0x"))
        > 0.9
    )


@pytest.mark.parametrize("is_its_own", [True, False])
def test_a_separate_debug_file_is_used_only_if_it_matches(lab, library, is_its_own):
    debug = lab.folder / "libjob.debug"
    lab.run("objcopy", "--only-keep-debug", library, debug).check_returncode()
    lab.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library).check_returncode()
    if not is_its_own:
        lab.run("objcopy", "--only-keep-debug", JOBS / "libsecond.so", debug).check_returncode()
    stacks = profile_library(lab, library)
    assert (share(stacks, is_named) > 0.9) == is_its_own
    assert not any(stack.has("spin_in_other") for stack in stacks)


def test_a_library_replaced_before_attach_is_named_from_the_mapped_file(lab, library):
    def replace():
        library.unlink()
        shutil.copy(JOBS / "libsecond.so", library)

    assert share(profile_library(lab, library, replace), is_named) > 0.9


def test_a_library_replaced_during_the_run_keeps_its_names(lab, library):
    job = lab.job(JOBS / "native", "swap", library)
    load_next(job)
    lab.attach(job, "-F", 999)
    lab.gather(100)
    library.unlink()
    shutil.copy(JOBS / "libsecond.so", library)
    wait_for(lambda: share(lab.stacks(), is_named) > 0.9, "the names to come through the ring")


def test_a_library_replaced_after_the_run_is_not_believed(lab, library):
    profile_library(lab, library)
    library.unlink()
    shutil.copy(JOBS / "libsecond.so", library)
    result = lab.run(VIEWER, "--print", "top")
    assert "spin_in_" not in result.stdout and "libjob.so+0x" in result.stdout
    assert f"no names for {library}" in result.stderr
