//! Seeded random flows give the reference's rows: in the preview, in Tarn, and on a database.

use fastrand::Rng;
use serde_json::{Value, json};

use super::reference::Table;
use super::run_flow;
use crate::connectors::postgres::Postgres;
use crate::connectors::{Connected, port_of, succeeded, trino};
use crate::support::*;

fn tables() -> [(&'static str, Table); 2] {
    let rng = &mut Rng::with_seed(7);
    let base = Table::random(rng, &[("order", true), ("amount", false), ("note", true), ("from", false)], 40);
    [("base", base), ("other", Table::random(rng, &[("order", true), ("from", false), ("group", true)], 12))]
}

/// Returns how many of them ran on the database.
fn compare(client: &Client, flows: u64, is_portable: bool) -> usize {
    let ([(_, base), (_, other)], mut pushed) = (tables(), 0);
    for seed in 0..flows {
        let (rng, mut expected) = (&mut Rng::with_seed(seed), base.clone());
        let mut steps: Vec<_> =
            (0..rng.usize(1..8)).filter_map(|_| expected.step(rng, &other, "other", is_portable)).collect();
        steps.push(expected.sort(rng));
        let flow = json!({"name": format!("f{seed}"), "base": "base", "steps": steps});
        let plan = client.post("/flows/plan", json!({"definition": flow})).ok();
        assert!(plan["sql"].is_string(), "{flow}\n{}", plan["steps"]);
        let rows =
            |sql: &Value| client.post("/query", json!({"sql": sql, "snapshot": true, "limit": 100_000})).ok();
        expected.assert_is(&rows(&plan["sql"]), &flow);
        let run = succeeded(run_flow(client, &flow));
        expected.assert_is(&rows(&json!(format!("FROM f{seed}"))), &flow);
        assert_eq!(
            run["log"].to_string().contains("It ran on db."),
            plan["route"]["connection"] == "db",
            "{flow}\n{run}"
        );
        pushed += usize::from(plan["route"]["connection"] == "db");
    }
    pushed
}

#[test]
fn in_tarn() {
    let tarn = Tarn::new();
    for (name, table) in tables() {
        tarn.run(&["query", &table.values(), "--output", &format!("{name}.parquet")]);
        tarn.run(&["import", &format!("{name}.parquet")]);
    }
    let (_server, admin) = tarn.start();
    assert_eq!(compare(&admin, 80, false), 0);
}

/// The same flow over links and over imports of the same tables, with what engines tend to disagree on.
fn both_routes_agree(db: &Connected, schema: &str, flows: u64) {
    for (name, link) in [("base", true), ("other", true), ("odd", true), ("copy", false)] {
        succeeded(db.fetch(
            name,
            json!({"table": [schema, if link { name } else { "odd" }], "link": link}),
            &[],
        ));
    }
    let calc = |name: &str, expression: &str| json!({"type": "calc", "name": name, "expression": expression});
    let steps = json!([
        calc("half", "n / 2"), calc("whole", "n // 2"), calc("rest", "n % 2"), calc("by_zero", "n / (n - n)"), calc("square", "n * n"),
        calc("is_low", "word < 'a'"), calc("cost", "CASE WHEN n > 0 THEN price * n ELSE price - 0.25 END"), calc("tag", "word || '%'"), calc("y", "year(day)"),
        {"type": "filter", "conditions": [{"column": "day", "operator": "not_equals", "value": "2024-01-02"}]},
        {"type": "sort", "by": [{"column": "word", "descending": true}, {"column": "n"}]},
    ]);
    let measures = json!([{"name": "mean", "function": "average", "column": "n"}, {"name": "top", "function": "maximum", "column": "word"}, {"name": "sum", "function": "sum", "column": "price"}]);
    let totals = json!([{"type": "aggregate", "measures": measures}]);
    for (at, steps) in [steps, totals].into_iter().enumerate() {
        let [there, here] = ["odd", "copy"].map(|base| {
            let run = succeeded(run_flow(
                &db.admin,
                &json!({"name": format!("{base}{at}"), "base": base, "steps": steps}),
            ));
            assert_eq!(run["log"] == json!(["It ran on db."]), base == "odd", "{run}");
            db.admin.query(&format!("FROM {base}{at}")).ok()
        });
        assert_eq!(there, here);
    }
    assert_eq!(
        db.admin.rows("SELECT word, half, whole, rest, is_low FROM odd0"),
        json!([
            ["é", 1073741823.5, 1073741823, 1, false],
            ["a", -3.5, -3, -1, false],
            ["B", 3.5, 3, 1, true],
            [null, null, null, null, null]
        ])
    );

    let flow = json!({"name": "windowed", "base": "odd", "steps": [calc("place", "row_number() OVER (ORDER BY n)")]});
    let route = db.admin.post("/flows/plan", json!({"definition": flow})).ok()["route"].take();
    assert!(route["connection"].is_null());
    assert_has(route["reason"].as_str().unwrap(), "Step 1 (calc): A window has no translation");
    assert_has(
        &succeeded(run_flow(&db.admin, &flow))["log"].to_string(),
        "It ran in Tarn. Step 1 (calc): A window",
    );
    assert_eq!(compare(&db.admin, flows, true), flows as usize);
}

const ODD: &str = "SELECT * FROM (VALUES (7, 'B', 1.50, DATE '2024-01-01'), (-7, 'a', 2.25, DATE '2023-12-31'), (2147483647, 'é', 0.01, NULL), (NULL, NULL, NULL, NULL),
    (1, 'gone', 1.00, DATE '2024-01-02')) t (n, word, price, day)";

