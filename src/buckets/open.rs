//! Readies a table for a query: the files that it has now, each in one version, with their types settled.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::params;
use serde::Serialize;
use utoipa::ToSchema;

use super::discover::managed_refusal;
use super::grouping::{Candidate, Selector};
use super::layout::{Layout, Place, split_key};
use super::lease::{Lease, bad_file};
use super::records::{Record, Summary, first_lines, groupings};
use super::survey::Survey;
use super::unite::unite;
use super::{Buckets, mount};
use crate::access::{Kind, Level};
use crate::actor::Actor;
use crate::connectors::Wait;
use crate::connectors::sql::ListedColumn;
use crate::datasets::count;
use crate::engine::{Binding, Source, Statement, Storage};
use crate::error::{Code, Error, Result};
use crate::ingest::ReadOptions;
use crate::jobs::{Context, Job, Outcome};
use crate::progress::Progress;
use crate::state::{Json, Sql};

const FILES_PER_PAGE: usize = 1_000;
const TABLES_AT_ONCE: usize = 8;

pub(super) struct Opened {
    pub source: Source,
    pub summary: Summary,
}

/// Reads every row of a table with other options, and keeps those if that works.
pub struct ReadTable {
    id: i64,
    name: String,
    options: ReadOptions,
}

impl Job for ReadTable {
    const KIND: &str = "read_files";

    fn target(&self) -> String {
        format!("connection {}", self.id)
    }

    fn title(&self) -> String {
        format!("Read the files of {}", self.name)
    }
}

#[derive(Serialize, ToSchema)]
pub struct StoreFiles {
    pub total: u64,
    /// At most 1,000.
    pub files: Vec<StoreFile>,
}

#[derive(Serialize, ToSchema)]
pub struct StoreFile {
    pub key: String,
    pub bytes: u64,
    #[schema(required)]
    pub rows: Option<u64>,
    pub columns: Vec<ListedColumn>,
    #[schema(required)]
    pub problem: Option<String>,
}

fn too_slow(error: Error) -> Error {
    match error.code {
        Code::QueryTimeout => {
            Error::new(Code::QueryTimeout, "Reading its files took longer than a query may.")
                .with_hint("What has been read is kept, so the next attempt gets further.")
        }
        _ => error,
    }
}

impl Buckets {
    /// Whether a connection is to a bucket, a folder or a table catalog.
    pub fn is_crawled(&self, id: i64) -> Result<bool> {
        Ok(self.connections.family(id)?.is_some_and(|family| family.is_crawled()))
    }

