//! Copies a database's rows into a table: all of them, or by a cursor those that have changed.

use arrow::array::Array;
use arrow::compute::{SortOptions, sort_limit};
use arrow::datatypes::DataType;

use super::columns::by_name;
use super::commit::NextPart;
use super::merge::Keys;
use super::parts::{PartWriter, StagedPart};
use super::remote::{Fetched, Plan};
use super::rewrite::schema_of;
use super::update::Update;
use super::{Action, Datasets, Spool, Spooled, Upstream, count};
use crate::connections::Remote;
use crate::connectors::Wait;
use crate::connectors::sql::{Param, ParamKind, Query};
use crate::error::{Code, Error, Result};
use crate::ingest::{self, Column, ColumnOptions, ReadOptions, SourceFile};
use crate::jobs::Context;

impl Datasets {
    /// None if a cursor found nothing new.
    pub(super) fn copy(
        &self,
        run: &Context,
        remote: &Remote,
        plan: &Plan,
        wait: Wait,
    ) -> Result<Option<Fetched>> {
        let (upstream, folder) = (&plan.upstream, run.staging.path());
        let like = plan.base.as_ref().map_or(&[][..], |(base, _)| &base.columns);
        let read = |query: Query| {
            run.progress.stage("Reading rows", 0);
            let mut spooled = Spool { like, ..Spool::new(folder, wait) }.read(remote.source, &query)?;
            spooled.settled.require_numbers()?;
            run.log(spooled.settled.notes.clone())?;
            let mark =
                upstream.cursor.as_ref().map(|cursor| highest(&spooled, cursor)).transpose()?.flatten();
            let upstream =
                Upstream { mark: mark.or(query.params.first().cloned()), digest: None, ..upstream.clone() };
            let (columns, parts) = (std::mem::take(&mut spooled.columns), std::mem::take(&mut spooled.parts));
            (spooled.columns, spooled.parts) = self.with_choices(run, plan, columns, parts)?;
            Ok::<_, Error>((spooled, upstream))
        };

        if let (Some((base, snapshot)), Some(cursor), Some(mark)) =
            (&plan.base, &upstream.cursor, &upstream.mark)
        {
            let (mut spooled, mut next) =
                read(upstream.query_from(remote.dialect, base.column(cursor)?, mark)?)?;
            next.digest = Some(spooled.digest()?);
            if spooled.settled.rows == 0 || next.digest == upstream.digest {
                return Ok(None);
            }
            if !spooled
                .columns
                .iter()
                .map(|c| (&c.name, &c.sql_type))
                .eq(like.iter().map(|c| (&c.name, &c.sql_type)))
            {
                run.log([
                    "The new rows bring other columns or types, so every row is read again.".to_owned()
                ])?;
                // They are merged all the same, since the table may hold rows that the source has purged.
                (spooled, next) = read(upstream.query(remote.dialect)?)?;
                require_room(like, &spooled.columns)?;
            }
            let Spooled { columns, parts, settled, .. } = spooled;
            let stored = (like, &snapshot.parts[..]);
            let done = Update {
                stored,
                incoming: (&columns, parts),
                key: &plan.key,
                folder,
                progress: &run.progress,
            }
            .apply()?;
            let summary = format!(
                "{} read again, {} added.",
                count(done.replaced_rows, "row"),
                count(settled.rows - done.replaced_rows, "row")
            );
            return Ok(Some(Fetched {
                action: Action::Merge,
                columns: done.columns,
                parts: done.parts,
                upstream: next,
                summary,
            }));
        }
        let (Spooled { columns, parts, settled, .. }, upstream) = read(upstream.query(remote.dialect)?)?;
        if !plan.key.is_empty() {
            super::import::check_key(&plan.key, &columns, "The result")?;
            Keys::read(&parts, &*schema_of(&parts[0].path)?, &plan.key)?;
        }
        let summary = format!("{}, {}.", count(settled.rows, "row"), count(columns.len() as u64, "column"));
        Ok(Some(Fetched {
            action: Action::Replace,
            columns,
            parts: parts.into_iter().map(NextPart::New).collect(),
            upstream,
            summary,
        }))
    }

