//! Writes Arrow batches as Parquet parts. Every part is on disk before `finish` returns it.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, SchemaRef};
use parking_lot::Mutex;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::ColumnPath;

use crate::error::{Error, Result};
use crate::ingest::{Sink, dictionary};

/// Beyond this, writers wait for the disk.
const MOST_FLUSHING: usize = 8;
const PAGE_ROWS: usize = 1 << 15;
const RUN_ROWS: usize = 1 << 17;
const RUN_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct StagedPart {
    pub path: PathBuf,
    /// The position of the first run of rows in it.
    pub position: u64,
    pub rows: u64,
    pub bytes: u64,
    pub checksum: u32,
}

#[derive(Default)]
struct State {
    schema: Option<SchemaRef>,
    parts: Vec<StagedPart>,
    /// Parts on their way to the disk, while their writers go on with the next rows.
    flushing: VecDeque<JoinHandle<io::Result<()>>>,
}

/// Each call to `write` makes one part, of one row group. Several writers can share one folder.
pub struct PartWriter {
    folder: PathBuf,
    state: Mutex<State>,
}

impl PartWriter {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), state: Mutex::default() }
    }

    /// The parts in row order, all on disk. A table without rows gets one empty part.
    pub fn finish(self) -> Result<Vec<StagedPart>> {
        if self.state.lock().parts.is_empty() {
            self.write_part(0, &[])?;
        }
        let State { mut parts, flushing, .. } = self.state.into_inner();
        flushing.into_iter().try_for_each(wait)?;
        parts.sort_by_key(|part| part.position);
        Ok(parts)
    }

    /// Starts the table and writes all of it, on another thread while the next rows arrive. Returns their number.
    pub fn write_all(
        &self,
        schema: SchemaRef,
        mut batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<u64> {
        self.begin(schema)?;
        let (full, runs) = std::sync::mpsc::sync_channel::<Vec<RecordBatch>>(0);
        let (mut run, mut rows, mut bytes, mut total) = (Vec::new(), 0, 0, 0);
        std::thread::scope(|scope| {
            let writing =
                scope.spawn(|| runs.into_iter().zip(0..).try_for_each(|(run, at)| self.write(at, &run)));
            let send = |run| full.send(run).map_err(|_| Error::internal("the writer has stopped"));
            let sent = batches.try_for_each(|batch| {
                let batch = batch?;
                (rows, bytes) = (rows + batch.num_rows(), bytes + batch.get_array_memory_size());
                total += batch.num_rows() as u64;
                run.push(batch);
                if rows < RUN_ROWS && bytes < RUN_BYTES {
                    return Ok(());
                }
                (rows, bytes) = (0, 0);
                send(std::mem::take(&mut run))
            });
            let sent = sent.and_then(|()| send(run));
            drop(full);
            // Its error comes first, since that is why the reading stopped.
            writing.join().map_err(|_| Error::internal("the writer panicked"))?.and(sent).map(|()| total)
        })
    }

    fn write_part(&self, position: u64, batches: &[RecordBatch]) -> Result<()> {
        let schema =
            self.state.lock().schema.clone().ok_or_else(|| Error::internal("A part has no schema."))?;
        let path = self.folder.join(format!("{:032x}.parquet", fastrand::u128(..)));
        let options = ArrowWriterOptions::new()
            .with_properties(properties(&schema, batches))
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(File::create_new(&path)?, schema.clone(), options)?;
        let (mut writer, factory) = writer.into_serialized_writer()?;
        if !batches.is_empty() {
            write_row_group(writer.next_row_group()?, factory.create_column_writers(0)?, &schema, batches)?;
        }
        // `into_inner` would turn a full disk into plain text.
        writer.finish()?;
        let file = writer.inner().try_clone()?;
        let rows = batches.iter().map(|batch| batch.num_rows() as u64).sum();
        let part = StagedPart {
            path,
            position,
            rows,
            bytes: file.metadata()?.len(),
            checksum: crate::state::checksum(&file)?,
        };
        let flush = std::thread::Builder::new().spawn(move || file.sync_all())?;
        let oldest = {
            let mut state = self.state.lock();
            state.parts.push(part);
            state.flushing.push_back(flush);
            if state.flushing.len() > MOST_FLUSHING { state.flushing.pop_front() } else { None }
        };
        oldest.map_or(Ok(()), wait)
    }
}

