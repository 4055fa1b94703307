"""Every race: its work, its sides and its target. Naming a side imports nothing."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from experiments.races.options import Options
from linkcore.errors import InputError

GOAL_AUC = 0.905
GOAL_SEED = 1
"""The first split on which the PyG model reaches the goal."""

_HERE = __package__
_SCALE_VERBS = ("fit", "add", "recommend")
_VERBS = {
    "fit": False,
    "recommend": True,
    "score": True,
    "embed": True,
    "add": False,
    "evaluate": False,
}
"""Whether each only asks, and so may warm up first."""
_VERB_SIZES = (1_000, 25_000)
_INTERFACES = {"command": "commands:verb", "Python": "ours.verbs:verb"}
_GRAPH_MODELS = {"gcn": "GCN", "graphsage": "GraphSAGE", "gat": "GAT", "gae": "GAE", "vgae": "VGAE"}


@dataclasses.dataclass(frozen=True)
class Side:
    name: str
    builder: str
    """`module:function`, from (course, **the race's arguments) to an `Entrant`."""
    target: float | None = None
    """How many times as fast as this rival we aim to be."""
    environment: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Race:
    name: str
    title: str
    unit: str
    sides: tuple[Side, ...]
    """Ours, then its rivals."""
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)
    prepare: str = ""
    """A function like a builder, run first in a process of its own, that fills the folder."""
    warms_up: bool = True
    """Whether the first run is set apart. Where each run is a new process, it is not."""
    long: bool = False
    """Runs once, with no timeout, and only when asked for."""


def _duel(ours: str, peer: str, theirs: str, target: float | None) -> tuple[Side, Side]:
    return Side("coldlink", f"{_HERE}.ours.{ours}"), Side(peer, f"{_HERE}.peers.{theirs}", target)


def races(options: Options) -> Iterator[Race]:
    for dataset in ("cora", "pubmed"):
        for model, called in _GRAPH_MODELS.items():
            yield Race(
                f"graph/{dataset}/{model}",
                f"{called} epoch, {dataset}",
                "epoch",
                _duel("graphs:epochs", "PyG", "graphs:epochs", 2),
                {"model": model, "dataset": dataset},
            )
    yield Race(
        "warmer",
        "Warmer-GNN step, cora",
        "step",
        _duel("warmer:steps", "PyTorch", "warmer:steps", 2),
        {"dataset": "cora"},
    )
    for method, target in (("smoothing", 2), ("warmer", None)):
        yield Race(
            f"process/{method}",
            f"Whole process to AUC {GOAL_AUC}, {method}",
            "process",
            (
                Side("coldlink", f"{_HERE}.commands:our_process"),
                Side("PyG", f"{_HERE}.commands:their_process", target),
            ),
            {"method": method},
            warms_up=False,
        )
    tuning = "mat:tuning", "PyTorch", "mat:training_steps"
    yield Race("mat/tuning", "MAT fine-tuning", "pair", _duel(*tuning, 2))
    yield Race(
        "mat/alike",
        "MAT fine-tuning, like for like",
        "pair",
        _duel(*tuning, None),
        {"repeats": False},
    )
    yield Race(
        "mat/frozen",
        "MAT frozen, 3 epochs and cache",
        "training",
        _duel("mat:frozen", "PyTorch", "mat:training_steps", 5),
    )
    yield Race(
        "mat/scoring",
        "MAT scoring 100 candidates",
        "query",
        _duel("mat:scoring", "PyTorch", "mat:scoring", 10),
    )
    yield Race(
        "vfc",
        f"VFC epoch, {options.vfc_ids:,} ids",
        "epoch",
        _duel("vfc:epoch", "PyTorch", "vfc:steps", 30),
    )
    two = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    yield Race(
        "modes",
        "GCN epoch under pmap, cora",
        "epoch",
        (
            Side("pmap", f"{_HERE}.ours.modes:pmapped"),
            Side("eager", f"{_HERE}.ours.modes:eager"),
            Side("jit", f"{_HERE}.ours.modes:jitted"),
            Side("pmap, 2 simulated devices", f"{_HERE}.ours.modes:pmapped", environment=two),
        ),
    )
    yield Race(
        "recommend",
        f"One recommend, {options.documents:,} documents",
        "query",
        (
            *_duel("recommend:queries", "scikit-learn", "neighbours:brute_force", 2),
            Side("inverted index", f"{_HERE}.peers.neighbours:inverted_index"),
        ),
        prepare=f"{_HERE}.ours.recommend:save_model",
    )
    for size in options.scales:
        for verb in _SCALE_VERBS:
            yield _timing(f"scale/{size}/{verb}", size, verb, "command", warms_up=False)
    for size, interface in itertools.product(_VERB_SIZES, _INTERFACES):
        for verb, asks in _VERBS.items():
            yield _timing(f"verbs/{size}/{interface.lower()}/{verb}", size, verb, interface, asks)


def _timing(name: str, size: int, verb: str, interface: str, warms_up: bool) -> Race:
    return Race(
        name,
        f"{verb}, {size:,} documents",
        "run",
        (Side(interface, f"{_HERE}.{_INTERFACES[interface]}"),),
        {"size": size, "verb": verb},
        prepare=f"{_HERE}.generated:write_tables" if verb == "fit" else "",
        warms_up=warms_up,
        long=True,
    )


def chosen(options: Options) -> list[Race]:
    """Those that `--races` names, whole or up to a slash, in the catalogue's order."""
    every, names = list(races(options)), set()
    for word in (word.strip().strip("/") for word in options.races.split(",")):
        found = {
            race.name
            for race in every
            if f"{race.name}/".startswith(f"{word}/") or (word == "default" and not race.long)
        }
        if not found and word != "none":
            raise InputError(f"unknown race {word!r}; --list names them")
        names |= found
    return [race for race in every if race.name in names]
