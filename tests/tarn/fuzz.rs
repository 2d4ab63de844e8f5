//! Seeded mutations of good input, for each parser that Tarn itself wrote. Any may be refused, but none may
//! panic or be an internal error. `FUZZ_ROUNDS=20000` makes a longer run of it.

use std::io::{Cursor, Read, Write};

use fastrand::Rng;
use serde_json::{Value, json};
use tarn::error::Code;
use tarn::ingest::{self, SourceFile};

use crate::flows::{MARGIN, shop};
use crate::support::*;

const PIECES: [&str; 16] = [
    "\"",
    "'",
    ",",
    "\n",
    "{{",
    "}}",
    "(",
    "]",
    "-",
    "\0",
    "é",
    "99999999999999999999999999999999999999999",
    "1e999",
    "<",
    "\\u",
    ";",
];

fn rounds(usual: usize) -> usize {
    std::env::var("FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

fn mutated(rng: &mut Rng, good: &[u8]) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let range = start..(start + rng.usize(..8)).min(bytes.len());
        let new = match rng.u8(..4) {
            0 => vec![rng.u8(..)],
            1 => bytes[range.clone()].repeat(rng.usize(..4)),
            _ => PIECES[rng.usize(..PIECES.len())].into(),
        };
        bytes.splice(range, new);
    }
    bytes
}

/// Changes one file inside a workbook, so that its checksums still hold.
fn mutated_workbook(rng: &mut Rng, good: &[u8]) -> Vec<u8> {
    let (mut old, mut new) =
        (zip::ZipArchive::new(Cursor::new(good)).unwrap(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    let chosen = rng.usize(..old.len());
    for at in 0..old.len() {
        let (mut file, mut bytes) = (old.by_index(at).unwrap(), Vec::new());
        file.read_to_end(&mut bytes).unwrap();
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        new.start_file(
            &name,
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )
        .unwrap();
        new.write_all(&if at == chosen || (name.contains("sheet1") && rng.bool()) {
            mutated(rng, &bytes)
        } else {
            bytes
        })
        .unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[test]
fn files() {
    let cases = files_below(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"));
    let cases = cases.iter().filter(|path| path.file_stem().is_some_and(|stem| stem == "input"));
    let mut seeds: Vec<_> = cases
        .map(|path| (path.file_name().unwrap().display().to_string(), std::fs::read(path).unwrap()))
        .collect();
    let record = r#"{"id": 1, "at": "2024-02-29T10:00:00+01:00", "price": "$1,200.50", "a": {"b": [1.5, null], "c": "\u00e9"}}"#;
    seeds.extend([
        ("a.json".into(), format!("[{record}, {record}]").into()),
        ("a.ndjson".into(), format!("{record}\n{record}\n").into()),
    ]);
    let (folder, rng, config) =
        (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1), tarn::config::Config::default());
    for round in 0..rounds(600) {
        let (name, good) = &seeds[round % seeds.len()];
        let (path, bytes) = (
            folder.path().join("file"),
            if name.ends_with("xlsx") { mutated_workbook(rng, good) } else { mutated(rng, good) },
        );
        std::fs::write(&path, &bytes).unwrap();
        let (files, options, progress) =
            (&[SourceFile { path, name: name.clone() }], &Default::default(), &Default::default());
        let read = ingest::preview(&ingest::Request {
            files,
            options,
            existing: &[],
            config: &config,
            scratch: folder.path(),
            progress,
        });
        assert!(
            read.as_ref().err().is_none_or(|error| error.code != Code::Internal),
            "round {round}: {:?}",
            read.err()
        );
    }
}

#[test]
fn definitions_and_workflow_sql() {
    let tarn = shop();
    let (_server, admin) = tarn.start();
    let fields = json!({"host": "127.0.0.1", "database": "d", "username": "u"});
    let (rng, sql) = (
        &mut Rng::with_seed(2),
        "WITH é AS (SELECT * FROM a) SELECT 'x', {{n}} FROM é, orders o WHERE lower(o.status) NOT IN ({{list}}) OR {{n}} IS NULL",
    );
    // Only renaming and saving see this connection's SQL, and they ask no database.
    let quiet = Tarn::with(&["connections.health_interval=0s", "outbound.allow=127.0.0.2"]);
    let (_other, other) = quiet.start();
    other.post("/connections", json!({"name": "db", "kind": "postgres", "fields": fields})).ok();
    let parameters =
        json!([{"name": "n", "type": "integer"}, {"name": "list", "type": "multi_select", "options": ["a"]}]);
    let mut text = |good: &str| String::from_utf8_lossy(&mutated(rng, good.as_bytes())).into_owned();
    for round in 0..rounds(600) / 10 {
        let workflow = |sql: String, connection: Value| json!({"name": "w", "parameters": parameters, "queries": [{"name": "a", "sql": "SELECT 1", "connection": connection}, {"name": "b", "sql": sql, "connection": connection}]});
        let calc = json!({"type": "calc", "name": text("Net €"), "expression": text("CASE WHEN cost > 1.5 THEN status || 'é' END"), "column_type": "date"});
        let replies = [
            admin.post("/definitions", json!({"files": [{"name": "f", "text": text(MARGIN)}], "dry_run": true})),
            admin.post("/workflows/try", json!({"definition": workflow(text(sql), Value::Null)})),
            admin.post("/flows/plan", json!({"definition": {"name": "f", "base": "orders", "steps": [calc]}})),
            other.post("/workflows/rename", json!({"definition": workflow(text(sql), json!("db")), "from": "a", "to": "z"})),
            other.post("/workflows/rename", json!({"definition": workflow(text("CALL a.b({{n}}, 'it''s', -1.5, NULL)"), json!("db")), "from": "a", "to": "z"})),
        ];
        for reply in replies {
            assert!(
                reply.status < 500 && !reply.text().contains("\"internal\""),
                "round {round}: {}",
                reply.text()
            );
        }
    }
}
