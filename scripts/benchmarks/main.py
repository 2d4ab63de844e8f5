"""Runs the benchmarks named on the command line, or all of them."""

import sys

import buckets
import databases
import preparing
import serving
import storing
import syncing
from harness import Tarn, scratch

ALL = [storing.csv, storing.xlsx, databases.postgres, databases.mariadb, syncing.sync, storing.merge, serving.tpch, preparing.flow, preparing.dashboard, buckets.bucket, serving.queries, storing.export, serving.start, storing.scaling]
BY_NAME = {benchmark.__name__: benchmark for benchmark in ALL}

if unknown := set(sys.argv[1:]) - BY_NAME.keys():
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(BY_NAME)}.")

print("| Work | Tarn | Peer | Its figure | Ratio | Target |\n|---|---|---|---|---|---|")
for name in sys.argv[1:] or BY_NAME:
    with scratch() as folder:
        tarn = Tarn(folder)
        tarn.reset()
        BY_NAME[name](tarn, folder)
