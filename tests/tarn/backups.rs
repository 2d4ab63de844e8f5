//! Backing up, restoring, `tarn doctor`, and opening older data.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::flows::{MARGIN, apply, shop};
use crate::support::*;

fn flip_a_bit(path: &Path, offset: u64) {
    let (file, mut byte) = (std::fs::File::options().read(true).write(true).open(path).unwrap(), [0]);
    file.read_exact_at(&mut byte, offset).and_then(|()| file.write_all_at(&[byte[0] ^ 1], offset)).unwrap();
}

fn problems(tarn: &Tarn) -> Vec<Value> {
    let output = tarn.command(&["doctor", "--format", "json"]).output().unwrap();
    let mut findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    findings.retain(|finding| finding["status"] == "problem");
    assert_eq!(output.status.success(), findings.is_empty());
    findings
}

/// An install as format 1 had it: only that migration's tables, and parts without a checksum.
pub fn in_format_1() -> Tarn {
    let tarn = shop();
    let (server, admin) = tarn.start();
    admin.post("/queries", json!({"name": "q", "sql": "FROM orders"})).ok();
    admin.send("PUT", "/secrets/s", json!({"value": "v"})).ok();
    drop(server);
    let (database, old) = (tarn.data().join("tarn.db"), tarn.path("old.db"));
    let db = rusqlite::Connection::open(&old).unwrap();
    db.execute_batch(include_str!("../../src/state/migrations/001_initial.sql")).unwrap();
    db.execute_batch(&format!(
        "PRAGMA foreign_keys = OFF; PRAGMA user_version = 1; ATTACH '{}' AS new",
        database.display()
    ))
    .unwrap();
    let sql = "SELECT name, (SELECT group_concat(name) FROM pragma_table_info(it.name, 'main')) FROM main.sqlite_master AS it
               WHERE type = 'table' AND name NOT LIKE 'table_search%' AND name NOT LIKE 'sqlite%' ORDER BY rowid";
    let tables: Vec<(String, String)> =
        db.prepare(sql).unwrap().query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    for (table, columns) in tables {
        db.execute_batch(&format!(
            "DELETE FROM main.{table}; INSERT INTO main.{table} SELECT {columns} FROM new.{table}"
        ))
        .unwrap();
    }
    db.execute_batch("UPDATE main.parts SET path = substr(path, 1, length(path) - 17) || '.parquet'")
        .unwrap();
    drop(db);
    for part in tarn.files("parts") {
        let name = part.to_str().unwrap();
        std::fs::rename(&part, format!("{}.parquet", &name[..name.len() - 17])).unwrap();
    }
    ["-wal", "-shm"]
        .iter()
        .for_each(|ending| _ = std::fs::remove_file(tarn.data().join(format!("tarn.db{ending}"))));
    std::fs::rename(old, database).unwrap();
    tarn
}

#[test]
fn format_1_is_converted_after_a_copy_is_kept() {
    let tarn = in_format_1();
    assert_eq!(tarn.rows("SELECT sum(revenue) FROM orders"), json!([["132.50"]]));
    let kept = rusqlite::Connection::open(tarn.data().join("tarn.format-1.db")).unwrap();
    assert_eq!(
        kept.query_row(
            "SELECT user_version, (SELECT count(*) FROM tables) FROM pragma_user_version",
            [],
            |row| row.try_into()
        ),
        Ok((1, 2))
    );
    apply(&tarn, MARGIN).unwrap();
    tarn.run(&["run", "margins"]);
    assert_has(&tarn.run(&["key", "check"]), "1 secret");
    assert_eq!(problems(&tarn), [] as [Value; 0]);
}

