//! Every route, crossed with every kind of caller.

use serde_json::{Value, json};

use crate::auth::routes;
use crate::sandbox::wait_for_hot_copies;
use crate::support::*;

const CALLERS: [&str; 6] = ["anonymous", "viewer", "stranger", "grantee", "owner", "admin"];

/// Who is let in. The viewer and the grantee may read the table, its folder, the saved query and
/// the connection. Its host is not on the allow-list, so whoever is let in gets `address_refused`.
const ANYONE: &str = "anonymous viewer stranger grantee owner admin";
const SIGNED_IN: &str = "viewer stranger grantee owner admin";
const WRITERS: &str = "stranger grantee owner admin";
const READERS: &str = "viewer grantee owner admin";
const OWNERS: &str = "owner admin";
const OWNER: &str = "owner";
const ADMIN: &str = "admin";

/// Their ids are 1 to 4.
fn saved_work() -> [Value; 4] {
    let join = json!({"type": "join", "table": "f.t", "how": "left", "on": [{"left": "a", "right": "a"}]});
    let filter = json!({"name": "a", "type": "dropdown", "options_from": {"table": "f.t", "column": "a"}});
    let widget = json!({"id": "w", "x": 0, "y": 0, "width": 1, "height": 1, "source": {"type": "workflow", "workflow": "w", "query": "q"}});
    [
        json!({"name": "made", "base": "f.t", "steps": [join]}),
        json!({"name": "w", "queries": [{"name": "q", "sql": "FROM f.t"}]}),
        json!({"name": "m", "table": "f.t", "measures": [{"name": "n", "function": "count_rows"}]}),
        json!({"name": "d", "filters": [filter], "widgets": [widget]}),
    ]
    .map(|definition| json!({"definition": definition}))
}

