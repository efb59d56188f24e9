"""Times onefold's formulas beside PyTorch, torch.compile, CuPy and JAX, on the same GPU data.

Prints Markdown tables, and fails if one of onefold's calls fails or gives a wrong result.
"""

import argparse
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch

import cases
import tables
from cases import Case
from contenders import PEERS, Call, Contender, Onefold, in_float64, prepare_pytorch
from tables import figure, print_row, verdict

OURS, BEST = "onefold", "the best peer"
TURNS, CALLS_A_TURN = 5, 3
SLOW_SECONDS, SLOW_CALLS = 0.02, 2
TOLERANCES = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-12}
PEERS_SLACK = 100
MIB = 2**20


# ---- Measuring ----


class Answer:
    """A case's result as PyTorch computes it in float64."""

    def __init__(self, case: Case) -> None:
        self.values = in_float64(case)
        self.is_float = self.values.is_floating_point()
        self.dtype = getattr(torch, case.dtype) if self.is_float else self.values.dtype
        self.tolerance = TOLERANCES[case.dtype] if self.is_float else 0
        self.bytes = self.values.numel() * self.dtype.itemsize

    def new_output(self) -> torch.Tensor:
        blank = math.nan if self.is_float else -1
        return torch.full(self.values.shape, blank, dtype=self.dtype, device="cuda")

    def accepts(self, result: object, slack: float) -> bool:
        values = torch.from_dlpack(result)
        if values.shape != self.values.shape or values.dtype != self.dtype:
            return False
        sizes = self.values.abs().double()
        bounds = sizes.add_(sizes.mean()).mul_(slack * self.tolerance)
        return bool(((values - self.values).abs_() <= bounds).all())


@dataclass
class Entry:
    """One contender's part in one case."""

    name: str
    call: Call | None = None  # None once it has failed
    first_seconds: float = math.nan
    samples: list[float] = field(default_factory=list)
    correct: bool = False

    @contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.call = None
            print(f"{self.name} failed: {error!r:.500}", file=sys.stderr, flush=True)

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples) if self.call else math.nan

    def wants_more(self) -> bool:
        return len(self.samples) < SLOW_CALLS or min(self.samples) <= SLOW_SECONDS

    def cell(self, figure: str) -> str:
        return "failed" if not self.call else figure if self.correct else f"{figure}, wrong"


def enter(name: str, contender: Contender, case: Case, answer: Answer) -> Entry:
    """Makes a contender's first call, and checks its result."""
    entry = Entry(name)
    with entry.surviving():
        entry.call = contender(case, answer.new_output())
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = entry.call()
        entry.first_seconds = time.perf_counter() - start
        entry.correct = answer.accepts(result, 1 if name == OURS else PEERS_SLACK)
    return entry


def race(entries: Sequence[Entry]) -> None:
    """A turn has several calls, since its first pays for what another left in the GPU's cache."""
    torch.cuda.synchronize()
    for _ in range(TURNS):
        for entry in entries:
            for _ in range(CALLS_A_TURN):
                if entry.call and entry.wants_more():
                    with entry.surviving():
                        start = time.perf_counter()
                        entry.call()
                        entry.samples.append(time.perf_counter() - start)


def copy_speed() -> float:
    case = Case("a", {"a": cases.LONG})
    answer = Answer(case)
    entry = enter("A device copy", prepare_pytorch, case, answer)
    race([entry])
    return 2 * float(answer.bytes) / entry.seconds


def memory_taken(call: Call) -> int:
    """Watches the free memory during the call, since a temporary may be gone when it returns."""
    torch.cuda.synchronize()
    before = least = torch.cuda.mem_get_info()[0]
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(call)
        while not running.done():
            least = min(least, torch.cuda.mem_get_info()[0])
        running.result()
    return int(before - min(least, torch.cuda.mem_get_info()[0]))


def pytorch_peak(call: Call) -> int:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return int(torch.cuda.max_memory_allocated() - before)


# ---- Tables ----


def print_header(caption: str, *columns: str) -> None:
    tables.print_header(f"{torch.cuda.get_device_name()}. {caption}", *columns)


def ratio_cells(ours: Entry, peers: Sequence[Entry], rival: str, goal: float | None) -> list[str]:
    times = [peer.seconds for peer in peers if peer.call and rival in (peer.name, BEST)]
    ratio = min(times, default=math.nan) / ours.seconds
    if goal is None:
        return [figure(ratio, 2)]
    return [figure(ratio, 3), verdict(f"{goal:g}", ratio >= goal) if times else "-"]


