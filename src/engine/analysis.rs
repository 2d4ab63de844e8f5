//! What else a checked statement's syntax tells: the columns that it reads, what its result columns
//! mean, and whether it needs more than the browser's engine has.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::statement::Statement;

/// Their results would not be told apart by name.
const RENAMING_NODES: &[&str] = &["SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "PIVOT", "SHOW_REF"];
const RENAMING_KEYS: &[&str] = &["column_name_alias", "aliases", "replace_list", "rename_list", "columns"];
/// Words that bring in the clock, time zones or collations, all of which need ICU.
const ZONED_WORDS: &[&str] = &[
    "age",
    "ago",
    "collate",
    "get_current_time",
    "get_current_timestamp",
    "localtime",
    "localtimestamp",
    "now",
    "to_timestamp",
    "today",
    "transaction_timestamp",
    "uuid_extract_timestamp",
    "zone",
];

/// Words that make a result depend on the moment or on chance. Today's date is not among them.
#[rustfmt::skip]
const VOLATILE_WORDS: &[&str] = &[
    "ago", "current_localtime", "current_localtimestamp", "current_time", "current_timestamp", "gen_random_uuid",
    "get_current_time", "get_current_timestamp", "localtime", "localtimestamp", "now", "random", "tablesample",
    "transaction_timestamp", "uuidv4", "uuidv7",
];

pub(super) fn visit<'a>(value: &'a Value, each: &mut impl FnMut(&'a Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, each)),
        Value::Object(node) => {
            node.values().for_each(|child| visit(child, each));
            each(value);
        }
        _ => {}
    }
}

pub(super) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The parts of a column's name, also where a function is called on it, as in `name.upper()`.
fn subject(node: &Value) -> Vec<&str> {
    let mut parts: Vec<_> =
        texts(&node["qualified_name"]["path"]).filter(|_| !node["function_name"].is_null()).collect();
    parts.pop();
    parts.extend(texts(&node["column_names"]));
    parts
}

fn arguments(call: &Value) -> Vec<&Value> {
    call["arguments"].as_array().into_iter().flatten().map(|argument| &argument["expression"]).collect()
}

impl Statement {
    /// Every name that could be a column's, in lower case. None if it may read columns without naming them.
    pub fn column_names(&self) -> Option<HashSet<String>> {
        let (mut names, mut unnamed, mut tables) = (HashSet::new(), false, Vec::new());
        visit(&self.tree, &mut |node| {
            let from_first = node["class"] == "STAR" || node["class"] == "POSITIONAL_REFERENCE";
            unnamed |= from_first || node["ref_type"] == "NATURAL" || node["type"] == "PIVOT";
            names.extend(
                subject(node).into_iter().chain(texts(&node["using_columns"])).map(str::to_lowercase),
            );
            if node["type"] == "BASE_TABLE" {
                unnamed |= !node["column_name_alias"].is_null();
                tables.extend(node["alias"].as_str().or(texts(&node["qualified_name"]["path"]).last()));
            }
        });
        // A table's own name stands for its whole row.
        visit(&self.tree, &mut |node| {
            let last = subject(node).pop();
            unnamed |= last.is_some_and(|last| tables.iter().any(|table| table.eq_ignore_ascii_case(last)));
        });
        (!unnamed).then_some(names)
    }

    /// Follows what `known` columns mean through aliases and the functions that `keeps` accepts. A name
    /// that could mean two things gets no meaning, since a wrong one would misstate a number.
    pub fn meanings<T: Clone + PartialEq>(
        &self,
        known: impl IntoIterator<Item = (String, T)>,
        keeps: impl Fn(&str, &T) -> bool,
    ) -> HashMap<String, T> {
        let (mut selected, mut renames) = (Vec::new(), false);
        visit(&self.tree, &mut |node| {
            renames |= RENAMING_NODES.iter().any(|kind| node["type"] == *kind);
            renames |= RENAMING_KEYS.iter().any(|key| !matches!(node[key], Value::Null | Value::Bool(false)));
            selected.extend(node["select_list"].as_array().into_iter().flatten());
        });
        let mut names = HashMap::new();
        let define = |names: &mut HashMap<String, Option<T>>, name: String, meaning: Option<T>| {
            let before = names.get(&name).cloned();
            let after = if before.as_ref().is_none_or(|before| *before == meaning) { meaning } else { None };
            names.insert(name, after.clone());
            before != Some(after)
        };
        for (name, meaning) in known.into_iter().filter(|_| !renames) {
            define(&mut names, name, Some(meaning));
        }
        // A name can only lose its meaning, so this ends.
        while selected.iter().fold(false, |changed, item| {
            let meaning = meaning_of(item, &names, &keeps);
            output_name(item).is_some_and(|name| define(&mut names, name, meaning)) || changed
        }) {}
        names.into_iter().filter_map(|(name, meaning)| Some((name, meaning?))).collect()
    }

    /// False for a DESCRIBE, which needs only columns.
    pub fn reads_rows(&self) -> bool {
        let text = self.body().to_lowercase();
        // A pivot's columns come from rows.
        self.tree["node"]["from_table"]["show_type"] != "DESCRIBE"
            || !text.starts_with("desc")
            || text.contains("pivot")
    }

