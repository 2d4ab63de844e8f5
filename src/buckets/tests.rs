//! Grouping, naming and uniting, as pure functions.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::grouping::{Candidate, Definition, Names, Selector, group};
use super::layout::{Grouping, Layout};
use super::naming::name_all;
use super::unite::wider;
use crate::connectors::stores::{Object, Type};
use crate::datasets::TableName;

/// Files are `key:columns`, with a letter for each column. Gives `name=files` for each table.
fn crawl(files: &[&str], chosen: &[(&str, Grouping)], known: &[Definition]) -> (String, Vec<Definition>) {
    let columns: BTreeMap<_, Names> =
        (files.iter().map(|file| file.rsplit_once(':').unwrap_or((file, "ab"))))
            .map(|(key, columns)| (key, columns.chars().map(String::from).collect()))
            .collect();
    let objects = columns.keys().map(|key| Object { key: (*key).into(), size: 1, version: "1".into() });
    let layout = Layout::of(
        objects.collect(),
        &chosen.iter().map(|(folder, how)| ((*folder).to_owned(), *how)).collect(),
    );
    let mut bundles = BTreeMap::<_, Vec<_>>::new();
    for place in &layout.files {
        let columns = Some(&columns[place.object.key.as_str()]).filter(|names| !names.is_empty());
        bundles.entry((&place.folder, place.format)).or_default().push(Candidate { place, columns });
    }
    let known: Vec<_> = known.iter().collect();
    let mut tables: Vec<_> = bundles
        .into_iter()
        .flat_map(|((folder, _), files)| group(files, &known, !folder.is_empty()))
        .collect();
    assert_eq!(tables.iter().map(|(_, files)| files.len()).sum::<usize>(), layout.files.len());
    tables.extend(layout.managed.keys().map(|folder| (Selector::Managed(folder.clone()), Vec::new())));
    let names = name_all(&tables.iter().map(|(selector, _)| selector).collect::<Vec<_>>(), &[], "lake");
    let mut lines: Vec<_> =
        names.iter().zip(&tables).map(|(name, (_, files))| format!("{name}={}", files.len())).collect();
    lines.sort();
    (lines.join(" "), tables.into_iter().map(|(selector, files)| Definition::of(selector, &files)).collect())
}

#[test]
fn files_group_by_folders_names_and_columns() {
    let cases: &[(&[&str], &str)] = &[
        (&["data/orders.parquet:abc", "data/customers.parquet:ad"], "customers=1 orders=1"),
        (&["data/customers.csv:ab", "data/products.csv:abc"], "customers=1 products=1"),
        (&["sales/east.csv:abcd", "sales/west.csv:abc"], "sales=2"),
        (&["sales/jan.csv", "sales/feb.csv:abc", "sales/regions.csv:xy"], "regions=1 sales=2"),
        (
            &["sales/part-00000.snappy.parquet:a", "sales/part-00001.snappy.parquet:z", "sales/_SUCCESS"],
            "sales=2",
        ),
        (&["sales.parquet/part-0.parquet", "sales.parquet/.part-0.parquet.crc"], "sales=1"),
        (&["t/y=1/m=2/a.csv", "t/y=2/m=1/b.csv:abc", "t/_temporary/0/y=1/a.csv"], "t=2"),
        (&["x/d=1/orders.csv:abc", "x/d=2/orders.csv:abc", "x/d=1/users.csv:ade"], "orders=2 users=1"),
        (&["d/orders_2023.csv", "d/orders_2024.csv", "d/users.csv:xy"], "orders=2 users=1"),
        (&["d/orders.csv", "d/orders (1).csv", "d/users.csv:xy"], "orders=1 orders_1=1 users=1"),
        (&["d/table1.csv:ab", "d/table2.csv:cd"], "table1=1 table2=1"),
        (&["d/orders.csv", "d/broken.csv:"], "broken=1 orders=1"),
        (&["d/east.csv", "d/west.csv", "d/broken.csv:"], "d=3"),
        (&["a.csv", "b.csv"], "a=1 b=1"),
        (&["tpch/part.parquet:ab", "tpch/partsupp.parquet:cd"], "part=1 partsupp=1"),
        (&["d/o.csv", "d/o.csv.gz", "d/o.parquet"], "o_csv=1 o_csv_gz=1 o_parquet=1"),
        (&["2023/orders.csv", "2024/orders.csv", "orders.csv"], "2023_orders=1 2024_orders=1 orders=1"),
        (&["logs/2024/01/part-0.json", "logs/2024/02//part-0.json"], "logs=2"),
        (&["h/000000_0", "h/000001_0", "h/README"], "h=2"),
        (
            &[
                "t/_delta_log/0.json",
                "t/y=1/part-0.parquet",
                "i/metadata/v1.metadata.json",
                "i/data/a.parquet",
            ],
            "i=0 t=0",
        ),
    ];
    for (files, expected) in cases {
        assert_eq!(crawl(files, &[], &[]).0, *expected, "{files:?}");
    }
}

#[test]
fn a_choice_overrides_the_grouping() {
    assert_eq!(crawl(&["d/a.csv:a", "d/x/b.csv:b"], &[("d/", Grouping::Together)], &[]).0, "d=2");
    assert_eq!(crawl(&["d/a.csv", "d/b.csv"], &[("", Grouping::Separate)], &[]).0, "a=1 b=1");
}

#[test]
fn a_group_outlasts_files_that_come_and_go() {
    let (_, known) = crawl(&["d/east.csv", "d/west.csv"], &[], &[]);
    assert_eq!(crawl(&["d/east.csv:xyz"], &[], &known).0, "d=1");
    assert_eq!(crawl(&["d/east.csv", "d/north.csv", "d/users.csv:xy"], &[], &known).0, "d=2 users=1");
}

fn any_type() -> impl Strategy<Value = Type> {
    let names = [
        "TINYINT",
        "UINTEGER",
        "BIGINT",
        "UBIGINT",
        "FLOAT",
        "DOUBLE",
        "DATE",
        "TIMESTAMP",
        "VARCHAR",
        "BOOLEAN",
    ];
    let plain = prop::sample::select(names.to_vec()).prop_map(Type::plain);
    prop_oneof![
        plain,
        Just(Type::Null),
        (10..=38u8, 0..10u8).prop_map(|(digits, scale)| Type::Decimal(digits, scale))
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_file_is_in_one_table_with_a_name_of_its_own(keys in prop::collection::vec("([ab1é%= ._]{0,3}/){0,3}(part-0|[ab1 É_-]{1,3})\\.(csv|orc|csv\\.gz):[abc]{0,3}", 0..12)) {
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        let (tables, known) = crawl(&keys, &[], &[]);
        let names: Vec<_> = tables.split_whitespace().map(|table| table.split('=').next().unwrap()).collect();
        prop_assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), names.len());
        for name in names {
            let mounted = format!("lake.{name}");
            prop_assert!(TableName::parse(&mounted).is_ok());
        }
        prop_assert_eq!(crawl(&keys, &[], &known).0, tables);
    }

    #[test]
    fn a_united_type_does_not_depend_on_order_and_keeps_every_fraction(a in any_type(), b in any_type()) {
        let united = wider(&a, &b);
        prop_assert_eq!(&united, &wider(&b, &a));
        if let (Type::Decimal(_, before), Type::Decimal(_, after)) = (&a, &united) {
            prop_assert!(after >= before);
        }
    }
}
