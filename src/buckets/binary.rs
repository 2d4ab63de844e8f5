//! Parquet footers, and ORC and Avro as Arrow batches in types that Parquet holds.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, MapArray, RecordBatch, StructArray, UInt32Array, make_array,
};
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DataType, Field as ArrowField, Fields, Schema, SchemaRef};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow59::array::Array as _;
use orc_rust::{ArrowReaderBuilder, TimestampPrecision};
use parking_lot::Mutex;
use parquet::basic::{ConvertedType, Encoding, LogicalType, Type as Physical};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::cache::BLOCK;
use super::facts::{Facts, Field};
use super::layout::FileFormat;
use super::lease::{Lease, bad_file};
use crate::connectors::stores::{Object, Type};
use crate::error::{Error, Result};
use crate::ingest::{storable, unique_names};

const LARGEST_FOOTER: u64 = 256 << 20;

pub(super) type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// Libraries can panic on a damaged file, and that is the file's fault.
pub(super) fn guarded<T>(key: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(bad_file(key, "is damaged and cannot be read")))
}

fn unreadable(key: &str, format: FileFormat, cause: impl std::fmt::Display) -> Error {
    let title = match format {
        FileFormat::Orc => "ORC",
        FileFormat::Avro => "Avro",
        _ => "Parquet",
    };
    bad_file(key, format!("cannot be read as {title}: {:.300}", cause.to_string().trim_end_matches('.')))
}

pub(super) fn parquet_footer(lease: &Lease, object: &Object) -> Result<Facts> {
    let damaged = |cause: &dyn std::fmt::Display| unreadable(&object.key, FileFormat::Parquet, cause);
    let tail = lease.bytes(object, object.size.saturating_sub(BLOCK / 2), BLOCK)?;
    let length = match tail.last_chunk::<8>() {
        Some([a, b, c, d, b'P', b'A', b'R', b'1']) => u64::from(u32::from_le_bytes([*a, *b, *c, *d])),
        Some([.., b'P', b'A', b'R', b'E']) => return Err(damaged(&"it is encrypted")),
        _ => return Err(damaged(&"it is cut off, or something else")),
    };
    if length + 12 > object.size || length > LARGEST_FOOTER {
        return Err(damaged(&"its footer has an impossible length"));
    }
    let footer = match tail.len().checked_sub(length as usize + 8) {
        Some(start) => tail[start..tail.len() - 8].to_vec(),
        None => lease.bytes(object, object.size - 8 - length, length)?,
    };
    let metadata = ParquetMetaDataReader::decode_metadata(&footer).map_err(|cause| damaged(&cause))?;
    parquet_facts(&metadata).map_err(|cause| damaged(&cause))
}

/// With the types that DuckDB gives its columns.
pub(super) fn parquet_facts(metadata: &ParquetMetaData) -> Result<Facts> {
    let descriptor = metadata.file_metadata().schema_descr();
    let schema = parquet::arrow::parquet_to_arrow_schema(descriptor, None)?;
    let columns = schema.fields().iter().zip(descriptor.root_schema().get_fields()).map(|(field, root)| {
        let (about, is_single) =
            (root.get_basic_info(), root.is_primitive() && !field.data_type().is_nested());
        let kind = match (about.logical_type_ref(), about.converted_type()) {
            _ if !is_single => None,
            (Some(LogicalType::Uuid), _) => Some("UUID"),
            (_, ConvertedType::JSON) => Some("JSON"),
            (_, ConvertedType::ENUM) => Some("VARCHAR"),
            _ => (root.get_physical_type() == Physical::INT96).then_some("TIMESTAMP"),
        };
        (field.name().clone(), kind.map_or_else(|| Type::of(field.data_type()), Type::plain))
    });
    // DuckDB would round the first to doubles, and refuse the second.
    let is_too_wide = descriptor.columns().iter().any(|leaf| leaf.type_precision() > 38);
    let is_split = metadata.row_groups().iter().flat_map(|group| group.columns()).any(|chunk| {
        ![Physical::FLOAT, Physical::DOUBLE].contains(&chunk.column_type())
            && chunk.encodings().any(|encoding| encoding == Encoding::BYTE_STREAM_SPLIT)
    });
    let rows = metadata
        .row_groups()
        .iter()
        .fold(0, |rows: u64, group| rows.saturating_add(group.num_rows().max(0) as u64));
    let facts = Facts::new(FileFormat::Parquet, Field::all(columns.collect()), Some(rows));
    Ok(Facts { is_direct: !is_too_wide && !is_split, is_provisional: is_too_wide || is_split, ..facts })
}

