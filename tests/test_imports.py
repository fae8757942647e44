"""Imports between the packages run one way."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import mien

ROOT = Path(mien.__file__).parent


def test_no_two_packages_import_each_other():
    packages = {folder.name for folder in ROOT.iterdir() if (folder / "__init__.py").exists()}
    uses = {}
    for name in packages:
        source = "".join(file.read_text() for file in (ROOT / name).rglob("*.py"))
        uses[name] = set(re.findall(r"from mien(?:\.| import )(\w+)", source)) & packages - {name}
    order = list(TopologicalSorter(uses).static_order())
    assert order.index("service") < order.index("preview") < order.index("cli")
