//! Holds a pass's records on disk until its clean end. Per key the last word wins: a line that a later one
//! supersedes is blanked. Memory grows by 24 bytes a record.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use foldhash::quality::{FixedState, RandomState};

use super::flatten::Flattener;
use crate::connectors::apps::{Json, Seen, Sink};
use crate::error::{Code, Error, Result};

/// A record, or with no length a deletion. Sorted, each key's entries are together and in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    key: u64,
    more_key: u32,
    offset: u64,
    length: u32,
}

pub struct Spool<'a> {
    pub flattener: Flattener<'a>,
    key_paths: &'a [String],
    file: BufWriter<File>,
    size: u64,
    rows: u64,
    entries: Vec<Entry>,
    last: Option<Entry>,
    deletions: Vec<String>,
    hashers: [RandomState; 2],
    digest: u64,
    /// Hears of every hundredth record, and returns whether that is enough.
    watcher: &'a mut dyn FnMut(u64) -> bool,
    has_enough: bool,
}

pub struct Spooled {
    pub rows: u64,
    pub deleted: Vec<String>,
    /// Equal for the same records: in any order if they have keys.
    pub digest: u64,
}

fn print(line: &[u8]) -> u64 {
    FixedState::default().hash_one(line)
}

impl<'a> Spool<'a> {
    pub fn new(
        path: &Path,
        flattener: Flattener<'a>,
        key_paths: &'a [String],
        watcher: &'a mut dyn FnMut(u64) -> bool,
    ) -> Result<Self> {
        let file = BufWriter::with_capacity(
            1 << 18,
            File::options().read(true).write(true).create(true).truncate(true).open(path)?,
        );
        let (size, rows, entries, last, deletions, hashers, digest, has_enough) = Default::default();
        Ok(Self {
            flattener,
            key_paths,
            file,
            size,
            rows,
            entries,
            last,
            deletions,
            hashers,
            digest,
            watcher,
            has_enough,
        })
    }

    fn entry(&self, key: &[String], length: u32) -> Entry {
        let [key, more_key] = [0, 1].map(|at| self.hashers[at].hash_one(key));
        Entry { key, more_key: more_key as u32, offset: self.size, length }
    }

    /// Returns the line that it blanks.
    fn blank(&self, entry: &Entry) -> Result<Vec<u8>> {
        let mut line = vec![0; entry.length as usize];
        self.file.get_ref().read_exact_at(&mut line, entry.offset)?;
        self.file.get_ref().write_all_at(&vec![b' '; line.len() - 1], entry.offset)?;
        Ok(line)
    }

    /// `absent` are columns that no line has, and that are to be there all the same.
    pub fn finish(&mut self, absent: &[&str]) -> Result<Spooled> {
        self.file.flush()?;
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_unstable();
        let (mut gone, mut last) =
            (foldhash::HashSet::default(), self.last.filter(|_| self.key_paths.is_empty()));
        for of_key in entries.chunk_by(|a, b| (a.key, a.more_key) == (b.key, b.more_key)) {
            let Some((latest, earlier)) = of_key.split_last() else { continue };
            for superseded in earlier.iter().filter(|entry| entry.length > 0) {
                (self.digest, self.rows) =
                    (self.digest.wrapping_sub(print(&self.blank(superseded)?)), self.rows - 1);
            }
            if latest.length == 0 {
                gone.insert((latest.key, latest.more_key));
            } else if last.is_none_or(|last| last.offset < latest.offset) {
                last = Some(*latest);
            }
        }
        if let Some(last) = last.filter(|_| !absent.is_empty()) {
            let line = self.blank(&last)?;
            let nulls: Vec<_> = absent.iter().map(|name| format!("\"{name}\":null")).collect();
            self.file.write_all(&line[..line.len() - 2])?;
            writeln!(self.file, "{}{}}}", if line.len() > 3 { "," } else { "" }, nulls.join(","))?;
            self.file.flush()?;
        }
        let mut deleted = std::mem::take(&mut self.deletions);
        deleted.retain(|key| {
            let entry = self.entry(&[format!("{key}\n")], 0);
            gone.remove(&(entry.key, entry.more_key))
        });
        Ok(Spooled { rows: self.rows, deleted, digest: self.digest })
    }
}

