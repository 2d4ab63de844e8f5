//! What single steps do beyond the reference's reach, and what they refuse.

use serde_json::{Value, json};

use super::{apply, shop};
use crate::support::*;

/// The last step's rows, or its error.
fn preview(client: &Client, base: &str, steps: Value) -> Result<Value, String> {
    let plan =
        client.post("/flows/plan", json!({"definition": {"name": "", "base": base, "steps": steps}})).ok();
    let Some(sql) = plan["sql"].as_str() else {
        return Err(pluck(&plan["steps"], "error").iter().map(Value::to_string).collect());
    };
    let reply = client.query(sql);
    if reply.status == 200 { Ok(reply.ok()["rows"].take()) } else { Err(reply.text()) }
}

#[test]
fn calculations_are_single_expressions_that_may_use_windows() {
    let tarn = shop();
    let (_server, admin) = tarn.start();
    let calc = |expression: &str| json!({"type": "calc", "name": "x", "expression": expression});
    let steps = json!([
        {"type": "sort", "by": [{"column": "revenue", "descending": true}]}, calc("row_number() OVER ()"),
        {"type": "drop", "columns": ["id"], "disabled": true},
        {"type": "calc", "name": "Share %", "expression": "x / max(x) OVER ()"}, {"type": "select", "columns": ["id", "Share %"]},
    ]);
    assert_eq!(preview(&admin, "orders", steps).unwrap(), json!([[3, 0.25], [2, 0.5], [1, 0.75], [4, 1.0]]));
    let refused = [
        ("1, 2", "one expression"),
        ("1) FROM customers --", "syntax"),
        ("(SELECT max(name) FROM customers)", "one expression"),
        ("1 FROM customers", "one expression"),
        ("1; DROP TABLE orders", "one statement"),
        ("unnest([1, 2])", "one expression"),
        ("sum(cost)", "adds up rows"),
        ("revenu * 2", "Did you mean revenue?"),
        ("current_setting('threads')", "not available"),
        ("", "empty"),
    ];
    for (expression, message) in refused {
        assert_has(&preview(&admin, "orders", json!([calc(expression)])).unwrap_err(), message);
    }
    assert_has(
        &preview(&admin, "orders", json!([{"type": "rename", "columns": [{"from": "id", "to": "Status"}]}]))
            .unwrap_err(),
        "Two columns would be called status",
    );
}

#[test]
fn a_change_of_type_loses_nothing_unasked() {
    let tarn = Tarn::new();
    tarn.import("one", "n\n1\n", &[]);
    let (_server, admin) = tarn.start();
    let change = |value: &str, to: &str, options: Value| {
        let step = crate::connectors::merged(
            &json!({"type": "change_type", "column": "n", "column_type": to}),
            &options,
        );
        preview(&admin, "one", json!([{"type": "calc", "name": "n", "expression": value}, step]))
            .map(|mut rows| rows[0][0].take())
    };
    let none = json!({});
    let converted = [
        ("' 42 '", "integer", &none, json!(42)),
        ("'42.00'", "integer", &none, json!(42)),
        ("''", "integer", &none, json!(null)),
        ("'-$1,234.5'", "currency", &json!({"decimal_mark": "."}), json!("-1234.50")),
        ("'1.234,567 €'", "decimal", &json!({"decimal_mark": ","}), json!("1234.567")),
        ("'12.5%'", "percent", &none, json!("0.125")),
        ("'Yes'", "boolean", &none, json!(true)),
        ("7", "text", &none, json!("7")),
        ("7", "id", &none, json!(7)),
        ("'2024-02-29'", "date", &none, json!("2024-02-29")),
        ("'2024-02-29T10:00:00+02:00'", "date", &none, json!("2024-02-29 08:00:00+00")),
        ("'03/04/2024'", "date", &json!({"date_format": "%d/%m/%Y"}), json!("2024-04-03")),
        ("'n/a'", "integer", &json!({"accept_loss": true}), json!(null)),
    ];
    for (value, to, options, expected) in converted {
        assert_eq!(change(value, to, options.clone()), Ok(expected), "{value}");
    }
    for (value, to) in [
        ("'1.5'", "integer"),
        ("1.5", "integer"),
        ("'1,234'", "decimal"),
        ("'12%'", "decimal"),
        ("'03/04/24'", "date"),
        ("2", "boolean"),
        ("1 / 0", "currency"),
    ] {
        assert_has(&change(value, to, json!({})).unwrap_err(), "Step 2 (change type): \\\"");
    }
}

