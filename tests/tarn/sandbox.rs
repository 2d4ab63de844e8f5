//! What SQL may do, what it may not, and the limits that it runs under.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

const SALES: &str = "region,year,amount\nnorth,2023,10\nnorth,2024,20\nsouth,2024,5\n";
const ENDLESS: &str = "SELECT max(hash(range)) FROM range(1000000000000)";

pub fn wait_for_hot_copies(tarn: &Tarn, count: usize) -> Vec<std::path::PathBuf> {
    wait_for("hot copies", || Some(tarn.files("hot")).filter(|files| files.len() >= count))
}

#[test]
fn every_kind_of_query_runs() {
    let tarn = Tarn::new();
    let (_server, admin) = tarn.start();
    admin.import("shop.eu.sales", SALES);
    let cases = [
        ("SELECT sum(amount) FROM shop.eu.sales; -- all of it", json!([[35]])),
        ("/* a */ WITH s AS (FROM Shop.EU.\"Sales\") SELECT count(*) FROM s;;", json!([[3]])),
        ("FROM sales SELECT max(amount)", json!([[20]])),
        ("SELECT min(shop.eu.sales.amount) FROM shop.eu.sales", json!([[5]])),
        (
            "PIVOT sales ON year USING sum(amount) ORDER BY region",
            json!([["north", 10, 20], ["south", null, 5]]),
        ),
        ("WITH p AS (PIVOT sales ON region USING sum(amount)) SELECT sum(north) FROM p", json!([[30]])),
        ("UNPIVOT (SELECT 1 a, 2 b) ON a, b", json!([["a", 1], ["b", 2]])),
        ("SELECT column_name FROM (DESCRIBE shop.eu.sales)", json!([["region"], ["year"], ["amount"]])),
        ("SELECT max FROM (SUMMARIZE sales) WHERE column_name = 'amount'", json!([["20"]])),
        ("WITH sales AS (FROM sales WHERE amount > 10) SELECT count(*) FROM sales", json!([[1]])),
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT sum(i) FROM n",
            json!([[10]]),
        ),
        ("SELECT (current_date - INTERVAL '12 months')::DATE < today()", json!([[true]])),
        (
            "SELECT TIMESTAMPTZ '2024-07-01 12:00:00+00' AT TIME ZONE 'Europe/Berlin'",
            json!([["2024-07-01 14:00:00"]]),
        ),
        ("SELECT '{\"a\": [5]}'::JSON->>'$.a[0]', value FROM json_each('[7]')", json!([["5", "7"]])),
        ("SELECT 'DROP TABLE x; --' AS \"copy\", 1 AS update", json!([["DROP TABLE x; --", 1]])),
        ("SELECT table_name, count(*) FROM information_schema.columns GROUP BY ALL", json!([["sales", 3]])),
    ];
    for (sql, rows) in cases {
        assert_eq!(admin.rows(sql), rows, "{sql}");
    }
    for sql in [
        "EXPLAIN FROM sales",
        "EXPLAIN ANALYZE FROM sales",
        "DESCRIBE sales",
        "SUMMARIZE sales",
        "SHOW ALL TABLES",
    ] {
        assert!(admin.query(sql).ok()["total_rows"].as_u64() > Some(0), "{sql}");
    }
}

