//! Agents and MCP reach their allowed tables, with the caller's rights, and nothing else.

use super::*;

fn add_agent(client: &Client, name: &str, tables: &[&str]) -> i64 {
    let definition = json!({"name": name, "prompt": "Be terse.", "allowed_tables": tables});
    client.post("/agents", json!({"definition": definition})).ok()["id"].as_i64().unwrap()
}

#[track_caller]
fn chat(client: &Client, agent: i64) -> Value {
    lines(client.post(&format!("/agents/{agent}/chat"), json!({"question": "How many?"}))).pop().unwrap()["turn"].take()
}

fn query(sql: &str) -> Act {
    call("sql_query", json!({"sql": sql}))
}

#[track_caller]
fn output(step: &Value) -> Value {
    assert_eq!(step["failed"], false, "{step}");
    serde_json::from_str(step["output"].as_str().unwrap()).unwrap()
}

fn add_metrics(client: &Client, name: &str, table: &str, column: &str) {
    let measures = json!([{"name": "sum", "function": "sum", "of": column}]);
    client.post("/metrics", json!({"definition": {"name": name, "table": table, "measures": measures}})).ok();
}

#[test]
fn an_agent_calls_tools_and_its_sources_are_what_ran() {
    for protocol in PROTOCOLS {
        let Scene { tarn, admin, model, server: _server } = scene(protocol, &["assistant.max_steps=6"]);
        add_metrics(&admin, "sales", "shop.orders", "total");
        let agent = add_agent(&admin, "Clerk", &["orders"]);
        let calls = vec![
            ("sql_query", json!({"sql": "SELECT count(*) FROM orders"}).to_string()),
            ("calculator", json!({"expression": "0.1 + 0.2"}).to_string()),
            ("sql_query", "{\"sql\": ".into()),
            ("metrics", String::new()),
        ];
        model.play([
            Act::Call(calls),
            call("metrics", json!({"name": "sales", "measures": ["sum"]})),
            say("Three."),
        ]);
        let turn = chat(&admin, agent);
        let steps = &turn["steps"];
        assert_eq!(turn["answer"], "Three.", "{turn}");
        assert_eq!(output(&steps[0])["rows"], json!([[3]]));
        assert_eq!(steps[0]["source"]["tables"], json!([{"id": 1, "name": "shop.orders", "version": 1}]));
        assert_eq!(output(&steps[1])["result"], "0.3");
        assert_eq!((&steps[2]["failed"], &steps[2]["source"]), (&json!(true), &Value::Null));
        assert_eq!(output(&steps[3])[0]["name"], "sales");
        assert_eq!(output(&steps[4])["rows"], json!([["6.60"]]));
        ["Be terse.", "Table shop.orders", "card-a"]
            .iter()
            .for_each(|text| assert_has(&model.heard()[0], text));

        model.play([say("Still three.")]);
        lines(admin.post(&format!("/agents/{agent}/chat"), json!({"question": "Sure?", "conversation": 1})));
        assert_has(&model.heard()[0], "Three.");
        assert_eq!(pluck(&admin.get("/conversations/1").ok()["turns"], "answer"), ["Three.", "Still three."]);

        model.play(vec![query("SELECT 1"); 20]);
        assert_eq!(chat(&admin, agent)["error"]["code"], "limit_exceeded");
        assert_eq!(model.heard().len(), 7);

        model.play([query("SELECT count(*) FROM orders"), say("Three.")]);
        assert_eq!(tarn.run(&["chat", "clerk", "How many?"]).trim(), "Three.");
    }
}

