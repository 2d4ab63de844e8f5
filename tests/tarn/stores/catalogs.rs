//! SeaweedFS's Iceberg catalog, and the strict fakes in `tests/servers/catalogs.mjs`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::*;

fn fake() -> (Server, String) {
    let script = format!("{}/tests/servers/catalogs.mjs", env!("CARGO_MANIFEST_DIR"));
    let mut child = Command::new("node").arg(script).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let url = format!("http://127.0.0.1:{}", (&mut output).lines().next().unwrap().unwrap());
    (Server { child, url: url.clone(), output }, url)
}

fn types(table: &Value) -> Vec<Value> {
    pluck(&table["columns"], "sql_type")
}

#[test]
fn seaweedfs_s_iceberg_catalog_is_described_and_not_queried() {
    let Some(port) = servers::port("ICEBERG") else { return };
    let (tarn, namespace) = (Tarn::new(), format!("n{}", fastrand::u32(..)));
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let post = |path: &str, body: Value| {
        let request = agent.post(format!("http://127.0.0.1:{port}/v1/namespaces{path}"));
        request.header("content-type", "application/json").send(body.to_string()).unwrap();
    };
    post("", json!({"namespace": [namespace]}));
    let fields = json!([
        {"id": 1, "name": "Total", "type": "decimal(10,2)", "required": false, "doc": "With tax"},
        {"id": 2, "name": "at", "type": "timestamptz", "required": false},
    ]);
    let spec = json!({"spec-id": 0, "fields": [{"source-id": 2, "field-id": 1000, "name": "at_day", "transform": "day"}]});
    let schema = json!({"type": "struct", "schema-id": 0, "fields": fields});
    post(
        &format!("/{namespace}/tables"),
        json!({"name": "orders", "schema": schema, "partition-spec": spec}),
    );
    connect(&tarn, "iceberg", &[format!("uri=http://127.0.0.1:{port}"), "warehouse=s3://warehouse/".into()])
        .unwrap();
    crawl(&tarn);
    let (all, name) = (tables(&tarn), format!("{namespace}.orders"));
    let table = all.as_array().unwrap().iter().find(|table| table["name"] == name).unwrap();
    assert_eq!(types(table), ["DECIMAL(10,2)", "TIMESTAMP WITH TIME ZONE"]);
    assert_eq!(
        json!([table["partitioned_by"], table["comments"]]),
        json!([["day(at)"], {"total": "With tax"}])
    );
    assert_has(&tarn.fails(&["query", &format!("FROM lake.{name}")]), "Trino or Databricks");
    assert_has(&fails(&tarn, "SELECT 1"), "Trino or Databricks");
}

#[test]
fn iceberg_follows_prefixes_pages_and_expiring_tokens_and_keeps_no_credential() {
    let ((_fake, url), tarn) = (fake(), Tarn::with(&["outbound.retry_delay=1ms"]));
    let fields = |secret| {
        [
            format!("uri={url}/iceberg"),
            "warehouse=w 1".into(),
            "client_id=tarn".into(),
            format!("client_secret={secret}"),
        ]
    };
    let error = connect(&tarn, "iceberg", &fields("wrong-marker")).unwrap_err();
    assert!(error.contains("credentials") && !error.contains("marker"), "{error}");
    connect(&tarn, "iceberg", &fields("s&cret")).unwrap();
    assert_has(&crawl(&tarn), "shop.closed: Not for you");
    assert_eq!(names(&tarn), json!(["shop.closed", "shop.eu_west.order_lines"]));
    assert_eq!(types(&tables(&tarn)[1]), ["BIGINT", "STRUCT(\"a b\" MAP(VARCHAR, DATE[]))", "VARCHAR"]);
    assert_eq!(
        tarn.rows("SELECT count(*) FROM information_schema.columns WHERE table_name = 'order_lines'"),
        json!([[3]])
    );
    for file in tarn.files("") {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("vended-marker"),
            "{file:?}"
        );
    }
}

#[test]
fn unity_is_paged_to_its_end_and_its_comments_yield_to_people_s() {
    let ((_fake, url), tarn) = (fake(), Tarn::with(&["outbound.retry_delay=1ms"]));
    assert_has(
        &connect(&tarn, "unity", &[format!("url={url}"), "token=wrong".into()]).unwrap_err(),
        "Invalid token",
    );
    connect(&tarn, "unity", &[format!("url={url}"), "token=dapi-marker".into()]).unwrap();
    crawl(&tarn);
    let all = tables(&tarn);
    assert_eq!(pluck(&all, "name"), ["main.sales_eu.orders", "main.sales_eu.recent"]);
    assert_eq!(types(&all[0]), ["DECIMAL(12,2)[]", "DATE", "VARCHAR"]);
    assert_eq!(
        json!([all[0]["format"], all[0]["partitioned_by"], all[1]["format"]]),
        json!(["delta", ["day"], "view"])
    );

    let (_server, admin) = tarn.start();
    let paths = [0, 1].map(|at| format!("/datasets/{}", all[at]["dataset_id"]));
    assert_eq!(admin.get(&format!("{}/notes", paths[0])).ok()[0]["description"], "Of delivery");
    assert_has(&admin.get(&format!("{}/store", paths[0])).text(), "cannot be queried here");
    admin.send("PATCH", &paths[0], json!({"description": "Mine"})).ok();
    crawl(&tarn);
    assert_eq!(paths.map(|path| admin.get(&path).ok()["description"].take()), ["Mine", "Comment 2"]);
    // The fake's third listing breaks after its first page.
    tarn.fails(&["crawl", "lake"]);
    assert_eq!(tables(&tarn).as_array().unwrap().len(), 2);
}
