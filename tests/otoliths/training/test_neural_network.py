import subprocess
import sys

import pytest
from polars.testing import assert_frame_equal

from leadline import SettingError, otoliths
from leadline.otoliths.training import neural_network

SMALL_NETWORK_OPTIONS = {"wavenumbers": (4992, 4168), "folds": 3, "repeats": 1, "rounds": 2, "epochs": 60, "jobs": 1}
SMALL_NETWORK_OPTIONS |= {"fcnn_inputs": "standardised"}  # on the published scale, a net needs thousands of epochs


@pytest.fixture(scope="module")
def network_run(training_table, tmp_path_factory):
    out = tmp_path_factory.mktemp("nets") / "model"
    return out, otoliths.train(
        training_table.head(144).drop("year", "id"), model="fcnn", out=out, **SMALL_NETWORK_OPTIONS
    )


def test_train_fcnn_has_published_layers_and_skill(network_run):
    directory, trained = network_run
    for member in trained.model.members:
        network = member.learners["fcnn"]
        input_count = network.point_mask.sum() + 5
        assert network.first.shape == (input_count, input_count + 1)
        assert network.second.shape == (input_count + 1, input_count // 2)
    assert trained.summary["skilful"]
    assert trained.summary["spectra"]["chosen_by_nets"]
    assert list(directory.parent.iterdir()) == [directory]


def test_train_after_interruption_resumes_from_checkpoints(training_table, network_run, tmp_path, monkeypatch):
    fit, batch_sizes = neural_network._fit_batch, []

    def count_and_fit_batch(batch, rounds, epochs):
        if len(batch_sizes) == stop_after:
            raise KeyboardInterrupt
        batch_sizes.append(len(batch))
        return fit(batch, rounds, epochs)

    monkeypatch.setattr(neural_network, "_fit_batch", count_and_fit_batch)
    monkeypatch.setattr(neural_network, "_NETWORKS_PER_CPU_BATCH", 1)
    table, out, stop_after = training_table.head(144).drop("year", "id"), tmp_path / "model", 2
    with pytest.raises(KeyboardInterrupt):
        otoliths.train(table, model="fcnn", out=out, **SMALL_NETWORK_OPTIONS)
    assert [path.name for path in tmp_path.iterdir()] == ["model.resume"]
    stop_after = None
    resumed = otoliths.train(table, model="fcnn", out=out, **SMALL_NETWORK_OPTIONS)
    assert batch_sizes == [1, 1, 1]
    assert_frame_equal(resumed.table, otoliths.train(table, model="fcnn", **SMALL_NETWORK_OPTIONS).table)


def test_train_with_fcnn_blends_three_learners(training_table):
    options = SMALL_NETWORK_OPTIONS | {"epochs": 5, "spectra": False}
    summary = otoliths.train(training_table.head(60).drop("year", "id"), with_fcnn=True, **options).summary
    assert list(summary["weights"]) == list(summary["models"]) == ["gp", "pls", "fcnn"]
    assert summary["weights"]["fcnn"] < 0.3


def test_predict_stored_network_needs_neither_jax_nor_sklearn(network_run, batch, tmp_path):
    batch.head(5).write_parquet(tmp_path / "new.parquet")
    blocked = "import sys; sys.modules.update(jax=None, optax=None, sklearn=None, matplotlib=None)"
    code = (
        f"{blocked}; from leadline import otoliths; print(otoliths.predict(*sys.argv[1:]).table['estimate'].to_list())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, network_run[0], tmp_path / "new.parquet"], text=True)
    assert printed.strip() == str(otoliths.predict(network_run[1].model, batch.head(5)).table["estimate"].to_list())


def test_train_without_jax_raises_with_install_command(training_table, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(SettingError, match=r"\.\[nn\]"):
        otoliths.train(training_table, model="fcnn")