/// A column at a time, so that only one column's buffers are in use, and they stay in the cache.
fn write_row_group(
    mut group: SerializedRowGroupWriter<File>,
    writers: Vec<ArrowColumnWriter>,
    schema: &SchemaRef,
    batches: &[RecordBatch],
) -> Result<()> {
    let mut writers = writers.into_iter();
    for (index, field) in schema.fields().iter().enumerate() {
        let (mut leaf_writers, mut repeats) = (Vec::new(), true);
        for batch in batches.iter().filter(|batch| batch.num_rows() > 0) {
            let array = batch.column(index);
            let keyed = array.as_string_opt().filter(|_| repeats).and_then(dictionary);
            repeats = keyed.is_some();
            let leaves =
                compute_leaves(field, &keyed.map_or_else(|| array.clone(), |keyed| Arc::new(keyed)))?;
            leaf_writers.extend(writers.by_ref().take(leaves.len() - leaf_writers.len()));
            leaf_writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
        }
        leaf_writers.into_iter().try_for_each(|writer| writer.close()?.append_to_row_group(&mut group))?;
    }
    group.close()?;
    Ok(())
}

fn wait(flush: JoinHandle<io::Result<()>>) -> Result<()> {
    Ok(flush.join().map_err(|_| Error::internal("Flushing a part failed."))??)
}

impl Sink for PartWriter {
    fn begin(&self, schema: SchemaRef) -> Result<()> {
        let earlier =
            std::mem::replace(&mut *self.state.lock(), State { schema: Some(schema), ..State::default() });
        Ok(earlier.parts.iter().try_for_each(|part| std::fs::remove_file(&part.path))?)
    }

    fn write(&self, position: u64, batches: &[RecordBatch]) -> Result<()> {
        if batches.iter().all(|batch| batch.num_rows() == 0) {
            Ok(())
        } else {
            self.write_part(position, batches)
        }
    }
}

/// Packed differences make whole numbers about as small as a dictionary does, at a fraction of the
/// work, and leave a compressor nothing to find. Text gets a dictionary only where it repeats.
fn properties(schema: &SchemaRef, batches: &[RecordBatch]) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_write_batch_size(4096);
    for (index, field) in schema.fields().iter().enumerate() {
        let path = || ColumnPath::new(vec![field.name().clone()]);
        properties = match field.data_type() {
            DataType::Int32
            | DataType::Int64
            | DataType::Date32
            | DataType::Timestamp(..)
            | DataType::Decimal128(..=18, _) => properties
                .set_column_dictionary_enabled(path(), false)
                .set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED)
                .set_column_compression(path(), Compression::UNCOMPRESSED),
            _ if batches.first().is_some_and(|batch| is_varied(batch.column(index))) => {
                properties.set_column_dictionary_enabled(path(), false)
            }
            _ => properties,
        };
    }
    properties.build()
}

/// Whether nearly all of the first values differ.
fn is_varied(array: &dyn Array) -> bool {
    const LOOKED_AT: usize = 1024;
    let hasher = foldhash::fast::FixedState::default();
    let hash = |bytes: &[u8]| std::hash::BuildHasher::hash_one(&hasher, bytes);
    let mut hashes: Vec<u64> = if let Some(texts) = array.as_string_opt::<i32>() {
        texts.iter().flatten().take(LOOKED_AT).map(|text| hash(text.as_bytes())).collect()
    } else if let Some(floats) = array.as_primitive_opt::<arrow::datatypes::Float64Type>() {
        floats.iter().flatten().take(LOOKED_AT).map(f64::to_bits).collect()
    } else {
        return false;
    };
    let count = hashes.len();
    hashes.sort_unstable();
    hashes.dedup();
    hashes.len() * 50 > count * 49
}
