//! What commands show: results, progress, notes and errors.

use std::fs::Permissions;
use std::io::{IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use indicatif::{ProgressBar, ProgressStyle};
use rustix::fs::Mode;
use serde::Serialize;
use serde_json::Value;

use crate::actor::Actor;
use crate::app::App;
use crate::error::{Error, Result};
use crate::jobs::{Job, Run};
use crate::progress::Progress;
use crate::query::output::{self, Format, printable};

const REDRAW: Duration = Duration::from_millis(150);

static USERS_MASK: OnceLock<Mode> = OnceLock::new();

pub fn keep_files_private() {
    USERS_MASK.get_or_init(|| rustix::process::umask(Mode::from_raw_mode(0o077)));
}

/// The mode that the user's shell would give a new file.
pub fn usual_permissions() -> Permissions {
    Permissions::from_mode(0o666 & !USERS_MASK.get().map_or(0o077, |mask| mask.bits()))
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Listing {
    #[default]
    Table,
    Json,
}

fn safe(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// A closed pipe is its reader's choice, so neither of these fails.
pub fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", safe(text));
}

pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", safe(text));
}

pub fn report(error: &Error) {
    // An error in a file names its line in the message; only one in SQL has a column too.
    let place = error.line.zip(error.column).map(|(line, column)| format!("line {line}, column {column}: "));
    note(&format!("error: {}{error}", place.unwrap_or_default()));
    error.hint.iter().for_each(|hint| note(&format!("hint: {hint}")));
}

pub fn say_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// Everything as JSON, or the named fields as a table.
pub fn list(items: &[impl Serialize], fields: &[&str], listing: Listing) -> Result<()> {
    if listing == Listing::Json {
        return say_json(&items);
    }
    let items = items.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
    let columns = fields.iter().map(|field| {
        let cells = items.iter().map(|item| match &item[field] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
            other => other.to_string(),
        });
        (field, Arc::new(StringArray::from_iter_values(cells)) as ArrayRef)
    });
    output::write_batches(
        Format::Table,
        [Ok(RecordBatch::try_from_iter(columns)?)],
        &std::env::temp_dir(),
        &mut std::io::stdout(),
    )
}

/// Draws a bar while `work` runs, on a terminal only, and only once it has taken a moment.
pub fn with_progress<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (done, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let bar = ProgressBar::new(1000);
            while finished.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                let (stage, share) = progress.snapshot();
                let template = if share.is_some() {
                    "{msg} {bar:30} {percent}% {elapsed}"
                } else {
                    "{msg} {spinner} {elapsed}"
                };
                bar.set_style(
                    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
                );
                bar.set_message(if stage.is_empty() { "Waiting".into() } else { printable(&stage) });
                bar.set_position((share.unwrap_or(0.0) * 1000.0) as u64);
                bar.tick();
            }
            bar.finish_and_clear();
        });
        let _done = done;
        work()
    })
}

/// Runs a job to its end, and prints its log, which may also explain a failure.
pub fn finish_job(app: &App, actor: &Actor, job: impl Job) -> Result<Run> {
    let ticket = app.jobs.submit(actor, job)?;
    let (id, progress) = (ticket.id, ticket.progress.clone());
    let outcome = with_progress(&progress, || ticket.wait());
    let run = app.jobs.run(actor, id);
    run.iter().flat_map(|run| &run.log).for_each(|line| note(&format!("note: {line}")));
    outcome.and(run)
}

/// Prints its outcome too.
pub fn run_job(app: &App, actor: &Actor, job: impl Job) -> Result<Run> {
    let run = finish_job(app, actor, job)?;
    run.outcome.iter().for_each(|outcome| say(&outcome.summary));
    Ok(run)
}
