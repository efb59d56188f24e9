"""The benchmarks' Markdown."""

import math


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(caption: str, *columns: str) -> None:
    print(f"\n{caption}\n")
    print_row("Work", *columns)
    print("|---|" + "--:|" * len(columns), flush=True)


def figure(number: float, decimals: int) -> str:
    return "-" if math.isnan(number) else f"{number:.{decimals}f}"


def verdict(goal: str, reached: bool) -> str:
    return goal if reached else f"{goal}, short"