/// An object for libraries that read by themselves. They would turn a failed request into a damaged file.
#[derive(Clone, Copy)]
struct Ranged<'a> {
    lease: &'a Lease,
    object: &'a Object,
    at: u64,
    failure: &'a Mutex<Option<Error>>,
}

impl Read for Ranged<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = (out.len() as u64).min(self.object.size.saturating_sub(self.at)) as usize;
        let read = self.lease.read(self.object, self.at, &mut out[..length]);
        read.map_err(|error| io::Error::other(self.failure.lock().insert(error).clone()))?;
        self.at += length as u64;
        Ok(length)
    }
}

impl orc_rust::reader::ChunkReader for Ranged<'_> {
    type T = Self;

    fn len(&self) -> u64 {
        self.object.size
    }

    fn get_read(&self, at: u64) -> io::Result<Self> {
        Ok(Self { at, ..*self })
    }

    fn get_bytes(&self, at: u64, length: u64) -> io::Result<bytes::Bytes> {
        let mut bytes = vec![0; length.min(self.object.size) as usize];
        self.get_read(at)?.read_exact(&mut bytes).map(|()| bytes.into())
    }
}

/// The columns of an ORC or Avro file.
pub(super) fn header(lease: &Lease, object: &Object, format: FileFormat) -> Result<Facts> {
    let (key, failure) = (&object.key, Mutex::default());
    let input = Ranged { lease, object, at: 0, failure: &failure };
    let opened = match format {
        FileFormat::Orc => {
            orc(key, input, TimestampPrecision::Microsecond).map(|(schema, rows, _)| (schema, Some(rows)))
        }
        _ => avro(key, input).map(|(schema, _)| (schema, None)),
    };
    let (schema, rows) = opened.map_err(|error| failure.lock().take().unwrap_or(error))?;
    let has_times =
        schema.flattened_fields().iter().any(|field| matches!(field.data_type(), DataType::Timestamp(..)));
    Ok(Facts { is_provisional: format == FileFormat::Orc && has_times, ..facts_of(&schema, format, rows) })
}

pub(super) fn facts_of(schema: &Schema, format: FileFormat, rows: Option<u64>) -> Facts {
    let column = |field: &Arc<ArrowField>| match field.data_type() {
        DataType::Null => (field.name().clone(), Type::Null),
        other => (field.name().clone(), Type::of(&kept_type(other))),
    };
    Facts::new(format, Field::all(schema.fields().iter().map(column).collect()), rows)
}

/// `fine` keeps ORC's nanoseconds, at the price of years outside 1677 to 2262.
pub(super) fn open<'a>(
    key: &'a str,
    path: &Path,
    format: FileFormat,
    fine: bool,
) -> Result<(SchemaRef, Batches<'a>)> {
    let precision = if fine { TimestampPrecision::Nanosecond } else { TimestampPrecision::Microsecond };
    match format {
        FileFormat::Orc => {
            orc(key, File::open(path)?, precision).map(|(schema, _, batches)| (schema, batches))
        }
        _ => avro(key, File::open(path)?),
    }
}

fn avro<'a>(key: &'a str, input: impl Read + 'a) -> Result<(SchemaRef, Batches<'a>)> {
    let damaged = move |cause| unreadable(key, FileFormat::Avro, cause);
    let input = BufReader::with_capacity(BLOCK as usize, input);
    let reader =
        arrow_avro::reader::ReaderBuilder::new().with_batch_size(8192).build(input).map_err(damaged)?;
    Ok((reader.schema(), Box::new(reader.map(move |batch| batch.map_err(damaged)))))
}

fn orc<'a>(
    key: &'a str,
    input: impl orc_rust::reader::ChunkReader + 'a,
    precision: TimestampPrecision,
) -> Result<(SchemaRef, u64, Batches<'a>)> {
    let damaged = move |cause: &dyn std::fmt::Display| unreadable(key, FileFormat::Orc, cause);
    let builder = ArrowReaderBuilder::try_new(input)
        .map_err(|cause| damaged(&cause))?
        .with_timestamp_precision(precision);
    let fields = builder.schema().fields.clone();
    let (schema, rows) =
        (Arc::new(arrow59::datatypes::Schema::new(fields)), builder.file_metadata().number_of_rows());
    let empty = bridge(arrow59::array::RecordBatch::new_empty(schema)).map_err(|cause| damaged(&cause))?;
    let batches = builder
        .build()
        .map(move |batch| bridge(batch.map_err(|cause| damaged(&cause))?).map_err(|cause| damaged(&cause)));
    Ok((empty.schema(), rows, Box::new(batches)))
}

