"""Which known type is it? The protocols on Sentinel in which every device has a class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from benchmarks.parts.datasets import FOLDS, SECOND_UNITS, Setup, sentinel
from benchmarks.parts.judging import judge, share, show, total, unknown_share
from benchmarks.parts.training import int8_model, recordings_of, train_run
from benchmarks.rewrite import readdress
from edge_runtime.arrays import Array, distinct, select
from edge_runtime.capture.reader import read_capture
from edge_runtime.classify import classify_captures
from edge_runtime.model.file import Model
from edge_runtime.model.scores import to_evidence
from edge_runtime.parsing.ids import format_mac
from edge_runtime.pipeline import Pipeline, Result
from edge_runtime.tokens.layout import Field, Kind
from toolchain.data.recordings import Recording
from toolchain.data.rows import concatenate
from toolchain.evaluation.captures import score_captures
from toolchain.evaluation.scores import Scores
from toolchain.export.export import export
from toolchain.labels.labels_file import read_id
from toolchain.labels.sources import LabelledCapture
from toolchain.run import Run
from toolchain.terminal import Cell

FIRST_PACKETS = 13


def _part(fold: int, *, test: bool) -> list[Setup]:
    return [setup for setup in sentinel() if (setup.fold == fold) == test]


@cache
def _fold_run(fold: int) -> Run:
    return train_run(recordings_of(_part(fold, test=False)))


@cache
def fold_model(fold: int, *, int8: bool = True) -> Model:
    return export(_fold_run(fold), int8=int8).model


def types() -> None:
    """26 types, five folds by capture: int8, float, and a random forest on the same input."""
    tests = [[setup.labelled() for setup in _part(fold, test=True)] for fold in range(FOLDS)]
    int8 = [score_captures(fold_model(fold), tests[fold]) for fold in range(FOLDS)]
    floats = [score_captures(fold_model(fold, int8=False), tests[fold]) for fold in range(FOLDS)]
    forests = [_forest(fold) for fold in range(FOLDS)]
    levels = "packets", "devices", "verdicts"
    rows: list[list[Cell]] = [
        [name, *(total(getattr(tally, level) for tally in tallies).macro_f1 for level in levels)]
        for name, tallies in {"int8": int8, "float": floats, "int8, folds 0 and 1": int8[:2]}.items()
    ]
    rows.append(["random forest", *(total(scores).macro_f1 for scores in zip(*forests, strict=True)), None])
    show("types: macro-F1", ["MODEL", "PACKETS", "BEST GUESS", "VERDICT"], rows)

    outcomes = [outcome for tally in int8 for outcome in tally.outcomes]
    wrong = Counter(
        (each.label, each.verdict.best_guess) for each in outcomes if each.verdict.best_guess != each.label
    )
    show(
        "types: wrong best guesses",
        ["TYPE", "TAKEN FOR", "CAPTURES"],
        [(*pair, n) for pair, n in wrong.most_common()],
    )
    packets = sum(tally.known.total for tally in int8)
    figures = {
        "captures that end unknown": unknown_share(outcomes),
        "captures with any alert": share(sum(bool(each.alerts) for each in outcomes), len(outcomes)),
        "packets under their threshold": share(
            round(sum(t.known.under_threshold.sum() for t in int8)), packets
        ),
        "packets flagged": share(round(sum(tally.known.flagged for tally in int8)), packets),
        "int8 file": f"{max(len(fold_model(fold).to_bytes()) for fold in range(FOLDS)) / 1000:.0f} KB",
    }
    show("types: false alarms and size", ["", ""], figures.items())


@cache
def _forest(fold: int) -> tuple[Scores, Scores]:
    """Score packets and best guesses with scikit-learn in place of the network."""
    run, tests = _fold_run(fold), _part(fold, test=True)

    def features(rows: Array) -> sparse.csr_matrix:
        reduced, place = run.input.reduce(rows)
        return sparse.csr_matrix(run.input.tensor(reduced, dtype="uint8"))[place]

    forest = RandomForestClassifier(100, random_state=0)
    forest.fit(features(run.learnt.rows)[run.learnt.row], run.learnt.label, run.learnt.weight)
    packets, guesses = [], []
    for setup in tests:
        samples = concatenate([recording.samples for recording in recordings_of([setup])])
        probabilities, truth = forest.predict_proba(features(samples.rows)), run.labels.index(setup.type26)
        packets.append(Scores.count(run.labels, [truth] * len(probabilities), probabilities.argmax(axis=1)))
        guess = to_evidence(probabilities[distinct(samples.key)[0]]).sum(axis=0).argmax()
        guesses.append(Scores.count(run.labels, [truth], [guess]))
    return total(packets), total(guesses)


def types27() -> None:
    """27 types, as IoTDevID has them, with and without the tokens of the sender's last message."""
    rows: list[list[Cell]] = []
    for name, prepare in {"int8": lambda each: each, "int8, each packet alone": _without_context}.items():
        scores = []
        for fold in range(FOLDS):
            model = int8_model([prepare(each) for each in recordings_of(_part(fold, test=False), types=27)])
            scores += [_score27(model, setup) for setup in _part(fold, test=True)]
        rows.append([name, *(total(level).macro_f1 for level in zip(*scores, strict=True))])
    show(
        "27 types: macro-F1",
        ["MODEL", "PACKETS WITHOUT ARP", "BEST GUESS", f"AFTER {FIRST_PACKETS} PACKETS"],
        rows,
    )


