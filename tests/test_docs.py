"""Run each page's `python` blocks, and the fewsound lines of its `sh` blocks, in a folder of demo sounds.

A `text` block right after an example is what that prints. Words must agree, and numbers nearly.
"""

import re
import shlex
from pathlib import Path

import pytest

from fewsound.demo import write_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    body = r"((?:(?!```).*\n)*)```\n"
    return re.findall(rf"(?m)^```(python|sh)\n{body}(?:\n```text\n{body})?", page.read_text("utf-8"))


def words(text):
    return [float(word) if re.fullmatch(r"-?\d+\.\d+", word) else word for word in text.split()]


def printed_by_commands(block, run):
    for line in block.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [None]
        if program:
            assert program == "fewsound", f"fence this as console: {line}"
            status, out, messages = run(*arguments)
            assert status == 0, f"{line}\n{messages}"
            yield out


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch, run, capsys):
    monkeypatch.chdir(tmp_path)
    write_demo(tmp_path)
    names = {"__name__": "example"}
    for language, block, shown in examples(page):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
            printed = capsys.readouterr().out
        else:
            printed = "".join(printed_by_commands(block, run))
        if shown:
            assert words(printed) == pytest.approx(words(shown), abs=0.15), f"{block}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
