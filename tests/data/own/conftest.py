import pytest

from parambudget.data.reading import read_own
from parambudget.study.own_data import OwnData


@pytest.fixture
def read(tmp_path, monkeypatch):
    """From text, bytes, or a data frame; or from what the test has put at `path`."""
    monkeypatch.chdir(tmp_path)

    def read(content=None, path="my data.csv", **settings):
        if content is not None:
            text = content.to_csv(index=False) if hasattr(content, "to_csv") else content
            (tmp_path / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        target = {"target": "kind"} if path.endswith((".csv", ".parquet")) else {}
        return read_own(OwnData(path=path, **target | settings))

    return read
