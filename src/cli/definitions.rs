//! `tarn apply`, `tarn export` and `tarn saved`

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::ActAs;
use super::terminal::{Listing, list, note, say, say_json, usual_permissions};
use crate::access::Kind;
use crate::app::App;
use crate::datasets::count;
use crate::definitions::File;
use crate::error::{Code, Error, Result};
use crate::saved::Shelf;

#[derive(Args)]
pub struct Apply {
    /// TOML files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Listing,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct Export {
    /// Gets a folder for each kind, and a file for each definition
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct SavedWork {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true)]
    kind: Option<Kind>,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Listing,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Subcommand)]
enum Command {
    /// List them, or those that have these words
    List { words: Vec<String> },
    /// Delete one. The tables that it made stay
    Delete {
        name: String,
        /// Even if other saved work reads it
        #[arg(long)]
        force: bool,
    },
    /// Publish a workflow's latest revision, or roll back
    Publish {
        name: String,
        /// The number of the earlier publication to go back to
        #[arg(long, value_name = "NUMBER")]
        back_to: Option<u32>,
    },
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::BadFile, format!("Cannot read {}: {cause}.", path.display()))
}

fn collect(path: &Path, files: &mut Vec<File>) -> Result<()> {
    if !path.is_dir() {
        let bytes = fs::read(path).map_err(|cause| unreadable(path, cause))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(unreadable(path, "it is not in UTF-8"));
        }
        // A line break inside a query is the same whichever system saved the file.
        files.push(File { name: path.display().to_string(), text: text.replace("\r\n", "\n") });
        return Ok(());
    }
    let mut entries = fs::read_dir(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|cause| unreadable(path, cause))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
        if entry.file_type()?.is_dir()
            || entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
        {
            collect(&entry.path(), files)?;
        }
    }
    Ok(())
}

impl Apply {
    pub fn run(self, app: &App) -> Result<()> {
        let mut files = Vec::new();
        self.paths.iter().try_for_each(|path| collect(path, &mut files))?;
        if files.is_empty() {
            return Err(Error::invalid("There is no .toml file there."));
        }
        let applied = app.definitions.apply(&self.act_as.actor(app)?, &files, self.dry_run)?;
        if self.format == Listing::Json {
            return say_json(&applied);
        }
        for it in applied {
            say(&format!(
                "{} {}: {}{}",
                it.kind,
                it.name,
                it.change,
                if self.dry_run { " (dry run)" } else { "" }
            ));
            it.warnings
                .iter()
                .for_each(|warning| note(&format!("warning: {} cannot run yet. {warning}", it.name)));
        }
        Ok(())
    }
}

impl Export {
    pub fn run(self, app: &App) -> Result<()> {
        let files = app.definitions.export(&self.act_as.actor(app)?)?;
        let write = || {
            fs::create_dir_all(&self.folder)?;
            files.iter().try_for_each(|File { name, text }| {
                let path = self.folder.join(name);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(&path, text).and_then(|()| fs::set_permissions(&path, usual_permissions()))
            })
        };
        write().map_err(|cause| {
            Error::invalid(format!("Cannot write to {}: {cause}.", self.folder.display()))
        })?;
        let mut present = Vec::new();
        let _ = collect(&self.folder, &mut present);
        for other in present
            .iter()
            .filter(|other| files.iter().all(|file| self.folder.join(&file.name) != Path::new(&other.name)))
        {
            note(&format!(
                "note: {} is not from this export, and applying the folder would apply it too.",
                other.name
            ));
        }
        say(&format!("Wrote {} to {}.", count(files.len() as u64, "definition"), self.folder.display()));
        Ok(())
    }
}

impl SavedWork {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        match self.command {
            Command::List { words } => list(
                &app.library.search(actor, self.kind, &words.join(" "))?,
                &["kind", "name", "owner", "revision", "published", "updated_at"],
                self.format,
            ),
            Command::Delete { name, force } => {
                let mut found = app.library.search(actor, self.kind, "")?;
                found.retain(|it| it.name.eq_ignore_ascii_case(&name));
                match &found[..] {
                    [only] => app.library.delete(actor, only.id, force),
                    [] => Err(Error::not_found(format!("Saved work called {name}"))),
                    _ => Err(Error::invalid(format!("Several kinds of saved work are called {name}."))
                        .with_hint("Choose one with --kind.")),
                }
            }
            Command::Publish { name, back_to } => {
                let id = app.library.named(actor, &[Kind::Workflow], &name)?.id;
                let earlier = |number| {
                    let found =
                        app.workflows.publications(actor, id)?.into_iter().find(|it| it.number == number);
                    found
                        .map(|it| it.revision)
                        .ok_or_else(|| Error::not_found(format!("Publication {number} of {name}")))
                };
                let revision = back_to
                    .map_or_else(|| app.workflows.get(actor, id, None).map(|it| it.revision), earlier)?;
                let (publication, _) =
                    app.dashboards.publish(actor, id, revision, "", true, &Default::default())?;
                say(&format!("Published {name} as number {}.", publication.number));
                Ok(())
            }
        }
    }
}
