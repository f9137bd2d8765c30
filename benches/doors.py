"""Every job kind through the command, HTTP and the browser, on real data and on simulated data of awkward shapes."""

import json
import time
from pathlib import Path

from common import COTERIE, ROOT, Bench, Word, data_set, execute, print_table, serve, times

# Cells, genes, counts in a cell, and types.
SHAPES = {
    "Wide and dense": (400, 50_000, 500_000, 3),
    "Tall and sparse": (200_000, 500, 60, 6),
    "50 classes": (10_000, 8_000, 1_500, 50),
    "30 types, `by`": (15_000, 8_000, 1_500, 30),
}


def simulated(bench: Bench, title: str) -> Path:
    folder = bench.peers / "simulated" / "-".join(map(str, SHAPES[title]))
    if not (folder / "features.tsv.gz").exists():
        execute(bench.peers / "py/bin/python", "-B", ROOT / "benches/simulate.py", *SHAPES[title], folder)
    return folder


def doors(bench: Bench) -> None:
    real = {"Engel, 203 cells": data_set("engel2016"), "PBMC 3k": data_set("pbmc3k")}
    rows: list[list[Word]] = []
    with serve(bench.scratch / "data") as server:
        for title, data in (real | {title: simulated(bench, title) for title in SHAPES}).items():
            question = {"label": "condition", "by": "label"} if "`by`" in title else {"label": "label"}
            reading = execute(COTERIE, "inspect", data, "--cells", data / "cells.csv").wall
            files = [*(f"matrix=@{file}" for file in data.glob("*.gz")), f"cells=@{data}/cells.csv"]
            for kind in ["predict", "markers", "panel", "group", "cluster", "apply"]:
                given = question if kind in ("predict", "markers", "panel") else {}
                flags = [f"--{name}={value}" for name, value in given.items()]
                fields = [f"{name}={value}" for name, value in given.items()]
                if kind == "apply":
                    flags, fields = [f"--model={bench.scratch}/model.json"], [f"model=@{bench.scratch}/model.json"]
                job = bench.run(kind, data, *flags, repeats=3 if title in real else 1)
                if kind == "predict":
                    (job.folder / "model.json").rename(bench.scratch / "model.json")
                started = time.perf_counter()
                ended = server.form("/v1/jobs?wait=600", f"kind={kind}", *fields, *files)
                by_http = time.perf_counter() - started
                if ended["status"] != "succeeded":
                    raise RuntimeError(ended)
                (shown,) = json.loads(execute("node", ROOT / "benches/show.js", job.folder / "report.html").output)
                clocks = [reading, job.wall, job.process.wall, by_http, shown]
                rows.append([title if kind == "predict" else "", f"`{kind}`", *clocks, job.process.peak_mb])
    print_table("doors", ["Data", "Job", "Reading", "Analysis", "Command", "HTTP", "Report shown", "Peak MB"], rows)


def shapes(bench: Bench) -> None:
    rows: list[list[Word]] = []
    for title in SHAPES:
        data = simulated(bench, title)
        peer = bench.python("graph_once", "scranpy", data_set("yan2013"), data)
        job = bench.run("cluster", data, "--truth", "label", "--embedding", "pca", repeats=3)
        aris = f"{peer['ari']:.2f}, {job.result['clusterings'][0]['ari']:.2f}"
        rows.append([title, peer["seconds"], job.wall, times(peer["seconds"] / job.wall), aris])
        peer = bench.peer("r", ROOT / "benches/glmnet_peer.R", data, "binomial", "condition")
        job = bench.run("predict", data, "--label", "condition", "--subject", "none", repeats=3)
        losses = f"{peer['loss']:.2f}, {job.result['models'][0]['performance']['deviance']:.2f}"
        rows[-1] += [peer["seconds"], job.wall, times(peer["seconds"] / job.wall), losses]
    header = ["Data", "scranpy", "`cluster`", "Speed-up", "ARI", "cv.glmnet", "`predict`", "Speed-up", "Deviance"]
    print_table("shapes", header, rows)


if __name__ == "__main__":
    Bench(__doc__).make(doors, shapes)
