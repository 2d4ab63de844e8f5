//! `tarn import`

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::terminal::{note, run_job, say_json, with_progress};
use super::{ActAs, pair};
use crate::app::App;
use crate::datasets::{Import, Mode, TableName, suggest_name};
use crate::error::{Code, Error, Result};
use crate::ingest::{self, ColumnOptions, ColumnType, DateOrder, DecimalMark, ReadOptions, SourceFile};
use crate::progress::Progress;
use crate::state::Staging;

#[derive(Args)]
pub struct ImportFiles {
    /// CSV, TSV, XLSX, JSON, NDJSON or Parquet, gzipped or not; - reads standard input
    #[arg(required_unless_present = "connection", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The table, as in sales.orders. Without it, each file becomes a table named after the file
    #[arg(long)]
    name: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// The columns that a merge or a --cursor matches on [default: those of the last merge]
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    key: Vec<String>,
    /// Why, for the table's history
    #[arg(long)]
    note: Option<String>,
    /// Print what would be imported as JSON, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Let an append or merge add columns, which are empty in the stored rows
    #[arg(long)]
    allow_added: bool,
    /// Let an append or merge lack columns, which are empty in the new rows
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    act_as: ActAs,
    #[command(flatten)]
    from: super::fetch::FromConnection,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the file")]
pub struct Reading {
    /// The workbook's sheet
    #[arg(long)]
    sheet: Option<String>,
    /// The row that holds the headers, from 1
    #[arg(long, value_name = "N")]
    header_row: Option<u64>,
    /// The file has no header row
    #[arg(long, conflicts_with = "header_row")]
    no_header: bool,
    /// One character, or "tab"
    #[arg(long)]
    delimiter: Option<String>,
    /// As in windows-1252
    #[arg(long)]
    encoding: Option<String>,
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<ingest::Format>,
    /// day-first or month-first, for the file or as COLUMN=ORDER
    #[arg(long, value_name = "ORDER", value_parser = scoped::<DateOrder>)]
    date_order: Vec<(Option<String>, DateOrder)>,
    /// point or comma, for the file or as COLUMN=MARK
    #[arg(long, value_name = "MARK", value_parser = scoped::<DecimalMark>)]
    decimal_mark: Vec<(Option<String>, DecimalMark)>,
    /// text, integer, decimal, date, boolean, location, category, currency, percent or id
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = typed)]
    types: Vec<(String, ColumnType)>,
    /// Let the values that do not fit this column's type become NULL
    #[arg(long, value_name = "COLUMN")]
    accept_loss: Vec<String>,
    /// Store a column under another name
    #[arg(long, value_name = "FROM=TO", value_parser = pair)]
    rename: Vec<(String, String)>,
    /// Leave a column out
    #[arg(long, value_name = "COLUMN")]
    skip: Vec<String>,
    /// Leave out rows that cannot be read, and save them to a file
    #[arg(long)]
    skip_bad_rows: bool,
    /// Keep last rows that look like a total or a remark
    #[arg(long)]
    keep_footer: bool,
}

fn scoped<T: ValueEnum>(text: &str) -> Result<(Option<String>, T), String> {
    let (column, value) =
        text.rsplit_once('=').map_or((None, text), |(column, value)| (Some(column.to_owned()), value));
    let value = T::from_str(&value.replace('_', "-"), true).map_err(|_| {
        let names: Vec<_> = T::value_variants()
            .iter()
            .filter_map(T::to_possible_value)
            .map(|v| v.get_name().to_owned())
            .collect();
        format!("expected one of {}", names.join(", "))
    })?;
    Ok((column, value))
}

fn typed(text: &str) -> Result<(String, ColumnType), String> {
    scoped(text).and_then(|(column, kind)| Ok((column.ok_or("expected COLUMN=TYPE")?, kind)))
}

