//! The command line. Commands work on the data directory itself, whether or not the server is running.
//! Results go to stdout; progress, notes and errors go to stderr.

mod assistant;
mod audit;
mod backup;
mod connect;
mod definitions;
mod fetch;
mod grant;
mod import;
mod log;
mod query;
mod run;
mod runs;
mod schedule;
mod secret;
mod serve;
mod stores;
mod sync;
mod table;
mod terminal;
mod user;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::actor::Actor;
use crate::app::App;
use crate::config::{Config, Sources};
use crate::datasets::Cleanup;
use crate::error::{Error, Result};

/// Tarn: upload, catalog and query your data, from one executable.
#[derive(Parser)]
#[command(name = "tarn", version)]
struct Cli {
    #[command(flatten)]
    settings: Settings,
    /// Without one, Tarn serves.
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
struct Settings {
    /// The data directory [default: tarn-data]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<String>,
    /// A settings file like config.example.toml
    #[arg(long, global = true, value_name = "FILE", env = "TARN_CONFIG")]
    config: Option<PathBuf>,
    /// Override one setting, as in query.timeout=30s
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = pair)]
    setting: Vec<(String, String)>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the UI and the API
    Serve(serve::Serve),
    /// Import files, or a database's table or query, as a table or as its next version
    Import(Box<import::ImportFiles>),
    /// Add or change a connection to a database, a bucket, a folder or a table catalog
    Connect(connect::Connect),
    /// List, test, crawl and delete connections
    Connection(connect::Connections),
    /// Find a connection's tables, put them in the catalog, and report what has changed
    Crawl(stores::Crawl),
    /// Choose the catalog folder for the tables of a bucket, a folder or a table catalog
    Mount(stores::Mount),
    /// Bring an app's streams into tables
    Sync(sync::SyncApp),
    /// List an app's streams and their columns, and choose among them
    Stream(sync::Streams),
    /// Put a database's table in the catalog, and leave its rows where they are
    Link(fetch::Link),
    /// Read an imported table again, or a linked table's columns
    Refresh(fetch::Refresh),
    /// Refresh, crawl or run at set times
    Schedule(schedule::Schedules),
    /// List notices of failures, recoveries and changed columns
    Notices(user::Listed),
    /// Run one read-only SQL statement, and print every row
    Query(query::RunQuery),
    /// Create or update flows, workflows, metrics, dashboards and agents from TOML files
    Apply(definitions::Apply),
    /// Write them all as TOML files
    Export(definitions::Export),
    /// List, publish and delete them
    Saved(definitions::SavedWork),
    /// Run a flow or a workflow
    Run(run::Run),
    /// Query shared metrics
    Metric(run::Metric),
    /// Add, test and delete language models
    #[command(subcommand)]
    Model(assistant::ModelCommand),
    /// Have a model write SQL for a question, and print it without running it
    Ask(assistant::Ask),
    /// Have a model draft a table's missing descriptions
    Describe(assistant::Describe),
    /// Put a question to an agent
    Chat(assistant::Chat),
    /// Find, describe, restore and delete tables
    Table(table::Table),
    /// List and cancel runs
    Runs(runs::Runs),
    /// Add, change and disable users
    #[command(subcommand)]
    User(user::UserCommand),
    /// Create groups and choose their members
    #[command(subcommand)]
    Group(user::GroupCommand),
    /// Create, list and revoke API tokens
    #[command(subcommand)]
    Token(user::TokenCommand),
    /// Share tables, folders and connections
    Grant(grant::Grants),
    /// Store and delete secrets
    Secret(secret::Secrets),
    /// Check or rotate the key that seals secrets
    #[command(subcommand)]
    Key(secret::KeyCommand),
    /// Search the audit log
    Audit(audit::AuditLog),
    /// Write all data to one file, without the key. The server may be running
    Backup(backup::BackUp),
    /// Verify a backup, and put it in the data directory
    Restore(backup::Restore),
    /// Check the settings, the key, the state, every stored file and the free space
    Doctor(backup::Doctor),
    /// Apply retention, remove unused files and compact small parts now
    Cleanup,
    /// Print the script that lets a shell complete these commands
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct ActAs {
    /// Act with this user's rights, and not as the operator
    #[arg(long = "as", value_name = "USER", global = true)]
    user: Option<String>,
}

