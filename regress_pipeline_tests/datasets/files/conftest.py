import pytest

from regress_pipeline.datasets.casefile import read_cases


@pytest.fixture
def read(tmp_path):
    """The cases of a file with this text."""

    def cases(name, text, **options):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return read_cases(tmp_path / name, tmp_path, **options)

    return cases