#[test]
fn what_is_outside_the_list_is_refused_and_never_named() {
    for protocol in PROTOCOLS {
        let Scene { tarn, admin, model, server: _server } = scene(protocol, &["assistant.max_steps=32"]);
        add_metrics(&admin, "payroll", "hr.salaries", "pay");
        admin.rows("FROM hr.salaries");
        let (file, written) = (tarn.path(&tarn.write("private.csv", "pay\n987654\n")), tarn.path("out.csv"));
        let sql = [
            "FROM hr.salaries".into(),
            "FROM salarie".into(),
            "FROM hr.\"salaries@1\"".into(),
            "SELECT (SELECT max(pay) FROM salaries) FROM orders".into(),
            "WITH salaries AS (FROM salaries) FROM salaries".into(),
            "FROM query_table('hr.salaries')".into(),
            "SHOW ALL TABLES".into(),
            "FROM information_schema.columns".into(),
            format!("FROM read_csv('{}')", file.display()),
            format!("FROM '{}'", file.display()),
            format!("COPY orders TO '{}'", written.display()),
            "DELETE FROM orders".into(),
            "SELECT 1; DROP TABLE orders".into(),
        ];
        let mut calls: Vec<_> =
            sql.iter().map(|sql: &String| ("sql_query", json!({"sql": sql}).to_string())).collect();
        calls.push(("describe_table", json!({"table": "hr.salaries"}).to_string()));
        calls.push(("metrics", json!({"name": "payroll", "measures": ["sum"]}).to_string()));
        calls.push(("shell", "{}".into()));
        model.play([Act::Call(calls), call("list_tables", json!({})), say("No.")]);
        let turn = chat(&admin, add_agent(&admin, "Clerk", &["shop.orders"]));
        let (listed, refused) = turn["steps"].as_array().unwrap().split_last().unwrap();
        assert_eq!(refused.len(), 16, "{turn}");
        assert!(refused.iter().all(|step| step["failed"] == true && step["source"].is_null()), "{turn}");
        assert_eq!(refused[1]["output"], "There is no table salarie.");
        assert_eq!(pluck(&output(listed)["tables"], "name"), ["shop.orders"]);
        let heard = model.heard();
        assert!(!heard[0].contains("salaries") && !heard[2].contains("987654") && !written.exists());

        model.play([query("FROM orders"), say("Nothing.")]);
        assert_eq!(
            chat(&admin, add_agent(&admin, "Bare", &[]))["steps"][0]["output"],
            "There is no table orders."
        );
    }
}

#[test]
fn the_caller_s_policies_apply_and_conversations_are_private() {
    let Scene { tarn, server, admin, model } =
        scene("openai", &["assistant.max_rows=5", "assistant.max_result_size=1KiB"]);
    let (ann, agent) =
        (tarn.client(&server, "ann", "viewer"), add_agent(&admin, "Clerk", &["shop.orders", "hr.salaries"]));
    tarn.run(&[
        "grant",
        "read",
        "shop.orders",
        "--to",
        "ann",
        "--where",
        "region = 'north'",
        "--hide",
        "card",
    ]);
    ann.post(&format!("/agents/{agent}/chat"), json!({"question": "Hello?"})).error("not_found");
    tarn.run(&["grant", "read", "Clerk", "--to", "ann"]);
    let sql = [
        "FROM orders ORDER BY id",
        "FROM hr.salaries",
        "FROM range(1000)",
        "SELECT repeat('x', 400) FROM range(4)",
    ];
    model.play(sql.map(query).into_iter().chain([say("Two.")]));
    let steps = &chat(&ann, agent)["steps"];
    assert_eq!(output(&steps[0])["rows"], json!([[1, "north", "1.10"], [3, "north", "3.30"]]));
    assert_eq!(steps[1]["failed"], true);
    assert_has(&output(&steps[2])["notes"].to_string(), "first 5 of 1000 rows");
    assert_has(&output(&steps[3])["notes"].to_string(), "first 2 of 4 rows");
    assert!(["south", "card", "987654"].iter().all(|private| !model.heard()[4].contains(private)));

    ann.get("/conversations/1").ok();
    admin.get("/conversations/1").error("not_found");
    admin.header("x-tarn-as", "2").get("/conversations/1").error("not_found");
    admin
        .post(&format!("/agents/{agent}/chat"), json!({"question": "And?", "conversation": 1}))
        .error("not_found");
    let audit = admin.get("/audit").text();
    assert!(audit.contains("agent.chat") && audit.contains("agent.query") && !audit.contains("How many?"));
}

