//! The public Parquet and ORC files in a bucket, and the import cases in a folder.

use super::servers::{Bucket, PASSWORD};
use super::*;

#[test]
fn parquet_and_orc_files_give_their_rows_or_are_named() {
    let (Some(corpus), Some(bucket)) = (corpus(), Bucket::new("s3")) else { return };
    let tarn = Tarn::new();
    bucket.put_folder(&corpus, &["parquet", "orc"]);
    connect(&tarn, "s3", &bucket.fields(PASSWORD)).unwrap();
    tarn.run(&["crawl", "lake", "--group", "separate", "--folder", "/"]);
    let (listed, (_server, admin)) = (tables(&tarn), tarn.start());
    let table_at = |key: &str| listed.as_array().unwrap().iter().find(|table| table["location"] == key);
    let ask = |sql: String| admin.post("/query", json!({"sql": sql, "connection": "lake"}));
    let (expected, mut refused) = (std::fs::read_to_string(corpus.join("expected.tsv")).unwrap(), Vec::new());
    for line in expected.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
        if !(line[0].ends_with(".parquet") || line[0].ends_with(".orc")) {
            continue;
        }
        let name = table_at(line[0]).unwrap()["sql_name"].as_str().unwrap();
        let reply = ask(format!("SELECT count(*), max(hash(COLUMNS(*))) FROM {name}"));
        if reply.status >= 400 {
            assert_has(&reply.text(), line[0]);
            refused.push(line[0]);
            continue;
        }
        let row = reply.ok()["rows"][0].take();
        assert_eq!(
            [row[0].to_string(), (row.as_array().unwrap().len() - 1).to_string()],
            [line[2], line[3]],
            "{name}"
        );
    }
    assert_eq!(refused, ["orc/orc-file-11-format.orc", "parquet/int96_from_spark.parquet"]);

    // Against the rows that ORC's own reader printed.
    for (file, columns) in [
        ("TestOrcFile.testSnappy", "int1, string1"),
        ("TestOrcFile.testDate1900", "time::TIMESTAMP, date"),
        ("TestVectorOrcFile.testLzo", "x, y, z"),
        ("decimal", "#1::DECIMAL(38,10)"),
        ("orc_split_elim_new", "userid, string1, decimal1::DECIMAL(38,10), ts::TIMESTAMP"),
    ] {
        let [own, theirs] = [format!("orc/{file}.orc"), format!("orc/expected/{file}.jsn.gz")].map(|key| {
            format!("SELECT {columns} FROM {}", table_at(&key).unwrap()["sql_name"].as_str().unwrap())
        });
        assert_eq!(
            ask(format!("SELECT count(*) FROM ({own} EXCEPT ALL {theirs})")).ok()["rows"],
            json!([[0]]),
            "{file}"
        );
    }
    let nested = table_at("orc/TestOrcFile.test1.orc").unwrap()["sql_name"].as_str().unwrap();
    let row = ask(format!(
        "SELECT middle.list[2].string1, list[3].int1, map['mauddib'].string1 FROM {nested} WHERE boolean1"
    ));
    assert_eq!(row.ok()["rows"], json!([["sigh", 1234, "mauddib"]]));
}

#[test]
fn a_text_file_has_the_types_and_rows_of_its_upload() {
    let lake = Lake::new();
    let inputs = files_below(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"));
    let mut compared = 0;
    for (number, input) in inputs.iter().filter(|path| path.ends_with("input.csv")).enumerate() {
        let name = format!("case_{number}");
        if lake.try_run(&["import", input.to_str().unwrap(), "--name", &format!("up_{number}")]).is_ok() {
            lake.put(&format!("{name}/{name}.csv"), std::fs::read(input).unwrap());
            crawl(&lake);
            assert_eq!(
                result(&lake, &format!("FROM {name}")),
                lake.json(&["query", &format!("FROM up_{number}")]),
                "{input:?}"
            );
            compared += 1;
        }
    }
    assert!(compared > 5);
}
