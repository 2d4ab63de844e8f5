//! Makes one table of files whose columns differ. Columns meet by name, in a type that holds all their
//! values exactly or else as text, and text files are read again until they agree on what a value means.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::facts::{Facts, Field};
use super::grouping::likeness;
use super::layout::{Grouping, Place};
use super::lease::bad_file;
use crate::connectors::stores::Type;
use crate::ingest::{ColumnOptions, ColumnType, QuestionKind, ReadOptions};

/// With their decimal digits, and whether they have a sign.
const INTEGERS: [(&str, u8, bool); 8] = [
    ("TINYINT", 3, true),
    ("UTINYINT", 3, false),
    ("SMALLINT", 5, true),
    ("USMALLINT", 5, false),
    ("INTEGER", 10, true),
    ("UINTEGER", 10, false),
    ("BIGINT", 19, true),
    ("UBIGINT", 20, false),
];
const INSTANT: &str = "TIMESTAMP WITH TIME ZONE";
/// Each holds those before it.
const LADDERS: [&[&str]; 4] = [
    &["DATE", "TIMESTAMP", "TIMESTAMP_NS"],
    &["DATE", "TIMESTAMP", INSTANT],
    &[INSTANT, "TIMESTAMPTZ_NS"],
    &["TIME", "TIME_NS"],
];
const COUNTERS: [&str; 12] =
    ["year", "quarter", "month", "week", "day", "hour", "minute", "mm", "dd", "hh", "hr", "mon"];

#[derive(Clone)]
pub(super) struct Member {
    pub place: Place,
    pub facts: Arc<Facts>,
    /// The table's, and what its other files have decided.
    pub options: Arc<ReadOptions>,
}

pub(super) struct United {
    pub fields: Vec<Field>,
    /// The type of each partition's own values.
    pub partitions: Vec<(String, Type)>,
    pub notes: Vec<String>,
}

fn integer(kind: &Type) -> Option<(u8, bool)> {
    INTEGERS.iter().find(|(name, ..)| is(kind, &[name])).map(|(_, digits, signed)| (*digits, *signed))
}

fn is(kind: &Type, names: &[&str]) -> bool {
    matches!(kind, Type::Plain(name) if names.contains(&name.as_str()))
}

/// Digits before and after the point.
fn digits(kind: &Type) -> Option<(u8, u8)> {
    match kind {
        Type::Decimal(digits, scale) => Some((digits.saturating_sub(*scale), *scale)),
        _ => integer(kind).map(|(digits, _)| (digits, 0)),
    }
}

pub(super) fn wider(a: &Type, b: &Type) -> Type {
    let is_number = |kind| digits(kind).is_some() || is(kind, &["FLOAT", "DOUBLE"]);
    match (a, b) {
        _ if a == b => a.clone(),
        (Type::Null, other) | (other, Type::Null) => other.clone(),
        (Type::List(a), Type::List(b)) => Type::List(wider(a, b).into()),
        (Type::Map(a, x), Type::Map(b, y)) => Type::Map(wider(a, b).into(), wider(x, y).into()),
        (Type::Struct(a), Type::Struct(b)) => {
            let mut members = a.clone();
            for (name, kind) in b {
                match members.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
                    Some((_, known)) => *known = wider(known, kind),
                    None => members.push((name.clone(), kind.clone())),
                }
            }
            Type::Struct(members)
        }
        _ if let (Some(x), Some(y)) = (integer(a), integer(b)) => match () {
            _ if x.1 == y.1 => {
                if x.0 > y.0 {
                    a.clone()
                } else {
                    b.clone()
                }
            }
            _ if x.0.max(y.0) < 20 => Type::plain("BIGINT"),
            _ => Type::Decimal(38, 0),
        },
        _ if let (Some(x), Some(y)) = (digits(a), digits(b)) => {
            // Past 38 digits the whole part gives way, and a value that needs it fails the query.
            let scale = x.1.max(y.1);
            Type::Decimal(if x.0.max(y.0) + scale <= 18 { 18 } else { 38 }, scale)
        }
        _ if is_number(a) && is_number(b) => Type::plain("DOUBLE"),
        _ => {
            let ladder = LADDERS.iter().find(|ladder| is(a, ladder) && is(b, ladder));
            let top = ladder.and_then(|ladder| ladder.iter().rfind(|name| is(a, &[name]) || is(b, &[name])));
            top.map_or_else(Type::text, |name| Type::plain(name))
        }
    }
}

