//! `tarn crawl` and `tarn mount`

use clap::{ArgGroup, Args};

use super::ActAs;
use super::terminal::{note, run_job, say};
use crate::app::App;
use crate::buckets::Grouping;
use crate::error::Result;
use crate::progress::Progress;

#[derive(Args)]
pub struct Crawl {
    /// The connection
    name: String,
    /// From now on, how the files below --folder make tables
    #[arg(long, value_enum, requires = "folder")]
    group: Option<Grouping>,
    /// A folder of the source, or / for all of it
    #[arg(long, requires = "group")]
    folder: Option<String>,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
#[command(group = ArgGroup::new("where").required(true))]
pub struct Mount {
    /// The connection
    name: String,
    /// The catalog folder, as in sources.lake
    #[arg(long, group = "where")]
    folder: Option<String>,
    /// Take its tables out of the catalog
    #[arg(long, group = "where")]
    off: bool,
    /// Go ahead although saved work reads them
    #[arg(long, requires = "off")]
    force: bool,
    #[command(flatten)]
    act_as: ActAs,
}

impl Crawl {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let id = app.connections.named(actor, &self.name)?.id;
        let job = match self.folder.zip(self.group) {
            Some((folder, grouping)) => app.crawler.regrouping(actor, id, &folder, grouping)?,
            None => app.crawler.job(actor, id)?,
        };
        run_job(app, actor, job).map(drop)
    }
}

impl Mount {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let id = app.connections.named(actor, &self.name)?.id;
        for remark in
            app.buckets.mount(actor, id, self.folder.as_deref(), self.force, &Progress::default())?
        {
            note(&format!("note: {remark}"));
        }
        let listing = app.buckets.listing(actor, id)?;
        if listing.crawled_at.is_none() && !self.off {
            run_job(app, actor, app.crawler.job(actor, id)?)?;
        }
        say(&match listing.mounted_at {
            Some(folder) => format!("{} is mounted under {folder}.", self.name),
            None => format!("{} is not mounted.", self.name),
        });
        Ok(())
    }
}
