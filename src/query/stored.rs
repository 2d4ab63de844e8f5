//! Writes a statement's whole result as Parquet parts, in its order, ready for a commit or another session.

use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::SchemaRef;

use super::output::sql_type;
use super::portable::needs_text;
use crate::datasets::parts::{PartWriter, StagedPart};
use crate::datasets::{Spooled, columns_for, schema_for};
use crate::engine::{Session, Source, Statement, Storage};
use crate::error::Result;
use crate::ingest::{self, Column};
use crate::progress::Progress;

pub struct Stored {
    pub columns: Vec<Column>,
    pub parts: Vec<StagedPart>,
}

/// The type that a table keeps this one's values in, if that is another.
pub fn stored_type(sql_type: &str) -> Option<&'static str> {
    match sql_type {
        "TINYINT" | "SMALLINT" | "INTEGER" | "UTINYINT" | "USMALLINT" | "UINTEGER" | "HUGEINT" => {
            Some("BIGINT")
        }
        "TIMESTAMP_S" | "TIMESTAMP_MS" => Some("TIMESTAMP"),
        "UUID" | "JSON" | "NULL" | "\"NULL\"" => Some("VARCHAR"),
        other => needs_text(other).then_some("VARCHAR"),
    }
}

impl From<Spooled> for Stored {
    fn from(Spooled { columns, parts, .. }: Spooled) -> Self {
        Self { columns, parts }
    }
}

impl Stored {
    /// Columns take their meaning from those of `like` that have their name and type.
    pub fn write(
        session: &Session,
        statement: &Statement,
        like: &[Column],
        folder: &Path,
        progress: &Progress,
    ) -> Result<Self> {
        let mut rows = session.run(statement)?;
        let given = rows.schema().clone();
        if given.fields().iter().any(|field| stored_type(sql_type(field)).is_some()) {
            let cast = |(field, at): (&Arc<_>, usize)| {
                stored_type(sql_type(field)).map_or(format!("#{at}"), |to| format!("CAST(#{at} AS {to})"))
            };
            let list: Vec<_> = given.fields().iter().zip(1..).map(cast).collect();
            drop(rows);
            rows = session.run_within(&format!("SELECT {} FROM", list.join(", ")), statement, "")?;
        }
        let labels = || given.fields().iter().map(|field| field.name().as_str());
        let schema = schema_for(
            labels(),
            rows.schema().fields().iter().map(|field| ingest::storable(field.data_type())),
        );
        let writer = PartWriter::new(folder);
        let batches = std::iter::from_fn(|| rows.next_batch().transpose()).map(|batch| {
            batch.and_then(|batch| {
                progress.advance(batch.num_rows() as u64).and_then(|()| conform(&batch, &schema))
            })
        });
        writer.write_all(schema.clone(), batches)?;
        Ok(Self { columns: columns_for(&schema, labels(), like), parts: writer.finish()? })
    }

    /// Its columns' names as the statement had them.
    pub fn labels(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.label.clone()).collect()
    }

    pub fn rows(&self) -> u64 {
        self.parts.iter().map(|part| part.rows).sum()
    }

    /// For a sandbox of its own.
    pub fn source(&self) -> Source {
        Source {
            key: String::new(),
            storage: Storage::Parts(self.parts.iter().map(|part| (part.path.clone(), None)).collect()),
        }
    }
}

fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let columns = batch
        .columns()
        .iter()
        .zip(schema.fields())
        .map(|(array, field)| cast_with_options(array, field.data_type(), &strict));
    Ok(RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)?)
}
