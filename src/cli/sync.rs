//! `tarn sync` and `tarn stream`

use clap::{Args, Subcommand};
use serde_json::json;

use super::ActAs;
use super::terminal::{Listing, list, note, say, with_progress};
use crate::access::Level;
use crate::app::App;
use crate::error::Result;
use crate::progress::Progress;
use crate::sync::Choice;

#[derive(Args)]
pub struct SyncApp {
    /// The connection. A stream lands in the table NAME.STREAM
    name: String,
    /// Only this one, and not those that are chosen. `issues` means every `issues:…`
    #[arg(long = "stream", value_name = "STREAM")]
    streams: Vec<String>,
    /// Forget the marks first, so that everything is read and replaces the rows
    #[arg(long)]
    start_over: bool,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct Streams {
    #[command(subcommand)]
    command: Command,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Listing,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Subcommand)]
enum Command {
    /// List an app's streams, each with its mode, mark and last result
    List {
        name: String,
        /// Ask the app again which streams it has
        #[arg(long)]
        discover: bool,
    },
    /// Sync these streams from now on, and no others
    Choose {
        name: String,
        #[arg(required = true)]
        streams: Vec<String>,
    },
    /// List a stream's columns
    Columns { name: String, stream: String },
    /// Never store these columns of a stream. With none, all are stored again
    LeaveOut { name: String, stream: String, columns: Vec<String> },
}

impl SyncApp {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let id = app.connections.named(actor, &self.name)?.id;
        if self.start_over && !app.syncs.streams(actor, id)?.is_empty() {
            app.syncs.start_over(actor, id, &self.streams)?;
        }
        let ticket = app.jobs.submit(actor, app.syncs.job(actor, id, self.streams)?)?;
        let (run, progress) = (ticket.id, ticket.progress.clone());
        let outcome = with_progress(&progress, || ticket.wait());
        // Also after a failure, since the other streams have landed.
        app.jobs.run(actor, run)?.log.iter().for_each(|line| note(line));
        outcome.map(|outcome| say(&outcome.summary))
    }
}

impl Streams {
    pub fn run(self, app: &App) -> Result<()> {
        let (actor, progress) = (&self.act_as.actor(app)?, &Progress::default());
        let (Command::List { name, .. }
        | Command::Choose { name, .. }
        | Command::Columns { name, .. }
        | Command::LeaveOut { name, .. }) = &self.command;
        let connection = app.connections.named(actor, name)?;
        let (id, mut streams) = (connection.id, app.syncs.streams(actor, connection.id)?);
        let is_asked = matches!(self.command, Command::List { discover: true, .. } | Command::Choose { .. });
        if is_asked || (streams.is_empty() && connection.access == Level::Own) {
            streams = with_progress(progress, || app.syncs.discover(actor, id, progress))?;
        }
        let streams = match self.command {
            Command::List { .. } => streams,
            Command::Choose { streams, .. } => {
                let choices: Vec<_> = streams
                    .into_iter()
                    .map(|stream| Choice { stream, chosen: Some(true), left_out: None })
                    .collect();
                app.syncs.choose(actor, id, &choices, true)?
            }
            Command::Columns { stream, .. } => {
                let columns = with_progress(progress, || app.syncs.columns(actor, id, &stream, progress))?;
                return list(&columns, &["name", "label", "is_key", "left_out"], self.format);
            }
            Command::LeaveOut { stream, columns, .. } => {
                let columns = columns
                    .iter()
                    .flat_map(|names| names.split(','))
                    .filter(|name| !name.is_empty())
                    .map(str::to_owned);
                app.syncs.choose(
                    actor,
                    id,
                    &[Choice { stream, chosen: None, left_out: Some(columns.collect()) }],
                    false,
                )?
            }
        };
        let rows = streams.iter().map(|stream| {
            let mut row = json!(stream);
            row["last_result"] =
                json!(stream.result.as_ref().map(|result| match (&result.error, result.summary.as_str()) {
                    (Some(error), _) => json!(error.message),
                    (None, "") => json!(result.status),
                    (None, summary) => json!(summary),
                }));
            row
        });
        list(
            &rows.collect::<Vec<_>>(),
            &["name", "chosen", "mode", "dataset", "rows", "mark", "left_out", "last_result"],
            self.format,
        )
    }
}
