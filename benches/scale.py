"""Every job kind and method on enlarged copies of PBMC 3k. Accuracy on them only compares a method with its peers."""

from common import ROOT, Bench, Job, Word, data_set, print_table, times

TWO = "Naive CD4 T,Memory CD4 T"
JOBS: dict[str, dict[str, Word]] = {
    "predict, 2 classes": {"kind": "predict", "label": "label", "classes": TWO},
    "predict, 9 classes": {"kind": "predict", "label": "label"},
    "markers": {"kind": "markers", "label": "label"},
    "group": {"kind": "group"},
    "panel": {"kind": "panel", "label": "label"},
    "cluster": {"kind": "cluster", "truth": "label"},
}


def run(bench: Bench, title: str, cells: int, *flags: Word) -> Job:
    parameters = dict(JOBS[title])
    kind = str(parameters.pop("kind"))
    words = [word for name, value in parameters.items() for word in (f"--{name}", value)]
    return bench.run(kind, bench.enlarged("pbmc3k", cells), *words, *flags, repeats=1)


def scale(bench: Bench) -> None:
    sizes = [10_000, 100_000]
    jobs = {title: [run(bench, title, cells) for cells in sizes] for title in JOBS}
    model = jobs["predict, 9 classes"][0].folder / "model.json"
    jobs["apply"] = [
        bench.run("apply", bench.enlarged("pbmc3k", cells), "--model", model, repeats=1) for cells in sizes
    ]
    rows: list[list[Word]] = []
    for title, (small, large) in jobs.items():
        peaks = (small.process.peak_mb, large.process.peak_mb)
        rows.append([title, small.wall, large.wall, times(large.wall / small.wall), large.process.wall, *peaks])
    header = ["10,000 cells", "100,000 cells", "Growth"]
    print_table("scale", ["Job", *header, "With files", "Peak MB, 10,000", "Peak MB, 100,000"], rows)
    small, large = (run(bench, "cluster", cells, "--method", "all", "--k", 9, "--embedding", "pca") for cells in sizes)
    rows = []
    for few, many in zip(small.result["clusterings"], large.result["clusterings"], strict=True):
        a, b = (job.seconds(f"clustering: {few['method']}") for job in (small, large))
        whole = (b + large.wall - large.seconds("clustering")) / (a + small.wall - small.seconds("clustering"))
        aris = (own["ari"] or "failed" for own in (few, many))
        rows.append([f"`{few['method']}`", a, b, times(b / a), times(whole), *aris])
    print_table("scale-methods", ["Method", *header, "With the PCA and markers", "ARI, 10,000", "ARI, 100,000"], rows)


def large_peers(bench: Bench) -> None:
    data, job = bench.enlarged("pbmc3k", 100_000), run(bench, "cluster", 100_000)
    rows: list[list[Word]] = []

    def compare(work: str, peer: str, theirs: float, ours: float, remark: str) -> None:
        rows.append([work, peer, theirs, ours, times(theirs / ours), remark])

    for name in ["scranpy", "scanpy"]:
        peer = bench.python("graph_once", name, data_set("yan2013"), data)
        remark = f"ARI {peer['ari']:.2f}, {job.result['clusterings'][0]['ari']:.2f}"
        compare("Default clustering", name, peer["seconds"], job.wall - job.seconds("umap"), remark)
    peer = bench.python("umap", job.folder / "scores.csv", job.folder / "cells.csv")
    remark = f"neighbours kept {peer['preserved'][1]:.2f}, {peer['preserved'][0]:.2f}"
    compare("Neighbours and UMAP", "umap-learn", peer["seconds"], job.seconds("neighbours", "umap"), remark)
    peer, job = (
        bench.peer("r", ROOT / "benches/glmnet_peer.R", data, "binomial", "label", TWO),
        run(bench, "predict, 2 classes", 100_000),
    )
    remark = f"deviance {peer['loss']:.3f}, {job.result['models'][0]['performance']['deviance']:.3f}"
    compare("Default `predict`", "one cv.glmnet", peer["seconds"], job.wall, remark)
    print_table("large-peers", ["Work", "Peer", "Peer (s)", "Coterie (s)", "Speed-up", "Peer, Coterie"], rows)


def million(bench: Bench) -> None:
    jobs = {title: run(bench, title, 1_000_000) for title in ["predict, 2 classes", "cluster"]}
    rows: list[list[Word]] = [
        [title, job.result["cells"], job.wall, job.process.wall, job.process.peak_mb] for title, job in jobs.items()
    ]
    print_table("million", ["Job", "Cells used", "Seconds", "With files", "Peak MB"], rows)


if __name__ == "__main__":
    Bench(__doc__).make(scale, large_peers, million)