/// `scripts/fixture` made each folder, with the answers that it gave then.
#[test]
fn every_release_s_data_opens_whole() {
    let fixtures: Vec<_> = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(
        fixtures.iter().any(|path| path.ends_with(format!("format-{}", tarn::state::FORMAT_VERSION))),
        "run scripts/fixture"
    );
    for fixture in fixtures {
        let tarn = Tarn::new();
        assert!(
            std::process::Command::new("cp")
                .arg("-r")
                .args([fixture.join("data"), tarn.data()])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(problems(&tarn), [] as [Value; 0]);
        let answers: Vec<(Vec<String>, String)> =
            serde_json::from_slice(&std::fs::read(fixture.join("answers.json")).unwrap()).unwrap();
        for (command, lines) in answers {
            let now = tarn.run(&command.iter().map(String::as_str).collect::<Vec<_>>());
            lines.lines().for_each(|line| assert_has(&now, line));
        }
    }
}

#[test]
fn a_backup_of_a_busy_server_restores_elsewhere_at_one_moment() {
    let tarn = Tarn::with(&[
        "storage.keep_versions=1",
        "storage.keep_versions_for=0s",
        "storage.cleanup_interval=50ms",
    ]);
    let (_server, admin) = tarn.start();
    admin.import("t", "n\n0\n");
    admin.send("PUT", "/secrets/s", json!({"value": "only with the key"})).ok();
    apply(&tarn, "kind = 'flow'\nname = 'copy'\nbase = 't'\n[schedule]\nevery = 'source'").unwrap();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (1..)
                .take_while(|_| !is_done.load(Relaxed))
                .for_each(|n| _ = admin.import("t", &format!("n\n{}", format!("{n}\n").repeat(500))))
        });
        let made = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wait_for("the flow", || tarn.try_run(&["query", "FROM copy"]).ok());
            tarn.run(&["backup", "b.zip"])
        }));
        is_done.store(true, Relaxed);
        assert_has(&made.unwrap(), "The key that opens stored passwords is not in it");
    });
    let (file, key) =
        (tarn.path("b.zip").display().to_string(), std::fs::read(tarn.data().join("tarn.key")).unwrap());
    assert!(
        zip::ZipArchive::new(std::fs::File::open(&file).unwrap())
            .unwrap()
            .file_names()
            .all(|name| !format!("{name:?}").contains("key"))
    );

    let elsewhere = Tarn::new();
    let restored = elsewhere.command(&["restore", &file]).output().unwrap();
    ["Paused 1 schedule", "does not hold the key"]
        .iter()
        .for_each(|note| assert_has(&String::from_utf8_lossy(&restored.stderr), note));
    assert_eq!(pluck(&json!(problems(&elsewhere)), "check"), ["key"]);
    elsewhere.write("tarn-data/tarn.key", key);
    assert_eq!(problems(&elsewhere), [] as [Value; 0]);
    let version = elsewhere.json(&["table", "show", "t"])["version"].as_u64().unwrap();
    assert_eq!(
        elsewhere.rows("SELECT count(*), min(n), max(n) FROM t"),
        json!([[500, version - 1, version - 1]])
    );
    assert_eq!(elsewhere.json(&["schedule", "list"])[0]["paused"], true);
    assert_has(&elsewhere.run(&["schedule", "resume"]), "Resumed 1");
    let server = elsewhere.serve();
    server.anonymous().header("authorization", &admin.headers[0].1).rows("FROM copy");
    assert_has(&elsewhere.fails(&["restore", &file, "--overwrite"]), "Stop it first");
}

