//! Finds a store's tables, and reports how they differ from the last time. Nothing is recorded unless the
//! whole listing has arrived, and a name never passes to a table from somewhere else.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::params;

use super::facts::Field;
use super::grouping::{Candidate, Definition, Selector, group};
use super::layout::{Grouping, Groupings, Layout};
use super::lease::Lease;
use super::naming::{name_all, path_of};
use super::records::{Record, Summary, crawled_at, groupings};
use super::survey::Survey;
use super::unite::unite;
use super::{Buckets, digest};
use crate::actor::Actor;
use crate::connectors::Wait;
use crate::connectors::stores::Described;
use crate::datasets::{count, schema_changes};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::state::{Json, Lock, Sql, Timestamp};

const ELSEWHERE: &str = "Query it through a Trino or Databricks connection.";

#[derive(Default)]
pub struct Discovery {
    pub is_first: bool,
    pub tables: u64,
    pub files: u64,
    pub changes: Vec<String>,
    /// Whether tables or columns have changed, and not only files.
    pub is_notable: bool,
    /// One line for each file or table that cannot be read.
    pub problems: Vec<String>,
    pub remarks: Vec<String>,
}

#[derive(Default)]
struct Found {
    tables: Vec<(Definition, Summary)>,
    keys: HashSet<String>,
    managed: Vec<(String, &'static str)>,
    other_files: u64,
}

pub(super) fn managed_refusal(format: &str) -> String {
    let title = match format {
        "delta" => "a Delta",
        "iceberg" => "an Iceberg",
        "hudi" => "a Hudi",
        _ => "a transactional Hive",
    };
    format!("It is {title} table, and reading its files directly would bring back deleted rows. {ELSEWHERE}")
}

fn described(
    table: Described,
    before: &HashMap<&Selector, &Record>,
    report: &mut Discovery,
) -> (Definition, Summary) {
    let (location, selector) = (table.path.join("."), Selector::Described(table.path));
    let fields =
        Field::all(table.columns.iter().map(|column| (column.name.clone(), column.kind.clone())).collect());
    let comments =
        fields.iter().zip(table.columns).map(|(field, column)| (field.column.name.clone(), column.comment));
    let summary = Summary {
        comments: comments
            .chain([(String::new(), table.comment)])
            .filter(|(_, text)| !text.is_empty())
            .collect(),
        columns: fields.into_iter().map(|field| field.column).collect(),
        format: table.format,
        partitioned_by: table.partitioned_by,
        refusal: Some(format!("Its catalog only describes it, so it cannot be queried here. {ELSEWHERE}")),
        location,
        ..Summary::default()
    };
    let summary = match table.problem {
        Some(problem) => {
            report.problems.push(format!("{}: {problem}", summary.location));
            Summary {
                problems: vec![problem],
                ..before.get(&selector).map_or(summary, |known| known.summary.clone())
            }
        }
        None => summary,
    };
    (Definition::of(selector, &[]), summary)
}

fn differences(name: &str, before: &Summary, after: &Summary) -> Vec<String> {
    let columns = schema_changes(&before.columns, &after.columns);
    let mut lines: Vec<_> = columns.iter().map(|change| format!("{name}: column {change}.")).collect();
    if before.digest != after.digest {
        let size = bytesize::ByteSize(after.bytes);
        lines.push(format!("{name} has changed, and now has {} of {size}.", count(after.files, "file")));
    }
    lines
}

impl Buckets {
    /// Keeps apart all that change a store's records, in any process.
    pub(super) fn lock(&self, id: i64, progress: &Progress) -> Result<Lock> {
        loop {
            match self.state.dir.try_lock(&format!("store {id}"))? {
                Some(lock) => return Ok(lock),
                None => progress.check().map(|()| std::thread::sleep(Duration::from_millis(20)))?,
            }
        }
    }

    /// Lets a source be queried before anyone has crawled it.
    pub(super) fn discover_once(&self, lease: &Arc<Lease>) -> Result<()> {
        let is_due = || self.state.read(|db| crawled_at(db, lease.id)).map(|at| at.is_none());
        if is_due()? {
            let _alone = self.lock(lease.id, &lease.progress)?;
            if is_due()? {
                self.discover(lease, None, self.config.query.timeout)?;
            }
        }
        Ok(())
    }

    /// Crawls, and brings the mounted tables up to date. `regroup` first changes how one folder is grouped.
    pub fn crawl(
        &self,
        actor: &Actor,
        id: i64,
        regroup: Option<(&str, Grouping)>,
        progress: &Arc<Progress>,
    ) -> Result<Discovery> {
        let lease = self.lease(actor, actor, id, progress)?;
        let _alone = self.lock(id, progress)?;
        let mut report = self.discover(&lease, regroup, self.config.connections.import_timeout)?;
        progress.stage("Mounting", 0);
        match self.state.write(|db| super::mount::renew(db, id, None)) {
            Ok(remarks) => report.remarks.extend(remarks),
            Err(error) if error.code == crate::error::Code::Forbidden => {
                report.remarks.push(format!("Its tables were not mounted: {error}"));
            }
            Err(error) => return Err(error),
        }
        Ok(report)
    }

