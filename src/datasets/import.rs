//! Imports files as a new table, or as the next version of one.

use std::path::Path;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::columns::{by_name, likely_renames, only_in};
use super::commit::{Commit, NextPart};
use super::merge::Keys;
use super::parts::PartWriter;
use super::rewrite::{empty_columns, schema_of};
use super::settings::{Settings, over_saved};
use super::update::Update;
use super::{Action, Dataset, Datasets, Snapshot, TableName, count, schema_changes};
use crate::access::Level;
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::ingest::{self, Column, ReadOptions, Report, SourceFile};
use crate::jobs::{Context, Job, Outcome};
use crate::lineage::Dependents;
use crate::progress::Progress;

const MAX_NOTE: usize = 2_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schema(as = ImportMode)]
pub enum Mode {
    #[default]
    Replace,
    Append,
    /// Rows whose key the table has replace its rows; the others are added.
    Merge,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub files: Vec<SourceFile>,
    pub name: TableName,
    pub mode: Mode,
    /// Empty means the key of the last merge.
    pub key: Vec<String>,
    pub options: ReadOptions,
    pub note: Option<String>,
    /// Confirms that stored rows get NULL in columns that only the file has.
    pub allow_added: bool,
    /// Confirms that new rows get NULL in columns that the file lacks, or that a replacement drops columns
    /// which saved work reads.
    pub allow_missing: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ImportPreview {
    pub report: Report,
    /// The request's options over those that the table remembers.
    pub options: ReadOptions,
    /// The table that has this name now.
    #[schema(required)]
    pub target: Option<Dataset>,
    pub added: Vec<String>,
    pub missing: Vec<String>,
    /// Added columns that look like missing ones under a new name.
    pub renames: Vec<Rename>,
    /// What reads the columns that a replacement would drop. It then needs `allow_missing`.
    pub dependents: Dependents,
    /// Whether the import needs `allow_added` or `allow_missing`.
    pub needs_confirmation: bool,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = SuggestedRename)]
pub struct Rename {
    pub key: String,
    pub to: String,
}

impl Job for Import {
    const KIND: &str = "import";

    fn target(&self) -> String {
        format!("table {}", self.name)
    }

    fn title(&self) -> String {
        format!("Import {} into {}", self.file_names(), self.name)
    }
}

impl Import {
    pub fn new(files: Vec<SourceFile>, name: TableName) -> Self {
        let (mode, key, options, note, allow_added, allow_missing) = Default::default();
        Self { files, name, mode, key, options, note, allow_added, allow_missing }
    }

    fn file_names(&self) -> String {
        match &self.files[..] {
            [file] => file.name.clone(),
            files => count(files.len() as u64, "file"),
        }
    }
}

/// An import, set against the table that it would change.
struct Plan {
    base: Option<(Dataset, Snapshot)>,
    options: ReadOptions,
    /// The columns that the file's rows have to join. Empty when they replace everything.
    existing: Vec<Column>,
}

impl Datasets {
    /// Refuses at once what the run would refuse before reading anything.
    pub fn check_import(&self, actor: &Actor, job: &Import) -> Result<()> {
        self.plan(actor, job).and_then(|plan| merge_key(job, &plan)).map(drop)
    }

    pub fn preview(&self, actor: &Actor, job: &Import, progress: &Progress) -> Result<ImportPreview> {
        let plan = self.plan(actor, job)?;
        let staging = self.state.dir.staging()?;
        let report = ingest::preview(&self.request(job, &plan, staging.path(), progress))?;
        let (file, target) = (stored_columns(&report), plan.base.map(|(dataset, _)| dataset));
        let table = target.as_ref().map_or(&file, |target| &target.columns);
        let (added, missing) = (only_in(&file, table), only_in(table, &file));
        let dependents = match &target {
            Some(target) if job.mode == Mode::Replace => self.dependents(actor, target.id, Some(&missing))?,
            _ => Dependents::default(),
        };
        Ok(ImportPreview {
            renames: renames(table, &report),
            needs_confirmation: !dependents.is_empty()
                || (job.mode != Mode::Replace && !(added.is_empty() && missing.is_empty())),
            dependents,
            report,
            options: plan.options,
            target,
            added,
            missing,
        })
    }

