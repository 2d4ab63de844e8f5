//! One conformance suite for every SQL connector. Each module describes its server as a `Subject`.

mod clickhouse;
pub mod mysql;
pub mod postgres;
mod sqlserver;

pub mod trino;
mod warehouses;

use serde_json::{Value, json};

use crate::support::*;

/// More than any page or batch holds.
pub const MANY: u64 = 40_000;

pub struct Subject {
    pub kind: &'static str,
    pub fields: Value,
    /// Fields that make the login wrong.
    pub wrong_login: Value,
    /// Fields that lead to this port, where nothing listens.
    pub moved_to: fn(u16) -> Value,
    /// The path of a table with an integer `id`, a text `name`, a `score` with two decimals and a date
    /// `born`, and the rows of `people()`.
    pub people: Vec<String>,
    /// Gives the integers from 1 to `MANY`, in order.
    pub many: &'static str,
    /// Queries of one row, each with that row as the API spells it.
    pub values: Vec<(&'static str, Value)>,
    /// Gives back a text and an integer parameter.
    pub echo: &'static str,
    /// Fails, where the protocol allows it after some rows.
    pub breaks: &'static str,
    /// Runs for minutes.
    pub slow: &'static str,
    /// Whether the server is running `slow`.
    pub is_running: Box<dyn Fn() -> bool>,
}

/// What a database itself cannot do.
#[derive(Clone, Copy, Default)]
pub struct Lacks {
    /// Tarn stops waiting, but the query runs on.
    pub cancel: bool,
    /// The empty text is NULL.
    pub empty_text: bool,
}

pub fn people() -> Value {
    json!([
        [1, "Zoë \"Z\" O'Neil", "10.50", "1970-01-01"],
        [2, "", "-0.01", "2024-02-29"],
        [3, null, null, null]
    ])
}

/// The port of a server from `scripts/servers`. Without it a test reports itself skipped.
pub fn port_of(server: &str) -> Option<String> {
    let port = std::env::var(format!("TEST_{server}")).ok();
    if port.is_none() {
        assert!(std::env::var_os("CI").is_none(), "{server} was not started");
        eprintln!("skipped: scripts/test starts {server}");
    }
    port
}

pub fn merged(fields: &Value, changes: &Value) -> Value {
    let mut fields = fields.clone();
    fields.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    fields
}

/// A server whose admin has saved the subject as the connection `db`, with id 1.
pub struct Connected {
    pub admin: Client,
    pub server: Server,
    pub tarn: Tarn,
}

impl Connected {
    pub fn to(kind: &str, fields: &Value, settings: &[&str]) -> Self {
        let tarn =
            Tarn::with(&[&["outbound.retry_delay=5ms", "connections.health_interval=0s"], settings].concat());
        let (server, admin) = tarn.start();
        admin.post("/connections", json!({"name": "db", "kind": kind, "fields": fields})).ok();
        Self { admin, server, tarn }
    }

    pub fn query(&self, sql: &str) -> Reply {
        self.admin.post("/query", json!({"connection": "db", "sql": sql}))
    }

    /// The finished run.
    pub fn fetch(&self, name: &str, from: Value, key: &[&str]) -> Value {
        let from = merged(&json!({"connection_id": 1}), &from);
        self.admin.finish(self.admin.post("/fetches", json!({"name": name, "from": from, "key": key})))
    }
}

#[track_caller]
pub fn succeeded(run: Value) -> Value {
    assert_eq!(run["status"], "succeeded", "{run}");
    run
}

impl Subject {
    pub fn conforms(&self) {
        self.conforms_without(Lacks::default());
    }

    pub fn conforms_without(&self, lacks: Lacks) {
        let db = Connected::to(self.kind, &self.fields, &[]);
        self.tells_failures_apart(&db);
        self.lists_and_describes(&db);
        self.keeps_values_exact(&db);
        self.reads_every_page(&db);
        self.imports_and_links(&db, lacks);
        self.cancels_on_the_server(&db, lacks);
    }

    fn tells_failures_apart(&self, db: &Connected) {
        assert_eq!(db.admin.post("/connections/1/test", Value::Null).ok()["error"], Value::Null);
        // Bound and not listening, so that it refuses and nobody else can take it.
        let closed = tokio::net::TcpSocket::new_v4().unwrap();
        closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
        for (change, code) in [
            (self.wrong_login.clone(), "login_failed"),
            ((self.moved_to)(closed.local_addr().unwrap().port()), "connect_failed"),
        ] {
            let draft = json!({"name": "other", "kind": self.kind, "fields": merged(&self.fields, &change)});
            let error = db.admin.post("/connections/test", draft).ok()["error"].take();
            assert!(error["code"] == code && error["hint"].is_string(), "{error}");
        }
        db.query("DELETE FROM people").error("sql_not_allowed");
        db.query("SELECT 1; SELECT 2").error("sql_not_allowed");
    }

