"""The manual's code runs, and its commands and links exist."""

import re
import shlex
from pathlib import Path

import pytest

import landloom

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_example_and_the_demos_own_commands(cli, tmp_path, monkeypatch, capsys):
    landloom.demo(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "reference.md").read_text(), re.DOTALL)[1], {})
    assert re.search(r"Forest: 1\d\d\d ± \d+ ha", capsys.readouterr().out)
    train, predict, _, assess = re.findall(
        r"^landloom (.*)", (tmp_path / "ABOUT.txt").read_text(), re.MULTILINE
    )
    for line in (train, predict, assess):
        assert "Wrote" in cli(*shlex.split(line), "--overwrite").out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links(cli, page):
    text = page.read_text()
    for command, options in re.findall(
        r"^landloom (\w+)(.*)", "".join(re.findall(r"```sh(.*?)```", text, re.DOTALL)), re.MULTILINE
    ):
        assert set(re.findall(r" (--[\w-]+)", options)) <= set(
            re.findall(r"--[\w-]+", cli(command, "--help").out)
        )
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in [
            title.lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
        ]
