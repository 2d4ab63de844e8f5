//! Dashboards and metrics: whose rows a widget shows, how fresh they are, and what publishing does to it.

use serde_json::{Value, json};

use crate::connectors::postgres::Postgres;
use crate::connectors::{merged, succeeded};
use crate::flows::apply;
use crate::support::*;

const SALES: &str = "day,region,customer,amount,is_active\n2024-01-05,North,a,$10.00,true\n2024-01-20,North,a,$30.00,true\n2024-02-01,South,a,$5.00,false\n2024-02-02,South,b,$55.00,true\n";
const METRICS: &str = r#"
kind = "metrics"
name = "m"
table = "sales"
measures = [
  { name = "revenue", function = "sum", of = "amount" },
  { name = "buyers", function = "count_distinct", of = "customer" },
  { name = "active_revenue", function = "sum", of = "amount", filters = ["active"] },
  { name = "per_buyer", numerator = "revenue", denominator = "buyers" },
]
dimensions = [{ name = "day" }, { name = "area", expression = "upper(region)" }]
filters = [{ name = "active", condition = "is_active" }]
"#;

struct Scene {
    owner: Client,
    north: Client,
    south: Client,
    stranger: Client,
    _server: Server,
    tarn: Tarn,
}

fn widget(id: &str, source: Value) -> Value {
    json!({"id": id, "x": 0, "y": 0, "width": 6, "height": 4, "source": source, "chart": {"kind": "number", "measures": [{"column": "amount", "aggregate": "sum"}]}})
}

fn workflow(name: &str, sql: &str) -> Value {
    let regions = json!({"name": "region", "type": "multi_select", "options": ["North", "South"]});
    json!({"name": "w", "parameters": [regions], "queries": [{"id": 1, "name": name, "sql": sql}]})
}

fn dashboard(more: Value) -> Value {
    let metric = json!({"type": "metric", "metrics": "m", "query": {"measures": ["revenue", "buyers"]}, "filters": [{"filter": "region", "dimension": "area", "operator": "in"}]});
    let widgets = [
        widget("rows", json!({"type": "workflow", "workflow": "w", "query": "q"})),
        widget("metric", metric),
        widget("saved", json!({"type": "saved_query", "query": "all"})),
    ];
    let filter = json!({"name": "region", "type": "multi_select", "options_from": {"table": "sales", "column": "region"}});
    json!({"definition": merged(&json!({"name": "d", "filters": [filter], "widgets": widgets}), &more)})
}

/// The metrics have id 1, the workflow 2 and the dashboard 3.
fn scene() -> Scene {
    let tarn = Tarn::with(&["query.default_rows=2"]);
    let server = tarn.serve();
    let [owner, north, south, stranger] =
        [("owner", "analyst"), ("north", "viewer"), ("south", "viewer"), ("stranger", "analyst")]
            .map(|(name, role)| tarn.client(&server, name, role));
    owner.import("sales", SALES);
    owner.import("salaries", "amount\n777\n");
    owner.post("/definitions", json!({"files": [{"name": "m", "text": METRICS}]})).ok();
    owner.post("/workflows", json!({"definition": workflow("q", "SELECT region, amount FROM sales WHERE region IN ({{region}})")})).ok();
    owner.post("/workflows/2/publications", json!({"revision": 1})).ok();
    owner.post("/queries", json!({"name": "all", "sql": "FROM sales"})).ok();
    owner.post("/dashboards", dashboard(json!({}))).ok();
    tarn.run(&["grant", "read", "d", "--to", "everyone"]);
    tarn.run(&["grant", "read", "sales", "--to", "north", "--where", "region = 'North'"]);
    tarn.run(&["grant", "read", "sales", "--to", "south", "--where", "region = 'South'"]);
    Scene { owner, north, south, stranger, _server: server, tarn }
}

fn ask(client: &Client, widget: &str, filters: Value, sql: &str) -> Reply {
    client.post(
        "/widgets/query",
        json!({"request": {"dashboard": 3, "widget": widget, "filters": filters}, "sql": sql}),
    )
}

fn total(client: &Client, filters: Value) -> Value {
    ask(client, "rows", filters, "SELECT sum(amount) FROM result").ok()["rows"][0][0].take()
}