    fn discover(
        &self,
        lease: &Arc<Lease>,
        regroup: Option<(&str, Grouping)>,
        limit: Duration,
    ) -> Result<Discovery> {
        let (id, wait) = (lease.id, Wait::new(&lease.progress, Some(limit)));
        let (records, mut chosen, last) = self
            .state
            .read(|db| Ok((Record::all(db, id, "?2", &true)?, groupings(db, id)?, crawled_at(db, id)?)))?;
        let regrouped = regroup.map(|(folder, grouping)| {
            let folder = folder.trim_end_matches('*').trim_matches('/');
            let folder =
                if folder.is_empty() || folder == "." { String::new() } else { format!("{folder}/") };
            chosen.retain(|known, _| !known.starts_with(&folder));
            // `auto` is kept only to lift a choice for a folder around it.
            if grouping != Grouping::Auto || chosen.keys().any(|known| folder.starts_with(known)) {
                chosen.insert(folder.clone(), grouping);
            }
            folder
        });
        let mut report = Discovery { is_first: last.is_none(), ..Discovery::default() };
        lease.progress.stage("Listing", 0);
        let before: HashMap<_, _> =
            records.iter().map(|record| (&record.definition.selector, record)).collect();
        let found = match lease.described(wait)? {
            Some(tables) => {
                let tables: BTreeMap<_, _> =
                    tables.into_iter().map(|table| (table.path.clone(), table)).collect();
                Found {
                    tables: tables
                        .into_values()
                        .map(|table| described(table, &before, &mut report))
                        .collect(),
                    ..Found::default()
                }
            }
            None => self.find_tables(lease, &records, (&chosen, regrouped.as_deref()), wait, &mut report)?,
        };

        let top = lease.store().ok().and_then(|store| store.folder_name()).unwrap_or(&lease.name);
        let current: HashSet<_> = found.tables.iter().map(|(table, _)| &table.selector).collect();
        // A table whose file or folder was replaced, perhaps in another format, is still that table.
        let is_replaced = |selector: &Selector| match selector {
            Selector::File(key) => !found.keys.contains(key),
            other => !matches!(other, Selector::Described(_)),
        };
        let mut heirless: HashMap<_, _> = (before.iter())
            .filter(|(selector, _)| !current.contains(**selector) && is_replaced(selector))
            .map(|(selector, record)| (path_of(selector), *record))
            .collect();
        let earlier: Vec<_> = (found.tables.iter())
            .map(|(table, _)| {
                before.get(&table.selector).copied().or_else(|| heirless.remove(&path_of(&table.selector)))
            })
            .collect();
        let new: Vec<_> = found
            .tables
            .iter()
            .zip(&earlier)
            .filter(|(_, known)| known.is_none())
            .map(|((table, _), _)| &table.selector)
            .collect();
        let taken: Vec<_> =
            records.iter().map(|record| (record.name.as_str(), &record.definition.selector)).collect();
        let mut names = name_all(&new, &taken, top).into_iter();

        let (mut changed, mut kept, mut routine) = (Vec::new(), HashSet::new(), 0);
        report.tables = found.tables.len() as u64;
        for ((definition, mut summary), known) in found.tables.into_iter().zip(earlier) {
            let name = known.map(|known| known.name.clone()).or_else(|| names.next()).unwrap_or_default();
            match known.filter(|known| !known.is_gone) {
                Some(known) => {
                    // What cannot be read for now has not lost its columns.
                    if summary.columns.is_empty() && summary.unreadable_files > 0 {
                        summary.columns.clone_from(&known.summary.columns);
                    }
                    // A sample is no reason to give up types that may have been settled from every row.
                    let earlier: HashMap<_, _> =
                        known.summary.columns.iter().map(|column| (&column.name, column)).collect();
                    for column in summary
                        .columns
                        .iter_mut()
                        .filter(|_| summary.provisional && known.definition.selector == definition.selector)
                    {
                        earlier.get(&column.name).into_iter().for_each(|earlier| column.clone_from(earlier));
                    }
                    let lines = differences(&name, &known.summary, &summary);
                    routine += usize::from(
                        known.summary.digest != summary.digest
                            && summary.unreadable_files <= known.summary.unreadable_files,
                    );
                    report.changes.extend(lines);
                }
                None => report.changes.push(format!("{} is new, as {name}.", summary.location)),
            }
            kept.insert(name.clone());
            if known.is_none_or(|known| {
                known.is_gone || (&known.definition, &known.summary) != (&definition, &summary)
            }) {
                let (options, table_id, is_shelved, is_gone) = Default::default();
                changed.push(Record { name, definition, options, summary, is_gone, table_id, is_shelved });
            }
        }
        for gone in records.iter().filter(|record| !record.is_gone && !kept.contains(&record.name)) {
            report.changes.push(format!("{} is gone.", gone.name));
            let mut gone = Record { is_gone: true, ..gone.clone() };
            // Saved work may still read its file, which must not be one of a managed table's.
            let around = found
                .managed
                .iter()
                .find(|(folder, _)| gone.definition.selector.origin().0.starts_with(folder));
            gone.summary.refusal = around.map(|(_, format)| managed_refusal(format)).or(gone.summary.refusal);
            changed.push(gone);
        }
        report.is_notable = report.changes.len() > routine;
        self.state.write(|db| {
            lease.progress.check()?;
            let sql = "INSERT INTO stores (connection_id, crawled_at, groupings, other_files) SELECT id, ?2, ?3, ?4 FROM connections
                       WHERE id = ?1 ON CONFLICT DO UPDATE SET crawled_at = ?2, groupings = ?3, other_files = ?4";
            if db.run(sql, params![id, Timestamp::now(), Json(&chosen), found.other_files])? == 0 {
                return Err(Error::not_found("The connection"));
            }
            changed.iter().try_for_each(|record| record.save(db, id))
        })?;
        Ok(report)
    }

