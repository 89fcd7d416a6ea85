"""Native stacks against call chains that are known by construction."""

import re

import pytest

from harness import JOBS, share

DISPATCHED = ["after_decoy", "dispatch"]
DECOYS = ["decoy_outer", "decoy_middle", "decoy_inner"]
CHAINS = {
    "plain": [*DISPATCHED, "bare_plain"],
    "aligned": [*DISPATCHED, "bare_aligned"],
    "outer": [*DISPATCHED, "bare_outer", "bare_frameless", "bare_plain"],
    "liar": [*DISPATCHED, "bare_liar"],
    "no_way_out": ["bare_no_way_out"],
    "dead_end": ["bare_dead_end"],
    "realigned": ["realigned", "bare_plain"],
    "jit": [*DISPATCHED, "[jit]"],
    "hopeless": [*DISPATCHED, "bare_hopeless"],
    "pusher": ["bare_pusher"],
    "signal": ["on_signal", "bare_plain"],
    "signal_stack": ["on_signal", "bare_plain"],
    "vdso": [],
    "vfork": [],
}
OURS = re.compile(
    r"main|case_.*|bare_.*|decoy_.*|after_decoy|dispatch|realigned|"
    r"on_signal|in_thread|\[(jit|gap|truncated)\]"
)

pytestmark = pytest.mark.usefixtures("sanitized")


def ours(stack):
    """The job's own frames and the markers, without the C library's."""
    frames = [re.sub(r"(?<=\[jit\])\+.*", "", frame) for frame in stack.user]
    return [frame for frame in frames if OURS.fullmatch(frame)]


def is_true(frames, chain):
    """Whether the frames are a beginning of the chain, where a marker may stand for any part."""
    parts = ("(.*;)?" if f in ("[gap]", "[truncated]") else re.escape(f + ";") for f in frames)
    return re.match("".join(parts), "".join(f + ";" for f in chain))


def profile(lab, case, program="chains", samples=1500):
    stacks = lab.profile(lab.job(JOBS / program, case), samples, rate=4999)
    start = ["main", f"case_{case}"]
    chain = start + CHAINS[case]
    truths = [chain, start + DECOYS, start + DISPATCHED + DECOYS]
    for stack in stacks:
        assert any(is_true(ours(stack), truth) for truth in truths), stack.frames
        assert stack.user[:1] in (["_start"], ["[truncated]"], []), stack.frames  # or exiting
    return stacks, chain


@pytest.mark.parametrize(
    "case", ["plain", "aligned", "outer", "liar", "no_way_out", "dead_end", "realigned", "signal"]
)
def test_code_without_unwind_information_is_left_exactly(lab, case):
    stacks, chain = profile(lab, case)
    assert share(stacks, lambda s: ours(s) == chain) > 0.5
    assert share(stacks, lambda s: s.has("[gap]") or s.has("[truncated]")) < 0.005


def test_the_way_back_from_a_handler_has_the_frames_that_it_interrupted(lab):
    stacks = lab.profile(lab.job(JOBS / "chains", "brief_signal"), 3000, rate=4999)
    returning = [s for s in stacks if s.has("sys_rt_sigreturn")]
    assert sum(s.count for s in returning) > 100
    assert share(returning, lambda s: s.has("[gap]")) < 0.05
    for stack in returning:
        assert stack.has("[gap]") or stack.has("raise") or stack.has("gsignal"), stack.frames
    assert any(s.user[-1] == "__restore_rt" for s in returning)


def test_a_static_program_unwinds_without_a_search_table(lab):
    stacks, chain = profile(lab, "outer", "chains-static")
    assert share(stacks, lambda s: ours(s) == chain) > 0.9


@pytest.mark.alone
def test_jit_code_unwinds_though_it_is_rewritten_in_place(lab):
    stacks, chain = profile(lab, "jit", samples=10000)
    assert share(stacks, lambda s: ours(s) == chain) > 0.5


