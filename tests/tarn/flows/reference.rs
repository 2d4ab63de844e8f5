//! Makes random steps, and works out their rows without SQL.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

pub const TEXTS: [&str; 14] =
    ["a", "A", "B", "b ", "", "100%", "a_c", "abc", "O'Neil", "\"q\"", "x,y,,z", "é", "\\1", "😀;--"];
/// As typed, and as stored.
const NAMES: [(&str, &str); 6] = [
    ("Net \"Total\"", "net_total"),
    ("select", "select"),
    ("a.b", "a_b"),
    ("Größe %", "größe"),
    ("2nd", "2nd"),
    ("x'; --", "x"),
];

/// Numbers are in hundredths.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Number(i64),
    Text(String),
    Null,
}
use Cell::*;

#[derive(Clone, Debug)]
pub struct Table {
    /// Each with whether it holds text.
    pub columns: Vec<(String, bool)>,
    pub rows: Vec<Vec<Cell>>,
}

impl Cell {
    pub fn text(&self) -> Option<String> {
        match self {
            Number(cents) => Some(format!(
                "{}{}.{:02}",
                if *cents < 0 { "-" } else { "" },
                cents.abs() / 100,
                cents.abs() % 100
            )),
            Text(text) => Some(text.clone()),
            Null => None,
        }
    }
}

fn value(rng: &mut Rng, is_text: bool) -> Cell {
    if is_text {
        Text(TEXTS[rng.usize(..TEXTS.len())].into())
    } else {
        Number(rng.i64(-3..5) * [100, 100, 25][rng.usize(..3)])
    }
}

/// NULLs come last in either direction.
fn compare(a: &Cell, b: &Cell, descending: bool) -> Ordering {
    if descending && *a != Null && *b != Null { b.cmp(a) } else { a.cmp(b) }
}

impl Table {
    pub fn random(rng: &mut Rng, columns: &[(&str, bool)], rows: usize) -> Self {
        let mut cell = |is_text| if rng.u8(..7) == 0 { Null } else { value(rng, is_text) };
        Self {
            rows: (0..rows).map(|_| columns.iter().map(|column| cell(column.1)).collect()).collect(),
            columns: columns.iter().map(|(name, is_text)| (name.to_string(), *is_text)).collect(),
        }
    }

    /// As `VALUES` that DuckDB, PostgreSQL and Trino all read.
    pub fn values(&self) -> String {
        let cell = |(cell, (_, is_text)): (&Cell, &(String, bool))| {
            let text = cell.text().map_or("NULL".into(), |text| format!("'{}'", text.replace('\'', "''")));
            format!("CAST({text} AS {})", if *is_text { "VARCHAR" } else { "DECIMAL(9,2)" })
        };
        let rows: Vec<_> = self
            .rows
            .iter()
            .map(|row| {
                format!("({})", row.iter().zip(&self.columns).map(cell).collect::<Vec<_>>().join(", "))
            })
            .collect();
        let names: Vec<_> = self.columns.iter().map(|(name, _)| format!("\"{name}\"")).collect();
        format!("SELECT * FROM (VALUES {}) t ({})", rows.join(", "), names.join(", "))
    }

    fn any(&self, rng: &mut Rng, is_text: Option<bool>) -> Option<usize> {
        rng.choice(
            (0..self.columns.len())
                .filter(|at| is_text.is_none_or(|wanted| self.columns[*at].1 == wanted))
                .collect::<Vec<_>>(),
        )
    }

