//! Lands one pass over a stream in its table. Records are typed as an upload's rows are, except that nobody
//! is there to answer questions: a column that would raise one, or lose a value, takes a roomier type.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use chrono::NaiveDate;
use rusqlite::Connection;

use super::columns::by_name;
use super::commit::{Commit, NextPart};
use super::fold::Removal;
use super::import::stored_columns;
use super::parts::{PartWriter, StagedPart};
use super::rewrite::{empty_columns, write};
use super::settings::Settings;
use super::update::Update;
use super::{Action, Datasets, Synced, Target, count, schema_changes};
use crate::access::Kind;
use crate::error::{Code, Error, Result};
use crate::ingest::{self, Column, ColumnOptions, ColumnType, Format, ReadOptions, SourceFile};
use crate::jobs::{Context, Outcome};
use crate::notices;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Joining {
    Replace,
    /// The records that have changed since the mark.
    Changes,
    /// Every record. They are merged all the same, since the table may hold rows that the app has purged.
    Everything,
    /// The same, read with other credentials. If no key is known, it is another account, and they replace.
    Newcomers,
}

pub struct Delivered {
    pub name: String,
    pub label: String,
    pub has_values: bool,
    /// It stays text, whatever its values look like.
    pub is_text: bool,
}

pub struct Delivery<'a> {
    /// Flat JSON records, one on each line, no two with one key. Its folder is for scratch.
    pub file: PathBuf,
    pub rows: u64,
    pub columns: Vec<Delivered>,
    /// Keys in the file that only ever stood for an absent object.
    pub hollow: Vec<String>,
    pub left_out: Vec<String>,
    pub key: Vec<String>,
    pub deleted: Vec<String>,
    /// The records are all that there is from this day on, in the first key column.
    pub from_day: Option<NaiveDate>,
    pub joining: Joining,
    pub note: &'a str,
    pub synced: Synced,
}

pub enum Landed {
    Done {
        notes: Vec<String>,
    },
    /// These columns need another type, which only all of their values can decide. Nothing was changed.
    NeedsEverything(Vec<String>),
}

struct Typed {
    columns: Vec<Column>,
    parts: Vec<StagedPart>,
    notes: Vec<String>,
}

fn text_column(name: &str) -> Column {
    let kind = ingest::column_type_of(name, "VARCHAR");
    let kind = if kind == ColumnType::Id { kind } else { ColumnType::Text };
    Column {
        name: name.into(),
        label: name.into(),
        kind,
        sql_type: "VARCHAR".into(),
        currency: None,
        location: None,
    }
}

/// Whether stored values of one type can take another without a change of meaning.
fn can_become(old: &Column, new: &Column) -> bool {
    match [old, new].map(|column| ingest::arrow_type(&column.sql_type)) {
        [Some(old), Some(new)] if old == new => true,
        [_, Some(DataType::Utf8)] | [Some(DataType::Date32), Some(DataType::Timestamp(..))] => true,
        [Some(old), Some(DataType::Float64)] => old.is_numeric(),
        _ => false,
    }
}

