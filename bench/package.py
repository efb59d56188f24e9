"""Times the Python package on each framework's arrays, beside those frameworks and beside C.

Prints Markdown tables, and fails if one of onefold's results is wrong.
"""

import argparse
import os
from collections.abc import Callable, Mapping

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
import numpy as np
import torch

import onefold
from cases import LONG, SQUARE, Case, each
from contenders import Onefold, in_float64
from tables import figure, print_header, print_row, verdict
from turns import Names, Runner, microseconds

LIBRARIES = {"PyTorch": torch, "CuPy": cupy, "JAX": jax.numpy}
DISTANCE = "sum((a - b)**2)"


def in_each_library(tensors: Mapping[str, torch.Tensor], **more: object) -> dict[str, Names]:
    """The same memory, as each library's arrays."""
    torch.cuda.synchronize()
    return {
        name: {key: library.from_dlpack(x) for key, x in tensors.items()}
        | {"onefold": onefold, "sync": torch.cuda.synchronize, **more}
        for name, library in LIBRARIES.items()
    }


def check(runner: Runner, wanted: torch.Tensor) -> None:
    result = eval(*runner)
    got = torch.tensor(result) if isinstance(result, float) else torch.from_dlpack(result)
    torch.testing.assert_close(got.to(wanted), wanted, rtol=1e-6, atol=1e-6)


def small() -> None:
    print_header(
        f"{torch.cuda.get_device_name()}. Microseconds for 2^12 float32 on the GPU to give a "
        "Python float; ratio = best peer's time / onefold's.",
        *("onefold", *LIBRARIES, "torch.compile", "Ratio", "Goal"),
    )
    for formula, call, method, goal in [
        ("sum(a)", "onefold.sum(a", "a.sum()", 2),
        (DISTANCE, f"onefold.evaluate('{DISTANCE}', a=a, b=b", "((a - b)**2).sum()", 3),
    ]:
        case = Case(formula, each("a b", (2**12,)))
        function = eval(f"lambda a, b: {method}")
        libraries = in_each_library(
            case.arrays(),
            host=np.empty((), np.float32),
            jitted=jax.jit(function),
            compiled=torch.compile(function, dynamic=False),
        )
        peers = [
            (f"{method}.item()", libraries["PyTorch"]),
            (f"{method}.item()", libraries["CuPy"]),
            ("float(jitted(a, b))", libraries["JAX"]),
            ("compiled(a, b).item()", libraries["PyTorch"]),
        ]
        for way, ending in (("`out=` NumPy", ", out=host).item()"), ("`.item()`", ").item()")):
            for library, names in libraries.items():
                check((call + ending, names), in_float64(case))
                ours, *theirs = microseconds([(call + ending, names), *peers])
                ratio = min(theirs) / ours
                print_row(
                    f"`{formula}`, {library} arrays, {way}",
                    *(figure(time, 1) for time in (ours, *theirs)),
                    figure(ratio, 2),
                    verdict(str(goal), ratio >= goal),
                )


def integers() -> None:
    print_header(
        "Microseconds for int32 `A @ x`, 2^14 x 2^14, into a new array; ratio to JAX.",
        *("onefold", "JAX", "CuPy", "Ratio", "Goal"),
    )
    A, x = (torch.randint(-9, 9, s, dtype=torch.int32, device="cuda") for s in (SQUARE, SQUARE[1:]))
    libraries = in_each_library({"A": A, "x": x}, jitted=jax.jit(jax.numpy.matmul))
    peers = [
        ("jitted(A, x).block_until_ready()", libraries["JAX"]),
        ("A @ x; sync()", libraries["CuPy"]),
    ]
    for library, names in libraries.items():
        check(("onefold.matvec(A, x)", names), (A * x).sum(1))
        times = microseconds([("onefold.matvec(A, x)", names), *peers])
        ratio = times[1] / times[0]
        cells = (figure(time, 0) for time in times)
        print_row(f"{library} arrays", *cells, figure(ratio, 2), verdict("2", ratio >= 2))


