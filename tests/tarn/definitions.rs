//! `tarn apply` and `tarn export`.

use serde_json::json;

use crate::flows::{MARGIN, apply, shop};
use crate::support::*;

fn exported(tarn: &Tarn, folder: &str) -> Vec<(String, String)> {
    tarn.run(&["export", folder]);
    let file = |path: std::path::PathBuf| {
        (
            path.strip_prefix(tarn.path(folder)).unwrap().display().to_string(),
            std::fs::read_to_string(&path).unwrap(),
        )
    };
    files_below(tarn.path(folder)).into_iter().map(file).collect()
}

#[test]
fn every_kind_makes_the_round_trip_into_an_empty_install() {
    let (first, second) = (Tarn::new(), Tarn::new());
    let (_server, admin) = first.start();
    assert_eq!(admin.finish(admin.post("/demo", json!(null)))["status"], "succeeded");
    for widget in pluck(&admin.get("/dashboards/4").ok()["definition"]["widgets"], "id") {
        let reply = admin.post("/widgets/query", json!({"request": {"dashboard": 4, "widget": widget}}));
        assert!(reply.text().contains("only text") || reply.ok()["total_rows"].as_u64() > Some(0));
    }
    admin.post("/workflows", json!({"definition": {"name": "Half/done", "queries": [{"name": "q", "sql": "SELEC '''\"\"\"\\"}]}})).ok();
    let files = exported(&first, "out");
    let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
    assert!(
        ["flows/demo.sales.toml", "metrics/demo_sales.toml", "workflows/half_done.toml"]
            .iter()
            .all(|name| names.contains(name)),
        "{names:?}"
    );

    let folder = first.path("out").display().to_string();
    assert_has(&second.run(&["apply", &folder, "--dry-run"]), "flow demo.sales: created (dry run)");
    assert_eq!(second.json(&["saved", "list"]), json!([]));
    assert_has(
        &second.json(&["apply", &folder])[0]["warnings"].to_string(),
        "There is no table demo.order_items",
    );
    assert_eq!(exported(&second, "again"), files);
    for tarn in [&first, &second] {
        assert!(pluck(&tarn.json(&["apply", &folder]), "change").iter().all(|change| change == "unchanged"));
        assert!(pluck(&tarn.json(&["saved", "list"]), "revision").iter().all(|revision| revision == 1));
    }
}

#[test]
fn a_bad_file_is_named_with_its_line_and_nothing_is_stored() {
    let tarn = shop();
    std::fs::create_dir(tarn.path("all")).unwrap();
    tarn.write("all/a.toml", MARGIN);
    let bad = [
        (MARGIN.replace("base =", "bass ="), "line 4, column 1: all/b.toml: unknown field `bass`"),
        (MARGIN.replace("\"left\", on", "\"outer\", on"), "unknown variant `outer`"),
        (MARGIN.replace("column_type", "colum_type"), "unknown field `colum_type`"),
        (MARGIN.replace("\"orders\"", "\"orders"), "line 4"),
        (MARGIN.replace("kind = \"flow\"", ""), "missing field `kind`"),
        (MARGIN.to_owned(), "Another file also defines flow margins"),
        (format!("{}[schedule]\nevery = 'day'\nat = '25:00'", MARGIN.replace("margins", "b")), "not a time of day"),
        ("kind = 'workflow'\nname = 'w'\nqueries = [{ name = 'a', sql = 'FROM b' }, { name = 'b', sql = 'SELECT 1' }]".into(), "Move b above a"),
    ];
    for (text, message) in bad {
        tarn.write("all/b.toml", text);
        assert_has(&tarn.fails(&["apply", "all"]), message);
        assert_eq!(tarn.json(&["saved", "list"]), json!([]));
    }
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let tarn = shop();
    let text = "kind = 'workflow'\nname = 'w'\nparameters = [{ name = 'd', type = 'date', default = 2024-02-29 }, { name = 'x', type = 'decimal', default = 1_000.000000000000000001 }]\n\
        [[queries]]\nname = 'q'\nsql = '''SELECT {{d}}, {{x}}, 'é\n' AS t'''\n";
    apply(&tarn, text).unwrap();
    assert_eq!(tarn.json(&["run", "w"])["rows"], json!([["2024-02-29", "1000.000000000000000001", "é\n"]]));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        assert_has(&tarn.run(&["apply", &tarn.write("w.toml", bytes)]), "unchanged");
    }
    assert_has(&tarn.fails(&["apply", &tarn.write("w.toml", b"name = '\xe9'")]), "not in UTF-8");
}