impl Datasets {
    /// `also` joins the transaction that stores the mark, and gets the table's id and the summary.
    pub fn land(
        &self,
        run: &Context,
        target: &Target,
        mut delivery: Delivery,
        also: impl FnOnce(&Connection, i64, &str) -> Result<()>,
    ) -> Result<Landed> {
        let before =
            target.synced.as_ref().filter(|before| before.connection_id == delivery.synced.connection_id);
        if delivery.joining == Joining::Replace
            && before.is_some_and(|before| before.digest == delivery.synced.digest)
        {
            delivery.synced.readings = before.map(|before| before.readings.clone()).unwrap_or_default();
            return self.unchanged(run, target, &delivery.synced, also);
        }
        let folder = delivery.file.parent().unwrap_or(run.staging.path()).to_owned();
        let Typed { columns, parts, mut notes } = match self.typed(run, target, &mut delivery, &folder)? {
            Ok(typed) => typed,
            Err(columns) => return Ok(Landed::NeedsEverything(columns)),
        };

        let mut is_other_account = false;
        let (action, columns, parts, rows, summary) = match &target.base {
            Some((base, snapshot)) if delivery.joining != Joining::Replace => {
                let empty =
                    if delivery.hollow.is_empty() { Vec::new() } else { empty_columns(&snapshot.parts)? };
                let hollow = delivery.hollow.iter().filter(|name| empty.contains(name));
                let removal = Removal {
                    keys: &delivery.deleted,
                    from_day: delivery.from_day,
                    strangers: delivery.joining == Joining::Newcomers,
                    columns: &hollow.chain(&delivery.left_out).cloned().collect::<Vec<_>>(),
                };
                let (stored, key, progress) =
                    ((&base.columns[..], &snapshot.parts[..]), &delivery.key, &run.progress);
                let update = Update { stored, incoming: (&columns, parts), key, folder: &folder, progress };
                let Some(done) = update.fold(&removal)? else {
                    delivery.synced.digest = before.and_then(|before| before.digest.clone());
                    return self.unchanged(run, target, &delivery.synced, also);
                };
                is_other_account = removal.strangers && done.deleted > 0 && done.deleted == snapshot.rows();
                let rows = snapshot.rows() + done.added - done.deleted;
                let [added, updated, deleted] =
                    [done.added, done.updated, done.deleted].map(indicatif::HumanCount);
                let summary = format!(
                    "{added} added, {updated} updated, {deleted} deleted, {} in all",
                    count(rows, "row")
                );
                (Action::Merge, done.columns, done.parts, rows, summary)
            }
            _ => {
                let summary =
                    format!("{}, {}", count(delivery.rows, "row"), count(columns.len() as u64, "column"));
                (
                    Action::Replace,
                    columns,
                    parts.into_iter().map(NextPart::New).collect(),
                    delivery.rows,
                    summary,
                )
            }
        };

        let base = target.dataset();
        let changes = base.map(|base| schema_changes(&base.columns, &columns)).unwrap_or_default();
        let changes: Vec<_> = changes.iter().map(|change| format!("Column {change}.")).collect();
        let options = base.map(|base| base.options.clone()).unwrap_or_default();
        let commit = Commit {
            name: &target.name,
            base,
            action,
            note: delivery.note.into(),
            columns,
            parts,
            settings: Settings {
                synced: Some(delivery.synced),
                ..Settings::remember(delivery.key, options, Vec::new())
            },
            same_rows_as: None,
            outcome: Outcome::new(&summary),
            ends_run: false,
        };
        self.commit_with(run, commit, |db, id| {
            if let Some(((base, snapshot), table)) = target.base.as_ref().zip(Kind::Table.id(id).find(db)?) {
                if is_other_account {
                    let title = format!("{} now holds another account's records", base.name);
                    let body = format!(
                        "The new credentials see none of its rows. Version {} still has them.",
                        base.version
                    );
                    notices::post_restorable(db, &table, true, &title, &body, Some(base.version))?;
                    notes.push(format!("{title}. {body}"));
                } else if rows * 2 < snapshot.rows() {
                    let title = format!(
                        "{} has shrunk from {} to {}",
                        base.name,
                        count(snapshot.rows(), "row"),
                        indicatif::HumanCount(rows)
                    );
                    let body = format!(
                        "That is all that the app gave. If it is a mistake, restore version {}.",
                        base.version
                    );
                    notices::post_restorable(db, &table, true, &title, &body, Some(base.version))?;
                    notes.push(format!("{title}. {body}"));
                } else if !changes.is_empty() {
                    let title = format!("A sync has changed the columns of {}", base.name);
                    notices::post(db, &table, false, &title, &changes[..changes.len().min(50)].join("\n"))?;
                }
            }
            also(db, id, &summary)
        })?;
        notes.extend(changes);
        Ok(Landed::Done { notes })
    }

    fn unchanged(
        &self,
        run: &Context,
        target: &Target,
        synced: &Synced,
        also: impl FnOnce(&Connection, i64, &str) -> Result<()>,
    ) -> Result<Landed> {
        self.state.write(|db| {
            run.progress.check()?;
            target.base.iter().try_for_each(|(_, snapshot)| self.move_mark(db, snapshot, synced))?;
            target.dataset().map_or(Ok(()), |base| also(db, base.id, "no change"))
        })?;
        Ok(Landed::Done { notes: Vec::new() })
    }

