//! The data directory's layout, and the file locks that keep processes apart.
//! The system frees a killed process's locks at once, so "locked" means "in use".

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ring::digest::{SHA256, digest};

use super::random_id;
use crate::error::Result;
use crate::progress::Progress;

const FOLDERS: [&str; 6] = ["parts", "hot", "staging", "uploads", "rejects", "locks"];

#[derive(Clone, Debug)]
pub struct DataDir(Arc<Path>);

/// Held until it is dropped.
#[derive(Debug)]
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

/// A locked folder for work in progress. It is removed when dropped, or swept after a crash.
#[derive(Debug)]
pub struct Staging {
    path: PathBuf,
    _lock: Lock,
}

impl DataDir {
    pub fn create(root: &Path) -> Result<Self> {
        for folder in FOLDERS {
            DirBuilder::new().recursive(true).mode(0o700).create(root.join(folder))?;
        }
        if fs::metadata(root)?.permissions().mode() & 0o077 != 0 {
            fs::set_permissions(root, Permissions::from_mode(0o700))?;
        }
        Ok(Self(root.canonicalize()?.into()))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn parts(&self) -> PathBuf {
        self.0.join("parts")
    }

    pub fn hot(&self) -> PathBuf {
        self.0.join("hot")
    }

    pub fn uploads(&self) -> PathBuf {
        self.0.join("uploads")
    }

    pub fn rejects(&self, run: i64) -> PathBuf {
        self.0.join(format!("rejects/{run}.csv"))
    }

    pub fn lock(&self, name: &str) -> Result<Lock> {
        let file = self.lock_file(name)?;
        file.lock()?;
        Ok(Lock(file))
    }

    /// Can be cancelled.
    pub fn wait_for_lock(&self, name: &str, progress: &Progress) -> Result<Lock> {
        loop {
            match self.try_lock(name)? {
                Some(lock) => return Ok(lock),
                None => {
                    progress.check().map(|()| std::thread::sleep(std::time::Duration::from_millis(20)))?
                }
            }
        }
    }

    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        try_lock(self.lock_file(name)?)
    }

    /// Hashed, since a name can hold any text.
    fn lock_file(&self, name: &str) -> Result<File> {
        let name = hex::encode(&digest(&SHA256, name.as_bytes()).as_ref()[..12]);
        Ok(File::options().create(true).append(true).open(self.0.join("locks").join(name))?)
    }

    pub fn staging(&self) -> Result<Staging> {
        // Keeps the sweep from seeing the folder before it is locked.
        let _no_sweep = self.lock("staging")?;
        let path = self.0.join("staging").join(random_id());
        fs::create_dir(&path)?;
        let folder = File::open(&path)?;
        folder.lock()?;
        Ok(Staging { path, _lock: Lock(folder) })
    }

    /// Whether a live process holds this staging folder.
    pub fn is_staging(&self, id: &str) -> Result<bool> {
        match File::open(self.0.join("staging").join(id)) {
            // Shared, so that two processes that both ask do not take each other for the owner.
            Ok(folder) => Ok(matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Removes what killed processes left.
    pub fn sweep_staging(&self) -> Result<()> {
        let listing = {
            let _no_new_folder = self.lock("staging")?;
            fs::read_dir(self.0.join("staging"))?.collect::<Result<Vec<_>, _>>()?
        };
        for entry in listing {
            if !self.is_staging(&entry.file_name().to_string_lossy())? {
                // Another process may be sweeping it too.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(())
    }
}

fn try_lock(file: File) -> Result<Option<Lock>> {
    match file.try_lock() {
        Ok(()) => Ok(Some(Lock(file))),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// Makes the creation or renaming of files in a folder survive a power cut.
pub fn sync_folder(path: &Path) -> Result<()> {
    Ok(File::open(path)?.sync_all()?)
}

impl Staging {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn id(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