/// Whether a cast could change a value without failing.
pub(super) fn may_round(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::List(from), Type::List(to)) => may_round(from, to),
        (Type::Map(a, x), Type::Map(b, y)) => may_round(a, b) || may_round(x, y),
        (Type::Struct(from), Type::Struct(to)) => from.iter().any(|(name, from)| {
            to.iter().any(|(known, to)| known.eq_ignore_ascii_case(name) && may_round(from, to))
        }),
        _ => is(to, &["DOUBLE"]) && digits(from).is_some_and(|(whole, scale)| whole + scale > 15),
    }
}

/// One file for each different list of columns, with how many share it.
fn distinct(members: &[Member]) -> Vec<(&Member, usize)> {
    let (mut places, mut all) = (HashMap::new(), Vec::<(_, usize)>::new());
    for member in members.iter().filter(|member| member.facts.names().is_some()) {
        let at = *places.entry(Arc::as_ptr(&member.facts.shape)).or_insert(all.len());
        match all.get_mut(at) {
            Some((_, count)) => *count += 1,
            None => all.push((member, 1)),
        }
    }
    all
}

/// What the files that have values in a column say about reading it. An error is why it has to be text.
fn verdict(seen: &[(&Field, &str)]) -> Result<ColumnOptions, Option<String>> {
    fn agreed<T: PartialEq>(
        seen: &[(&Field, &str)],
        what: &str,
        of: impl Fn(&Field) -> Option<T>,
    ) -> Result<Option<T>, Option<String>> {
        let mut values = seen.iter().filter_map(|(field, key)| Some((of(field)?, key)));
        let Some((first, key)) = values.next() else { return Ok(None) };
        match values.find(|(other, _)| *other != first) {
            Some((_, other)) => Err(Some(format!("{key} and {other} differ in {what}"))),
            None => Ok(Some(first)),
        }
    }
    let date_order = agreed(seen, "the order of day and month", |field| field.date_order)?;
    let decimal_mark = agreed(seen, "the decimal mark", |field| field.decimal_mark)?;
    agreed(seen, "currency", |field| field.column.currency.clone())?;
    agreed(seen, "percent signs", |field| {
        (field.kind != Type::text()).then_some(field.column.kind == ColumnType::Percent)
    })?;
    let is_answered = |field: &Field| match field.open {
        Some(QuestionKind::DateOrder) => date_order.is_some(),
        Some(QuestionKind::DecimalMark) => decimal_mark.is_some(),
        None => false,
    };
    let seen: Vec<_> = seen.iter().copied().filter(|(field, _)| !is_answered(field)).collect();
    if seen.iter().fold(Type::Null, |kind, (field, _)| wider(&kind, &field.kind)) == Type::text() {
        let is_open = seen.iter().any(|(field, _)| field.open.is_some());
        let why = agreed(&seen, "its type", |field| Some(field.kind.clone())).err().flatten();
        return Err(why.filter(|_| !is_open));
    }
    Ok(ColumnOptions { date_order, decimal_mark, ..ColumnOptions::default() })
}

/// Pieces of one table whose header nobody has named.
fn has_guessed_header(member: &Member) -> bool {
    let Member { place, facts, options } = member;
    place.is_piece()
        && place.grouping == Grouping::Auto
        && facts.header_row.is_some()
        && options.header_row.is_none()
}

