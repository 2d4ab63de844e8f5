//! Whatever is killed, starved or crowded leaves the old version or the new one, whole.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

const ROWS: u64 = 60_000;

fn file(mark: u64) -> String {
    (0..ROWS).fold(String::from("id,mark,text\n"), |csv, id| {
        csv + &format!("{id},{mark},row {}\n", id * 7919 % 100_003)
    })
}

/// `KILL_ROUNDS=200` makes a longer run of it.
#[test]
fn an_import_killed_at_any_moment_is_all_or_nothing() {
    let rounds = std::env::var("KILL_ROUNDS").map_or(24, |rounds| rounds.parse().unwrap());
    let (tarn, mut rng) = (Tarn::new(), fastrand::Rng::with_seed(9));
    let started = Instant::now();
    tarn.import("t", &file(0), &[]);
    let whole_run = started.elapsed();

    let mut current = 0;
    for mark in 1..=rounds {
        let mode: &[&str] = if mark % 2 == 0 { &[] } else { &["--mode", "merge", "--key", "id"] };
        let mut command =
            tarn.command(&[&["import", &tarn.write("next.csv", file(mark)), "--name", "t"], mode].concat());
        let mut import = command.stdout(Stdio::null()).spawn().unwrap();
        // The pause only picks the moment: any moment must pass.
        std::thread::sleep(whole_run.mul_f64(rng.f64() * 1.3));
        import.kill().unwrap();
        let acknowledged = import.wait().unwrap().success();

        let found = tarn.rows("SELECT count(*), count(DISTINCT id), min(mark), max(mark) FROM t");
        if acknowledged || found[0][2] == mark {
            current = mark;
        }
        assert_eq!(found, json!([[ROWS, ROWS, current, current]]));
    }
    let runs = tarn.json(&["runs", "--limit", "1000"]);
    let count = |status: &str| runs.as_array().unwrap().iter().filter(|run| run["status"] == status).count();
    assert_eq!((count("queued"), count("running")), (0, 0));
    assert_eq!(tarn.json(&["table", "show", "t"])["version"], count("succeeded"));
    assert!(tarn.files("staging").is_empty());
}

#[test]
fn a_full_disk_is_named_and_keeps_the_previous_version() {
    let tarn = Tarn::new();
    tarn.import("t", "id\n1\n", &[]);
    let mut rng = fastrand::Rng::with_seed(1);
    tarn.write(
        "large.csv",
        (0..200_000).fold(String::from("id\n"), |csv, _| csv + &format!("x{:x}\n", rng.u128(..))),
    );
    // A cap on the size of files stands in for a full disk, since mounting one needs root.
    let script = "trap '' XFSZ; ulimit -f 1000; exec \"$0\" import large.csv --name t";
    let output = std::process::Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_tarn")])
        .current_dir(tarn.path(""))
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), "The disk is full");
    assert_eq!(tarn.rows("FROM t"), json!([[1]]));
    assert_eq!((tarn.files("parts").len(), tarn.files("staging").len()), (1, 0));
}

fn rounds() -> u64 {
    std::env::var("KILL_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap())
}

/// Kills a command at a random moment of the time that it takes. Returns whether it had succeeded by then.
fn kill_during(tarn: &Tarn, arguments: &[&str], whole_run: Duration, rng: &mut fastrand::Rng) -> bool {
    let mut child = tarn.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(whole_run.mul_f64(0.2 + rng.f64()));
    child.kill().unwrap();
    child.wait().unwrap().success()
}

fn timed(tarn: &Tarn, arguments: &[&str]) -> Duration {
    let started = Instant::now();
    tarn.run(arguments);
    started.elapsed()
}

fn marks(tarn: &Tarn, table: &str) -> Value {
    tarn.rows(&format!("SELECT count(*), count(DISTINCT id), min(mark), max(mark) FROM {table}"))[0].take()
}

#[test]
fn a_killed_flow_clean_up_or_backup_loses_nothing() {
    let settings = ["storage.keep_versions=1", "storage.keep_versions_for=0s", "storage.grace_period=0s"];
    let (tarn, rng) = (Tarn::with(&settings), &mut fastrand::Rng::with_seed(3));
    tarn.import("t", &file(0), &[]);
    crate::flows::apply(
        &tarn,
        "kind = 'flow'\nname = 'copy'\nbase = 't'\nchecks = [{ type = 'unique', columns = ['id'] }]",
    )
    .unwrap();
    // The grace period is never shorter than two queries.
    let commands: [&[&str]; 3] =
        [&["run", "copy"], &["cleanup", "--setting=query.timeout=1ms"], &["backup", "b"]];
    let (times, mut current) = (commands.map(|command| timed(&tarn, command)), 0);
    for mark in 1..=rounds() {
        tarn.import("t", &file(mark), &[]);
        let [built, _, backed_up] = [0, 1, 2].map(|at| kill_during(&tarn, commands[at], times[at], rng));
        let found = marks(&tarn, "copy");
        if built || found[2] == mark {
            current = mark;
        }
        assert_eq!(
            [found, marks(&tarn, "t")],
            [json!([ROWS, ROWS, current, current]), json!([ROWS, ROWS, mark, mark])]
        );
        let elsewhere = Tarn::new();
        elsewhere.run(&["restore", tarn.path("b").to_str().unwrap()]);
        assert!(marks(&elsewhere, "t")[0] == ROWS && (!backed_up || marks(&elsewhere, "t")[2] == mark));
    }
    tarn.run(&["doctor"]);
    tarn.run(&["backup", "b"]);
    assert!(
        tarn.path("").read_dir().unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_str()
            .unwrap()
            .starts_with('.'))
    );
}

