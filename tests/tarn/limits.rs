//! Each fixed limit takes input at its edge and refuses input past it, on a server with little memory and time.

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

use crate::support::*;

fn many(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

#[test]
fn input_is_taken_at_each_edge_and_refused_past_it() {
    let tarn =
        Tarn::with(&["query.memory=300MB", "connections.health_interval=0s", "outbound.allow=127.0.0.2"]);
    let (server, admin) = tarn.start();
    prlimit(
        Some(Pid::from_child(&server.child)),
        Resource::Cpu,
        Rlimit { current: Some(120), maximum: Some(120) },
    )
    .unwrap();
    admin.import("t", &(0..1_001).fold("n,s\n".to_owned(), |csv, n| csv + &format!("{n},x\n")));
    admin.post("/connections", json!({"name": "db", "kind": "postgres", "fields": {"host": "127.0.0.1", "database": "d", "username": "u"}})).ok();

    let text = |length: usize| "x".repeat(length);
    let save = |path: &str, definition: Value| {
        admin.post(path, json!({"definition": crate::connectors::merged(&json!({"name": format!("n{}", fastrand::u32(..))}), &definition)}))
    };
    let plan = |steps: Value| {
        admin.post("/flows/plan", json!({"definition": {"name": "", "base": "t", "steps": steps}}))
    };
    let filter = |conditions: Value| plan(json!([{"type": "filter", "conditions": conditions}]));
    let parameter = |parameter: Value| {
        save(
            "/workflows",
            json!({"parameters": [crate::connectors::merged(&json!({"name": "p"}), &parameter)]}),
        )
    };
    let describe = |change: Value| admin.send("PATCH", "/datasets/1", change);
    let widget = |at: usize, text: String| json!({"id": at.to_string(), "x": 0, "y": 0, "width": 1, "height": 1, "source": {"type": "markdown", "text": text}});
    type Attempt<'a> = &'a dyn Fn(usize) -> Reply;
    let limits: [(&str, usize, Attempt); 24] = [
        ("parts of a name", 8, &|n| admin.post("/folders", json!({"name": vec!["a"; n].join(".")}))),
        ("a part of a name", 128, &|n| admin.post("/folders", json!({"name": text(n)}))),
        ("a description", 10_000, &|n| describe(json!({"description": text(n)}))),
        ("tags", 50, &|n| describe(json!({"tags": many(n, |at| json!(at.to_string()))}))),
        ("a note", 2_000, &|n| {
            admin.post(
                "/imports",
                json!({"uploads": [admin.upload("a.csv", "a\n1\n")], "name": "noted", "note": text(n)}),
            )
        }),
        ("a secret", 65_536, &|n| admin.send("PUT", "/secrets/s", json!({"value": text(n)}))),
        ("a row filter", 20_000, &|n| {
            admin.post("/grants", json!({"kind": "table", "id": 1, "to": "everyone", "level": "read", "filter": format!("s<'{}'", text(n - 4))}))
        }),
        ("a statement", 1 << 20, &|n| admin.query(&format!("SELECT 1 --{}", text(n - 11)))),
        ("rows shown", 1_000_000, &|n| admin.post("/query", json!({"sql": "SELECT 1", "limit": n}))),
        ("a definition's name", 200, &|n| save("/dashboards", json!({"name": text(n)}))),
        ("a definition, in KiB", 2_047, &|n| {
            save("/dashboards", json!({"widgets": [widget(0, text(n << 10))]}))
        }),
        ("steps", 200, &|n| plan(many(n, |_| json!({"type": "calc", "name": "n", "expression": "n + 1"})))),
        ("checks", 200, &|n| {
            save(
                "/flows",
                json!({"base": "t", "checks": many(n, |_| json!({"type": "not_null", "columns": ["n"]}))}),
            )
        }),
        ("conditions", 200, &|n| filter(many(n, |_| json!({"column": "n", "operator": "is_null"})))),
        ("values", 10_000, &|n| {
            filter(json!([{"column": "n", "operator": "in", "values": many(n, |at| json!(at))}]))
        }),
        ("pivoted values", 1_000, &|n| {
            plan(
                json!([{"type": "filter", "conditions": [{"column": "n", "operator": "less_than", "value": n}]}, {"type": "pivot", "on": "n", "function": "count_rows"}]),
            )
        }),
        ("pieces", 500, &|n| {
            plan(
                json!([{"type": "split", "column": "s", "delimiter": ",", "into": many(n, |at| json!(format!("p{at}")))}]),
            )
        }),
        ("an expression", 100_000, &|n| {
            plan(json!([{"type": "calc", "name": "c", "expression": format!("'{}'", text(n - 2))}]))
        }),
        ("cells", 500, &|n| {
            let query = |at: usize| json!({"name": format!("q{at}"), "sql": at.checked_sub(1).map_or("SELECT 1 AS n".into(), |above| format!("SELECT n + 1 AS n FROM q{above}"))});
            admin.post("/workflows/try", json!({"definition": {"name": "w", "queries": many(n, query)}}))
        }),
        ("parameters", 100, &|n| {
            save(
                "/workflows",
                json!({"parameters": many(n, |at| json!({"name": format!("p{at}"), "type": "text"}))}),
            )
        }),
        ("options", 2_000, &|n| parameter(json!({"type": "dropdown", "options": many(n, |at| json!(at))}))),
        ("a parameter's text", 10_000, &|n| parameter(json!({"type": "text", "default": text(n)}))),
        ("measures", 500, &|n| {
            save(
                "/metrics",
                json!({"table": "t", "measures": many(n, |at| json!({"name": format!("m{at}"), "function": "count_rows"}))}),
            )
        }),
        ("widgets", 100, &|n| {
            save("/dashboards", json!({"widgets": many(n, |at| widget(at, String::new()))}))
        }),
    ];
    let is_refused = |reply: &Reply| reply.text().contains("\"error\":{");
    for (what, edge, attempt) in limits {
        let (at, past) = (attempt(edge), attempt(edge + 1));
        assert!(!is_refused(&at), "{what} at its edge: {:.300}", at.text());
        assert!(is_refused(&past) && past.status < 500, "{what} past its edge: {:.300}", past.text());
    }

    let chain = |terms: usize| {
        let queries =
            [("a", "SELECT 1 AS n".to_owned()), ("b", format!("SELECT n{} FROM a", " + n".repeat(terms)))]
                .map(|(name, sql)| json!({"name": name, "sql": sql, "connection": "db"}));
        admin
            .post(
                "/workflows/rename",
                json!({"definition": {"name": "w", "queries": queries}, "from": "a", "to": "z"}),
            )
            .text()
    };
    assert!(chain(14_998).contains("FROM z") && chain(200_000).contains("FROM a"));
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    let peak: u64 =
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak < 1 << 20, "the server took {peak} KiB");
}

#[test]
fn every_setting_that_limits_something_is_listed() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/limits.md")).unwrap();
    for (name, _) in tarn::config::Config::default().settings() {
        if ["max_", "timeout", "_size", "budget"].iter().any(|word| name.contains(word)) {
            assert_has(&page, &format!("`{name}`"));
        }
    }
}
