"""The manual has every public name, and its own names and links lead somewhere."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

import onefold
from manual import FENCED, PAGES, ROOT, blocks

COMMAND = os.environ["ONEFOLD_COMMAND"]
MANUAL = "".join(page.read_text() for page in PAGES)


def text_of(*patterns):
    return "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def code_in(text):
    """What stands between backquotes."""
    fenced = [code for _, code in FENCED.findall(text)]
    return "\n".join(fenced + re.findall(r"`([^`]*)`", FENCED.sub("", text)))


def words_in(page):
    return set(re.findall(r"\w+", code_in(text_of(page))))


def public_names(text):
    return set(re.findall(r"\b(?:of|OF)_\w*[^\W_]\b", text))


def test_the_c_reference_has_the_headers_names():
    declared = public_names(text_of("include/**/*.h", "include/**/*.cuh"))
    exported = output_of("nm", "-DP", "--defined-only", Path(COMMAND).with_name("libonefold.so"))
    assert {"of_sum", "OF_EVAL", "of_mpi_sum", "of_atomic_add"} <= declared
    assert {"of_sum"} <= public_names(exported) <= declared
    assert public_names(text_of("docs/reference.md")) == public_names(MANUAL) == declared


def test_the_c_reference_has_the_settings():
    read = re.findall(r'(?:getenv|setting)\("(\w+)"', text_of("src/**/*.c", "cli/*.c"))
    assert {"ONEFOLD_DEVICE"} <= set(read) <= words_in("docs/reference.md")


def test_the_python_reference_has_the_packages_names():
    members = dir(onefold.Accumulator) + dir(onefold.Array)
    names = {*onefold.__all__, *(name for name in members if not name.startswith("_"))}
    assert names <= words_in("docs/python.md")


def test_the_commands_page_has_its_options():
    def options(text):
        return set(re.findall(r"--[a-z]+", text))

    assert options(output_of(COMMAND, "--help")) == options(code_in(text_of("docs/command.md")))


def test_formulas_have_their_functions_listed():
    spellings = re.findall(r'X\(\w+, \w+, "(\w+)"', text_of("src/core/operation.h"))
    table = re.search(r"#define ALL_REDUCTIONS\(X\)(.*\\\n)*.*", text_of("src/formula/*.h"))[0]
    names = {*spellings, *re.findall(r"X\(\w+, (\w+)\)", table)}
    assert {"sqrt", "nanmean"} <= names <= words_in("docs/formulas.md")
    assert names <= set(re.findall(r"\w+", output_of(COMMAND, "--help")))


def test_goals_and_extras_exist():
    goals = set(re.findall(r"\bmake ([a-z][\w-]*)", code_in(MANUAL)))
    assert {"demo", "test"} <= goals <= set(re.findall(r"^([\w-]+):", text_of("Makefile"), re.M))
    extras = re.findall(r"\.\[(\w+)\]", "".join(block.text for block in blocks("sh")))
    project = tomllib.loads(text_of("pyproject.toml"))["project"]
    assert extras and set(extras) <= set(project["optional-dependencies"])


def test_the_changelog_has_this_version():
    assert f"\n## {onefold.__version__}\n" in text_of("CHANGELOG.md")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.parent == ROOT or f"(docs/{page.name})" in text_of("README.md")
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target))
    for path in re.findall(r"`((?:src|tests|bench|scripts|python)/[\w./]+)`", page.read_text()):
        assert (ROOT / path).exists()
