//! Folds an app's records into a table by key. Unlike a file's row, a record replaces its row whole, so a
//! field that it lacks becomes NULL. Records that equal their rows are passed over.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, RecordBatch, StringArray};
use arrow::compute::{cast, filter, filter_record_batch, is_not_null};
use arrow::datatypes::{DataType, Date32Type, Schema, SchemaRef};
use arrow::row::{RowConverter, SortField};
use chrono::NaiveDate;
use foldhash::quality::RandomState;
use rayon::prelude::*;

use super::commit::NextPart;
use super::merge::{Keys, Match};
use super::rewrite::{read_as, read_rows, without_empty, write};
use super::update::{Update, same_storage, selection};
use super::versions::Part;
use crate::error::Result;
use crate::ingest::Column;

/// The stored rows that go, unless a record replaces them.
#[derive(Default)]
pub(super) struct Removal<'a> {
    /// Values of a key of one column. None of them is among the records.
    pub keys: &'a [String],
    /// The rows whose first key column is on or after this day.
    pub from_day: Option<NaiveDate>,
    /// Every row, if no record has the key of one.
    pub strangers: bool,
    pub columns: &'a [String],
}

pub(super) struct Folded {
    pub columns: Vec<Column>,
    pub parts: Vec<NextPart>,
    pub updated: u64,
    pub added: u64,
    pub deleted: u64,
}

/// Tells whether two rows are equal without holding either.
struct Prints(RowConverter, RandomState);

impl Prints {
    fn of(&self, batches: &[RecordBatch]) -> Result<Vec<u64>> {
        let mut prints = Vec::new();
        for batch in batches {
            prints.extend(self.0.convert_columns(batch.columns())?.iter().map(|row| self.1.hash_one(row)));
        }
        Ok(prints)
    }
}

impl Update<'_> {
    /// None if the table would stay as it is.
    pub fn fold(self, removal: &Removal) -> Result<Option<Folded>> {
        let (stored, incoming) = (self.stored.1, &self.incoming.1);
        let mut columns = self.columns();
        columns.retain(|column| !removal.columns.contains(&column.name));
        let schema = self.schema(&columns)?;
        let matches = self.matches(&schema)?;
        let mut going = self.removed(removal, &schema, &matches)?;
        let deleted = going.iter().map(|rows| rows.len() as u64).sum();

        let fields = schema.fields().iter().map(|field| SortField::new(field.data_type().clone()));
        let prints = Prints(RowConverter::new(fields.collect())?, RandomState::default());
        let fresh = incoming.par_iter().map(|part| prints.of(&read_as(&part.path, &schema)?));
        let fresh = fresh.collect::<Result<Vec<_>>>()?.concat();
        let old = stored.par_iter().zip(&matches).map(|(part, matches)| match matches.is_empty() {
            true => Ok(Vec::new()),
            false => prints.of(&read_rows(&part.path, &schema, &selection(part, matches))?),
        });
        let old = old.collect::<Result<Vec<_>>>()?;
        let (mut is_news, mut updated) = (vec![true; fresh.len()], 0);
        for ((matches, old), going) in matches.into_iter().zip(old).zip(&mut going) {
            for (found, old) in matches.into_iter().zip(old) {
                is_news[found.incoming] = old != fresh[found.incoming];
                if is_news[found.incoming] {
                    updated += 1;
                    going.push(found);
                }
            }
        }
        let (news, reshape) =
            (is_news.iter().filter(|is| **is).count() as u64, !same_storage(self.stored.0, &columns));
        if news + deleted == 0 && !reshape {
            return Ok(None);
        }

        let mut parts = self.remaining(&going, &schema, reshape)?;
        let mut is_news = is_news.into_iter();
        for part in incoming {
            self.progress.check()?;
            let keep = |batch: &RecordBatch| {
                filter_record_batch(
                    batch,
                    &is_news.by_ref().take(batch.num_rows()).collect::<Vec<_>>().into(),
                )
            };
            let batches = read_as(&part.path, &schema)?.iter().map(keep).collect::<Result<Vec<_>, _>>()?;
            if batches.iter().any(|batch| batch.num_rows() > 0) {
                parts.push(NextPart::New(write(self.folder, &schema, &batches)?));
            }
        }
        Ok(Some(Folded { columns, parts: without_empty(parts), updated, added: news - updated, deleted }))
    }

    /// For each stored part, the rows that go and that no record replaces.
    fn removed(&self, removal: &Removal, schema: &Schema, matches: &[Vec<Match>]) -> Result<Vec<Vec<Match>>> {
        let key: SchemaRef = schema.project(&[schema.index_of(&self.key[0])?])?.into();
        let strangers = removal.strangers && matches.iter().all(Vec::is_empty);
        let deleted = (!removal.keys.is_empty()).then(|| self.keys_of(removal.keys, &key)).transpose()?;
        let of_part = |(part, matches): (&Part, &Vec<Match>)| {
            let chosen: Vec<usize> = match (removal.from_day, &deleted) {
                _ if strangers => (0..part.rows as usize).collect(),
                (Some(day), _) => rows_from(part, &key, day)?,
                (None, Some(keys)) => keys.find_in(part)?.iter().map(|found| found.stored).collect(),
                (None, None) => return Ok(Vec::new()),
            };
            let (replaced, matched) = (part.replaced()?, selection(part, matches));
            let goes =
                |row: &usize| !matched.value(*row) && replaced.as_ref().is_none_or(|rows| !rows.value(*row));
            Ok(chosen.into_iter().filter(goes).map(|stored| Match { stored, incoming: 0 }).collect())
        };
        self.stored.1.par_iter().zip(matches).map(of_part).collect()
    }

    /// A key that the column's type cannot hold is in no row.
    fn keys_of(&self, texts: &[String], key: &SchemaRef) -> Result<Keys> {
        let values = cast(&StringArray::from_iter_values(texts), key.field(0).data_type())?;
        let readable: BooleanArray = is_not_null(&values)?;
        let batch = RecordBatch::try_new(Arc::clone(key), vec![filter(&values, &readable)?])?;
        Keys::read(&[write(self.folder, key, &[batch])?], key, &self.key[..1])
    }
}

fn rows_from(part: &Part, column: &SchemaRef, day: NaiveDate) -> Result<Vec<usize>> {
    let mut days = Vec::new();
    for batch in read_as(&part.path, column)? {
        days.extend(cast(batch.column(0), &DataType::Date32)?.as_primitive::<Date32Type>());
    }
    Ok((0..days.len()).filter(|row| days[*row] >= Some(day.to_epoch_days())).collect())
}