/// orc-rust is on another release of Arrow.
fn bridge(batch: arrow59::array::RecordBatch) -> Result<RecordBatch> {
    let (array, schema) = arrow59::ffi::to_ffi(&arrow59::array::StructArray::from(batch).into_data())
        .map_err(Error::internal)?;
    // SAFETY: both releases define these as the structs of Arrow's C interface.
    let data = unsafe {
        let array = std::mem::transmute::<arrow59::ffi::FFI_ArrowArray, FFI_ArrowArray>(array);
        from_ffi(array, &std::mem::transmute::<arrow59::ffi::FFI_ArrowSchema, FFI_ArrowSchema>(schema))?
    };
    Ok(StructArray::from(data).into())
}

/// Parquet has no unions, so one becomes a struct with a member for each choice.
fn without_unions(array: &ArrayRef) -> Result<ArrayRef> {
    let field = |old: &ArrowField, array: &ArrayRef| {
        ArrowField::new(old.name(), array.data_type().clone(), old.is_nullable())
    };
    Ok(match array.data_type() {
        DataType::Union(choices, _) => {
            let (union, mut fields, mut members) = (array.as_union(), Vec::new(), Vec::new());
            for (id, choice) in choices.iter().filter(|(_, choice)| *choice.data_type() != DataType::Null) {
                let rows: UInt32Array = (0..union.len())
                    .map(|row| (union.type_id(row) == id).then(|| union.value_offset(row) as u32))
                    .collect();
                let member = take(&without_unions(union.child(id))?, &rows, None)?;
                let name = choice.name().replace("_union_", "choice_");
                fields.push(ArrowField::new(name, member.data_type().clone(), true));
                members.push(member);
            }
            Arc::new(StructArray::try_new(fields.into(), members, union.logical_nulls())?)
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let members =
                array.as_struct().columns().iter().map(without_unions).collect::<Result<Vec<_>>>()?;
            let fields: Fields = fields
                .iter()
                .zip(&members)
                .map(|(old, member)| {
                    field(old, member).with_nullable(old.is_nullable() || member.null_count() > 0)
                })
                .collect();
            Arc::new(StructArray::try_new(fields, members, array.nulls().cloned())?)
        }
        DataType::List(item) => {
            let (list, items) = (array.as_list::<i32>(), without_unions(array.as_list::<i32>().values())?);
            Arc::new(ListArray::try_new(
                field(item, &items).with_nullable(true).into(),
                list.offsets().clone(),
                items,
                list.nulls().cloned(),
            )?)
        }
        DataType::Map(entry, sorted) => {
            let (map, entries) =
                (array.as_map(), without_unions(&make_array(array.as_map().entries().to_data()))?);
            let (entry, offsets) = (field(entry, &entries).into(), map.offsets().clone());
            Arc::new(MapArray::try_new(
                entry,
                offsets,
                entries.as_struct().clone(),
                map.nulls().cloned(),
                *sorted,
            )?)
        }
        _ => array.clone(),
    })
}

fn kept_type(kind: &DataType) -> DataType {
    let plain = without_unions(&arrow::array::new_empty_array(kind));
    storable(plain.as_ref().map_or(kind, |array| array.data_type()))
}

/// What the rows of a file with this schema are written as.
pub(super) fn kept_schema(schema: &Schema) -> SchemaRef {
    let names = unique_names(schema.fields().iter().map(|field| field.name().as_str()));
    let fields = names
        .into_iter()
        .zip(schema.fields())
        .map(|(name, field)| ArrowField::new(name, kept_type(field.data_type()), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

pub(super) fn keep(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let columns = batch.columns().iter().zip(schema.fields());
    let columns = columns
        .map(|(array, field)| Ok(cast_with_options(&without_unions(array)?, field.data_type(), &strict)?));
    Ok(RecordBatch::try_new(schema.clone(), columns.collect::<Result<_>>()?)?)
}