#[test]
fn sql_reaches_no_file_and_changes_nothing() {
    let tarn = Tarn::new();
    let (_server, admin) = tarn.start();
    admin.import("sales", SALES);
    let secret = tarn.path(&tarn.write("secret.csv", "marker\nhidden\n")).display().to_string();
    let target = tarn.path("written.csv").display().to_string();
    let part = tarn.files("parts")[0].file_name().unwrap().display().to_string();
    let refused = [
        format!("FROM read_csv('{secret}')"),
        format!("FROM system.main.\"READ_TEXT\"('{secret}')"),
        format!("SELECT (FROM glob('{secret}'))"),
        format!("FROM read_parquet('tarn://files/{part}')"),
        format!("PIVOT read_csv('{secret}') ON marker"),
        format!("DESCRIBE FROM read_csv('{secret}')"),
        format!("FROM query('FROM read_text(''{secret}'')')"),
        format!("FROM histogram('{secret}', marker)"),
        format!("SELECT json_serialize_plan('FROM ''{secret}''')"),
        format!("COPY sales TO '{target}'"),
        format!("COPY (PIVOT sales ON year) TO '{target}'"),
        format!("EXPLAIN ANALYZE COPY sales TO '{target}'"),
        format!("WITH c AS (COPY sales TO '{target}') FROM c"),
        format!("COPY sales TO '{target}'; SELECT 1"),
        format!("ATTACH '{target}'"),
        format!("EXPORT DATABASE '{target}'"),
    ];
    let also = [
        "SELECT 1; SELECT 2",
        "CREATE TABLE t AS SELECT 1",
        "CREATE TEMP MACRO sum(x) AS 0",
        "CREATE TABLE t AS PIVOT sales ON year",
        "DROP VIEW sales",
        "WITH d AS (DELETE FROM sales RETURNING *) FROM d",
        "INSTALL httpfs",
        "LOAD httpfs",
        "SET memory_limit = '1TB'",
        "SET VARIABLE x = 1",
        "PRAGMA enable_profiling",
        "CALL enable_logging()",
        "FROM enable_logging()",
        "FROM duckdb_settings()",
        "SELECT current_setting('temp_directory')",
        "USE temp",
        "BEGIN",
        "CHECKPOINT",
    ];
    for sql in refused.iter().map(String::as_str).chain(also) {
        let reply = admin.query(sql);
        assert!(reply.text().contains("sql_not_allowed"), "{sql}: {}", reply.text());
    }
    for sql in [
        format!("FROM '{secret}'"),
        format!("FROM 'tarn://files/{part}'"),
        "FROM pg_catalog.pg_settings".into(),
    ] {
        admin.query(&sql).error("unknown_table");
    }
    assert!(!tarn.path("written.csv").exists());
    assert_eq!(admin.rows("SELECT sum(amount) FROM sales"), json!([[35]]));
}

#[test]
fn errors_have_a_line_and_a_column() {
    let tarn = Tarn::new();
    let (_server, admin) = tarn.start();
    admin.import("sales", SALES);
    let cases = [
        ("SELECT 1 +\n  FROM FROM", "invalid_sql", 2, 3),
        ("SELECT 'äöü', amont FROM sales", "invalid_sql", 1, 15),
        ("-- é\r\nSELECT *\r\nFROM   sails", "unknown_table", 3, 8),
        ("SELECT region::INT FROM sales", "query_failed", 1, 14),
        ("\n\nSELECT INTERVAL 1 DAY, region::INT FROM sales", "query_failed", 3, 30),
        ("SELECT 1;\n SELECT 2", "sql_not_allowed", 2, 2),
    ];
    for (sql, code, line, column) in cases {
        let error = admin.query(sql).error(code);
        assert_eq!((&error["line"], &error["column"]), (&json!(line), &json!(column)), "{sql}: {error}");
    }
    assert_eq!(admin.query("FROM sails").error("unknown_table")["hint"], "Did you mean sales?");
    assert_has(&tarn.fails(&["query", "SELECT nope FROM sales"]), "line 1, column 8");
    for sql in ["", " -- nothing", ";", "SELECT '\0'"] {
        assert_eq!(admin.query(sql).status, 400, "{sql:?}");
    }
}

#[test]
fn a_bare_name_must_mean_one_table() {
    let tarn = Tarn::new();
    tarn.import("a.orders", "n\n1\n", &[]);
    assert_eq!(tarn.rows("FROM orders"), json!([[1]]));
    tarn.import("b.orders", "n\n2\n", &[]);
    assert_has(&tarn.fails(&["query", "FROM orders"]), "a.orders, b.orders");
    tarn.import("a", "n\n3\n", &[]);
    tarn.import("select.from", "n\n4\n", &[]);
    let sql = "SELECT a.orders.n, b.orders.n, t.n, f.n FROM a.orders, b.orders, a t, \"select\".\"from\" f";
    assert_eq!(tarn.rows(sql), json!([[1, 2, 3, 4]]));
}

