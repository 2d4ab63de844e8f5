//! Puts the services together over one data directory. The server and each command make one.

use std::sync::Arc;
use std::time::Duration;

use crate::access::{Access, Kind};
use crate::assistant::Assistant;
use crate::audit::Audit;
use crate::backup::Backups;
use crate::buckets::Buckets;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::connections::Connections;
use crate::crawl::Crawler;
use crate::dashboards::Dashboards;
use crate::datasets::Datasets;
use crate::definitions::{self, Definitions};
use crate::demo;
use crate::engine::Engine;
use crate::error::Result;
use crate::jobs::{Jobs, Schedules};
use crate::metrics::Metrics;
use crate::notices::Notices;
use crate::outbound::Gate;
use crate::prep::Flows;
use crate::profiles::Profiles;
use crate::query::Queries;
use crate::saved::Library;
use crate::sharing::Sharing;
use crate::sso::SingleSignOn;
use crate::state::State;
use crate::sync::Syncs;
use crate::vault::{KEY_VARIABLE, Vault};
use crate::workbench::Workbench;
use crate::workflows::Workflows;

const STOP_PATIENCE: Duration = Duration::from_secs(10);

pub struct App {
    pub config: Arc<Config>,
    pub state: State,
    pub audit: Arc<Audit>,
    pub access: Arc<Access>,
    pub vault: Arc<Vault>,
    pub jobs: Arc<Jobs>,
    pub schedules: Arc<Schedules>,
    pub notices: Notices,
    pub connections: Arc<Connections>,
    pub crawler: Arc<Crawler>,
    pub buckets: Arc<Buckets>,
    pub syncs: Arc<Syncs>,
    pub datasets: Arc<Datasets>,
    pub catalog: Arc<Catalog>,
    pub queries: Arc<Queries>,
    pub profiles: Arc<Profiles>,
    pub sharing: Arc<Sharing>,
    pub sso: SingleSignOn,
    pub workbench: Arc<Workbench>,
    pub backups: Arc<Backups>,
    pub library: Library,
    pub flows: Arc<Flows>,
    pub workflows: Arc<Workflows>,
    pub metrics: Arc<Metrics>,
    pub dashboards: Arc<Dashboards>,
    pub assistant: Arc<Assistant>,
    pub definitions: Arc<Definitions>,
    engine: Arc<Engine>,
}

impl App {
    pub fn open(config: Config) -> Result<Arc<Self>> {
        crate::ingest::check_locale(&config.locale)?;
        let config = Arc::new(config);
        let gate = Gate::new(&config.outbound)?;
        let state = State::open(&config.data_dir)?;
        state.dir.sweep_staging()?;
        let audit = Audit::start(config.clone(), state.clone())?;
        let access = Arc::new(Access::new(config.clone(), state.clone(), audit.clone()));
        let vault = Vault::open(&config, state.clone(), std::env::var(KEY_VARIABLE).ok())?;
        let engine = Arc::new(Engine::start(config.clone(), state.dir.clone())?);

        let jobs = Jobs::new(config.clone(), state.clone());
        let connections = Connections::new(config.clone(), state.clone(), vault.clone(), gate.clone(), &jobs);
        let datasets =
            Datasets::new(config.clone(), state.clone(), engine.clone(), connections.clone(), &jobs);
        let buckets = Buckets::new(
            config.clone(),
            state.clone(),
            engine.clone(),
            connections.clone(),
            datasets.clone(),
            &jobs,
        );
        let crawler = Arc::new(Crawler {
            buckets: buckets.clone(),
            state: state.clone(),
            connections: connections.clone(),
            datasets: datasets.clone(),
        });
        jobs.register(&crawler, Crawler::crawl);
        let mut schedules = Schedules::new(jobs.clone());
        schedules.register(Kind::Table, &datasets, Datasets::refresh_job);
        schedules.register(Kind::Connection, &crawler, Crawler::job);
        let syncs = Syncs::new(config.clone(), state.clone(), connections.clone(), datasets.clone(), &jobs);
        schedules.register_some(Kind::Connection, &syncs, Syncs::is_app, Syncs::scheduled);
        let notices = Notices { config: config.clone(), state: state.clone(), gate: gate.clone() };
        let catalog = Catalog::new(state.clone(), engine.clone(), datasets.clone());
        let queries = Arc::new(Queries {
            buckets: buckets.clone(),
            config: config.clone(),
            state: state.clone(),
            audit: audit.clone(),
            engine: engine.clone(),
            datasets: datasets.clone(),
            catalog: catalog.clone(),
            connections: connections.clone(),
            snapshots: Default::default(),
            running: Default::default(),
        });

        let profiles = Profiles::new(state.clone(), engine.clone(), datasets.clone(), queries.clone(), &jobs);
        let sharing = Arc::new(Sharing {
            state: state.clone(),
            access: access.clone(),
            engine: engine.clone(),
            datasets: datasets.clone(),
        });
        let workbench = Arc::new(Workbench::new(state.clone(), catalog.clone()));
        let flows = Arc::new(Flows { queries: queries.clone() });
        let workflows = Arc::new(Workflows { queries: queries.clone() });
        let metrics = Arc::new(Metrics { queries: queries.clone() });
        let dashboards = Dashboards::new(workflows.clone(), metrics.clone(), workbench.clone());
        jobs.register(&flows, Flows::run);
        jobs.register(&workflows, Workflows::run);
        jobs.register(&dashboards, Dashboards::refresh);
        schedules.register(Kind::Flow, &flows, Flows::scheduled_job);
        schedules.register(Kind::Workflow, &workflows, Workflows::scheduled_job);
        schedules.register(Kind::Dashboard, &dashboards, Dashboards::job);
        let schedules = Arc::new(schedules);
        let assistant = Arc::new(Assistant {
            queries: queries.clone(),
            metrics: metrics.clone(),
            vault: vault.clone(),
            gate: gate.clone(),
        });
        let kinds = definitions::in_order(&flows, &workflows, &metrics, &dashboards, &assistant);
        let definitions = Arc::new(Definitions { state: state.clone(), schedules: schedules.clone(), kinds });
        let backups = Backups::new(config.clone(), state.clone(), &jobs)?;
        let library = Library { state: state.clone() };
        let sso = SingleSignOn { config: config.clone(), gate, access: access.clone(), audit: audit.clone() };
        let demo =
            demo::Loader { sharing: sharing.clone(), definitions: definitions.clone(), flows: flows.clone() };
        jobs.register(&Arc::new(demo), demo::Loader::load);
        Ok(Arc::new(Self {
            config,
            state,
            audit,
            access,
            vault,
            jobs,
            schedules,
            notices,
            connections,
            crawler,
            buckets,
            syncs,
            datasets,
            catalog,
            queries,
            profiles,
            sharing,
            sso,
            workbench,
            backups,
            library,
            flows,
            workflows,
            metrics,
            dashboards,
            assistant,
            definitions,
            engine,
        }))
    }

    /// Applies retention to runs, notices, audit entries and profiles.
    pub fn forget_old_records(&self) -> Result<()> {
        self.jobs.forget_old_runs()?;
        self.dashboards.forget_unused();
        self.notices.forget_old()?;
        self.audit.forget_old_entries()?;
        self.profiles.forget_old().map(drop)
    }

    /// Cancels what is running, removes temporary files, and stores the last audit entries.
    pub fn close(&self) {
        self.jobs.stop(STOP_PATIENCE);
        self.engine.close();
        if let Err(error) = self.audit.flush() {
            tracing::error!("Cannot write the audit log: {error}");
        }
        // Nothing is lost if it fails.
        let _ = self.state.tidy();
    }
}
