//! Prep flows: their steps, runs, checks, chains and rights.

mod random;
mod reference;
mod steps;

use serde_json::{Value, json};

use crate::connectors::succeeded;
use crate::support::*;

pub const MARGIN: &str = r#"
kind = "flow"
name = "margins"
base = "orders"
steps = [
  { type = "join", table = "customers", how = "left", on = [{ left = "customer_id", right = "id" }] },
  { type = "filter", conditions = [{ column = "status", operator = "equals", value = "shipped" }] },
  { type = "calc", name = "margin", expression = "revenue - cost", column_type = "currency" },
  { type = "aggregate", group_by = ["region"], measures = [{ name = "total", function = "sum", column = "margin" }] },
  { type = "sort", by = [{ column = "region" }] },
]
checks = [{ type = "unique", columns = ["region"] }]
"#;
const ORDERS: &str = "id,customer_id,status,revenue,cost\n1,1,shipped,$10.50,$4.00\n2,2,shipped,$20.00,$5.25\n3,1,open,$99.00,$1.00\n4,9,shipped,$3.00,$1.00\n";

pub fn shop() -> Tarn {
    let tarn = Tarn::new();
    tarn.import("orders", ORDERS, &[]);
    tarn.import("customers", "id,name,region\n1,Ada,North\n2,Bo,South\n", &[]);
    tarn
}

pub fn apply(tarn: &Tarn, text: &str) -> Result<String, String> {
    tarn.try_run(&["apply", &tarn.write("definition.toml", text)])
}

/// Saves a new flow, and returns its finished run.
#[track_caller]
pub fn run_flow(client: &Client, flow: &Value) -> Value {
    let id = client.post("/flows", json!({"definition": flow})).ok()["id"].take();
    client.finish(client.post(&format!("/flows/{id}/runs"), json!({})))
}

fn replace_orders(tarn: &Tarn, content: &str) {
    tarn.run(&["table", "delete", "orders", "--force"]);
    tarn.import("orders", content, &[]);
}

#[test]
fn the_shared_example_runs_as_written() {
    let Some(corpus) = corpus() else { return };
    let tarn = shop();
    tarn.run(&["apply", corpus.join("../examples/shipped_margin.toml").to_str().unwrap()]);
    assert_has(&tarn.run(&["run", "shipped_margin"]), "3 rows, 3 columns");
    assert_eq!(
        tarn.rows("FROM shipped_margin ORDER BY region"),
        json!([["North", "6.50", 1], ["South", "14.75", 1], [null, "2.00", 1]])
    );
}

#[test]
fn the_output_is_a_table_with_types_versions_and_column_lineage() {
    let tarn = shop();
    apply(&tarn, MARGIN).unwrap();
    tarn.run(&["run", "margins"]);
    tarn.import(
        "orders",
        "id,customer_id,status,revenue,cost\n5,2,shipped,$1.00,$0.50\n",
        &["--mode", "append"],
    );
    assert_eq!(
        tarn.json(&["run", "margins"])["rows"],
        json!([["North", "6.50"], ["South", "15.25"], [null, "2.00"]])
    );
    assert_eq!(tarn.rows("SELECT sum(total) FROM \"margins@1\""), json!([["23.25"]]));

    let (_server, admin) = tarn.start();
    let table = admin.get("/datasets/3").ok();
    assert_eq!(
        (&table["origin"], &table["made_by"]),
        (&json!("prepared"), &json!({"kind": "flow", "id": 1}))
    );
    assert_eq!(
        (&table["columns"][1]["type"], &table["columns"][1]["currency"]),
        (&json!("currency"), &json!("$"))
    );
    assert_eq!(pluck(&admin.get("/flows/1/columns").ok()[1]["sources"], "column"), ["cost", "revenue"]);
    assert_eq!(
        pluck(&admin.get("/lineage?kind=table&id=3").ok()["nodes"], "name"),
        ["margins", "margins", "orders", "customers"]
    );
    assert_has(&tarn.fails(&["table", "drop-column", "orders", "cost"]), "the flow \"margins\"");
    tarn.run(&["table", "drop-column", "customers", "name"]);

    // Names are followed both ways.
    admin.send("PATCH", "/datasets/1", json!({"name": "sales.all_orders"})).ok();
    admin.send("PATCH", "/datasets/3", json!({"name": "sales.margin"})).ok();
    tarn.import("orders", "other\n1\n", &[]);
    assert_has(&tarn.run(&["run", "sales.margin"]), "sales.margin is at version 3");
    let mut flow = admin.get("/flows/1").ok()["definition"].take();
    assert_eq!(flow["base"], "sales.all_orders");
    flow["name"] = json!("by_region");
    admin.send("PUT", "/flows/1", json!({"definition": flow, "revision": 1})).ok();
    admin.send("PUT", "/flows/1", json!({"definition": flow, "revision": 1})).error("conflict");
    assert_eq!(admin.rows("SELECT count(*) FROM by_region"), json!([[3]]));
    assert_eq!(admin.get("/flows/1?revision=1").ok()["revision"], 1);

    assert_has(
        &apply(&tarn, &MARGIN.replace("margins", "customers")).unwrap_err(),
        "The name customers is taken",
    );
}