def _without_context(recording: Recording) -> Recording:
    """Tokens that training never sees stay out of the vocabulary, so the model ignores them."""
    rows = recording.samples.rows.copy()
    rows[:, [Field.LAST_LENGTH, Field.LAST_WORDS]] = 0
    return replace(recording, samples=replace(recording.samples, rows=rows))


def _score27(model: Model, setup: Setup) -> tuple[Scores, Scores, Scores]:
    results: list[Result] = []
    whole = Pipeline(model)
    classify_captures(whole, [setup.path], results.append)
    own = [result.traffic.packets.link.sender == setup.mac for result in results]
    guesses = [
        r.guess[mine & (r.traffic.tokens.kind != Kind.ARP)] for r, mine in zip(results, own, strict=True)
    ]
    numbers = np.concatenate([result.traffic.number[mine] for result, mine in zip(results, own, strict=True)])

    early, last = Pipeline(model), int(numbers[:FIRST_PACKETS][-1])
    for frames in read_capture(setup.path):
        if early.intake.packets <= last:
            early.feed(select(frames, slice(last + 1 - early.intake.packets)))

    def count(answers: Sequence[int] | Array) -> Scores:
        return Scores.count(model.labels, [model.labels.index(setup.type27)] * len(answers), answers)

    final, first = (
        model.labels.index(each.devices[setup.mac].verdict().best_guess or "") for each in (whole, early)
    )
    return count(np.concatenate(guesses)), count([final]), count([first])


def second_unit() -> None:
    """Train without the four second units, and test on their captures."""
    model = int8_model(recordings_of(setup for setup in sentinel() if setup.folder not in SECOND_UNITS))
    rows: list[list[Cell]] = []
    for unit in SECOND_UNITS:
        outcomes = [judge(model, setup.labelled()) for setup in sentinel() if setup.folder == unit]
        answers = Counter(f"{each.verdict.status} {each.verdict.best_guess}" for each in outcomes)
        right = sum(each.verdict.best_guess == each.label for each in outcomes)
        known = sum(each.verdict.label == each.label for each in outcomes)
        rows.append(
            [unit, len(outcomes), right, known, ", ".join(f"{n} {answer}" for answer, n in answers.items())]
        )
    show("second unit", ["UNIT", "CAPTURES", "RIGHT GUESS", "KNOWN AND RIGHT", "ANSWERS"], rows)


def addresses() -> None:
    """Every test capture again, with other MACs and IP addresses in headers, payloads and hostnames."""
    same_verdict = same_in_full = 0
    with TemporaryDirectory() as folder:
        copy = Path(folder, "readdressed.pcap")
        for seed, setup in enumerate(sentinel()):
            mac = read_id(readdress(setup.path, copy, seed=seed)[format_mac(setup.mac)], str(copy))
            before = judge(fold_model(setup.fold), setup.labelled()).verdict
            after = judge(fold_model(setup.fold), LabelledCapture(copy, {mac: setup.type26})).verdict
            same_verdict += (before.status, before.best_guess) == (after.status, after.best_guess)
            same_in_full += replace(after, id=before.id) == before
    figures = {"status and label": same_verdict, "confidence, novelty and flags too": same_in_full}
    show(
        "other addresses",
        ["THE SAME", "CAPTURES"],
        [(key, share(n, len(sentinel()))) for key, n in figures.items()],
    )