#[test]
fn a_pivot_gains_columns_on_a_rerun() {
    let tarn = Tarn::new();
    tarn.import("sales", "shop,item,n\na,<5,1\na,<5,2\nb,>5,4\nb,,8\n", &[]);
    let step = "type = 'pivot'\ngroup_by = ['shop']\non = 'item'\nfunction = 'sum'\ncolumn = 'n'\n[[steps]]\ntype = 'sort'\nby = [{ column = 'shop' }]";
    apply(&tarn, &format!("kind = 'flow'\nname = 'wide'\nbase = 'sales'\n[[steps]]\n{step}")).unwrap();
    assert_eq!(
        tarn.run(&["run", "wide", "--format", "csv"]).replace('\r', ""),
        "shop,lt_5,gt_5,null\na,3,,\nb,,4,8\n"
    );
    tarn.import("sales", "shop,item,n\na,O'Cake,16\n", &["--mode", "append"]);
    assert_eq!(
        tarn.run(&["run", "wide", "--format", "csv"]).replace('\r', ""),
        "shop,lt_5,gt_5,o_cake,null\na,3,,16,\nb,,4,,8\n"
    );
    // Neither of two values that would share a name gets it.
    tarn.import("sales", "shop,item,n\na,o cake,32\n", &["--mode", "append"]);
    assert_has(&tarn.fails(&["run", "wide", "--format", "csv", "--query", "x"]), "is a flow");
    tarn.run(&["run", "wide"]);
    assert_has(&tarn.fails(&["query", "SELECT o_cake FROM wide"]), "o_cake_");
}

#[test]
fn values_keep_their_decimals_and_a_day_is_a_whole_day() {
    let tarn = Tarn::new();
    tarn.import("a", "at,x,code\n2024-01-31 18:00:00,1.25,ab-12\n2024-02-01 00:00:00,,cd-3\n", &[]);
    tarn.import("b", "x\n0.123456\n", &[]);
    let (_server, admin) = tarn.start();
    let column =
        |step: Value, name: &str| preview(&admin, "a", json!([step, {"type": "select", "columns": [name]}]));
    let total = json!({"type": "aggregate", "measures": [{"name": "x", "function": "sum", "column": "x"}]});
    assert_eq!(
        preview(&admin, "a", json!([total, {"type": "append", "table": "b"}])).unwrap(),
        json!([["1.250000"], ["0.123456"]])
    );
    assert_eq!(column(json!({"type": "filter", "conditions": [{"column": "at", "operator": "at_most", "value": "2024-01-31"}]}), "x").unwrap(), json!([["1.25"]]));
    assert_eq!(
        column(json!({"type": "replace", "column": "x", "with": 0.001}), "x").unwrap(),
        json!([["1.250"], ["0.001"]])
    );
    let regex = |find: &str| {
        column(
            json!({"type": "replace", "column": "code", "mode": "regex", "find": find, "with": "\\2/\\1"}),
            "code",
        )
    };
    assert_eq!(regex("(\\w+)-(\\d+)").unwrap(), json!([["12/ab"], ["3/cd"]]));
    assert_has(&regex("(").unwrap_err(), "Step 1 (replace)");
    assert_has(
        &column(
            json!({"type": "filter", "conditions": [{"column": "x", "operator": "equals", "value": "1,25"}]}),
            "x",
        )
        .unwrap_err(),
        "is not a number",
    );
}

#[test]
fn a_join_suggests_keys_counts_both_sides_and_warns() {
    let tarn = shop();
    tarn.import("customers", "id,name,region\n1,Ada,West\n7,Cy,East\n", &["--mode", "append"]);
    let (_server, admin) = tarn.start();
    let flow = |on: Value| json!({"definition": {"name": "", "base": "orders", "steps": [{"type": "join", "table": "customers", "how": "inner", "on": on}]}});
    let key = admin.post("/flows/plan", flow(json!([]))).ok()["steps"][1]["suggested_keys"][0].take();
    assert_eq!(key, json!({"left": "customer_id", "right": "id"}));
    assert_eq!(
        pluck(&admin.post("/flows/plan", flow(json!([key]))).ok()["steps"][1]["columns"], "name")[5],
        "customers_id"
    );
    let counts = admin.post("/flows/join", flow(json!([key]))).ok();
    assert_eq!(
        (&counts["left"], &counts["rows"]),
        (&json!({"rows": 4, "matched": 3, "unmatched": 1}), &json!(5))
    );
    assert_eq!(counts["right"], json!({"rows": 4, "matched": 3, "unmatched": 1}));
    assert_has(&counts["warnings"].to_string(), "rows multiply: 2 rows to 4 rows");
    assert_has(&counts["warnings"].to_string(), "drops 1 row");
    assert_has(
        &admin.post("/flows/join", flow(json!([{"left": "status", "right": "id"}]))).text(),
        "status holds text, and id of customers holds numbers",
    );
}

#[test]
fn a_value_that_cannot_be_computed_fails_the_run_and_names_its_step() {
    let tarn = Tarn::new();
    tarn.import("t", "n,price,day\n0,€7,03/04/24\n1,$9,x\n", &[]);
    let steps = [
        ("type = 'calc', name = 'x', expression = '1 // n'", "Step 2 (calc): Division by zero"),
        (
            "type = 'change_type', column = 'price', column_type = 'currency'",
            "Step 2 (change type): price mixes $ and €",
        ),
        (
            "type = 'change_type', column = 'day', column_type = 'date', date_format = '%d/%m/%Y'",
            "\"03/04/24\" in day is not a date",
        ),
    ];
    for (step, message) in steps {
        let steps = format!("[{{ type = 'calc', name = 'fine', expression = 'n + 1' }}, {{ {step} }}]");
        apply(&tarn, &format!("kind = 'flow'\nname = 'f'\nbase = 't'\nsteps = {steps}")).unwrap();
        assert_has(&tarn.fails(&["run", "f"]), message);
    }
}
