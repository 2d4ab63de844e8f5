//! Bytes of remote objects and converted files, on disk under one budget and shared between processes. A
//! name stands for one version of one object. Any file here can go at any time, and a block counts only if
//! its checksum holds, so a crash or a full disk costs a download and never a wrong byte.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use crate::error::Result;

pub const BLOCK: u64 = 32 << 10;
/// An object is kept in sparse files of this much, so that one which exceeds the budget can go in part.
const SEGMENT: u64 = 16 << 20;
/// A segment starts with a checksum for each block, which is zero for a missing one.
const HEADER: u64 = 4 << 10;

pub type Fetch<'a> = &'a dyn Fn(Vec<(u64, &mut [u8])>) -> Result<()>;

pub struct Cache {
    folder: PathBuf,
    budget: u64,
    /// What this process may still add before it has to make room.
    room: AtomicU64,
}

fn checksum(block: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(block);
    crc.sum().max(1).to_le_bytes()
}

/// Cuts a range at each multiple of `step`.
fn cut(range: Range<u64>, step: u64) -> impl Iterator<Item = Range<u64>> {
    (range.start / step..range.end.div_ceil(step))
        .map(move |at| (at * step).max(range.start)..((at + 1) * step).min(range.end))
}

fn touch(file: &File) {
    let age = file.metadata().and_then(|file| file.modified()).map(|at| at.elapsed().unwrap_or_default());
    if age.is_ok_and(|age| age > Duration::from_secs(60)) {
        let _ = file.set_modified(SystemTime::now());
    }
}

struct Segment {
    file: File,
    sums: [[u8; 4]; (SEGMENT / BLOCK) as usize],
}

impl Segment {
    fn open(path: &Path) -> io::Result<Self> {
        let mut segment = Self { file: File::open(path)?, sums: [[0; 4]; _] };
        segment.file.read_exact_at(segment.sums.as_flattened_mut(), 0)?;
        touch(&segment.file);
        Ok(segment)
    }

    fn sum(&self, offset: u64) -> [u8; 4] {
        self.sums[(offset % SEGMENT / BLOCK) as usize]
    }

    /// `out` is whole blocks.
    fn blocks(&self, offset: u64, out: &mut [u8]) -> bool {
        self.file.read_exact_at(out, HEADER + offset % SEGMENT).is_ok()
            && (offset..)
                .step_by(BLOCK as usize)
                .zip(out.chunks(BLOCK as usize))
                .all(|(at, block)| self.sum(at) == checksum(block))
    }

    /// Whole blocks go straight into `out`, and only the ends through a copy.
    fn load(&self, size: u64, mut at: u64, mut out: &mut [u8]) -> bool {
        let end = at + out.len() as u64;
        let whole_end = if end == size { size } else { end / BLOCK * BLOCK };
        while at < end {
            let start = at / BLOCK * BLOCK;
            let is_whole = at == start && whole_end > at;
            let length = if is_whole { whole_end - at } else { (start + BLOCK).min(end) - at };
            let (piece, rest) = out.split_at_mut(length as usize);
            if is_whole {
                if !self.blocks(at, piece) {
                    return false;
                }
            } else {
                let mut block = vec![0; BLOCK.min(size - start) as usize];
                if !self.blocks(start, &mut block) {
                    return false;
                }
                piece.copy_from_slice(&block[(at - start) as usize..][..piece.len()]);
            }
            (at, out) = (at + length, rest);
        }
        true
    }
}

impl Cache {
    pub fn new(folder: PathBuf, budget: u64) -> Self {
        Self { folder, budget, room: AtomicU64::new(0) }
    }

    fn segment(&self, name: &str, offset: u64) -> PathBuf {
        self.folder.join(format!("{name}.{}", offset / SEGMENT))
    }

