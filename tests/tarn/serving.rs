//! How the server is reached and watched: TLS, proxies, logs, probes, metrics and the system page.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::sandbox::wait_for_hot_copies;
use crate::support::*;

const ENDLESS: &str = "SELECT sum(hash(i)) FROM range(1000000000000) AS t(i)";
const TOKEN: &str = "a-token-for-prometheus";

type Certificate = rustls::pki_types::CertificateDer<'static>;

fn issue_certificate(tarn: &Tarn) -> Certificate {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    tarn.write("cert.pem", made.cert.pem());
    tarn.write("key.pem", made.signing_key.serialize_pem());
    made.cert.der().clone()
}

/// Sends a request, trusting only this certificate.
fn send_over_tls(
    server: &Server,
    trusted: &Certificate,
    (path, header): (&str, &str),
    body: Value,
) -> std::io::Result<impl Read> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(trusted.clone()).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let mut config = builder.unwrap().with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let client = rustls::ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    let socket = TcpStream::connect(server.url.strip_prefix("https://").unwrap())?;
    let (mut stream, body) = (rustls::StreamOwned::new(client, socket), body.to_string());
    write!(
        stream,
        "POST /api/v1{path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n{header}\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )?;
    // Over HTTP/2, actix would not notice that a query's caller has left.
    assert_eq!(stream.conn.alpn_protocol(), Some(&b"http/1.1"[..]));
    stream.flush().map(|()| stream)
}

fn set_up(server: &mut Server) -> Value {
    json!({"token": server.setup_token(), "name": "ada", "password": PASSWORD})
}

fn log(tarn: &Tarn) -> String {
    std::fs::read_to_string(tarn.path("server.log")).unwrap()
}

#[test]
fn tls_marks_cookies_secure_and_takes_a_renewed_certificate() {
    let tarn = Tarn::with(&["tls.cert_file=cert.pem", "tls.key_file=key.pem"]);
    let first = issue_certificate(&tarn);
    let mut server = tarn.serve();
    let (body, mut answer) = (set_up(&mut server), String::new());
    let _ = send_over_tls(&server, &first, ("/setup", ""), body).unwrap().read_to_string(&mut answer);
    assert_has(&answer, "200 OK");
    assert_has(&answer, "; Secure");

    let trusts = |certificate| send_over_tls(&server, certificate, ("/session", ""), json!({})).is_ok();
    let second = issue_certificate(&tarn);
    assert!(trusts(&second) && !trusts(&first));
    tarn.write("key.pem", "half written");
    assert!(trusts(&second));
    assert_has(&log(&tarn), "The earlier certificate stays in use");
}

#[test]
fn bad_settings_stop_the_server_before_it_listens() {
    let tarn = Tarn::new();
    issue_certificate(&tarn);
    tarn.write("other.pem", rcgen::KeyPair::generate().unwrap().serialize_pem());
    for (settings, expected) in [
        (&["tls.cert_file=cert.pem"][..], "need each other"),
        (&["tls.cert_file=gone.pem", "tls.key_file=key.pem"], "gone.pem"),
        (&["tls.cert_file=key.pem", "tls.key_file=key.pem"], "no certificate"),
        (&["tls.cert_file=cert.pem", "tls.key_file=cert.pem"], "no unencrypted private key"),
        (&["tls.cert_file=cert.pem", "tls.key_file=other.pem"], "does not fit"),
        (&["trusted_proxies=nginx"], "`nginx` is not an IP address"),
        (&["public_url=https://example.com/my tarn"], "can hold only"),
        (&["public_url=https://example.com/api"], "Tarn's own"),
        (&["monitoring.token=short"], "at least 16"),
    ] {
        let flags = settings.iter().flat_map(|setting| ["--setting", setting]);
        let arguments: Vec<_> = ["serve", "--listen", "127.0.0.1:0"].into_iter().chain(flags).collect();
        assert_has(&tarn.fails(&arguments), expected);
    }
}

