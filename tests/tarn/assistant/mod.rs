//! Models, Ask and descriptions, against a scripted model server.

mod agents;
mod model;

use std::io::Write;

use serde_json::{Value, json};

use self::model::*;
use crate::support::*;

struct Scene {
    tarn: Tarn,
    server: Server,
    admin: Client,
    model: Model,
}

fn draft(model: &Model, protocol: &str, sample_rows: bool) -> Value {
    let settings =
        json!({"protocol": protocol, "url": model.url, "model": "toy", "sample_rows": sample_rows});
    json!({"name": protocol, "key": KEY, "settings": settings})
}

fn scene(protocol: &str, settings: &[&str]) -> Scene {
    let (tarn, model) = (Tarn::with(settings), Model::start());
    let (server, admin) = tarn.start();
    admin.import(
        "shop.orders",
        "id,region,total,card\n1,north,$1.10,card-a\n2,south,$2.20,card-b\n3,north,$3.30,card-c\n",
    );
    admin.import("hr.salaries", "who,pay\nboss,987654\n");
    admin.post("/models", draft(&model, protocol, true)).ok();
    Scene { tarn, server, admin, model }
}

#[track_caller]
fn lines(reply: Reply) -> Vec<Value> {
    assert_eq!(reply.status, 200, "{}", reply.text());
    reply.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn ask(client: &Client, question: &str) -> Value {
    lines(client.post("/ask", json!({"question": question}))).pop().unwrap()
}

#[test]
fn no_model_becomes_the_default_unasked() {
    let tarn = Tarn::new();
    for name in ["local", "hosted"] {
        tarn.run(&["model", "set", name, "--url", "http://model.invalid/v1"]);
    }
    assert_has(&tarn.fails(&["model", "delete", "local"]), "Make another one the default first.");
    tarn.run(&["model", "set", "hosted", "--default"]);
    tarn.run(&["model", "delete", "local"]);
    tarn.run(&["model", "delete", "hosted"]);
}

#[test]
fn without_a_model_nothing_is_sent_and_a_key_is_never_shown() {
    let (tarn, model) = (Tarn::new(), Model::start());
    let (server, admin) = tarn.start();
    admin.post("/ask", json!({"question": "Anything?"})).error("no_model");
    model.play([say("OK")]);
    let mut body = draft(&model, "openai", true);
    assert_eq!(admin.post("/models/test", body.clone()).ok()["reply"], "OK");
    assert_eq!(admin.get("/models").ok(), json!([]));

    body["id"] = admin.post("/models", body.clone()).ok()["id"].take();
    assert!(!admin.get("/models").text().contains(KEY) && !admin.get("/audit").text().contains(KEY));
    assert!(
        tarn.files("")
            .iter()
            .all(|file| !String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).contains(KEY))
    );
    assert_eq!(tarn.client(&server, "vic", "viewer").get("/models").ok()[0]["settings"], Value::Null);

    model.play([say("Still OK")]);
    assert_has(&tarn.run(&["model", "test"]), "Still OK");
    let other = Model::start();
    (body["key"], body["settings"]["url"]) = (Value::Null, json!(other.url));
    assert_has(&admin.post("/models/test", body).text(), "enter the key again");
    assert!(other.heard().is_empty());
}

#[test]
fn ask_repairs_its_sql_shows_what_it_reads_and_runs_nothing() {
    for protocol in PROTOCOLS {
        let Scene { tarn, server, admin, model } = scene(protocol, &[]);
        let ann = tarn.client(&server, "ann", "analyst");
        tarn.run(&["grant", "read", "shop.orders", "--to", "ann", "--hide", "card"]);
        admin.post("/terms", json!({"name": "Takings", "definition": "The sum of total."})).ok();
        // It would fail if it ran.
        let good = "SELECT sum(o.total), error('ran') FROM orders o JOIN orders p ON o.id = p.id WHERE o.region = 'north'";
        model.play([
            say("```sql\nSELECT sum(totl) FROM orders\n```"),
            say(&format!("```sql\n{good};\n```\nNorth only.")),
        ]);
        let events = lines(ann.post("/ask", json!({"question": "What are the takings?"})));
        assert_eq!(
            pluck(&json!(events), "type"),
            ["started", "text", "text", "repair", "text", "text", "proposal"]
        );
        let proposal = &events[6]["proposal"];
        assert_eq!(
            (&proposal["sql"], &proposal["error"], &proposal["message"]),
            (&json!(good), &Value::Null, &json!("North only."))
        );
        let outline = json!({"tables": ["shop.orders"], "joins": ["JOIN orders p ON o.id = p.id"], "filters": ["o.region = 'north'"], "is_complete": true});
        assert_eq!(proposal["outline"], outline);
        let heard = model.heard();
        assert_has(&heard[0], "The sum of total.");
        assert_has(heard[1].split("That fails with").nth(1).unwrap(), "totl");
        assert!(
            ["salaries", "card", "south"].iter().all(|private| !heard[1].contains(private)),
            "{}",
            heard[1]
        );

        model.play(vec![say("```sql\nDELETE FROM orders\n```"); 9]);
        assert_eq!(ask(&ann, "Tidy up")["proposal"]["error"]["code"], "sql_not_allowed");
        assert_eq!(model.heard().len(), 3);

        model.play([say("PIVOT orders ON region USING sum(total)")]);
        let earlier = json!([{"question": "Takings?", "message": "", "sql": "SELECT 41"}]);
        let fixed = lines(ann.post(
            "/ask",
            json!({"question": "Fix it", "sql": "SELEC 42", "error": "No such word", "earlier": earlier}),
        ));
        assert_eq!(fixed.last().unwrap()["proposal"]["repairs"], 0, "{fixed:?}");
        ["SELECT 41", "SELEC 42", "No such word"].iter().for_each(|said| assert_has(&model.heard()[0], said));

        model.play([say("SELECT count(*) FROM orders")]);
        assert_eq!(tarn.run(&["ask", "How many?"]).trim(), "SELECT count(*) FROM orders");
    }
}