    /// Whether it uses JSON, the clock, time zones or collations. It errs towards yes.
    pub fn needs_extensions(&self) -> bool {
        let needs = |word: &str| {
            ZONED_WORDS.contains(&word)
                || ["json", "timezone", "icu_"].iter().any(|part| word.contains(part))
                || word.starts_with("current_")
                || word.ends_with("tz")
                || word.starts_with("->")
        };
        let mut words =
            self.tokens.iter().map(|token| self.sql[token.clone()].trim_matches('"').to_lowercase());
        words.any(|word| if word.starts_with('\'') { word.contains("%z") } else { needs(&word) })
    }

    fn has_word(&self, words: &[&str]) -> bool {
        self.tokens.iter().any(|token| {
            words.iter().any(|word| self.sql[token.clone()].trim_matches('"').eq_ignore_ascii_case(word))
        })
    }

    /// Whether the same rows can give another result on the same day.
    pub fn is_volatile(&self) -> bool {
        self.has_word(VOLATILE_WORDS) || self.functions.iter().any(|name| name == "uuid")
    }

    /// Whether it may take its columns from rows, which a view cannot.
    pub fn is_pivot(&self) -> bool {
        self.has_word(&["pivot", "pivot_wider"])
    }

    /// Whether it may bring values of several types into one column.
    pub fn combines_types(&self) -> bool {
        self.has_word(&[
            "union",
            "except",
            "intersect",
            "case",
            "coalesce",
            "if",
            "ifnull",
            "greatest",
            "least",
            "values",
            "unpivot",
            "full",
            "[",
            "list_value",
        ])
    }

    /// Whether tomorrow it may give another result on the same rows.
    pub fn depends_on_the_day(&self) -> bool {
        self.is_volatile() || self.has_word(&["current_date", "today", "age"])
    }

    pub fn has_window(&self) -> bool {
        let mut found = false;
        visit(&self.tree, &mut |node| found |= node["class"] == "WINDOW");
        found
    }

    /// The syntax tree of the first thing that it selects.
    pub fn expression(&self) -> &Value {
        &self.tree["node"]["select_list"][0]
    }

    /// What that means, by the same rules as `meanings`.
    pub fn expression_meaning<T: Clone + PartialEq>(
        &self,
        known: impl IntoIterator<Item = (String, T)>,
        keeps: impl Fn(&str, &T) -> bool,
    ) -> Option<T> {
        meaning_of(
            self.expression(),
            &known.into_iter().map(|(name, meaning)| (name, Some(meaning))).collect(),
            &keeps,
        )
    }

    /// Whether it is `SELECT expression` and nothing more, with no subquery, parameter or star inside.
    pub fn is_one_expression(&self) -> bool {
        let (mut selects, mut plain) = (0, true);
        visit(&self.tree, &mut |node| {
            selects += usize::from(node["type"].as_str().is_some_and(|kind| kind.ends_with("_NODE")));
            plain &=
                !["STAR", "PARAMETER", "POSITIONAL_REFERENCE"].iter().any(|class| node["class"] == *class);
        });
        let node = &self.tree["node"];
        let bare = ["where_clause", "modifiers", "group_expressions", "having", "qualify", "sample"]
            .iter()
            .all(|key| node[key].is_null());
        let single = matches!(node["select_list"].as_array().map(Vec::as_slice), Some([only]) if only["alias"].is_null());
        selects == 1
            && plain
            && bare
            && single
            && node["from_table"]["type"] == "EMPTY"
            && self.span.end == self.tokens.last().map_or(0, |last| last.end)
    }
}

/// In lower case. None for an expression whose name DuckDB makes up in a way that is not followed here.
fn output_name(item: &Value) -> Option<String> {
    let column = |node: &Value| {
        Some(texts(&node["column_names"]).collect::<Vec<_>>().join(".")).filter(|name| !name.is_empty())
    };
    let name = match (item["alias"].as_str(), item["function_name"].as_str(), &arguments(item)[..]) {
        (Some(alias), ..) => alias.to_owned(),
        (None, Some(function), [argument]) => format!("{function}({})", column(argument)?),
        _ => return None,
    };
    Some(name.to_lowercase())
}

fn meaning_of<T: Clone + PartialEq>(
    node: &Value,
    names: &HashMap<String, Option<T>>,
    keeps: &impl Fn(&str, &T) -> bool,
) -> Option<T> {
    if let Some(column) = texts(&node["column_names"]).last() {
        return names.get(&column.to_lowercase())?.clone();
    }
    let function = node["function_name"].as_str()?.to_lowercase();
    let arguments = arguments(node);
    // The second argument of `round` is a number of digits.
    let counted = if function == "round" { &arguments[..arguments.len().min(1)] } else { &arguments[..] };
    let mut meanings = counted.iter().map(|argument| meaning_of(argument, names, keeps));
    let first = meanings.next()??;
    (keeps(&function, &first) && meanings.all(|other| other.as_ref() == Some(&first))).then_some(first)
}
