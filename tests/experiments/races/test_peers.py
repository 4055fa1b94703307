"""Each peer network computes what ours does. Nothing here is timed."""

import pickle
import pkgutil

import jax
import pytest

from experiments.races import catalogue, referee
from experiments.races.entrant import Course
from experiments.races.options import Options
from tests.invented import topical
from tests.tiny_bert import write_tiny_bert

pytest.importorskip("torch")
pytest.importorskip("torch_geometric")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("races")
    bert = str(write_tiny_bert(folder / "bert", layers=1))
    options = Options(encoder=bert, mat_documents=100, vfc_ids=500, precision="float32")
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield Course(options, folder)
    jax.config.update("jax_disable_most_optimizations", before)


def entrants(name, course):
    (race,) = (race for race in catalogue.races(course.options) if race.name == name)
    ours, peer = (pkgutil.resolve_name(side.builder) for side in race.sides)
    ours = ours(course, **race.arguments)
    assert b"jax._src" not in pickle.dumps(ours.brief), "the peer's process would import JAX"
    return ours, peer(Course(course.options, course.folder, ours.brief))


@pytest.mark.parametrize(
    "name",
    [
        *(f"graph/cora/{model}" for model in ("graphsage", "gat", "vgae")),
        *("warmer", "mat/alike", "vfc"),
    ],
)
def test_a_peer_gives_our_answers_even_after_it_has_trained(name, course, monkeypatch):
    for module in ("graphs", "warmer"):
        monkeypatch.setattr(
            f"experiments.races.ours.{module}.load_dataset", lambda _: topical(64, directed=False)
        )
    ours, peer = entrants(name, course)
    peer.work()
    assert referee.difference(ours.answers(), peer.answers()) < referee.TOLERANCE
    if name == "mat/alike":
        texts = ours.brief["checked"]["tokens"].reshape(64, -1)
        assert len({tuple(text) for text in texts}) == 64
        assert ours.amount == peer.amount == 4 * 32
