"""Prep flows beside the same SQL by hand, and a dashboard opened twice."""

import json
import statistics
from pathlib import Path

import duckdb
import harness
from harness import Server, Tarn, median, report, seconds

JOIN = """
[[steps]]
type = "join"
table = "orders"
how = "inner"
on = [{ left = "l_orderkey", right = "o_orderkey" }]
[[steps]]
type = "filter"
conditions = [{ column = "l_shipdate", operator = "at_least", value = "1994-01-01" }]
[[steps]]
type = "calc"
name = "net"
expression = "l_extendedprice * (1 - l_discount)"
"""
TOTALS = """
[[steps]]
type = "aggregate"
group_by = ["o_custkey", "l_shipmode"]
measures = [{ name = "net", function = "sum", column = "net" }, { name = "n", function = "count_rows" }]
"""
JOINED = "SELECT *, l_extendedprice * (1 - l_discount) AS net FROM lineitem JOIN orders ON l_orderkey = o_orderkey WHERE l_shipdate >= '1994-01-01'"
FLOWS = {
    "totals": ("A flow over TPC-H SF1: join, filter, aggregate", JOIN + TOTALS, f"SELECT o_custkey, l_shipmode, sum(net) AS net, count(*) AS n FROM ({JOINED}) GROUP BY ALL"),
    "joined": ("The same without the aggregate, 4M rows", JOIN, JOINED),
}
DIMENSIONS = ["l_shipmode", "l_returnflag", "l_shipinstruct", "date_trunc('month', l_shipdate)"]
MEASURES = ["sum(l_extendedprice)", "avg(l_discount)", "count(DISTINCT l_suppkey)"]


def flow(tarn: Tarn, folder: Path) -> None:
    peer = duckdb.connect()
    for table in ["lineitem", "orders"]:
        tarn.run("import", harness.tpch(1, "csv") / f"{table}.csv")
        peer.execute(f"CREATE VIEW {table} AS FROM '{harness.tpch(1, 'parquet') / table}.parquet'")
    for name, (work, steps, sql) in FLOWS.items():
        (path := folder / "flow.toml").write_text(f'kind = "flow"\nname = "{name}"\nbase = "lineitem"\n{steps}')
        tarn.run("apply", path)
        ours, theirs = median(lambda: tarn.run("run", name), 3), median(lambda: peer.execute(f"COPY ({sql}) TO '{folder / 'peer.parquet'}'"), 3)
        totals = "SELECT count(*), sum(net)::VARCHAR FROM "
        assert json.loads(tarn.run("query", totals + name, "--format", "json"))["rows"] == [list(peer.sql(f"{totals} '{folder / 'peer.parquet'}'").fetchall()[0])]
        report(work, ours, "DuckDB, from and to Parquet", theirs, floor=0.83)


def dashboard(tarn: Tarn, folder: Path) -> None:
    tarn.run("import", harness.tpch(1, "csv") / "lineitem.csv")
    charts = [f"SELECT {by}, {measure} FROM result GROUP BY 1" for by in DIMENSIONS for measure in MEASURES]
    since = {"name": "since", "type": "date"}
    workflow = {"name": "w", "parameters": [since], "queries": [{"name": "q", "sql": "FROM lineitem WHERE l_shipdate >= {{since}}"}]}
    widgets = [{"id": str(at), "x": 0, "y": at, "width": 1, "height": 1, "source": {"type": "workflow", "workflow": "w", "query": "q"}} for at in range(len(charts))]

    def show(server: Server, day: int) -> None:
        for widget, sql in zip(widgets, charts):
            request = {"dashboard": 2, "widget": widget["id"], "filters": {"since": f"1991-01-{day:02}"}}
            server.request("/api/v1/widgets/open", request)
            server.request("/api/v1/widgets/query", {"request": request, "sql": sql})

    with tarn.serve() as server:
        server.request("/api/v1/workflows", {"definition": workflow})
        server.request("/api/v1/workflows/1/publications", {"revision": 1})
        server.request("/api/v1/dashboards", {"definition": {"name": "d", "filters": [since], "widgets": widgets}})
        tarn.settle(server)
        first, second = (statistics.median(seconds(lambda: show(server, day)) for day in range(1, 6)) for _ in range(2))
    report("12 widgets over 6M rows, opened again", second, "The first time", first, floor=10)