impl ActAs {
    fn actor(&self, app: &App) -> Result<Actor> {
        self.user.as_ref().map_or(Ok(Actor::Operator), |name| app.access.act_as(&Actor::Operator, name))
    }
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    terminal::keep_files_private();
    // Each part of each table in a query is an open file.
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: getrlimit(Resource::Nofile).maximum, ..getrlimit(Resource::Nofile) },
    );

    let thread = std::thread::Builder::new()
        .name("command".into())
        .stack_size(crate::engine::STACK_SIZE)
        .spawn(|| run(cli));
    match thread
        .map_err(Error::from)
        .and_then(|thread| thread.join().unwrap_or_else(|_| Err(Error::internal("Tarn panicked."))))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::report(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { settings, command }: Cli) -> Result<()> {
    let command = command.unwrap_or_else(|| Command::Serve(serve::Serve::default()));
    if let Command::Completions { shell } = command {
        // Not straight to standard output, where a closed pipe would panic.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "tarn", &mut script);
        terminal::say(String::from_utf8_lossy(&script).trim_end());
        return Ok(());
    }
    let mut flags = settings.setting;
    flags.extend(settings.data.map(|dir| ("data_dir".into(), dir)));
    if let Command::Serve(serve) = &command {
        flags.extend(serve.listen.clone().map(|address| ("listen".into(), address)));
    }
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let (config, foreign) =
        Config::load(Sources { file: settings.config.as_deref(), variables: variables.collect(), flags })?;
    log::start(&config.log, matches!(command, Command::Serve(_)));
    for name in foreign {
        terminal::note(&format!("warning: {name} is not a setting, and is ignored."));
    }

    // These work on data that may not open.
    let command = match command {
        Command::Restore(command) => return command.run(config),
        Command::Doctor(command) => return command.run(config),
        other => other,
    };
    let app = App::open(config)?;
    let result = match command {
        Command::Restore(_) | Command::Doctor(_) => Ok(()),
        Command::Backup(command) => command.run(&app),
        Command::Serve(command) => command.run(&app),
        Command::Import(command) => command.run(&app),
        Command::Connect(command) => command.run(&app),
        Command::Connection(command) => command.run(&app),
        Command::Crawl(command) => command.run(&app),
        Command::Mount(command) => command.run(&app),
        Command::Sync(command) => command.run(&app),
        Command::Stream(command) => command.run(&app),
        Command::Link(command) => command.run(&app),
        Command::Refresh(command) => command.run(&app),
        Command::Schedule(command) => command.run(&app),
        Command::Notices(listed) => app
            .notices
            .inbox(&Actor::Operator)
            .and_then(|all| terminal::list(&all, &["at", "title", "body"], listed.format)),
        Command::Query(command) => command.run(&app),
        Command::Apply(command) => command.run(&app),
        Command::Export(command) => command.run(&app),
        Command::Saved(command) => command.run(&app),
        Command::Run(command) => command.run(&app),
        Command::Metric(command) => command.run(&app),
        Command::Model(command) => command.run(&app),
        Command::Ask(command) => command.run(&app),
        Command::Describe(command) => command.run(&app),
        Command::Chat(command) => command.run(&app),
        Command::Table(command) => command.run(&app),
        Command::Runs(command) => command.run(&app),
        Command::User(command) => command.run(&app),
        Command::Token(command) => command.run(&app),
        Command::Group(command) => command.run(&app),
        Command::Grant(command) => command.run(&app),
        Command::Secret(command) => command.run(&app),
        Command::Key(command) => command.run(&app),
        Command::Audit(command) => command.run(&app),
        Command::Completions { .. } => Ok(()),
        Command::Cleanup => app
            .forget_old_records()
            .and_then(|_| terminal::run_job(&app, &Actor::Operator, Cleanup).map(drop)),
    };
    app.close();
    result
}

#[test]
fn the_arguments_are_consistent() {
    Cli::command().debug_assert();
}