    fn lists_and_describes(&self, db: &Connected) {
        let tables = db.admin.get("/connections/1/schema").ok()["tables"].take();
        let table = tables.as_array().unwrap().iter().find(|table| table["path"] == json!(self.people));
        let names = json!(pluck(&table.expect("people is listed")["columns"], "name"));
        assert_eq!(names.to_string().to_lowercase(), r#"["id","name","score","born"]"#);
        // It would take minutes to run.
        let described = db.admin.post("/query/describe", json!({"connection": "db", "sql": self.slow})).ok();
        assert!(described[0]["type"].is_string(), "{described}");
    }

    fn keeps_values_exact(&self, db: &Connected) {
        for (sql, row) in &self.values {
            assert_eq!(db.query(sql).ok()["rows"], json!([row]), "{sql}");
            let run = db.fetch("exact", json!({"sql": sql}), &[]);
            if run["error"]["code"] == "values_would_be_lost" {
                let is_no_decimal = |text: &str| {
                    text.parse::<f64>().is_ok_and(|number| !number.is_finite() || text.len() > 38)
                };
                assert!(row.as_array().unwrap().iter().filter_map(Value::as_str).any(is_no_decimal), "{run}");
                continue;
            }
            succeeded(run);
            assert_eq!(db.admin.rows("FROM exact"), json!([row]), "imported: {sql}");
        }
        let text = "it's \\ \"é\"\t?; -- $1";
        let params =
            json!([{"type": "text", "value": text}, {"type": "integer", "value": "-9007199254740993"}]);
        let echoed = db.admin.post("/query", json!({"connection": "db", "sql": self.echo, "params": params}));
        assert_eq!(echoed.ok()["rows"], json!([[text, "-9007199254740993"]]));
    }

    fn reads_every_page(&self, db: &Connected) {
        let request = json!({"connection": "db", "sql": self.many});
        let capped = db.admin.post("/query", merged(&request, &json!({"limit": 5}))).ok();
        assert_eq!(
            json!([capped["rows"].as_array().unwrap().len(), capped["total_rows"], capped["truncated"]]),
            json!([5, null, true])
        );
        assert_eq!(db.admin.post("/query/count", request.clone()).ok()["total_rows"], MANY);
        let exported = db.admin.post("/query/export", merged(&request, &json!({"format": "csv"}))).text();
        assert!(
            exported.lines().skip(1).map(|line| line.parse::<u64>().unwrap()).eq(1..=MANY),
            "{exported:.200}"
        );

        succeeded(db.fetch("many", json!({"sql": self.many}), &[]));
        let failed = db.fetch("many", json!({"sql": self.breaks}), &[]);
        assert_eq!(failed["error"]["code"], "query_failed", "{failed}");
        db.admin
            .post("/query/export", json!({"connection": "db", "sql": self.breaks, "format": "csv"}))
            .error("query_failed");
        assert_eq!(
            db.admin.rows("SELECT count(*), sum(#1)::BIGINT FROM many"),
            json!([[MANY, MANY * (MANY + 1) / 2]])
        );
    }

    fn imports_and_links(&self, db: &Connected, lacks: Lacks) {
        let mut people = people();
        if lacks.empty_text {
            people[1][1] = Value::Null;
        }
        let copied = succeeded(db.fetch("copied", json!({"table": self.people, "cursor": "id"}), &["id"]));
        let refresh =
            db.admin.post(&format!("/datasets/{}/refresh", copied["outcome"]["dataset_id"]), Value::Null);
        assert_has(
            &succeeded(db.admin.finish(refresh))["outcome"].to_string(),
            "1 row read again, 0 rows added",
        );
        succeeded(db.fetch("live", json!({"table": self.people, "link": true}), &[]));
        for condition in ["true", "id > 1", "score <= 10.5", "name IN ('', 'x')", "born = DATE '2024-02-29'"]
        {
            let rows = |table| {
                db.admin.rows(&format!(
                    "SELECT id::BIGINT, name, score, born::DATE FROM {table} WHERE {condition} ORDER BY id"
                ))
            };
            assert_eq!(rows("live"), rows("copied"), "{condition}");
            assert!(condition != "true" || rows("live") == people, "{}", rows("live"));
        }
    }

    fn cancels_on_the_server(&self, db: &Connected, lacks: Lacks) {
        let started = db
            .admin
            .post("/fetches", json!({"name": "slow", "from": {"connection_id": 1, "sql": self.slow}}));
        wait_for("the query to start", || (self.is_running)().then_some(()));
        db.admin.post(&format!("/runs/{}/cancel", started.ok()["id"]), Value::Null).ok();
        assert_eq!(db.admin.finish(started)["status"], "cancelled");
        if !lacks.cancel {
            wait_for("the query to stop", || (!(self.is_running)()).then_some(()));
        }
    }
}
