"""The BPF source with capabilities in place of root, and what is kept from the user and the job."""

import json
import os
import pwd
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import DEADLINE, JOBS, NOBODY, ask, python_in, share, wait_for
from users import (
    FOR_BPF,
    SOMEBODY,
    after_mounting,
    as_user,
    open_to_all,
    require_plain_sysctls,
    spinner,
)

SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(SOMEBODY), "HOME": "/root", "USER": "root"}
WHO = ("sh", "-c", 'cat /proc/self/status; echo "Names:\t$USER $LOGNAME $HOME $LD_LIBRARY_PATH"')
NO_CAPABILITIES = dict.fromkeys(("CapInh", "CapPrm", "CapEff", "CapAmb"), ["0" * 16])
HEADER_SIZE, HEADER_SIZE_AT = 4096, 12  # of a ring


@pytest.fixture(autouse=True)
def _for_any_user(lab):
    require_plain_sysctls()
    open_to_all(lab)
    lab.environment.pop("LD_LIBRARY_PATH", None)


def setcap(lab, *capabilities):
    sets = ",".join(f"cap_{name}" for name in capabilities) + "=p"
    lab.run("/sbin/setcap", sets, lab.agent_program).check_returncode()


def fields(status):
    return {key: rest.split() for key, rest in re.findall(r"^(\w+):\t(.*)", status, re.MULTILINE)}


def who(lab, *before, **options):
    result = lab.run(*before, lab.agent_program, "--source", "bpf", "--", *WHO, **options)
    assert result.returncode == 0 and "cannot" not in result.stderr, result.stderr
    return fields(result.stdout)


def attach(lab, job, *options, capabilities=()):
    """As an ordinary user. Returns the agent and the path of its ring."""
    words = ("--source", "bpf", "-p", job.pid, "-F", 499, *options)
    agent = lab.start(*as_user(capabilities=capabilities), lab.agent_program, *words)
    ring = lab.rings / f"profagent.{job.pid}.ring"
    wait_for(lambda: ring.exists() or agent.poll() is not None, "the ring")
    assert agent.poll() is None, agent.stderr.read()
    return agent, ring


def profile(lab, job, capabilities=()):
    """Returns what the agent said, and the ring, which then is root's to view."""
    agent, ring = attach(lab, job, capabilities=capabilities)
    lab.gather(50, ring)
    return lab.stop(agent), ring


def is_named(lab, ring):
    return share(lab.stacks(ring, "--all-frames"), lambda s: s.has("main")) > 0.9


def test_two_capabilities_are_enough_for_ones_own_job(lab):
    said, ring = profile(lab, spinner(lab), FOR_BPF)
    assert is_named(lab, ring) and "cannot" not in said


def test_two_capabilities_are_enough_for_probes_with_multi_links(lab):
    if "single links" in lab.run(lab.agent_program, "--check").stdout:
        pytest.skip("this kernel has no multi-uprobe links")
    stand_ins = shutil.copytree(JOBS / "cuda", lab.folder / "cuda")
    job = lab.job(*as_user(), stand_ins / "launches")
    agent, ring = attach(lab, job, "--max-overhead", 100, capabilities=FOR_BPF)
    rows = wait_for(lambda: ask(job, "ping") and lab.report("cuda", ring)["rows"], "a call")
    assert "not all counted" not in lab.stop(agent) and rows[0]["name"] == "cuCtxSynchronize"


def test_another_user_s_job_takes_one_more_and_its_rank_another(lab):
    job = spinner(lab, SOMEBODY, env={"RANK": "5"})
    said, ring = profile(lab, job, (*FOR_BPF, "sys_ptrace"))
    assert is_named(lab, ring) and "cannot see the rank" in said and "CAP_DAC_READ_SEARCH" in said
    assert {row.get("rank") for row in lab.threads(ring).values()} != {5}
    ring.unlink()
    said, ring = profile(lab, job, (*FOR_BPF, "sys_ptrace", "dac_read_search"))
    assert {row["rank"] for row in lab.threads(ring).values()} == {5} and "cannot" not in said


def test_a_deleted_program_is_named_and_a_deleted_library_takes_one_more(lab):
    stand_ins = shutil.copytree(JOBS / "cuda", lab.folder / "cuda")
    job = lab.job(*as_user(), stand_ins / "launches")
    shutil.rmtree(stand_ins)
    job.stdin.write(b"loop 600\n")
    job.stdin.flush()
    for more in ((), ("checkpoint_restore",)):
        agent, ring = attach(lab, job, "-e", "cpu", capabilities=(*FOR_BPF, *more))
        lab.gather(50, ring)
        lab.stop(agent)
        stacks = lab.stacks(ring, "--all-frames")
        assert any(s.has("main") for s in stacks)
        assert any(s.has("cuLaunchKernel") for s in stacks) == bool(more)
        ring.unlink()


def test_the_setcap_line_of_the_check_works_and_the_viewer_needs_no_sudo(lab):
    advice = lab.run(*as_user(), lab.agent_program, "--check").stdout
    lab.run("sh", "-c", "/sbin/" + re.search(r"sudo (setcap.*\n.*)", advice)[1]).check_returncode()
    job = spinner(lab)
    lab.stop(lab.attach(job))  # root's ring now has the name that the user's would have had
    viewer = lab.start(*as_user(), lab.viewer_program, "-p", job.pid, "--to", "1h")
    ring = lab.rings / f"profagent.{job.pid}-{NOBODY}.ring"
    wait_for(ring.exists, "the ring")
    lab.gather(5, ring)
    assert lab.health(ring)["source"] == "bpf"
    viewer.kill()
    wait_for(lambda: lab.health(ring)["state"] == "finished", "the agent to end with its viewer")