@pytest.mark.parametrize("case", ["hopeless", "pusher"])
def test_a_frame_that_cannot_be_left_gives_a_gap_and_no_guess(lab, case):
    stacks, chain = profile(lab, case)
    assert (
        share(stacks, lambda s: s.frames[0] == "_start" and s.user[-2:] == ["[gap]", chain[-1]])
        > 0.5
    )


def test_a_handler_on_its_own_stack_is_truncated(lab):
    stacks, _ = profile(lab, "signal_stack")
    assert share(stacks, lambda s: ours(s) == ["[truncated]", "on_signal", "bare_plain"]) > 0.5


def test_a_fibre_is_never_given_its_neighbour_s_stack(lab):
    stacks = lab.profile(lab.job(JOBS / "chains", "fibre"), 300)
    inside = [s for s in stacks if "in_fibre" in s.frames]
    assert inside and all(s.frames[0] == "[truncated]" and not s.has("neighbour") for s in inside)


def test_the_vdso_and_plt_unwind(lab):
    stacks, chain = profile(lab, "vdso")
    assert all(ours(s) in (chain, ["main"]) for s in stacks)
    assert share(stacks, lambda s: "clock_gettime" in s.frames and s.has("vdso")) > 0.3


def test_vfork_unwinds_with_its_return_address_in_a_register(lab):
    stacks, chain = profile(lab, "vfork", samples=300)
    forking = [s for s in stacks if "vfork" in s.frames and s.has("_[k]")]
    assert forking and all(ours(s) == chain for s in forking)


@pytest.mark.alone
def test_short_lived_threads_reach_their_own_root(lab):
    stacks = lab.profile(lab.job(JOBS / "chains", "threads"), 2000, rate=4999)
    working = [s for s in stacks if "bare_aligned" in s.frames]
    assert len({s.thread for s in working}) > 100
    assert all(ours(s) == ["in_thread", "bare_aligned"] for s in working)
    assert lab.health()["complete"] > 0.99


@pytest.mark.alone
def test_a_60_30_10_split_comes_out_within_3_points(lab):
    stacks = lab.profile(lab.job(JOBS / "chains", "split"), 10000, rate=4999)
    for name, truth in {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}.items():
        chain = ["case_split", name, "bare_aligned"]
        assert share(stacks, lambda s, c=chain: s.user[-3:] == c) == pytest.approx(truth, abs=0.03)


@pytest.mark.alone
def test_a_job_with_the_sampling_period_keeps_its_shares(lab):
    rate = 999
    stacks = lab.profile(lab.job(JOBS / "native", "periodic", round(1e9 / rate)), 5000, rate)
    assert share(stacks, lambda s: "early_phase" in s.frames) == pytest.approx(0.3, abs=0.03)


def test_a_deep_native_stack_is_whole(lab):
    for stack in lab.profile(lab.job(JOBS / "native", "recurse", 1000), 100):
        assert stack.frames[0] == "_start" and stack.frames.count("recurse") == 1000


@pytest.mark.parametrize("depth", [5000, 50000])
def test_a_deeper_one_keeps_its_innermost_frames(lab, depth):
    for stack in lab.profile(lab.job(JOBS / "native", "recurse", depth), 100, rate=499):
        assert stack.user[0] == "[truncated]"
        assert stack.user[1:513] == ["recurse"] * 512 and "spin" in stack.user
    assert lab.health()["complete"] == 0


def test_a_return_probe_does_not_hide_the_caller(lab):
    for stack in lab.profile(lab.job(JOBS / "native", "probed"), 100):
        assert stack.frames[0] == "_start" and not stack.has("[gap]")
        assert "main" in stack.frames and "probed" in stack.frames


def test_a_process_whose_first_thread_has_exited_is_profiled(lab):
    stacks = lab.profile(lab.job(JOBS / "native", "orphan"), 200)
    assert share(stacks, lambda s: s.user[-1:] == ["spin"] and not s.has("[truncated]")) > 0.9
