//! The real MinIO and Azurite.

use std::sync::atomic::Ordering::SeqCst;

use super::servers::{Bucket, PASSWORD};
use super::*;

fn connected(kind: &'static str) -> Option<(Bucket, Tarn)> {
    let (bucket, tarn) = (Bucket::new(kind)?, Tarn::with(&["outbound.retry_delay=1ms"]));
    connect(&tarn, kind, &bucket.fields(PASSWORD)).unwrap();
    Some((bucket, tarn))
}

fn reads_any_key_below_its_prefix(bucket: &Bucket, fields: Vec<String>) {
    let tarn = Tarn::new();
    bucket.put("in here/100% sure+more #1?.csv", "a\n1\n");
    bucket.put("in here/данные/売上 a%20b.parquet", parquet("SELECT 2 AS b"));
    bucket.put("in here/sales/city=New%20York%2FNY/part-0.parquet", parquet("SELECT 3 AS n"));
    bucket.put("in here/sales/city=__HIVE_DEFAULT_PARTITION__/part-0.parquet", parquet("SELECT 4 AS n"));
    bucket.put("in here/sales/_SUCCESS", "");
    bucket.put("in here/sales/", "");
    bucket.put("in here too/secret.csv", "a\n1\n");
    if bucket.kind == "azure" {
        bucket.put("in here/sales/city=Oslo//part-0.parquet", parquet("SELECT 5 AS n"));
    }
    connect(&tarn, bucket.kind, &[fields, vec!["prefix=/in here".into()]].concat()).unwrap();
    assert_has(&crawl(&tarn), "3 tables");
    assert_eq!(names(&tarn), json!(["100_sure_more_1", "sales", "売上_a_20b"]));
    assert_eq!(rows(&tarn, r#"FROM "100_sure_more_1", 売上_a_20b"#), json!([[1, 2]]));
    assert_eq!(rows(&tarn, "FROM sales WHERE n < 5 ORDER BY n"), json!([[3, "New York/NY"], [4, null]]));
    assert_eq!(
        rows(&tarn, "SELECT count(*) FROM sales"),
        json!([[if bucket.kind == "azure" { 3 } else { 2 }]])
    );
    assert_has(&fails(&tarn, "FROM secret"), "no table secret");
    assert_has(&fails(&tarn, "FROM read_csv('s3://b/secret.csv')"), "not available");
    let shown = format!(
        "{} {}",
        result(&tarn, "EXPLAIN FROM sales"),
        result(&tarn, "SELECT sql FROM duckdb_views, sales")
    );
    assert!(!shown.contains(PASSWORD) && !shown.contains("sig=") && !shown.contains("127.0.0.1"), "{shown}");
}

#[test]
fn minio_with_keys_and_anonymously() {
    let Some(bucket) = Bucket::new("s3") else { return };
    reads_any_key_below_its_prefix(&bucket, bucket.fields(PASSWORD));
    let anonymous = [bucket.address(), vec!["anonymous=true".into()]].concat();
    assert_has(&connect(&Tarn::new(), "s3", &anonymous).unwrap_err(), "AccessDenied");
    bucket.make_public();
    reads_any_key_below_its_prefix(&bucket, anonymous);
}

#[test]
fn azurite_with_a_key_and_with_a_sas() {
    let Some(bucket) = Bucket::new("azure") else { return };
    reads_any_key_below_its_prefix(&bucket, bucket.fields(PASSWORD));
    reads_any_key_below_its_prefix(
        &bucket,
        [bucket.address(), vec![format!("sas_token={}", bucket.sas())]].concat(),
    );
}

#[test]
fn blank_keys_fail_before_any_request_and_wrong_ones_are_not_repeated() {
    for bucket in ["s3", "azure"].into_iter().filter_map(Bucket::new) {
        let tarn = Tarn::new();
        assert_has(&connect(&tarn, bucket.kind, &bucket.address()).unwrap_err(), "must be given");
        assert_eq!(bucket.fetched(), (0, 0));
        let error = connect(&tarn, bucket.kind, &bucket.fields("wrong-marker")).unwrap_err();
        assert!(error.contains("credentials") && !error.contains("marker"), "{error}");
    }
}

#[test]
fn a_selective_query_fetches_little_and_a_repeat_nothing() {
    let Some((bucket, tarn)) = connected("s3") else { return };
    let columns: Vec<_> = (0..8).map(|at| format!("hash(range, {at}) AS h{at}")).collect();
    let file = parquet(&format!("SELECT range AS id, {} FROM range(1500000)", columns.join(", ")));
    bucket.put("big.parquet", &file);
    for day in 1..=9 {
        bucket.put(
            &format!("events/day={day}/part-0.parquet"),
            parquet(&format!("SELECT hash(range) AS n, {day} AS d FROM range(20000)")),
        );
    }
    crawl(&tarn);
    let sql = "SELECT count(h3) > 0, count(*) FROM big WHERE id BETWEEN 700000 AND 700999 AND h3 % 1 = 0";
    bucket.fetched();
    assert_eq!(rows(&tarn, sql), json!([[true, 1000]]));
    let (reads, bytes) = bucket.fetched();
    assert!(reads > 0 && bytes * 50 < file.len() as u64, "{bytes} of {}", file.len());
    assert_eq!(rows(&tarn, sql), json!([[true, 1000]]));
    assert_eq!(bucket.fetched().0, 0);

    assert_eq!(
        rows(&tarn, "SELECT count(DISTINCT n), max(d) FROM events WHERE day = 4"),
        json!([[20000, 4]])
    );
    assert!(bucket.fetched().1 < 250_000, "more than one partition was read");
}

#[test]
fn a_query_has_one_version_of_each_object_and_survives_a_broken_answer() {
    for (bucket, tarn) in ["s3", "azure"].into_iter().filter_map(connected) {
        let version = |n: u32| parquet(&format!("SELECT {n} AS v, hash(range) AS h FROM range(100000)"));
        let sql = "SELECT min(v), max(v), count(DISTINCT h) FROM t";
        bucket.put("t.parquet", version(1));
        crawl(&tarn);
        let (writer, next) = (bucket.clone(), version(2));
        *bucket.traffic.before_read.lock().unwrap() = Some(Box::new(move || writer.put("t.parquet", next)));
        assert_has(&fails(&tarn, sql), "t.parquet was changed or removed while it was being read");
        bucket.traffic.cut.store(true, SeqCst);
        assert_eq!(rows(&tarn, sql), json!([[2, 2, 100000]]));
        assert!(!bucket.traffic.cut.load(SeqCst));
    }
}

#[test]
fn text_is_read_once_for_each_version_and_the_cache_keeps_to_its_size() {
    let Some((bucket, tarn)) = connected("s3") else { return };
    let text: String =
        (0..100_000).map(|n| format!("{n},{}\n", if n < 99_999 { "1" } else { "1.25" })).collect();
    bucket.put("t.csv", format!("id,price\n{text}"));
    crawl(&tarn);
    assert!(bucket.fetched().1 < 100_000);
    let described = |tarn| json!([tables(tarn)[0]["provisional"], tables(tarn)[0]["columns"][1]["sql_type"]]);
    assert_eq!(described(&tarn), json!([true, "BIGINT"]));
    assert_eq!(rows(&tarn, "SELECT sum(price) FROM t"), json!([["100000.25"]]));
    assert_eq!(described(&tarn), json!([false, "DECIMAL(18,2)"]));
    bucket.fetched();
    assert_eq!(tarn.rows("SELECT sum(price) FROM lake.t"), json!([["100000.25"]]));
    assert_has(&crawl(&tarn), "0 changes");
    assert_eq!(bucket.fetched().0, 0);

    bucket.put("t.csv", format!("id,price\n{text}{text}"));
    let small = tarn.json(&["query", "SELECT sum(price) FROM lake.t", "--setting=stores.cache_size=300kB"]);
    assert_eq!(small["rows"], json!([["200000.50"]]));
    assert!(tarn.files("cache").iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() <= 300_000);
}

#[test]
fn twenty_thousand_objects_are_crawled_whole_and_recrawled_without_a_read() {
    let Some((bucket, tarn)) = connected("s3") else { return };
    let (folder, file) = (tempfile::tempdir().unwrap(), parquet("SELECT 1 AS n"));
    for day in 0..100 {
        let day = folder.path().join(format!("events/day={day}"));
        std::fs::create_dir_all(&day).unwrap();
        (0..200).for_each(|part| std::fs::write(day.join(format!("part-{part}.parquet")), &file).unwrap());
    }
    bucket.put_folder(folder.path(), &["events"]);
    assert_has(&crawl(&tarn), "1 table in 20,000 files");
    assert_eq!((bucket.fetched().0, tables(&tarn)[0]["rows"].take()), (20_000, json!(20_000)));
    assert_has(&crawl(&tarn), "0 changes");
    assert_eq!(bucket.fetched().0, 0);

    bucket.traffic.one_page.store(true, SeqCst);
    tarn.fails(&["crawl", "lake"]);
    fails(&tarn, "SELECT count(*) FROM events");
    assert_eq!(tables(&tarn)[0]["files"], 20_000);
}
