//! Syncs from the strict fakes in `tests/servers/apps/`. Every app passes the one suite here.

mod engine;
mod scenarios;
mod sharing;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// An install, and a fake that it has the connection `app` to.
struct Rig {
    tarn: Tarn,
    fake: Child,
    kind: &'static str,
    about: Value,
    stream: String,
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = self.fake.kill();
        let _ = self.fake.wait();
    }
}

impl Rig {
    fn unconnected(kind: &'static str) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/apps/main.mjs");
        let mut fake = Command::new("node").args([script, kind]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(fake.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let about: Value = serde_json::from_str(&line).unwrap();
        let stream = about["stream"].as_str().unwrap().into();
        Self { tarn: Tarn::with(&["outbound.retry_delay=1ms"]), fake, kind, about, stream }
    }

    /// With record 0 from three years ago, and 1 to 24 from the last four days.
    fn new(kind: &'static str) -> Self {
        let rig = Self::unconnected(kind);
        rig.act(json!([
            {"put": {"n": 0, "age": 1100 * DAY}},
            {"put": {"n": 1, "count": 24, "age": 4 * DAY, "step": 4 * HOUR}},
        ]));
        rig.connect(&json!({})).unwrap();
        rig
    }

    fn connect(&self, changes: &Value) -> Result<String, String> {
        let fields =
            [&self.about["fields"], changes].into_iter().flat_map(|fields| fields.as_object().unwrap());
        let sets: Vec<_> =
            fields.map(|(name, value)| format!("--set={name}={}", value.as_str().unwrap())).collect();
        let sets: Vec<_> = sets.iter().map(String::as_str).collect();
        self.tarn.try_run(&[&["connect", "app", "--kind", self.kind], &sets[..]].concat())
    }

    /// Returns the fake's state. `served` is what it has given out since the call before.
    #[track_caller]
    fn act(&self, actions: Value) -> Value {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let reply =
            agent.post(format!("{}/_world", self.about["base"].as_str().unwrap())).send(actions.to_string());
        let state: Value = serde_json::from_reader(reply.unwrap().into_body().into_reader()).unwrap();
        assert_eq!(state["mistakes"], json!([]));
        state
    }

    fn fault_at(&self, page: u32, fault: &str) {
        self.act(json!([{"plant": {"page": page, "action": {"set": {"fault": fault}}}}]));
    }

    fn switch(&self, switches: Value) {
        self.act(json!([{"set": {"switches": switches}}]));
    }

    fn try_sync(&self, more: &[&str]) -> Result<String, String> {
        self.tarn.try_run(&[&["sync", "app", "--stream", &self.stream], more].concat())
    }

    #[track_caller]
    fn sync(&self) -> String {
        self.try_sync(&[]).unwrap_or_else(|error| panic!("{error}\n{}", self.act(json!([]))["mistakes"]))
    }

    /// Kills a sync while it waits for that page. False if it needed fewer.
    fn kill_at(&self, page: u32) -> bool {
        self.fault_at(page, "stall");
        let mut command = self.tarn.command(&["sync", "app", "--stream", &self.stream]);
        let mut sync = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let stalled = wait_for("the sync to stall or end", || match sync.try_wait().unwrap() {
            Some(_) => Some(false),
            None => (self.act(json!([]))["stalled"] == true).then_some(true),
        });
        sync.kill().unwrap();
        sync.wait().unwrap();
        self.act(json!([{"calm": {}}]));
        stalled
    }

    fn table(&self) -> String {
        format!("app.{}", tarn::ingest::snake_case(&self.stream))
    }

    fn select(&self, what: &str, rest: &str) -> Value {
        self.tarn.rows(&format!("SELECT {what} FROM {} {rest}", self.table()))
    }

    fn version(&self) -> u64 {
        self.tarn.json(&["table", "show", &self.table()])["version"].as_u64().unwrap()
    }

    fn state(&self) -> Value {
        let streams = self.tarn.json(&["stream", "list", "app"]);
        streams.as_array().unwrap().iter().find(|stream| stream["name"] == self.stream).unwrap().clone()
    }

    fn stored(&self) -> Vec<String> {
        let rows = self.select(self.about["column"].as_str().unwrap(), "");
        sorted(rows.as_array().unwrap().iter().map(|row| &row[0]))
    }

    #[track_caller]
    fn assert_converged(&self) {
        assert_eq!(self.stored(), sorted(self.act(json!([]))["values"].as_array().unwrap().iter()));
    }

    #[track_caller]
    fn converges(&self) {
        self.sync();
        self.assert_converged();
    }

    fn notices(&self) -> String {
        self.tarn.json(&["notices"]).to_string()
    }
}

fn sorted<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let mut texts: Vec<_> = values.map(Value::to_string).collect();
    texts.sort();
    texts
}

fn suite(kind: &'static str) {
    let rig = Rig::new(kind);
    let (is_full, deletes) = (rig.about["isFull"] == true, rig.about["deletes"] == true);

    let refusal = rig.connect(&rig.about["wrong"]).unwrap_err();
    assert!(refusal.to_lowercase().contains("credentials") && !refusal.contains("wrong-key"), "{refusal}");

    // The first pass, over every stream that the credentials can read.
    rig.tarn.run(&["sync", "app"]);
    rig.assert_converged();
    let streams = rig.tarn.json(&["stream", "list", "app"]);
    assert_eq!(streams.as_array().unwrap().len(), rig.about["streams"]);
    for stream in streams.as_array().unwrap() {
        let expected = match (kind, stream["name"].as_str().unwrap()) {
            ("stripe", "events") => 24,
            ("ga4", "daily") => 6,
            _ => 25,
        };
        assert_eq!(stream["rows"], expected, "{stream}");
        assert_eq!(stream["mark"].is_null(), stream["mode"] == "full_refresh", "{stream}");
    }
    assert_eq!(rig.state()["mode"] == "full_refresh", is_full);
    assert!(!rig.tarn.json(&["stream", "list", "app"]).to_string().contains("right-key"));
    rig.tarn.run(&["sync", "app"]);
    let streams = rig.tarn.json(&["stream", "list", "app"]);
    assert!(
        streams.as_array().unwrap().iter().all(|stream| stream["result"]["summary"] == "no change"),
        "{streams}"
    );
    assert_eq!(rig.version(), 1);

    // Changes, without the old record being asked for.
    rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": 3}}, {"put": {"n": 25, "count": 2}}]));
    if deletes {
        rig.act(json!([{"remove": {"n": 6, "count": 3}}]));
    }
    rig.sync();
    assert!(is_full || !rig.act(json!([]))["served"].as_array().unwrap().contains(&json!(0)));
    rig.assert_converged();
    assert_eq!(rig.version(), 2);

    // More ties at the mark than a page holds, and a second edit with the same stamp.
    rig.act(json!([{"put": {"n": 27, "count": 16}}, {"put": {"n": 3}}]));
    rig.converges();

    // Edits during paging, to records that have been read and to some that have not. The clock moves
    // on by more than the lookback meanwhile.
    rig.act(json!([
        {"advance": {"by": HOUR}},
        {"put": {"n": 10, "count": 30}},
        {"advance": {"by": MINUTE}},
        {"plant": {"page": 2, "action": {"put": {"n": 10, "count": 3}, "advance": {"by": 2 * HOUR}}}},
        {"plant": {"page": 3, "action": {"put": {"n": 38, "count": 2}}}},
    ]));
    rig.sync();
    rig.converges();

    // A rate limit, and a token or a place that expires.
    for fault in ["throttle", "expire"] {
        rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": 10, "count": 20}}]));
        rig.fault_at(2, fault);
        rig.converges();
    }

    // A failure midway, open or inside a 200, changes nothing.
    let (before, mark, version) = (rig.stored(), rig.state()["mark"].take(), rig.version());
    rig.act(json!([{"advance": {"by": HOUR}}, {"put": {"n": 10, "count": 20}}]));
    for (fault, more) in [("fail", &[][..]), ("lie", &[]), ("fail", &["--start-over"])] {
        assert_eq!(rig.state()["mark"], mark);
        rig.fault_at(2, fault);
        rig.try_sync(more).unwrap_err();
        assert_eq!((rig.stored(), rig.version()), (before.clone(), version));
        assert_eq!(rig.state()["result"]["status"], "failed");
        rig.act(json!([{"calm": {}}]));
    }
    assert_has(&rig.notices(), "The sync of app failed");

    // The request to start over still stands, and also catches deletions that are not reported.
    assert_eq!(rig.state()["mark"], Value::Null);
    rig.act(json!([{"remove": {"n": 0, "count": 2}}]));
    rig.converges();
    assert_eq!((rig.state()["starts_over"].take(), rig.state()["mark"].is_null()), (json!(false), is_full));
}

/// Interleaves edits, failures, kills, restores and fresh starts. `SYNC_SEEDS=50` makes a longer run of it.
fn converges_whatever_happens(kind: &'static str) {
    let seeds: u64 = std::env::var("SYNC_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (rig, mut rng) = (
            Rig::new(kind),
            fastrand::Rng::with_seed(seed * 1000 + kind.bytes().map(u64::from).sum::<u64>()),
        );
        println!("seed {seed}");
        rig.sync();
        let change = |rng: &mut fastrand::Rng| match rng.u8(..4) {
            0 if rig.about["deletes"] == true => {
                json!({"remove": {"n": rng.u32(1..45), "count": rng.u32(1..3)}})
            }
            _ => json!({"put": {"n": rng.u32(1..35), "count": rng.u32(1..12)}}),
        };
        for _ in 0..12 {
            let pause =
                |rng: &mut fastrand::Rng| json!({"advance": {"by": rng.choice([0, 1000, MINUTE, 2 * HOUR])}});
            let during =
                [1, 2].map(|_| json!({"plant": {"page": rng.u32(1..4), "action": change(&mut rng)}}));
            let slow = json!({"plant": {"page": 2, "action": pause(&mut rng)}});
            rig.act(json!([{"advance": {"by": MINUTE}}, change(&mut rng), pause(&mut rng), change(&mut rng), during[0], slow, during[1]]));
            match rng.u8(..8) {
                0 => drop(rig.kill_at(rng.u32(1..4))),
                1 => drop(rig.tarn.run(&[
                    "table",
                    "restore",
                    &rig.table(),
                    &rng.u64(1..=rig.version()).to_string(),
                    "--force",
                ])),
                2 => drop(rig.try_sync(&["--start-over"])),
                3..6 => {
                    rig.fault_at(rng.u32(1..4), rng.choice(["fail", "lie", "throttle", "expire"]).unwrap());
                    drop(rig.try_sync(&[]));
                }
                _ => drop(rig.sync()),
            }
            rig.act(json!([{"calm": {}}]));
        }
        rig.converges();
    }
}

macro_rules! apps {
    ($($kind:ident)*) => {
        $(mod $kind {
            #[test]
            fn passes_the_suite() {
                super::suite(stringify!($kind));
            }

            #[test]
            fn converges_whatever_happens() {
                super::converges_whatever_happens(stringify!($kind));
            }
        })*

        #[test]
        fn every_app_is_tested_and_in_the_manual() {
            let manual = include_str!("../../../docs/apps.md");
            for app in tarn::connectors::ALL.iter().filter(|app| app.driver.family() == tarn::connectors::Family::App) {
                assert!([$(stringify!($kind)),*].contains(&app.kind), "{}", app.kind);
                for name in app.fields.iter().map(|field| field.name).chain([app.kind]) {
                    assert_has(manual, &format!("`{name}`"));
                }
            }
        }
    };
}

apps!(salesforce shopify hubspot jira servicenow github linear asana stripe zendesk intercom freshdesk klaviyo notion ga4 google_sheets airtable rest);