/// Ids are 1, apart from a second of some kinds for the routes that destroy one.
fn table() -> Vec<(&'static str, &'static str, Value, &'static str)> {
    let (none, sql) = (Value::Null, json!({"sql": "FROM f.t"}));
    let (retype, import) = (
        json!({"column": "a", "options": {"type": "text"}}),
        json!({"uploads": ["UPLOAD"], "name": "f.t", "mode": "append"}),
    );
    let (direct, draft) = (
        json!({"connection": "db", "sql": "SELECT 1"}),
        json!({"name": "CALLER", "kind": "postgres", "fields": nowhere()}),
    );
    let fetch = json!({"name": "CALLER", "from": {"connection_id": 1, "sql": "SELECT 1"}});
    let ([flow, workflow, metrics, dashboard], widget) =
        (saved_work(), json!({"dashboard": 4, "widget": "w"}));
    vec![
        ("GET /openapi.json", "", none.clone(), SIGNED_IN),
        ("GET /session", "", none.clone(), ANYONE),
        // Let in, and then refused for their content.
        ("POST /session", "", json!({}), ANYONE),
        ("POST /setup", "", json!({}), ANYONE),
        ("POST /password", "", json!({}), ANYONE),
        ("GET /oidc/start", "", none.clone(), ANYONE),
        ("GET /oidc/callback", "", none.clone(), ANYONE),
        ("PUT /password", "", json!({}), SIGNED_IN),
        ("DELETE /session", "", none.clone(), SIGNED_IN),
        ("GET /tokens", "", none.clone(), SIGNED_IN),
        ("POST /tokens", "", json!({"name": "t"}), SIGNED_IN),
        ("DELETE /tokens/{id}", "/tokens/6", none.clone(), OWNERS),
        ("POST /query", "", sql.clone(), READERS),
        ("POST /query/export", "", json!({"sql": "FROM f.t", "format": "csv"}), READERS),
        ("POST /query/plan", "", sql.clone(), READERS),
        ("POST /query/profile", "", sql, READERS),
        ("GET /backups", "", none.clone(), ADMIN),
        ("POST /backups", "", none.clone(), ADMIN),
        ("GET /backups/{name}", "/backups/tarn-20260101T000000.000Z.backup", none.clone(), ADMIN),
        ("GET /saved", "", none.clone(), SIGNED_IN),
        ("DELETE /saved/{id}", "", none.clone(), OWNERS),
        ("GET /saved/{id}/revisions", "", none.clone(), READERS),
        ("GET /saved/{id}/runs", "", none.clone(), READERS),
        ("GET /definitions", "", none.clone(), SIGNED_IN),
        (
            "POST /definitions",
            "",
            json!({"files": [{"name": "f", "text": "kind = 'dashboard'\nname = 'applied by CALLER'"}]}),
            WRITERS,
        ),
        ("POST /flows", "", json!({"definition": {"name": "flow_CALLER", "base": "t"}}), WRITERS),
        ("GET /flows/{id}", "", none.clone(), READERS),
        ("PUT /flows/{id}", "", flow.clone(), OWNERS),
        ("POST /flows/plan", "", flow.clone(), SIGNED_IN),
        ("POST /flows/join", "", flow, READERS),
        ("POST /flows/{id}/runs", "", json!({"only": true}), OWNERS),
        ("GET /flows/{id}/columns", "", none.clone(), READERS),
        ("POST /workflows", "", json!({"definition": {"name": "workflow_CALLER"}}), WRITERS),
        ("GET /workflows/{id}", "/workflows/2", none.clone(), READERS),
        ("PUT /workflows/{id}", "/workflows/2", workflow.clone(), OWNERS),
        ("POST /workflows/validate", "", workflow.clone(), SIGNED_IN),
        ("POST /workflows/try", "", workflow.clone(), SIGNED_IN),
        (
            "POST /workflows/rename",
            "",
            json!({"definition": workflow["definition"], "from": "q", "to": "r"}),
            SIGNED_IN,
        ),
        ("POST /workflows/query", "", json!({"id": 2, "query": "q"}), READERS),
        ("POST /workflows/export", "", json!({"id": 2, "query": "q"}), READERS),
        ("POST /workflows/{id}/changes", "/workflows/2/changes", json!({"revision": 1}), OWNERS),
        ("POST /workflows/{id}/publications", "/workflows/2/publications", json!({"revision": 1}), OWNERS),
        ("GET /workflows/{id}/publications", "/workflows/2/publications", none.clone(), READERS),
        ("GET /workflows/{id}/published", "/workflows/2/published", none.clone(), READERS),
        ("POST /workflows/{id}/runs", "/workflows/2/runs", json!({"save": false}), READERS),
        ("GET /runs/{id}/queries", "", none.clone(), OWNERS),
        ("POST /metrics", "", json!({"definition": {"name": "CALLER", "table": "t"}}), WRITERS),
        ("GET /metrics/{id}", "/metrics/3", none.clone(), READERS),
        ("PUT /metrics/{id}", "/metrics/3", metrics, OWNERS),
        ("POST /metrics/sql", "", json!({"id": 3, "query": {"measures": ["n"]}}), READERS),
        ("POST /metrics/query", "", json!({"id": 3, "query": {"measures": ["n"]}}), READERS),
        ("POST /dashboards", "", json!({"definition": {"name": "CALLER"}}), WRITERS),
        ("GET /dashboards/{id}", "/dashboards/4", none.clone(), READERS),
        ("PUT /dashboards/{id}", "/dashboards/4", dashboard, OWNERS),
        ("POST /widgets/open", "", widget.clone(), READERS),
        ("POST /widgets/query", "", json!({"request": widget}), READERS),
        ("POST /widgets/export", "", json!({"request": widget, "format": "csv"}), READERS),
        ("POST /widgets/options", "", json!({"request": widget, "filter": "a"}), READERS),
        ("GET /schema", "", none.clone(), SIGNED_IN),
        ("GET /queries", "", none.clone(), SIGNED_IN),
        ("POST /queries", "", json!({"name": "q", "sql": ""}), SIGNED_IN),
        ("GET /queries/{id}", "", none.clone(), READERS),
        ("PUT /queries/{id}", "", json!({"name": "q", "sql": ""}), OWNERS),
        ("DELETE /queries/{id}", "", none.clone(), OWNERS),
        ("GET /history", "", none.clone(), SIGNED_IN),
        ("POST /history", "", json!({"sql": "1", "engine": "server", "elapsed_ms": 1, "rows": 1}), SIGNED_IN),
        ("DELETE /history", "", none.clone(), SIGNED_IN),
        ("POST /uploads", "/uploads?name=a.csv", json!("a"), WRITERS),
        ("POST /imports/preview", "", import.clone(), OWNER),
        ("POST /imports", "", import, OWNER),
        ("DELETE /uploads/{id}", "/uploads/UPLOAD", none.clone(), OWNER),
        ("POST /demo", "", none.clone(), WRITERS),
        ("GET /datasets", "", none.clone(), SIGNED_IN),
        ("GET /datasets/{id}", "", none.clone(), READERS),
        ("PATCH /datasets/{id}", "", json!({"description": "d"}), OWNERS),
        ("DELETE /datasets/{id}", "/datasets/1?force=true", none.clone(), OWNERS),
        ("GET /datasets/{id}/file", "/datasets/1/file?version=1&key=KEY", none.clone(), READERS),
        ("GET /datasets/{id}/dependents", "", none.clone(), OWNERS),
        ("GET /datasets/{id}/versions", "", none.clone(), READERS),
        ("GET /datasets/{id}/schema-changes", "", none.clone(), READERS),
        ("POST /datasets/{id}/versions/{number}/restore", "", none.clone(), OWNERS),
        ("POST /datasets/{id}/diff", "", json!({"from": 1, "to": 1}), READERS),
        ("POST /datasets/{id}/retype/preview", "", retype.clone(), OWNERS),
        ("POST /datasets/{id}/retype", "", retype, OWNERS),
        (
            "POST /datasets/{id}/drop-column",
            "/datasets/1/drop-column?force=true",
            json!({"column": "b"}),
            OWNERS,
        ),
        ("GET /datasets/{id}/notes", "", none.clone(), READERS),
        ("PATCH /datasets/{id}/notes", "", json!({"column": "a", "description": "d"}), OWNERS),
        ("PUT /datasets/{id}/favourite", "", none.clone(), READERS),
        ("DELETE /datasets/{id}/favourite", "", none.clone(), READERS),
        ("GET /datasets/{id}/profile", "", none.clone(), READERS),
        ("GET /trash", "", none.clone(), SIGNED_IN),
        ("POST /trash/{id}/restore", "/trash/2/restore", json!({}), OWNERS),
        ("DELETE /trash/{id}", "/trash/2", none.clone(), OWNERS),
        ("GET /search", "", none.clone(), SIGNED_IN),
        ("GET /lineage", "/lineage?kind=table&id=1", none.clone(), READERS),
        ("GET /folders", "", none.clone(), SIGNED_IN),
        ("POST /folders", "", json!({"name": "f.inner"}), OWNERS),
        ("PATCH /folders/{id}", "", json!({"name": "g"}), OWNERS),
        ("DELETE /folders/{id}", "/folders/2", none.clone(), OWNERS),
        ("GET /terms", "", none.clone(), SIGNED_IN),
        ("POST /terms", "", json!({"name": "CALLER", "definition": ""}), WRITERS),
        ("PUT /terms/{id}", "", json!({"name": "x", "definition": ""}), OWNERS),
        ("DELETE /terms/{id}", "", none.clone(), OWNERS),
        ("GET /connectors", "", none.clone(), SIGNED_IN),
        ("GET /connections", "", none.clone(), SIGNED_IN),
        ("POST /connections", "", draft.clone(), WRITERS),
        ("POST /connections/test", "/connections/test?id=1", draft.clone(), OWNERS),
        ("GET /connections/{id}", "", none.clone(), READERS),
        ("PUT /connections/{id}", "", draft, OWNERS),
        ("DELETE /connections/{id}", "", none.clone(), OWNERS),
        ("POST /connections/{id}/test", "", none.clone(), READERS),
        ("GET /connections/{id}/schema", "", none.clone(), READERS),
        ("GET /connections/{id}/streams", "/connections/APP/streams", none.clone(), READERS),
        ("PATCH /connections/{id}/streams", "/connections/APP/streams", json!([]), OWNERS),
        (
            "POST /connections/{id}/streams/discover",
            "/connections/APP/streams/discover",
            none.clone(),
            OWNERS,
        ),
        (
            "GET /connections/{id}/streams/columns",
            "/connections/APP/streams/columns?stream=s",
            none.clone(),
            OWNERS,
        ),
        (
            "POST /connections/{id}/streams/start-over",
            "/connections/APP/streams/start-over",
            json!({"streams": []}),
            OWNERS,
        ),
        (
            "POST /connections/{id}/sync",
            "/connections/APP/sync",
            json!({"streams": []}),
            "grantee owner admin",
        ),
        ("POST /connections/{id}/crawl", "", none.clone(), OWNERS),
        ("GET /connections/{id}/store", "/connections/2/store", none.clone(), READERS),
        (
            "GET /connections/{id}/store/files",
            "/connections/2/store/files?table=loose",
            none.clone(),
            READERS,
        ),
        (
            "POST /connections/{id}/store/regroup",
            "/connections/2/store/regroup",
            json!({"folder": "", "grouping": "auto"}),
            OWNERS,
        ),
        (
            "POST /connections/{id}/store/read",
            "/connections/2/store/read",
            json!({"table": "loose", "options": {}}),
            OWNERS,
        ),
        ("PUT /connections/{id}/mount", "/connections/2/mount", json!({"folder": null}), OWNERS),
        ("GET /datasets/{id}/store", "", none.clone(), READERS),
        ("POST /query/count", "", direct.clone(), READERS),
        ("POST /query/describe", "", direct, READERS),
        ("POST /fetches", "", fetch, "grantee owner admin"),
        ("POST /datasets/{id}/refresh", "", json!({}), OWNERS),
        ("GET /schedules", "", none.clone(), SIGNED_IN),
        (
            "PUT /schedules",
            "",
            json!({"kind": "connection", "id": 1, "timing": {"every": "hour", "minute": 0}}),
            OWNERS,
        ),
        ("DELETE /schedules", "/schedules?kind=connection&id=1", none.clone(), OWNERS),
        ("GET /notices", "", none.clone(), SIGNED_IN),
        ("POST /notices/{id}/read", "", none.clone(), SIGNED_IN),
        ("GET /runs", "", none.clone(), SIGNED_IN),
        ("GET /runs/{id}", "", none.clone(), OWNERS),
        ("POST /runs/{id}/cancel", "", none.clone(), OWNERS),
        ("GET /runs/{id}/rejects", "", none.clone(), OWNERS),
        ("GET /principals", "", none.clone(), WRITERS),
        ("GET /users", "", none.clone(), ADMIN),
        ("POST /users", "", json!({"name": "new", "role": "admin"}), ADMIN),
        ("PATCH /users/{id}", "", json!({"role": "analyst"}), ADMIN),
        ("POST /users/{id}/link", "", none.clone(), ADMIN),
        ("POST /users/{id}/transfer", "/users/4/transfer", json!({"to": 2}), ADMIN),
        ("GET /users/{id}/tokens", "/users/4/tokens", none.clone(), OWNERS),
        ("GET /groups", "", none.clone(), ADMIN),
        ("POST /groups", "", json!({"name": "new"}), ADMIN),
        ("PATCH /groups/{id}", "/groups/2", json!({"add": ["stranger"]}), ADMIN),
        ("DELETE /groups/{id}", "/groups/2", none.clone(), ADMIN),
        ("GET /grants", "/grants?kind=table&id=1", none.clone(), OWNERS),
        ("POST /grants", "", json!({"kind": "table", "id": 1, "to": "stranger", "level": "edit"}), OWNERS),
        ("DELETE /grants/{id}", "", none.clone(), OWNERS),
        ("GET /audience", "/audience?kind=table&id=1", none.clone(), OWNERS),
        ("PUT /owner", "", json!({"kind": "table", "id": 1, "owner": "stranger"}), OWNERS),
        ("GET /models", "", none.clone(), SIGNED_IN),
        ("POST /models", "", json!({"name": "new", "settings": model()}), ADMIN),
        ("POST /models/test", "", json!({"name": "new", "settings": model()}), ADMIN),
        ("DELETE /models/{id}", "", none.clone(), ADMIN),
        // These two stream their refusal at the gate.
        ("POST /ask", "", json!({"question": "q"}), SIGNED_IN),
        ("POST /agents/{id}/chat", "/agents/5/chat", json!({"question": "q"}), READERS),
        ("GET /datasets/{id}/generated", "", none.clone(), READERS),
        ("POST /datasets/{id}/generated", "", none.clone(), OWNERS),
        ("PATCH /datasets/{id}/generated", "", json!({"accept": true, "drafts": []}), OWNERS),
        ("POST /agents", "", json!({"definition": {"name": "CALLER"}}), WRITERS),
        ("GET /agents/{id}", "/agents/5", none.clone(), READERS),
        ("PUT /agents/{id}", "/agents/5", json!({"definition": {"name": "agent"}}), OWNERS),
        ("GET /agents/{id}/conversations", "/agents/5/conversations", none.clone(), READERS),
        ("GET /conversations/{id}", "", none.clone(), OWNER),
        ("DELETE /conversations/{id}", "", none.clone(), OWNER),
        ("GET /secrets", "", none.clone(), SIGNED_IN),
        ("PUT /secrets/{name}", "", json!({"value": "v"}), WRITERS),
        ("DELETE /secrets/{name}", "/secrets/theirs", none.clone(), OWNER),
        ("GET /system", "", none.clone(), ADMIN),
        ("GET /system/tables", "", none.clone(), ADMIN),
        ("GET /system/activity", "", none.clone(), ADMIN),
        // No query is running, so the admin is let in and finds none.
        ("DELETE /system/queries/{id}", "", none.clone(), ADMIN),
        ("GET /manual", "", none.clone(), SIGNED_IN),
        ("GET /audit", "", none.clone(), ADMIN),
        ("GET /audit/export", "", none, ADMIN),
    ]
}

