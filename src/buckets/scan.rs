//! The SQL that reads a table's files in the sandbox. Files with the same columns share one scan, and their
//! partitions are in their addresses, so that DuckDB opens only those that a filter lets through.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::facts::Field;
use super::lease::Lease;
use super::unite::{Member, United, may_round};
use crate::connectors::stores::Type;
use crate::engine::sql::{literal, quote};
use crate::engine::{Content, Foreign, Scan, Storage};
use crate::error::Result;

const PLAIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

struct File {
    lease: Arc<Lease>,
    member: Member,
    /// Whether it has been opened.
    converting: Mutex<bool>,
    read: Arc<AtomicU64>,
}

impl Foreign for File {
    fn name(&self) -> &str {
        &self.member.place.object.key
    }

    fn open(&self) -> Result<Content> {
        let Member { place, facts, options } = &self.member;
        if facts.is_direct {
            return Ok(Content::Ranged(place.object.size));
        }
        let mut opened = self.converting.lock();
        if !std::mem::replace(&mut *opened, true) {
            self.read.fetch_add(place.object.size, Relaxed);
        }
        self.lease.converted(place, options).map(Content::Local)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read.fetch_add(out.len() as u64, Relaxed);
        self.lease.read(&self.member.place.object, offset, out)
    }
}

fn cast(value: String, from: &Type, to: &Field) -> String {
    let (name, to) = (&to.column.name, &to.kind);
    if from == to {
        value
    } else if *from == Type::plain("BLOB") && *to == Type::text() {
        format!("decode({value})")
    } else if may_round(from, to) {
        let message =
            literal(&format!("Some files have {name} as {to}, which would round this value of another: "));
        format!(
            "CASE WHEN TRY_CAST({value}::{to} AS {from}) IS DISTINCT FROM {value} THEN error({message} || {value}::VARCHAR) ELSE {value}::{to} END"
        )
    } else {
        format!("{value}::{to}")
    }
}

fn select(united: &United, like: &Member, addresses: &[String]) -> String {
    let own: HashMap<_, _> = like
        .facts
        .shape
        .fields
        .iter()
        .zip(1..)
        .map(|(field, at)| (&field.column.name, (field, at)))
        .collect();
    let partition = |name: &String| {
        let at = like.place.partitions.iter().position(|(own, _)| own == name)?;
        Some((format!("tarn_partition_{at}"), &united.partitions.iter().find(|(own, _)| own == name)?.1))
    };
    let column = |field: &Field| {
        let value = match (own.get(&field.column.name), partition(&field.column.name)) {
            (Some((own, _)), _)
                if own.kind == Type::Null || (own.is_empty && field.kind.to_string() != "VARCHAR") =>
            {
                None
            }
            (Some((own, at)), _) if own.is_empty => Some(format!("#{at}")),
            (Some((own, at)), _) => Some(cast(format!("#{at}"), &own.kind, field)),
            (None, partition) => partition.map(|(name, kind)| cast(name, kind, field)),
        };
        format!(
            "{} AS {}",
            value.unwrap_or_else(|| format!("NULL::{}", field.kind)),
            quote(&field.column.name)
        )
    };
    let types: Vec<_> = like
        .place
        .partitions
        .iter()
        .filter_map(|(name, _)| partition(name))
        .map(|(name, kind)| format!("'{name}': '{kind}'"))
        .collect();
    let hive = if types.is_empty() {
        "false".into()
    } else {
        format!("true, hive_types = {{{}}}", types.join(", "))
    };
    let columns: Vec<_> = united.fields.iter().map(column).collect();
    let addresses: Vec<_> = addresses.iter().map(|address| literal(address)).collect();
    format!(
        "SELECT {} FROM read_parquet([{}], hive_partitioning = {hive})",
        columns.join(", "),
        addresses.join(", ")
    )
}

/// Balanced, since a long chain would exceed the parser's depth.
fn union(selects: &[String]) -> String {
    match selects.split_at(selects.len() / 2) {
        ([], only) => only.concat(),
        (left, right) => format!("({}) UNION ALL ({})", union(left), union(right)),
    }
}

/// Some member has columns, and none has a problem. `read` counts the bytes that are read.
pub(super) fn storage(
    lease: &Arc<Lease>,
    united: &United,
    members: Vec<Member>,
    read: &Arc<AtomicU64>,
) -> Storage {
    let (mut scan, mut places, mut groups) =
        (Scan::default(), HashMap::new(), Vec::<(&Member, Vec<String>)>::new());
    for member in members.iter().filter(|member| member.facts.names().is_some()) {
        let folders = member.place.partitions.iter().enumerate().map(|(at, (_, value))| match value {
            Some(value) => format!("tarn_partition_{at}={}/", utf8_percent_encode(value, PLAIN)),
            None => format!("tarn_partition_{at}=__HIVE_DEFAULT_PARTITION__/"),
        });
        let file = File {
            lease: lease.clone(),
            member: member.clone(),
            converting: Mutex::default(),
            read: read.clone(),
        };
        let address = scan.add(&folders.collect::<String>(), Arc::new(file));
        let is_direct = member.facts.is_direct;
        let columns = member.facts.shape.fields.iter().map(|field| {
            (if is_direct { &field.column.label } else { &field.column.name }, &field.kind, field.is_empty)
        });
        let partitions: Vec<_> = member.place.partitions.iter().map(|(name, _)| name).collect();
        let at = *places.entry((columns.collect::<Vec<_>>(), partitions)).or_insert(groups.len());
        match groups.get_mut(at) {
            Some((_, addresses)) => addresses.push(address),
            None => groups.push((member, vec![address])),
        }
    }
    scan.sql =
        union(&groups.iter().map(|(like, addresses)| select(united, like, addresses)).collect::<Vec<_>>());
    Storage::Scan(Arc::new(scan))
}
