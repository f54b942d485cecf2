import polars as pl
import pytest
from otoliths.helpers import FAST_OPTIONS
from threadpoolctl import threadpool_limits

from leadline import otoliths
from leadline.otoliths.simulation.scans import simulate_fish, write_scan


@pytest.fixture(scope="module", autouse=True)
def single_thread():
    """As in the commands. Multithreaded BLAS is very slow on a loaded machine."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def real_data_directory(data):
    return data / "otoliths"


@pytest.fixture(scope="session")
def training_table():
    """Simulated training fish, as a table of spectra."""
    return simulate_fish(400, years=(2021, 2022)).to_table().with_columns(instrument=pl.lit("Simulated 1"))


@pytest.fixture(scope="session")
def new_sample():
    return simulate_fish(300, seed=1, years=(2023,))


@pytest.fixture(scope="session")
def batch(new_sample):
    """New simulated fish, without their ages."""
    return new_sample.to_table().drop("age")


@pytest.fixture(scope="session")
def trained(training_table):
    return otoliths.train(training_table, repeats=1)


@pytest.fixture(scope="session")
def model(trained):
    return trained.model


@pytest.fixture(scope="session")
def ages(model, batch):
    return otoliths.predict(model, batch).table


@pytest.fixture(scope="session")
def fishnirs_predictions(real_data_directory):
    return pl.read_csv(real_data_directory / "ages" / "sablefish_2022_predictions.csv")


@pytest.fixture(scope="session")
def model_directory(training_table, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    otoliths.train(training_table.head(120), out=out, studies=True, holdout=10, **FAST_OPTIONS)
    return out


@pytest.fixture
def write_scans(tmp_path, new_sample):
    """A function that writes simulated scans with the given names, and returns their directory."""

    def write_files(*names):
        for i, name in enumerate(names):
            (tmp_path / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
            write_scan(tmp_path / "scans" / name, new_sample.spectra[i])
        return tmp_path / "scans"

    return write_files