#[test]
fn a_prefix_reaches_routes_pages_and_cookies() {
    let tarn = Tarn::with(&["public_url=http://example.com/tools/tarn/"]);
    let mut server = tarn.serve();
    let (body, visitor) =
        (set_up(&mut server), server.anonymous().header("content-type", "application/json"));
    let opened = visitor.raw("POST", "/tools/tarn/api/v1/setup", body.to_string().as_bytes());
    assert_has(opened.header("set-cookie"), "Path=/tools/tarn;");
    visitor.raw("GET", "/tools/tarn/api/v1/users", b"").error("unauthenticated");

    let page = visitor.raw("GET", "/tools/tarn/data/1", b"");
    let script = page.text().split('"').find(|word| word.contains("/assets/")).unwrap().to_owned();
    assert!(script.starts_with("/tools/tarn/assets/"), "{script}");
    assert_eq!(visitor.raw("GET", &script, b"").status, 200);
    assert_has(&page.text(), &format!("content=\"{}\"", opened.header("x-tarn-build")));
    // As a proxy that removes the prefix sends it.
    let described = tarn.client(&server, "bo", "viewer").get("/openapi.json").ok();
    assert_eq!(described["servers"][0]["url"], "/tools/tarn/api/v1");
}

#[test]
fn forwarded_headers_count_only_from_a_trusted_proxy() {
    for (proxies, is_trusted) in [("", false), ("10.0.0.0/8", false), ("127.0.0.1", true)] {
        let tarn = Tarn::with(&[&format!("trusted_proxies={proxies}")]);
        let mut server = tarn.serve();
        server.anonymous().post("/setup", set_up(&mut server)).ok();
        let proxy = server.anonymous().header("x-forwarded-for", "192.0.2.9, 192.0.2.1");
        let proxy = proxy.header("x-forwarded-proto", "https").header("x-request-id", "from-the-proxy");
        let reply = proxy.post("/session", json!({"name": "ada", "password": PASSWORD}));
        assert_eq!(reply.header("set-cookie").contains("Secure"), is_trusted);
        assert_eq!(reply.header("x-request-id") == "from-the-proxy", is_trusted);
        for record in [tarn.run(&["audit", "--format", "json"]), log(&tarn)] {
            assert_eq!((record.contains("192.0.2.1"), record.contains("192.0.2.9")), (is_trusted, false));
        }
    }
}

