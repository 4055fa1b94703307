import json
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "experiments" / "cold_start.py"


def test_it_trains_on_cora_and_sets_the_published_figures_alongside(script, tmp_path):
    done = script("--dataset=cora --models=gae,tfidf --epochs=1 --seed=3 --json=runs.json")
    assert done.returncode == 0, done.stderr
    gae, tfidf = json.loads((tmp_path / "runs.json").read_text())
    assert {"dataset", "model", "seed", "auc", "ap", "f1", "mrr", "r20", "train_s"} <= set(gae)
    assert (gae["dataset"], gae["model"], gae["seed"]) == ("cora", "gae", 3)
    assert gae["auc"] > 0.7 and 0.75 < tfidf["auc"] < 0.85
    (row,) = (line for line in done.stdout.splitlines() if line.startswith("gae"))
    assert f"{gae['auc']:.3f}" in row and row.endswith("0.78 / 0.72")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--dataset=dora", "dora"),
        ("--models=gae,best", "unknown method 'best'"),
        ("--models=all --p=-1", "p must be"),
        ("--models=tfidf --nomixup", "not of tfidf"),
        ("--seeds=0", "seeds must be"),
    ],
)
def test_a_mistake_gets_one_line(script, line, cause):
    done = script(line)
    assert done.returncode and not done.stdout
    (message,) = done.stderr.splitlines()
    assert cause in message