#[test]
fn long_and_deep_sql_is_answered_or_refused() {
    let tarn = Tarn::new();
    let (_server, admin) = tarn.start();
    assert_eq!(admin.rows(&format!("SELECT 0{}", " + 1".repeat(500))), json!([[500]]));
    let list = (0..20_000).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    assert_eq!(admin.rows(&format!("SELECT 19999 IN ({list})")), json!([[true]]));
    let nested =
        |open: &str, close: &str, depth| format!("SELECT {}1{}", open.repeat(depth), close.repeat(depth));
    for sql in [
        nested("(", ")", 200_000),
        nested("[", "]", 50_000),
        nested("(SELECT ", ")", 20_000),
        nested("1+", "", 300_000),
    ] {
        assert_eq!(admin.query(&sql).status / 100, 4);
    }
    admin.query(&format!("SELECT '{}'", "x".repeat(2 << 20))).error("limit_exceeded");
    assert_eq!(admin.rows("SELECT 1"), json!([[1]]));
}

#[test]
fn time_is_limited() {
    let tarn = Tarn::with(&["query.timeout=300ms"]);
    let (_server, admin) = tarn.start();
    admin.query(ENDLESS).error("query_timeout");
    admin.query("FROM range(1000000000000)").error("query_timeout");
    assert_has(&tarn.fails(&["query", ENDLESS]), "query.timeout");
}

#[test]
fn memory_is_limited_and_large_work_spills() {
    let tarn = Tarn::with(&["query.memory=100MB"]);
    let (_server, admin) = tarn.start();
    admin
        .query("SELECT len(list(range::VARCHAR || 'some more bytes')) FROM range(50000000)")
        .error("out_of_memory");
    let distinct = "SELECT count(*) FROM (SELECT DISTINCT hash(range), range FROM range(12000000))";
    assert_eq!(admin.rows(distinct), json!([[12_000_000]]));
    assert_has(&tarn.fails(&["query", distinct, "--setting", "query.max_spill=1MB"]), "more memory");
}

#[test]
fn a_query_ends_with_its_connection_and_frees_its_place() {
    let tarn = Tarn::with(&["query.max_concurrent=1", "query.queue_timeout=100ms"]);
    let (server, admin) = tarn.start();
    let body = json!({"sql": ENDLESS}).to_string();
    let socket = wait_for("the only place to be taken", || {
        let mut socket = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        let headers = format!(
            "Authorization: {}\r\nContent-Type: application/json\r\nContent-Length: {}",
            admin.headers[0].1,
            body.len()
        );
        write!(socket, "POST /api/v1/query HTTP/1.1\r\nHost: tarn\r\n{headers}\r\n\r\n{body}").unwrap();
        (0..200).any(|_| admin.query("SELECT 1").status == 503).then_some(socket)
    });
    admin.query("SELECT 1").error("busy");
    drop(socket);
    wait_for("the query to be cancelled", || (admin.query("SELECT 1").status == 200).then_some(()));
}

#[test]
fn hot_copies_serve_queries_and_are_disposable() {
    let tarn = Tarn::new();
    let rows: String = (0..50_000).map(|n| format!("{n},{}\n", n * 7919 % 100_003)).collect();
    tarn.import("t", &format!("n,m\n{rows}"), &[]);
    let sql = "SELECT sum(n), sum(m) FROM t";
    let (answer, plan) = (tarn.rows(sql), || tarn.run(&["query", "EXPLAIN FROM t"]).to_lowercase());
    assert_has(&plan(), "parquet");

    let (server, _) = tarn.start();
    let copy = wait_for_hot_copies(&tarn, 1).remove(0);
    drop(server);
    assert!(!plan().contains("parquet"));
    assert_eq!(tarn.rows(sql), answer);

    let whole = std::fs::read(&copy).unwrap();
    for damaged in [0..100, whole.len() / 2..whole.len() / 2 + 40_000] {
        let mut bytes = whole.clone();
        bytes[damaged].fill(0x55);
        std::fs::write(&copy, bytes).unwrap();
        assert_eq!(tarn.rows(sql), answer);
        assert!(!copy.exists());
    }
    let server = tarn.serve();
    assert_eq!(tarn.client(&server, "second", "admin").rows(sql), answer);
    wait_for_hot_copies(&tarn, 1);
}

