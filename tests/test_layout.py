"""The boundaries on the manual's architecture page hold."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_sips

NAME, ROOT = "sklearn_sips", Path(sklearn_sips.__file__).parent
#: From the top down. A folder imports only from the floors below its own.
FLOORS = [
    ["cli", "plotting"],
    ["model_selection"],
    ["metrics"],
    ["estimators"],
    ["datasets", "kernels"],
    ["persistence"],
    ["cluster"],
    ["encoders"],
    ["encoders.graph_network"],
    ["encoders.*"],
    ["encoders.base"],
    ["training"],
    ["nn"],
    ["ranking", "columns"],
    ["validation"],
    ["serving"],
    ["neighborhood"],
    ["features"],
    ["graph"],
    ["utils", "exceptions"],
]
DEPTH = {folder: i for i, floor in enumerate(FLOORS) for folder in floor}
#: These look up a public name, a subcommand or another library by a computed name.
LOOK_UP = {
    *("", "cli._main", "datasets._errors"),
    *("persistence._codec", "persistence._format", "persistence._skops"),
}
WITH_TORCH = {"encoders", "training", "nn", "kernels"}
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text("utf-8")
    for path in ROOT.rglob("*.py")
}


def folder_of(module):
    first, second = [*module.split("."), ""][:2]
    is_encoder = first == "encoders" and second and not second.startswith("_")
    return f"{first}.{second}" if is_encoder else first


def depth(module):
    return DEPTH.get(folder := folder_of(module), DEPTH["encoders.*"] * ("." in folder))


def imports(module, sources):
    """The absolute names that it imports, by any means; None for a computed one."""
    package = f"{NAME}.{module}".rpartition(".")[0]
    for node in ast.walk(ast.parse(sources[module])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{home}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and re.search(
            r"import_module$|^__import__$", ast.unparse(node.func)
        ):
            name = getattr(node.args[0], "value", None)
            yield resolve_name(name, package) if isinstance(name, str) else None


def own_module(name, sources):
    """The module that an absolute name is, or is in; None for another library's."""
    first, *parts = name.split(".")
    while first == NAME:
        for module in (".".join(parts), ".".join([*parts, "__init__"])):
            if module in sources:
                return module
        parts.pop()
    return None


def violations(sources):
    graph = {}
    for module in sources:
        names, folder = list(imports(module, sources)), folder_of(module)
        graph[module] = {own_module(name, sources) for name in names if name} - {None}
        if None in names and module.removesuffix("__init__") not in LOOK_UP:
            yield f"{module} imports by a computed name"
        if folder.startswith("__"):
            continue
        if not depth(module) and folder not in FLOORS[0]:
            yield f"{folder} has no floor"
        for other in graph[module]:
            top = other.partition(".")[0]
            if folder_of(other) == folder or (top, folder) == ("__init__", "cli"):
                continue
            if depth(other) <= depth(module):
                yield f"{module} imports {other}, which is not below it"
            is_private = "." in other and not other.endswith("__init__")
            if is_private and top not in (module.partition(".")[0], "utils"):
                yield f"{module} reaches {other} past its __init__"
        libraries = {name.partition(".")[0] for name in names if name}
        may_train = module.partition(".")[0] in WITH_TORCH or module in (
            *("utils._torch", "persistence._values", "estimators._embedding"),
        )
        if libraries & {"torch", "skorch"} and not may_train:
            yield f"{module} imports torch"
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield f"a circle: {' > '.join(error.args[1])}"


def test_imports_point_down_with_no_circle():
    assert not list(violations(SOURCES))


@pytest.mark.parametrize(
    ("module", "line", "complaint"),
    [
        ("graph._ids", "from ..serving import Request", "not below"),
        ("ranking._fit", "def f():\n from ..encoders import ENCODERS", "not below"),
        ("graph._ids", "import_module('sklearn_sips.persistence')", "not below"),
        ("graph._ids", "import sklearn_sips.ranking", "not below"),
        ("graph._ids", "importlib.import_module(name)", "computed"),
        ("serving._job", "from .. import LinkPredictor", "not below"),
        ("encoders.network._fit", "from ..spectral._map import Form", "not below"),
        ("encoders.base._model", "from .._fit import refit", "not below"),
        ("serving._job", "from ..graph._ids import NodeIndex", "past its"),
        ("graph._ids", "def f():\n from ._graph import Graph", "a circle"),
        ("ranking._fit", "import torch", "imports torch"),
        ("new._module", "", "no floor"),
    ],
)
def test_a_planted_violation_is_found(module, line, complaint):
    sources = dict.fromkeys(SOURCES, "") | {"graph._graph": SOURCES["graph._graph"]}
    assert not list(violations(sources))
    assert any(complaint in found for found in violations(sources | {module: line}))


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (r"\w\._model\b(?! import)", ("estimators", "persistence", "kernels")),
        (r"\b(model_of|graph_of)\(", ("estimators", "metrics", "cli")),
        (r"(?i)format[ _](\d|version)", ("persistence",)),
    ],
)
def test_only_some_packages_know_estimators_insides_or_the_formats(pattern, allowed):
    found = {module for module, text in SOURCES.items() if re.search(pattern, text)}
    assert found
    assert not [module for module in found if not module.startswith(allowed)]


@pytest.mark.parametrize("package", ["cli", "metrics", "model_selection", "plotting"])
def test_no_other_estimators_private_attribute_is_used(package):
    assert not [
        f"{module}: {ast.unparse(node)}"
        for module, text in SOURCES.items()
        if module.startswith(package)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.endswith("__")
        and ast.unparse(node.value) not in ("self", "cls", "super()")
    ]