/// Spark and Hive write no headers, and a piece of one row cannot show that by itself.
fn drop_false_headers(members: &mut [Member]) -> Vec<usize> {
    if members.iter().all(|member| member.facts.header_row != Some(0)) {
        return Vec::new();
    }
    let has_number = |facts: &Facts| {
        facts.shape.fields.iter().any(|field| field.column.label.parse::<f64>().is_ok_and(f64::is_finite))
    };
    let is_false = |member: &Member| {
        has_guessed_header(member) && member.facts.header_row != Some(0) && has_number(&member.facts)
    };
    let due: Vec<_> = (0..members.len()).filter(|at| is_false(&members[*at])).collect();
    due.iter().for_each(|at| Arc::make_mut(&mut members[*at].options).header_row = Some(0));
    due
}

/// Pieces whose first rows have little in common may have no headers, and would each lose a row.
pub(super) fn doubt_headers(members: &mut [Member]) {
    let mut guessed = members.iter_mut().filter(|member| has_guessed_header(member));
    let Some(first) = guessed.next() else { return };
    let differs = |other: &&mut Member| match [first.facts.header_row, other.facts.header_row]
        .map(|row| row == Some(0))
    {
        [false, false] => likeness(&first.facts.shape.names, &other.facts.shape.names) < 0.3,
        [one, other] => one != other,
    };
    if let Some(other) = guessed.find(differs) {
        let problem = format!(
            "and {} start with unlike rows, so it is unclear whether those are headers",
            first.place.object.key
        );
        let error = bad_file(&other.place.object.key, problem)
            .with_hint("The source's owner can set the table's header row to 1, or to 0 for none.");
        other.facts = Arc::new(Facts { problem: Some(error.into_detail()), ..Facts::clone(&other.facts) });
    }
}

/// Changes the options of the text files that have to be read again to agree, and returns their places.
pub(super) fn reconcile(members: &mut [Member], notes: &mut Vec<String>) -> Vec<usize> {
    let due = drop_false_headers(members);
    if !due.is_empty() {
        return due;
    }
    let mut columns = HashMap::<&str, Vec<_>>::new();
    for (member, _) in distinct(members) {
        for field in member.facts.shape.fields.iter().filter(|field| !field.is_empty) {
            columns.entry(&field.column.name).or_default().push((field, member.place.object.key.as_str()));
        }
    }
    let verdicts: HashMap<_, _> =
        columns.into_iter().map(|(name, seen)| (name.to_owned(), verdict(&seen))).collect();
    let (mut due, mut reasons) = (BTreeSet::new(), BTreeSet::new());
    for (at, member) in members.iter_mut().enumerate().filter(|(_, member)| member.facts.is_text()) {
        for field in member.facts.shape.fields.iter().filter(|field| !field.is_empty) {
            let name = &field.column.name;
            let before = member.options.columns.get(name).cloned().unwrap_or_default();
            let after = match &verdicts[name] {
                Err(why) if field.kind != Type::text() => {
                    reasons
                        .extend(why.as_ref().map(|why| format!("Column `{name}` is text, because {why}.")));
                    ColumnOptions { kind: Some(ColumnType::Text), ..before.clone() }
                }
                Ok(agreed) if field.open.is_some() => ColumnOptions {
                    date_order: before.date_order.or(agreed.date_order),
                    decimal_mark: before.decimal_mark.or(agreed.decimal_mark),
                    ..before.clone()
                },
                _ => continue,
            };
            if after != before {
                Arc::make_mut(&mut member.options).columns.insert(name.clone(), after);
                due.insert(at);
            }
        }
    }
    notes.extend(reasons);
    due.into_iter().collect()
}

/// Whole numbers and ISO dates are typed. A leading zero makes a code, except in a month or the like.
fn partition_type<'a>(name: &str, values: impl Iterator<Item = &'a str> + Clone) -> Type {
    let is_integer = |value: &str| {
        value.parse::<i64>().is_ok_and(|number| {
            number.to_string() == value
                || (COUNTERS.contains(&name) && value.bytes().all(|c| c.is_ascii_digit()))
        })
    };
    let is_date = |value: &str| {
        chrono::NaiveDate::parse_from_str(value, "%F").is_ok_and(|date| date.to_string() == value)
    };
    // DuckDB writes these for no value, and reads them so in any type but text.
    let mut values = values.filter(|value| !value.is_empty() && *value != "NULL").peekable();
    match values.peek().is_some() {
        true if values.clone().all(is_integer) => Type::plain("BIGINT"),
        true if values.all(is_date) => Type::plain("DATE"),
        _ => Type::text(),
    }
}

