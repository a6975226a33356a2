"""The shape of the tree, beyond the layers that `lint-imports` holds."""

import ast
import inspect
import re
from functools import cached_property

import pytest
from support import ROOT

import logitkit
from logitkit.estimators.path import Path
from logitkit.fitting.covariances import COVARIANCES
from logitkit.fitting.methods import METHODS
from logitkit.model.figures import Plots

SOURCE = ROOT / "src" / "logitkit"
NAMES = {"binary", "multinomial", "ordinal", "conditional", "online", *(each.name for each in METHODS + COVARIANCES)}
KINDS = {
    "BINARY",
    "Binary",
    "Multinomial",
    "Ordinal",
    "Conditional",
    *(type(each).__name__ for each in METHODS + COVARIANCES),
}


def is_a_test(node):
    is_isinstance = isinstance(node, ast.Call) and getattr(node.func, "id", None) == "isinstance"
    return is_isinstance or isinstance(node, ast.Compare | ast.MatchValue)


def switches_in(text):
    tests = filter(is_a_test, ast.walk(ast.parse(text)))
    return [
        ast.unparse(test)
        for test in tests
        for part in ast.walk(test)
        if (isinstance(part, ast.Constant) and part.value in NAMES) or (isinstance(part, ast.Name) and part.id in KINDS)
    ]


def test_no_code_asks_which_family_method_or_covariance_it_has():
    assert len(switches_in("a == 'firth', b is BINARY, isinstance(c, Ordinal), d in ('hc3',), e == 'other'")) == 4
    found = {path.name: tests for path in SOURCE.rglob("*.py") if (tests := switches_in(path.read_text("utf-8")))}
    assert found == {}


def test_a_model_is_one_class():
    assert logitkit.Model.__bases__ == (object,)


def public_objects():
    modules = logitkit, logitkit.metrics, logitkit.plots, logitkit.solvers
    for owner in [Plots, Path, *(getattr(module, name) for module in modules for name in module.__all__)]:
        yield owner
        for name in dir(owner) if inspect.isclass(owner) else ():
            member = getattr(owner, name)
            function = member.fget if isinstance(member, property) else getattr(member, "func", member)
            if not name.startswith("_") and getattr(function, "__module__", "").startswith("logitkit"):
                yield member


def name_of(member):
    return getattr(getattr(member, "fget", None) or getattr(member, "func", member), "__qualname__", "")


@pytest.mark.parametrize("member", public_objects(), ids=name_of)
def test_a_public_docstring_gives_each_parameter_and_the_result(member):
    text = inspect.getdoc(member)
    assert text
    if isinstance(member, property | cached_property) or inspect.isabstract(member):
        return
    signature = inspect.signature(member)
    described = {name for line in re.findall(r"^\**(\w[\w, ]*?)(?: : .*)?$", text, re.M) for name in line.split(", ")}
    assert set(signature.parameters) - {"self"} <= described
    if not inspect.isclass(member) and signature.return_annotation is not None:
        assert "\nReturns\n-------\n" in text
