"""Draws the README's chart from the saved output of `make bench`: a dot for each of its rows."""

import argparse
import re
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt

# A line of the chart: its label, and the work and the peer that its rows have.
LINES = [
    ("Sum, beside CUB", "sum", "CUB"),
    ("Sum, beside CUB's reproducible one", "sum", "CUB gpu_to_gpu"),
    ("Sum to the host, beside Thrust", "sum to host", "Thrust"),
    ("Dot product, beside cuBLAS", "dot to host", "cuBLAS"),
    ("Matrix and vector, beside cuBLAS", "A @ x|x @ A", "cuBLAS"),
    ("Matrix addition, beside cuBLAS", r"a \+ b", "cuBLAS geam"),
    ("Prefix sums, beside CUB", ".*cumsum", "CUB"),
    ("Scatter-add, beside atomicAdd", "scatter-add", "atomicAdd"),
]
HARD_INPUT = re.compile("widely spread|cancelling")
# These have enough contrast on both white and nearly black, since the background is the page's.
INK = "#778089"
COLOURS = {"float32": "#2f81f7", "float64": "#d9730d"}


class Row(NamedTuple):
    work: str
    type: str
    is_hard: bool
    peer: str
    ratio: float


def read_output(text: str) -> tuple[str, list[Row]]:
    """The card's name, and the table that measure.c prints under it."""
    card = re.search(r"^(.*)\. Microseconds a call", text, re.MULTILINE)
    if not card:
        raise ValueError("it has no table from `make bench`; save the whole of its output")
    cells = re.findall(
        r"^\| (([^,|]+), (float\d+)[^|]*) \| [\d.]+ \| ([^|]+) \| [\d.]+ \| ([\d.]+) \|",
        text,
        re.MULTILINE,
    )
    return card[1], [
        Row(work, kind, bool(HARD_INPUT.search(whole)), peer, float(ratio))
        for whole, work, kind, peer, ratio in cells
    ]


def rows_of(rows: list[Row], work: str, peer: str) -> list[Row]:
    chosen = [row for row in rows if re.fullmatch(work, row.work) and row.peer == peer]
    if not chosen:
        raise ValueError(f'it has no row of "{work}" beside {peer}; run `make bench` without ONLY')
    return chosen


def draw(card: str, lines: list[list[Row]], picture: Path) -> None:
    plt.rc("svg", fonttype="none", hashsalt="onefold")
    plt.rc("figure.constrained_layout", w_pad=0.15)  # room for a browser's wider font
    plt.rc("text", color=INK)
    figure, axes = plt.subplots(figsize=(8.4, 4.2), layout="constrained")
    for offset, (kind, colour) in zip((-0.16, 0.16), COLOURS.items(), strict=True):
        for is_hard in (False, True):
            dots = [
                (row.ratio, place + offset)
                for place, line in enumerate(lines)
                for row in line
                if (row.type, row.is_hard) == (kind, is_hard)
            ]
            axes.plot(
                [ratio for ratio, _ in dots],
                [height for _, height in dots],
                "x" if is_hard else "o",
                color=colour,
                markersize=4.5,
                label=f"{kind}, widely spread or cancelling" if is_hard else kind,
            )
    axes.axvline(1, color=INK, linewidth=1, zorder=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}\N{MULTIPLICATION SIGN}")
    axes.set_xlabel(f"The peer's time over onefold's. {card}.", color=INK)
    axes.set_yticks(range(len(LINES)), [label for label, _, _ in LINES])
    axes.set_ylim(len(LINES) - 0.5, -0.5)
    axes.tick_params(which="both", colors=INK, left=False)
    axes.grid(axis="x", color=INK, alpha=0.25)
    axes.spines[:].set_visible(False)
    for words, side in (("onefold is slower   ", "right"), ("   onefold is faster", "left")):
        axes.text(1, 1.01, words, ha=side, transform=axes.get_xaxis_transform())
    figure.legend(loc="outside lower center", ncols=4, frameon=False, handletextpad=0, fontsize=9)
    figure.savefig(picture, transparent=True, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a file with what `make bench` printed")
    parser.add_argument("picture", type=Path, help="the .svg or .png to write")
    arguments = parser.parse_args()
    try:
        card, rows = read_output(arguments.output.read_text())
        lines = [rows_of(rows, work, peer) for _, work, peer in LINES]
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot chart {arguments.output}: {error}")
    draw(card, lines, arguments.picture)


if __name__ == "__main__":
    main()
