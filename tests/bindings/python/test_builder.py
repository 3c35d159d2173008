import gc
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vecfuse
from support import ROOT
from vecfuse import Input, functions
from vecfuse.functions import dirichlet_lpdf, logsumexp, normal_lpdf, scatter_add

MIXTURE = """
data  y[N]
index g[N] into J from 1
param(simplex) weight[K]
param(ordered) mu[K]
param(lower=0) sigma
param(lower=min(y), upper=sigma + 9, by_columns) shift[J, K]
terms = log(weight) + normal_lpdf(y[:, None], mu + shift[g], sigma)
output lp = sum(logsumexp(terms, axis=1)) + dirichlet_lpdf(weight, 2 * ones(K))
output totals = scatter_add(y, g)
"""
DATA = {"y": [0.5, -1, 2, 3], "g": [1, 2, 2, 1], "J": 2, "K": 3}


def mixture():
    b = vecfuse.Builder()
    y, g = b.data("y", "N"), b.index("g", "N", "J", start=1)
    weight = b.param("weight", "K", constraint="simplex")
    mu = b.param("mu", weight.shape, constraint="ordered")
    sigma = b.param("sigma", lower=0)
    shift = b.param("shift", ("J", "K"), lower=y.min(), upper=sigma + 9, by_columns=True)
    terms = np.log(weight) + normal_lpdf(y[:, None], mu + shift[g], sigma)
    b.output("lp", logsumexp(terms, axis=1).sum() + dirichlet_lpdf(weight, 2 * b.ones("K")))
    b.output("totals", scatter_add(y, g))
    return b.build()


def evaluate(b, value, **data):
    b.output("result", value)
    return vecfuse.compile(b.build(), strategy="arena").bind(data).value([], "result")


@pytest.fixture
def b():
    return vecfuse.Builder()


@pytest.mark.parametrize(
    "form", [lambda program: program, vecfuse.Program.to_text, lambda program: pickle.loads(pickle.dumps(program))]
)
def test_it_makes_the_program_that_text_does(form):
    built, parsed = (vecfuse.compile(each).bind(DATA) for each in (form(mixture()), MIXTURE))
    x = np.linspace(-1, 1, parsed.dimension)
    assert_allclose(np.hstack(built.value_and_grad(x)), np.hstack(parsed.value_and_grad(x)), rtol=1e-14)
    assert_array_equal(built.value(x, "totals"), [3.5, 1])


def test_a_program_lists_its_inputs():
    program = mixture()
    assert program.inputs[:3] == (
        Input("y", "data", ("N",)),
        Input("g", "index", ("N",), "J", 1),
        Input("weight", "param", ("K",)),
    )
    assert program.size_names == ("N", "J", "K")
    assert vecfuse.compile(MIXTURE).inputs == program.inputs


def test_diagnosis_takes_a_built_program(tmp_path):
    model = vecfuse.compile(mixture(), strategy="loops").bind(DATA)
    x = np.zeros(model.dimension)
    assert model.cross_check(x)
    assert model.probe(x, "sigma").value == 1
    assert any("param(simplex) weight[K]" in path.read_text() for path in model.write_dump(x, tmp_path).glob("*.vf"))


def test_every_function_of_the_manual_is_there():
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("functions.md", "arrays.md"))
    names = {name for cell in re.findall(r"^\|(.*?)\|", pages, re.MULTILINE) for name in re.findall(r"`(\w+)\(", cell)}
    assert len(names) > 70
    assert names <= set(dir(functions))
    assert functions.normal_lccdf.__doc__ == "normal_lccdf(y, mu, sigma)"
    with pytest.raises(AttributeError, match="the language has no function 'normal'"):
        functions.normal  # noqa: B018


def test_a_call_by_name_needs_no_value(b):
    assert_allclose(evaluate(b, b.call("logsumexp", [[0, 0]], keepdims=True) + b.call("^", 2, 3)), [[np.log(2) + 8]])