#[test]
fn among_many_tables_the_relevant_ones_are_sent() {
    let Scene { admin, model, server: _server, tarn: _tarn } = scene("openai", &[]);
    for n in 0..14 {
        admin.import(&format!("a{n}"), "x\n1\n");
    }
    model.play([say("Which year?")]);
    assert_eq!(ask(&admin, "Which regions pay best?")["proposal"]["sql"], Value::Null);
    ["Table shop.orders", "Table hr.salaries", "4 more tables"]
        .iter()
        .for_each(|text| assert_has(&model.heard()[0], text));
}

#[test]
fn a_failing_model_gives_an_error_and_never_half_a_query() {
    for protocol in PROTOCOLS {
        let Scene { admin, model, server: _server, tarn: _tarn } = scene(protocol, &[]);
        let stream = "text/event-stream";
        for (script, code, message) in [
            (vec![Act::RunOut("SELECT 1")], "remote_failed", "cut off"),
            (vec![Act::BreakOff("SELECT 1")], "remote_failed", "broke off"),
            (vec![say("")], "remote_failed", "is empty"),
            (vec![Act::Raw(stream, "data: {oops\n\n")], "remote_failed", "not valid JSON"),
            (
                vec![Act::Raw(stream, "data: {\"error\":{\"message\":\"Overloaded\"}}\n\n")],
                "remote_failed",
                "Overloaded",
            ),
            (vec![Act::Raw("text/html", "<p>Sign in")], "remote_failed", "not a stream"),
            (vec![Act::Status(401)], "login_failed", "No, [key]."),
            (vec![Act::Status(429); 20], "too_many_attempts", "429"),
        ] {
            model.play(script);
            let error = &ask(&admin, "One?")["error"];
            assert_eq!(error["code"], code, "{error}");
            assert_has(error["message"].as_str().unwrap(), message);
        }
        model.play([Act::Status(429), say("SELECT 1")]);
        assert_eq!(ask(&admin, "One?")["proposal"]["sql"], "SELECT 1");

        model.play([Act::Hang]);
        let mut socket = std::net::TcpStream::connect(admin.url.trim_start_matches("http://")).unwrap();
        let (token, body) = (&admin.headers[0].1, r#"{"question":"One?"}"#);
        let head = format!(
            "host: x\r\nauthorization: {token}\r\ncontent-type: application/json\r\ncontent-length: {}",
            body.len()
        );
        write!(socket, "POST /api/v1/ask HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        wait_for("the model to be asked", || model.heard().pop());
        drop(socket);
        wait_for("the call to be cancelled", || (model.log.lock().unwrap().hang_ups == 1).then_some(()));

        let Scene { admin, model, server: _server, tarn: _tarn } =
            scene(protocol, &["assistant.timeout=300ms"]);
        model.play([Act::Hang]);
        assert_eq!(ask(&admin, "One?")["error"]["code"], "query_timeout");
    }
}

#[test]
fn generated_descriptions_wait_to_be_accepted_and_only_fill_blanks() {
    let Scene { tarn, server, admin, model } = scene("openai", &[]);
    let reply = json!({"table": "Orders.", "columns": {"id": "A number.", "region": "A place.", "total": "Money.", "none": "?"}});
    model.play([say("Sorry."), say(&format!("```json\n{reply}\n```"))]);
    admin.post("/datasets/1/generated", Value::Null).error("remote_failed");
    assert_has(&model.heard()[0], "card-a");
    tarn.run(&["model", "set", "openai", "--sample-rows", "false"]);
    let mut drafts = admin.post("/datasets/1/generated", Value::Null).ok();
    assert!(!model.heard()[1].contains("card-a"));
    assert_eq!(pluck(&drafts, "column"), ["", "id", "region", "total"]);
    assert_eq!(admin.get("/datasets/1").ok()["description"], "");

    let ann = tarn.client(&server, "ann", "analyst");
    tarn.run(&["grant", "read", "shop.orders", "--to", "ann", "--where", "region = 'north'"]);
    assert_eq!(ann.get("/datasets/1/generated").ok(), json!([]));

    admin.send("PATCH", "/datasets/1/notes", json!({"column": "region", "description": "Mine."})).ok();
    drafts
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|draft| drop(draft.as_object_mut().unwrap().remove("model")));
    drafts[3]["text"] = "Not what was drafted.".into();
    let left = admin.send("PATCH", "/datasets/1/generated", json!({"accept": true, "drafts": drafts})).ok();
    assert_eq!(pluck(&left, "column"), ["total"]);
    assert_eq!(admin.get("/datasets/1").ok()["description"], "Orders.");
    assert_eq!(pluck(&admin.get("/datasets/1/notes").ok(), "description"), ["A number.", "Mine."]);
}
