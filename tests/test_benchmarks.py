"""Run each benchmark briefly, so that none can rot. Nothing is judged by its time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SCRIPTS = [path for path in sorted(ROOT.glob("benchmarks/**/*.py")) if "__main__" in path.read_text("utf-8")]


@pytest.mark.skipif(sys.platform != "linux", reason="some benchmarks choose their cores")
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_a_quick_run_prints_a_table_or_what_it_needs(script):
    module = ".".join(script.relative_to(ROOT).with_suffix("").parts)
    environment = {name: value for name, value in os.environ.items() if name != "VOCUS_DATA"}
    command = [sys.executable, "-m", module, "--quick"]
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stderr
    assert "|---|" in run.stdout or "needs" in run.stdout
