"""What all benchmarks share: arguments, timing beside a peer, and tables."""

import argparse
import os
import time
from pathlib import Path


def parser(description):
    """Arguments that every benchmark takes."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, default=os.environ.get("VOCUS_DATA"), help="default: VOCUS_DATA")
    result.add_argument("--quick", action="store_true", help="a few seconds, only to show that it runs")
    return result


def methods_at_hand():
    """The methods of `learn`. Without the pretrained network, it says that "neural" is left out."""
    from vocus.demo.network import LEFT_OUT, has_network
    from vocus.top_down.learn import METHODS

    if has_network():
        return list(METHODS)
    print(LEFT_OUT)
    return [name for name in METHODS if name != "neural"]


def race(*contestants, rounds=15):
    """Seconds per call of each function: the best of interleaved rounds, after one to warm up."""
    best = [float("inf")] * len(contestants)
    for index in range(rounds + 1):
        for place, contestant in enumerate(contestants):
            start = time.perf_counter()
            contestant()
            if index:
                best[place] = min(best[place], time.perf_counter() - start)
    return best


def print_table(header, rows):
    """Print a Markdown table, ready for the docs."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) and abs(cell) < 999 else cell for cell in row)
        print(
            "| " + " | ".join(f"{c:.0f}" if isinstance(c, float) else str(c) for c in cells) + " |",
            flush=True,
        )
