"""The manual's pages, and the fenced blocks in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


BLOCKS = [
    Block(page, found.string.count("\n", 0, found.start()) + 1, *found.groups())
    for page in PAGES
    for found in FENCED.finditer(page.read_text())
]


def blocks(language):
    return [block for block in BLOCKS if block.language == language]