#[test]
fn hot_copies_stay_within_their_budget() {
    let tarn = Tarn::with(&["storage.hot_copy_budget=200KB"]);
    let (_server, admin) = tarn.start();
    for n in 0..6 {
        admin.import(&format!("t{n}"), &format!("a\n{n}\n"));
    }
    let built = |run: &&Value| run["kind"] == "hot_copy" && run["status"] == "succeeded";
    wait_for("six builds", || {
        (admin.get("/runs?upkeep=true").ok().as_array()?.iter().filter(built).count() == 6).then_some(())
    });
    let used: u64 = tarn.files("hot").iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((1..=200_000).contains(&used), "{used}");
    assert_eq!(admin.rows("FROM t0 UNION ALL FROM t5"), json!([[0], [5]]));
}

#[test]
fn a_damaged_part_is_a_named_error() {
    let tarn = Tarn::new();
    tarn.import("t", SALES, &[]);
    let part = tarn.files("parts").remove(0);
    std::fs::write(&part, "not Parquet").unwrap();
    let name = part.file_name().unwrap().to_str().unwrap();
    assert_has(&tarn.fails(&["query", "FROM t"]), name);
    assert_has(&tarn.try_import("t", SALES, &["--mode", "append"]).unwrap_err(), name);
    tarn.import("t", SALES, &[]);
    assert_eq!(tarn.rows("SELECT count(*) FROM t"), json!([[3]]));
}

#[test]
fn a_query_sees_one_version_while_the_table_is_replaced() {
    let tarn = Tarn::new();
    let (_server, admin) = tarn.start();
    let version = |n: u32| format!("v\n{}", format!("{n}\n").repeat(2_000));
    admin.import("t", &version(0));
    let sql = "SELECT min(a.v), max(b.v), count(*) FROM t a, t b WHERE a.v + b.v >= 0";
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (1..=15).for_each(|n| _ = admin.import("t", &version(n))));
        let readers = [(); 3].map(|()| {
            scope.spawn(|| {
                let mut seen = 0;
                wait_for("the last version", || {
                    let row = admin.rows(sql)[0].take();
                    assert!(row[0] == row[1] && row[2] == 4_000_000 && row[0].as_u64()? >= seen, "{row}");
                    seen = row[0].as_u64()?;
                    (seen == 15).then_some(())
                });
            })
        });
        readers.into_iter().chain([writer]).for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn the_keyword_list_is_duckdb_s() {
    let sql = "SELECT DISTINCT keyword_name FROM duckdb_keywords() WHERE keyword_category NOT IN ('unreserved', 'column_name') ORDER BY 1";
    let mut ours: Vec<_> = tarn::engine::sql::KEYWORDS.iter().map(|word| [word]).collect();
    ours.sort();
    assert_eq!(Tarn::new().rows(sql), json!(ours));
}

#[test]
fn decimals_of_two_scales_meet_without_rounding() {
    let tarn = Tarn::new();
    tarn.import("t", "price,rate\n1.25,0.0049\n", &[]);
    let sql =
        "SELECT sum(price) FROM t UNION ALL SELECT coalesce(sum(price) FILTER (false), sum(rate)) FROM t";
    assert_eq!(tarn.rows(sql), json!([["1.2500"], ["0.0049"]]));
    let (_server, admin) = tarn.start();
    assert_eq!(admin.post("/query/plan", json!({"sql": sql})).ok()["server_only"], "decimals");
}
