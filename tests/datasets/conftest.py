import pytest

from sklearn_sips.datasets import read_edge_list


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "edges"


@pytest.fixture(scope="module")
def read(path):
    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_edge_list(path, **options)

    return read
