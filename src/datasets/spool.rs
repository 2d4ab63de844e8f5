//! Streams a database's result into Parquet parts, for an import, a linked query or an export.

use std::path::Path;
use std::sync::{Arc, mpsc};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use rayon::prelude::*;

use super::columns::by_name;
use super::parts::{PartWriter, StagedPart};
use super::rewrite::{read_as, write};
use crate::connectors::Wait;
use crate::connectors::sql::{Query, Rows, Settled, Source};
use crate::engine;
use crate::error::{Code, Error, Result};
use crate::ingest::{self, Column, Sink};

const PART_ROWS: usize = 1 << 17;
const PART_BYTES: usize = 32 << 20;

pub struct Spool<'a> {
    pub folder: &'a Path,
    pub wait: Wait<'a>,
    /// The most bytes that may arrive, with the error for more.
    pub limit: Option<(u64, Error)>,
    /// The columns of an earlier read. They keep their meaning, and their decimals where they can.
    pub like: &'a [Column],
    /// What to call the columns. If empty, they are named after the database's.
    pub names: &'a [String],
    /// Stops after this many, for a sample.
    pub most_rows: Option<u64>,
}

pub struct Spooled {
    pub columns: Vec<Column>,
    pub parts: Vec<StagedPart>,
    pub settled: Settled,
    schema: SchemaRef,
}

/// Named as the columns of a file would be.
pub fn schema_for<'a>(
    names: impl Iterator<Item = &'a str>,
    types: impl Iterator<Item = DataType>,
) -> SchemaRef {
    let fields =
        ingest::unique_names(names).into_iter().zip(types).map(|(name, kind)| Field::new(name, kind, true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

pub fn columns_for<'a>(
    schema: &Schema,
    labels: impl Iterator<Item = &'a str>,
    like: &[Column],
) -> Vec<Column> {
    let like = by_name(like);
    let column = |(field, label): (&Arc<Field>, &str)| {
        let (name, label, sql_type) =
            (field.name().clone(), label.to_owned(), ingest::sql_type(field.data_type()));
        match like.get(name.as_str()).filter(|earlier| earlier.sql_type == sql_type) {
            Some(&earlier) => Column { label, ..earlier.clone() },
            None => Column {
                kind: ingest::column_type_of(&name, &sql_type),
                name,
                label,
                sql_type,
                currency: None,
                location: None,
            },
        }
    };
    schema.fields().iter().zip(labels).map(column).collect()
}

impl<'a> Spool<'a> {
    pub fn new(folder: &'a Path, wait: Wait<'a>) -> Self {
        Self { folder, wait, limit: None, like: &[], names: &[], most_rows: None }
    }

    fn schema<'b>(
        &'b self,
        labels: impl Iterator<Item = &'b str>,
        types: impl Iterator<Item = DataType>,
    ) -> SchemaRef {
        let names = labels.enumerate().map(|(at, label)| self.names.get(at).map_or(label, String::as_str));
        schema_for(names, types)
    }

    pub fn read(self, source: &dyn Source, query: &Query) -> Result<Spooled> {
        let writer = PartWriter::new(self.folder);
        let (arrived, mut settled) = self.stream(source, query, &writer)?;
        let (like, mut parts) = (by_name(self.like), writer.finish()?);
        for (at, field) in arrived.fields().iter().enumerate() {
            if let Some(DataType::Decimal128(_, scale)) =
                like.get(field.name().as_str()).and_then(|column| ingest::arrow_type(&column.sql_type))
            {
                settled.prefer_scale(at, scale);
            }
        }
        let labels = || settled.columns.iter().map(|column| column.name.as_str());
        let schema = self.schema(labels(), settled.types.iter().cloned());
        if schema != arrived {
            let convert = |part: &StagedPart| {
                self.wait.check()?;
                let batches = read_as(&part.path, &arrived)?
                    .iter()
                    .map(|batch| settled.convert(batch, &schema))
                    .collect::<Result<Vec<_>>>()?;
                std::fs::remove_file(&part.path)?;
                write(self.folder, &schema, &batches)
            };
            parts = parts.par_iter().map(convert).collect::<Result<_>>()?;
        }
        Ok(Spooled { columns: columns_for(&schema, labels(), self.like), parts, settled, schema })
    }

    /// One thread decodes while another writes.
    fn stream(
        &self,
        source: &dyn Source,
        query: &Query,
        writer: &PartWriter,
    ) -> Result<(SchemaRef, Settled)> {
        let (full, to_write) = mpsc::sync_channel::<Vec<RecordBatch>>(0);
        let (mut schema, mut waiting, mut bytes) = (None::<SchemaRef>, Vec::<RecordBatch>::new(), 0);
        std::thread::scope(|scope| {
            let writing = scope.spawn(|| {
                to_write
                    .into_iter()
                    .zip(0..)
                    .try_for_each(|(batches, position)| writer.write(position, &batches))
            });
            let stopped = |_| Error::new(Code::Internal, "the writer has stopped");
            let settled = Rows::read(source, query, self.wait, self.most_rows, &mut |batch| {
                bytes += batch
                    .columns()
                    .iter()
                    .map(|array| array.to_data().get_slice_memory_size().unwrap_or(0) as u64)
                    .sum::<u64>();
                if let Some((_, error)) = self.limit.as_ref().filter(|(most, _)| bytes > *most) {
                    return Err(error.clone());
                }
                let fields = batch.schema_ref().fields();
                let named = match &schema {
                    Some(named) => named,
                    None => {
                        let named = self.schema(
                            fields.iter().map(|field| field.name().as_str()),
                            fields.iter().map(|field| field.data_type().clone()),
                        );
                        writer.begin(named.clone())?;
                        schema.insert(named)
                    }
                };
                waiting.push(RecordBatch::try_new(named.clone(), batch.columns().to_vec())?);
                let (rows, size) = waiting.iter().fold((0, 0), |sum, batch| {
                    (sum.0 + batch.num_rows(), sum.1 + batch.get_array_memory_size())
                });
                if rows >= PART_ROWS || size >= PART_BYTES {
                    full.send(std::mem::take(&mut waiting)).map_err(stopped)
                } else {
                    Ok(())
                }
            });
            let sent = settled.and_then(|settled| full.send(waiting).map_err(stopped).map(|()| settled));
            drop(full);
            // Its error comes first, since that is why the reading stopped.
            writing.join().map_err(|_| Error::internal("the writer panicked"))??;
            sent.and_then(|settled| Ok((schema.ok_or_else(|| Error::internal("no batch arrived"))?, settled)))
        })
    }
}

impl Spooled {
    /// Equal for the same rows in the same order.
    pub fn digest(&self) -> Result<String> {
        let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
        self.parts
            .iter()
            .try_for_each(|part| std::fs::read(&part.path).map(|bytes| digest.update(&bytes)))?;
        Ok(hex::encode(digest.finish()))
    }

    /// For a sandbox of its own.
    pub fn source(&self) -> engine::Source {
        let parts = self.parts.iter().map(|part| (part.path.clone(), None)).collect();
        engine::Source { key: String::new(), storage: engine::Storage::Parts(parts) }
    }

    /// Its rows again, one part at a time.
    pub fn batches(&self) -> impl Iterator<Item = Result<Vec<RecordBatch>>> {
        self.parts.iter().map(|part| read_as(&part.path, &self.schema))
    }
}