    fn name(&self, at: usize) -> String {
        self.columns[at].0.clone()
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.0 == name)
    }

    fn free_name(&self, rng: &mut Rng) -> Option<(&'static str, &'static str)> {
        rng.choice(NAMES.into_iter().filter(|(_, name)| self.place(name).is_none()).collect::<Vec<_>>())
    }

    fn insert(&mut self, at: usize, name: &str, is_text: bool, make: impl Fn(&[Cell]) -> Cell) {
        self.columns.insert(at, (name.into(), is_text));
        self.rows.iter_mut().for_each(|row| row.insert(at, make(row)));
    }

    fn keep(&mut self, places: &[usize]) {
        self.columns = places.iter().map(|at| self.columns[*at].clone()).collect();
        self.rows.iter_mut().for_each(|row| *row = places.iter().map(|at| row[*at].clone()).collect());
    }

    /// Applies one random step and returns it, or None if that kind does not fit these columns.
    pub fn step(
        &mut self,
        rng: &mut Rng,
        other: &Table,
        other_name: &str,
        is_portable: bool,
    ) -> Option<Value> {
        match rng.u8(..if is_portable { 9 } else { 11 }) {
            0 | 1 => self.filter(rng),
            2 => self.join(rng, other, other_name),
            3 => self.append(rng, other, other_name),
            4 => self.aggregate(rng),
            5 => self.dedupe(rng),
            6 => {
                let (a, b, (label, name)) =
                    (self.any(rng, Some(false))?, self.any(rng, Some(false))?, self.free_name(rng)?);
                let expression =
                    format!("coalesce(\"{}\", 1) * 2 - \"{}\" -- a comment", self.name(a), self.name(b));
                self.insert(self.columns.len(), name, false, |row| match (&row[a], &row[b]) {
                    (Number(a), Number(b)) => Number(a * 2 - b),
                    (_, Number(b)) => Number(200 - b),
                    _ => Null,
                });
                Some(json!({"type": "calc", "name": label, "expression": expression}))
            }
            7 => {
                let (at, find, with, is_whole) = (
                    self.any(rng, Some(true))?,
                    value(rng, true).text().filter(|text| !text.is_empty())?,
                    value(rng, true).text()?,
                    rng.bool(),
                );
                for row in &mut self.rows {
                    match &mut row[at] {
                        Text(text) if !is_whole || *text == find => *text = text.replace(&find, &with),
                        _ => {}
                    }
                }
                Some(
                    json!({"type": "replace", "column": self.name(at), "mode": if is_whole { "whole" } else { "substring" }, "find": find, "with": with}),
                )
            }
            8 => {
                let (at, (label, name)) = (self.any(rng, None)?, self.free_name(rng)?);
                if self.columns.len() > 2 && rng.bool() {
                    let step = json!({"type": "drop", "columns": [self.name(at)]});
                    self.keep(&(0..self.columns.len()).filter(|other| *other != at).collect::<Vec<_>>());
                    return Some(step);
                }
                Some(
                    json!({"type": "rename", "columns": [{"from": std::mem::replace(&mut self.columns[at].0, name.into()), "to": label}]}),
                )
            }
            9 => {
                let at = self
                    .any(rng, Some(true))
                    .filter(|_| self.place("head").or(self.place("rest")).is_none())?;
                for (piece, name) in [(1, "rest"), (0, "head")] {
                    self.insert(at + 1, name, true, |row| {
                        row[at]
                            .text()
                            .and_then(|text| Some(Text(text.splitn(2, ',').nth(piece)?.into())))
                            .unwrap_or(Null)
                    });
                }
                Some(
                    json!({"type": "split", "column": self.name(at), "delimiter": ",", "into": ["head", "rest"]}),
                )
            }
            _ => self.unpivot(rng),
        }
    }

    fn filter(&mut self, rng: &mut Rng) -> Option<Value> {
        let (mut conditions, mut tests) = (Vec::new(), Vec::<Box<dyn Fn(&[Cell]) -> bool>>::new());
        for _ in 0..rng.usize(1..3) {
            let at = self.any(rng, None)?;
            let (is_text, plain) = (
                self.columns[at].1,
                [
                    "equals",
                    "not_equals",
                    "less_than",
                    "at_least",
                    "in",
                    "not_in",
                    "between",
                    "is_empty",
                    "is_not_empty",
                    "is_null",
                ],
            );
            let operator = rng.choice(
                [
                    &plain[..],
                    &["contains", "not_contains", "starts_with", "ends_with", "equals_blank"]
                        [..if is_text { 5 } else { 0 }],
                ]
                .concat(),
            )?;
            let (a, b) = match operator {
                "contains" | "not_contains" | "starts_with" | "ends_with" => {
                    (Text(rng.choice(["%", "_", "'", "a", "\\", "é", " "])?.into()), Null)
                }
                _ => (value(rng, is_text), value(rng, is_text)),
            };
            conditions.push(match operator {
                "in" | "not_in" | "between" => {
                    json!({"column": self.name(at), "operator": operator, "values": [a.text(), b.text()]})
                }
                "is_empty" | "is_not_empty" | "is_null" | "equals_blank" => {
                    json!({"column": self.name(at), "operator": operator})
                }
                _ => json!({"column": self.name(at), "operator": operator, "value": a.text()}),
            });
            tests.push(Box::new(move |row| {
                let (cell, part) = (&row[at], a.text().unwrap());
                let Some(text) = cell.text() else {
                    return ["not_equals", "not_in", "not_contains", "is_empty", "is_null"]
                        .contains(&operator);
                };
                match operator {
                    "equals" => *cell == a,
                    "not_equals" => *cell != a,
                    "less_than" => *cell < a,
                    "at_least" => *cell >= a,
                    "in" => *cell == a || *cell == b,
                    "not_in" => *cell != a && *cell != b,
                    "between" => a <= *cell && *cell <= b,
                    "is_empty" | "equals_blank" => text.is_empty(),
                    "is_not_empty" => !text.is_empty(),
                    "contains" => text.contains(&part),
                    "not_contains" => !text.contains(&part),
                    "starts_with" => text.starts_with(&part),
                    "ends_with" => text.ends_with(&part),
                    _ => false,
                }
            }));
        }
        let is_any = rng.u8(..3) > 0;
        self.rows.retain(|row| {
            if is_any { tests.iter().any(|test| test(row)) } else { tests.iter().all(|test| test(row)) }
        });
        Some(
            json!({"type": "filter", "combine": if is_any { "or" } else { "and" }, "conditions": conditions}),
        )
    }

    fn join(&mut self, rng: &mut Rng, other: &Table, name: &str) -> Option<Value> {
        let a = self
            .any(rng, None)
            .filter(|_| self.columns.iter().all(|column| !column.0.starts_with("other_")))?;
        let (b, how) = (
            other.any(rng, Some(self.columns[a].1))?,
            rng.choice(["inner", "left", "right", "full", "anti"])?,
        );
        let step = json!({"type": "join", "table": name, "how": how, "on": [{"left": self.name(a), "right": other.name(b)}]});
        let matches = |left: &[Cell], right: &[Cell]| left[a] != Null && left[a] == right[b];
        if how == "anti" {
            self.rows.retain(|left| !other.rows.iter().any(|right| matches(left, right)));
            return Some(step);
        }
        let (width, is_shared, mut rows) = (self.columns.len(), self.name(a) == other.name(b), Vec::new());
        for left in &self.rows {
            let before = rows.len();
            rows.extend(
                other
                    .rows
                    .iter()
                    .filter(|right| matches(left, right))
                    .map(|right| [&left[..], right].concat()),
            );
            rows.extend(
                (rows.len() == before && ["left", "full"].contains(&how))
                    .then(|| [left.clone(), vec![Null; other.columns.len()]].concat()),
            );
        }
        for right in other.rows.iter().filter(|right| {
            ["right", "full"].contains(&how) && !self.rows.iter().any(|left| matches(left, right))
        }) {
            rows.push(
                (0..width)
                    .map(|at| if at == a && is_shared { right[b].clone() } else { Null })
                    .chain(right.clone())
                    .collect(),
            );
        }
        let added: Vec<_> = other
            .columns
            .iter()
            .map(|(name, is_text)| {
                (if self.place(name).is_some() { format!("other_{name}") } else { name.clone() }, *is_text)
            })
            .collect();
        self.columns.extend(added);
        self.rows = rows;
        self.keep(&(0..self.columns.len()).filter(|at| !is_shared || *at != width + b).collect::<Vec<_>>());
        Some(step)
    }

    fn append(&mut self, rng: &mut Rng, other: &Table, name: &str) -> Option<Value> {
        for (name, is_text) in &other.columns {
            if self.place(name).is_none() {
                self.insert(self.columns.len(), name, *is_text, |_| Null);
            }
        }
        let rows = other.rows.iter().map(|row| {
            self.columns
                .iter()
                .map(|column| other.place(&column.0).map_or(Null, |at| row[at].clone()))
                .collect()
        });
        self.rows.extend(rows.collect::<Vec<_>>());
        let is_distinct = rng.bool();
        if is_distinct {
            self.rows = BTreeSet::from_iter(self.rows.drain(..)).into_iter().collect();
        }
        Some(json!({"type": "append", "table": name, "rows": if is_distinct { "distinct" } else { "all" }}))
    }

    fn aggregate(&mut self, rng: &mut Rng) -> Option<Value> {
        let (keys, of, number) = (
            Vec::from_iter(self.any(rng, None).filter(|_| rng.u8(..5) > 0)),
            self.any(rng, None)?,
            self.any(rng, Some(false))?,
        );
        let names = ["total", "n", "kinds", "lowest"];
        keys.iter().all(|key| !names.contains(&self.columns[*key].0.as_str())).then_some(())?;
        let mut groups: BTreeMap<Vec<Cell>, Vec<&Vec<Cell>>> =
            keys.is_empty().then(Default::default).into_iter().collect();
        self.rows.iter().for_each(|row| {
            groups.entry(keys.iter().map(|key| row[*key].clone()).collect()).or_default().push(row)
        });
        let rows = groups.into_iter().map(|(key, rows)| {
            let total = rows
                .iter()
                .filter_map(|row| if let Number(cents) = row[number] { Some(cents) } else { None })
                .reduce(|a, b| a + b);
            let kinds: BTreeSet<_> = rows.iter().map(|row| &row[of]).filter(|cell| **cell != Null).collect();
            [
                key,
                vec![
                    total.map_or(Null, Number),
                    Number(100 * rows.len() as i64),
                    Number(100 * kinds.len() as i64),
                    kinds.first().map_or(Null, |cell| (*cell).clone()),
                ],
            ]
            .concat()
        });
        let measures = json!([
            {"name": "total", "function": "sum", "column": self.name(number)}, {"name": "n", "function": "count_rows"},
            {"name": "kinds", "function": "count_distinct", "column": self.name(of)}, {"name": "lowest", "function": "minimum", "column": self.name(of)},
        ]);
        let step = json!({"type": "aggregate", "group_by": keys.iter().map(|key| self.name(*key)).collect::<Vec<_>>(), "measures": measures});
        let columns = keys
            .iter()
            .map(|key| self.columns[*key].clone())
            .chain(names.map(|name| (name.into(), name == "lowest" && self.columns[of].1)));
        *self = Self { columns: columns.collect(), rows: rows.collect() };
        Some(step)
    }

    fn dedupe(&mut self, rng: &mut Rng) -> Option<Value> {
        let (key, by, descending, mut seen) =
            (self.any(rng, None)?, self.any(rng, None)?, rng.bool(), BTreeSet::new());
        self.rows.sort_by(|a, b| compare(&a[by], &b[by], descending).then(a.cmp(b)));
        self.rows.retain(|row| seen.insert(row[key].clone()));
        Some(
            json!({"type": "dedupe", "columns": [self.name(key)], "order": [{"column": self.name(by), "descending": descending}]}),
        )
    }

    fn unpivot(&mut self, rng: &mut Rng) -> Option<Value> {
        let is_text = rng.bool();
        let (chosen, others): (Vec<_>, Vec<_>) =
            (0..self.columns.len()).partition(|at| self.columns[*at].1 == is_text);
        (!chosen.is_empty() && self.place("key").or(self.place("value")).is_none()).then_some(())?;
        let (names, drop_nulls): (Vec<_>, _) = (chosen.iter().map(|at| self.name(*at)).collect(), rng.bool());
        let cells = self
            .rows
            .iter()
            .flat_map(|row| chosen.iter().map(move |at| (row, *at)))
            .filter(|(row, at)| !drop_nulls || row[*at] != Null);
        let rows = cells
            .map(|(row, at)| {
                others
                    .iter()
                    .map(|other| row[*other].clone())
                    .chain([Text(self.name(at)), row[at].clone()])
                    .collect()
            })
            .collect();
        *self = Self {
            columns: others
                .iter()
                .map(|at| self.columns[*at].clone())
                .chain([("key".into(), true), ("value".into(), is_text)])
                .collect(),
            rows,
        };
        Some(
            json!({"type": "unpivot", "columns": names, "names_to": "key", "values_to": "value", "drop_nulls": drop_nulls}),
        )
    }

    /// By every column, so that the order is a whole one.
    pub fn sort(&mut self, rng: &mut Rng) -> Value {
        let directions: Vec<_> = self.columns.iter().map(|_| rng.bool()).collect();
        self.rows.sort_by(|a, b| {
            directions
                .iter()
                .enumerate()
                .fold(Ordering::Equal, |order, (at, down)| order.then(compare(&a[at], &b[at], *down)))
        });
        json!({"type": "sort", "by": directions.iter().enumerate().map(|(at, down)| json!({"column": self.name(at), "descending": down})).collect::<Vec<_>>()})
    }

    #[track_caller]
    pub fn assert_is(&self, result: &Value, flow: &Value) {
        let names: Vec<_> = self.columns.iter().map(|column| json!(column.0)).collect();
        assert_eq!(crate::support::pluck(&result["columns"], "name"), names, "{flow}");
        let cell = |(value, (_, is_text)): (&Value, &(String, bool))| match value
            .as_str()
            .map_or(value.to_string(), str::to_owned)
        {
            _ if value.is_null() => Null,
            text if *is_text => Text(text),
            text => Number((text.parse::<f64>().unwrap() * 100.0).round() as i64),
        };
        let rows = result["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row.as_array().unwrap().iter().zip(&self.columns).map(cell).collect::<Vec<_>>());
        assert_eq!(rows.collect::<Vec<_>>(), self.rows, "{flow}");
    }
}