impl Sink for Spool<'_> {
    fn record(&mut self, record: Json) -> Result<Seen> {
        self.flattener.record(record)?;
        let Flattener { line, key, cursor, .. } = &self.flattener;
        if let Some(part) = key.iter().position(String::is_empty) {
            return Err(Error::new(
                Code::BadKey,
                format!("Record {} has no {}, which is its key.", self.rows + 1, self.key_paths[part]),
            ));
        }
        let length = u32::try_from(line.len())
            .map_err(|_| Error::new(Code::LimitExceeded, "A record is larger than 4 GiB."))?;
        let entry = self.entry(key, length);
        self.file.write_all(line)?;
        if key.is_empty() {
            self.digest = print(&self.digest.to_le_bytes());
        } else {
            self.entries.push(entry);
        }
        self.digest = self.digest.wrapping_add(print(line));
        (self.size, self.rows, self.last) = (self.size + u64::from(length), self.rows + 1, Some(entry));
        if self.rows.is_multiple_of(100) {
            self.has_enough = (self.watcher)(self.rows);
        }
        Ok(Seen { key: entry.key, cursor: *cursor })
    }

    fn deleted(&mut self, key: &str) {
        self.entries.push(self.entry(&[format!("{key}\n")], 0));
        self.deletions.push(key.into());
    }

    fn label(&mut self, path: &str, label: &str) {
        self.flattener.label(path, label);
    }

    fn declare(&mut self, field: &str) -> Result<()> {
        self.flattener.declare(field)
    }

    fn keep_names_of(&mut self, fields: &[String]) {
        self.flattener.keep_names_of(fields);
    }

    fn follow(&mut self, field: &str) {
        self.flattener.follow(field);
    }

    fn restart(&mut self) -> Result<()> {
        self.file.rewind()?;
        self.file.get_ref().set_len(0)?;
        self.flattener.restart();
        (self.size, self.rows, self.entries, self.last, self.deletions, self.digest) = Default::default();
        Ok(())
    }

    fn has_enough(&self) -> bool {
        self.has_enough
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::connectors::apps::Stream;

    #[test]
    fn the_last_word_on_each_key_wins() {
        let (folder, stream) = (tempfile::tempdir().unwrap(), Stream::full("s", ""));
        let path = folder.path().join("records");
        for seed in 0..200 {
            let (mut rng, mut model, mut watcher) =
                (fastrand::Rng::with_seed(seed), BTreeMap::new(), |_| false);
            let flattener = Flattener::new(&stream, BTreeMap::new(), &[], 10).unwrap();
            let mut spool = Spool::new(&path, flattener, &stream.key, &mut watcher).unwrap();
            for step in 0..rng.u32(..40) {
                let id = rng.u8(..8);
                match rng.u8(..20) {
                    0 => spool.restart().map(|()| model.clear()).unwrap(),
                    1..6 => {
                        spool.deleted(&id.to_string());
                        model.insert(id, None);
                    }
                    _ => {
                        let record = format!(r#"{{"id":{id},"v":{step}}}"#);
                        spool.record(Json::parse(&record).unwrap()).unwrap();
                        model.insert(id, Some(record));
                    }
                }
            }
            let mut done = spool.finish(&["x"]).unwrap();
            let text = std::fs::read_to_string(&path).unwrap();
            let mut lines: Vec<_> =
                text.split_whitespace().map(|line| line.replace(",\"x\":null", "")).collect();
            lines.sort();
            done.deleted.sort();
            let gone: Vec<_> =
                model.iter().filter(|(_, record)| record.is_none()).map(|(id, _)| id.to_string()).collect();
            assert_eq!(
                (done.rows as usize, done.deleted, text.contains("\"x\"")),
                (lines.len(), gone, !lines.is_empty())
            );
            assert_eq!(lines, model.into_values().flatten().collect::<Vec<_>>(), "seed {seed}");
        }
    }
}
