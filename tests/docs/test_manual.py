"""The README and the pages that no other test follows."""

import json
import re

import jsonschema
import pytest

from tests.support.examples import DOCS, examples

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(DOCS.glob("*.md"))]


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
