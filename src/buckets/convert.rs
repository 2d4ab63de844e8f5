//! Makes one Parquet file of an object that DuckDB is not to read itself. Text goes through the reader of
//! uploads, so it gets the same types and the same checks.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::writer::SerializedFileWriter;

use super::binary;
use super::facts::Facts;
use super::layout::{FileFormat, Place};
use super::lease::{Lease, bad_file};
use super::unite::Member;
use crate::datasets::parts::{PartWriter, StagedPart};
use crate::error::{Code, Error, Result};
use crate::ingest::{self, ReadOptions, SourceFile};
use crate::progress::Progress;

/// Smaller files are read several at once, and report no progress of their own.
pub(super) const SMALL: u64 = 4 << 20;

/// Copies the parts' row groups as they are.
fn join(parts: &[StagedPart], to: &Path) -> Result<()> {
    if let [only] = parts {
        return Ok(fs::rename(&only.path, to)?);
    }
    let mut joined = None;
    for part in parts {
        let file = File::open(&part.path)?;
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file)?;
        let schema = metadata.file_metadata().schema_descr().root_schema_ptr();
        let writer = match &mut joined {
            Some(writer) => writer,
            None => joined.insert(SerializedFileWriter::new(File::create(to)?, schema, Default::default())?),
        };
        for group in metadata.row_groups() {
            let mut copy = writer.next_row_group()?;
            for chunk in group.columns() {
                let (bytes_written, rows_written) = (chunk.compressed_size() as u64, group.num_rows() as u64);
                let (metadata, bloom_filter, column_index, offset_index) = (chunk.clone(), None, None, None);
                copy.append_column(
                    &file,
                    ColumnCloseResult {
                        bytes_written,
                        rows_written,
                        metadata,
                        bloom_filter,
                        column_index,
                        offset_index,
                    },
                )?;
            }
            copy.close()?;
        }
        fs::remove_file(&part.path)?;
    }
    let mut writer = joined.ok_or_else(|| Error::internal("no part was written"))?;
    writer.finish()?;
    Ok(writer.inner().sync_all()?)
}

impl Lease {
    /// Differs wherever the same file could be read differently.
    pub fn recipe(&self, format: FileFormat, options: &ReadOptions) -> String {
        let is_text = matches!(format, FileFormat::Csv | FileFormat::Json | FileFormat::Files);
        let settings = (&self.config.locale, self.config.time_zone.name(), &self.config.import);
        super::digest(&(env!("CARGO_PKG_VERSION"), is_text.then_some((options, settings))))
    }

    fn converted_path(&self, place: &Place, options: &ReadOptions) -> (String, PathBuf) {
        let name = format!("{}.parquet", self.cache_name(&place.object, &self.recipe(place.format, options)));
        (name.clone(), self.scratch.path().join(name))
    }

    /// About how many of a file's bytes it would take no download to read.
    pub fn held(&self, Member { place, facts, options }: &Member) -> u64 {
        let object = &place.object;
        match self.store().is_ok_and(|store| store.is_remote()) {
            true if facts.is_direct => self.cache.held(&self.cache_name(object, ""), object.size),
            true if !self.cache.has(&self.converted_path(place, options).0) => 0,
            _ => object.size,
        }
    }

    /// The converted file, which stays for as long as this lease.
    pub fn converted(&self, place: &Place, options: &ReadOptions) -> Result<PathBuf> {
        let (name, path) = self.converted_path(place, options);
        if !path.exists() && !self.cache.lend(&name, &path) {
            self.convert(place, options)?;
        }
        Ok(path)
    }

    /// Reads every row.
    pub fn convert(&self, place: &Place, options: &ReadOptions) -> Result<Facts> {
        let (key, folder) = (&place.object.key, tempfile::tempdir_in(self.scratch.path())?);
        let (input, output, writer) =
            (folder.path().join("input"), folder.path().join("output"), PartWriter::new(folder.path()));
        self.download(&place.object, &input)?;
        let quiet = Progress::default();
        let as_upload = |options: ReadOptions| {
            let request = ingest::Request {
                files: &[SourceFile { path: input.clone(), name: key.clone() }],
                options: &options,
                existing: &[],
                config: &self.config,
                scratch: folder.path(),
                progress: if place.object.size > SMALL { &self.progress } else { &quiet },
            };
            ingest::read(&request, &writer, &folder.path().join("rejects"))
        };
        let format = self.format_of(place)?;
        let mut facts = match format {
            FileFormat::Orc | FileFormat::Avro => {
                let write =
                    |fine| binary::guarded(key, || self.write_batches(key, &input, format, fine, &writer));
                match write(false) {
                    Err(error) if error.code == Code::BadFile && error.message.contains("imestamp") => {
                        write(true)?
                    }
                    facts => facts?,
                }
            }
            FileFormat::Parquet => as_upload(ReadOptions::default())
                .map(|report| Facts::new(format, Vec::new(), Some(report.rows)))?,
            _ => {
                let report = as_upload(ReadOptions { open_as_text: true, ..options.clone() });
                if report
                    .as_ref()
                    .is_ok_and(|report| ![ingest::Format::Csv, ingest::Format::Json].contains(&report.format))
                {
                    return Err(bad_file(key, "is not text, although its name says so"));
                }
                match Facts::of_text(key, report)? {
                    facts if facts.names().is_none() => return Ok(facts),
                    facts => facts,
                }
            }
        };
        join(&writer.finish()?, &output)?;
        if format == FileFormat::Parquet {
            facts.shape = binary::parquet_facts(
                &ParquetMetaDataReader::new().parse_and_finish(&File::open(&output)?)?,
            )?
            .shape;
        }
        let (name, path) = self.converted_path(place, options);
        self.cache.keep(&name, &output);
        // One that is there may be in use, and has the same rows.
        match fs::hard_link(output, path) {
            Err(cause) if cause.kind() != std::io::ErrorKind::AlreadyExists => Err(cause.into()),
            _ => Ok(facts),
        }
    }

    fn write_batches(
        &self,
        key: &str,
        input: &Path,
        format: FileFormat,
        fine: bool,
        writer: &PartWriter,
    ) -> Result<Facts> {
        let (schema, batches) = binary::open(key, input, format, fine)?;
        if schema.fields().is_empty() {
            return Err(bad_file(key, "has no columns"));
        }
        let kept = binary::kept_schema(&schema);
        let unfit = |error: Error| bad_file(key, format!("holds a value that Tarn cannot keep ({error})"));
        let batches = batches.map(|batch| {
            self.progress.check().and(batch).and_then(|batch| binary::keep(&batch, &kept).map_err(unfit))
        });
        let rows = writer.write_all(kept.clone(), batches)?;
        Ok(binary::facts_of(&schema, format, Some(rows)))
    }
}
