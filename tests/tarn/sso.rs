//! OpenID Connect against oauth2-mock-server, and with it the outbound gate: private CAs, the proxy and
//! the allow-list. Everything runs on loopback.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

struct Provider {
    child: Child,
    files: Tarn,
    issuer: String,
    proxy: String,
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Provider {
    /// With `tls`, under a certificate from a CA of its own, which is in `ca.pem`.
    fn start(host: &str, tls: bool) -> Option<Self> {
        let project = Path::new(env!("CARGO_MANIFEST_DIR"));
        if !project.join("ui/node_modules/oauth2-mock-server").exists() {
            assert!(std::env::var_os("CI").is_none(), "oauth2-mock-server is not installed");
            eprintln!("skipped: run `npm ci` in ui/ to install oauth2-mock-server");
            return None;
        }
        let (files, mut command) = (Tarn::new(), Command::new("node"));
        command.arg(project.join("tests/servers/oidc.mjs")).env("HOST", host).stdout(Stdio::piped());
        command
            .env("CLAIMS", files.path(&files.write("claims.json", "{}")))
            .env("PROXY_LOG", files.path(&files.write("proxy.log", "")));
        if tls {
            let mut authority = rcgen::CertificateParams::default();
            authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
            authority.distinguished_name.push(rcgen::DnType::CommonName, "Test CA");
            let authority =
                rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
            let key = rcgen::KeyPair::generate().unwrap();
            let certificate = rcgen::CertificateParams::new([host.trim_end_matches('.').to_owned()])
                .unwrap()
                .signed_by(&key, &authority)
                .unwrap();
            files.write("ca.pem", authority.pem());
            command.env("KEY", files.path(&files.write("key.pem", key.serialize_pem())));
            command.env("CERTIFICATE", files.path(&files.write("certificate.pem", certificate.pem())));
        }
        let mut child = command.spawn().unwrap();
        let ports = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (port, proxy) = ports.split_once(' ').unwrap();
        let issuer = format!("{}://{host}:{port}", if tls { "https" } else { "http" });
        Some(Self { child, files, issuer, proxy: format!("http://user:word@127.0.0.1:{proxy}") })
    }

    fn install(&self, settings: &[&str]) -> Tarn {
        let issuer = format!("oidc.issuer={}", self.issuer);
        Tarn::with(
            &[&[&issuer, "oidc.client_id=tarn", "oidc.client_secret=client-marker"], settings].concat(),
        )
    }

    /// Follows the redirects as a browser would. Returns where it ends, and who is then signed in.
    fn sign_in(&self, server: &Server, claims: Value, next: &str) -> (String, Value) {
        self.files.write("claims.json", claims.to_string());
        let started = server.anonymous().get(&format!("/oidc/start?next={next}"));
        let mut browser = server.anonymous();
        browser.url.clear();
        let answered = browser.raw("GET", started.header("location"), b"");
        let callback = &answered.header("location")[answered.header("location").find("/api/v1").unwrap()..];
        assert_eq!(
            server.anonymous().raw("GET", callback, b"").header("location"),
            "/sign-in?sso_error=expired"
        );

        let with_cookie_of = |reply: &Reply| {
            let cookies = reply
                .headers
                .get_all("set-cookie")
                .iter()
                .map(|cookie| cookie.to_str().unwrap().split(';').next().unwrap());
            server.anonymous().header("cookie", &cookies.collect::<Vec<_>>().join("; "))
        };
        let finished = with_cookie_of(&started).raw("GET", callback, b"");
        (
            finished.header("location").to_owned(),
            with_cookie_of(&finished).get("/session").ok()["user"].take(),
        )
    }
}

#[test]
fn groups_and_roles_follow_the_provider_at_each_sign_in() {
    let Some(provider) = Provider::start("localhost", false) else { return };
    let tarn = provider.install(&["oidc.analyst_groups=data", "oidc.groups=CN=Sales=sales,finance"]);
    let (server, admin) = tarn.start();
    assert_eq!(server.anonymous().get("/session").ok()["single_sign_on"], "Single sign-on");
    let groups = || admin.get("/users").ok()[1]["groups"].take();

    let claims =
        json!({"sub": "u1", "preferred_username": "member", "groups": ["data", "CN=Sales", "unmapped"]});
    assert_eq!(
        provider.sign_in(&server, claims, "/workbench"),
        ("/workbench".into(), json!({"id": 2, "name": "member", "role": "analyst"}))
    );
    assert_eq!(groups(), json!(["everyone", "sales"]));

    tarn.run(&["group", "add", "by hand", "member"]);
    let claims = json!({"sub": "u1", "preferred_username": "renamed", "groups": "finance"});
    assert_eq!(
        provider.sign_in(&server, claims, "//other.example"),
        ("/".into(), json!({"id": 2, "name": "member", "role": "viewer"}))
    );
    assert_eq!(groups(), json!(["by hand", "everyone", "finance"]));
}

#[test]
fn nobody_gets_in_on_a_bad_token_or_another_user_s_name() {
    let Some(provider) = Provider::start("127.0.0.1", false) else { return };
    let tarn = provider.install(&["oidc.allowed_groups=staff"]);
    let (server, _) = tarn.start();
    let staff = |more: Value| {
        let mut claims = json!({"sub": "u1", "email": "member@example.com", "groups": ["staff"]});
        claims.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        provider.sign_in(&server, claims, "/")
    };
    let refused = |reason: &str| (format!("/sign-in?sso_error={reason}"), Value::Null);
    for bad in [
        json!({"aud": "another"}),
        json!({"iss": "http://other.example"}),
        json!({"exp": 1}),
        json!({"nonce": "replayed"}),
    ] {
        assert_eq!(staff(bad), refused("provider"));
    }
    assert_eq!(staff(json!({"groups": []})), refused("not_allowed"));
    assert_eq!(staff(json!({"sub": "u2", "preferred_username": "Admin"})), refused("name_taken"));
    tarn.run(&["user", "set", "admin", "--identity", "u2"]);
    assert_eq!(staff(json!({"sub": "u2"})).1["name"], "admin");

    assert_eq!(staff(json!({})).1["name"], "member@example.com");
    tarn.run(&["user", "disable", "member@example.com"]);
    assert_eq!(staff(json!({})), refused("disabled"));

    let issuer = format!("oidc.issuer={}", provider.issuer);
    let wrong = Tarn::with(&[&issuer, "oidc.client_id=tarn", "oidc.client_secret=wrong-marker"]);
    assert_eq!(provider.sign_in(&wrong.serve(), json!({}), "/"), refused("provider"));
    let log = std::fs::read_to_string(wrong.path("server.log")).unwrap();
    assert!(log.contains("invalid_client") && !log.contains("marker"), "{log}");
}

/// Where the start of a sign-in leads, or what the log says of its failure.
fn reach(provider: &Provider, settings: &[&str], variables: &[(&str, &str)]) -> Result<String, String> {
    let tarn = provider.install(settings);
    let location = tarn.serve_with(variables).anonymous().get("/oidc/start").header("location").to_owned();
    if location.starts_with(&provider.issuer) {
        Ok(location)
    } else {
        Err(std::fs::read_to_string(tarn.path("server.log")).unwrap())
    }
}

#[test]
fn a_private_ca_is_trusted_only_when_it_is_named_and_the_allow_list_holds() {
    let Some(provider) = Provider::start("localhost", true) else { return };
    let authority = format!("outbound.ca_file={}", provider.files.path("ca.pem").display());
    assert_has(&reach(&provider, &[], &[]).unwrap_err(), "certificate");
    assert_has(&reach(&provider, &[&authority], &[]).unwrap(), "code_challenge_method=S256");
    assert_has(
        &reach(&provider, &[&authority, "outbound.allow=sso.example.com"], &[]).unwrap_err(),
        "outbound.allow",
    );
    reach(&provider, &[&authority, "outbound.allow=localhost"], &[("HTTPS_PROXY", &provider.proxy)]).unwrap();
    assert_eq!(
        std::fs::read_to_string(provider.files.path("proxy.log")).unwrap(),
        "",
        "loopback is never proxied"
    );
    assert_has(&Tarn::new().fails(&["cleanup", "--setting", "outbound.ca_file=absent.pem"]), "absent.pem");
}

/// Names under .invalid are answered without asking any name server, so only the proxy can reach this one.
#[test]
fn the_proxy_is_used_unless_the_host_is_exempt() {
    let Some(provider) = Provider::start("sso.invalid.", true) else { return };
    let authority = format!("outbound.ca_file={}", provider.files.path("ca.pem").display());
    let proxy = ("HTTPS_PROXY", provider.proxy.as_str());
    assert_has(
        &reach(&provider, &[&authority], &[proxy, ("NO_PROXY", "sso.invalid.")]).unwrap_err(),
        "cannot be resolved",
    );
    assert_has(
        &reach(&provider, &[&authority, "outbound.allow=other.invalid"], &[proxy]).unwrap_err(),
        "outbound.allow",
    );
    let log = || std::fs::read_to_string(provider.files.path("proxy.log")).unwrap();
    assert_eq!(log(), "");
    reach(&provider, &[&authority], &[proxy]).unwrap();
    assert_has(&log(), &format!("{} Basic dXNlcjp3b3Jk", provider.issuer.trim_start_matches("https://")));
}

#[test]
fn every_redirect_stays_below_the_prefix() {
    let Some(provider) = Provider::start("localhost", false) else { return };
    let tarn = provider.install(&["public_url=http://localhost/tarn"]);
    let (server, _) = tarn.start();
    provider.files.write("claims.json", json!({"sub": "u1", "preferred_username": "member"}).to_string());
    let started = server.anonymous().raw("GET", "/tarn/api/v1/oidc/start?next=/workbench", b"");
    assert_has(started.header("set-cookie"), "Path=/tarn/api/v1/oidc/callback");
    let mut browser = server.anonymous();
    browser.url.clear();
    let answered = browser.raw("GET", started.header("location"), b"");
    let callback = answered.header("location").strip_prefix("http://localhost").unwrap();
    assert_eq!(
        server.anonymous().raw("GET", callback, b"").header("location"),
        "/tarn/sign-in?sso_error=expired"
    );
    let back = server.anonymous().header("cookie", started.header("set-cookie").split(';').next().unwrap());
    assert_eq!(back.raw("GET", callback, b"").header("location"), "/tarn/workbench");
}