def accumulation() -> None:
    print_header(
        "Microseconds a call on PyTorch's arrays, waiting for the result. Its scatter-add is "
        "`index_add_`, in deterministic mode.",
        *("onefold", "PyTorch", "Ratio", "Goal"),
    )

    def race(label: str, ours: str, theirs: str, goal: float, **arrays: torch.Tensor) -> None:
        names = arrays | {"onefold": onefold, "torch": torch}
        times = microseconds([(ours, names), (f"{theirs}; torch.cuda.synchronize()", names)])
        ratio = times[1] / times[0]
        cells = (figure(time, 0) for time in times)
        print_row(label, *cells, figure(ratio, 2), verdict(f"{goal:g}", ratio >= goal))

    for dtype in (torch.float32, torch.float64):
        name = str(dtype).removeprefix("torch.")
        for shape, axis in ((LONG, 0), (SQUARE, 0), (SQUARE, 1), ((2**24, 16), 1)):
            x = torch.randn(shape, dtype=dtype, device="cuda")
            ours = f"onefold.cumsum(x, {axis})"
            check((ours, {"onefold": onefold, "x": x}), x.cumsum(axis, dtype=torch.float64))
            size = " x ".join(f"2^{length.bit_length() - 1}" for length in shape)
            race(f"cumsum, {name}, {size}, axis {axis}", ours, f"x.cumsum({axis})", 1, x=x)
        torch.use_deterministic_algorithms(True)
        for count, shape, goal in (
            (2**26, (2**20,), 6),
            (2**26, (2**24,), 6),
            (2**16, (50000, 768), 1),
        ):
            x = torch.randn((count, *shape[1:]), dtype=dtype, device="cuda")
            index = torch.randint(shape[0], (count,), dtype=torch.int32, device="cuda")
            bins = x.new_zeros(shape)
            wanted = bins.double().index_add(0, index, x.double())
            check(("bins", {"bins": onefold.scatter_add(bins, index, x)}), wanted)
            label = f"scatter-add, {name}, {count} into {' x '.join(map(str, shape))}"
            calls = "onefold.scatter_add(bins, index, x)", "bins.index_add_(0, index, x)"
            race(label, *calls, goal, bins=bins, index=index, x=x)
        torch.use_deterministic_algorithms(False)


def beside_c(path: str) -> None:
    print_header(
        "Microseconds a call on float32, waiting for the result. C is `of_eval` through ctypes, "
        "into a given output; the others make a new array, unless they have `out=`.",
        *("C", "PyTorch, `out=`", *LIBRARIES),
    )
    library = Onefold(path)
    for case in [
        Case("sum(a)", {"a": LONG}),
        Case(DISTANCE, each("a b", LONG)),
        Case("A @ x", {"A": SQUARE, "x": SQUARE[1:]}),
        Case("a + b", each("a b", LONG)),
        Case("a + b", each("a b", (2**23 + 1,))),
        Case("a + b", each("a b", (2**12,))),
    ]:
        wanted = in_float64(case)
        out = torch.empty_like(wanted, dtype=torch.float32)
        libraries = in_each_library(case.arrays(), out=out)
        call = f"onefold.evaluate({case.formula!r}, {', '.join(f'{x}={x}' for x in case.shapes)}"
        runners = [
            ("call()", {"call": library(case, out)}),
            (f"{call}, out=out)", libraries["PyTorch"]),
        ]
        runners += [(f"{call})", names) for names in libraries.values()]
        for runner in runners:
            check(runner, wanted)
        print_row(case.label, *(figure(time, 1) for time in microseconds(runners)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libonefold.so")
    parser.add_argument(
        "groups", nargs="*", help="some of small, integers, accumulation, c; all by default"
    )
    arguments = parser.parse_args()
    groups: dict[str, Callable[[], None]] = {
        "small": small,
        "integers": integers,
        "accumulation": accumulation,
        "c": lambda: beside_c(arguments.library),
    }
    for name in arguments.groups or groups:
        groups[name]()


if __name__ == "__main__":
    main()