def test_sizes_are_names_formulas_or_values(b):
    k, y = b.data("K"), b.data("y", "N")
    n = y.shape[0]
    assert b.data("z", ("2*(N - 1)", k + 1, n // 2, np.int64(3))).shape == (2 * n - 2, "K + 1", "floor(N / 2)", 3)
    assert (y[1:].shape, y[k:].shape, np.outer(y, y).size) == ((n - 1,), ("N - K",), n * n)
    assert y.shape != (3,)
    assert n != b.size("M")
    assert {n: 1}[b.size("N")] == 1


def test_a_size_is_a_number_too(b):
    n = b.data("y", "N").shape[0]
    numbers = [0.5 * n, 1 / n, np.log(n), -n // 2, n % 3, 1 - n, n == 5, n != 5, n > 4, n * 10**17, b.arange(2, n)[-1]]
    assert_allclose(evaluate(b, numbers, y=np.ones(5)), [2.5, 0.2, np.log(5), -3, 2, -4, 1, 0, 1, 5e17, 4])


def test_looking_at_shapes_adds_nothing(b):
    y = b.data("y", "N")
    assert y.shape == y.shape != (y.size + 1,)
    b.output("y", y)
    assert b.build().to_text() == "data y[N]\noutput y\n"


def test_a_window_of_earlier_values(b):
    k, y = b.data("K"), b.data("y", "T")
    earlier = y[b.arange(k, y.size)[:, None] - 1 - b.arange(k)]
    assert_array_equal(evaluate(b, earlier, K=2, y=[1, 2, 3, 4]), [[2, 1], [3, 2]])


def test_a_constant_keeps_its_bits_and_its_numbers_of_then(b):
    numbers = np.array([[0.0, -0.0, np.inf, np.nan]] * 2)
    value, expected = b.constant(numbers), numbers.copy()
    numbers[:] = 1
    assert evaluate(b, value).tobytes() == expected.tobytes()


def test_a_large_constant_must_be_data_unless_it_repeats(b):
    with pytest.raises(TypeError, match=re.escape("has the shape (101, 100); declare it with Builder.data")):
        b.constant(np.arange(10100).reshape(101, 100))
    assert evaluate(b, b.constant(np.tile([1, 2], (100_000, 1))).sum()) == 300_000


def test_values_outlive_their_builder():
    v = vecfuse.Builder().data("v", 3)
    gc.collect()
    assert repr(np.outer(v, v)[0]) == "<vecfuse.Value of shape [3]>"


def test_a_program_is_not_changed_by_later_work(b):
    b.output("first", b.constant(1))
    program = b.build()
    b.output("second", b.data("late"))
    for each in program, pickle.loads(pickle.dumps(program)):
        assert [output.name for output in vecfuse.compile(each).bind().outputs] == ["first"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, y: y + b.data("z", 3), "one vector has size N and the other 3"),
        (lambda _, y: y.swapaxes(0, 1), "an array with 1 axis has no axis 1"),
        (lambda b, y: b.call("exponent", y), "unknown function 'exponent'"),
        (lambda _, y: normal_lpdf(y), "expected normal_lpdf(y, mu, sigma), found 1 argument"),
        (lambda b, _: b.data("y"), "input 'y' is declared twice"),
        (lambda b, _: b.data("z", "N M"), "'N M' is not a size"),
        (lambda b, _: b.data("z", "N / 2"), "write floor(N / 2)"),
        (lambda b, y: b.data("z", y), "a size or a position must be made of size names"),
        (lambda b, _: b.param("p", 3, constraint="simple"), "unknown constraint 'simple'"),
        (lambda b, _: b.index("g", 3, "J") + 1, "'g' is an index, not a value"),
        (lambda b, y: y[b.param("p")], "an index must not depend on parameters"),
        (lambda b, _: b.zeros(3)[[0, -4]], "element -4 is out of range for an axis of size 3"),
        (lambda b, _: b.zeros(3)[:4], "the slice from 0 to 4 is out of range"),
    ],
)
def test_an_error_names_the_label(b, make, message):
    y = b.data("y", "N")
    with b.label("node 7"), pytest.raises(vecfuse.ProgramError, match=f"^in 'node 7': (?!in ').*{re.escape(message)}"):
        make(b, y)


def test_labels_nest_and_survive_a_pickle():
    b = vecfuse.Builder("model.py")
    y, mu = b.data("y", "N"), b.param("prior::mu")
    b.label("outer")
    with b.label("inner"):
        root, tail = np.sqrt(mu), y[2:]
    b.locate(12, 3)
    b.output("lp", root + np.log(tail - mu).sum())
    compiled = pickle.loads(pickle.dumps(vecfuse.compile(b.build())))

    model = compiled.bind(y=[0, 0, 1])
    assert "in 'inner': sqrt(-1) is NaN" in model.find_non_finite([-1])
    assert "model.py:12:3: in 'outer': log(-1) is NaN" in model.find_non_finite([2])
    assert_array_equal(model.probe([0.25], "inner").value, [1])
    with pytest.raises(vecfuse.DataError, match="in 'inner': the slice from 2 to N is out of range"):
        compiled.bind(y=[0])
    with pytest.raises(vecfuse.ProgramError, match="'prior::mu' is not a name of the language"):
        b.build().to_text()


def test_what_compile_refuses(b):
    with pytest.raises(vecfuse.ProgramError, match="the program has no output"):
        b.build()
    with pytest.raises(vecfuse.UsageError, match=r"or what Builder\.build gives, not Builder"):
        vecfuse.compile(b)
    with pytest.raises(vecfuse.UsageError, match="the 'source' that its Builder was given"):
        vecfuse.compile(mixture(), source="other")


@pytest.mark.parametrize(
    "fail",
    [
        'b.param("w", "Q", constraint="simplex", lower=0)',
        'b.param("y", lower=q)',
        'b.data("y", "Q")',
        'b.index("y", "Q", "R")',
        "b.constant([q, y])",
        'b.output("first", q)',
        "y @ q",
        'y.clip(q, "text")',
        'np.where(q, y, "text")',
        "functions.stack(q, y)",
    ],
)
def test_a_failed_call_leaves_the_builder_as_it_was(b, fail):
    y, q = b.data("y", "N"), b.size("Q")
    b.output("first", y.sum())
    before = b.build()
    with pytest.raises((vecfuse.ProgramError, TypeError)):
        eval(fail, globals(), {"b": b, "y": y, "q": q})
    assert (b.build().size_names, pickle.dumps(b.build())) == (("N",), pickle.dumps(before))
    assert b.build().to_text() == before.to_text()
    assert_array_equal(evaluate(b, y * q, y=[1, 2], Q=3), [3, 6])


@pytest.mark.parametrize(
    "expression",
    [
        "concat([y, y])",
        "concat([X, X], axis=1)",
        "concat([1, 2], y)",
        "stack([y, y])",
        "stack([[y, y]])",
        "reshape(y, (N, 1))",
        "reshape(X, [-1, N])",
        "zeros((N, 2))",
        "ones([N])",
        "broadcast_to(y, (2, N))",
        "transpose(X, (1, 0))",
        "transpose([y, y])",
        "sum([y, y])",
    ],
)
def test_functions_read_lists_as_text_does(b, expression):
    data = {"y": [1, 2, 3], "X": [[1, 2], [3, 4], [5, 6]]}
    names = {"y": b.data("y", "N"), "X": b.data("X", ("N", 2)), "N": b.size("N")}
    exec("from vecfuse.functions import *", names)
    expected = vecfuse.compile(f"data y[N], X[N, 2]\noutput f = {expression}", strategy="arena").bind(data).value([])
    assert_array_equal(evaluate(b, eval(expression, names), **data), expected, strict=True)