    /// `ends_run` is false where a run imports several tables.
    pub fn import(&self, run: &Context, job: Import, ends_run: bool) -> Result<Outcome> {
        let plan = self.plan(&run.actor, &job)?;
        let key = merge_key(&job, &plan)?;
        let (folder, rejects) = (run.staging.path(), run.staging.path().join("rejects.csv"));
        let writer = PartWriter::new(folder);
        let report = ingest::read(&self.request(&job, &plan, folder, &run.progress), &writer, &rejects)?;
        let (file, staged) = (stored_columns(&report), writer.finish()?);
        check_key(&key, &file, "The file")?;
        check_named_columns(&job, &plan, &report)?;

        let rows = count(report.rows, "row");
        let (action, columns, parts, mut summary) = match &plan.base {
            Some((base, snapshot)) if job.mode != Mode::Replace => {
                check_columns(&job, &base.columns, &file, &report)?;
                let stored = (&base.columns[..], &snapshot.parts[..]);
                let done =
                    Update { stored, incoming: (&file, staged), key: &key, folder, progress: &run.progress }
                        .apply()?;
                let (updated, added) = (done.replaced_rows, report.rows - done.replaced_rows);
                let total = format!("{} in all", count(snapshot.rows() + added, "row"));
                match job.mode {
                    Mode::Merge => {
                        let summary = format!(
                            "{} updated, {} added, {total}",
                            count(updated, "row"),
                            count(added, "row")
                        );
                        (Action::Merge, done.columns, done.parts, summary)
                    }
                    _ => (Action::Append, done.columns, done.parts, format!("{rows} added, {total}")),
                }
            }
            _ => {
                if !key.is_empty() {
                    // A first load with repeated keys would block every later merge.
                    Keys::read(&staged, &*schema_of(&staged[0].path)?, &key)?;
                }
                let summary = format!("{rows}, {}", count(file.len() as u64, "column"));
                (Action::Replace, file, staged.into_iter().map(NextPart::New).collect(), summary)
            }
        };

        let base = plan.base.as_ref().map(|(dataset, _)| dataset);
        if let Some(base) = base.filter(|_| !job.allow_missing) {
            self.refuse_dropping(
                &run.actor,
                base,
                &columns,
                "Nothing was changed. Use --allow-missing to replace the table anyway.",
            )?;
        }
        let changes = base.map(|base| schema_changes(&base.columns, &columns)).unwrap_or_default();
        run.log(
            report.notes.iter().cloned().chain(changes.iter().map(|change| format!("Column {change}."))),
        )?;
        if report.bad_row_count > 0 {
            summary += &format!("; {} skipped", count(report.bad_row_count, "bad row"));
            std::fs::File::open(&rejects)?.sync_all()?;
            std::fs::rename(&rejects, self.state.dir.rejects(run.id))?;
        }
        let key =
            Some(key).filter(|key| !key.is_empty()).or(base.map(|base| base.key.clone())).unwrap_or_default();
        let earlier =
            base.filter(|_| action != Action::Replace).map(|base| base.files.clone()).unwrap_or_default();
        let files = earlier.into_iter().chain(job.files.iter().map(|file| file.name.clone())).collect();
        let commit = Commit {
            name: &job.name,
            base,
            action,
            note: job.note.clone().unwrap_or_else(|| job.file_names()),
            columns,
            parts,
            settings: Settings::remember(key, plan.options.clone(), files),
            same_rows_as: None,
            outcome: Outcome {
                dataset_id: None,
                summary: summary + ".",
                rejected_rows: report.bad_row_count,
            },
            ends_run,
        };
        let outcome = self.commit(run, commit)?;
        // A workbook stays, since its other sheets may be imported next.
        if report.sheets.len() <= 1 {
            job.files.iter().for_each(|file| self.discard_if_upload(&file.path));
        }
        Ok(outcome)
    }

