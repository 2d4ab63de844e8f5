//! A folder on the server. It lies below one of `stores.folder_roots`, and no link in it leads Tarn out of
//! it or into the data directory.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use super::{Object, Store, changed};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "folder",
    title: "Folder on the server",
    fields: &[Field::required("path", "Path").help(
        "As the server sees it, as in /mnt/share/exports. It must lie below one of `stores.folder_roots`.",
    )],
    presets: &[],
    tested_on_real_server: true,
    driver: Driver::Store(open),
};

struct Folder {
    /// Without links, like `own_data`.
    path: PathBuf,
    own_data: PathBuf,
}

fn open(settings: &Settings) -> Result<Box<dyn Store>> {
    let (typed, roots) = (Path::new(settings.text("path")), &settings.config.stores.folder_roots);
    if !typed.is_absolute() || typed.components().any(|part| part == Component::ParentDir) {
        return Err(Error::invalid("path must start with / and hold no `..`."));
    }
    let is_allowed = |path: &Path| {
        let below = |root: &PathBuf| {
            path.starts_with(root) || root.canonicalize().is_ok_and(|root| path.starts_with(root))
        };
        roots.iter().filter(|root| !root.as_os_str().is_empty()).any(below)
    };
    let own_data = settings.config.data_dir.canonicalize()?;
    // Outside the roots, the answer does not tell what exists.
    match typed.canonicalize() {
        Ok(path) if is_allowed(&path) && path.starts_with(&own_data) => {
            Err(Error::new(Code::AddressRefused, "Tarn's own data cannot be a source."))
        }
        Ok(path) if is_allowed(&path) => Ok(Box::new(Folder { path, own_data })),
        Err(cause) if is_allowed(typed) => Err(unreadable("The folder", &cause)),
        _ => Err(Error::new(Code::AddressRefused, "That folder is not below one that Tarn may read.")
            .with_hint("An operator can allow it with `stores.folder_roots`.")),
    }
}

fn unreadable(what: &str, cause: &io::Error) -> Error {
    let code =
        if cause.kind() == ErrorKind::PermissionDenied { Code::RemoteDenied } else { Code::RemoteFailed };
    Error::new(code, format!("{what} cannot be read: {cause}."))
}

fn version(file: &Metadata) -> String {
    format!("{}-{}.{}-{}.{}", file.ino(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())
}

impl Folder {
    fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.path) && !real.starts_with(&self.own_data)
    }

    /// `above` ends with the real folder that `folder` names.
    fn walk(
        &self,
        folder: &str,
        above: &mut Vec<PathBuf>,
        start: &str,
        found: &mut Vec<Object>,
        wait: Wait,
    ) -> Result<()> {
        wait.check()?;
        let failed = |cause: io::Error| unreadable(format!("The folder {folder}").trim_end(), &cause);
        let entries = match fs::read_dir(above.last().unwrap_or(&self.path)) {
            Err(cause) if !folder.is_empty() && cause.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries.map_err(failed)?,
        };
        for entry in entries {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let key = format!("{folder}{name}");
            // Snapshots and the like are large, often closed to Tarn, and hold no table.
            let is_noise = name == "lost+found" || (name.starts_with('.') && name != ".hoodie");
            if is_noise || !(key.starts_with(start) || start.starts_with(&format!("{key}/"))) {
                continue;
            }
            let is_link = entry.file_type().map_err(failed)?.is_symlink();
            let real = if is_link { entry.path().canonicalize().ok() } else { Some(entry.path()) };
            let Some(real) = real.filter(|real| self.holds(real)) else {
                // Listed, so that a table which would hold it fails and is not just shorter.
                found.extend(is_link.then(|| Object { key, size: 1, version: String::new() }));
                continue;
            };
            match fs::symlink_metadata(&real) {
                Ok(file) if file.is_dir() && !above.contains(&real) => {
                    above.push(real);
                    self.walk(&format!("{key}/"), above, start, found, wait)?;
                    above.pop();
                }
                Ok(file) if file.is_file() && key.starts_with(start) => {
                    found.push(Object { key, size: file.len(), version: version(&file) });
                }
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(unreadable(&key, &cause)),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Store for Folder {
    fn ping(&self, _: Wait) -> Result<()> {
        fs::read_dir(&self.path).map(drop).map_err(|cause| unreadable("The folder", &cause))
    }

    fn folder_name(&self) -> Option<&str> {
        self.path.file_name()?.to_str()
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn list(&self, start: &str, wait: Wait) -> Result<Vec<Object>> {
        if self.path.canonicalize().map_err(|cause| unreadable("The folder", &cause))? != self.path {
            return Err(Error::new(Code::AddressRefused, "The folder has been replaced by a link."));
        }
        let mut found = Vec::new();
        self.walk("", &mut vec![self.path.clone()], start, &mut found, wait).map(|()| found)
    }

    fn read(&self, object: &Object, pieces: Vec<(u64, &mut [u8])>, wait: Wait) -> Result<()> {
        wait.check()?;
        let refuse = |why: &str| Err(Error::new(Code::BadFile, format!("{} {why}.", object.key)));
        let failed = |cause: io::Error| match cause.kind() {
            ErrorKind::NotFound | ErrorKind::UnexpectedEof => changed(object),
            _ => unreadable(&object.key, &cause),
        };
        if object.version.is_empty() {
            return refuse("is a link that leads nowhere, or out of the source's folder");
        }
        let real = match self.path.join(&object.key).canonicalize() {
            Err(_) if object.key.contains('\u{fffd}') => return refuse("has a name that is not UTF-8"),
            real => real.map_err(failed)?,
        };
        // A pipe that has taken its place would block.
        let flags = rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::NOFOLLOW;
        let file =
            File::options().read(true).custom_flags(flags.bits() as i32).open(&real).map_err(failed)?;
        pieces
            .into_iter()
            .try_for_each(|(offset, buffer)| file.read_exact_at(buffer, offset))
            .map_err(failed)?;
        // After reading, so that a write in between shows.
        let is_same = self.holds(&real) && version(&file.metadata().map_err(failed)?) == object.version;
        if is_same { Ok(()) } else { Err(changed(object)) }
    }
}
