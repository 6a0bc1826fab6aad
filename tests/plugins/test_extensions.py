"""Another package adds to ioai-run through the same hooks as the built-in parts."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT, ZEROS, cli, cli_json, toy_tables, write_files, write_plugin

import ioai_core

MORE = """
import ioai_core as ioai
def ioai_templates(): return {"empty": lambda folder: (folder / "plugin.py").write_text("")}
def ioai_findings():
    finding = ioai.Finding(kind="rows", sentence="It has rows.", evidence=[], next_step="Count.")
    return {"rows": lambda view: [finding]}
def long_title(subject): assert len(subject.contest.problem.title) > 9, "The title is short."
def ioai_checks(): return {"long_title": long_title}
@ioai.hookimpl(wrapper=True)
def ioai_problem():
    return (yield).model_copy(update={"statement": "Wrapped."})
"""


def with_extension(source):
    files = {
        "more.py": source,
        "more-1.dist-info/entry_points.txt": "[ioai]\nmore = more\n",
        "more-1.dist-info/METADATA": "Name: more",
    }
    return {"env": os.environ | {"PYTHONPATH": str(write_files("site", files).resolve())}}


@pytest.mark.slow
def test_the_manuals_package_installs_and_its_metric_is_used(tmp_path):
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    write_files(".", dict(re.findall(r'^```\w+ title="([^"]+)"\n(.*?)^```', page, re.M | re.S)))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "site"]
    subprocess.run([*pip, "./ioai-mape"], check=True)
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    toy_tables(tmp_path / "files")
    cli("new", "made", "--from", "files", "--metric", "mape", **options)
    assert cli_json("made", **options)["metric"] == "MAPE"
    assert "no metric mape" in cli("made", status=2).stderr


@pytest.mark.slow
def test_templates_findings_checks_and_wrappers(tmp_path):
    options, plugin = with_extension(MORE), write_plugin(tmp_path / "toy")
    cli("new", "made", "--template", "empty", **options)
    assert (tmp_path / "made/plugin.py").read_text() == ""
    assert cli_json("explore", plugin, **options)["findings"][-1]["kind"] == "rows"
    results = cli_json("check", plugin, status=1, **options)["results"]
    assert results[-1] == {
        "check": "long_title",
        "status": "failed",
        "message": "The title is short.",
    }
    assert "Wrapped." in cli("list", plugin, **options).stdout


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (
            "def ioai_template(): pass",
            "extension more cannot be loaded.*Did you mean ioai_templates",
        ),
        ("def ioai_templates(): return {'features': print}", "Two extensions have templates named"),
    ],
)
def test_a_broken_extension_is_named_and_help_does_not_load_it(source, cause):
    assert re.search(cause, cli("new", "made", status=2, **with_extension(source)).stderr)
    cli("--help", **with_extension("1 / 0"))


def test_a_solution_gets_none_of_these(on_toy):
    assert "belongs to an extension" in on_toy(f"def ioai_metrics(): pass\n{ZEROS}").error.detail


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        ("[3]", "search mine must give Findings"),
        ("1 / 0", r"ZeroDivisionError \(plugin.py, line 14\)"),
    ],
)
def test_a_search_that_fails_is_named(tmp_path, search, cause):
    hook = f"def ioai_findings(): return {{'mine': lambda view: {search}, 'none': print}}"
    with pytest.raises(ioai_core.PluginError, match=cause):
        ioai_core.explore(write_plugin(tmp_path / "toy", extra=hook))
