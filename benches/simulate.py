"""A 10x folder of simulated counts in any shape: simulate.py CELLS GENES DEPTH TYPES OUT_FOLDER

Each type raises 1% of the genes, and 20 programs move genes together within the types. Six of 12 donors are treated,
which raises 0.5% of the genes in every other type.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

PROGRAMS, DONORS, BLOCK = 20, 12, 1000
cells, genes, depth, types = map(int, sys.argv[1:5])
out, random = Path(sys.argv[5]), np.random.default_rng(1)


def effects(count: int, share: float, size: float) -> np.ndarray:
    return np.asarray((random.random((count, genes)) < share) * random.exponential(size, (count, genes)).clip(0, 4))


level = random.normal(0, 1.5, genes)
of_type, of_program, of_treatment = effects(types, 0.01, 1.5), effects(PROGRAMS, 0.01, 0.4), effects(1, 0.005, 0.7)
of_donor, commonness = random.normal(0, 0.1, (DONORS, genes)), random.gamma(4, size=types)
kind, donor = random.choice(types, cells, p=commonness / commonness.sum()), random.integers(DONORS, size=cells)


def block(rows: slice) -> sp.csr_matrix:
    responds, count = donor[rows] % 2 * (kind[rows] % 2 == 0), len(kind[rows])
    logs = level + of_type[kind[rows]] + of_donor[donor[rows]] + responds[:, None] * of_treatment
    rates = np.exp(logs + random.normal(size=(count, PROGRAMS)) @ of_program)
    rates *= depth * random.lognormal(0, 0.3, (count, 1)) / rates.sum(1, keepdims=True)
    return sp.csr_matrix(random.poisson(rates * random.gamma(3, 1 / 3, rates.shape)).astype(np.int32))


out.mkdir(parents=True, exist_ok=True)
with gzip.open(out / "matrix.mtx.gz", "wb", compresslevel=1) as file:
    scipy.io.mmwrite(file, sp.vstack([block(slice(start, start + BLOCK)) for start in range(0, cells, BLOCK)]).T)
table = pd.DataFrame({"cell": [f"cell{cell}" for cell in range(cells)], "label": [f"type{own}" for own in kind]})
table["donor"], table["condition"] = [f"donor{own}" for own in donor], np.where(donor % 2, "treated", "control")
table.to_csv(out / "cells.csv", index=False)
table.cell.to_csv(out / "barcodes.tsv.gz", index=False, header=False)
names = [f"GENE{gene}" for gene in range(genes)]
pd.DataFrame({"id": names, "symbol": names}).to_csv(out / "features.tsv.gz", sep="\t", index=False, header=False)
