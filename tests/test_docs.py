"""Runs each page's python and sh blocks in order, as a reader would.

A comment on the line before a block says `needs: TIERS`, or `not run: REASON`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import run_python

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (needs|not run): ([^\n]*?) -->\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def scripts():
    for page in PAGES:
        blocks = [
            (language, code, set(note.replace(",", " ").split()))
            for kind, note, language, code in BLOCK.findall(page.read_text("utf-8"))
            if kind != "not run" and language in ("python", "sh")
        ]
        if plain := [block for block in blocks if not block[2]]:
            yield pytest.param(plain, id=page.name)
        if tiers := set().union(*(block[2] for block in blocks)):
            yield pytest.param(blocks, id=f"{page.name}-whole", marks=[getattr(pytest.mark, tier) for tier in tiers])


@pytest.fixture
def readers_folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    photos = shutil.copytree(ROOT / "examples/photos", tmp_path / "photos", ignore=shutil.ignore_patterns("*.md"))
    shutil.copy(photos / "cat.jpg", tmp_path / "photo.jpg")
    for name in "cat", "coffee":
        (tmp_path / "train" / name).mkdir(parents=True)
        for number in range(4):
            shutil.copy(photos / f"{name}.jpg", tmp_path / "train" / name / f"{number}.jpg")
    return tmp_path


@pytest.mark.parametrize("blocks", list(scripts()))
def test_examples_run(blocks, readers_folder):
    shell = f'pixfeed() {{ "{sys.executable}" -m pixfeed "$@"; }}\n'
    program = ["import subprocess as _subprocess"]
    for language, code, _ in blocks:
        program.append(
            code if language == "python" else f"_subprocess.run(['bash', '-ec', {shell + code!r}], check=True)"
        )
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    options = {"cwd": readers_folder, "env": {**os.environ, "PATH": path}, "stdin": subprocess.DEVNULL}
    result = run_python("\n".join(program), timeout=600, **options)
    assert result.returncode == 0, result.stderr[-3000:]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
