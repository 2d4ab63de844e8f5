//! Joins a file's rows to a table's, for an append or a merge. Replaced rows are only marked. A stored part
//! is written again when much of it is marked, or when the table gains or widens a column.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, BooleanBufferBuilder, RecordBatch, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::interleave;
use arrow::datatypes::{Schema, SchemaRef};
use rayon::prelude::*;

use super::columns::by_name;
use super::commit::NextPart;
use super::merge::{Keys, Match};
use super::parts::StagedPart;
use super::rewrite::{read_as, read_part, read_rows, schema_of, without_empty, write};
use super::versions::Part;
use crate::engine::{Marks, ROW_NUMBER};
use crate::error::{Error, Result};
use crate::ingest::Column;
use crate::progress::Progress;

/// A part is written again once one in this many of its rows is marked.
const MARKED_SHARE: u64 = 5;
/// Each marked part is a scan of its own for a query that has no hot copy.
const MOST_MARKED_PARTS: usize = 128;

pub(super) struct Update<'a> {
    pub stored: (&'a [Column], &'a [Part]),
    /// A column that the table has too comes with the same type or a wider one.
    pub incoming: (&'a [Column], Vec<StagedPart>),
    /// Empty for an append.
    pub key: &'a [String],
    pub folder: &'a std::path::Path,
    pub progress: &'a Progress,
}

pub(super) struct Updated {
    pub columns: Vec<Column>,
    pub parts: Vec<NextPart>,
    pub replaced_rows: u64,
}

impl Update<'_> {
    pub fn apply(self) -> Result<Updated> {
        let ((old_columns, old_parts), (new_columns, new_parts)) = (self.stored, &self.incoming);
        let new = by_name(new_columns);
        let columns = self.columns();
        let schema = self.schema(&columns)?;
        let matches = self.matches(&schema)?;
        let mut parts = self.remaining(&matches, &schema, !same_storage(old_columns, &columns))?;

        if same_storage(new_columns, &columns) {
            parts.extend(self.incoming.1.into_iter().map(NextPart::New));
        } else {
            let lacking = (0..columns.len()).filter(|&at| !new.contains_key(columns[at].name.as_str()));
            let carried = Carried::read(old_parts, &matches, &schema, lacking.collect())?;
            let mut first_row = 0;
            for part in new_parts {
                self.progress.check()?;
                let batches = read_as(&part.path, &schema)?.into_iter().map(|batch| {
                    first_row += batch.num_rows();
                    carried.fill(&batch, first_row - batch.num_rows())
                });
                parts.push(NextPart::New(write(
                    self.folder,
                    &schema,
                    &batches.collect::<Result<Vec<_>>>()?,
                )?));
            }
        }
        let replaced_rows = matches.iter().map(|matches| matches.len() as u64).sum();
        Ok(Updated { columns, parts: without_empty(parts), replaced_rows })
    }

    /// The table's columns, with the file's types, and then those that only the file has.
    pub fn columns(&self) -> Vec<Column> {
        let (old, new) = (by_name(self.stored.0), by_name(self.incoming.0));
        let kept = self.stored.0.iter().map(|column| match new.get(column.name.as_str()) {
            Some(&newer) => Column { label: column.label.clone(), ..newer.clone() },
            None => column.clone(),
        });
        let added = self.incoming.0.iter().filter(|column| !old.contains_key(column.name.as_str()));
        kept.chain(added.cloned()).collect()
    }

    /// The file's type for each column that it has, and the table's for the rest.
    pub fn schema(&self, columns: &[Column]) -> Result<SchemaRef> {
        let samples = self
            .stored
            .1
            .iter()
            .take(1)
            .map(|part| &part.path)
            .chain(self.incoming.1.first().map(|part| &part.path));
        let mut fields = HashMap::new();
        for path in samples {
            fields
                .extend(schema_of(path)?.fields().iter().map(|field| (field.name().clone(), field.clone())));
        }
        let field = |column: &Column| {
            fields.remove(&column.name).ok_or_else(|| Error::internal("a part lacks a column"))
        };
        Ok(Arc::new(Schema::new(columns.iter().map(field).collect::<Result<Vec<_>>>()?)))
    }

    /// For each stored part, the rows that the file replaces.
    pub fn matches(&self, schema: &Schema) -> Result<Vec<Vec<Match>>> {
        let (stored, incoming) = (self.stored.1, &self.incoming.1);
        if self.key.is_empty() {
            return Ok(stored.iter().map(|_| Vec::new()).collect());
        }
        self.progress.stage("Matching keys", stored.len() as u64);
        let keys = Keys::read(incoming, schema, self.key)?;
        stored.par_iter().map(|part| self.progress.advance(1).and_then(|()| keys.find_in(part))).collect()
    }

    /// The stored parts without their replaced rows.
    pub fn remaining(
        &self,
        matches: &[Vec<Match>],
        schema: &SchemaRef,
        reshape: bool,
    ) -> Result<Vec<NextPart>> {
        let mark = |(part, matches): (&Part, &Vec<Match>)| {
            if matches.is_empty() {
                return Ok(part.clone());
            }
            let replaced = selection(part, matches);
            let replaced = part.replaced()?.map_or(replaced.clone(), |earlier| &earlier | &replaced);
            Ok(Part { marks: Some(Marks::pack(&replaced)?), ..part.clone() })
        };
        let marked = self.stored.1.par_iter().zip(matches).map(mark).collect::<Result<Vec<_>>>()?;
        let mut counts: Vec<_> = marked.iter().filter_map(|part| Some(part.marks.as_ref()?.count)).collect();
        counts.sort_unstable();
        let most_parts = if schema.index_of(ROW_NUMBER).is_ok() { 0 } else { MOST_MARKED_PARTS };
        let too_many = counts.get(most_parts).copied().unwrap_or(u64::MAX);
        let stays = |part: &Part| {
            !reshape
                && part
                    .marks
                    .as_ref()
                    .is_none_or(|marks| marks.count < too_many && marks.count * MARKED_SHARE < part.rows)
        };

        self.progress.stage("Rewriting", marked.iter().filter(|part| !stays(part)).count() as u64);
        let next = |part| {
            if stays(&part) {
                return Ok(NextPart::Kept(part));
            }
            self.progress.advance(1)?;
            write(self.folder, schema, &read_part(&part, schema)?).map(NextPart::New)
        };
        marked.into_par_iter().map(next).collect()
    }
}