#[test]
fn the_log_is_json_with_request_ids_and_without_secrets() {
    let tarn = Tarn::with(&["log.format=json", "log.level=debug"]);
    let (server, admin) = tarn.start();
    admin.send("PUT", "/secrets/s", json!({"value": "hush-1"})).ok();
    server.anonymous().post("/session", json!({"name": "admin", "password": "hush-2"}));
    server.anonymous().get("/oidc/callback?code=hush-3");
    admin.import("t", "a\n1\n");
    let reply = admin.query("SELECT 'hush-4'");

    let text = log(&tarn);
    assert!(!text.contains("hush") && !text.contains(&admin.headers[0].1["Bearer ".len()..]), "{text}");
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["span"]["request_id"] == reply.header("x-request-id")).unwrap();
    assert_eq!(
        json!([line["method"], line["path"], line["status"], line["user"], line["client"]]),
        json!(["POST", "/api/v1/query", 200, "admin", "127.0.0.1"])
    );
    wait_for("the run's line", || log(&tarn).contains(r#""kind":"import""#).then_some(()));
}

#[test]
fn metrics_need_their_token_and_name_no_data() {
    let tarn = Tarn::new();
    tarn.serve().anonymous().raw("GET", "/metrics", b"").error("not_found");

    let tarn = Tarn::with(&[&format!("monitoring.token={TOKEN}")]);
    let (server, admin) = tarn.start();
    server.anonymous().raw("GET", "/metrics", b"").error("unauthenticated");
    admin.raw("GET", "/metrics", b"").error("unauthenticated");
    let id = admin.import("payroll", "a\n1\n");
    admin.get(&format!("/datasets/{id}")).ok();
    admin.get("/payroll");
    let monitor = server.anonymous().header("authorization", &format!("Bearer {TOKEN}"));
    monitor.get("/system").error("unauthenticated");
    let page = monitor.raw("GET", "/metrics", b"").text();
    assert_has(&page, "tarn_http_requests_total{route=\"/api/v1/datasets/{id}\",status=\"200\"} 1\n");
    assert_has(&page, "_seconds_bucket{route=\"/api/v1/datasets/{id}\",le=\"+Inf\"} 1\n");
    assert_has(&page, "tarn_runs{kind=\"import\",status=\"succeeded\"} 1\n");
    assert_has(&page, "tarn_used_bytes{area=\"tables\"} ");
    assert!(!page.contains("payroll"), "{page}");
}

#[test]
fn readiness_follows_the_engine() {
    let tarn = Tarn::new();
    let server = tarn.serve();
    let status = |path| server.anonymous().raw("GET", path, b"").status;
    assert_eq!(status("/readyz"), 200);
    std::fs::rename(tarn.data().join("staging"), tarn.path("aside")).unwrap();
    wait_for("a failed probe", || (status("/readyz") == 503).then_some(()));
    assert_eq!(status("/healthz"), 200);
    std::fs::rename(tarn.path("aside"), tarn.data().join("staging")).unwrap();
    wait_for("a good probe", || (status("/readyz") == 200).then_some(()));
}

#[test]
fn an_admin_sees_and_stops_a_query() {
    let tarn = Tarn::new();
    let (server, admin) = tarn.start();
    let viewer = tarn.client(&server, "vera", "viewer");
    let asked = std::thread::spawn(move || viewer.query(ENDLESS));
    let queries = || admin.get("/system/activity").ok()["queries"].take();
    let query = wait_for("the query", || queries().get(0).cloned());
    assert_eq!(json!([query["user"], query["text"]]), json!(["vera", ENDLESS]));

    let path = format!("/system/queries/{}", query["id"]);
    admin.delete(&path).ok();
    asked.join().unwrap().error("cancelled");
    assert_eq!(queries(), json!([]));
    admin.delete(&path).error("not_found");
    assert_has(&admin.get("/audit").text(), "query.stop");
}

#[test]
fn a_workflow_shows_as_a_query_when_tried_and_as_a_job_when_run() {
    let tarn = Tarn::new();
    let (_server, admin) = tarn.start();
    let body = json!({"definition": {"name": "slow", "queries": [{"name": "q", "sql": ENDLESS}]}});
    let first = |list: &str| admin.get("/system/activity").ok()[list].get(0).cloned();
    std::thread::scope(|scope| {
        let tried = scope.spawn(|| admin.post("/workflows/try", body.clone()));
        let query = wait_for("the query", || first("queries"));
        assert_eq!(query["text"], "Workflow slow");
        admin.delete(&format!("/system/queries/{}", query["id"])).ok();
        tried.join().unwrap().error("cancelled");
    });

    admin.post("/workflows", body).ok();
    admin.post("/workflows/1/publications", json!({"revision": 1})).ok();
    let started = admin.post("/workflows/1/runs", json!({}));
    assert_eq!(first("runs").unwrap()["id"], started.ok()["id"]);
    admin.post(&format!("/runs/{}/cancel", started.ok()["id"]), Value::Null).ok();
    admin.finish(started);
    assert_eq!(first("runs"), None);
}

#[test]
fn disk_by_table_counts_each_file_once() {
    let tarn = Tarn::new();
    let stored = || tarn.files("parts").iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    tarn.import("t", "a\n1\n", &[]);
    tarn.import("t", "a\n2\n", &["--mode", "append"]);
    let history = stored();
    tarn.import("t", "a\n3\n4\n", &[]);
    let (_server, admin) = tarn.start();
    wait_for_hot_copies(&tarn, 1);
    let table = admin.get("/system/tables").ok()[0].take();
    assert_eq!(
        json!([table["name"], table["versions"], table["current_bytes"], table["history_bytes"]]),
        json!(["t", 3, stored() - history, history])
    );
    let system = admin.get("/system").ok();
    assert_eq!(system["stores"][0]["bytes"], stored());
    assert!(table["hot_copy_bytes"].as_u64() > Some(0));
    assert_eq!(system["caches"][0]["bytes"], table["hot_copy_bytes"]);
}

#[test]
fn completions_and_the_manual_come_from_the_executable() {
    let tarn = Tarn::new();
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&tarn.run(&["completions", shell]), "import");
    }
    assert!(!tarn.data().exists());
    let (_server, admin) = tarn.start();
    let names = pluck(&admin.get("/manual").ok(), "name");
    assert!(names.contains(&json!("operating")) && names.contains(&json!("settings")));
}
