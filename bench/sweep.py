"""Times cases drawn from a seed, each beside its fastest peer, and prints the worst ratios first.

Fails if one of onefold's calls fails or gives a wrong result.
"""

import argparse
import contextlib
import functools
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import timeit
import warnings
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import entrants
import onefold
from draws import DEVICES, Draw, draw, make_arrays
from entrants import Entrant
from tables import figure, print_header, print_row, verdict
from turns import Names, microseconds
from verdicts import is_right, share_of

AIM = 0.8
CACHE_BYTES = 2**26  # smaller CPU cases have no goal
CHECKED_BYTES = 2**31  # the check of a larger case would not fit beside it
OUTCLASSED = 2  # a peer that is this much slower than another gets no more turns
THREAD_SETTINGS = (
    "ONEFOLD_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
)


@dataclass(frozen=True)
class Result:
    case: Draw
    ours: float = math.nan
    theirs: float = math.nan
    peer: str = "-"
    exact_tier: bool = False
    able: frozenset[str] = frozenset()  # the peers that could do it
    fault: str = ""

    @property
    def ratio(self) -> float:
        return 0 if self.fault else self.theirs / self.ours

    @property
    def goal(self) -> float:
        """The aim, or the lower one that such work has in the other benchmarks."""
        case = self.case
        if case.device != "gpu":
            is_short = "@" in case.formula and min(case.operands["a"].shape) <= 16
            return 0 if case.input_bytes < CACHE_BYTES else 0.7 if is_short else AIM
        if case.values == "cancelling" and self.exact_tier:
            return 0.125 if case.dtype == "float64" else 0.25
        return 0.6 if case.formula == "scatter" and case.operands["bins"].shape[0] > 4096 else AIM


def seconds_once(entrant: Entrant) -> float:
    statement, names = entrant[1]
    return timeit.Timer(statement, globals=names).timeit(1)


def shortlist(peers: Sequence[Entrant]) -> tuple[frozenset[str], list[Entrant]]:
    """The peers that can do the work, and those of them that might be the fastest."""
    probed = []
    for peer in peers:
        with contextlib.suppress(Exception):
            first = seconds_once(peer)
            is_compiled = "sync" in peer[1][1] or peer[0] == "JAX"
            probed.append((seconds_once(peer) if is_compiled or first < 0.1 else first, peer))
    least = min((seconds for seconds, _ in probed), default=0)
    able = frozenset(peer[0] for _, peer in probed)
    return able, [peer for seconds, peer in probed if seconds <= OUTCLASSED * least + 1e-4]