    fn find_tables(
        &self,
        lease: &Arc<Lease>,
        records: &[Record],
        (chosen, regrouped): (&Groupings, Option<&str>),
        wait: Wait,
        report: &mut Discovery,
    ) -> Result<Found> {
        let objects = lease.list("", wait)?;
        let keys: HashSet<_> = objects.iter().map(|object| object.key.clone()).collect();
        if let Some(folder) = regrouped
            .filter(|folder| chosen.contains_key(*folder) && !keys.iter().any(|key| key.starts_with(folder)))
        {
            return Err(Error::invalid(format!("The source has no files in a folder {folder}.")));
        }
        let (Layout { files, managed, others }, survey) =
            (Layout::of(objects, chosen), Survey::new(&self.state, lease, "", wait)?);
        let glances = survey.glance(&files.iter().collect::<Vec<_>>())?;
        survey.forget_all_but(&files.iter().map(|place| &place.object).collect::<Vec<_>>())?;
        report.files = files.len() as u64;
        if let Some(example) = others.first() {
            report.remarks.push(format!(
                "Left out, as in no format that Tarn reads: {}, such as {example}.",
                count(others.len() as u64, "file")
            ));
        }

        let mut bundles = BTreeMap::<_, Vec<_>>::new();
        for (place, facts) in files.iter().zip(&glances) {
            bundles
                .entry((&place.folder, place.format, place.grouping as u8))
                .or_default()
                .push(Candidate { place, columns: facts.names() });
        }
        let mut known = HashMap::<_, Vec<_>>::new();
        for record in records.iter().filter(|record| !record.is_gone) {
            let folder = record.definition.selector.origin().0;
            if regrouped.is_none_or(|regrouped| !folder.starts_with(regrouped)) {
                known.entry(folder).or_default().push(&record.definition);
            }
        }
        let options: HashMap<_, _> =
            records.iter().map(|record| (&record.definition.selector, &record.options)).collect();
        let mut found = Found { keys, other_files: others.len() as u64, ..Found::default() };
        for ((folder, ..), files) in bundles {
            wait.check()?;
            let is_named = !folder.is_empty() || lease.store()?.folder_name().is_some();
            for (selector, mut files) in
                group(files, known.get(folder.as_str()).map_or(&[], Vec::as_slice), is_named)
            {
                files.sort_by_key(|file| &file.place.object.key);
                let places: Vec<_> = files.iter().map(|file| file.place).collect();
                let (members, notes) = survey.members(
                    &places,
                    options.get(&selector).map_or(&Default::default(), |options| options),
                    false,
                )?;
                report.problems.extend(
                    members.iter().filter_map(|member| Some(member.facts.problem.as_ref()?.message.clone())),
                );
                let summary = Summary::of(&selector, &members, &unite(&members), &notes);
                found.tables.push((Definition::of(selector, &files), summary));
            }
        }
        for (folder, (format, files, bytes)) in managed {
            let (location, refusal) = (format!("{folder}*"), Some(managed_refusal(format)));
            let summary = Summary {
                location,
                format: format.into(),
                files,
                bytes,
                refusal,
                digest: digest(&format),
                ..Summary::default()
            };
            found.managed.push((folder.clone(), format));
            found.tables.push((Definition::of(Selector::Managed(folder), &[]), summary));
        }
        Ok(found)
    }
}
