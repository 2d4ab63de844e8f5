//! Workflows: references, parameters, runs, and chains that run on a database.

use serde_json::{Value, json};

use crate::connectors::mysql::MariaDb;
use crate::connectors::postgres::Postgres;
use crate::connectors::{Connected, port_of, succeeded, trino};
use crate::flows::{apply, shop};
use crate::support::*;

const HOSTILE: [&str; 7] = [
    "' OR '1'='1",
    "'; DROP TABLE t; --",
    "\\' OR 1=1 #",
    "{{other}}",
    "$1 ? :p1",
    "\") UNION SELECT 1 /*",
    "é\n😀",
];

fn queries(queries: &[(&str, &str)]) -> Value {
    json!({"name": "w", "queries": queries.iter().map(|(name, sql)| json!({"name": name, "sql": sql})).collect::<Vec<_>>()})
}

fn on_db(mut workflow: Value, parameters: Value) -> Value {
    workflow["queries"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter(|query| query["name"] != "here")
        .for_each(|query| query["connection"] = json!("db"));
    workflow["parameters"] = parameters;
    workflow
}

fn result(client: &Client, workflow: &Value, query: &str, parameters: Value) -> Reply {
    client.post("/workflows/query", json!({"definition": workflow, "query": query, "parameters": parameters}))
}

fn reports(client: &Client, verb: &str, workflow: &Value) -> Value {
    client.post(&format!("/workflows/{verb}"), json!({"definition": workflow})).ok()
}

/// `sql` gives back `{{text}}`, and the count of 'a' and 'b' that are in `{{list}}`.
fn values_stay_values(client: &Client, connection: Option<&str>) {
    let sql = "SELECT {{text}} AS t, count(*) AS n FROM (SELECT 'a' AS x UNION ALL SELECT 'b') s WHERE x IN ({{list}}) AND ({{day}} IS NULL OR {{day}} > DATE '2000-01-01')";
    let list = json!({"name": "list", "type": "multi_select", "options_from": {"table": "t", "column": "x"}});
    let workflow = json!({
        "name": "w", "parameters": [{"name": "text", "type": "text"}, list, {"name": "day", "type": "date"}],
        "queries": [{"name": "inner_query", "connection": connection, "sql": sql}, {"name": "q", "connection": connection, "sql": "SELECT t, n FROM inner_query WHERE t = {{text}}"}],
    });
    for value in HOSTILE {
        assert_eq!(
            result(client, &workflow, "q", json!({"text": value, "list": [value, "a"]})).ok()["rows"],
            json!([[value, 1]])
        );
    }
    assert_eq!(
        result(client, &workflow, "q", json!({"text": "t", "list": [], "day": "today"})).ok()["rows"],
        json!([["t", 2]])
    );
    result(client, &workflow, "q", json!({"day": "2024-01-01' OR '1"})).error("invalid_request");
}

#[test]
fn the_shared_example_runs_over_postgres_and_mariadb() {
    let payments = "CREATE TABLE payments (customer_id int, amount numeric(10,2), paid_on date);
        INSERT INTO payments VALUES (1, 80, '2026-02-01'), (1, 40.25, '2026-03-01'), (2, 500, '2025-06-01'), (2, 100, '2026-01-01')";
    let customers =
        "CREATE TABLE customers (id int, name text); INSERT INTO customers VALUES (1, 'Ada'), (2, 'Bo')";
    let (Some(corpus), Some(postgres), Some(mariadb)) =
        (corpus(), Postgres::create(payments), MariaDb::create(customers))
    else {
        return;
    };
    let Connected { admin, tarn, server: _server } = postgres.connected(&[]);
    admin.post("/connections", json!({"name": "crm", "kind": "mysql", "fields": mariadb.fields()})).ok();
    tarn.run(&["link", "--connection", "db", "--table", "public.payments", "--name", "sales.payments"]);
    tarn.run(&["link", "--connection", "crm", "--table", "customers", "--name", "crm.accounts.customers"]);
    tarn.run(&["apply", corpus.join("../examples/customer_spend.toml").to_str().unwrap()]);
    let run = |options: &[&str]| {
        tarn.json(&[&["run", "customer_spend", "--query", "big_spenders"], options].concat())["rows"].take()
    };
    assert_eq!(run(&[]), json!([["Ada", "120.25"]]));
    assert_eq!(
        run(&["--param", "since=2025-01-01", "--param", "threshold=120.245"]),
        json!([["Bo", "600.00"], ["Ada", "120.25"]])
    );
    assert_has(
        &tarn.fails(&["run", "customer_spend", "--param", "sinse=2025-01-01"]),
        "They are since, threshold",
    );
    assert_has(&tarn.run(&["run", "customer_spend", "--validate"]), "spent");

    // One database that fails takes only its own readers with it.
    mariadb.run("DROP TABLE customers");
    let run = admin.finish(admin.post("/workflows/1/runs", json!({})));
    assert_eq!(
        pluck(&admin.get(&format!("/runs/{}/queries", run["id"])).ok(), "status"),
        ["succeeded", "succeeded", "failed"]
    );
}

#[test]
fn references_are_found_by_parsing_and_wrong_ones_say_what_to_do() {
    let tarn = shop();
    let (_server, admin) = tarn.start();
    let first =
        ("first", "WITH later AS (SELECT 'FROM last' AS s) SELECT s, id FROM later, orders /* FROM first */");
    let found = reports(
        &admin,
        "validate",
        &queries(&[first, ("later", "SELECT 1"), ("last", "SELECT max(id) AS top FROM First")]),
    );
    assert_eq!(pluck(&found, "reads"), [json!([]), json!([]), json!(["first"])]);
    assert_eq!(
        (&found[2]["status"], &found[2]["columns"]),
        (&json!("valid"), &json!([{"name": "top", "type": "BIGINT"}]))
    );

    let cells = json!({"name": "a", "cells": [{"markdown": "# FROM b"}, {"name": "part", "sql": "SELECT 2 AS n"}, {"sql": "SELECT part.n * 2 AS n\nFROM part, nowhere"}]});
    let failure = reports(&admin, "validate", &json!({"name": "w", "queries": [cells]}))[0].take();
    assert_eq!((&failure["cell"], &failure["error"]["line"]), (&json!(2), &json!(2)));
    let cells = |name: &str, n: u8| json!({"name": name, "cells": [{"name": "part", "sql": format!("SELECT {n} AS n")}, {"sql": "SELECT part.n * 2 AS n FROM part"}]});
    let mut workflow = json!({"name": "w", "queries": [cells("a", 1), cells("b", 2), {"name": "c", "sql": "SELECT a.n + b.n FROM a, b"}]});
    assert_eq!(result(&admin, &workflow, "c", json!({})).ok()["rows"], json!([[6]]));
    assert_eq!(
        admin.post("/workflows/query", json!({"definition": workflow, "query": "b", "cell": 0})).ok()["rows"],
        json!([[2]])
    );
    workflow["queries"][2]["sql"] = json!("FROM part");

    let wrong = [
        (workflow, "is a cell of a", "make part a query"),
        (queries(&[("a", "FROM b"), ("b", "SELECT 1")]), "b runs after a", "Move b above a"),
        (queries(&[("a", "FROM a")]), "a reads itself", "rename"),
        (queries(&[("orders", "SELECT 1")]), "also the name of the table orders", "Rename the query"),
    ];
    for (workflow, message, hint) in wrong {
        let found = reports(&admin, "validate", &workflow).to_string();
        ["bad_reference", message, hint].iter().for_each(|expected| assert_has(&found, expected));
    }

    let workflow = queries(&[
        ("a", "SELECT 1 AS n"),
        ("b", "SELECT a.n, 'a', {{x}} FROM a -- a"),
        ("c", "WITH a AS (SELECT 2) FROM a"),
    ]);
    let renamed =
        admin.post("/workflows/rename", json!({"definition": workflow, "from": "a", "to": "z"})).ok();
    assert_eq!(
        pluck(&renamed["queries"], "sql")[1..],
        ["SELECT a.n, 'a', {{x}} FROM z AS a -- a", "WITH a AS (SELECT 2) FROM a"]
    );
}

#[test]
fn a_query_is_computed_once_and_a_failure_skips_only_its_readers() {
    let tarn = shop();
    let (_server, admin) = tarn.start();
    let workflow = queries(&[
        ("dice", "SELECT random() AS r"),
        ("left_side", "FROM dice"),
        ("right_side", "FROM dice"),
        ("same", "SELECT a.r = b.r FROM left_side a, right_side b"),
        ("broken", "SELECT status::INT FROM orders"),
        ("after", "FROM broken"),
        ("wide", "PIVOT orders ON status USING count(*) GROUP BY customer_id"),
        ("narrow", "SELECT sum(open) FROM wide"),
    ]);
    assert_eq!(result(&admin, &workflow, "same", json!({})).ok()["rows"], json!([[true]]));
    assert_eq!(result(&admin, &workflow, "narrow", json!({})).ok()["rows"], json!([[1]]));
    assert_has(&result(&admin, &workflow, "after", json!({})).text(), "Could not convert");
    assert!(pluck(&reports(&admin, "validate", &workflow), "status").iter().all(|status| status == "valid"));
    let ran = reports(&admin, "try", &workflow);
    assert_eq!(pluck(&ran, "status")[3..], ["succeeded", "failed", "skipped", "succeeded", "succeeded"]);
    assert_eq!(ran[6]["rows"], 3);
    values_stay_values(&admin, None);
}

#[test]
fn parameters_are_checked_before_anything_runs() {
    let tarn = Tarn::new();
    let (_server, admin) = tarn.start();
    let value = |parameter: Value, given: Value| {
        let parameter = crate::connectors::merged(&json!({"name": "p"}), &parameter);
        let workflow = json!({"name": "w", "parameters": [parameter], "queries": [{"name": "q", "sql": "SELECT {{p}}"}]});
        let reply =
            result(&admin, &workflow, "q", if given.is_null() { json!({}) } else { json!({"p": given}) });
        if reply.status == 200 { Ok(reply.ok()["rows"][0][0].take()) } else { Err(reply.text()) }
    };
    let choice = json!({"type": "dropdown", "options": [1, 2], "option_type": "integer"});
    let fine = [
        (json!({"type": "integer", "min": 1}), json!("9007199254740993"), json!("9007199254740993")),
        (json!({"type": "decimal"}), json!("-.50"), json!("-0.50")),
        (json!({"type": "boolean"}), json!(false), json!(false)),
        (json!({"type": "datetime"}), json!("2024-02-29T13:05"), json!("2024-02-29 13:05:00")),
        (json!({"type": "text", "default": "d"}), json!(""), json!("d")),
        (json!({"type": "date"}), json!(null), json!(null)),
        (choice.clone(), json!("2"), json!(2)),
    ];
    for (parameter, given, expected) in fine {
        assert_eq!(value(parameter, given), Ok(expected));
    }
    let refused = [
        (json!({"type": "integer", "max": 5}), json!(6), "at most 5"),
        (json!({"type": "integer"}), json!("1.5"), "not a whole number"),
        (json!({"type": "decimal"}), json!("1,5"), "not a number"),
        (json!({"type": "date"}), json!("03/04/2024"), "not a date"),
        (json!({"type": "date", "min": "today"}), json!("today-1d"), "at least today"),
        (json!({"type": "text", "required": true}), json!(null), "needs a value"),
        (choice, json!(3), "not one of its options"),
        (json!({"type": "text"}), json!(["a", "b"]), "takes one value"),
    ];
    for (parameter, given, message) in refused {
        assert_has(&value(parameter, given).unwrap_err(), message);
    }
}

#[test]
fn a_run_saves_results_as_tables_and_follows_its_sources() {
    let tarn = shop();
    let text = "kind = 'workflow'\nname = 'w'\nparameters = [{ name = 'least', type = 'decimal', default = 5.5 }]\n[schedule]\nevery = 'source'\n\
        [[queries]]\nname = 'q'\nsave_as = 'out.total'\nsql = 'SELECT sum(revenue) AS \"Total Revenue\" FROM orders WHERE revenue > {{least}}'";
    apply(&tarn, text).unwrap();
    tarn.run(&["run", "w"]);
    tarn.run(&["run", "w", "--param", "least=50"]);
    assert_eq!(tarn.rows("SELECT total_revenue FROM out.total"), json!([["129.50"]]));
    let (_server, admin) = tarn.start();
    assert_eq!(admin.get("/datasets/3").ok()["columns"][0]["type"], "currency");
    tarn.import(
        "orders",
        "id,customer_id,status,revenue,cost\n5,2,shipped,$10.00,$0.50\n",
        &["--mode", "append"],
    );
    wait_for("the schedule", || (tarn.rows("FROM out.total") == json!([["139.50"]])).then_some(()));

    apply(&tarn, &text.replace("out.total", "customers")).unwrap();
    assert_has(&tarn.fails(&["run", "w"]), "which this workflow did not make");
    apply(&tarn, &text.replace("sum(revenue)", "sum(revenue) + (FROM out.total)")).unwrap();
    assert_has(&tarn.fails(&["run", "w"]), "made from itself");
}

#[test]
fn a_chain_runs_whole_on_trino() {
    let Some(port) = port_of("TRINO") else { return };
    trino::fresh_schema(&port);
    let db = Connected::to(
        "trino",
        &json!({"host": "127.0.0.1", "port": port, "catalog": "tpch", "schema": "tiny", "username": "chain"}),
        &[],
    );
    succeeded(db.fetch("shop.lines", json!({"table": ["tiny", "lineitem"], "link": true}), &[]));
    let workflow = queries(&[
        (
            "shipped",
            "SELECT orderkey, quantity FROM shop.lines WHERE lines.shipdate >= {{since}} -- late ones",
        ),
        (
            "by_order",
            "WITH shipped AS (SELECT * FROM shipped) SELECT orderkey, sum(quantity) AS units FROM shipped GROUP BY 1;",
        ),
        (
            "summary",
            "WITH big AS (SELECT * FROM by_order WHERE units > {{units}}) SELECT count(*) AS \"Big Orders\" FROM big JOIN orders USING (orderkey)",
        ),
        ("here", "SELECT \"Big Orders\" + 0 FROM summary"),
    ]);
    let workflow = on_db(
        workflow,
        json!([{"name": "since", "type": "date", "default": "1998-01-01"}, {"name": "units", "type": "integer", "default": 150}]),
    );
    let by_hand = "SELECT count(*) FROM (SELECT 1 FROM tpch.tiny.lineitem WHERE shipdate >= DATE '1998-01-01' GROUP BY orderkey HAVING sum(quantity) > 150)";
    let sent = || {
        trino::run(
            &port,
            "SELECT query FROM system.runtime.queries WHERE user = 'chain' AND query LIKE 'EXECUTE%'",
        )
        .len()
    };
    let before = sent();
    assert_eq!(
        result(&db.admin, &workflow, "here", json!({})).ok()["rows"],
        json!(trino::run(&port, by_hand))
    );
    assert!(sent() <= before + 1, "only one statement travels");
    let ran = reports(&db.admin, "try", &workflow);
    assert_eq!(
        (pluck(&ran, "status"), &ran[2]["rows"]),
        (["inlined", "inlined", "succeeded", "succeeded"].map(Value::from).to_vec(), &json!(1))
    );
    assert_eq!(
        pluck(&reports(&db.admin, "validate", &workflow)[1]["columns"], "name"),
        ["orderkey", "units"]
    );
    values_stay_values(&db.admin, Some("db"));

    let mixed = on_db(queries(&[("here", "SELECT 1"), ("there", "SELECT * FROM here")]), json!([]));
    assert_has(&reports(&db.admin, "validate", &mixed).to_string(), "Run there on DuckDB");
}

fn calls_only_listed_procedures(kind: &str, fields: Value, call: &str, calls: impl Fn() -> String) {
    let db = Connected::to(
        kind,
        &crate::connectors::merged(&fields, &json!({"procedures": "other, report"})),
        &[],
    );
    let workflow =
        |all: &[(&str, &str)]| on_db(queries(all), json!([{"name": "n", "type": "integer", "default": 20}]));
    let called = workflow(&[("q", call)]);
    let checked = reports(&db.admin, "validate", &called)[0].take();
    assert_eq!(
        (&checked["status"], &checked["is_procedure"], calls().as_str()),
        (&json!("valid"), &json!(true), "0")
    );
    assert_eq!(result(&db.admin, &called, "q", json!({})).ok()["rows"], json!([[21, "it's"]]));
    assert_eq!(calls(), "1");
    assert_has(
        &reports(&db.admin, "try", &workflow(&[("q", call), ("here", "FROM q")]))[1].to_string(),
        "no other query can read it",
    );
    for sql in [
        "CALL wipe()",
        "CALL report((SELECT 1), 'x')",
        "CALL report(1, 'x'); CALL wipe()",
        "DELETE FROM calls",
    ] {
        result(&db.admin, &workflow(&[("q", sql)]), "q", json!({})).error("sql_not_allowed");
    }
    db.query("CALL report(1, 'x')").error("sql_not_allowed");
    values_stay_values(&db.admin, Some("db"));
}

#[test]
fn procedures_and_values_on_postgres() {
    let setup = "CREATE TABLE calls (n int); CREATE PROCEDURE report(n int, t text, OUT next int, OUT echo text) LANGUAGE sql AS 'INSERT INTO calls VALUES (1); SELECT n + 1, t'";
    let Some(postgres) = Postgres::create(setup) else { return };
    calls_only_listed_procedures(
        "postgres",
        postgres.fields(),
        "CALL Report({{n}}, 'it''s', NULL, NULL);",
        || postgres.run("SELECT count(*) FROM calls"),
    );
}

#[test]
fn procedures_and_values_on_mariadb() {
    let setup = "CREATE TABLE calls (n int);\nDELIMITER //\nCREATE PROCEDURE report(n int, t text) BEGIN INSERT INTO calls VALUES (1); SELECT n + 1, t; END //";
    let Some(mariadb) = MariaDb::create(setup) else { return };
    calls_only_listed_procedures("mysql", mariadb.fields(), "CALL report({{n}}, 'it''s')", || {
        mariadb.run("SELECT count(*) FROM calls")
    });
}

#[test]
fn a_time_means_the_same_on_a_database_as_here() {
    let Some(postgres) = Postgres::create("") else { return };
    let db = postgres.connected(&["time_zone=Europe/Berlin"]);
    let sql = "SELECT TIMESTAMPTZ '2024-02-29 23:30:00+00' < {{at}}";
    let workflow = on_db(
        queries(&[("there", sql), ("here", sql)]),
        json!([{"name": "at", "type": "datetime", "default": "2024-02-29 23:45"}]),
    );
    for query in ["there", "here"] {
        assert_eq!(result(&db.admin, &workflow, query, json!({})).ok()["rows"], json!([[false]]));
    }
}
