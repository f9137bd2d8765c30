"""`apply` beside CellTypist, and `panel` beside Wilcoxon markers and NS-Forest."""

from collections.abc import Iterable
from pathlib import Path

from common import Bench, Word, data_set, figure, print_table, read_rows, times

BLOOD = ["pbmc3k", "zheng2017"]
LINEAGES = {"Mono": "monocyte", "NK": "NK", "B": "B", " T": "T"}


def write_labels(path: Path, labels: Iterable[tuple[str, str]]) -> Path:
    path.write_text("cell,label\n" + "".join(f"{cell},{label}\n" for cell, label in labels))
    return path


def labels_of(name: str) -> list[tuple[str, str]]:
    return [(row["cell"], row["label"]) for row in read_rows(data_set(name) / "cells.csv")]


def transfer(bench: Bench) -> None:
    tables = {}
    for name in BLOOD:
        lineages = [(cell, own) for cell, label in labels_of(name) for word, own in LINEAGES.items() if word in label]
        tables[name] = write_labels(bench.scratch / f"{name}.csv", lineages)
    rows: list[list[Word]] = []
    for old, new in [BLOOD, BLOOD[::-1]]:
        peer = bench.python("typist", data_set(old), tables[old], data_set(new), tables[new], environment="panels")
        trained = bench.run("predict", data_set(old), "--label", "label", cells=tables[old])
        flags: list[Word] = ["--model", trained.folder / "model.json", "--label", "label"]
        applied = bench.run("apply", data_set(new), *flags, cells=tables[new])
        figures = [*peer.values(), [trained.wall, applied.wall, applied.result["performance"]["accuracy"]]]
        train, apply, accuracy = zip(*figures, strict=True)
        clocks = [
            cell for own in (train, apply) for cell in (", ".join(map(figure, own)), times(min(own[:2]) / own[2]))
        ]
        rows.append([f"{old} to {new}", ", ".join(f"{own:.3f}" for own in accuracy), *clocks])
    header = ["CellTypist, its SGD, Coterie", "Accuracy", "Training", "Speed-up", "Applying", "Speed-up"]
    print_table("transfer", header, rows)


def panels(bench: Bench) -> None:
    rows: list[list[Word]] = []
    for name in BLOOD:
        data, labels, sizes = data_set(name), labels_of(name), [10, 20, 50]
        train = write_labels(bench.scratch / "train.csv", (own for place, own in enumerate(labels) if place % 3))
        test = write_labels(bench.scratch / "test.csv", labels[::3])
        jobs = [bench.run("panel", data, "--label", "label", "--size", size, cells=train, repeats=1) for size in sizes]
        scores = bench.python("panels", data, train, test, *(job.folder / "panel.csv" for job in jobs))
        forest = bench.python("forest", data, train, environment="panels")
        for size, job, (ours, theirs) in zip(sizes, jobs, scores, strict=True):
            rows.append([name, size, theirs, ours, forest, job.wall, times(forest / job.wall)])
    print_table("panels", ["Set", "Genes", "Wilcoxon", "`panel`", "NS-Forest (s)", "`panel` (s)", "Speed-up"], rows)


if __name__ == "__main__":
    Bench(__doc__).make(transfer, panels)