fn model() -> Value {
    json!({"protocol": "openai", "url": "http://127.0.0.1", "model": "m", "sample_rows": false})
}

fn nowhere() -> Value {
    json!({"host": "127.0.0.1", "database": "d", "username": "u"})
}

struct Scene {
    tarn: Tarn,
    tokens: Vec<String>,
    upload: String,
    app: String,
    key: String,
}

fn scene() -> Scene {
    // A provider that is refused before any connection is made.
    let tarn = Tarn::with(&[
        "oidc.issuer=none",
        "oidc.client_id=tarn",
        "outbound.allow=127.0.0.2",
        "connections.health_interval=0s",
        &format!("stores.folder_roots={}", std::env::temp_dir().display()),
    ]);
    let server = tarn.serve();
    let roles = ["viewer", "analyst", "analyst", "analyst", "admin"];
    let clients: Vec<_> =
        CALLERS[1..].iter().zip(roles).map(|(name, role)| tarn.client(&server, name, role)).collect();
    let owner = &clients[3];
    let request = json!({"uploads": [owner.upload("t.csv", "a,b\n1,2\n3,4,5\n6,7\n")], "name": "f.t", "options": {"skip_bad_rows": true}});
    owner.finish(owner.post("/imports", request));
    owner.delete(&format!("/datasets/{}", owner.import("gone", "a\n1\n"))).ok();
    owner.post("/folders", json!({"name": "empty"})).ok();
    owner.post("/queries", json!({"name": "q", "sql": "SELECT 1"})).ok();
    owner.post("/terms", json!({"name": "term", "definition": ""})).ok();
    owner.post("/tokens", json!({"name": "spare"})).ok();
    owner.send("PUT", "/secrets/theirs", json!({"value": "v"})).ok();
    owner.post("/connections", json!({"name": "db", "kind": "postgres", "fields": nowhere()})).ok();
    tarn.write("loose.csv", "a\n1\n");
    owner
        .post("/connections", json!({"name": "files", "kind": "folder", "fields": {"path": tarn.path("")}}))
        .ok();
    owner.get("/connections/2/schema").ok();
    tarn.run(&["group", "add", "readers", "viewer", "grantee"]);
    for (kind, id) in [("folder", 1), ("folder", 2), ("query", 1), ("connection", 1), ("connection", 2)] {
        owner.post("/grants", json!({"kind": kind, "id": id, "to": "readers", "level": "read"})).ok();
    }
    let fields = json!({"base_url": "http://127.0.0.1", "paths": "s"});
    let app = owner.post("/connections", json!({"name": "app", "kind": "rest", "fields": fields})).ok()["id"]
        .take();
    owner.post("/grants", json!({"kind": "connection", "id": app, "to": "readers", "level": "read"})).ok();
    for (path, definition) in
        ["/flows", "/workflows", "/metrics", "/dashboards"].into_iter().zip(saved_work())
    {
        let saved = owner.post(path, definition).ok();
        owner
            .post(
                "/grants",
                json!({"kind": saved["kind"], "id": saved["id"], "to": "readers", "level": "read"}),
            )
            .ok();
    }
    clients[4].post("/models", json!({"name": "model", "settings": model()})).ok();
    owner.post("/agents", json!({"definition": {"name": "agent"}})).ok();
    owner.post("/grants", json!({"kind": "agent", "id": 5, "to": "readers", "level": "read"})).ok();
    owner.post("/agents/5/chat", json!({"question": "q"}));
    owner.post("/workflows/2/publications", json!({"revision": 1})).ok();
    tarn.run(&["backup", "tarn-data/backups/tarn-20260101T000000.000Z.backup"]);
    wait_for_hot_copies(&tarn, 1);
    let key = owner.post("/query/plan", json!({"sql": "FROM f.t"})).ok()["tables"][0]["key"]
        .as_str()
        .unwrap()
        .into();
    let upload = owner.upload("more.csv", "a,b\n8,9\n").as_str().unwrap().into();
    Scene {
        tokens: clients.iter().map(|client| client.headers[0].1.clone()).collect(),
        tarn,
        upload,
        app: app.to_string(),
        key,
    }
}

