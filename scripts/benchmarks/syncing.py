"""A first sync from an API on loopback, whose pages are ready in memory so that it costs little itself."""

import contextlib
import json
import multiprocessing
import random
import shutil
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from harness import Tarn, median, report

PAGE = 1000


def record(number: int, rng: random.Random) -> dict[str, object]:
    return {
        "id": number,
        "subject": " ".join(rng.choices(["printer", "login", "invoice", "slow", "refund", "cannot", "again"], k=6)),
        "status": rng.choice(["open", "pending", "solved"]),
        "amount": rng.randrange(100_000) / 100,
        "urgent": rng.random() < 0.1,
        "requester": {"id": rng.randrange(5000), "email": f"user{rng.randrange(5000)}@example.org"},
        "created_at": f"2025-{number % 12 + 1:02}-{number % 28 + 1:02}T10:{number % 60:02}:00Z",
        "updated_at": f"2026-{number % 12 + 1:02}-{number % 28 + 1:02}T{number % 24:02}:00:{number % 60:02}Z",
    }


@contextlib.contextmanager
def api(records: int) -> Iterator[str]:
    """Gives its address."""
    rng, count = random.Random(1), records // PAGE
    pages = [
        json.dumps({"data": [record(page * PAGE + at, rng) for at in range(PAGE)], "next": str(page + 1) if page + 1 < count else None}).encode()
        for page in range(count)
    ]

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            body = pages[int(parse_qs(urlsplit(self.path).query).get("after", ["0"])[0])]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            process.terminate()
            process.join()


def connect(tarn: Tarn, address: str) -> None:
    tarn.reset()
    fields = f"base_url={address} paths=tickets records=data key=id paging=token next=next page_param=after cursor=updated_at cursor_param=since"
    tarn.run("connect", "api", "--kind", "rest", *(f"--set={field}" for field in fields.split()))


def with_dlt(address: str, folder: Path) -> None:
    """With Parquet as its load format, which is its fastest for records."""
    import dlt
    from dlt.sources.rest_api import rest_api_source

    dlt.config["runtime.dlthub_telemetry"] = False
    paginator = {"type": "cursor", "cursor_path": "next", "cursor_param": "after"}
    endpoint = {"path": "tickets", "data_selector": "data", "paginator": paginator, "incremental": {"cursor_path": "updated_at", "start_param": "since"}}
    resource = {"name": "tickets", "primary_key": "id", "write_disposition": "merge", "endpoint": endpoint}
    pipeline = dlt.pipeline("bench", pipelines_dir=str(folder), destination=dlt.destinations.duckdb(str(folder / "dlt.duckdb")), dataset_name="api")
    pipeline.run(rest_api_source({"client": {"base_url": address}, "resources": [resource]}), loader_file_format="parquet")
    assert pipeline.last_trace.last_normalize_info.row_counts["tickets"] == 100_000


def sync(tarn: Tarn, folder: Path) -> None:
    figures = []
    for records in [100_000, 1_000_000]:
        with api(records) as address:
            seconds = median(lambda: tarn.run("sync", "api"), runs=3, before=lambda: connect(tarn, address))
            assert tarn.run("query", "SELECT count(*) FROM api.tickets", "--format", "csv").split()[-1] == str(records)
            connect(tarn, address)
            figures.append((seconds, tarn.peak_mib("sync", "api")))
            if records == 100_000:
                own = folder / "dlt"
                theirs = median(lambda: with_dlt(address, own), runs=3, before=lambda: (shutil.rmtree(own, ignore_errors=True), own.mkdir()))
                report("First sync of 100k API records", seconds, "dlt", theirs, floor=10, goal=20)
    (small_time, small_memory), (large_time, large_memory) = figures
    report("Peak memory, syncing 1M records", large_memory, "the limit", 300, floor=1, unit="MiB")
    report("Syncing ten times the records", large_time, "12x the time", 12 * small_time, floor=1)
    report("Peak memory at ten times the records", large_memory, "1.5x the memory", 1.5 * small_memory, floor=1, unit="MiB")
