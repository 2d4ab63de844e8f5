//! `tarn backup`, `tarn restore` and `tarn doctor`

use std::path::PathBuf;

use clap::Args;

use super::terminal::{Listing, note, run_job, say, say_json, with_progress};
use crate::actor::Actor;
use crate::app::App;
use crate::backup::{self, Backup};
use crate::config::Config;
use crate::datasets::count;
use crate::doctor::{self, Status};
use crate::error::{Code, Error, Result};
use crate::progress::Progress;

#[derive(Args)]
pub struct BackUp {
    /// [default: a new file in backup.folder]
    file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Restore {
    file: PathBuf,
    /// Move the data that is there aside
    #[arg(long)]
    overwrite: bool,
    /// Only check the file
    #[arg(long, conflicts_with = "overwrite")]
    verify: bool,
}

#[derive(Args)]
pub struct Doctor {
    #[arg(long, value_enum, default_value_t)]
    format: Listing,
}

impl BackUp {
    pub fn run(self, app: &App) -> Result<()> {
        if let Some(path) = self.file.as_ref().filter(|path| path.exists() && !backup::is_backup(path)) {
            return Err(Error::invalid(format!(
                "{} exists, and is not a backup that this one could replace.",
                path.display()
            ))
            .with_hint("Name a new file."));
        }
        run_job(app, &Actor::Operator, Backup(self.file)).map(drop)
    }
}

impl Restore {
    pub fn run(self, config: Config) -> Result<()> {
        let progress = Progress::default();
        if self.verify {
            let manifest = with_progress(&progress, || backup::verify(&self.file, &progress))?;
            say(&format!(
                "The backup of {} is whole: {}.",
                manifest.created_at,
                count(manifest.files.len() as u64, "file")
            ));
            return Ok(());
        }
        let restored = with_progress(&progress, || {
            backup::restore(&self.file, &config.data_dir, self.overwrite, &progress)
        })?;
        say(&format!(
            "Restored the backup of {} into {}.",
            restored.manifest.created_at,
            config.data_dir.display()
        ));
        restored.replaced.iter().for_each(|aside| {
            note(&format!(
                "note: The data that was there is in {}. Delete that when you no longer need it.",
                aside.display()
            ))
        });
        if restored.paused_schedules > 0 {
            note(&format!(
                "note: Paused {}. `tarn schedule resume` starts them again.",
                count(restored.paused_schedules as u64, "schedule")
            ));
        }
        let app = App::open(config)?;
        if let Err(error) = app.vault.check() {
            note(&format!(
                "warning: A backup does not hold the key. {error} {}",
                error.hint.as_deref().unwrap_or_default()
            ));
        }
        app.close();
        match restored.missing_files {
            0 => Ok(()),
            missing => Err(Error::new(
                Code::DamagedData,
                format!(
                    "The backup lacks {} that could not be read when it was made.",
                    count(missing as u64, "file")
                ),
            )
            .with_hint("All else is restored. `tarn doctor` says which tables and versions need them.")),
        }
    }
}

impl Doctor {
    pub fn run(self, config: Config) -> Result<()> {
        let findings = doctor::examine(config);
        match self.format {
            Listing::Json => say_json(&findings)?,
            Listing::Table => {
                for finding in &findings {
                    say(&format!(
                        "{:8} {:9} {}",
                        serde_json::json!(finding.status).as_str().unwrap_or_default(),
                        finding.check,
                        finding.message
                    ));
                    finding.fix.iter().for_each(|fix| say(&format!("{:18} Fix: {fix}", "")));
                }
            }
        }
        match findings.iter().filter(|finding| finding.status == Status::Problem).count() {
            0 => Ok(()),
            problems => {
                Err(Error::new(Code::DamagedData, format!("Found {}.", count(problems as u64, "problem"))))
            }
        }
    }
}
