//! A source's tables in the catalog: mounted, shared, recrawled, linked and imported.

use super::*;

#[test]
fn mounted_tables_join_with_others_and_keep_their_descriptions() {
    let lake = Lake::new();
    lake.import("people", "id,name\n1,Ada\n", &[]);
    lake.put("orders.csv", "id,total\n1,2.50\n");
    lake.put("old.csv", "x\n1\n");
    crawl(&lake);
    let (_server, admin) = lake.start();
    assert_eq!(
        admin.rows("SELECT name, total FROM lake.orders JOIN people USING (id)"),
        json!([["Ada", "2.50"]])
    );
    let path = |name: &str| {
        format!(
            "/datasets/{}",
            tables(&lake).as_array().unwrap().iter().find(|table| table["name"] == name).unwrap()["dataset_id"]
        )
    };
    let (orders, old) = (path("orders"), path("old"));
    for table in [&orders, &old] {
        admin.send("PATCH", table, json!({"description": "Mine"})).ok();
    }
    lake.put("orders.csv", "id,total,tax\n1,2.50,1\n");
    std::fs::remove_file(lake.file("old.csv")).unwrap();
    let report = crawl(&lake);
    assert_has(&report, "orders: column tax added");
    assert_has(&report, "old is gone");
    assert_has(&admin.get("/notices").text(), "changes on lake");
    admin.get(&old).error("not_found");

    lake.put("old.csv", "x\n2\n");
    crawl(&lake);
    lake.run(&["mount", "lake", "--folder", "sources.files"]);
    for table in [&orders, &old] {
        let table = admin.get(table).ok();
        assert_eq!(
            json!([table["description"], table["origin"], table["rows"]]),
            json!(["Mine", "bucket", null])
        );
    }
    assert_eq!(admin.rows("SELECT x FROM sources.files.old"), json!([[2]]));
    assert_has(&lake.try_import("sources.files.old", "x\n1\n", &[]).unwrap_err(), "comes from a connection");

    admin.post("/queries", json!({"name": "q", "sql": "FROM sources.files.old"})).ok();
    assert_has(&lake.fails(&["mount", "lake", "--off"]), "Saved work");
    lake.run(&["mount", "lake", "--off", "--force"]);
    crawl(&lake);
    assert_eq!(pluck(&admin.get("/datasets").ok(), "name"), ["people"]);
    lake.run(&["mount", "lake", "--folder", "again"]);
    admin.delete(&orders).ok();
    crawl(&lake);
    assert_eq!(pluck(&admin.get("/datasets").ok(), "name"), ["again.old", "people"]);
}

#[test]
fn sharing_a_mounted_table_shares_only_that_table() {
    let lake = Lake::new();
    lake.put("open.csv", "a\n1\n");
    lake.put("closed.csv", "b\n2\n");
    let (server, _) = lake.start();
    let reader = lake.client(&server, "reader", "analyst");
    // A folder that exists may be shared, so the source does not move in unasked.
    reader.post("/folders", json!({"name": "lake"})).ok();
    crawl(&lake);
    assert_eq!(reader.get("/datasets").ok(), json!([]));
    lake.run(&["grant", "read", "lake_2.open", "--to", "reader"]);
    assert_eq!(reader.rows("FROM lake_2.open"), json!([[1]]));
    reader.query("FROM lake_2.closed").error("unknown_table");
    reader.post("/query", json!({"sql": "FROM closed", "connection": "lake"})).error("not_found");
    reader
        .post("/fetches", json!({"name": "x", "from": {"connection_id": 1, "table": ["closed"]}}))
        .error("not_found");
    assert_has(
        &lake.fails(&["grant", "read", "lake_2.closed", "--to", "reader", "--where", "b = 1"]),
        "Import it",
    );

    lake.import("private", "a\n1\n", &[]);
    lake.run(&["grant", "read", "lake", "--connection", "--to", "reader"]);
    let direct = |sql| reader.post("/query", json!({"sql": sql, "connection": "lake"}));
    assert_eq!(direct("FROM closed").ok()["rows"], json!([[2]]));
    direct("FROM private").error("unknown_table");
    assert_has(&reader.get("/connections/1/schema").text(), "closed");
    assert_eq!(reader.get("/connections/1/store/files?table=closed").ok()["files"][0]["key"], "closed.csv");
}

