"""Fixtures for every test. docs/testing.md describes them."""

import pytest

from lab.pki import CA


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    return CA(tmp_path_factory.mktemp("pki"))
