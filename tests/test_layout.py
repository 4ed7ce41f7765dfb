"""Imports point one way. Those inside functions and for type checking count too."""

import ast
from graphlib import TopologicalSorter

import pytest

from tests.support import ROOT

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "otbrun").rglob("*.py")
}


def imports_of(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


@pytest.mark.parametrize("depth", [2, None], ids=["packages", "modules"])
def test_imports_form_no_circle(depth):
    def cut(name):
        return ".".join(name.split(".")[:depth])

    graph = {cut(module): set() for module in MODULES}
    for module in MODULES:
        graph[cut(module)] |= {cut(name) for name in imports_of(module) if name in MODULES} - {cut(module)}
    assert cut("otbrun.core.box") in graph[cut("otbrun.data.clip")]  # a graph without edges has no circle either
    order = list(TopologicalSorter(graph).static_order())  # raises on a circle, and names it
    assert order.index(cut("otbrun.core.box")) < order.index(cut("otbrun.cli.main"))