    /// Fills `out` from `offset` in an object of `size` bytes. All that is missing is fetched in one call.
    pub fn read(&self, name: &str, size: u64, offset: u64, out: &mut [u8], fetch: Fetch) -> Result<()> {
        let within = |range: &Range<u64>| (range.start - offset) as usize..(range.end - offset) as usize;
        let mut missing = Vec::new();
        for range in cut(offset..offset + out.len() as u64, SEGMENT) {
            let Ok(segment) = Segment::open(&self.segment(name, range.start)) else {
                missing.push(range);
                continue;
            };
            let is_held = |block: &Range<u64>| segment.sum(block.start) != [0; 4];
            let blocks: Vec<_> = cut(range, BLOCK).collect();
            for run in blocks.chunk_by(|a, b| is_held(a) == is_held(b)) {
                let range = run[0].start..run[run.len() - 1].end;
                if !(is_held(&run[0]) && segment.load(size, range.start, &mut out[within(&range)])) {
                    missing.push(range);
                }
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let widen = |range: &Range<u64>| {
            let start = range.start / BLOCK * BLOCK;
            (start, vec![0; (range.end.next_multiple_of(BLOCK).min(size) - start) as usize])
        };
        let mut fetched: Vec<_> = missing.iter().map(widen).collect();
        fetch(fetched.iter_mut().map(|(start, bytes)| (*start, &mut bytes[..])).collect())?;
        for (range, (start, bytes)) in missing.iter().zip(&fetched) {
            out[within(range)]
                .copy_from_slice(&bytes[(range.start - start) as usize..(range.end - start) as usize]);
            let _ = self.store(name, *start, bytes);
        }
        Ok(())
    }

    fn store(&self, name: &str, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.make_room(HEADER + (bytes.len() as u64).next_multiple_of(HEADER))?;
        let file =
            File::options().write(true).create(true).truncate(false).open(self.segment(name, offset))?;
        file.write_all_at(bytes, HEADER + offset % SEGMENT)?;
        let sums: Vec<_> = bytes.chunks(BLOCK as usize).flat_map(checksum).collect();
        file.write_all_at(&sums, offset % SEGMENT / BLOCK * 4)
    }

    /// About how many bytes of an object are here.
    pub fn held(&self, name: &str, size: u64) -> u64 {
        let files = cut(0..size, SEGMENT).filter_map(|range| self.segment(name, range.start).metadata().ok());
        files.map(|file| file.blocks() * 512).sum()
    }

    pub fn has(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    /// Gives a converted file a second name, under which it outlasts its eviction. False if there is none.
    pub fn lend(&self, name: &str, to: &Path) -> bool {
        let lent = fs::hard_link(self.folder.join(name), to).and_then(|()| File::open(to));
        lent.inspect(touch).is_ok()
    }

    /// Keeps a converted file that is already flushed.
    pub fn keep(&self, name: &str, from: &Path) {
        let room = from.metadata().and_then(|file| self.make_room(file.blocks() * 512));
        let _ = room.and_then(|()| fs::hard_link(from, self.folder.join(name)));
    }

    /// Removes the least recently used files, and more of them than needed so that the next writes need not.
    fn make_room(&self, bytes: u64) -> io::Result<()> {
        if self.room.try_update(Relaxed, Relaxed, |room| room.checked_sub(bytes)).is_ok() {
            return Ok(());
        }
        let spare = self.budget / 16;
        let allowed = (self.budget - spare).checked_sub(bytes).ok_or(io::ErrorKind::FileTooLarge)?;
        fs::create_dir_all(&self.folder)?;
        let describe = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.blocks() * 512, entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let mut used: u64 = files.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in files {
            if used <= allowed {
                break;
            }
            let _ = fs::remove_file(path);
            used -= bytes;
        }
        self.room.store(spare, Relaxed);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn used(folder: &Path) -> u64 {
        folder.read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().blocks() * 512).sum()
    }

    #[test]
    fn any_range_is_right_whatever_is_kept_lost_or_damaged() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut object = vec![0; (SEGMENT + 20 * BLOCK + 5) as usize];
        random.fill(&mut object);
        let (size, fetched) = (object.len() as u64, Cell::new(0));
        let fetch = |pieces: Vec<(u64, &mut [u8])>| {
            for (offset, buffer) in pieces {
                buffer.copy_from_slice(&object[offset as usize..][..buffer.len()]);
                fetched.set(fetched.get() + buffer.len());
            }
            Ok(())
        };
        for budget in [0, 16 * BLOCK, 1 << 30] {
            let folder = tempfile::tempdir().unwrap();
            let cache = Cache::new(folder.path().to_owned(), budget);
            for round in 0..200 {
                let start = random.u64(SEGMENT - 20 * BLOCK..size);
                let start = if random.bool() { start } else { start / BLOCK * BLOCK };
                let expected = &object[start as usize..(start + random.u64(1..6 * BLOCK)).min(size) as usize];
                let read = || {
                    let mut out = vec![0; expected.len()];
                    cache.read("x", size, start, &mut out, &fetch).unwrap();
                    assert!(out == expected);
                    fetched.take()
                };
                read();
                assert!(used(folder.path()) <= budget);
                if budget == 1 << 30 {
                    assert_eq!(read(), 0);
                    if round % 10 == 0 {
                        let file = File::options().write(true).open(cache.segment("x", start)).unwrap();
                        file.write_all_at(&[!expected[0]], HEADER + start % SEGMENT).unwrap();
                        assert!(read() > 0);
                    }
                }
            }
        }
    }
}
