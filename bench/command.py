"""Times the onefold command beside NumPy one-liners, whole process against whole process.

Prints a Markdown table, and fails if the command gives a wrong result.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tables import figure, print_header, print_row, verdict

TURNS = 3
GOAL = 2
LINES = 10**7
LOADS = ("np.load(file)", "np.load(file, mmap_mode='r')")


@dataclass(frozen=True)
class Job:
    label: str
    file: Path
    readers: Sequence[str]  # NumPy's; the fastest counts
    total: float


def arrays(folder: Path) -> Iterator[Job]:
    random = np.random.default_rng(1)
    file = folder / "array.npy"
    for dtype in ("float64", "float32", "int64", "int32"):
        count = 2**30 // np.dtype(dtype).itemsize
        x = (random.standard_normal(count, np.float32) * 1000).astype(dtype)
        np.save(file, x)
        yield Job(f"1 GiB .npy, {dtype}", file, LOADS, float(x.sum(dtype=np.float64)))


def tables(folder: Path) -> Iterator[Job]:
    random = np.random.default_rng(2)
    file = folder / "table.csv"
    for label, columns, form in [
        ("17 digits", 1, "%.17g"),
        ("`savetxt`'s 19 digits", 1, "%.18e"),
        ("integers", 1, "%d"),
        ("4 columns of 2 decimals", 4, "%.2f"),
    ]:
        block = random.standard_normal((LINES // 100, columns)) * 1000
        np.savetxt(file, block, form, ",")
        total = 100 * math.fsum(np.loadtxt(file, delimiter=",").flat)
        file.write_bytes(100 * file.read_bytes())
        dtype = "int" if form == "%d" else "float"
        readers = [f"np.loadtxt(file, {dtype}, delimiter=',')"]
        yield Job(f"10^7-line CSV, {label}", file, readers, total)


def run(command: Sequence[str]) -> tuple[float, float]:
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, float(printed)


def race(onefold: str, job: Job) -> bool:
    start = f"import numpy as np; file = {str(job.file)!r}"
    commands = [[onefold, "sum(x)", f"x={job.file}"]]
    commands += [[sys.executable, "-c", f"{start}; print({x}.sum())"] for x in job.readers]
    os.sync()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or NumPy may be compiled at every start
    run([sys.executable, "-c", f"{start}; print(0)"])
    turns = [[run(command) for command in commands] for _ in range(TURNS)]
    ours, *peers = (statistics.median(turn[i][0] for turn in turns) for i in range(len(commands)))
    correct = all(math.isclose(turn[0][1], job.total, rel_tol=1e-7) for turn in turns)
    ratio = min(peers) / ours
    print_row(
        job.label,
        figure(ours * 1e3, 0) + ("" if correct else ", wrong"),
        " or ".join(figure(peer * 1e3, 0) for peer in peers),
        figure(ratio, 2),
        verdict(str(GOAL), ratio >= GOAL),
    )
    return correct


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("onefold", help="the path of the command")
    onefold = parser.parse_args().onefold
    print_header(
        f"{len(os.sched_getaffinity(0))} cores, NumPy {np.__version__}. Milliseconds to sum a file "
        "that is in the page cache; NumPy's .npy figures are read, or mapped.",
        *("onefold", "NumPy", "Ratio", "Goal"),
    )
    with tempfile.TemporaryDirectory() as name:
        results = [race(onefold, job) for jobs in (arrays, tables) for job in jobs(Path(name))]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
