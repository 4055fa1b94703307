import numpy as np
import pytest

from experiments.races import catalogue, generated, referee
from experiments.races.catalogue import Race, Side
from experiments.races.entrant import Course
from experiments.races.options import Options
from linkcore.errors import InputError

SIDES = """
import os, time
from experiments.races.entrant import Entrant

def noting(course, letter, answer, **more):
    def work():
        with (course.folder / "turns").open("a") as turns:
            turns.write(letter)
    return Entrant(work, answers=lambda: {"loss": answer}, **more)

def ours(course): return noting(course, "a", 2.0, brief={"loss": 2.0})
def faithful(course): return noting(course, "b", course.brief["loss"])
def wrong(course): return noting(course, "c", 2.1)
def broken(course): raise ValueError("no such\\nlayer")
def dying(course): os._exit(1)
def stuck(course): return Entrant(lambda: time.sleep(600))
"""


@pytest.fixture
def race(tmp_path, monkeypatch):
    (tmp_path / "toy_sides.py").write_text(SIDES)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def run(*rivals, **options):
        sides = tuple(Side(name, f"toy_sides:{name}") for name in ("ours", *rivals))
        return referee.run(Race("toy", "Toy", "step", sides), Course(Options(**options), tmp_path))

    return run


def test_the_sides_take_turns_and_a_wrong_answer_is_caught(race, tmp_path):
    result = race("faithful", "wrong", seconds=0)
    assert (tmp_path / "turns").read_text() == "abc" * 4
    ours, faithful, wrong = result["sides"]
    assert len(ours["runs_s"]) == 3 and ours["peak_bytes"] > 1e6
    assert faithful["difference"] == 0 and wrong["difference"] == pytest.approx(0.05)
    assert not referee.is_sound(result)


@pytest.mark.parametrize(
    ("rival", "cause"),
    [("broken", "broken: ValueError: no such layer"), ("dying", "dying: its process died")],
)
def test_a_failing_side_is_named(race, rival, cause):
    assert cause in race(rival)["error"]


def test_a_race_that_hangs_is_given_up(race):
    assert "out of time" in race("stuck", timeout=1)["error"]


def test_figures_are_for_one_unit_and_set_the_first_run_apart():
    assert referee.figures(10, (7, 9), [(2, 4), (1, 3), (6, 5)]) == {
        "median_s": 0.2,
        "runs_s": [0.2, 0.1, 0.6],
        "cpu_s": 0.4,
        "compile_s": 5,
    }


@pytest.mark.parametrize("theirs", [{}, {"x": [1, np.nan]}, {"x": [1, 2, 3]}, {"x": [1, 2.01]}])
def test_answers_that_cannot_be_compared_never_agree(theirs):
    assert referee.difference({"x": [1, 2]}, theirs) > referee.TOLERANCE


def test_races_are_chosen_by_whole_parts_of_their_names():
    def names(races):
        return [race.name for race in catalogue.chosen(Options(races=races))]

    assert names("vfc, graph/cora/gae") == ["graph/cora/gae", "vfc"]
    assert names("scale/10000") == [f"scale/10000/{verb}" for verb in ("fit", "add", "recommend")]
    assert len(names("graph")) == 10 and not set(names("default")) & set(names("scale"))
    with pytest.raises(InputError, match="unknown race 'gra'"):
        names("gra")


def test_a_generated_corpus_has_zipf_words_and_hubs():
    corpus = generated.corpus(1000)
    counts = corpus.documents.keywords.counts
    assert 95 < counts.sum() / 1000 < 105 and 4 < len(corpus.links) / 1000 <= 5
    falling = -np.sort(-counts.sum(0))
    assert 3 < falling[9] / falling[99] < 20
    assert corpus.degrees.max() > 20 * np.median(corpus.degrees)
