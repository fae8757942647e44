"""The README and the pages that no other test follows."""

import json
import re
import shlex

import jsonschema
import pytest

from mien.cli.arguments import parse
from mien.keys.bindings import NAMES
from tests.support.examples import DOCS, examples

ROOT = DOCS.parent
PAGES = [*(ROOT / own / "README.md" for own in ("", "models", "tools")), *sorted(DOCS.glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_python_example_prints_the_smile(capsys):
    (program,) = examples("python.md", "python")[:1]
    exec(program, {})
    assert re.findall(r"happiness (\w+)", capsys.readouterr().out) == ["begin", "apex", "end"]


def test_the_readmes_event_fits_the_schema():
    schema = json.loads((ROOT / "edge/mien/publish/event.schema.json").read_text())
    (event,) = examples("../README.md", "json")
    jsonschema.validate(json.loads(event), schema)


@pytest.mark.parametrize("page", ["keys.md", "carers.md"])
def test_the_commands_for_a_switch_are_taken(page):
    lines = "".join(examples(page, "console")).replace("sudo ", "").splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("mien ")]
    assert commands and all(map(parse, commands))


def test_every_name_of_a_key_is_listed():
    quoted = set(re.findall(r"[`=](\w+)`", (DOCS / "keys.md").read_text()))
    assert quoted >= set(NAMES) - {f"f{number}" for number in range(2, 12)}
