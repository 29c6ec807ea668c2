from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from matplotlib.figure import Figure

from parambudget.analysis.csv_files import read_table
from parambudget.cli import main


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Takes a frame, text or bytes, and gives comparisons.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def compare(scores, *flags, metric="accuracy", path="scores.csv"):
        text = scores.to_csv(index=False) if isinstance(scores, pd.DataFrame) else scores
        Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
        with patch.object(Figure, "savefig"):
            main(["compare", path, "--metric", metric, "--out", "out", *map(str, flags)])
        return read_table(Path("out/comparisons.csv"))

    return compare