#[test]
fn each_viewer_gets_their_own_rows_and_a_new_version_shows_at_once() {
    let Scene { owner, north, south, stranger, tarn, _server } = scene();
    for _ in ["computed", "cached"] {
        assert_eq!(
            [&owner, &north, &south].map(|client| total(client, json!({}))),
            ["100.00", "40.00", "60.00"]
        );
        assert_eq!(
            [&owner, &north].map(|client| total(client, json!({"region": ["South"]}))),
            [json!("60.00"), json!(null)]
        );
        assert_eq!(
            ask(&south, "metric", json!({"region": ["SOUTH"]}), "FROM result").ok()["rows"],
            json!([["60.00", 2]])
        );
        assert_eq!(ask(&north, "saved", json!({}), "SELECT count(*) FROM result").ok()["rows"], json!([[2]]));
        ask(&stranger, "rows", json!({}), "SELECT sum(amount) FROM result").error("unknown_table");
    }
    let options = |client: &Client| {
        client
            .post("/widgets/options", json!({"request": {"dashboard": 3, "widget": ""}, "filter": "region"}))
            .ok()["values"]
            .take()
    };
    assert_eq!([options(&owner), options(&north)], [json!(["North", "South"]), json!(["North"])]);
    let open = |widget: &str| north.post("/widgets/open", json!({"dashboard": 3, "widget": widget})).ok();
    let before = open("rows");
    assert_eq!(
        (&before["meanings"]["amount"]["type"], &open("metric")["non_additive"]),
        (&json!("currency"), &json!(["buyers"]))
    );

    tarn.import(
        "sales",
        "day,region,customer,amount,is_active\n2024-03-01,North,c,$1.00,true\n",
        &["--mode", "append"],
    );
    assert_eq!(total(&north, json!({})), "41.00");
    assert!(open("rows")["key"] != before["key"] && open("rows")["as_of"] != before["as_of"]);
    assert_eq!(
        north
            .post("/widgets/export", json!({"request": {"dashboard": 3, "widget": "rows"}, "format": "csv"}))
            .text()
            .lines()
            .count(),
        4
    );
    tarn.run(&["grant", "revoke", "sales", "--from", "north"]);
    ask(&north, "rows", json!({}), "SELECT sum(amount) FROM result").error("unknown_table");
    assert_eq!(
        pluck(&owner.get("/lineage?kind=dashboard&id=3").ok()["nodes"], "kind"),
        ["dashboard", "metrics", "query", "table", "workflow"]
    );
    owner.delete("/saved/2").error("has_dependents");
}

#[test]
fn a_dashboard_that_runs_as_its_owner_gives_its_results_and_nothing_more() {
    let Scene { owner, stranger, tarn, _server, .. } = scene();
    let fixed = json!([{"name": "region", "type": "multi_select", "options": ["North", "South"], "default": ["North"], "fixed": true}]);
    let lent = dashboard(json!({"run_as_owner": true, "filters": fixed}));
    owner.send("PUT", "/dashboards/3", lent.clone()).ok();
    assert_eq!(total(&stranger, json!({})), "40.00");
    ask(&stranger, "rows", json!({"region": ["South"]}), "FROM result").error("forbidden");
    ask(&stranger, "rows", json!({"REGION": ["South"]}), "FROM result").error("invalid_request");
    for sql in [
        "FROM sales",
        "FROM q",
        "FROM stored",
        "FROM salaries",
        "SHOW TABLES",
        "EXPLAIN FROM result",
        "FROM duckdb_views()",
    ] {
        ask(&stranger, "rows", json!({}), sql).error("sql_not_allowed");
    }
    // A condition is never tried on rows that the widget leaves out.
    ask(
        &stranger,
        "rows",
        json!({}),
        "FROM result WHERE CASE WHEN amount = 55 THEN error('seen') ELSE true END",
    )
    .ok();
    stranger
        .post("/widgets/query", json!({"request": {"draft": lent["definition"], "widget": "rows"}}))
        .error("not_found");
    stranger.query("FROM sales").error("unknown_table");

    // Whoever may edit what it shows does not get the owner's rights by that.
    tarn.run(&["grant", "edit", "w", "--to", "stranger"]);
    tarn.run(&["grant", "edit", "d", "--to", "stranger"]);
    stranger.send("PUT", "/dashboards/3", dashboard(json!({"run_as_owner": true}))).error("forbidden");
    let id = stranger.import("mine.salaries", "amount\n1\n");
    stranger.send("PUT", "/workflows/2", json!({"definition": workflow("q", "FROM salaries")})).ok();
    stranger.post("/workflows/2/publications", json!({"revision": 2})).ok();
    stranger.delete(&format!("/datasets/{id}?force=true")).ok();
    assert!(
        !ask(&stranger, "rows", json!({}), "FROM result")
            .error("query_failed")
            .to_string()
            .contains("salaries")
    );

    owner
        .send("PUT", "/workflows/2", json!({"definition": workflow("q", "SELECT customer::INT FROM sales")}))
        .ok();
    owner.post("/workflows/2/publications", json!({"revision": 3})).ok();
    assert_has(&ask(&owner, "rows", json!({}), "FROM result").text(), "'a'");
    assert!(!ask(&stranger, "rows", json!({}), "FROM result").text().contains("'a'"));

    tarn.run(&["user", "add", "heir", "--role", "admin"]);
    tarn.run(&["grant", "owner", "d", "--to", "heir"]);
    ask(&stranger, "saved", json!({}), "FROM result").error("unknown_table");
}