pub(super) fn unite(members: &[Member]) -> United {
    let (mut names, mut seen) = (Vec::new(), HashSet::new());
    let all = || members.iter().flat_map(|member| &member.place.partitions);
    names.extend(all().map(|(name, _)| name).filter(|name| seen.insert(*name)));
    let typed = |name: &String| {
        let values = all().filter(|(own, _)| own == name).filter_map(|(_, value)| value.as_deref());
        (name.clone(), partition_type(name, values))
    };
    let partitions: Vec<_> = names.into_iter().map(typed).collect();
    // A file's own column comes before a folder of the same name.
    let is_needed = |name: &String| {
        let needs = |member: &Member| {
            member.place.partitions.iter().any(|(own, _)| own == name)
                && !member.facts.shape.names.contains(name)
        };
        members.iter().any(|member| member.facts.names().is_some() && needs(member))
    };
    let from_paths: Vec<_> = partitions
        .iter()
        .filter(|(name, _)| is_needed(name))
        .map(|(name, kind)| Field::new(name.clone(), name.clone(), kind.clone()))
        .collect();

    let shapes = distinct(members);
    let files: usize = shapes.iter().map(|(_, count)| count).sum();
    let found = shapes.iter().flat_map(|(member, count)| {
        member
            .facts
            .shape
            .fields
            .iter()
            .map(move |field| (field, *count, member.options.columns.get(&field.column.name)))
    });
    let (mut fields, mut places, mut counts, mut notes) =
        (Vec::<Field>::new(), HashMap::new(), Vec::new(), BTreeSet::new());
    for (field, count, chosen) in found.chain(from_paths.iter().map(|field| (field, files, None))) {
        // Only a glance can differ from what its options ask for.
        let mut field = match chosen {
            Some(chosen) if chosen.kind == Some(ColumnType::Text) && field.kind != Type::text() => {
                Field::new(field.column.name.clone(), field.column.label.clone(), Type::text())
            }
            _ => field.clone(),
        };
        if field.is_empty
            || (field.open.is_some()
                && chosen.is_some_and(|chosen| chosen.date_order.is_some() || chosen.decimal_mark.is_some()))
        {
            field.kind = Type::Null;
        }
        let at = *places.entry(field.column.name.clone()).or_insert(fields.len());
        let Some(known) = fields.get_mut(at) else {
            fields.push(field);
            counts.push(count);
            continue;
        };
        counts[at] += count;
        let (name, kind) = (&field.column.name, wider(&known.kind, &field.kind));
        if known.kind != field.kind
            && ![&known.kind, &field.kind].contains(&&Type::Null)
            && (kind == Type::text() || is(&kind, &[INSTANT]))
        {
            notes.insert(format!(
                "Column `{name}` is {kind}, because files have it as {} and as {}.",
                known.kind, field.kind
            ));
        }
        let currency = known.column.currency.clone().or(field.column.currency.clone());
        if kind != known.kind {
            *known = if kind == field.kind {
                field
            } else {
                Field::new(name.clone(), known.column.label.clone(), kind)
            };
        }
        known.column.currency = currency.filter(|_| digits(&known.kind).is_some());
    }
    let lacking: Vec<_> = fields
        .iter()
        .zip(counts)
        .filter(|(_, count)| *count < files)
        .map(|(field, _)| format!("`{}`", field.column.name))
        .collect();
    if !lacking.is_empty() {
        let more = if lacking.len() > 10 { " and more" } else { "" };
        notes.insert(format!(
            "Not every file has {}{more}. Rows of the others are NULL there.",
            lacking[..lacking.len().min(10)].join(", ")
        ));
    }
    United { fields, partitions, notes: notes.into_iter().collect() }
}
