import platform
import subprocess
import sys

import pytest

SCRIPT = """
import resource
from vocus.batch.heap import keep_freed_memory

keep_freed_memory()
for _ in range(3):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    frames = [b"x" * 6_000_000 for _ in range(12)]
    del frames
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told")
def test_frames_reuse_the_pages_of_earlier_ones():
    assert int(subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True).stdout) < 100
