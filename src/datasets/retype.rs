//! Changes a stored column's type, or drops it, by reading the table's own parts as an import would read a file.

use std::path::Path;

use super::commit::{Commit, NextPart};
use super::import::stored_columns;
use super::parts::PartWriter;
use super::rewrite::{read_part, schema_of, write};
use super::settings::Settings;
use super::{Action, Dataset, Datasets, Snapshot, TableName, count};
use crate::actor::Actor;
use crate::error::{Error, Result};
use crate::ingest::{self, ColumnOptions, ColumnReport, ReadOptions, Report, SourceFile};
use crate::jobs::{Context, Job, Outcome};
use crate::progress::Progress;

pub struct Retype {
    id: i64,
    name: TableName,
    column: String,
    options: ColumnOptions,
}

impl Job for Retype {
    const KIND: &str = "retype";

    fn target(&self) -> String {
        format!("table {}", self.name)
    }

    fn title(&self) -> String {
        format!(
            "{} {} in {}",
            if self.options.skip { "Drop the column" } else { "Change the type of" },
            self.column,
            self.name
        )
    }
}

impl Datasets {
    pub fn retype_job(
        &self,
        actor: &Actor,
        id: i64,
        column: String,
        options: ColumnOptions,
    ) -> Result<Retype> {
        let (dataset, _) = self.for_editing(actor, id)?;
        dataset.column(&column)?;
        if options.kind.is_none() || options.skip || options.rename.is_some() {
            return Err(Error::invalid("Give the new `type`, and neither `rename` nor `skip`."));
        }
        Ok(Retype { id, name: TableName::parse(&dataset.name)?, column, options })
    }

    /// `force` confirms that saved work which reads the column may break.
    pub fn drop_column_job(&self, actor: &Actor, id: i64, column: String, force: bool) -> Result<Retype> {
        let (dataset, _) = self.for_editing(actor, id)?;
        dataset.column(&column)?;
        if dataset
            .upstream
            .as_ref()
            .is_some_and(|from| from.cursor.iter().chain(&dataset.key).any(|name| *name == column))
        {
            return Err(Error::invalid(format!("Refreshes need {column}, as their cursor or key.")));
        }
        if dataset.origin == super::Origin::Synced && dataset.key.contains(&column) {
            return Err(Error::invalid(format!("Syncs need {column}, as their key.")));
        }
        let remaining: Vec<_> =
            dataset.columns.iter().filter(|other| other.name != column).cloned().collect();
        if remaining.is_empty() {
            return Err(Error::invalid("A table needs at least one column."));
        }
        if !force {
            self.refuse_dropping(actor, &dataset, &remaining, "Use --force to drop it anyway.")?;
        }
        let options = ColumnOptions { skip: true, ..ColumnOptions::default() };
        Ok(Retype { id, name: TableName::parse(&dataset.name)?, column, options })
    }

    /// What the change would lose or has to ask, from every row.
    pub fn preview_retype(&self, actor: &Actor, job: &Retype, progress: &Progress) -> Result<ColumnReport> {
        let (dataset, snapshot) = self.for_editing(actor, job.id)?;
        let staging = self.state.dir.staging()?;
        let report = self.read_parts(job, &dataset, &snapshot, staging.path(), progress, ingest::preview)?;
        let column = report.columns.into_iter().find(|column| column.key == job.column);
        column.ok_or_else(|| Error::not_found(format!("The column {}", job.column)))
    }

    pub(super) fn retype(&self, run: &Context, job: Retype) -> Result<Outcome> {
        let (base, snapshot) = self.for_editing(&run.actor, job.id)?;
        let folder = run.staging.path();
        let writer = PartWriter::new(folder);
        let read = |request: &ingest::Request| ingest::read(request, &writer, &folder.join("rejects.csv"));
        let report = self.read_parts(&job, &base, &snapshot, folder, &run.progress, read)?;
        let lost: u64 =
            report.columns.iter().filter_map(|column| column.loss.as_ref()).map(|loss| loss.count).sum();

        // The next file gets the same treatment, under the header that the column came from.
        let mut options = base.options.clone();
        let renamed = options.columns.iter().find(|(_, column)| column.rename.as_ref() == Some(&job.column));
        let saved = options.columns.entry(renamed.map_or(&job.column, |(key, _)| key).clone()).or_default();
        (saved.kind, saved.skip) = (job.options.kind, job.options.skip);
        saved.date_order = job.options.date_order.or(saved.date_order);
        saved.decimal_mark = job.options.decimal_mark.or(saved.decimal_mark);
        // Nobody is there to ask when a refresh brings a few rows that could be read either way.
        if let Some(read) = report
            .columns
            .iter()
            .find(|column| column.key == job.column && base.origin != super::Origin::Uploaded)
        {
            (saved.date_order, saved.decimal_mark) =
                (saved.date_order.or(read.date_order), saved.decimal_mark.or(read.decimal_mark));
        }

        let lost =
            if lost > 0 { format!(", and {} became NULL", count(lost, "value")) } else { String::new() };
        let (action, note) = match job.options.skip {
            true => (Action::DropColumn, format!("Dropped the column {}", job.column)),
            false => (Action::Retype, format!("Changed the type of {}{lost}", job.column)),
        };
        let mut synced = self.state.read(|db| snapshot.settings(db))?.synced;
        // The app's own values may give more under the new type than the stored ones do.
        synced.iter_mut().filter(|_| !job.options.skip).for_each(|synced| synced.digest = None);
        let commit = Commit {
            name: &job.name,
            base: Some(&base),
            action,
            outcome: Outcome::new(format!("{}{}.", note[..1].to_lowercase(), &note[1..])),
            note,
            columns: stored_columns(&report),
            parts: writer.finish()?.into_iter().map(NextPart::New).collect(),
            settings: Settings {
                upstream: base.upstream.clone(),
                synced,
                ..Settings::remember(base.key.clone(), options, base.files.clone())
            },
            same_rows_as: None,
            ends_run: true,
        };
        self.commit(run, commit)
    }

    fn read_parts(
        &self,
        job: &Retype,
        dataset: &Dataset,
        snapshot: &Snapshot,
        scratch: &Path,
        progress: &Progress,
        read: impl FnOnce(&ingest::Request) -> Result<Report>,
    ) -> Result<Report> {
        dataset.column(&job.column)?;
        let mut files = Vec::new();
        for part in &snapshot.parts {
            // A reader of files knows nothing of marks.
            let path = match &part.marks {
                Some(_) => {
                    let schema = schema_of(&part.path)?;
                    write(scratch, &schema, &read_part(part, &schema)?)?.path
                }
                None => crate::state::open_part(&part.path).map(|_| part.path.clone())?,
            };
            files.push(SourceFile { path, name: dataset.name.clone() });
        }
        let options = &ReadOptions {
            format: Some(ingest::Format::Parquet),
            date_order: dataset.options.date_order,
            decimal_mark: dataset.options.decimal_mark,
            columns: [(job.column.clone(), job.options.clone())].into(),
            ..ReadOptions::default()
        };
        read(&ingest::Request {
            files: &files,
            options,
            existing: &dataset.columns,
            config: &self.config,
            scratch,
            progress,
        })
    }
}