    /// The table that the actor would change by writing to this name. None if they would create it.
    pub(super) fn base_for(&self, actor: &Actor, name: &TableName) -> Result<Option<(Dataset, Snapshot)>> {
        actor.require_writer()?;
        self.state.read_as(actor, |db, rights| {
            let Some(dataset) = Dataset::named(db, rights, name)? else {
                name.missing_folders(db, rights)?;
                return name.require_free(db).map(|()| None);
            };
            dataset.require(Level::Edit)?;
            let snapshot = self.snapshot(db, dataset.id, dataset.version)?;
            Ok(Some((dataset, snapshot)))
        })
    }

    fn plan(&self, actor: &Actor, job: &Import) -> Result<Plan> {
        actor.require_writer()?;
        if job.files.is_empty() {
            return Err(Error::invalid("There is no file to import."));
        }
        if job.note.as_ref().is_some_and(|note| note.chars().count() > MAX_NOTE) {
            return Err(Error::invalid(format!("A note has at most {MAX_NOTE} characters.")));
        }
        let base = self.base_for(actor, &job.name)?;
        let dataset = base.as_ref().map(|(dataset, _)| dataset);
        if dataset
            .is_some_and(|dataset| dataset.upstream.is_some() || dataset.origin == super::Origin::Synced)
        {
            return Err(Error::invalid(format!(
                "{} comes from a connection, so a file cannot change it.",
                job.name
            ))
            .with_hint("Import the file under another name."));
        }
        let options =
            dataset.map_or_else(|| job.options.clone(), |dataset| over_saved(&job.options, &dataset.options));
        let mut existing = Vec::new();
        if let Some((dataset, snapshot)) = base.as_ref().filter(|_| job.mode != Mode::Replace) {
            // A column is text by default until it has a value, and that must not bind its first ones.
            let empty = empty_columns(&snapshot.parts)?;
            let unsettled = |column: &Column| {
                column.sql_type == "VARCHAR" && (snapshot.rows() == 0 || empty.contains(&column.name))
            };
            existing.extend(dataset.columns.iter().filter(|column| !unsettled(column)).cloned());
        }
        check_chosen_types(&options, &existing)?;
        Ok(Plan { base, options, existing })
    }

    fn request<'a>(
        &'a self,
        job: &'a Import,
        plan: &'a Plan,
        scratch: &'a Path,
        progress: &'a Progress,
    ) -> ingest::Request<'a> {
        let Plan { options, existing, .. } = plan;
        ingest::Request { files: &job.files, options, existing, config: &self.config, scratch, progress }
    }
}

pub(super) fn stored_columns(report: &Report) -> Vec<Column> {
    report.columns.iter().filter(|column| !column.skipped).map(|column| column.column.clone()).collect()
}

/// Rows that join a table take its types. Changing one is a step of its own, which checks the stored rows.
fn check_chosen_types(options: &ReadOptions, existing: &[Column]) -> Result<()> {
    let existing = by_name(existing);
    for (key, chosen) in &options.columns {
        let name = chosen.rename.as_ref().unwrap_or(key);
        if existing.get(name.as_str()).zip(chosen.kind).is_some_and(|(column, kind)| column.kind != kind) {
            return Err(Error::new(
                Code::ColumnsDiffer,
                format!("Rows that join a table cannot give {name} another type."),
            )
            .with_hint(
                "Change the column's type in the table first (`tarn table retype`), or replace the table.",
            ));
        }
    }
    Ok(())
}

