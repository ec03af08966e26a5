"""Run each benchmark briefly, so that none can rot. Nothing is judged by its time."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SCRIPTS = [path for path in sorted(ROOT.glob("benchmarks/**/*.py")) if "__main__" in path.read_text("utf-8")]
NEED_MODELS = {"verifier"}
NEED_DATA = {"page_answers"}  # the others run on generated scenes without it
TABLE = re.compile(r"^(\|.*\|)\n((?:\|-+)+\|)\n((?:\|.*\|\n)*)", re.MULTILINE)


@pytest.mark.skipif(sys.platform != "linux", reason="some benchmarks choose their cores")
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_a_quick_run_prints_full_tables(script, request):
    if script.stem in NEED_MODELS:
        if not importlib.util.find_spec("transformers"):
            pytest.skip("needs the models extra")
        request.getfixturevalue("network")
    module = ".".join(script.relative_to(ROOT).with_suffix("").parts)
    environment = {name: value for name, value in os.environ.items() if name != "VOCUS_DATA"}
    if script.stem in NEED_DATA:
        environment["VOCUS_DATA"] = str(request.getfixturevalue("data"))
    command = [sys.executable, "-m", module, "--quick"]
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stderr
    tables = TABLE.findall(run.stdout)
    assert tables, run.stdout
    for header, rule, rows in tables:
        assert {line.count("|") for line in [header, *rows.splitlines()]} == {rule.count("|")}, header
        assert re.search(r"\d", rows), f"no figure under {header}"
