//! `tarn connect` and `tarn connection`

use clap::{Args, Subcommand};
use serde_json::json;

use super::secret::variable;
use super::terminal::{Listing, list, run_job, say, with_progress};
use super::{ActAs, pair};
use crate::app::App;
use crate::connections::{Draft, Health};
use crate::connectors;
use crate::error::{Code, Error, Result};
use crate::progress::Progress;

#[derive(Args)]
pub struct Connect {
    /// A new name, or that of the connection to change
    name: String,
    /// As in postgres. `tarn connection kinds` lists them, with their fields
    #[arg(long)]
    kind: Option<String>,
    /// A field's value, as in host=db.example.org
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
    /// A field's value from an environment variable, so that no list of processes shows it
    #[arg(long, value_name = "FIELD=VARIABLE", value_parser = pair)]
    set_env: Vec<(String, String)>,
    /// Save it without testing it first
    #[arg(long)]
    no_test: bool,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct Connections {
    #[command(subcommand)]
    command: Command,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Listing,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Subcommand)]
enum Command {
    /// List the connections, with their health
    List,
    /// List the kinds of connection, or the fields of one
    Kinds { kind: Option<String> },
    /// Test a connection
    Test { name: String },
    /// List a connection's tables
    Tables { name: String },
    /// List the files of a table in a bucket or a folder
    Files { name: String, table: String },
    /// Say how a table's text files are read, in place of what was said before, and read every row
    Read {
        /// The connection
        name: String,
        /// Its table
        table: String,
        #[command(flatten)]
        reading: Box<super::import::Reading>,
    },
    /// The same as `tarn crawl`
    Crawl { name: String },
    /// Delete a connection, with its secrets
    Delete {
        name: String,
        /// Go ahead although tables come from it
        #[arg(long)]
        force: bool,
    },
}

fn passed(health: Health) -> Result<Health> {
    health.error.clone().map_or(Ok(health), |error| Err(error.into()))
}

impl Connect {
    pub fn run(self, app: &App) -> Result<()> {
        let (actor, progress) = (self.act_as.actor(app)?, Progress::default());
        let before = match app.connections.named(&actor, &self.name) {
            Err(error) if error.code == Code::NotFound => None,
            found => Some(found?),
        };
        let (id, kind, fields) =
            before.map_or((None, None, None), |before| (Some(before.id), Some(before.kind), before.fields));
        let no_kind = || {
            Error::invalid("A new connection needs --kind.").with_hint("`tarn connection kinds` lists them.")
        };
        let mut draft = Draft {
            name: self.name,
            kind: self.kind.or(kind).ok_or_else(no_kind)?,
            fields: fields.unwrap_or_default(),
        };
        draft.fields.extend(self.set);
        for (field, name) in self.set_env {
            draft.fields.insert(field, variable(&name)?);
        }
        let test = || {
            passed(with_progress(&progress, || app.connections.test_draft(&actor, id, &draft, &progress))?)
        };
        let health = (!self.no_test).then(test).transpose()?;
        let saved = app.connections.save(&actor, id, &draft)?;
        let tested = health.map(|health| app.connections.record_health(saved.id, health)).transpose()?;
        say(&format!(
            "Saved the connection {}{}.",
            saved.name,
            if tested.is_some() { ", which works" } else { "" }
        ));
        Ok(())
    }
}

impl Connections {
    pub fn run(self, app: &App) -> Result<()> {
        let (actor, progress) = (&self.act_as.actor(app)?, &std::sync::Arc::new(Progress::default()));
        let id = |name: &str| app.connections.named(actor, name).map(|connection| connection.id);
        match self.command {
            Command::List => {
                let mut all = serde_json::to_value(app.connections.list(actor)?)?
                    .as_array()
                    .cloned()
                    .unwrap_or_default();
                for connection in &mut all {
                    let health = &connection["health"];
                    connection["status"] =
                        json!(health["error"]["message"].as_str().unwrap_or(if health.is_null() {
                            "untested"
                        } else {
                            "works"
                        }));
                }
                list(&all, &["name", "kind", "owner", "status"], self.format)
            }
            Command::Kinds { kind: None } => list(connectors::ALL, &["kind", "title"], self.format),
            Command::Kinds { kind: Some(kind) } => {
                list(connectors::find(&kind)?.fields, &["name", "required", "default", "help"], self.format)
            }
            Command::Test { name } => {
                let health =
                    passed(with_progress(progress, || app.connections.test(actor, id(&name)?, progress))?)?;
                say(&format!("{name} answered in {} ms.", health.elapsed_ms));
                Ok(())
            }
            Command::Tables { name } if app.buckets.is_crawled(id(&name)?)? => {
                with_progress(progress, || app.buckets.schema(actor, id(&name)?, false, progress))?;
                let tables = app.buckets.listing(actor, id(&name)?)?.tables;
                list(&tables, &["name", "format", "location", "files", "rows", "provisional"], self.format)
            }
            Command::Files { name, table } => {
                let mut files = Vec::new();
                loop {
                    let page = app.buckets.files(actor, id(&name)?, &table, files.len(), progress)?;
                    files.extend(page.files);
                    if files.len() as u64 >= page.total {
                        return list(&files, &["key", "bytes", "rows", "problem"], self.format);
                    }
                }
            }
            Command::Read { name, table, reading } => {
                run_job(app, actor, app.buckets.read_job(actor, id(&name)?, &table, reading.options())?)
                    .map(drop)
            }
            Command::Tables { name } => {
                let tables =
                    with_progress(progress, || app.buckets.schema(actor, id(&name)?, true, progress))?.tables;
                let rows = tables.iter().map(|table| json!({"name": table.path.join("."), "is_view": table.is_view, "columns": table.columns}));
                list(&rows.collect::<Vec<_>>(), &["name", "is_view"], self.format)
            }
            Command::Crawl { name } => run_job(app, actor, app.crawler.job(actor, id(&name)?)?).map(drop),
            Command::Delete { name, force } => app.connections.delete(actor, id(&name)?, force),
        }
    }
}
