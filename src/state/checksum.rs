//! Parquet notices a damaged footer, but not a flipped bit among its numbers. A stored part therefore has
//! the CRC-32 of its bytes in its name, and is checked before a process first reads it.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::error::{Code, Error, Result};

const MOST_REMEMBERED: usize = 1 << 18;

/// A file by its inode, its checksum and the time of its last change.
type Seen = (u64, u32, i64, i64);

static SOUND: LazyLock<Mutex<HashSet<Seen>>> = LazyLock::new(Mutex::default);

pub fn checksum(file: &File) -> std::io::Result<u32> {
    let (mut crc, mut buffer, mut offset) = (flate2::Crc::new(), vec![0; 128 << 10], 0);
    loop {
        match file.read_at(&mut buffer, offset)? {
            0 => return Ok(crc.sum()),
            read => {
                crc.update(&buffer[..read]);
                offset += read as u64;
            }
        }
    }
}

pub fn part_name(checksum: u32) -> String {
    format!("{}-{checksum:08x}.parquet", super::random_id())
}

/// None for a file that is not a stored part, or is one from format 1.
fn recorded(path: &Path) -> Option<u32> {
    let (_, digits) = path.file_name()?.to_str()?.strip_suffix(".parquet")?.split_once('-')?;
    u32::from_str_radix(digits, 16).ok()
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::DamagedData,
        format!("The stored file {} cannot be read: {cause}", path.file_name().unwrap_or_default().display()),
    )
    .with_hint(
        "Restore an earlier version of the table, or replace it. `tarn doctor` says which table it is.",
    )
}

pub fn open_part(path: &Path) -> Result<File> {
    let file = File::open(path).map_err(|cause| damaged(path, cause))?;
    let Some(expected) = recorded(path) else { return Ok(file) };
    let identity = file.metadata().map(|it| (it.ino(), expected, it.ctime(), it.ctime_nsec()))?;
    if !SOUND.lock().contains(&identity) {
        if checksum(&file).map_err(|cause| damaged(path, cause))? != expected {
            return Err(damaged(path, "its bytes have changed since it was written."));
        }
        let mut sound = SOUND.lock();
        if sound.len() >= MOST_REMEMBERED {
            sound.clear();
        }
        sound.insert(identity);
    }
    Ok(file)
}