#[test]
fn on_postgres() {
    let mut setup: Vec<_> =
        tables().iter().map(|(name, table)| format!("CREATE TABLE {name} AS {}", table.values())).collect();
    setup.push(format!("CREATE TABLE odd AS {ODD}; ALTER TABLE odd ALTER price TYPE numeric(9,2)"));
    // Unlike DuckDB, this sorts a before B.
    setup.extend([("odd", "word"), ("base", "order"), ("base", "note"), ("other", "order")].map(
        |(table, column)| format!("ALTER TABLE {table} ALTER \"{column}\" TYPE text COLLATE \"en-x-icu\""),
    ));
    let Some(postgres) = Postgres::create(&setup.join(";")) else { return };
    both_routes_agree(&postgres.connected(&[]), "public", 40);
}

#[test]
fn on_trino() {
    let Some(port) = port_of("TRINO") else { return };
    let schema = trino::fresh_schema(&port);
    for (name, sql) in
        tables().iter().map(|(name, table)| (*name, table.values())).chain([("odd", ODD.into())])
    {
        trino::run(&port, &format!("CREATE TABLE memory.{schema}.{name} AS {sql}"));
    }
    both_routes_agree(
        &Connected::to(
            "trino",
            &json!({"host": "127.0.0.1", "port": port, "catalog": "memory", "username": "tarn"}),
            &[],
        ),
        &schema,
        15,
    );
}

#[test]
fn a_preview_reads_a_snapshot_and_a_run_reads_everything() {
    let Some(postgres) = Postgres::create(
        "CREATE TABLE big AS SELECT n, (n % 3)::text AS kind, 1.125::numeric AS fine FROM generate_series(1, 25000) n",
    ) else {
        return;
    };
    let db = postgres.connected(&[]);
    succeeded(db.fetch("pg.big", json!({"table": ["public", "big"], "link": true}), &[]));
    db.admin.import("more", "n,fine\n0,0.5\n");
    let measures = json!([{"name": "n", "function": "count_rows"}, {"name": "fine", "function": "sum", "column": "fine"}]);
    let flow = json!({"name": "counted", "base": "pg.big", "steps": [{"type": "append", "table": "more"}, {"type": "aggregate", "measures": measures}]});
    let plan = db.admin.post("/flows/plan", json!({"definition": flow})).ok();
    assert_eq!(
        (&plan["inputs"][0]["snapshot"]["rows"], &plan["inputs"][0]["snapshot"]["truncated"]),
        (&json!(10_000), &json!(true))
    );
    assert_eq!(plan["route"]["reason"], "more is not on db.");
    assert_eq!(
        db.admin.post("/query", json!({"sql": plan["sql"], "snapshot": true})).ok()["rows"],
        json!([[10_001, "11250.500"]])
    );
    succeeded(run_flow(&db.admin, &flow));
    assert_eq!(db.admin.rows("FROM counted"), json!([[25_001, "28125.500"]]));

    let pivot = json!({"name": "kinds", "base": "pg.big", "steps": [{"type": "pivot", "on": "kind", "function": "count_rows"}]});
    succeeded(run_flow(&db.admin, &pivot));
    assert_eq!(db.admin.rows("FROM kinds"), json!([[8333, 8334, 8333]]));
    postgres.run("ALTER TABLE big RENAME fine TO amount");
    assert_has(&db.tarn.fails(&["run", "counted"]), "fine");
}
