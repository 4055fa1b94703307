"""Races in which each run is a whole process, from its imports to its exit."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from experiments.races.catalogue import GOAL_AUC
from experiments.races.entrant import Course, Entrant

_FLAGS = {
    "fit": "--nodes=nodes.csv --links=links.csv --out=model",
    "add": "--model=model --nodes=more_nodes.csv --links=more_links.csv",
    "recommend": "--model=model --new=new.csv --out=found.csv",
    "score": "--model=model --new=more_nodes.csv --pairs=more_links.csv --out=scores.csv",
    "embed": "--model=model --new=more_nodes.csv --out=vectors.csv",
    "evaluate": "--nodes=nodes.csv --links=links.csv --seeds=1",
}


def _run(arguments: list[str], folder: Path) -> str:
    """What a Python module prints, with the compilation cache in the folder."""
    cache = {"JAX_ENABLE_COMPILATION_CACHE": "true", "JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        cwd=folder,
        env=os.environ | cache,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(f"{arguments[0]} ended with status {done.returncode}: {last}")
    return done.stdout


def our_process(course: Course, method: str) -> Entrant:
    return _until_goal(course, "experiments.races.ours.quickest", method)


def their_process(course: Course) -> Entrant:
    return _until_goal(course, "experiments.races.peers.tuned_sage")


def _until_goal(course: Course, *arguments: str) -> Entrant:
    reached = []

    def work() -> None:
        with tempfile.TemporaryDirectory(dir=course.folder) as empty:
            reached.append(float(_run([*arguments], Path(empty))))
        if reached[-1] < GOAL_AUC:
            raise RuntimeError(f"reached only AUC {reached[-1]:.3f}")

    return Entrant(work, remark=lambda _: f"AUC {min(reached):.3f}")


def verb(course: Course, size: int, verb: str) -> Entrant:
    folder = course.folder / str(size)
    if not folder.is_dir():
        raise RuntimeError(f"{verb} needs the model that fit makes; run all races of size {size}")
    return Entrant(lambda: _run(["coldlink", verb, *_FLAGS[verb].split()], folder))