#[test]
fn widgets_follow_the_published_revision_through_a_rename_and_a_rollback() {
    let Scene { owner, tarn, _server, .. } = scene();
    let save = |name: &str, sql: &str, revision: u32| {
        owner.send("PUT", "/workflows/2", json!({"definition": workflow(name, sql), "revision": revision}))
    };
    save("renamed", "SELECT amount * 2 AS doubled FROM sales", 1).ok();
    save("lost", "SELECT 1", 1).error("conflict");
    assert_eq!(total(&owner, json!({})), "100.00");
    let changes = owner.post("/workflows/2/changes", json!({"revision": 2})).ok();
    assert_eq!(
        (
            &changes["queries"][0]["change"],
            &changes["queries"][0]["former_name"],
            &changes["widgets"][0]["breaks"]
        ),
        (&json!("renamed"), &json!("q"), &json!(true))
    );
    assert_has(&changes["queries"][0]["columns"].to_string(), "amount is removed.");

    save("renamed", "SELECT amount * 2 AS amount FROM nowhere", 2).ok();
    assert_has(
        &owner.post("/workflows/2/publications", json!({"revision": 3})).text(),
        "Nothing was published",
    );
    save("renamed", "SELECT amount * 2 AS amount FROM sales", 3).ok();
    assert_eq!(owner.post("/workflows/2/publications", json!({"revision": 4})).ok()["number"], 2);
    let bound = || owner.get("/dashboards/3").ok()["definition"]["widgets"][0]["source"]["query"].take();
    assert_eq!((total(&owner, json!({})), bound()), (json!("200.00"), json!("renamed")));
    assert_has(&tarn.run(&["saved", "publish", "w", "--back-to", "1"]), "number 3");
    assert_eq!((total(&owner, json!({})), bound()), (json!("100.00"), json!("q")));

    owner.send("PATCH", "/datasets/1", json!({"name": "shop.takings"})).ok();
    for widget in ["rows", "metric", "saved"] {
        ask(&owner, widget, json!({}), "FROM result").ok();
    }
}

