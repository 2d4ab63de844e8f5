//! `tarn query`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::ActAs;
use super::terminal::{note, usual_permissions, with_progress};
use crate::actor::Actor;
use crate::app::App;
use crate::datasets::count;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::query::Query;
use crate::query::output::{Extent, Format, Output};

#[derive(Clone, Copy, ValueEnum)]
pub enum Printed {
    Table,
    Csv,
    Json,
    /// CSV without the apostrophe that keeps text like =A1 from being a spreadsheet formula
    RawCsv,
}

impl From<Printed> for Format {
    fn from(printed: Printed) -> Self {
        match printed {
            Printed::Table => Self::Table,
            Printed::Csv => Self::Csv,
            Printed::Json => Self::Json,
            Printed::RawCsv => Self::RawCsv,
        }
    }
}

#[derive(Args)]
pub struct RunQuery {
    /// The statement, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// Run it on this connection, in the database's own dialect
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
    #[command(flatten)]
    to: Destination,
    #[command(flatten)]
    act_as: ActAs,
}

/// Where a result goes.
#[derive(Args)]
pub struct Destination {
    /// [default: table]
    #[arg(long)]
    format: Option<Printed>,
    /// Write to a .csv, .xlsx, .parquet or .json file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl RunQuery {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = self.act_as.actor(app)?;
        let sql = match self.sql.as_str() {
            "-" => io::read_to_string(io::stdin())
                .map_err(|cause| Error::invalid(format!("Cannot read the SQL: {cause}.")))?,
            _ => self.sql,
        };
        let sql = sql.trim_start_matches('\u{feff}');
        let connection = self.connection.as_deref();
        self.to.send(|format, progress, out| {
            app.queries.run(&actor, &Query { connection, ..Query::all(sql, format) }, progress, out)
        })
    }
}

impl Destination {
    pub fn is_chosen(&self) -> bool {
        self.format.is_some() || self.output.is_some()
    }

    pub fn send(self, write: impl FnOnce(Format, &Arc<Progress>, Output) -> Result<Extent>) -> Result<()> {
        let chosen = self.format.map(Format::from);
        let Some(path) = self.output else {
            return to_stdout(|progress, out| write(chosen.unwrap_or(Format::Table), progress, out));
        };
        let format = match (Format::from_extension(&path), chosen) {
            (Some(Format::Csv), Some(Format::RawCsv)) => Format::RawCsv,
            (Some(format), _) | (None, Some(format)) => format,
            (None, None) => {
                return Err(Error::invalid("The output's name must end in .csv, .xlsx, .parquet or .json."));
            }
        };
        save(&path, |progress, out| write(format, progress, out)).map_err(|error| match error.code {
            crate::error::Code::Internal => error.context(path.display()),
            _ => error,
        })
    }
}

/// Notes a closed pipe, as after `| head`, which ends the output without being a failure.
struct Stdout(bool);

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).inspect_err(|error| self.0 = error.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

pub fn print(app: &App, actor: &Actor, query: &Query) -> Result<()> {
    to_stdout(|progress, out| app.queries.run(actor, query, progress, out))
}

fn to_stdout(write: impl FnOnce(&Arc<Progress>, Output) -> Result<Extent>) -> Result<()> {
    let (progress, mut out) = (running(), Stdout(false));
    let run = || write(&progress, &mut out);
    // A bar would be drawn into the rows.
    let result = if io::stdout().is_terminal() { run() } else { with_progress(&progress, run) };
    progress.notes().iter().for_each(|line| note(&format!("note: {line}")));
    if out.0 { Ok(()) } else { result.and_then(|_| Ok(out.flush()?)) }
}

/// The file appears only when it is whole.
fn save(path: &Path, write: impl FnOnce(&Arc<Progress>, Output) -> Result<Extent>) -> Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (progress, staged) = (running(), tempfile::Builder::new().prefix(".tarn-").tempfile_in(folder)?);
    let mut out = BufWriter::new(staged.as_file());
    let extent = with_progress(&progress, || write(&progress, &mut out))?;
    out.into_inner().map_err(|error| error.into_error())?.sync_all()?;
    staged
        .as_file()
        .set_permissions(path.metadata().map_or_else(|_| usual_permissions(), |old| old.permissions()))?;
    staged.persist(path).map_err(|failure| failure.error)?;
    progress.notes().iter().for_each(|line| note(&format!("note: {line}")));
    note(&format!("Wrote {} to {}.", count(extent.total_rows.unwrap_or_default(), "row"), path.display()));
    Ok(())
}

fn running() -> Arc<Progress> {
    let progress = Arc::new(Progress::default());
    progress.stage("Running", 0);
    progress
}
