//! An install on a temporary directory, its commands, its server and clients for it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const PASSWORD: &str = "correct horse";

pub struct Tarn {
    root: tempfile::TempDir,
    settings: Vec<String>,
}

/// The public test files beside the project. Without them a test reports itself skipped.
pub fn corpus() -> Option<PathBuf> {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus");
    let path = std::env::var_os("CORPUS").map_or_else(default, PathBuf::from);
    if !path.exists() {
        eprintln!("skipped: there is no corpus at {}", path.display());
    }
    Some(path).filter(|path| path.exists())
}

pub fn wait_for<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let give_up = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = condition() {
            return value;
        }
        assert!(Instant::now() < give_up, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}

pub fn files_below(folder: PathBuf) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_below(path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// One field of every item of a list.
pub fn pluck(items: &Value, field: &str) -> Vec<Value> {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// A route's path with each parameter set to 1.
pub fn with_ones(template: &str) -> String {
    template
        .split('/')
        .map(|part| if part.starts_with('{') { "1" } else { part })
        .collect::<Vec<_>>()
        .join("/")
}

impl Tarn {
    pub fn new() -> Self {
        Self::with(&[])
    }

    /// Each setting is `key=value`.
    pub fn with(settings: &[&str]) -> Self {
        let settings = settings.iter().map(|setting| format!("--setting={setting}")).collect();
        Self { root: tempfile::tempdir().unwrap(), settings }
    }

    /// Another install with the same data.
    pub fn copy(&self) -> Self {
        let copy = Self { root: tempfile::tempdir().unwrap(), settings: self.settings.clone() };
        assert!(Command::new("cp").arg("-a").args([self.data(), copy.data()]).status().unwrap().success());
        copy
    }

    /// A path in the folder that commands run in.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn data(&self) -> PathBuf {
        self.path("tarn-data")
    }

    /// Every file below a folder of the data directory.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        files_below(self.data().join(folder))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        name.to_owned()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tarn"));
        command.current_dir(self.root.path()).env_clear().stdin(Stdio::null());
        // After the subcommand, where clap adds them to any that the test gives there.
        command.args(arguments).args(&self.settings);
        command
    }

    /// Standard output, or standard error if the command failed.
    pub fn try_run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.code().is_some() && !stderr.contains("panicked"), "crashed: {stderr}");
        if output.status.success() { Ok(stdout) } else { Err(stderr) }
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.try_run(arguments).unwrap_or_else(|error| panic!("tarn {arguments:?} failed:\n{error}"))
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        self.try_run(arguments).expect_err("the command should fail")
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--format", "json"]].concat())).unwrap()
    }

    pub fn try_import(&self, name: &str, content: &str, options: &[&str]) -> Result<String, String> {
        self.try_run(&[&["import", &self.write("input.csv", content), "--name", name], options].concat())
    }

    #[track_caller]
    pub fn import(&self, name: &str, content: &str, options: &[&str]) -> String {
        self.try_import(name, content, options).unwrap()
    }

    #[track_caller]
    pub fn rows(&self, sql: &str) -> Value {
        self.json(&["query", sql])["rows"].take()
    }

    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, variables: &[(&str, &str)]) -> Server {
        let log = std::fs::File::create(self.path("server.log")).unwrap();
        let mut child = self
            .command(&["serve", "--listen", "127.0.0.1:0"])
            .envs(variables.iter().copied())
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let greeting = String::from_utf8_lossy(output.fill_buf().unwrap()).into_owned();
        let url =
            greeting.split_whitespace().find(|word| word.starts_with("http")).expect("an address").to_owned();
        Server { child, url, output }
    }

    /// A new user's client, signed in with a token.
    pub fn client(&self, server: &Server, name: &str, role: &str) -> Client {
        self.run(&["user", "add", name, "--role", role]);
        let token = self.run(&["token", "create", name]);
        server.anonymous().header("authorization", &format!("Bearer {}", token.trim()))
    }

    /// A server and its admin.
    pub fn start(&self) -> (Server, Client) {
        let server = self.serve();
        let admin = self.client(&server, "admin", "admin");
        (server, admin)
    }
}

pub struct Server {
    pub child: Child,
    pub url: String,
    pub output: BufReader<std::process::ChildStdout>,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Server {
    pub fn anonymous(&self) -> Client {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_redirects(0)
            .build()
            .into();
        Client { agent, url: self.url.clone(), headers: Vec::new() }
    }

    pub fn setup_token(&mut self) -> String {
        let mut lines = (&mut self.output).lines().map(Result::unwrap);
        lines.find_map(|line| Some(line.split_once("/setup#token=")?.1.to_owned())).unwrap()
    }
}

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    pub url: String,
    pub headers: Vec<(String, String)>,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.status < 300, "status {}: {}", self.status, self.text());
        if self.body.is_empty() { Value::Null } else { serde_json::from_slice(&self.body).unwrap() }
    }

    /// The error, which must have this code.
    #[track_caller]
    pub fn error(&self, code: &str) -> Value {
        let mut body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        assert!(
            self.status >= 400 && body["error"]["code"] == code,
            "expected {code}, got {} {}",
            self.status,
            self.text()
        );
        body["error"].take()
    }
}

impl Client {
    pub fn header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    /// `path` is from the server's root.
    pub fn raw(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        let mut request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let (parts, body) = match body {
            [] if method != "POST" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        }
        .unwrap()
        .into_parts();
        let body = body.into_with_config().limit(u64::MAX).read_to_vec().unwrap();
        Reply { status: parts.status.as_u16(), headers: parts.headers, body }
    }

    /// `path` is below `/api/v1`.
    pub fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.header("content-type", "application/json").raw(
            method,
            &format!("/api/v1{path}"),
            body.as_bytes(),
        )
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, Value::Null)
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, Value::Null)
    }

    pub fn query(&self, sql: &str) -> Reply {
        self.post("/query", json!({"sql": sql}))
    }

    #[track_caller]
    pub fn rows(&self, sql: &str) -> Value {
        self.query(sql).ok()["rows"].take()
    }

    #[track_caller]
    pub fn upload(&self, name: &str, content: impl AsRef<[u8]>) -> Value {
        self.raw("POST", &format!("/api/v1/uploads?name={name}"), content.as_ref()).ok()["id"].take()
    }

    /// The run that a reply announced, once it has ended.
    #[track_caller]
    pub fn finish(&self, started: Reply) -> Value {
        let path = format!("/runs/{}", started.ok()["id"]);
        wait_for("a run to end", || Some(self.get(&path).ok()).filter(|run| !run["finished_at"].is_null()))
    }

    /// Returns the table's id.
    #[track_caller]
    pub fn import(&self, name: &str, content: &str) -> i64 {
        let run = self.finish(
            self.post("/imports", json!({"uploads": [self.upload("input.csv", content)], "name": name})),
        );
        run["outcome"]["dataset_id"].as_i64().unwrap_or_else(|| panic!("the import failed: {run}"))
    }
}
