//! Against a real Trino.

use serde_json::{Value, json};

use super::*;

pub fn run(port: &str, sql: &str) -> Vec<Value> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let mut reply =
        agent.post(format!("http://127.0.0.1:{port}/v1/statement")).header("x-trino-user", "tarn").send(sql);
    let mut rows = Vec::new();
    loop {
        let page: Value = serde_json::from_reader(reply.unwrap().into_body().into_reader()).unwrap();
        assert!(page["error"].is_null(), "{}", page["error"]["message"]);
        rows.extend(page["data"].as_array().cloned().unwrap_or_default());
        let Some(next) = page["nextUri"].as_str() else { return rows };
        reply = agent.get(next).header("x-trino-user", "tarn").call();
    }
}

/// In the catalog `memory`, once Trino can run queries.
pub fn fresh_schema(port: &str) -> String {
    wait_for("Trino to find its own node", || {
        (run(port, "SELECT state FROM system.runtime.nodes") == [json!(["active"])]).then_some(())
    });
    let schema = format!("test_{:x}", fastrand::u64(..));
    run(port, &format!("CREATE SCHEMA memory.{schema}"));
    schema
}

#[test]
fn conforms() {
    let Some(port) = port_of("TRINO") else { return };
    let schema = fresh_schema(&port);
    let rows = "(1, 'Zoë \"Z\" O''Neil', 10.50, DATE '1970-01-01'), (2, '', -0.01, DATE '2024-02-29'), (3, NULL, NULL, NULL)";
    run(&port, &format!("CREATE TABLE memory.{schema}.people (id, name, score, born) AS VALUES {rows}"));
    let running =
        "SELECT 1 FROM system.runtime.queries WHERE state = 'RUNNING' AND query LIKE 'SELECT sum(quantity)%'";
    let subject = Subject {
        kind: "trino",
        fields: json!({"host": "127.0.0.1", "port": port, "catalog": "memory", "schema": schema, "username": "tarn"}),
        // Over plain HTTP it refuses any password.
        wrong_login: json!({"password": "wrong"}),
        moved_to: |port| json!({"port": port.to_string()}),
        people: vec![schema, "people".into()],
        many: "SELECT n FROM TABLE(sequence(1, 40000)) t (n) ORDER BY n",
        values: vec![
            (
                "SELECT 9223372036854775807, DECIMAL '1234567890123456789012345678.0000000001', TIMESTAMP '2024-07-01 02:00:00.000001 Europe/Berlin',
                    TIMESTAMP '2024-01-01 00:00:00 +05:30', TIMESTAMP '1969-12-31 23:59:59.123456789', TIME '01:02:03.5'",
                json!(["9223372036854775807", "1234567890123456789012345678.0000000001", "2024-07-01 00:00:00.000001+00", "2023-12-31 18:30:00+00",
                    "1969-12-31 23:59:59.123456789", "01:02:03.5"]),
            ),
            (
                r#"SELECT ARRAY[ARRAY['a"', NULL]], MAP(ARRAY['k'], ARRAY[9007199254740993]), JSON '{"a":1}', INTERVAL '1' DAY, 1e-1"#,
                json!([[["a\"", null]], r#"{"k":9007199254740993}"#, r#"{"a":1}"#, "1 00:00:00.000", 0.1]),
            ),
        ],
        echo: "SELECT ?, ?",
        breaks: "SELECT 1 / (300000 - n) FROM TABLE(sequence(1, 400000)) t (n)",
        slow: "SELECT sum(quantity) FROM tpch.sf10000.lineitem",
        is_running: Box::new(move || !run(&port, running).is_empty()),
    };
    subject.conforms();
    let db = Connected::to(subject.kind, &subject.fields, &[]);
    assert_has(
        &db.query("SELECT TIMESTAMP '2024-10-27 02:30:00 Europe/Berlin'").text(),
        "cannot hold exactly",
    );
}
