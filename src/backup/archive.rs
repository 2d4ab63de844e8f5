//! A backup is a ZIP file: `tarn.db`, the parts that it lists, and a manifest with the SHA-256 of each.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Component, Path};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::state::{DATABASE, FORMAT_VERSION, Timestamp, sync_folder};

const MANIFEST: &str = "manifest.json";
const MAX_MANIFEST: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: usize,
    pub version: String,
    pub created_at: Timestamp,
    /// By their path in the data directory.
    pub files: BTreeMap<String, Entry>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub bytes: u64,
    pub sha256: String,
}

/// `unreadable` tells a failure to read from one to write.
fn copy(
    mut from: impl Read,
    to: &mut impl Write,
    progress: &Progress,
    unreadable: impl Fn(io::Error) -> Error,
) -> Result<Entry> {
    let (mut digest, mut buffer, mut bytes) = (Context::new(&SHA256), vec![0; 256 << 10], 0);
    loop {
        let read = from.read(&mut buffer).map_err(&unreadable)?;
        if read == 0 {
            return Ok(Entry { bytes, sha256: hex::encode(digest.finish()) });
        }
        digest.update(&buffer[..read]);
        to.write_all(&buffer[..read])?;
        bytes += read as u64;
        progress.advance(read as u64)?;
    }
}

pub fn write(
    out: &File,
    created_at: Timestamp,
    files: impl Iterator<Item = Result<(String, File)>>,
    progress: &Progress,
) -> Result<()> {
    let mut zip = ZipWriter::new(BufWriter::with_capacity(1 << 20, out));
    let mut manifest = Manifest {
        format: FORMAT_VERSION,
        version: env!("CARGO_PKG_VERSION").into(),
        created_at,
        files: BTreeMap::new(),
    };
    for file in files {
        let (name, file) = file?;
        // Parts are compressed already.
        let method = if name == DATABASE { CompressionMethod::Deflated } else { CompressionMethod::Stored };
        let options =
            SimpleFileOptions::default().compression_method(method).large_file(true).unix_permissions(0o600);
        zip.start_file(&name, options).map_err(io::Error::from)?;
        manifest.files.insert(name, copy(file, &mut zip, progress, Error::from)?);
    }
    zip.start_file(MANIFEST, SimpleFileOptions::default()).map_err(io::Error::from)?;
    zip.write_all(&serde_json::to_vec_pretty(&manifest)?)?;
    zip.finish().map_err(io::Error::from)?.flush()?;
    Ok(out.sync_all()?)
}

pub fn is_backup(path: &Path) -> bool {
    let lists_state = |file| {
        ZipArchive::new(file)
            .is_ok_and(|zip| [MANIFEST, DATABASE].iter().all(|name| zip.index_for_name(name).is_some()))
    };
    path.is_file()
        && File::open(path)
            .is_ok_and(|file| file.metadata().is_ok_and(|it| it.len() == 0) || lists_state(file))
}

fn is_ours(name: &str) -> bool {
    let is_plain = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    is_plain && (name == DATABASE || (name.starts_with("parts/") && name.matches('/').count() == 2))
}

/// Checks every byte, and with a folder also unpacks it there.
pub fn read(path: &Path, into: Option<&Path>, progress: &Progress) -> Result<Manifest> {
    let bad = |cause: &dyn std::fmt::Display| {
        Error::new(Code::BadFile, format!("{} is not a whole backup of Tarn: {cause}.", path.display()))
            .with_hint("Nothing was changed. Copy it again, or use another.")
    };
    let file = File::open(path)
        .map_err(|cause| Error::invalid(format!("Cannot read {}: {cause}.", path.display())))?;
    let mut zip = ZipArchive::new(BufReader::new(file)).map_err(|cause| bad(&cause))?;
    let listed = zip.by_name(MANIFEST).map_err(|_| bad(&"it has no manifest"))?.take(MAX_MANIFEST);
    let manifest: Manifest = serde_json::from_reader(BufReader::new(listed)).map_err(|cause| bad(&cause))?;
    if manifest.format > FORMAT_VERSION {
        let message = format!(
            "This backup is from Tarn {:.20}, in format {}, and this one reads up to {FORMAT_VERSION}.",
            manifest.version, manifest.format
        );
        return Err(
            Error::new(Code::NewerData, message).with_hint("Nothing was changed. Use the newer Tarn.")
        );
    }
    if !manifest.files.contains_key(DATABASE) || !manifest.files.keys().all(|name| is_ours(name)) {
        return Err(bad(&"its manifest lists other files than Tarn's"));
    }
    progress.stage(
        "Verifying",
        manifest.files.values().fold(0, |sum: u64, entry| sum.saturating_add(entry.bytes)),
    );
    for (name, expected) in &manifest.files {
        let packed = zip
            .by_name(name)
            .map_err(|_| bad(&format!("{name} is missing")))?
            .take(expected.bytes.saturating_add(1));
        let unreadable = |cause| bad(&format!("{name} is damaged ({cause})"));
        let found = match into.map(|folder| folder.join(name)) {
            None => copy(packed, &mut io::sink(), progress, unreadable)?,
            Some(path) => {
                let folder = path.parent().unwrap_or(&path);
                fs::create_dir_all(folder)?;
                let mut file = File::create_new(&path)?;
                let found = copy(packed, &mut file, progress, unreadable)?;
                file.sync_all().map_err(Error::from).and_then(|()| sync_folder(folder)).map(|()| found)?
            }
        };
        if found != *expected {
            return Err(bad(&format!("{name} does not match its checksum")));
        }
    }
    Ok(manifest)
}