impl Reading {
    pub fn options(self) -> ReadOptions {
        let mut options = ReadOptions {
            format: self.input_format,
            delimiter: self
                .delimiter
                .map(|text| if text == "tab" || text == "\\t" { "\t".into() } else { text }),
            encoding: self.encoding,
            sheet: self.sheet,
            header_row: if self.no_header { Some(0) } else { self.header_row },
            skip_bad_rows: self.skip_bad_rows,
            keep_footer: self.keep_footer,
            ..ReadOptions::default()
        };
        let mut set = |name: &str, change: &dyn Fn(&mut ColumnOptions)| {
            change(options.columns.entry(ingest::snake_case(name)).or_default());
        };
        self.types.iter().for_each(|(name, kind)| set(name, &|column| column.kind = Some(*kind)));
        self.accept_loss.iter().for_each(|name| set(name, &|column| column.accept_loss = true));
        self.rename.iter().for_each(|(name, to)| set(name, &|column| column.rename = Some(to.clone())));
        self.skip.iter().for_each(|name| set(name, &|column| column.skip = true));
        for (name, order) in self.date_order {
            match name {
                Some(name) => set(&name, &|column| column.date_order = Some(order)),
                None => options.date_order = Some(order),
            }
        }
        for (name, mark) in self.decimal_mark {
            match name {
                Some(name) => set(&name, &|column| column.decimal_mark = Some(mark)),
                None => options.decimal_mark = Some(mark),
            }
        }
        options
    }
}

impl ImportFiles {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = self.act_as.actor(app)?;
        if self.files.is_empty() {
            return self.from.import(app, &actor, self.name, self.key);
        }
        let staging = app.state.dir.staging()?;
        let files = self
            .files
            .iter()
            .enumerate()
            .map(|(at, path)| source(app, path, &staging, at))
            .collect::<Result<Vec<_>>>()?;
        let tables = match self.name {
            Some(name) => vec![(name, files)],
            None => files.into_iter().map(|file| (suggest_name(&file.name), vec![file])).collect(),
        };
        let mut names = std::collections::HashSet::new();
        if let Some((name, _)) = tables.iter().find(|(name, _)| !names.insert(name)) {
            return Err(Error::invalid(format!("Two of the files would both become the table {name}."))
                .with_hint("Give --name to make one table of them, or import them one at a time."));
        }
        let options = self.reading.options();
        for (name, files) in tables {
            let job = Import {
                mode: self.mode,
                key: self.key.clone(),
                options: options.clone(),
                note: self.note.clone(),
                allow_added: self.allow_added,
                allow_missing: self.allow_missing,
                ..Import::new(files, TableName::parse(&name)?)
            };
            if self.dry_run {
                let progress = Progress::default();
                say_json(&with_progress(&progress, || app.datasets.preview(&actor, &job, &progress))?)?;
                continue;
            }
            let run = run_job(app, &actor, job)?;
            if run.outcome.is_some_and(|outcome| outcome.rejected_rows > 0) {
                note(&format!("note: The skipped rows are in {}.", app.state.dir.rejects(run.id).display()));
            }
        }
        Ok(())
    }
}

/// A pipe is saved first, since a file may have to be read twice.
fn source(app: &App, path: &Path, staging: &Staging, at: usize) -> Result<SourceFile> {
    let unreadable = |cause| Error::new(Code::BadFile, format!("Cannot read {}: {cause}.", path.display()));
    let is_stdin = path == Path::new("-");
    let name = if is_stdin {
        "stdin".into()
    } else {
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    };
    let input: Box<dyn Read> = match is_stdin {
        true => Box::new(std::io::stdin()),
        false => match std::fs::File::open(path).map_err(unreadable)? {
            file if file.metadata()?.is_file() => return Ok(SourceFile { path: path.to_owned(), name }),
            file if file.metadata()?.is_dir() => {
                return Err(unreadable(std::io::ErrorKind::IsADirectory.into()));
            }
            pipe => Box::new(pipe),
        },
    };
    let saved = staging.path().join(at.to_string());
    // One byte past the limit is enough for the reader to refuse it.
    let mut input = input.take(app.config.import.max_file_size.as_u64().saturating_add(1));
    std::io::copy(&mut input, &mut std::fs::File::create(&saved)?)?;
    Ok(SourceFile { path: saved, name })
}
