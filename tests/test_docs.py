"""Runs the code in the manual. ioai-run's lines run in this process, whose workers are warm."""

import re
import shlex

import pytest
from support import ROOT, write_files

from ioai_core.cli.commands import commands, run_command

BLOCK = re.compile(
    r'^```(sh|python|toml|csv)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL
)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
GUIDES = sorted(page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8")))


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
@pytest.mark.slow
def test_the_code_in_a_guide_runs(page, capsys):
    names = {"__name__": "__main__"}
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    if page.name == "plugins.md":  # It uses the files that the other page makes up.
        blocks.insert(0, BLOCK.findall(page.with_name("problems.md").read_text("utf-8"))[0])
    for language, title, code in blocks:
        if title:
            write_files(".", {title: code})
        elif language == "python":
            exec(code, names)
        else:
            for program, *arguments in (shlex.split(line, True) for line in code.splitlines()):
                assert (program, run_command(arguments)) == ("ioai-run", 0), capsys.readouterr()
    if page.name == "lessons.md":  # The lesson reaches the noise floor, as it says.
        assert re.search(r"alpaca / mine.py.*\s+RMSE +4\.78", capsys.readouterr().out)


def test_links_lead_somewhere():
    for page in PAGES:
        for file, part in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8") if part else "", re.M)
            assert not part or part in [t.lower().replace(" ", "-") for t in titles], (page, part)


def test_the_reference_names_every_flag():
    usage = (ROOT / "docs/reference.md").read_text(encoding="utf-8").split("```")[1]
    for name, command in commands.commands.items():
        start = "PROBLEM" if name == "run" else name
        lines = " ".join(re.findall(rf"^ioai-run {start}\b.*(?:\n .*)*", usage, re.MULTILINE))
        flags = {flag for option in command.params for flag in option.opts if flag[0] == "-"}
        assert set(re.findall(r"--[\w-]+", lines)) == flags, name