#[test]
fn a_restore_verifies_first_and_never_deletes_what_was_there() {
    let tarn = shop();
    tarn.run(&["backup", "good"]);
    assert_has(&tarn.fails(&["backup", "tarn-data/tarn.db"]), "is not a backup");
    tarn.import("later", "n\n1\n", &[]);
    assert_has(&tarn.fails(&["restore", "good"]), "already holds data");

    let whole = std::fs::read(tarn.path("good")).unwrap();
    let in_a_part = whole.windows(4).position(|bytes| bytes == b"PAR1").unwrap() + 30;
    for (bytes, flipped) in [
        (&whole[..], Some(200)),
        (&whole[..], Some(in_a_part)),
        (&whole[..whole.len() - 40], None),
        (b"id\n1\n", None),
    ] {
        tarn.write("bad", bytes);
        flipped.iter().for_each(|offset| flip_a_bit(&tarn.path("bad"), *offset as u64));
        for option in ["--verify", "--overwrite"] {
            assert_has(&tarn.fails(&["restore", "bad", option]), "is not a whole backup");
        }
    }
    assert_eq!(tarn.rows("FROM later"), json!([[1]]));

    tarn.run(&["restore", "good", "--overwrite"]);
    assert_has(&tarn.fails(&["query", "FROM later"]), "There is no table");
    let aside = tarn
        .data()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| path.to_str().unwrap().contains("replaced-"))
        .unwrap();
    assert_has(&tarn.run(&["query", "FROM later", "--data", aside.to_str().unwrap()]), "1 row");
}

#[test]
fn a_schedule_keeps_the_newest_and_tells_of_a_failure() {
    let tarn = Tarn::with(&["backup.schedule=* * * * * *", "backup.keep=2"]);
    let (server, admin) = tarn.start();
    let names = || pluck(&admin.get("/backups").ok()["files"], "name");
    let first = wait_for("a backup", || names().pop());
    wait_for("it to make way", || Some(names()).filter(|names| !names.contains(&first) && names.len() == 2));
    tarn.write(
        "downloaded",
        wait_for("a download", || {
            Some(admin.get(&format!("/backups/{}", names()[0].as_str().unwrap())))
                .filter(|reply| reply.status == 200)
        })
        .body,
    );
    assert_has(&tarn.run(&["restore", "downloaded", "--verify"]), "is whole");
    admin.get("/backups/..%2Ftarn.key").error("not_found");

    drop(server);
    std::fs::remove_dir_all(tarn.data().join("backups")).unwrap();
    tarn.write("tarn-data/backups", "a file in the way");
    let _server = tarn.serve();
    wait_for("the notice", || tarn.run(&["notices"]).contains("The backup failed").then_some(()));
    assert_has(&Tarn::with(&["backup.schedule=daily"]).fails(&["query", "SELECT 1"]), "backup.schedule");
}

#[test]
fn one_flipped_bit_is_an_error_and_never_a_number() {
    let tarn = Tarn::new();
    tarn.import(
        "t",
        &(0..5_000).fold("n\n".to_owned(), |csv, n| csv + &format!("{}\n", n * 7919 % 10_007)),
        &[],
    );
    tarn.run(&["backup", "before"]);
    let part = tarn.files("parts").remove(0);
    let name = part.file_name().unwrap().to_str().unwrap();
    flip_a_bit(&part, 2_000);
    for command in
        [&["query", "SELECT sum(n) FROM t"][..], &["backup", "after"], &["table", "retype", "t", "n", "text"]]
    {
        assert_has(&tarn.fails(command), name);
    }
    assert_has(
        &Tarn::new().fails(&["restore", tarn.path("after").to_str().unwrap()]),
        "All else is restored",
    );
    let found = problems(&tarn).remove(0);
    assert_has(found["message"].as_str().unwrap(), "t, version 1");
    assert_has(found["fix"].as_str().unwrap(), "unzip");

    let database = tarn.data().join("tarn.db");
    rusqlite::Connection::open(&database).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    std::fs::File::options()
        .write(true)
        .open(&database)
        .unwrap()
        .write_all_at(&[0xff; 20_000], 4096)
        .unwrap();
    assert_has(&json!(problems(&tarn)).to_string(), "tarn restore");
    tarn.run(&["restore", "before", "--overwrite"]);
    assert_eq!(problems(&tarn), [] as [Value; 0]);
    assert_has(&json!(problems(&Tarn::new())).to_string(), "There is no data");
}