    /// The table's files, and warnings about those beside them that it leaves out.
    fn current<'a>(
        &'a self,
        lease: &'a Arc<Lease>,
        record: &Record,
        wait: Wait<'a>,
    ) -> Result<(Survey<'a>, Vec<Place>, Vec<String>)> {
        let (definition, selector) = (&record.definition, &record.definition.selector);
        let start = match (selector, &record.summary.refusal) {
            (_, Some(reason)) => return Err(Error::invalid(reason)),
            (Selector::File(key), _) => key,
            _ => selector.origin().0,
        };
        let is_group = matches!(selector, Selector::Group { .. });
        let (chosen, others) = self.state.read(|db| {
            let others = if is_group {
                Record::all(db, lease.id, "folder = ?2 AND NOT gone", &start)?
            } else {
                Vec::new()
            };
            Ok((groupings(db, lease.id)?, others))
        })?;
        if record.is_gone && is_group {
            return Err(Error::new(Code::UnknownTable, "The last crawl no longer found it as a table."));
        }
        let objects = lease.list(start, wait)?;
        // Such as a link to a folder elsewhere, whose rows would just be missing.
        if let Some(partition) = objects
            .iter()
            .find(|object| is_group && object.version.is_empty() && split_key(&object.key).1.contains('='))
        {
            lease.bytes(partition, 0, 1)?;
        }
        let layout = Layout::of(objects, &chosen);
        if let Some((_, (format, ..))) = layout.managed.iter().find(|(folder, _)| start.starts_with(*folder))
        {
            return Err(Error::invalid(managed_refusal(format)));
        }
        let survey = Survey::new(&self.state, lease, start, wait)?;
        let (lone, groups): (Vec<_>, Vec<_>) = (others.iter().filter(|other| other.name != record.name))
            .map(|other| &other.definition)
            .partition(|other| matches!(other.selector, Selector::File(_)));
        let lone: HashSet<_> = lone.into_iter().map(|other| &other.selector).collect();
        let is_free = |place: &Place| {
            !lone.contains(&Selector::File(place.object.key.clone()))
                && !groups.iter().any(|other| other.holds(place))
        };
        let (mut places, rest): (Vec<_>, Vec<_>) =
            layout.files.into_iter().partition(|place| definition.holds(place));
        let rest: Vec<_> =
            rest.iter().filter(|place| is_group && place.folder == start && is_free(place)).collect();
        let (new, foreign): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|place| definition.admits(place).is_some());
        let is_whole = matches!(selector, Selector::Group { whole: true, .. });
        let mut left_out: Vec<_> = foreign
            .into_iter()
            .filter(|place| is_whole && place.is_piece())
            .map(|place| (place, "format"))
            .collect();
        for (place, facts) in new.iter().zip(survey.glance(&new)?) {
            let file = Candidate { place, columns: facts.names() };
            match definition.takes(file) {
                // As in a crawl, a series comes before the folder as a whole.
                _ if is_whole && groups.iter().any(|other| other.takes(file)) => {}
                true => places.push((*place).clone()),
                false => left_out.push((place, "columns")),
            }
        }
        places.sort_by(|a, b| a.object.key.cmp(&b.object.key));
        if places.is_empty() {
            let message = format!("{} is no longer in the source.", record.summary.location);
            return Err(Error::new(Code::UnknownTable, message)
                .with_hint("A crawl finds the tables that it has now."));
        }
        let warning = left_out.first().map(|(place, what)| {
            let files = count(left_out.len() as u64, "new file");
            format!("It leaves out {files} in its folder, such as {}, for differing in {what}. A crawl lists them.", place.object.key)
        });
        Ok((survey, places, Vec::from_iter(warning)))
    }

    /// Fails unless every file can be read.
    pub(super) fn open(&self, lease: &Arc<Lease>, record: &Record, limit: Duration) -> Result<Opened> {
        let (survey, places, warnings) =
            self.current(lease, record, Wait::new(&lease.progress, Some(limit))).map_err(too_slow)?;
        let mut paths = HashMap::new();
        if let Some((first, second)) =
            places.iter().find_map(|place| Some((paths.insert(place.path(), place)?, place)))
        {
            let problem = format!("lies beside {}, so their rows might count twice", first.object.key);
            return Err(bad_file(&second.object.key, problem).with_hint("Remove one of them."));
        }
        let (members, notes) =
            survey.members(&places.iter().collect::<Vec<_>>(), &record.options, true).map_err(too_slow)?;
        if let Some(problem) = members.iter().find_map(|member| member.facts.problem.clone()) {
            return Err(problem.into());
        }
        let united = unite(&members);
        let summary = Summary::of(&record.definition.selector, &members, &united, &notes);
        let from_files = members.iter().flat_map(|member| &member.facts.warnings);
        // In delimited text, a column that some files lack is more often renamed than new.
        let retyped =
            united.notes.iter().filter(|note| note.starts_with("Column") || summary.format == "csv");
        let lines = summary
            .open
            .iter()
            .map(|open| &open.message)
            .chain(&notes)
            .chain(retyped)
            .chain(&warnings)
            .chain(from_files);
        first_lines(lines.cloned())
            .into_iter()
            .for_each(|line| lease.progress.note(format!("{}: {line}", record.name)));

        // Other changes wait for a crawl, which reports them.
        if record.summary.provisional && record.summary.digest == summary.digest {
            self.keep_summary(lease.id, record, &summary)?;
        }
        let source = match (united.fields.is_empty(), &record.summary.columns[..]) {
            (false, _) => self.fastest(lease, record, &summary, &united, members),
            (true, []) => return Err(bad_file(&summary.location, "is empty: it has no rows and no columns")),
            (true, known) => shape(known),
        };
        Ok(Opened { source, summary })
    }

    /// Unless something else has changed the record meanwhile.
    fn keep_summary(&self, id: i64, record: &Record, summary: &Summary) -> Result<()> {
        self.state.write(|db| {
            let now = Record::named(db, id, &record.name)?
                .filter(|now| (&now.summary, &now.options) == (&record.summary, &record.options));
            let Some((now, connection)) = now.zip(Kind::Connection.id(id).find(db)?) else { return Ok(()) };
            let now = Record { summary: summary.clone(), ..now };
            now.save(db, id)?;
            mount::renew_columns(db, &connection, &[now])
        })
    }

    /// The rows of a table that is mounted or linked, with the rights of `holder`.
    pub fn source(
        &self,
        holder: &Actor,
        actor: &Actor,
        id: i64,
        name: &str,
        progress: &Arc<Progress>,
    ) -> Result<Source> {
        let lease = self.lease(holder, actor, id, progress)?;
        let record = self.state.read(|db| Record::named(db, id, name))?;
        let record = record.ok_or_else(|| Error::new(Code::UnknownTable, "Its source has no such table."))?;
        Ok(self.open(&lease, &record, self.config.query.timeout)?.source)
    }

    /// All that a statement on the connection itself can see. It reaches no other table.
    pub fn bind(
        &self,
        holder: &Actor,
        actor: &Actor,
        id: i64,
        statement: &Statement,
        progress: &Arc<Progress>,
    ) -> Result<Vec<Binding>> {
        let lease = self.lease(holder, actor, id, progress)?;
        self.discover_once(&lease)?;
        let (mut names, mut records) = (HashMap::new(), HashMap::new());
        for reference in &statement.tables {
            let mut path: Vec<_> = reference.path.iter().map(|part| part.to_ascii_lowercase()).collect();
            for default in ["memory", "main"] {
                path.drain(..usize::from(path.len() > 1 && path[0] == default));
            }
            let typed = path[usize::from(path.len() > 1 && path[0] == lease.name)..].join(".");
            let record = self
                .state
                .read(|db| Record::find(db, id, &typed))
                .map_err(|error| statement.blame(reference, error))?;
            names.insert(path, record.name.clone());
            records.insert(record.name.clone(), record);
        }
        let records: Vec<_> = records.into_values().collect();
        let open = |record: &Record| {
            self.open(&lease, record, self.config.query.timeout).map_err(|error| error.context(&record.name))
        };
        let mut sources = HashMap::new();
        for some in records.chunks(TABLES_AT_ONCE) {
            std::thread::scope(|scope| {
                let others: Vec<_> = some[1..].iter().map(|record| scope.spawn(|| open(record))).collect();
                let others = others.into_iter().map(|thread| {
                    thread.join().unwrap_or_else(|_| Err(Error::internal("Opening a table panicked.")))
                });
                some.iter().zip([open(&some[0])].into_iter().chain(others)).try_for_each(
                    |(record, opened)| opened.map(|opened| drop(sources.insert(&record.name, opened.source))),
                )
            })?;
        }
        let mut bindings: Vec<_> = names
            .iter()
            .map(|(path, name)| Binding { name: path.clone(), source: sources[name].clone() })
            .collect();
        for record in
            if statement.reads_catalog { self.state.read(|db| Record::present(db, id))? } else { Vec::new() }
        {
            let name = vec![record.name];
            if !names.contains_key(&name) && !record.summary.columns.is_empty() {
                bindings.push(Binding { name, source: shape(&record.summary.columns) });
            }
        }
        Ok(bindings)
    }

    /// The files that a table has now, from the one at `offset`.
    pub fn files(
        &self,
        actor: &Actor,
        id: i64,
        table: &str,
        offset: usize,
        progress: &Arc<Progress>,
    ) -> Result<StoreFiles> {
        let lease = self.lease(actor, actor, id, progress)?;
        let record = self.state.read(|db| Record::find(db, id, table))?;
        let (survey, places, _) =
            self.current(&lease, &record, Wait::new(progress, Some(self.config.query.timeout)))?;
        let page: Vec<_> = places.iter().skip(offset).take(FILES_PER_PAGE).collect();
        let files = survey.members(&page, &record.options, false)?.0.into_iter().map(|member| StoreFile {
            columns: (member.facts.shape.fields.iter())
                .map(|field| ListedColumn {
                    name: field.column.name.clone(),
                    r#type: field.column.sql_type.clone(),
                })
                .collect(),
            rows: member.facts.rows,
            problem: member.facts.problem.as_ref().map(|problem| problem.message.clone()),
            bytes: member.place.object.size,
            key: member.place.object.key,
        });
        Ok(StoreFiles { total: places.len() as u64, files: files.collect() })
    }

    pub fn read_job(&self, actor: &Actor, id: i64, table: &str, options: ReadOptions) -> Result<ReadTable> {
        let record = self.state.read_as(actor, |db, rights| {
            rights.require(db, Kind::Connection.id(id), Level::Own).and_then(|_| Record::find(db, id, table))
        })?;
        let known = |name: &String| {
            record.options.columns.contains_key(name)
                || record.summary.columns.iter().any(|column| column.name == *name)
        };
        if let Some(name) = options.columns.keys().find(|name| !known(name)) {
            return Err(Error::invalid(format!("{} has no column {name}.", record.name)));
        }
        if options.columns.values().any(|column| column.rename.is_some() || column.accept_loss) {
            return Err(Error::invalid(
                "Columns that are read in place keep their names and all their values.",
            )
            .with_hint("Import the table to change those."));
        }
        if options != ReadOptions::default()
            && !["csv", "json", "files"].contains(&record.summary.format.as_str())
        {
            return Err(Error::invalid(format!(
                "The files of {} state their own types, so there is nothing to choose.",
                record.name
            )));
        }
        Ok(ReadTable { id, name: record.name, options })
    }

    pub(super) fn read_table(
        &self,
        run: &Context,
        ReadTable { id, name, options }: ReadTable,
    ) -> Result<Outcome> {
        let lease = self.lease(&run.actor, &run.actor, id, &run.progress)?;
        let _alone = self.lock(id, &run.progress)?;
        let mut record = Record { options, ..self.state.read(|db| Record::find(db, id, &name))? };
        record.summary.provisional = false;
        record.summary = self.open(&lease, &record, self.config.connections.import_timeout)?.summary;
        run.log(run.progress.notes())?;
        let rows = count(record.summary.rows.unwrap_or_default(), "row");
        let size = format!(
            "{} and {}",
            count(record.summary.columns.len() as u64, "column"),
            count(record.summary.files, "file")
        );
        self.state.write_as(&run.actor, |db, rights| {
            let connection = rights.require(db, Kind::Connection.id(id), Level::Own)?;
            record.save(db, id)?;
            db.run(
                "UPDATE store_tables SET options = ? WHERE connection_id = ? AND name = ?",
                params![Json(&record.options), id, name],
            )?;
            mount::renew_columns(db, &connection, std::slice::from_ref(&record))
        })?;
        Ok(Outcome::new(match record.summary.rows {
            Some(_) => format!("{name} has {rows}, {size}."),
            None => format!("{name} has {size}."),
        }))
    }
}

fn shape(columns: &[crate::ingest::Column]) -> Source {
    let columns = columns.iter().map(|column| (column.name.clone(), column.sql_type.clone())).collect();
    Source { key: String::new(), storage: Storage::Shape(columns) }
}
