import pytest
from affy import synthetic


@pytest.fixture(scope="session")
def chip(tmp_path_factory):
    """The `cdf` and `probes` of the made-up chip."""
    return synthetic.write_chip(tmp_path_factory.mktemp("chip"))


@pytest.fixture(scope="session")
def arrays(tmp_path_factory):
    return synthetic.write_arrays(tmp_path_factory.mktemp("arrays"), synthetic.two_groups())
