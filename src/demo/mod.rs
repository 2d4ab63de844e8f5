//! Demo data: an outdoor-gear retailer, generated from a fixed seed and imported like any upload, with a
//! flow, a workflow, metrics and a dashboard on it.

mod shop;

use std::sync::Arc;

use crate::access::{Kind, Level, NamedObject, ObjectRef};
use crate::datasets::{Import, TableName, count};
use crate::definitions::{Definitions, File};
use crate::error::Result;
use crate::ingest::SourceFile;
use crate::jobs::{Context, Job, Outcome};
use crate::prep::Flows;
use crate::saved::Library;
use crate::sharing::{NewGrant, Sharing};

pub struct Demo;

impl Job for Demo {
    const KIND: &str = "demo";

    fn target(&self) -> String {
        "demo".into()
    }

    fn title(&self) -> String {
        "Load the demo data".into()
    }
}

/// Each needs the one before it.
const SAVED: [(Kind, &str, &str); 4] = [
    (Kind::Flow, "demo.sales", include_str!("flow.toml")),
    (Kind::Workflow, "demo_sales_review", include_str!("workflow.toml")),
    (Kind::Metrics, "demo_sales", include_str!("metrics.toml")),
    (Kind::Dashboard, "Demo: Sales overview", include_str!("dashboard.toml")),
];

pub struct Loader {
    pub sharing: Arc<Sharing>,
    pub definitions: Arc<Definitions>,
    pub flows: Arc<Flows>,
}

impl Loader {
    fn share(&self, run: &Context, ObjectRef { kind, id }: ObjectRef) -> Result<()> {
        let grant = NewGrant {
            kind,
            id,
            to: "everyone".into(),
            level: Level::Read,
            filter: None,
            hidden: Vec::new(),
        };
        self.sharing.grant(&run.actor, &grant, &run.progress).map(drop)
    }

    fn add_saved_work(&self, run: &Context) -> Result<()> {
        let library = Library { state: self.sharing.state.clone() };
        for (kind, name, text) in SAVED
            .into_iter()
            .filter(|(kind, name, _)| library.named(&crate::actor::Actor::Operator, &[*kind], name).is_err())
        {
            self.definitions.apply(&run.actor, &[File { name: name.into(), text: text.into() }], false)?;
            let object = library.named(&run.actor, &[kind], name)?;
            if kind == Kind::Flow {
                self.flows.run_within(run, object.id)?;
            }
            self.share(run, object)?;
        }
        Ok(())
    }

    /// Never replaces a table, since someone may have changed it or given their own the same name.
    pub fn load(&self, run: &Context, _: Demo) -> Result<Outcome> {
        let sharing = &self.sharing;
        let folder = || sharing.state.read(|db| NamedObject::folder_named(db, "demo"));
        let (datasets, is_new) = (&sharing.datasets, folder()?.is_none());
        let existing = datasets.list(&run.actor)?;
        let mut loaded = 0;
        for (table, csv) in shop::tables(chrono::Utc::now().date_naive()) {
            let name = TableName::parse(&format!("demo.{table}"))?;
            if existing.iter().all(|dataset| dataset.name != name.as_str()) {
                let file = SourceFile { path: run.staging.path().join(table), name: format!("{table}.csv") };
                std::fs::write(&file.path, csv)?;
                datasets.import(
                    run,
                    Import { note: Some("Demo data".into()), ..Import::new(vec![file], name) },
                    false,
                )?;
                loaded += 1;
            }
        }
        // A folder that was there before may hold someone's private tables.
        if let Some(folder) = folder()?.filter(|_| is_new) {
            self.share(run, folder.reference())?;
            self.add_saved_work(run)?;
        }
        Ok(Outcome::new(format!("Loaded {} into the folder demo.", count(loaded, "table"))))
    }
}
