"""skorch's own callbacks do what they do in skorch."""

import pickle

import numpy as np
import pytest
from graphs import block_features, blocks, quick
from numpy.testing import assert_array_equal
from skorch import callbacks as sk

EDGES = blocks(120)


def test_a_checkpoint_is_stored_and_resumed(tmp_path):
    class Rates(sk.Callback):
        seen = ()

        def on_batch_end(self, net, **kwargs):
            self.seen += (net.optimizer_.param_groups[0]["scale"],)

    checkpoint, rates = sk.Checkpoint(dirname=tmp_path, f_pickle="net.pkl"), Rates()
    first = quick(skorch_callbacks=[checkpoint], verbose=1).fit(EDGES)
    net = pickle.loads((tmp_path / "net.pkl").read_bytes())
    assert net.history[-1, "valid_loss"] == min(first.net_.history[:, "valid_loss"])
    resumed = quick(skorch_callbacks=[sk.LoadInitState(checkpoint), rates]).fit(EDGES)
    assert resumed.n_iter_ == len(net.history) + 12
    assert min(rates.seen) > 0
    assert resumed.loss_curve_[-1] < first.loss_curve_[0]


@pytest.mark.parametrize(
    "callback",
    [
        sk.EarlyStopping(patience=99),
        sk.LRScheduler("ReduceLROnPlateau", monitor="valid_loss"),
    ],
)
def test_a_monitored_loss_is_measured_in_every_epoch(callback):
    losses = quick(skorch_callbacks=[callback]).fit(EDGES).net_.history[:, "valid_loss"]
    assert len(set(losses)) == 12
    assert np.isfinite(losses).all()


def test_print_log_prints_and_changes_nothing(capsys):
    model = quick(skorch_callbacks=[sk.PrintLog()]).fit(EDGES)
    assert len(capsys.readouterr().out.splitlines()) == 2 + 12
    assert_array_equal(model.embedding_, quick().fit(EDGES).embedding_)
    assert np.isnan(model.net_.history[-1, "valid_loss"])


def test_a_frozen_network_stays_while_the_offsets_learn():
    def weights(max_iter):
        freezer = sk.Freezer("*network*")
        model = quick(
            node_features=block_features(120),
            skorch_callbacks=[freezer],
            max_iter=max_iter,
        )
        return model.fit(EDGES).net_.module_.state_dict()

    short, long = weights(2), weights(4)
    assert [name for name in short if not short[name].equal(long[name])] == [
        "encoders.0.offsets.table"
    ]
