import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vecfuse
from support import TEXT, X, Y, run_python

# Written by hand in pickle's text protocol, so that it stays what a user stored.
FORMAT_1 = (
    b"cvecfuse._model\n_unpickle\n(I1\n(Vcompiled\n"
    b"cvecfuse._model\n_unpickle\n(I1\n(Vtext\nVdata s\\u000aparam a\\u000aoutput lp = s * a\n"
    b"Vstrategy\nVloops\nVsource\nVold.vf\ndtR"
    b"Vdata\n(Vs\nF3.0\nddtR."
)


@pytest.mark.parametrize("clone", [lambda model: pickle.loads(pickle.dumps(model)), copy.copy, copy.deepcopy])
def test_a_copy_gives_the_same_bits(each_model, clone):
    twin = clone(each_model)
    assert twin.strategy == each_model.strategy
    assert_array_equal(twin.value_and_grad(X)[1], each_model.value_and_grad(X)[1])


def test_a_compiled_program_pickles(model):
    assert pickle.loads(pickle.dumps(vecfuse.compile(TEXT))).bind(y=Y).value(X) == model.value(X)


def test_it_keeps_the_options():
    compiled = pickle.loads(pickle.dumps(vecfuse.compile(TEXT, rewrite_data=False, changing="y")))
    assert (compiled._arguments["rewrite_data"], compiled._arguments["changing"]) == (False, ["y"])


def test_another_process_loads_it(model, tmp_path):
    path = tmp_path / "model.pickle"
    path.write_bytes(pickle.dumps(model))
    code = f"import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).value({X.tolist()}))"
    assert float(run_python("-c", code, path)) == model.value(X)


def test_it_holds_the_data_as_bound_and_no_other(model):
    y = Y.copy()
    bound = vecfuse.compile(TEXT + "# salary").bind(y=y, salary=np.ones(1000))
    y[:] = 0
    stored = pickle.dumps(bound)
    assert len(stored) < 1000
    assert pickle.loads(stored).value(X) == model.value(X)


def test_the_first_format_loads():
    model = pickle.loads(FORMAT_1)
    assert (model.strategy, model.value([2])) == ("loops", 6)


def test_the_first_format_keeps_its_positions():
    text = rb"data u[J]\u000aindex g[N] into J from 1\u000aoutput v = u[g]"
    stored = FORMAT_1.replace(rb"data s\u000aparam a\u000aoutput lp = s * a", text)
    # Then a vector under the name of a size was ignored.
    stored = stored.replace(b"Vs\nF3.0\n", b"Vu\n(F10\nF20\nlVg\n(F2\nF1\nlVJ\n(F2\nF1\nl")
    assert_array_equal(pickle.loads(stored).value([], "v"), [20, 10])


def test_the_second_format_loads():
    text = rb"data u[J]\u000aindex g[N] into J\u000aoutput v = cumsum(u)"
    stored = FORMAT_1.replace(b"I1", b"I2").replace(rb"data s\u000aparam a\u000aoutput lp = s * a", text)
    stored = stored.replace(
        b"Vs\nF3.0\n",
        b"Vu\n(Vvalues\ncnumpy\narray\n((F10\nF20\nltRVkeys\n(Va\nVb\nldVg\n(Vvalues\nVtext\nVlabels\n(Va\nlVlevels\n(Vb\nVa\nld",
    )
    assert_array_equal(pickle.loads(stored).value([], "v"), [20, 30])


def test_the_first_format_of_a_built_program_loads():
    stored = (
        b"cvecfuse._program\n_unpickle\n(I1\nVold.py\n("
        b"(Vdata\n(Vy\n(VN\nltt(Vindex\n(Vg\n(V2\nlVN\nI1\ntt(Vconstant\n(F0\ntt(Vparam\n(Vs\n(lNI2\nNI00\ntt"
        b"(Vlabel\n(Vnode\ntt(Vlocate\n(I1\nI1\ntt(Vsubscript\n(I0\n(I1\nltt(Vconstants\n((F1\nF2\nltt"
        b"(Vcall\n(V*\n(I4\nI5\nlNI00\ntt(Vreshape\n(I6\n(V1\nV2\nltt(Vbroadcast_to\n(I7\n(V3\nV2\nltt"
        b"(Vcall\n(Vsum\n(I8\nl(I0\nlI00\ntt(Vcount\n(VN\ntt(Varange\n(V4\ntt(Vsubscript\n(I11\n((V1\nNI2\ntltt"
        b"(Vcall\n(Vconcat\n(I9\nI10\nI12\nI3\nlNI00\ntt(Voutput\n(Vall\nI13\nttltR."
    )
    model = vecfuse.compile(pickle.loads(stored)).bind(y=[10, 20, 30], g=[3, 1])
    assert_array_equal(model.value([0], "all"), [90, 60, 3, 1, 3, 1])
    with pytest.raises(vecfuse.UnavailableError, match="pickle has format 3"):
        pickle.loads(stored.replace(b"I1", b"I3", 1))


def test_the_second_format_of_a_built_program_loads():
    stored = (
        b"cvecfuse._program\n_unpickle\n(I2\nVold.py\n((Vdata\n(Vy\n(VN\nltt(Vconstant\n(F0\ntt"
        b"(Vscan\n((I1\nl(I0\nlI0\n(((Vcall\n(V+\n(I2\nI3\nlNI00\nttl(I4\nlttt"
        b"(Vode\n(I1\nI1\nI5\nF1e-8\nF1e-8\nI99\n((l(I6\nlttt"
        b"(Vcall_host\n(cvecfuse._host\nregistered\n(Vstored\ntR(I8\nltt(Voutput\n(Vall\nI9\nttltR."
    )
    vecfuse.register_function("stored", np.negative)
    program = pickle.loads(stored)
    vecfuse.unregister_function("stored")
    assert_allclose(vecfuse.compile(program).bind(y=[1, 3]).value([]), [-0.5, -8])


def test_a_built_program_is_stored_in_the_first_format_that_holds_it():
    b = vecfuse.Builder()
    y = b.data("y", "N")
    b.output("y", y)
    assert b.build().__reduce__()[1][0] == 1
    vecfuse.scan(np.add, 0, y)
    assert b.build().__reduce__()[1][0] == 2


def test_a_later_format_is_refused():
    with pytest.raises(vecfuse.UnavailableError, match="this pickle has format 3"):
        pickle.loads(FORMAT_1.replace(b"I1", b"I3"))


def test_addresses_do_not_pickle(model):
    with pytest.raises(vecfuse.UsageError, match="pickle its model instead"):
        pickle.dumps(model.callback)