def test_the_viewer_attaches_for_a_user_without_any(lab):
    words = (lab.viewer_program, "-p", spinner(lab).pid, "--last", "200ms", "--print", "health")
    result = lab.run(*as_user(), *words, "--json")
    assert result.returncode == 0 and json.loads(result.stdout)["source"] in ("perf", "peek")
    refused = lab.run(*as_user(SOMEBODY), *words)
    assert refused.returncode == 1 and f"belongs to user {NOBODY}, not to you" in refused.stderr


def test_the_command_gets_no_ambient_capability(lab):
    assert who(lab, *as_user(capabilities=(*FOR_BPF, "net_raw"))).items() >= NO_CAPABILITIES.items()


def test_with_file_capabilities_the_command_has_none_and_all_its_variables(lab):
    setcap(lab, *FOR_BPF)
    seen = who(lab, *as_user(), "LD_LIBRARY_PATH=/opt/cuda")
    assert seen.items() >= NO_CAPABILITIES.items() and seen["Names"][-1] == "/opt/cuda"


def test_the_recorder_has_no_capabilities_and_the_agent_no_spare_ones(lab):
    held = (*FOR_BPF, "dac_override")
    agent, _ = attach(lab, spinner(lab), "-o", lab.rings / "run.prof", capabilities=held)
    recorder = wait_for(Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text, "a child")
    process = Path("/proc", recorder.strip())
    wait_for(lambda: (process / "comm").read_text() == "profview\n", "its exec")
    assert fields((process / "status").read_text()).items() >= NO_CAPABILITIES.items()
    permitted = fields(Path(f"/proc/{agent.pid}/status").read_text())["CapPrm"]
    assert int(permitted[0], 16) == 1 << 38 | 1 << 39
    lab.stop(agent)


def test_capabilities_open_no_path_that_the_user_names(lab):
    setcap(lab, *FOR_BPF, "dac_read_search", "dac_override")
    closed = lab.folder / "closed"
    closed.mkdir(0o700)
    (closed / "open").mkdir()
    (closed / "open").chmod(0o777)
    for folder in (closed, closed / "open"):
        for words in (
            (lab.agent_program, "-o", folder / "run.prof"),
            (f"PROF_DIR={folder}", lab.agent_program, "-n", "r"),
        ):
            result = lab.run(*as_user(), *words, "--", "true")
            assert result.returncode == 1 and "Permission denied" in result.stderr
    assert list(closed.rglob("*")) == [closed / "open"]


def test_the_owner_of_the_ring_cannot_steer_where_the_agent_writes(lab):
    setcap(lab, *FOR_BPF)
    agent, ring = attach(lab, spinner(lab))
    with ring.open("r+b", buffering=0) as file:
        right = os.pread(file.fileno(), 4, HEADER_SIZE_AT)
        assert struct.unpack("I", right) == (HEADER_SIZE,)
        os.pwrite(file.fileno(), struct.pack("I", 0xF000_0000), HEADER_SIZE_AT)
    # It writes on for the half second until it looks at the header again.
    said = agent.communicate(timeout=DEADLINE)[1].decode()
    assert agent.returncode == 1 and "has been overwritten" in said


def test_a_set_user_id_agent_refuses_to_run(lab):
    Path(lab.agent_program).chmod(0o4755)
    result = lab.run(*as_user(), lab.agent_program, "--", "id")
    assert (result.returncode, result.stdout) == (1, "") and "set-user-ID" in result.stderr


def test_under_sudo_the_command_has_the_ids_and_names_of_the_account(lab):
    account, groups = pwd.getpwuid(NOBODY), lab.folder / "group"
    groups.write_text(f"video:x:44:ann,{account.pw_name}\nstaff:x:50:ann\n")
    seen = who(lab, *after_mounting(f"mount --bind {groups} /etc/group"), env=SUDO)
    assert (seen["Uid"], seen["Gid"]) == ([str(NOBODY)] * 4, [str(SOMEBODY)] * 4)
    assert seen["Groups"] == ["44"] and seen.items() >= NO_CAPABILITIES.items()
    assert seen["Names"] == [account.pw_name, account.pw_name, account.pw_dir]


def test_a_user_whom_no_file_lists_has_the_groups_and_home_of_their_shell(lab):
    user = 61234
    # As sudo does, it waits for its child with the user's real id, and root's groups.
    sudo = """import os, subprocess, sys
os.seteuid(0); os.setgroups([0])
sys.exit(subprocess.call(sys.argv[1:], user=0, group=0))"""
    variables = ("HOME=/root", f"SUDO_UID={user}", "SUDO_GID=7001", "SUDO_USER=ann")
    shell = (*as_user(user, ("setuid", "setgid"), groups=(7001, 7002)), "HOME=/nfs/ann", "sh")
    seen = who(
        lab, *shell, "-c", '"$@"; exit', "sh", python_in("system"), "-c", sudo, "env", *variables
    )
    assert (seen["Uid"][0], seen["Gid"][0]) == (str(user), "7001")
    assert seen["Groups"] == ["7001", "7002"] and seen["Names"] == ["ann", "ann", "/nfs/ann"]
    assert seen.items() >= NO_CAPABILITIES.items()


def test_under_sudo_the_command_is_looked_up_as_the_user(lab):
    closed = lab.folder / "closed"
    closed.mkdir(0o700)
    shutil.copy("/bin/true", closed / "secret")
    path = {"PATH": f"{closed}:/usr/bin"}
    for name, cause in (("secret", "sudo may have reset PATH"), (closed / "secret", "denied")):
        result = lab.run(lab.agent_program, "--", name, env={**SUDO, **path})
        assert result.returncode == 1 and cause in result.stderr
    assert list(lab.rings.iterdir()) == []
    lab.run(lab.agent_program, "--", "secret", env=path).check_returncode()
