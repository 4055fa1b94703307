import json
from pathlib import Path

import pytest

from tests.tiny_bert import write_tiny_bert

SCRIPT = Path(__file__).resolve().parents[2] / "experiments" / "pair_classification.py"


def test_it_prints_the_tables_without_the_competitions_files(script, tmp_path):
    write_tiny_bert(tmp_path / "bert")
    done = script("--encoder=bert --models=vfc_plain,vfc,tfidf,cosine --width=8 --json=rows.json")
    assert done.returncode == 0, done.stderr
    assert all(f"Table {number}:" in done.stdout for number in ("II", "III", "IV", "V"))
    rows = {row["model"]: row for row in json.loads((tmp_path / "rows.json").read_text())}
    assert list(rows) == ["vfc_plain", "vfc", "tfidf", "cosine"]
    assert rows["tfidf"]["auc"] > 0.7 and rows["vfc"]["auc"] != rows["vfc_plain"]["auc"]
    assert f"{rows['vfc']['private']:.4f}" in done.stdout


@pytest.mark.parametrize(
    ("line", "word"), [("--models=bert", "bert"), ("--nodes=a.csv", "--links"), ("--ids", "ids")]
)
def test_a_bad_flag_gets_one_line(script, line, word):
    done = script(line)
    assert done.returncode and word in done.stderr and len(done.stderr.splitlines()) == 1
