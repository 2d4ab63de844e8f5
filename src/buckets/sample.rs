//! A first look at a file, without downloading it: a footer, a header, or the first rows of text.

use std::io::Read;

use flate2::read::MultiGzDecoder;

use super::binary;
use super::cache::BLOCK;
use super::facts::Facts;
use super::layout::{FileFormat, Place};
use super::lease::{Lease, bad_file};
use crate::connectors::stores::Object;
use crate::error::{Code, Result};
use crate::ingest::{self, ReadOptions, SourceFile};
use crate::progress::Progress;

/// Each is tried if the one before held no whole record.
const SAMPLES: [u64; 3] = [2 * BLOCK, 1 << 20, 16 << 20];

/// The first whole records, with the brackets closed that are then still open.
fn whole_json(mut text: Vec<u8>) -> Vec<u8> {
    let (mut closers, mut in_text, mut escaped) = (Vec::new(), false, false);
    let mut best: Option<(usize, Vec<u8>)> = None;
    for (at, byte) in text.iter().enumerate() {
        match (in_text, byte) {
            (true, _) if escaped => escaped = false,
            (true, b'\\') => escaped = true,
            (_, b'"') => in_text = !in_text,
            (false, b'{') => closers.push(b'}'),
            (false, b'[') => closers.push(b']'),
            (false, b'}' | b']') => {
                closers.pop();
                if closers.last() != Some(&b'}')
                    && best.as_ref().is_none_or(|(_, open)| closers.len() <= open.len())
                {
                    best = Some((at + 1, closers.clone()));
                }
            }
            _ => {}
        }
    }
    if let Some((end, closers)) = best {
        text.truncate(end);
        text.extend(closers.iter().rev());
    }
    text
}

fn whole_lines(mut text: Vec<u8>) -> Vec<u8> {
    if let Some(end) = memchr::memrchr2(b'\n', b'\r', &text) {
        // In UTF-16 a line's end has a second byte.
        text.truncate(end + 1 + usize::from(end % 2 == 0 && text.get(end + 1) == Some(&0)));
    }
    text
}

impl Lease {
    /// Going by the first bytes where the name does not say.
    pub fn format_of(&self, place: &Place) -> Result<FileFormat> {
        if place.format != FileFormat::Files {
            return Ok(place.format);
        }
        Ok(match &self.bytes(&place.object, 0, 4)?[..] {
            b"PAR1" => FileFormat::Parquet,
            [b'O', b'R', b'C', next] if !next.is_ascii_alphabetic() => FileFormat::Orc,
            b"Obj\x01" => FileFormat::Avro,
            _ => FileFormat::Csv,
        })
    }

    pub fn glance(&self, place: &Place) -> Result<Facts> {
        let object = &place.object;
        match self.format_of(place)? {
            FileFormat::Parquet => binary::guarded(&object.key, || binary::parquet_footer(self, object)),
            // Hive writes these for buckets without rows.
            format if object.size == 0 => Ok(Facts::new(format, Vec::new(), Some(0))),
            format @ (FileFormat::Orc | FileFormat::Avro) => {
                binary::guarded(&object.key, || binary::header(self, object, format))
            }
            _ => self.first_rows(object),
        }
    }

    fn first_rows(&self, object: &Object) -> Result<Facts> {
        let mut result = Err(bad_file(&object.key, "has no whole record at its start"));
        for size in SAMPLES {
            let (mut text, is_all) = (self.bytes(object, 0, size)?, size >= object.size);
            if !is_all {
                if text.starts_with(b"\x1f\x8b") {
                    let packed = std::mem::take(&mut text);
                    // It ends in an error, since it is cut off.
                    let _ = MultiGzDecoder::new(&packed[..]).take(4 * size).read_to_end(&mut text);
                }
                let start = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).trim_ascii_start();
                let is_json = start.starts_with(b"{")
                    || (start.starts_with(b"[") && object.key.to_lowercase().contains(".js"));
                text = if is_json { whole_json(text) } else { whole_lines(text) };
            }
            let sample = tempfile::NamedTempFile::new_in(self.scratch.path())?;
            std::fs::write(&sample, text)?;
            let report = ingest::preview(&ingest::Request {
                files: &[SourceFile { path: sample.path().to_owned(), name: object.key.clone() }],
                options: &ReadOptions { open_as_text: true, keep_footer: !is_all, ..ReadOptions::default() },
                existing: &[],
                config: &self.config,
                scratch: self.scratch.path(),
                progress: &Progress::default(),
            });
            let bad_row = report.as_ref().ok().filter(|_| is_all).and_then(|report| report.bad_rows.first());
            let bad_row =
                bad_row.map(|row| bad_file(&format!("{}, line {}:", object.key, row.line), &row.reason));
            result = Facts::of_text(&object.key, report).map(|facts| Facts {
                rows: facts.rows.filter(|_| is_all && bad_row.is_none()),
                is_provisional: true,
                warnings: Vec::new(),
                problem: bad_row.map(|error| error.into_detail()),
                ..facts
            });
            match &result {
                Ok(facts) if facts.names().is_none() && !is_all => {}
                Err(error) if error.code == Code::BadFile && error.line.is_some() && !is_all => {}
                _ => break,
            }
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_that_is_cut_anywhere_after_a_record_is_closed_again() {
        let records = r#"{"a":"}\"]","b":[{"c":1}]},{"a":"x","b":[{"c":2},{"c":3}]},{"a":"y","b":[]}"#;
        for text in [format!("[{records}]"), format!(r#"{{"n":{{}},"data":[{records}]}}"#)] {
            for end in text.find("},{\"a").unwrap() + 1..text.len() {
                let closed = whole_json(text.as_bytes()[..end].to_vec());
                let value: serde_json::Value = serde_json::from_slice(&closed).unwrap();
                assert_eq!(value.get("data").unwrap_or(&value)[0]["a"], "}\"]");
            }
        }
    }
}