    /// Applies the types that users have chosen for the table, and leaves out the columns that they dropped.
    pub(super) fn with_choices(
        &self,
        run: &Context,
        plan: &Plan,
        read: Vec<Column>,
        parts: Vec<StagedPart>,
    ) -> Result<(Vec<Column>, Vec<StagedPart>)> {
        let mut columns =
            plan.base.as_ref().map(|(base, _)| base.options.columns.clone()).unwrap_or_default();
        columns.retain(|_, chosen: &mut ColumnOptions| chosen.kind.is_some() || chosen.skip);
        if columns.is_empty() {
            return Ok((read, parts));
        }
        let (scratch, writer) = (run.staging.path(), PartWriter::new(run.staging.path()));
        let files: Vec<_> =
            parts.into_iter().map(|part| SourceFile { path: part.path, name: "The result".into() }).collect();
        let options =
            &ReadOptions { format: Some(ingest::Format::Parquet), columns, ..ReadOptions::default() };
        let request = ingest::Request {
            files: &files,
            options,
            existing: &read,
            config: &self.config,
            scratch,
            progress: &run.progress,
        };
        let report = ingest::read(&request, &writer, &scratch.join("rejects.csv"))?;
        Ok((super::import::stored_columns(&report), writer.finish()?))
    }
}

/// Refuses columns that the stored rows cannot take on without loss.
fn require_room(stored: &[Column], new: &[Column]) -> Result<()> {
    let scale = |column: &Column| match ingest::arrow_type(&column.sql_type)? {
        DataType::Decimal128(_, scale) => Some(scale),
        DataType::Int64 => Some(-1),
        _ => None,
    };
    let new = by_name(new);
    for old in stored {
        let change = match new.get(old.name.as_str()) {
            Some(new)
                if new.sql_type == old.sql_type || (scale(old).is_some() && scale(new) >= scale(old)) =>
            {
                continue;
            }
            Some(new) => format!("has changed from {} to {}", old.sql_type, new.sql_type),
            None => "has gone".into(),
        };
        return Err(Error::new(Code::ColumnsDiffer, format!("The column {} {change} at the source.", old.name))
            .with_hint("Change it in the table too, or refresh fully, which keeps only the rows that the source still has."));
    }
    Ok(())
}

/// The cursor's highest value, if it has any.
fn highest(spooled: &Spooled, cursor: &str) -> Result<Option<Param>> {
    let unusable = |why: &str| Error::new(Code::BadKey, format!("{cursor} cannot be the cursor: {why}."));
    let at = spooled
        .columns
        .iter()
        .position(|column| column.name == cursor)
        .ok_or_else(|| unusable("there is no such column"))?;
    let kind = match &spooled.settled.types[at] {
        DataType::Int64 => ParamKind::Integer,
        DataType::UInt64 | DataType::Decimal128(..) => ParamKind::Decimal,
        DataType::Date32 => ParamKind::Date,
        DataType::Timestamp(_, None) => ParamKind::Timestamp,
        DataType::Timestamp(_, Some(_)) => ParamKind::Instant,
        // Databases order text by their own collations.
        _ => return Err(unusable("it must hold numbers, dates or timestamps")),
    };
    let top = |array: &dyn Array| {
        sort_limit(array, Some(SortOptions { descending: true, nulls_first: false }), Some(1))
    };
    let schema = std::sync::Arc::new(schema_of(&spooled.parts[0].path)?.project(&[at])?);
    let mut tops = vec![arrow::array::new_null_array(&spooled.settled.types[at], 1)];
    for part in &spooled.parts {
        tops.extend(
            super::rewrite::read_as(&part.path, &schema)?
                .iter()
                .map(|batch| top(batch.column(0)))
                .collect::<Result<Vec<_>, _>>()?,
        );
    }
    let top = top(&arrow::compute::concat(&tops.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)?;
    // Rounded down to the second, so that no database's own rounding makes it miss a row.
    let format = arrow::util::display::FormatOptions::new()
        .with_timestamp_format(Some("%F %T"))
        .with_timestamp_tz_format(Some("%F %T"));
    let value = arrow::util::display::ArrayFormatter::try_new(&top, &format)?.value(0).try_to_string();
    let mark = Param { kind, value: value.unwrap_or_default() };
    mark.check().or_else(|_| {
        if top.is_null(0) { Ok(()) } else { Err(unusable("its highest value is out of range")) }
    })?;
    Ok(top.is_valid(0).then_some(mark))
}