    /// The records as parts, or else the columns that need all of their values.
    fn typed(
        &self,
        run: &Context,
        target: &Target,
        delivery: &mut Delivery,
        folder: &Path,
    ) -> Result<Result<Typed, Vec<String>>> {
        let merges = delivery.joining != Joining::Replace;
        let mut bound = self.bound_columns(target, delivery)?;
        if delivery.rows == 0 {
            return without_rows(target, delivery, folder).map(Ok);
        }
        let chosen = target.dataset().map(|base| base.options.columns.clone()).unwrap_or_default();
        let mut options = ReadOptions {
            format: Some(Format::Json),
            encoding: Some("utf-8".into()),
            keep_footer: true,
            columns: if delivery.joining == Joining::Changes {
                delivery.synced.readings.clone()
            } else {
                Default::default()
            },
            ..ReadOptions::default()
        };
        options.columns.extend(chosen.clone());
        let skip = ColumnOptions { skip: true, ..ColumnOptions::default() };
        options.columns.extend(delivery.hollow.iter().map(|name| (name.clone(), skip.clone())));
        let files = &[SourceFile { path: delivery.file.clone(), name: "records.jsonl".into() }];
        let stored = by_name(target.dataset().filter(|_| merges).map_or(&[], |base| &base.columns));
        let (mut freed, mut notes) = (HashSet::new(), Vec::new());
        loop {
            let request = ingest::Request {
                files,
                options: &options,
                existing: &bound,
                config: &self.config,
                scratch: folder,
                progress: &run.progress,
            };
            let writer = PartWriter::new(folder);
            let (report, refusal) = match ingest::read(&request, &writer, &folder.join("rejects.csv")) {
                Err(error) if matches!(error.code, Code::AmbiguousValues | Code::ValuesWouldBeLost) => {
                    (ingest::preview(&request)?, Some(error))
                }
                read => (read?, None),
            };
            let is_stuck = |column: &&ingest::ColumnReport| {
                let misfit =
                    freed.contains(&column.key) && !can_become(stored[column.key.as_str()], &column.column);
                column.question.is_some() || column.loss.is_some() || misfit
            };
            let stuck: Vec<_> = report.columns.iter().filter(is_stuck).collect();
            if stuck.is_empty() {
                refusal.map_or(Ok(()), Err)?;
                if report.rows != delivery.rows {
                    return Err(Error::internal(format!(
                        "{} of {} records were read back.",
                        report.rows, delivery.rows
                    )));
                }
                for column in report
                    .columns
                    .iter()
                    .filter(|column| column.date_order.is_some() || column.decimal_mark.is_some())
                {
                    let reading = ColumnOptions {
                        date_order: column.date_order,
                        decimal_mark: column.decimal_mark,
                        ..Default::default()
                    };
                    delivery.synced.readings.insert(column.key.clone(), reading);
                }
                let mut columns = stored_columns(&report);
                let labels: foldhash::HashMap<_, _> =
                    delivery.columns.iter().map(|column| (&column.name, &column.label)).collect();
                for column in &mut columns {
                    labels.get(&column.name).inspect(|label| column.label.clone_from(label));
                }
                notes.extend(report.notes);
                return Ok(Ok(Typed { columns, parts: writer.finish()?, notes }));
            }
            let is_chosen = |name: &String| chosen.get(name).is_some_and(|column| column.kind.is_some());
            if let Some(refusal) =
                refusal.clone().filter(|_| stuck.iter().any(|column| is_chosen(&column.key)))
            {
                return Err(refusal.with_hint("The column's type was chosen by hand. Change it in the table, or correct the values in the app."));
            }
            let names: Vec<_> = stuck.iter().map(|column| column.key.clone()).collect();
            let is_bound = |name: &String| {
                stored.contains_key(name.as_str()) && bound.iter().any(|column| column.name == *name)
            };
            if delivery.joining == Joining::Changes && names.iter().any(is_bound) {
                return Ok(Err(names));
            }
            // A stored column is first given the type of all its values, and failing that it is text.
            for name in names {
                let was = bound.iter().position(|column| column.name == name).map(|at| bound.swap_remove(at));
                if was.as_ref().is_some_and(|column| column.sql_type == "VARCHAR") {
                    return Err(
                        refusal.unwrap_or_else(|| Error::internal("A column of text refuses values."))
                    );
                } else if was.is_some() && stored.contains_key(name.as_str()) {
                    freed.insert(name);
                } else {
                    notes.push(format!(
                        "Column `{name}` is text, because its values cannot all be read in one way."
                    ));
                    bound.push(text_column(&name));
                }
            }
        }
    }

    /// The columns whose types the records have to fit or widen.
    fn bound_columns(&self, target: &Target, delivery: &Delivery) -> Result<Vec<Column>> {
        let mut bound = Vec::new();
        if let Some((base, snapshot)) = &target.base {
            // A column is text by default until it has a value, and that must not bind its first ones.
            let empty = empty_columns(&snapshot.parts)?;
            let filled: HashSet<_> = delivery
                .columns
                .iter()
                .filter(|column| column.has_values)
                .map(|column| &column.name)
                .collect();
            let binds = |column: &&Column| match delivery.joining {
                _ if !filled.contains(&column.name) => true,
                Joining::Replace => false,
                _ => snapshot.rows() > 0 && (column.sql_type != "VARCHAR" || !empty.contains(&column.name)),
            };
            bound.extend(base.columns.iter().filter(binds).cloned());
        }
        for column in delivery.columns.iter().filter(|column| column.is_text) {
            if bound.iter().all(|other| other.name != column.name) {
                bound.push(text_column(&column.name));
            }
        }
        Ok(bound)
    }
}

/// An empty part, with the types that the table has.
fn without_rows(target: &Target, delivery: &Delivery, folder: &Path) -> Result<Typed> {
    let stored = target.dataset().map_or(&[][..], |base| &base.columns);
    let known = by_name(stored);
    let column = |column: &Delivered| {
        known.get(column.name.as_str()).map_or_else(|| text_column(&column.name), |&known| known.clone())
    };
    let is_dropped = |name| {
        target.dataset().and_then(|base| base.options.columns.get(name)).is_some_and(|chosen| chosen.skip)
    };
    let mut columns: Vec<_> =
        delivery.columns.iter().filter(|column| !is_dropped(&column.name)).map(column).collect();
    if columns.is_empty() {
        columns = if stored.is_empty() { vec![text_column("column_1")] } else { stored.to_vec() };
    }
    let field = |column: &Column| {
        Field::new(&column.name, ingest::arrow_type(&column.sql_type).unwrap_or(DataType::Utf8), true)
    };
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
    Ok(Typed { columns, parts: vec![write(folder, &schema, &[])?], notes: Vec::new() })
}