@dataclass(frozen=True)
class Benchmark:
    """Each table's method returns whether all of onefold's results were correct."""

    library: str
    peers: Sequence[str]
    match: str

    def chosen(self, group: Sequence[Case]) -> list[Case]:
        return [case for case in group if self.match in case.label]

    def speeds(self, group: Sequence[Case], goals: Mapping[str, float | None]) -> bool:
        onefold, copying, correct = Onefold(self.library), copy_speed(), True
        columns = [OURS, "GB/s", "Of a copy", *self.peers]
        for rival, goal in goals.items():
            columns += [f"Ratio to {rival}"] + ["Goal"] * (goal is not None)
        print_header(
            "Microseconds a call; ratio = peer's time / onefold's. GB/s counts each input and the "
            f"output once; a device copy moves {copying / 1e9:.0f}.",
            *columns,
        )
        for case in self.chosen(group):
            answer = Answer(case)
            ours = enter(OURS, onefold, case, answer)
            peers = [enter(name, PEERS[name], case, answer) for name in self.peers]
            race([ours, *peers])
            speed = (answer.bytes + sum(x.nbytes for x in case.arrays().values())) / ours.seconds
            tier = ", exact tier" if onefold.report().exact_tier else ""
            cells = [ours.cell(figure(ours.seconds * 1e6, 1) + tier)]
            cells += [figure(speed / 1e9, 0), figure(speed / copying, 2)]
            cells += [peer.cell(figure(peer.seconds * 1e6, 1)) for peer in peers]
            for rival, goal in goals.items():
                cells += ratio_cells(ours, peers, rival, goal)
            print_row(case.label, *cells)
            correct &= ours.correct and ours.call is not None
        return correct

    def first_calls(self, caption: str, names: Sequence[str], goal: int, compiles: bool) -> bool:
        contexts = {queued: Onefold(self.library, queued) for queued in (False, True)}
        answer, correct = Answer(cases.WARM_UP), True
        for context in contexts.values():
            enter(OURS, context, cases.WARM_UP, answer)
        for name in names:
            enter(name, PEERS[name], cases.WARM_UP, answer)
        print_header(f"Milliseconds for a first call, {caption}.", OURS, "NVRTC", *names, "Goal")
        for case in self.chosen(cases.FIRST):
            answer = Answer(case)
            ours = enter(OURS, contexts[case.queued], case, answer)
            compiled = contexts[case.queued].report().compiled
            peers = [enter(name, PEERS[name], case, answer) for name in names]
            times = [entry.cell(figure(entry.first_seconds * 1e3, 1)) for entry in (ours, *peers)]
            nvrtc = "ran" if compiled else "did not run"
            nvrtc += ", unexpectedly" if compiled != compiles else ""
            reached = ours.first_seconds * 1e3 <= goal
            print_row(case.label, times[0], nvrtc, *times[1:], verdict(str(goal), reached))
            correct &= ours.correct
        return correct

    def first(self) -> bool:
        compilers = [name for name in self.peers if name in ("torch.compile", "JAX")]
        correct = self.first_calls("with empty disk caches", compilers, 200, compiles=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            caption = "in a second process, from the disk cache"
            again = process.submit(self.first_calls, caption, [], 5, compiles=False)
            return again.result() and correct

    def memory(self) -> bool:
        correct = True
        print_header(
            "MiB of GPU memory that a call takes at its peak, besides its inputs and output.",
            *("onefold, first call", "Goal", "onefold, repeated", "Goal", "PyTorch"),
        )
        for case in self.chosen(cases.MEMORY):
            onefold, answer, ours = Onefold(self.library), Answer(case), Entry(OURS)
            enter(OURS, onefold, cases.WARM_UP, Answer(cases.WARM_UP))
            out, first, repeated = answer.new_output(), math.nan, math.nan
            with ours.surviving():
                ours.call = onefold(case, out)
                first, repeated = memory_taken(ours.call), memory_taken(ours.call)
                ours.correct = answer.accepts(out, 1)
            input_bytes = max(x.nbytes for x in case.arrays().values())
            print_row(
                case.label,
                ours.cell(figure(first / MIB, 0)),
                verdict("no intermediate", first < input_bytes / 16),
                ours.cell(figure(repeated / MIB, 0)),
                verdict("0", repeated == 0),
                figure(pytorch_peak(prepare_pytorch(case, out)) / MIB, 0),
            )
            correct &= ours.correct
        return correct

    def run(self, group: str) -> bool:
        match group:
            case "first":
                return self.first()
            case "distance":
                return self.speeds(cases.DISTANCE, {"PyTorch": 3, "torch.compile": 1.05})
            case "axes":
                return self.speeds(cases.AXES, {BEST: 0.95})
            case "fused":
                return self.speeds(cases.FUSED, {BEST: None})
            case "layouts":
                return self.speeds(cases.LAYOUTS, {BEST: None})
            case _:
                return self.memory()


# ---- Command line ----

# "first" leads, while its formulas are still new to the process.
GROUPS = ("first", "distance", "memory", "axes", "fused", "layouts")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libonefold.so")
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; all by default")
    parser.add_argument(
        "--without", nargs="+", default=[], choices=[*PEERS, "peers"], help="peers to leave out"
    )
    parser.add_argument("--match", default="", help="only rows whose first cell has this text")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}; choose among {', '.join(GROUPS)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    groups = [group for group in GROUPS if group in (arguments.groups or GROUPS)]
    peers = [name for name in PEERS if not {name, "peers"} & set(arguments.without)]
    benchmark = Benchmark(str(arguments.library.resolve()), peers, arguments.match)
    correct = True
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as caches:
        if "first" in groups:  # before CUDA starts, which is when it reads its setting
            os.environ["CUDA_CACHE_DISABLE"] = "1"
            for name in ("ONEFOLD_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"):
                os.environ[name] = tempfile.mkdtemp(dir=caches)
        if not torch.cuda.is_available():
            sys.exit("The benchmark needs a GPU, and PyTorch finds none.")
        for group in groups:
            start = time.perf_counter()
            print(f"\n## {group}", flush=True)
            correct &= benchmark.run(group)
            torch.cuda.empty_cache()
            print(f"\nThis group took {time.perf_counter() - start:.0f} s.", flush=True)
    return 0 if correct else 1


if __name__ == "__main__":
    sys.exit(main())