#[test]
fn a_changed_source_fails_the_run_and_keeps_the_last_good_table() {
    let tarn = shop();
    apply(&tarn, MARGIN).unwrap();
    apply(&tarn, "kind = 'flow'\nname = 'copy'\nbase = 'orders'").unwrap();
    tarn.run(&["run", "margins"]);
    let changes = [
        (
            ORDERS.replace("cost", "expense"),
            "Step 3 (calc): There is no column cost. It may now be called expense.",
        ),
        (
            ORDERS.replace("status", "stage"),
            "Step 2 (filter): There is no column status. It may now be called stage.",
        ),
        (ORDERS.replace("shipped", "1").replace("open", "2"), "status held text, and now holds numbers."),
        // The join would give this name to the new column, and call the customer's otherwise.
        (
            ORDERS.replace("id,customer", "region,customer").replace("\n1,", "\nEast,"),
            "Step 4 (aggregate): region now comes from another column",
        ),
    ];
    for (orders, message) in changes {
        replace_orders(&tarn, &orders);
        assert_has(&tarn.fails(&["run", "margins"]), message);
        assert_has(&tarn.run(&["notices"]), "The flow margins failed");
        assert_eq!(tarn.rows("SELECT sum(total) FROM margins"), json!([["23.25"]]));
    }
    assert_has(
        &tarn.fails(&["run", "copy"]),
        "The base (orders): The column id is gone. It may now be called region.",
    );
    tarn.run(&["run", "copy", "--accept-columns"]);
    tarn.run(&["run", "copy"]);

    // More decimals and another column are no such change.
    replace_orders(&tarn, "id,customer_id,status,revenue,cost,note\n1,1,shipped,$10.505,4,x\n");
    assert_eq!(tarn.json(&["run", "margins"])["rows"], json!([["North", "6.505"]]));
}

#[test]
fn a_failed_check_blocks_the_version_and_shows_the_rows() {
    let tarn = shop();
    let flow = |check: &str| {
        apply(&tarn, &format!("kind = 'flow'\nname = 'checked'\nbase = 'orders'\n[[checks]]\n{check}"))
            .unwrap()
    };
    let failing = [
        (
            "type = 'unique'\ncolumns = ['customer_id']",
            "Check 1 (unique customer_id) fails for 2 rows.",
            "99.00",
        ),
        ("type = 'accepted_values'\ncolumn = 'status'\nvalues = ['shipped']", "fails for 1 row.", "open"),
        ("type = 'row_count'\nmin = 5", "the result has 4 rows", "at least 5"),
        ("type = 'condition'\nexpression = 'nullif(cost, 4) < 50'", "fails for 1 row.", "10.50"),
        ("type = 'condition'\nexpression = 'cost'", "must be true or false", "Check 1"),
    ];
    flow("type = 'not_null'\ncolumns = ['id', 'status']");
    tarn.run(&["run", "checked"]);
    for (check, message, shown) in failing {
        flow(check);
        let failure = tarn.fails(&["run", "checked"]);
        [message, shown].iter().for_each(|expected| assert_has(&failure, expected));
    }
    assert_has(&tarn.fails(&["query", "FROM \"checked@2\""]), "checked");
}

