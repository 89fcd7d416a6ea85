"""The layer checker, on small trees in which each test breaks one rule."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).with_name("layers.py")
SOUND_TREE = {
    "tests/lint/layers.txt": """
        [agent]  # lowest first
        common
        agent/low
        agent/high
        [viewer]
        common
        viewer
    """,
    "include/common/text.h": "int text_width(void);",
    "common/text.c": '#include "common/text.h"\nint text_width(void) { return 1; }',
    "agent/low/base.h": "int base_get(void);",
    "agent/low/base.c": '#include "agent/low/base.h"\nint base_get(void) { return 0; }',
    "agent/high/top.h": '#include "agent/low/base.h"\nint top_get(void);',
    "agent/high/top.c": '#include "agent/high/top.h"\nint top_get(void) { return base_get(); }',
    "viewer/screen.h": '#include "common/text.h"',
}


@pytest.fixture
def check(tmp_path):
    """Returns the lines that the checker prints for the sound tree with those files changed."""

    def run(changes, *programs):
        for name, text in {**SOUND_TREE, **changes}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        done = subprocess.run(
            [sys.executable, CHECKER, *programs], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
        return [line.strip() for line in done.stdout.splitlines()]

    return run


def test_a_sound_tree_passes(check):
    assert check({}) == []


@pytest.mark.parametrize("name", ['"agent/high/top.h"', "<agent/high/top.h>", '"../high/top.h"'])
def test_an_upward_include_is_rejected(check, name):
    assert check({"agent/low/extra.c": f"#include {name}"}) == [
        "agent/low/extra.c includes agent/high/top.h, "
        "but agent/high is a higher layer than agent/low"
    ]


def test_an_upward_call_without_an_include_is_rejected(check):
    assert check(
        {"agent/low/extra.c": "int top_get(void);\nint f(void) { return top_get(); }"}
    ) == [
        "agent/low/extra.c uses top_get of agent/high/top.c, "
        "but agent/high is a higher layer than agent/low"
    ]


def test_the_programs_may_not_include_each_other(check):
    changes = {
        "agent/high/extra.c": '#include "viewer/screen.h"',
        "viewer/more.c": '#include "agent/low/base.h"',
    }
    in_agent, in_viewer = (
        "agent/high/extra.c includes viewer/screen.h, but viewer is not among the layers of agent",
        "viewer/more.c includes agent/low/base.h, but agent/low is not among the layers of viewer",
    )
    assert check(changes) == [in_agent, in_viewer]
    assert check(changes, "viewer") == [in_viewer]


@pytest.mark.parametrize("folder", ["agent/new", "agent/low/deeper", "library"])
def test_a_folder_must_be_listed(check, folder):
    assert check({f"{folder}/extra.c": ""}) == [f"{folder} is not listed in tests/lint/layers.txt"]


def test_a_listed_folder_must_exist(check):
    order = SOUND_TREE["tests/lint/layers.txt"] + "viewer/gone"
    assert check({"tests/lint/layers.txt": order}) == ["viewer/gone is listed, but has no C files"]


def test_a_circle_of_includes_is_rejected(check):
    changes = {
        "viewer/a.h": "",
        "viewer/a.c": '#include "viewer/b.h"',
        "viewer/b.h": '#include "viewer/c.h"',
        "viewer/c.h": "",
        "viewer/c.c": '#include "viewer/a.h"',
    }
    assert check(changes) == [
        "modules depend on each other in a circle:",
        "viewer/a.c includes viewer/b.h",
        "viewer/b.h includes viewer/c.h",
        "viewer/c.c includes viewer/a.h",
    ]


@pytest.mark.parametrize(
    "declaration, definition, use",
    [
        ("int hidden(void);", "int hidden(void) { return 0; }", "int f(void) { return hidden(); }"),
        ("extern struct s a, hidden;", "struct s hidden = {0};", "void *all[] = {&hidden};"),
        ("extern int hidden[2];", "int hidden[2];", "#define FIRST \\\n hidden[0]"),
    ],
    ids=["function", "table", "macro"],
)
def test_a_circle_through_the_header_of_another_module_is_rejected(
    check, declaration, definition, use
):
    changes = {
        "viewer/x.h": declaration,
        "viewer/y.c": f'#include "viewer/z.h"\n{definition}',
        "viewer/z.h": '#include "viewer/x.h"',
        "viewer/z.c": f'#include "viewer/z.h"\n{use}',
    }
    assert check(changes) == [
        "modules depend on each other in a circle:",
        "viewer/y.c includes viewer/z.h",
        "viewer/z.c uses hidden of viewer/y.c",
    ]


def test_comments_strings_members_and_local_names_are_no_dependencies(check):
    text = """
        /*
        #include "agent/high/top.h"
        */
        int top_get(void);
        struct s { int (*top_get)(void); };
        const char *f(struct s *s) { return s->top_get() ? "top_get()" : 0; } // top_get()
    """
    own = "static int top_get(void) { return 0; }\nint g(void) { return top_get(); }"
    assert check({"agent/low/extra.c": text, "agent/low/own.c": own}) == []


def test_two_modules_may_not_have_one_name(check):
    assert check({"viewer/base.c": "", "viewer/main.c": "", "agent/high/main.c": ""}) == [
        "modules have the same name: agent/low/base, viewer/base"
    ]