def run(case: Draw, build: Path, compiled: Names, is_timed: bool) -> Result:
    library = entrants.library_of(case)
    arrays = make_arrays(library, case)

    def afresh() -> Names:
        return arrays | {name: x.copy() for name, x in arrays.items() if name == "bins"}

    def differs(other: Any) -> bool:
        bits = f"uint{8 * result.itemsize}"
        return share_of(other.ravel().view(bits) != result.ravel().view(bits)) > 0

    result = library.asarray(eval(*entrants.in_python(case, afresh())))
    # The first time, this only compiles.
    is_checked = case.input_bytes <= (CHECKED_BYTES if is_timed else CHECKED_BYTES // 8)
    if is_checked and not is_right(library, case, arrays, result):
        return Result(case, fault="wrong")
    arrays = afresh()
    out = arrays["bins"] if case.formula == "scatter" else library.full_like(result, 77)
    in_c = entrants.in_c(case, arrays, out, build)
    eval(*in_c)
    if differs(out):
        return Result(case, fault="C and Python differ")
    exact_tier = entrants.context_of(build, case.device).report().exact_tier
    with tempfile.TemporaryDirectory() as folder:
        if case.interface == "command":
            (_, ours), *peers = entrants.processes(case, arrays, build, Path(folder))
            eval(*ours)
            if differs(np.load(Path(folder) / "out.npy")):
                return Result(case, fault="the command and Python differ")
        elif case.device == "gpu":
            held = entrants.as_tensors(arrays) or arrays
            ours = in_c if case.interface == "C" else entrants.in_python(case, held)
            peers = list(entrants.gpu_peers(case, arrays, out, compiled))
        else:
            ours = in_c if case.interface == "C" else entrants.in_python(case, arrays)
            peers = list(entrants.host_peers(case, arrays, out))
        able, peers = shortlist(peers)
        if not is_timed:
            return Result(case)
        turns = 3 if case.device != "gpu" and case.input_bytes > CACHE_BYTES else 5
        time, *times = microseconds([ours, *(runner for _, runner in peers)], turns, 0.003)
    theirs, peer = min(zip(times, (name for name, _ in peers), strict=True))
    return Result(case, time, theirs, peer, exact_tier, able)


def attempt(case: Draw, build: Path, compiled: Names, is_timed: bool) -> Result:
    try:
        return run(case, build, compiled, is_timed)
    except Exception as error:
        return Result(case, fault=f"{error!r:.200}")
    finally:
        if case.device == "gpu":
            __import__("torch").cuda.empty_cache()
            __import__("cupy").get_default_memory_pool().free_all_blocks()


def work(cases: Sequence[Draw], build: Path, barrier: Any, lock: Any) -> list[Result]:
    """Workers compile side by side, and then have the device one at a time."""
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    compiled: dict[int, Names] = {case.number: {} for case in cases}
    for case in cases:
        if case.device == "gpu":
            attempt(case, build, compiled[case.number], is_timed=False)
    barrier.wait()
    with lock:
        return [attempt(case, build, compiled[case.number], is_timed=True) for case in cases]


def sweep(cases: Sequence[Draw], device: str, build: Path) -> list[Result]:
    """Each device gets new processes, since libraries read their thread counts once."""
    cores = len(os.sched_getaffinity(0))
    workers = min(cores, len(cases)) if device == "gpu" else 1
    os.environ |= dict.fromkeys(THREAD_SETTINGS, str(cores if device == "cpu" else 1))
    os.environ |= {
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "XLA_PYTHON_CLIENT_ALLOCATOR": "cuda_async",
    }
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "22"  # 2^22 cycles of spinning, not a whole turn
    starter = multiprocessing.get_context("spawn")
    with starter.Manager() as manager, ProcessPoolExecutor(workers, starter) as pool:
        job = functools.partial(
            work, build=build, barrier=manager.Barrier(workers), lock=manager.Lock()
        )
        shares = list(pool.map(job, [cases[first::workers] for first in range(workers)]))
    return [result for share in shares for result in share]


def report(device: str, results: Sequence[Result]) -> None:
    judged = [result for result in results if result.goal]
    ratios = [result.ratio for result in judged] or [math.nan]
    able = Counter(name for result in results for name in result.able)
    print_header(
        f"{device}: {sum(x.ratio >= x.goal for x in judged)} of {len(judged)} cases reach their "
        f"goal, and their median ratio is {statistics.median(ratios):.2f}. "
        f"Of all {len(results)}, {sum(x.case.input_bytes > CHECKED_BYTES for x in results)} were "
        "too large to check against a peer, and the peers could do: "
        f"{', '.join(f'{name} {count}' for name, count in able.most_common())}. "
        "Microseconds a call; ratio = fastest peer's time / onefold's.",
        *("Case", "Type", "Operands", "Values", "Interface", "onefold", "Peer", "Time", "Ratio"),
        "Goal",
    )
    for result in sorted(results, key=lambda x: (not x.goal and not x.fault, x.ratio)):
        case = result.case
        print_row(
            *(f"`{case.formula}`", str(case.number), case.dtype, case.describe_operands()),
            case.values + (", exact tier" if result.exact_tier else ""),
            *(case.interface, result.fault or figure(result.ours, 1)),
            *(result.peer, figure(result.theirs, 1), figure(result.ratio, 2)),
            verdict(f"{result.goal:g}", result.ratio >= result.goal) if result.goal else "in cache",
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of libonefold.so and the command")
    parser.add_argument("seed", type=int)
    parser.add_argument("--cases", type=int, default=400, help="how many to draw, for all devices")
    parser.add_argument("--devices", nargs="+", choices=DEVICES, help="all usable ones by default")
    parser.add_argument("--largest", type=int, default=30, help="at most 2^this elements")
    parser.add_argument("--only", nargs="+", type=int, help="the cases with these numbers")
    arguments = parser.parse_args()
    numbers = arguments.only or range(arguments.cases)
    cases = [draw(arguments.seed, number, arguments.largest) for number in numbers]
    machine = onefold.info()
    print(f"Seed {arguments.seed}.\n\n{machine}")
    usable = [device for device in DEVICES if device != "gpu" or "GPU: unusable" not in machine]
    is_sound = True
    for device in arguments.devices or usable:
        if chosen := [case for case in cases if case.device == device]:
            results = sweep(chosen, device, arguments.build.resolve())
            report(device, results)
            is_sound &= not any(result.fault for result in results)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