pub(super) fn same_storage(a: &[Column], b: &[Column]) -> bool {
    a.iter().map(|c| (&c.name, &c.sql_type)).eq(b.iter().map(|c| (&c.name, &c.sql_type)))
}

pub(super) fn selection(part: &Part, matches: &[Match]) -> BooleanBuffer {
    let mut rows = BooleanBufferBuilder::new(part.rows as usize);
    rows.append_n(part.rows as usize, false);
    matches.iter().for_each(|found| rows.set_bit(found.stored, true));
    rows.finish()
}

/// The values that updated rows keep, in columns that the file lacks.
struct Carried {
    batches: Vec<RecordBatch>,
    /// By the file's row: a batch, and a row in it.
    places: HashMap<usize, (usize, usize)>,
    columns: Vec<usize>,
}

impl Carried {
    fn read(parts: &[Part], matches: &[Vec<Match>], schema: &Schema, columns: Vec<usize>) -> Result<Self> {
        let schema = Arc::new(schema.project(&columns)?);
        let touched =
            parts.par_iter().zip(matches).filter(|(_, matches)| !matches.is_empty() && !columns.is_empty());
        let batches =
            touched.map(|(part, matches)| read_rows(&part.path, &schema, &selection(part, matches)));
        let batches = batches.collect::<Result<Vec<_>>>()?.concat();
        let rows = batches
            .iter()
            .enumerate()
            .flat_map(|(at, batch)| (0..batch.num_rows()).map(move |row| (at, row)));
        let places = matches.iter().flatten().map(|found| found.incoming).zip(rows).collect();
        Ok(Self { batches, places, columns })
    }

    fn fill(&self, batch: &RecordBatch, first_row: usize) -> Result<RecordBatch> {
        let null = (self.batches.len(), 0);
        let rows = first_row..first_row + batch.num_rows();
        let picks: Vec<_> = rows.map(|row| self.places.get(&row).copied().unwrap_or(null)).collect();
        let mut columns = batch.columns().to_vec();
        for (carried, &at) in self.columns.iter().enumerate() {
            let null = new_null_array(columns[at].data_type(), 1);
            let sources = self.batches.iter().map(|batch| batch.column(carried).as_ref());
            columns[at] = interleave(&sources.chain([null.as_ref()]).collect::<Vec<&dyn Array>>(), &picks)?;
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }
}
