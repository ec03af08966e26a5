"""How commands start and end, in real processes where that matters."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vocus.cli.main import COMMANDS

PROGRAM = [sys.executable, "-m", "vocus"]
posix = pytest.mark.skipif(os.name == "nt", reason="needs signals and links")


@pytest.fixture
def many(taught, tmp_path):
    (tmp_path / "many").mkdir()
    for number in range(600):
        os.link(taught / "test" / f"0{number % 4 + 1}.jpg", tmp_path / "many" / f"{number}.jpg")
    return tmp_path / "many"


def test_help_loads_neither_numpy_nor_numba():
    script = (
        "import sys; from vocus.cli.main import COMMANDS, run\n"
        "statuses = {run([*words, '--help']) for words in [[], *zip(COMMANDS)]}\n"
        "assert statuses == {0} and not {'numpy', 'numba'} & set(sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert all(f"Usage: vocus {name}" in out for name in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["serch"], 2, '"search"'),
        (["search"], 2, "vocus search --help"),
        (["search", "a.jpg", "--foci", "0"], 2, "--foci"),
        (["search", "a.jpg", "--size", "20"], 1, "LEAST,MOST"),
        (["search", "a.jpg", "--min-score", "auto"], 1, "no target"),
        (["search", "a.jpg", "--target", "[red]absent\x1b[2J.json"], 1, "[red]absent\\x1b[2J.json"),
        (["search", "a.jpg", "-o", "found.png"], 1, "--draw"),
        (["search", ".", "--json", "-o", "a.jpg", "--force"], 1, "--draw"),
        (["search", "a.jpg", "--resume"], 1, "--output"),
        (["search", "absent.jpg"], 1, "no such file"),
    ],
)
def test_a_mistake_gets_one_plain_message(command, arguments, status, cause):
    ran = command(*arguments)
    assert (ran.status, ran.out) == (status, "")
    assert cause in ran.err
    assert len(ran.err.splitlines()) <= 2


@pytest.mark.parametrize("words", ["ADDRESS", "search a.jpg -t ADDRESS", "search a.jpg --foci=ADDRESS"])
def test_an_address_in_the_wrong_place_keeps_its_secret(command, words):
    ran = command(*words.replace("ADDRESS", "http://me:hunter2@127.0.0.1:1/v?p=hunter2").split())
    assert (ran.status > 0, "127.0.0.1:1" in ran.err, "hunter2" in ran.err) == (True, True, False)


def test_compiling_is_announced_once():
    script = (
        "import numba; from vocus.cli.output import announce_compiling\n"
        "announce_compiling(); numba.njit(lambda: 1)(); numba.njit(lambda: 2)()"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True).stderr.count(b"happens once") == 1
    )


@posix
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_gets_one_plain_message(taught):
    with open("/dev/full", "w") as full:
        arguments = [sys.executable, "-m", "vocus", "search", taught / "test"]
        ran = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert ran.returncode == 1
    assert ran.stderr.endswith("No space left on device.\n")
    assert "Traceback" not in ran.stderr


def test_a_closed_pipe_ends_the_run_silently(many):
    with subprocess.Popen([*PROGRAM, "search", many, "--json"], stdout=-1, stderr=-1) as process:
        assert json.loads(process.stdout.readline())["frame"] == 0
        process.stdout.close()
        assert process.wait() == 141
        assert [line for line in process.stderr if b"happens once" not in line] == []


@posix
@pytest.mark.parametrize(("how", "name"), [("SIGKILL", "results.csv"), ("SIGINT", "results.json")])
def test_a_stopped_run_resumes_with_nothing_lost_or_repeated(command, many, tmp_path, how, name):
    whole, cut = tmp_path / f"whole-{name}", tmp_path / name
    assert command("search", many, "-o", whole).status == 0
    with subprocess.Popen([*PROGRAM, "search", many, "-o", cut], stderr=-1, text=True) as process:
        while process.poll() is None and not (cut.exists() and cut.stat().st_size > 2000):
            time.sleep(0.002)
        process.send_signal(getattr(signal, how))
        status, err = process.wait(), process.stderr.read()
    if how == "SIGINT":
        assert (status, "--resume" in err, "Traceback" in err) == (130, True, False)
        assert json.loads(cut.read_text())
    assert cut.stat().st_size < whole.stat().st_size
    assert command("search", many, "-o", cut, "--resume").status == 0
    assert cut.read_bytes() == whole.read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("start", ["from vocus.cli.main import main; main()", "exit(run(sys.argv[1:]))"])
def test_a_second_interrupt_ends_a_search_whose_processes_are_busy(many, tmp_path, start):
    script = (
        "import os, sys, time, vocus; from vocus.cli.main import run\n"
        "parent, find = os.getpid(), vocus.Finder.find_in\n"
        "def slow(*given):\n"
        "    if os.getpid() != parent: print(file=sys.stderr, flush=True); time.sleep(100)\n"
        "    return find(*given)\n"
        "from vocus.batch.local import _Cores; close = _Cores.close\n"
        "_Cores.close = lambda cores: (os.write(2, b'closing\\n'), close(cores))\n"
        f"vocus.Finder.find_in = slow; import vocus.cli.main; vocus.cli.main._TIDYING_SECONDS = 0.2\n{start}"
    )
    command = [sys.executable, "-c", script, "search", many, "--threads", "2", "-o", tmp_path / "out.csv"]
    with subprocess.Popen(command, stderr=-1, start_new_session=True) as process:
        assert b"\n" in iter(process.stderr.readline, b"")
        os.killpg(process.pid, signal.SIGINT)
        assert b"closing\n" in iter(process.stderr.readline, b"")  # or the two might be taken as one
        time.sleep(0.5)
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=30)  # the pipe closes only once the workers are gone too
    assert (process.returncode, b"Traceback" in err) == (130, False), err.decode()


@pytest.mark.parametrize("name", ["demo", "learn", "search", "count", "detect", "evaluate"])
def test_the_reference_names_every_option(command, name):
    reference = (Path(__file__).parents[2] / "docs" / "reference" / "command-line.md").read_text()
    listed = command(name, "--help").out.split("Scans and depth images")[0]
    assert set(re.findall(r"--[a-z][a-z-]*[a-z]\b(?!-)", listed)) <= set(re.findall(r"--[a-z-]+", reference))