#[test]
fn chains_run_in_order_and_cycles_are_refused() {
    let tarn = shop();
    let flow = |name: &str, base: &str, more: &str| {
        apply(&tarn, &format!("kind = 'flow'\nname = '{name}'\nbase = '{base}'\n{more}"))
    };
    let (schedule, count) =
        ("[schedule]\nevery = 'source'", || tarn.rows("SELECT count(*), count(DISTINCT id) FROM last"));
    flow("last", "middle", &format!("[[steps]]\ntype = 'append'\ntable = 'orders'\n{schedule}")).unwrap();
    flow("middle", "first", schedule).unwrap();
    assert_has(&flow("first", "last", "").unwrap_err(), "first would be made from itself, through last");
    assert_has(&flow("first", "first", "").unwrap_err(), "made from itself");
    flow("first", "orders", schedule).unwrap();
    tarn.run(&["run", "last"]);
    assert_eq!(count(), json!([[8, 4]]));
    assert_has(&tarn.fails(&["schedule", "set", "first", "--after", "last"]), "without end");

    let (_server, admin) = tarn.start();
    tarn.import(
        "orders",
        "id,customer_id,status,revenue,cost\n5,2,shipped,$1.00,$0.50\n",
        &["--mode", "append"],
    );
    wait_for("the chain to be rebuilt", || (count() == json!([[10, 5]])).then_some(()));
    // It waited for the others, and so was built once, never from one new table and one old.
    let last = admin.get("/saved?q=last").ok()[0]["table_id"].take();
    assert_eq!(pluck(&admin.get(&format!("/datasets/{last}/versions")).ok(), "rows"), [10, 8]);
}

#[test]
fn it_runs_with_its_owner_s_rights_and_lends_them_to_no_editor() {
    let tarn = shop();
    let server = tarn.serve();
    let [owner, editor] = ["owner", "editor"].map(|name| tarn.client(&server, name, "analyst"));
    tarn.run(&[
        "grant",
        "read",
        "orders",
        "--to",
        "owner",
        "--where",
        "status = 'shipped'",
        "--hide",
        "cost",
    ]);
    owner.import("salaries", "name,pay\nAda,100\n");
    succeeded(run_flow(&owner, &json!({"name": "mine", "base": "orders"})));
    let rows = owner.query("FROM mine").ok();
    assert_eq!(
        (&rows["total_rows"], pluck(&rows["columns"], "name").contains(&json!("cost"))),
        (&json!(3), false)
    );

    tarn.run(&["grant", "edit", "mine", "--kind", "flow", "--to", "editor"]);
    tarn.run(&["grant", "read", "mine", "--to", "editor"]);
    editor.send("PUT", "/flows/1", json!({"definition": {"name": "mine", "base": "salaries"}})).ok();
    for starter in [&editor, &owner] {
        assert_eq!(starter.finish(starter.post("/flows/1/runs", json!({})))["error"]["code"], "forbidden");
    }
    assert!(!editor.query("FROM mine").text().contains("Ada"));
    assert_has(
        &editor.post("/flows/plan", json!({"definition": {"name": "", "base": "salaries"}})).text(),
        "There is no table salaries",
    );

    owner.send("PUT", "/flows/1", json!({"definition": {"name": "mine", "base": "orders"}})).ok();
    assert_has(
        &tarn.fails(&["grant", "owner", "mine", "--kind", "flow", "--to", "editor", "--as", "owner"]),
        "Only an admin",
    );
    tarn.run(&["grant", "revoke", "orders", "--from", "owner"]);
    assert_has(&tarn.fails(&["run", "mine"]), "There is no table orders");
}

#[test]
fn a_flow_above_that_reads_the_clock_is_never_taken_for_current() {
    let tarn = shop();
    apply(&tarn, "kind = 'flow'\nname = 'a'\nbase = 'orders'\nsteps = [{ type = 'calc', name = 'at', expression = 'now()' }]").unwrap();
    apply(&tarn, "kind = 'flow'\nname = 'b'\nbase = 'a'").unwrap();
    assert_ne!(tarn.json(&["run", "b"]), tarn.json(&["run", "b"]));
}
