"""Runs the cases named, or all, of every *_cases.py beside it. See docs/performance.md."""

import importlib
import sys
from pathlib import Path

for path in sorted(Path(__file__).parent.glob("*_cases.py")):
    for case in importlib.import_module(path.stem).CASES:
        if case.__name__ in sys.argv or len(sys.argv) == 1:
            case()