#[test]
fn every_route_admits_exactly_those_who_may_use_it() {
    let mut listed: Vec<_> = table().iter().map(|row| row.0.to_owned()).collect();
    let mut served: Vec<_> = routes().into_iter().map(|(method, path)| format!("{method} {path}")).collect();
    listed.sort();
    served.sort();
    assert_eq!(listed, served, "every route needs a row");

    let scene = scene();
    let (mut copy, mut wrong) = (None, Vec::new());
    for (route, path, body, admitted) in table() {
        let (method, template) = route.split_once(' ').unwrap();
        for (at, caller) in CALLERS.into_iter().enumerate() {
            let fill = |text: &str| {
                text.replace("UPLOAD", &scene.upload)
                    .replace("KEY", &scene.key)
                    .replace("CALLER", caller)
                    .replace("APP", &scene.app)
            };
            let path = if path.is_empty() { with_ones(template) } else { fill(path) };
            let (server, _) = &*copy.get_or_insert_with(|| {
                let tarn = scene.tarn.copy();
                (tarn.serve(), tarn)
            });
            let client = at.checked_sub(1).map_or(server.anonymous(), |at| {
                server.anonymous().header("authorization", &scene.tokens[at])
            });
            let reply = client.send(method, &path, serde_json::from_str(&fill(&body.to_string())).unwrap());
            let at_gate = ["address_refused", "has already ended"].iter().any(|it| reply.text().contains(it));
            let let_in = reply.status < 400 || at_gate || (body == json!({}) && reply.status == 400);
            let refused = ([401, 403, 404].contains(&reply.status) && !at_gate)
                || reply.text().contains("unknown_table");
            if !(if admitted.contains(caller) { let_in } else { refused }) {
                wrong.push(format!("{route} as {caller}: {} {}", reply.status, reply.text()));
            }
            // The next caller meets the same scene, unless this could not have changed it.
            if reply.status < 300 && method != "GET" && ![SIGNED_IN, READERS, WRITERS].contains(&admitted) {
                copy = None;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
