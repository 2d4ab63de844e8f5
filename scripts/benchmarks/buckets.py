"""Queries on files in a real MinIO on loopback."""

import json
import shutil
import subprocess
from pathlib import Path

import duckdb
import harness
from databases import server
from harness import ROOT, Tarn, median, report, seconds
from serving import digits

SELECTIVE = "SELECT sum(l_extendedprice) FROM lineitem WHERE l_orderkey BETWEEN 3000000 AND 3001000"


def send(port: str, path: str, *options: object) -> None:
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", "tarn:test-password", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    subprocess.run(["curl", "-sSf", *signed, "-X", "PUT", *map(str, options), f"http://127.0.0.1:{port}/{path}"], check=True)


def connect(tarn: Tarn, port: str) -> None:
    send(port, "bench")
    fields = [f"endpoint=http://127.0.0.1:{port}", "bucket=bench", "access_key_id=tarn", "secret_access_key=test-password"]
    tarn.run("connect", "lake", "--kind", "s3", *(f"--set={field}" for field in fields))


def cached_bytes(tarn: Tarn) -> int:
    """All that is fetched is kept, so this is at least what was fetched."""
    return sum(path.stat().st_blocks * 512 for path in (tarn.data / "cache").iterdir())


def bucket(tarn: Tarn, _: Path) -> None:
    queries, files, on_disk = json.loads((ROOT / "tpch.json").read_text()), harness.tpch(1, "parquet"), duckdb.connect()
    with server("minio") as port:
        connect(tarn, port)
        for path in files.iterdir():
            send(port, f"bench/tpch/{path.name}", "-T", path)
            on_disk.execute(f"CREATE VIEW {path.stem} AS FROM '{path}'")
        tarn.run("crawl", "lake")
        shutil.rmtree(tarn.data / "cache")
        tarn.run("query", "--connection", "lake", SELECTIVE)
        size = (files / "lineitem.parquet").stat().st_size
        report("Fetched by a selective query", cached_bytes(tarn) / 1024, "2% of the file", size / 50 / 1024, floor=1, unit="KiB")
        with tarn.serve() as serving:

            def run_all() -> list[bytes]:
                return [serving.request("/api/v1/query", {"sql": sql, "connection": "lake", "limit": 100_000}) for sql in queries]

            first = seconds(run_all)
            run_all()
            tarn.settle(serving)
            for number, (sql, answer) in enumerate(zip(queries, run_all()), 1):
                assert digits(json.loads(answer)["rows"]) == digits(on_disk.sql(sql).fetchall()), f"query {number} differs"
            ours = median(run_all)
    theirs = median(lambda: [on_disk.execute(sql).fetchall() for sql in queries])
    report("TPC-H SF1 from MinIO, first run", first, "DuckDB on the same files on disk", theirs)
    report("TPC-H SF1 from MinIO, once cached", ours, "DuckDB on the same files on disk", theirs, floor=0.77)
