import io
import json
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from graphs import quick

from sklearn_sips import LinkPredictor
from sklearn_sips.cli import _evaluate, main


class Shell:
    """Runs the command in this process. `told` is its last standard error."""

    def __init__(self, capsys):
        self.capsys, self.told = capsys, ""

    def _run(self, line):
        with warnings.catch_warnings(action="default"):
            status = main(line.split())
        printed, self.told = self.capsys.readouterr()
        return status, printed

    def __call__(self, line):
        """The table that it printed."""
        status, printed = self._run(line)
        assert status == 0, self.told
        if printed:
            return pd.read_csv(io.StringIO(printed), sep="\t", keep_default_na=False)

    def error(self, line):
        assert self._run(line) == (1, "")
        return self.told.splitlines()[-1]

    def write(self, name, content):
        if isinstance(content, str):
            Path(name).write_text(content, "utf-8")
        elif name.endswith(".jsonl"):
            self.write(name, "\n".join(map(json.dumps, content.to_dict("records"))))
        else:
            content.to_csv(name, index=False)


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)


@pytest.fixture
def short_fits(monkeypatch):
    """Have ``evaluate`` and ``fit --best`` train small models, briefly."""
    predictor = partial(quick, LinkPredictor, embedding="drop", n_repeats=1)
    monkeypatch.setattr(_evaluate, "LinkPredictor", predictor)
    for name in ("IPDSEmbedding", "SIPSEmbedding"):
        monkeypatch.setattr(_evaluate, name, lambda *_, **p: quick(max_iter=1, **p))
