import pytest

import vecfuse
from support import TEXT, Y


@pytest.fixture(params=vecfuse.strategies())
def each_model(request):
    return vecfuse.compile(TEXT, strategy=request.param).bind(y=Y)


@pytest.fixture
def model():
    return vecfuse.compile(TEXT).bind(y=Y)
