"""Counters that no view has a place for are listed in `health`."""

import pytest

from screens import Viewer, write_ring

pytestmark = pytest.mark.usefixtures("sanitized")

SCRIPT = """\
rank 0
run 1000 main@train.py:1
counter 17 open_files
run 1000 main@train.py:1
counter 19 open_files
gpu 50
rank 1
run 2000 main@train.py:1
counter 5 open_files
"""


def listed(lab, *options):
    counters = lab.health(*options)["counters"]
    return [(each["counter"], each["rank"], each["value"]) for each in counters]


def test_a_counter_without_a_place_shows_in_text_in_json_and_on_the_screen(lab):
    write_ring(lab, "job", SCRIPT)
    lines = [
        "counter   open_files of python (100, rank 0): 19",
        "counter   open_files of python (110, rank 1): 5",
    ]
    text = lab.view("--print", "health").splitlines()
    assert [line for line in text if line.startswith("counter")] == lines
    assert listed(lab) == [("open_files", 0, 19), ("open_files", 1, 5)]
    assert listed(lab, "--to", "1500ms") == [("open_files", 0, 17)]
    with Viewer(lab) as viewer:
        viewer.type("8")
        viewer.shows("\n".join(lines))


def test_a_filtered_recording_keeps_the_counters_of_its_processes(lab, tmp_path):
    write_ring(lab, "job", SCRIPT)
    lab.view("--rank", "1", "-o", tmp_path / "part.prof")
    assert listed(lab, tmp_path / "part.prof") == [("open_files", 1, 5)]


def test_counters_with_places_of_their_own_are_not_listed(lab):
    write_ring(lab, "job", "rank 0\nrun 1000 main@train.py:1\ngpu 50\n")
    assert "counters" not in lab.health()
    assert "counter" not in lab.view("--print", "health")