#[test]
fn after_a_handover_new_tables_are_not_the_old_owner_s() {
    let lake = Lake::new();
    lake.put("first.csv", "a\n1\n");
    let (server, admin) = lake.start();
    let [old, new] = ["old", "new"].map(|name| lake.client(&server, name, "analyst"));
    for (owner, name) in [(&old, "old"), (&new, "new")] {
        admin.send("PUT", "/owner", json!({"kind": "connection", "id": 1, "owner": name})).ok();
        assert_eq!(owner.finish(owner.post("/connections/1/crawl", json!({})))["status"], "succeeded");
        lake.put("second.csv", "b\n2\n");
    }
    assert_eq!(pluck(&new.get("/datasets").ok(), "name"), ["lake_2.first", "lake_2.second"]);
    assert_eq!(pluck(&old.get("/datasets").ok(), "name"), ["lake.first"]);
    old.query("FROM lake.first").error("not_found");
}

#[test]
fn a_table_is_imported_on_a_schedule_and_only_when_its_files_change() {
    let lake = Lake::new();
    let columns = "1.25 AS price, [{'a': 1}] AS nested, MAP {'k': 2} AS pairs, TIMESTAMPTZ '2024-01-01 00:00:00+00' AS at, '00000000-0000-0000-0000-000000000001'::UUID AS u";
    lake.put("sales/day=2024-01-01/part-0.parquet", parquet(&format!("SELECT {columns}")));
    lake.run(&["import", "--connection", "lake", "--table", "sales", "--name", "copy"]);
    lake.run(&["link", "--connection", "lake", "--table", "sales/", "--name", "live"]);
    lake.run(&[
        "import",
        "--connection",
        "lake",
        "--sql",
        "SELECT day, sum(price) AS Total FROM sales GROUP BY 1",
        "--name",
        "totals",
    ]);
    assert_eq!(lake.rows("FROM copy"), lake.rows("FROM live"));
    assert_eq!(lake.rows("SELECT day, total FROM totals"), json!([["2024-01-01", "1.25"]]));
    assert_has(&lake.run(&["refresh", "copy"]), "has not changed");

    lake.put("sales/day=2024-01-02/part-0.parquet", "cut off");
    assert_has(&lake.fails(&["refresh", "copy"]), "day=2024-01-02/part-0.parquet");
    lake.put("sales/day=2024-01-02/part-0.parquet", parquet("SELECT 2.00 AS price"));
    let (_server, admin) = lake.start();
    lake.run(&["schedule", "set", "copy", "--after", "totals"]);
    lake.run(&["refresh", "totals"]);
    wait_for("the schedule", || {
        (admin.rows("SELECT sum(price) FROM copy") == json!([["3.25"]])).then_some(())
    });
}

#[test]
fn a_table_that_is_read_often_gets_a_hot_copy_which_is_never_stale() {
    let lake = Lake::new();
    lake.put("t/part-0.parquet", parquet("SELECT hash(range) AS h, 1 AS n FROM range(700000)"));
    crawl(&lake);
    let ((_server, admin), sql) =
        (lake.start(), "SELECT count(*) FILTER (h % 1 = 0), sum(n)::INT FROM lake.t");
    wait_for("a hot copy", || {
        assert_eq!(admin.rows(sql), json!([[700000, 700000]]));
        (!lake.files("hot").is_empty()).then_some(())
    });
    lake.run(&["cleanup"]);
    assert!(!admin.query("EXPLAIN FROM lake.t").text().to_lowercase().contains("parquet"));
    assert_eq!(admin.rows(sql), json!([[700000, 700000]]));
    let direct = || admin.post("/query", json!({"sql": sql, "connection": "lake"})).ok()["rows"].take();
    assert_eq!(direct(), json!([[700000, 700000]]));
    lake.put("t/part-1.parquet", parquet("SELECT hash(1) AS h, 5 AS n"));
    assert_eq!(direct(), json!([[700001, 700005]]));
    assert_eq!(admin.rows(sql), json!([[700001, 700005]]));
}
