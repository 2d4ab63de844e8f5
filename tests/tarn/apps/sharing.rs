//! Syncs on the server: who may start one, what they learn, schedules and cancelling.

use super::*;

fn add(rig: &Rig, client: &Client) {
    client.post("/connections", json!({"name": "app", "kind": rig.kind, "fields": rig.about["fields"]})).ok();
}

#[test]
fn a_shared_app_syncs_as_its_owner_and_shares_no_rows() {
    let rig = Rig::unconnected("rest");
    rig.act(json!([{"put": {"n": 1, "more": {"size": 1}}}, {"put": {"n": 2, "more": {"size": "N/A"}}}]));
    let (server, owner) = rig.tarn.start();
    let other = rig.tarn.client(&server, "bea", "analyst");
    add(&rig, &owner);
    other.post("/connections/1/sync", json!({})).error("not_found");
    owner.post("/grants", json!({"kind": "connection", "id": 1, "to": "bea", "level": "read"})).ok();

    let run = other.finish(other.post("/connections/1/sync", json!({})));
    assert_eq!((&run["outcome"]["summary"], &run["log"]), (&json!("Synced token of app: done."), &json!([])));
    assert_eq!(owner.get("/datasets").ok()[0]["owner"], "admin");
    assert_eq!(other.get("/datasets").ok(), json!([]));
    let stream = other.get("/connections/1/streams").ok()[0].take();
    assert!(
        ["rows", "dataset", "mark"].iter().all(|field| stream[field].is_null())
            && stream["result"]["summary"] == ""
    );
    let entries = owner.get("/audit").ok();
    let entry = entries.as_array().unwrap().iter().find(|entry| entry["action"] == "sync.stream").unwrap();
    assert_eq!((&entry["actor"], &entry["acted_as"]), (&json!("bea"), &json!("admin")));

    rig.tarn.run(&["table", "retype", "app.token", "size", "integer"]);
    rig.act(json!([{"put": {"n": 3, "more": {"size": "private"}}}]));
    let run = other.finish(other.post("/connections/1/sync", json!({})));
    let seen = format!("{run}{}{}", other.get("/connections/1/streams").text(), other.get("/notices").text());
    assert!(run["status"] == "failed" && !seen.contains("private"), "{seen}");
    assert_has(&owner.get("/notices").text(), "private");
}

#[test]
fn syncs_take_turns_show_progress_and_can_be_cancelled() {
    let rig = Rig::unconnected("rest");
    rig.act(json!([{"put": {"n": 1, "count": 150}}]));
    let (_server, admin) = rig.tarn.start();
    add(&rig, &admin);
    wait_for("the health check", || {
        Some(()).filter(|()| !admin.get("/connections/1").ok()["health"].is_null())
    });
    rig.fault_at(20, "stall");
    let (first, second) =
        (admin.post("/connections/1/sync", json!({})), admin.post("/connections/1/sync", json!({})));
    wait_for("the first to stall", || Some(()).filter(|()| rig.act(json!([]))["stalled"] == true));
    let run = |started: &Reply| admin.get(&format!("/runs/{}", started.ok()["id"])).ok();
    assert_eq!(
        (run(&first)["stage"].take(), run(&second)["status"].take()),
        (json!("Reading token: 100 records"), json!("queued"))
    );
    assert_eq!(admin.get("/datasets").ok(), json!([]));
    rig.act(json!([{"calm": {}}]));
    admin.post(&format!("/runs/{}/cancel", first.ok()["id"]), Value::Null).ok();
    assert_eq!(
        [first, second].map(|started| admin.finish(started)["status"].take()),
        ["cancelled", "succeeded"]
    );
    rig.assert_converged();
}

#[test]
fn a_schedule_syncs_an_app_and_its_failure_is_told_once() {
    let rig = Rig::new("jira");
    rig.switch(json!({"hidden": "OPS"}));
    rig.tarn.import("trigger", "a\n1\n", &[]);
    rig.tarn.run(&["schedule", "set", "app", "--connection", "--after", "trigger"]);
    rig.tarn.import("trigger", "a\n2\n", &[]);
    let _server = rig.tarn.serve();
    let notices =
        wait_for("a notice", || Some(rig.tarn.json(&["notices"])).filter(|notices| *notices != json!([])));
    assert_eq!(pluck(&notices, "title"), ["The schedule of app failed"]);
    assert_has(&notices.to_string(), "issues:OPS");
    rig.assert_converged();
}

#[test]
fn a_sync_lands_nothing_in_a_folder_that_someone_else_has_made_under_its_name() {
    let rig = Rig::new("rest");
    rig.tarn.run(&["user", "add", "bea", "--role", "analyst"]);
    rig.tarn.import("app.bait", "a\n1\n", &["--as", "bea"]);
    assert_has(&rig.try_sync(&[]).unwrap_err(), "The folder app belongs to bea");
}