#[test]
fn a_killed_migration_or_restore_is_finished_by_the_next() {
    let (old, rng) = (crate::backups::in_format_1(), &mut fastrand::Rng::with_seed(4));
    let (source, list) = (old.copy(), ["table", "list"]);
    let migration = timed(&source, &list);
    source.import("later", "n\n1\n", &[]);
    source.run(&["backup", "b"]);
    let backup = source.path("b").display().to_string();
    let restore = ["restore", backup.as_str(), "--overwrite"];
    let restoring = timed(&old.copy(), &restore);
    for _ in 0..rounds() {
        let tarn = old.copy();
        kill_during(&tarn, &list, migration, rng);
        assert_eq!(tarn.rows("SELECT sum(revenue) FROM orders"), json!([["132.50"]]));
        assert!(tarn.data().join("tarn.format-1.db").exists());
        let is_restored = kill_during(&tarn, &restore, restoring / 3, rng);
        if let Err(error) = tarn.try_run(&["query", if is_restored { "FROM later" } else { "FROM orders" }]) {
            assert_has(&error, "A restore was cut off");
            tarn.run(&restore);
        }
        tarn.run(&["doctor"]);
    }
}

#[test]
fn sigterm_during_a_run_ends_it_and_keeps_the_table() {
    let tarn = Tarn::new();
    tarn.import("t", "n\n1\n", &[]);
    let workflow = |sql: &str| {
        crate::flows::apply(
            &tarn,
            &format!(
                "kind = 'workflow'\nname = 'w'\nqueries = [{{ name = 'q', save_as = 'out', sql = '{sql}' }}]"
            ),
        )
        .unwrap()
    };
    workflow("SELECT 7");
    tarn.run(&["run", "w"]);
    workflow("SELECT max(hash(range)) FROM range(1000000000000000)");
    let (mut server, admin) = tarn.start();
    let run = format!("/runs/{}", admin.post("/workflows/1/runs", json!({})).ok()["id"]);
    wait_for("the run to start", || (admin.get(&run).ok()["stage"] == "Running q").then_some(()));
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&server.child),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert!(wait_for("the server to stop", || server.child.try_wait().unwrap()).success());
    assert_eq!(
        (tarn.json(&["runs"])[0]["status"].take(), tarn.rows("FROM out")),
        (json!("cancelled"), json!([[7]]))
    );
    assert!(tarn.files("staging").is_empty());
}

#[test]
fn commands_and_the_server_write_at_once_beside_a_long_query_and_a_greedy_one() {
    let tarn = Tarn::with(&[
        "storage.keep_versions=1",
        "storage.keep_versions_for=0s",
        "storage.grace_period=0s",
        "storage.hot_copy_budget=0B",
        "query.memory=300MB",
    ]);
    let (server, admin) = tarn.start();
    let greedy = tarn.client(&server, "greedy", "analyst");
    admin.import("log", "who,n\nfirst,0\n");
    tarn.import("t", &file(0), &[]);
    // It stalls on its full pipe, with most of the table still to read.
    let mut long = tarn
        .command(&["query", "FROM t, range(5)", "--format", "csv"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines =
        std::io::BufRead::lines(std::io::BufReader::new(long.stdout.take().unwrap())).skip(1).peekable();
    lines.peek();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            greedy
                .query("SELECT len(list(range::VARCHAR || 'some more bytes')) FROM range(50000000)")
                .error("out_of_memory")
        });
        for who in ["a", "b"] {
            let tarn = &tarn;
            scope.spawn(move || {
                (1..=5).for_each(|n| {
                    _ = tarn.run(&[
                        "import",
                        &tarn.write(&format!("{who}.csv"), format!("who,n\n{who},{n}\n")),
                        "--name",
                        "log",
                        "--mode",
                        "append",
                    ])
                })
            });
        }
        for n in 1..=5 {
            let request = json!({"uploads": [admin.upload("s.csv", format!("who,n\nserver,{n}\n"))], "name": "log", "mode": "append"});
            assert_eq!(admin.finish(admin.post("/imports", request))["status"], "succeeded");
            tarn.import("t", "id,mark,text\n1,1,x\n", &[]);
            tarn.run(&["cleanup"]);
            admin.rows("SELECT count(*) FROM log");
        }
    });
    assert_eq!(admin.rows("SELECT count(*), count(DISTINCT (who, n)) FROM log"), json!([[16, 16]]));
    assert_eq!(lines.count() as u64, ROWS * 5);
    assert!(long.wait().unwrap().success());
}