#[test]
fn an_agent_follows_a_renamed_table_and_is_exported() {
    let Scene { tarn, admin, model, server: _server } = scene("openai", &[]);
    let agent = add_agent(&admin, "Clerk", &["shop.orders"]);
    assert_has(&admin.get("/lineage?kind=table&id=1").text(), "Clerk");
    admin.send("PATCH", "/datasets/1", json!({"name": "shop.sales"})).ok();
    admin.send("PATCH", "/datasets/2", json!({"name": "shop.orders"})).ok();
    model.play([query("FROM shop.orders"), query("FROM shop.sales"), say("Done.")]);
    assert_eq!(pluck(&chat(&admin, agent)["steps"], "failed"), [true, false]);

    tarn.run(&["export", "out"]);
    let before = admin.get(&format!("/agents/{agent}")).ok()["definition"].take();
    admin.delete(&format!("/saved/{agent}")).ok();
    tarn.run(&["apply", "out"]);
    assert_eq!(admin.get(&format!("/agents/{}", agent + 1)).ok()["definition"], before);
    assert_eq!(before["allowed_tables"], json!(["shop.sales"]));
}

#[test]
fn a_scoped_token_works_only_at_mcp_and_dies_with_its_agent() {
    let Scene { tarn, server, admin, .. } = scene("openai", &[]);
    let agent = add_agent(&admin, "Clerk", &["shop.orders"]);
    let token = tarn.run(&["token", "create", "admin", "--agent", "Clerk"]);
    let scoped = server.anonymous().header("authorization", &format!("Bearer {}", token.trim()));
    let mcp = |client: &Client, sql: &str| {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "sql_query", "arguments": {"sql": sql}}});
        let client = client
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        client.raw("POST", "/mcp", body.to_string().as_bytes())
    };
    assert_has(&mcp(&admin, "FROM hr.salaries").text(), "987654");
    assert_has(&mcp(&scoped, "FROM orders").text(), "card-c");
    assert_has(&mcp(&scoped, "FROM hr.salaries").text(), "There is no table");
    mcp(&server.anonymous(), "SELECT 1").error("unauthenticated");
    scoped.query("FROM orders").error("forbidden");
    scoped.post("/tokens", json!({"name": "wider"})).error("forbidden");
    tarn.client(&server, "ann", "analyst")
        .post("/tokens", json!({"name": "t", "agent": agent}))
        .error("not_found");
    admin.delete(&format!("/saved/{agent}")).ok();
    mcp(&scoped, "SELECT 1").error("unauthenticated");
}

#[test]
fn mounted_tables_are_allowed_one_by_one_and_ask_writes_for_their_connection() {
    let lake = tempfile::tempdir().unwrap();
    std::fs::write(lake.path().join("visits.csv"), "page\nhome\nshop\n").unwrap();
    std::fs::write(lake.path().join("wages.csv"), "pay\n987654\n").unwrap();
    let Scene { tarn, admin, model, server: _server } =
        scene("openai", &[&format!("stores.folder_roots={}", lake.path().display())]);
    tarn.run(&["connect", "lake", "--kind", "folder", &format!("--set=path={}", lake.path().display())]);
    tarn.run(&["crawl", "lake"]);
    model.play([query("SELECT count(*) FROM lake.visits"), query("FROM lake.wages"), say("Two.")]);
    let steps = &chat(&admin, add_agent(&admin, "Clerk", &["lake.visits"]))["steps"];
    assert_eq!(output(&steps[0])["rows"], json!([[2]]));
    assert_eq!(steps[0]["source"]["tables"][0]["version"], Value::Null);
    assert_eq!(
        steps[1]["output"].as_str().unwrap().split(" Did").next(),
        Some("There is no table lake.wages.")
    );
    assert_has(&model.heard()[0], "home");

    model.play([say("SELECT pag FROM visits"), say("SELECT page FROM visits")]);
    assert_eq!(tarn.run(&["ask", "Which pages?", "--connection", "lake"]).trim(), "SELECT page FROM visits");
    assert!(model.heard()[0].contains("visits") && !model.heard()[0].contains("shop.orders"));
}