/// Saved settings outlive their columns, but a new one for an absent column is a mistake.
fn check_named_columns(job: &Import, plan: &Plan, report: &Report) -> Result<()> {
    let is_saved =
        |key| plan.base.as_ref().is_some_and(|(dataset, _)| dataset.options.columns.contains_key(key));
    let keys: Vec<_> = report.columns.iter().map(|column| column.key.as_str()).collect();
    let chosen = job.options.columns.iter().filter(|(_, options)| **options != Default::default());
    match chosen.map(|(key, _)| key).find(|key| !keys.contains(&key.as_str()) && !is_saved(*key)) {
        Some(key) => Err(Error::invalid(format!("The file has no column {key}."))
            .with_hint(format!("Its columns are {}.", keys[..keys.len().min(30)].join(", ")))),
        None => Ok(()),
    }
}

/// Empty unless this is a merge.
fn merge_key(job: &Import, plan: &Plan) -> Result<Vec<String>> {
    if job.mode != Mode::Merge {
        let error = Error::invalid("A key is only used by a merge.").with_hint("Add --mode merge.");
        return if job.key.is_empty() { Ok(Vec::new()) } else { Err(error) };
    }
    let saved = plan.base.as_ref().map(|(dataset, _)| dataset.key.clone()).unwrap_or_default();
    let columns = plan.base.as_ref().map_or(&[][..], |(dataset, _)| &dataset.columns);
    let is_column = |name: &String| columns.iter().any(|column| column.name == *name);
    // The header as the file spells it is as good as the column's name.
    let normal = |name: &String| if is_column(name) { name.clone() } else { ingest::snake_case(name) };
    let key = if job.key.is_empty() { saved } else { job.key.iter().map(normal).collect() };
    if key.is_empty() {
        return Err(
            Error::new(Code::BadKey, "A merge needs a key.").with_hint("Name its columns with --key.")
        );
    }
    if plan.base.is_some() {
        check_key(&key, columns, "The table")?;
    }
    Ok(key)
}

pub(super) fn check_key(key: &[String], columns: &[Column], whose: &str) -> Result<()> {
    match key.iter().find(|name| columns.iter().all(|column| column.name != **name)) {
        Some(name) => {
            let names: Vec<_> = columns.iter().take(30).map(|column| column.name.as_str()).collect();
            Err(Error::new(Code::BadKey, format!("{whose} has no column {name} to use as the key."))
                .with_hint(format!("Its columns are {}.", names.join(", "))))
        }
        None => Ok(()),
    }
}

fn renames(table: &[Column], report: &Report) -> Vec<Rename> {
    let key_of = |name: &str| {
        report.columns.iter().find(|c| !c.skipped && c.column.name == name).map(|c| c.key.clone())
    };
    let file = stored_columns(report);
    likely_renames(table, &file)
        .into_iter()
        .filter_map(|(from, to)| Some(Rename { key: key_of(from)?, to: to.into() }))
        .collect()
}

fn check_columns(job: &Import, table: &[Column], file: &[Column], report: &Report) -> Result<()> {
    let (added, missing) = (only_in(file, table), only_in(table, file));
    let mut problems = Vec::new();
    let mut remedies: Vec<_> = renames(table, report)
        .iter()
        .map(|Rename { key, to }| format!("--rename {key}={to} if it was renamed"))
        .collect();
    if !added.is_empty() && !job.allow_added {
        problems.push(format!("adds {}", added.join(", ")));
        remedies.push("--allow-added to leave new columns empty in the stored rows".into());
    }
    if !missing.is_empty() && !job.allow_missing {
        problems.push(format!("lacks {}", missing.join(", ")));
        remedies.push("--allow-missing to leave missing columns empty in the new rows".into());
    }
    if problems.is_empty() {
        return Ok(());
    }
    let message =
        format!("The file's columns differ from those of {}: it {}.", job.name, problems.join(" and "));
    Err(Error::new(Code::ColumnsDiffer, message)
        .with_hint(format!("Nothing was changed. Use {}.", remedies.join("; "))))
}
