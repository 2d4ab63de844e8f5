//! Reads parts back, and writes them again with other columns or fewer rows.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, RecordBatch, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{CastOptions, cast_with_options, filter_record_batch};
use arrow::datatypes::{DataType, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::statistics::Statistics;

use super::commit::NextPart;
use super::parts::{PartWriter, StagedPart};
use super::versions::Part;
use crate::error::{Code, Error, Result};
use crate::ingest::Sink;
use crate::state::{damaged, open_part};

const BATCH_ROWS: usize = 16_384;

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let file = open_part(path)?;
    ParquetRecordBatchReaderBuilder::try_new(file).map_err(|cause| damaged(path, cause))
}

pub(super) fn schema_of(path: &Path) -> Result<SchemaRef> {
    Ok(open(path)?.schema().clone())
}

/// The columns that have no value in any of the parts, by their statistics.
pub(super) fn empty_columns(parts: &[Part]) -> Result<Vec<String>> {
    let mut empty: Option<HashSet<String>> = None;
    for part in parts.iter().take_while(|part| part.rows > 0) {
        let metadata = open(&part.path)?.metadata().clone();
        for group in metadata.row_groups() {
            let all_null = group.columns().iter().filter(|column| {
                let nulls = column.statistics().and_then(|statistics| statistics.null_count_opt());
                column.column_path().parts().len() == 1 && nulls == Some(group.num_rows() as u64)
            });
            let names = all_null.map(|column| column.column_descr().name().to_owned());
            empty =
                Some(names.filter(|name| empty.as_ref().is_none_or(|empty| empty.contains(name))).collect());
        }
        if empty.as_ref().is_some_and(HashSet::is_empty) {
            break;
        }
    }
    Ok(empty.into_iter().flatten().collect())
}

/// The rows of a stored part that are in its version, as `read_as` gives them.
pub(super) fn read_part(part: &Part, schema: &SchemaRef) -> Result<Vec<RecordBatch>> {
    part.replaced()?
        .map_or_else(|| read_as(&part.path, schema), |replaced| read_rows(&part.path, schema, &!&replaced))
}

/// The chosen rows of a file, as `read_as` gives them.
pub(super) fn read_rows(path: &Path, schema: &SchemaRef, chosen: &BooleanBuffer) -> Result<Vec<RecordBatch>> {
    let mut start = 0;
    let filter = |batch: RecordBatch| {
        start += batch.num_rows();
        Ok(filter_record_batch(&batch, &chosen.slice(start - batch.num_rows(), batch.num_rows()).into())?)
    };
    read_as(path, schema)?.into_iter().map(filter).collect()
}

/// The lowest and highest value of a column of 64-bit integers, where the file's statistics have them.
pub(super) fn range_of(path: &Path, column: &str) -> Result<Option<(i64, i64)>> {
    let file = open(path)?;
    let is_integer =
        file.schema().field_with_name(column).is_ok_and(|field| *field.data_type() == DataType::Int64);
    let ranges = file.metadata().row_groups().iter().map(|group| {
        match group
            .columns()
            .iter()
            .find(|chunk| is_integer && chunk.column_path().parts() == [column])?
            .statistics()?
        {
            Statistics::Int64(values) => Some((*values.min_opt()?, *values.max_opt()?)),
            _ => None,
        }
    });
    Ok(ranges.reduce(|a, b| Some((a?.0.min(b?.0), a?.1.max(b?.1)))).flatten())
}

/// All of a file's rows with exactly the columns of `schema`: widened where needed, and NULL where it lacks one.
pub(super) fn read_as(path: &Path, schema: &SchemaRef) -> Result<Vec<RecordBatch>> {
    let part = open(path)?;
    let stored = part.schema().clone();
    let place: HashMap<_, _> = stored.fields().iter().map(|field| field.name()).zip(0..).collect();
    let mut wanted: Vec<usize> =
        schema.fields().iter().filter_map(|field| place.get(field.name()).copied()).collect();
    wanted.sort_unstable();
    let mask = ProjectionMask::roots(part.parquet_schema(), wanted.iter().copied());
    let batches = part
        .with_projection(mask)
        .with_batch_size(BATCH_ROWS)
        .build()
        .map_err(|cause| damaged(path, cause))?;

    // A value that does not fit must fail, where the default would make it NULL.
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let conform = |batch: RecordBatch| {
        let columns = schema.fields().iter().map(|field| {
            let at = place.get(field.name()).and_then(|at| wanted.binary_search(at).ok());
            match at.filter(|&at| batch.column(at).null_count() < batch.num_rows()) {
                Some(at) => {
                    cast_with_options(batch.column(at), field.data_type(), &strict).map_err(|cause| {
                        Error::new(
                            Code::ValuesWouldBeLost,
                            format!("The stored values of {} cannot be widened: {cause}", field.name()),
                        )
                    })
                }
                None => Ok(new_null_array(field.data_type(), batch.num_rows())),
            }
        });
        Ok(RecordBatch::try_new(Arc::clone(schema), columns.collect::<Result<_>>()?)?)
    };
    batches.map(|batch| conform(batch.map_err(|cause| damaged(path, cause))?)).collect()
}

/// Rows as one new part in `folder`.
pub(super) fn write(folder: &Path, schema: &SchemaRef, batches: &[RecordBatch]) -> Result<StagedPart> {
    let writer = PartWriter::new(folder);
    writer.begin(schema.clone())?;
    writer.write(0, batches)?;
    writer.finish()?.pop().ok_or_else(|| Error::internal("no part was written"))
}

/// Drops empty parts, but keeps one where all are, since a table's columns are read from its parts.
pub(super) fn without_empty(mut parts: Vec<NextPart>) -> Vec<NextPart> {
    let is_empty = |part: &NextPart| match part {
        NextPart::Kept(part) => part.rows == 0,
        NextPart::New(part) => part.rows == 0,
    };
    if parts.iter().all(is_empty) {
        parts.truncate(1);
    } else {
        parts.retain(|part| !is_empty(part));
    }
    parts
}