#[test]
fn ratios_and_distinct_counts_are_recomputed_at_each_grain() {
    let tarn = Tarn::new();
    tarn.import("sales", SALES, &[]);
    apply(&tarn, METRICS).unwrap();
    let rows = |options: &[&str]| {
        tarn.json(&[&["metric", "m", "--measure", "buyers,per_buyer,active_revenue"], options].concat())["rows"].take()
    };
    assert_eq!(
        rows(&["--by", "day:month"]),
        json!([["2024-01-01", 1, 40.0, "40.00"], ["2024-02-01", 2, 30.0, "55.00"]])
    );
    assert_eq!(rows(&["--by", "day:year"]), json!([["2024-01-01", 2, 50.0, "95.00"]]));
    assert_eq!(
        rows(&["--by", "area", "--filter", "active", "--where", "area=SOUTH"]),
        json!([["SOUTH", 1, 55.0, "55.00"]])
    );
    assert_eq!(rows(&["--where", "area=x' OR '1'='1"]), json!([[0, null, null]]));
    assert_has(
        &tarn.run(&["metric", "m", "--measure", "buyers", "--sql"]),
        "count(DISTINCT customer) AS buyers",
    );
    assert_has(&tarn.fails(&["metric", "m", "--measure", "buyer"]), "They are revenue, buyers");
    assert_has(&tarn.fails(&["metric", "m", "--measure", "buyers", "--by", "area:month"]), "no time grain");
    for (good, bad, message) in [
        ("of = \"amount\" }", "of = \"region\" }", "cannot be added up"),
        ("\"is_active\"", "\"(SELECT true)\"", "one expression"),
        ("upper(region)", "lag(region) OVER ()", "window"),
    ] {
        assert_has(&apply(&tarn, &METRICS.replace(good, bad)).unwrap_err(), message);
    }
    assert_eq!(pluck(&tarn.json(&["saved", "list", "per_buyer"]), "name"), ["m"]);
}

#[test]
fn a_live_widget_is_direct_or_follows_the_schedule() {
    let Some(postgres) = Postgres::create("CREATE TABLE t AS SELECT 1 AS n") else { return };
    let db = postgres.connected(&[]);
    let admin = &db.admin;
    succeeded(db.fetch("t", json!({"table": ["public", "t"], "link": true}), &[]));
    admin.post("/queries", json!({"name": "q", "sql": "FROM t"})).ok();
    let source = json!({"type": "saved_query", "query": "q"});
    admin
        .post("/dashboards", json!({"definition": {"name": "d", "widgets": [widget("a", source.clone())]}}))
        .ok();
    let value = |more: Value| {
        admin
            .post(
                "/widgets/query",
                json!({"request": merged(&json!({"dashboard": 1, "widget": "a"}), &more)}),
            )
            .ok()["rows"][0][0]
            .take()
    };
    let opened = admin.post("/widgets/open", json!({"dashboard": 1, "widget": "a"})).ok();
    assert_eq!(opened["is_live"], true);
    postgres.run("UPDATE t SET n = 2");
    assert_eq!([value(json!({"snapshot": opened["snapshot"]})), value(json!({}))], [1, 2]);

    db.tarn.run(&["schedule", "set", "d", "--cron", "0 0 29 2 *"]);
    postgres.run("UPDATE t SET n = 3");
    assert_eq!([value(json!({})), value(json!({"refresh": true}))], [2, 3]);
    postgres.run("UPDATE t SET n = 4");
    db.tarn.run(&["schedule", "set", "d", "--cron", "* * * * * *"]);
    wait_for("the schedule to refresh it", || (value(json!({})) == 4).then_some(()));
}

#[test]
fn a_filter_whose_parameter_has_gone_fails_its_widget_and_a_reader_learns_no_columns() {
    let Scene { owner, stranger, tarn, _server, .. } = scene();
    let renamed = workflow("q", "SELECT amount FROM sales WHERE sales.region IN ({{area}})")
        .to_string()
        .replace("\"name\":\"region\"", "\"name\":\"area\"");
    owner
        .send("PUT", "/workflows/2", json!({"definition": serde_json::from_str::<Value>(&renamed).unwrap()}))
        .ok();
    assert_eq!(owner.post("/workflows/2/changes", json!({"revision": 2})).ok()["widgets"][0]["breaks"], true);
    owner.post("/workflows/2/publications", json!({"revision": 2})).ok();
    assert_has(
        &ask(&owner, "rows", json!({"region": ["South"]}), "FROM result").text(),
        "no longer has the parameter region",
    );
    let source = json!({"type": "workflow", "workflow": "w", "query": "q", "filters": {"area": "region"}});
    owner.send("PUT", "/dashboards/3", dashboard(json!({"widgets": [widget("rows", source)]}))).ok();
    assert_eq!(total(&owner, json!({"region": ["South"]})), "60.00");

    tarn.run(&["grant", "read", "w", "--to", "stranger"]);
    owner.send("PATCH", "/datasets/1", json!({"name": "layoffs"})).ok();
    let published = stranger.get("/workflows/2/published");
    assert!(published.ok()["reports"][0]["columns"].is_null() && !published.text().contains("layoffs"));
}
