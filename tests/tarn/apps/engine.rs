//! What holds for every stream, tried on the generic REST source.

use super::*;

fn put(rig: &Rig, n: u32, more: Value) {
    rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": n, "more": more}}]));
}

fn type_of(rig: &Rig, column: &str) -> Value {
    rig.select(&format!("typeof({column})"), "LIMIT 1")[0][0].take()
}

#[test]
fn a_sync_killed_at_any_moment_loses_no_window() {
    let (rig, mut rng) = (Rig::new("rest"), fastrand::Rng::with_seed(4));
    assert!(rig.kill_at(3));
    let started = std::time::Instant::now();
    rig.converges();
    let whole_run = started.elapsed();
    let rounds: u32 = std::env::var("KILL_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        // Each window is further from the next than the lookback reaches.
        rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": 100 * (round + 1), "count": 20, "age": 40 * MINUTE, "step": 2 * MINUTE}}]));
        let mut sync =
            rig.tarn.command(&["sync", "app"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // The pause only picks the moment: any moment must pass.
        std::thread::sleep(whole_run.mul_f64(rng.f64() * 0.8));
        sync.kill().unwrap();
        sync.wait().unwrap();
        assert_eq!(rig.stored().len() % 20, 5);
    }
    rig.converges();
    assert!(rig.tarn.files("staging").is_empty());
}

#[test]
fn restoring_a_version_restores_its_mark() {
    let rig = Rig::new("rest");
    rig.sync();
    let mark = rig.state()["mark"].take();
    for n in [1, 2] {
        put(&rig, n, json!({}));
        rig.sync();
    }
    assert_ne!(rig.state()["mark"], mark);
    rig.tarn.run(&["table", "restore", "app.token", "1"]);
    assert_eq!(rig.state()["mark"], mark);
    assert_has(&rig.sync(), "0 added, 2 updated");
    rig.assert_converged();
}

#[test]
fn new_fields_and_wider_types_are_absorbed_and_reported() {
    let rig = Rig::new("rest");
    put(
        &rig,
        1,
        json!({"n": 1, "code": 7, "day": "2027-01-02", "tiny": 0.5, "owner": null, "later": null, "note": "x"}),
    );
    rig.sync();
    put(
        &rig,
        2,
        json!({"n": "#12345678901234567890.25", "owner": {"name": "Ann"}, "later": 3, "tags": [{"a": 1}]}),
    );
    rig.sync();
    assert_eq!(
        rig.select("n, owner_name, later, tags[1] ->> 'a'", "WHERE id IN (1, 2) ORDER BY id"),
        json!([["1.00", null, null, null], ["12345678901234567890.25", "Ann", 3, "1"]])
    );
    assert_has(&rig.notices(), "Column owner_name added");
    assert_has(&rig.tarn.fails(&["query", "SELECT owner FROM app.token"]), "owner");

    put(
        &rig,
        3,
        json!({"code": "007", "day": "2027-01-02T10:00:00+02:00", "tiny": "#1e-50", "when": "01/02/2027"}),
    );
    rig.converges();
    assert_eq!(
        rig.select("code, \"when\"", "WHERE id IN (1, 3) ORDER BY id"),
        json!([["7", null], ["007", "01/02/2027"]])
    );
    assert_eq!([type_of(&rig, "day"), type_of(&rig, "tiny")], ["TIMESTAMP WITH TIME ZONE", "DOUBLE"]);

    // A field that a record no longer has is not carried over.
    put(&rig, 1, json!({}));
    rig.sync();
    assert_eq!(rig.select("count(note)", ""), json!([[0]]));
}

#[test]
fn a_user_s_choices_survive_and_never_lose_a_value() {
    let rig = Rig::new("rest");
    put(&rig, 1, json!({"zone": 12, "size": "3", "junk": 1}));
    rig.sync();
    rig.tarn.run(&["table", "retype", "app.token", "zone", "text"]);
    rig.tarn.run(&["table", "retype", "app.token", "size", "decimal"]);
    rig.tarn.run(&["table", "drop-column", "app.token", "junk"]);
    assert_has(&rig.tarn.fails(&["table", "drop-column", "app.token", "id"]), "Syncs need id");
    assert_has(&rig.tarn.try_import("app.token", "id\n1\n", &[]).unwrap_err(), "comes from a connection");
    assert_has(&rig.sync(), "no change");
    for more in [&[][..], &["--start-over"]] {
        put(&rig, 2, json!({"zone": 13, "size": 4, "junk": 2}));
        rig.try_sync(more).unwrap();
        assert_eq!(rig.select("* EXCLUDE (name, updated, gone)", "WHERE id = 2"), json!([[2, "13", "4"]]));
    }
    put(&rig, 3, json!({"size": "large"}));
    assert_has(&rig.try_sync(&[]).unwrap_err(), "“large”");
}

#[test]
fn columns_that_are_left_out_are_never_stored_and_come_back_whole() {
    let rig = Rig::new("rest");
    put(&rig, 0, json!({"person": {"email": "ann@example.org"}}));
    put(&rig, 1, json!({}));
    assert_has(&rig.tarn.run(&["stream", "columns", "app", "token"]), "person_email");
    assert_has(&rig.tarn.fails(&["stream", "leave-out", "app", "token", "id"]), "is the key");
    rig.tarn.run(&["stream", "leave-out", "app", "token", "Person", "updated", "emial"]);
    rig.sync();
    assert_eq!(rig.select("*", "WHERE id = 0")[0].as_array().unwrap().len(), 3);
    assert_has(&rig.state().to_string(), "emial is to be left out");
    assert!(!rig.state()["mark"].is_null());
    rig.tarn.run(&["stream", "leave-out", "app", "token", "name"]);
    rig.sync();
    assert_eq!(rig.select("* EXCLUDE (updated)", "WHERE id = 0"), json!([[0, false, "ann@example.org"]]));
}

#[test]
fn a_full_refresh_keeps_columns_that_no_record_has_now() {
    let rig = Rig::new("rest");
    rig.connect(&json!({"cursor": "", "cursor_param": "", "key": "", "deleted": ""})).unwrap();
    put(&rig, 1, json!({"score": 5}));
    rig.sync();
    put(&rig, 1, json!({}));
    rig.converges();
    assert_eq!(type_of(&rig, "score"), "BIGINT");
    assert_has(&rig.sync(), "no change");
}

#[test]
fn one_stream_s_failure_leaves_the_others_and_notifies_once() {
    let rig = Rig::new("jira");
    rig.switch(json!({"hidden": "ENG"}));
    for _ in 0..2 {
        let error = rig.tarn.fails(&["sync", "app"]);
        assert_has(
            &error,
            "partial: 1 of 2 streams failed.\nissues:ENG: Jira answered 400: The project ENG does not exist",
        );
    }
    assert_eq!(rig.tarn.rows("SELECT count(*) FROM app.issues_ops"), json!([[25]]));
    assert_eq!(pluck(&rig.tarn.json(&["notices"]), "title"), ["The sync of app was partial"]);
    rig.tarn.run(&["stream", "choose", "app", "issues:OPS"]);
    rig.tarn.run(&["sync", "app"]);
    assert_has(
        &rig.tarn.fails(&["sync", "app", "--stream", "isues"]),
        "The streams are issues:ENG, issues:OPS",
    );
}

#[test]
fn a_table_that_is_renamed_deleted_or_orphaned_is_followed_and_a_stranger_s_is_not_touched() {
    let rig = Rig::new("rest");
    rig.tarn.import("app.token", "a\n1\n", &[]);
    assert_has(&rig.try_sync(&[]).unwrap_err(), "The name app.token is taken");
    rig.tarn.run(&["table", "delete", "app.token"]);
    rig.converges();
    rig.tarn.run(&["table", "delete", "app.token"]);
    rig.converges();
    rig.tarn.run(&["connection", "delete", "app", "--force"]);
    rig.connect(&json!({})).unwrap();
    put(&rig, 1, json!({}));
    rig.converges();
    assert_eq!(rig.version(), 2);
    rig.tarn.run(&["table", "set", "app.token", "--rename", "moved"]);
    put(&rig, 30, json!({}));
    rig.sync();
    assert_eq!(rig.tarn.rows("SELECT count(*) FROM moved"), json!([[26]]));
}

#[test]
fn another_account_s_records_never_join_the_old_ones() {
    let rig = Rig::new("rest");
    rig.sync();
    // Another way to sign in to the same account keeps what the app has purged.
    rig.act(json!([{"set": {"pageCap": 100}}, {"forget": {"n": 0, "count": 1}}]));
    rig.connect(&json!({"auth": "basic", "username": "ann", "password": rig.about["fields"]["api_key"]}))
        .unwrap();
    assert_has(&rig.sync(), "no change");
    rig.act(json!([{"forget": {"n": 0, "count": 25}}, {"put": {"n": 100, "count": 3, "age": 9 * DAY}}]));
    rig.connect(&json!({"auth": "bearer", "username": "", "password": ""})).unwrap();
    rig.converges();
    assert_has(&rig.notices(), "another account");
}

#[test]
fn every_kind_of_paging_and_sign_in_converges_under_edits() {
    let forms = [
        json!({"paths": "items=link", "paging": "link", "next": "", "auth": "header", "key_name": "X-Key"}),
        json!({"paths": "items=page", "paging": "page", "auth": "query", "key_name": "key"}),
        json!({"paths": "items=offset", "paging": "offset", "total": "total"}),
        json!({"paths": "items=/last", "paging": "last-key", "auth": "client-credentials", "client_id": "client"}),
    ];
    for mut form in forms {
        let mut rig = Rig::new("rest");
        form["token_url"] = json!(format!("{}/oauth/token", rig.about["base"].as_str().unwrap()));
        form["client_secret"] = rig.about["fields"]["api_key"].clone();
        rig.connect(&form).unwrap();
        rig.stream = "items".into();
        rig.act(json!([{"plant": {"page": 2, "action": {"put": {"n": 2}}}}]));
        rig.sync();
        rig.converges();
    }
}

#[test]
fn a_description_that_does_not_fit_the_api_fails_and_names_the_cause() {
    let cases = [
        (json!({"records": "items"}), "no list at items"),
        (json!({"paging": "link", "next": ""}), "next says that more pages follow"),
        (json!({"page_param": "wrong"}), "a page that has been read already"),
        (json!({"paths": "token=page", "paging": "page", "page_param": "wrong"}), "two pages are the same"),
        (json!({"paths": "token=page", "paging": "page"}), "set first_page to 0"),
        (
            json!({"paths": "token=page", "paging": "link", "next": "", "total": "total"}),
            "counts 25 records, and gave 7",
        ),
        (json!({"key": "gone", "deleted": ""}), "have the same gone"),
        (json!({"key": "uid", "deleted": ""}), "has no uid"),
        (json!({"key": ""}), "key must be given"),
        (json!({"cursor_format": "%Q"}), "cursor_format must be"),
        (json!({"auth": "query", "key_name": "k", "api_key": "a/secret key"}), "k=(secret)"),
        // The same server under another name is another origin.
        (json!({"paths": "token=link", "paging": "link", "next": ""}), "another server"),
    ];
    for (form, cause) in cases {
        let rig = Rig::new("rest");
        rig.switch(json!({"host": "localhost", "first": 0}));
        assert_has(&rig.connect(&form).and_then(|_| rig.try_sync(&[])).unwrap_err(), cause);
        assert_eq!(rig.tarn.json(&["table", "list"]), json!([]));
    }
}

#[test]
fn a_counter_s_mark_never_passes_an_edit_to_a_page_that_had_been_read() {
    let rig = Rig::new("rest");
    rig.switch(json!({"counts": true}));
    rig.connect(&json!({"cursor": "revision", "cursor_param": "revision", "cursor_format": "number"}))
        .unwrap();
    let edits = [1, 2, 3, 20].map(|n| json!({"plant": {"page": 2, "action": {"put": {"n": n}}}}));
    rig.act(json!(edits));
    rig.sync();
    rig.converges();
}
