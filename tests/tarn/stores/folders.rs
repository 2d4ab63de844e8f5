//! How files become tables, and what keeps their numbers right.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};

use super::*;

fn gzip(text: &str) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(text.as_bytes()).unwrap();
    packed.finish().unwrap()
}

#[test]
fn files_join_across_formats() {
    let lake = Lake::new();
    let batch = RecordBatch::try_from_iter([
        ("Id", Arc::new(Int64Array::from(vec![1, 2])) as ArrayRef),
        ("Kind", Arc::new(StringArray::from(vec![Some("avro"), None]))),
    ]);
    let batch = batch.unwrap();
    let mut avro = arrow_avro::writer::AvroWriter::new(Vec::new(), batch.schema().as_ref().clone()).unwrap();
    avro.write(&batch).and_then(|()| avro.finish()).unwrap();
    lake.put("data/a.avro", avro.into_inner());
    lake.put("data/b.parquet", parquet("SELECT 1 AS id, {'x': [7]} AS b"));
    lake.put("data/c.csv.gz", gzip("id,c\n1,0.10\n"));
    lake.put("data/d.tsv", "id\td\n1\t007\n");
    lake.put("data/e.json", r#"[{"id": 1, "e": {"f": true}}]"#);
    lake.put("data/g.ndjson.gz", gzip("{\"id\": 1, \"g\": \"2024-02-29\"}\n"));
    lake.put("data/notes.docx", "");
    let sql = "SELECT kind, b.b.x[1], c.c, d.d, e_f, g.g FROM a JOIN b USING (id) JOIN c USING (id) JOIN d USING (id) JOIN e USING (id) JOIN g USING (id)";
    assert_eq!(rows(&lake, sql), json!([["avro", 7, "0.10", "007", true, "2024-02-29"]]));
    assert_has(&crawl(&lake), "1 file, such as data/notes.docx");
    assert_eq!(rows(&lake, "SELECT count(*) FROM (SHOW TABLES)"), json!([[6]]));
}

#[test]
fn differing_columns_unite_by_name_without_rounding() {
    let lake = Lake::new();
    lake.put(
        "t/year=2023/month=01/part-0.parquet",
        parquet("SELECT 1::INT AS Id, 1.5::DECIMAL(4,1) AS price, {'a': 1} AS s, 7 AS code"),
    );
    lake.put(
        "t/year=2024/month=12/part-0.parquet",
        parquet(
            "SELECT 0.125 AS price, 9007199254740993 AS id, {'b': 2, 'a': 3} AS s, 'x' AS code, true AS new",
        ),
    );
    let all = result(&lake, "SELECT id, price, s.a, s.b, code, new, year + month FROM t ORDER BY year");
    assert_eq!(
        all["rows"],
        json!([[1, "1.500", 1, null, "7", null, 2024], ["9007199254740993", "0.125", 3, 2, "x", true, 2036]])
    );
    assert_has(&all["notes"].to_string(), "`code` is VARCHAR");
    lake.put("t/year=2025/month=01/part-0.parquet", parquet("SELECT 0.5::DOUBLE AS id"));
    assert_has(&fails(&lake, "SELECT sum(id) FROM t"), "would round");
    assert_eq!(rows(&lake, "SELECT sum(id) FROM t WHERE year <> 2024"), json!([[1.5]]));
}

#[test]
fn text_files_of_one_table_are_read_alike() {
    let lake = Lake::new();
    lake.put("t/part-0.csv", "day,zip,n,cost\n25/03/2024,01234,1,$5.00\n");
    lake.put("t/part-1.csv", "day,zip,n,cost\n03/04/2024,\"1,500\",NA,€6.00\n");
    lake.put("t/part-2.csv", "day,zip,n,cost\n");
    lake.put("t/part-3.csv.gz", gzip(""));
    let all = result(&lake, "FROM t ORDER BY day");
    assert_eq!(
        all["rows"],
        json!([["2024-03-25", "01234", 1, "$5.00"], ["2024-04-03", "1,500", null, "€6.00"]])
    );
    assert_has(&all["notes"].to_string(), "differ in currency");
    lake.put("t/part-4.csv", "day,zip,n,cost\n04/25/2024,1,1,1\n");
    assert_eq!(
        rows(&lake, "SELECT day FROM t ORDER BY 1"),
        json!([["03/04/2024"], ["04/25/2024"], ["25/03/2024"]])
    );
    lake.put("t/part-4.csv.gz", gzip("day,zip,n,cost\n04/25/2024,1,1,1\n"));
    assert_has(&fails(&lake, "FROM t"), "count twice");
}

#[test]
fn pieces_without_headers_lose_no_row() {
    let lake = Lake::new();
    lake.put("typed/part-0.csv", "1,apple,2.5\n2,pear,3.5\n");
    lake.put("typed/part-1.csv", "3,plum,1.5\n");
    assert_eq!(rows(&lake, "SELECT count(*), sum(column_3) FROM typed"), json!([[3, "7.5"]]));
    lake.put("words/part-0.csv", "ann,oslo\nbob,rome\n");
    lake.put("words/part-1.csv", "cy,bern\ndi,riga\n");
    assert_has(&crawl(&lake), "unclear whether those are headers");
    assert_has(&fails(&lake, "FROM words"), "words/part-1.csv");
    lake.run(&["connection", "read", "lake", "words", "--no-header"]);
    assert_eq!(lake.rows("SELECT count(column_2) FROM lake.words"), json!([[4]]));
}

#[test]
fn an_ambiguous_column_is_text_until_someone_chooses() {
    let lake = Lake::new();
    lake.put("t.csv", "id,day\n1,03/04/2024\n");
    crawl(&lake);
    let open = lake.json(&["query", "SELECT day FROM lake.t"]);
    assert_eq!(open["rows"], json!([["03/04/2024"]]));
    assert_has(open["notes"][0].as_str().unwrap(), "could be 3 April 2024 or 4 March 2024");
    assert_has(&lake.fails(&["connection", "read", "lake", "t", "--type", "day=integer"]), "would lose");
    lake.run(&["connection", "read", "lake", "t", "--date-order", "day=month-first"]);
    let chosen = lake.json(&["query", "SELECT day FROM lake.t"]);
    assert_eq!((&chosen["rows"], &chosen["notes"]), (&json!([["2024-03-04"]]), &Value::Null));
    assert_has(&crawl(&lake), "0 changes");
}

#[test]
fn a_query_sees_the_current_files_and_names_one_that_it_cannot_read() {
    let lake = Lake::new();
    lake.put("sales/east.csv", "id,n\n1,1\n");
    lake.put("sales/west.csv", "id,n\n2,2\n");
    lake.put("bad/broken.parquet", "PAR1 and no more");
    assert_has(&crawl(&lake), "bad/broken.parquet cannot be read as Parquet");
    assert_has(&fails(&lake, "FROM broken"), "bad/broken.parquet");
    lake.put("sales/north.csv", "id,n\n3,4\n");
    lake.put("sales/staff.csv", "name,age\nx,40\n");
    std::fs::remove_file(lake.file("sales/east.csv")).unwrap();
    let sum = result(&lake, "SELECT sum(n)::INT FROM sales");
    assert_eq!(sum["rows"], json!([[6]]));
    assert_has(&sum["notes"].to_string(), "sales/staff.csv");
    lake.put("sales/south.csv", "id,n\n4,8\n5,6,7\n6,1\n");
    assert_has(&fails(&lake, "FROM sales"), "sales/south.csv, line 3");

    let mut damaged = parquet("SELECT md5(range::VARCHAR) AS m FROM range(5000)");
    damaged[4..2000].fill(0xff);
    lake.put("bad/broken.parquet", damaged);
    assert_has(&fails(&lake, "SELECT max(reverse(m)) FROM broken"), "bad/broken.parquet");
}

#[test]
fn managed_tables_are_never_read_as_plain_files() {
    let lake = Lake::new();
    for folder in ["later", "delta", "ice/data"] {
        lake.put(&format!("{folder}/part-0.parquet"), parquet("SELECT 1 AS deleted"));
    }
    lake.put("delta/_delta_log/00000000000000000000.json", "{}");
    lake.put("ice/metadata/00001-a.metadata.json", "{}");
    lake.run(&["crawl", "lake", "--group", "together", "--folder", "ice"]);
    assert_eq!(pluck(&tables(&lake), "format"), ["delta", "iceberg", "parquet"]);
    lake.put("later/_delta_log/00000000000000000000.json", "{}");
    for table in ["delta", "ice", "later"] {
        assert_has(&fails(&lake, &format!("FROM {table}")), "bring back deleted rows");
    }
    crawl(&lake);
    assert_has(&lake.fails(&["query", "FROM lake.later"]), "bring back deleted rows");
}

#[test]
fn names_stay_with_their_files_and_grouping_can_be_chosen() {
    let lake = Lake::new();
    lake.put("new/orders.csv", "n\n1\n");
    crawl(&lake);
    lake.put("archive/orders.csv", "n\n2\n");
    lake.put("archive/refunds.csv", "r\n3\n");
    assert_has(&crawl(&lake), "archive/orders.csv is new, as archive_orders");
    std::fs::remove_file(lake.file("new/orders.csv")).unwrap();
    lake.put("new/orders.parquet", parquet("SELECT 5 AS n"));
    crawl(&lake);
    assert_eq!(lake.rows("FROM lake.orders"), json!([[5]]));
    lake.run(&["crawl", "lake", "--group", "together", "--folder", "archive"]);
    assert_eq!(names(&lake), json!(["archive", "orders"]));
    assert_eq!(rows(&lake, "FROM archive ORDER BY n"), json!([[2, null], [null, 3]]));
    lake.run(&["crawl", "lake", "--group", "auto", "--folder", "archive/"]);
    assert_eq!(names(&lake), json!(["archive_orders", "orders", "refunds"]));
}

#[test]
fn a_folder_stays_within_the_roots_and_out_of_tarn_s_own_data() {
    let (lake, outside) = (Lake::new(), tempfile::tempdir().unwrap());
    std::fs::write(outside.path().join("secret.csv"), "a\nmarker\n").unwrap();
    std::os::unix::fs::symlink(outside.path(), lake.file("way out")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("secret.csv"), lake.file("link.csv")).unwrap();
    std::os::unix::fs::symlink(lake.file(""), lake.file("circle")).unwrap();
    assert_eq!(names(&lake), json!(["link"]));
    assert_has(&fails(&lake, "FROM link"), "out of the source's folder");
    lake.put("t/year=1/part-0.csv", "a\n1\n");
    std::os::unix::fs::symlink(outside.path(), lake.file("t/year=2")).unwrap();
    crawl(&lake);
    assert_has(&fails(&lake, "FROM t"), "t/year=2 is a link");
    let at = |tarn: &Tarn, path: &Path| connect(tarn, "folder", &[format!("path={}", path.display())]);
    for path in [outside.path(), &outside.path().join("absent"), &lake.file("way out")] {
        assert_has(&at(&lake, path).unwrap_err(), "stores.folder_roots");
    }
    assert_has(&at(&lake, &lake.file("../..")).unwrap_err(), "`..`");
    assert_has(&at(&Tarn::new(), &lake.file("")).unwrap_err(), "stores.folder_roots");

    let wide = Tarn::with(&[&format!("stores.folder_roots={}", std::env::temp_dir().display())]);
    wide.import("private", "a\n1\n", &[]);
    assert_has(&at(&wide, &wide.data().join("parts")).unwrap_err(), "own data");
    at(&wide, &wide.path("")).unwrap();
    assert_eq!(names(&wide), json!(["input"]));
}
