//! Saved work as TOML files. Applying is idempotent, and stores all of the files or none. No definition
//! holds a secret.

mod file;
mod shelves;

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

pub use file::File;
pub use shelves::{Kept, Plain, in_order};

use self::file::{Heading, Schedule, to_toml};
use crate::access::{Kind, ObjectRef};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::ingest::snake_case;
use crate::jobs::{NewSchedule, Schedules, Timing};
use crate::saved::{self, SavedSummary};
use crate::state::State;

pub struct Definitions {
    pub state: State,
    pub schedules: Arc<Schedules>,
    pub kinds: Vec<Box<dyn Kept>>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = AppliedDefinition)]
pub struct Applied {
    pub file: String,
    pub kind: Kind,
    pub name: String,
    pub change: Change,
    /// What keeps it from running now, such as a table that does not exist yet.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = DefinitionChange)]
pub enum Change {
    Created,
    Updated,
    Unchanged,
}
crate::state::stored_by_name!(Change);

impl Definitions {
    /// None if that is the schedule that it has.
    fn new_schedule(
        &self,
        actor: &Actor,
        object: ObjectRef,
        Schedule { mut timing, time_zone, paused }: Schedule,
    ) -> Result<Option<NewSchedule>> {
        if let Some(name) = timing.remove("table") {
            let table = self.state.read_as(actor, |db, rights| {
                saved::named(db, rights, Kind::Table, name.as_str().unwrap_or_default())
            })?;
            timing.insert(
                "table_id".into(),
                json!(table.ok_or_else(|| Error::not_found(format!("The schedule's table {name}")))?.id),
            );
        }
        let timing: Timing = serde_json::from_value(timing.into())
            .map_err(|cause| Error::new(Code::BadFile, format!("The schedule is not valid: {cause}.")))?;
        let new = NewSchedule { kind: object.kind, id: object.id, timing, time_zone, paused };
        self.schedules.check(&new)?;
        let is_same = |old: &crate::jobs::Schedule| {
            old.object.reference() == object
                && old.timing == new.timing
                && old.paused == paused
                && new.time_zone.as_ref().is_none_or(|zone| *zone == old.time_zone)
        };
        Ok((!self.schedules.list(actor)?.iter().any(is_same)).then_some(new))
    }

    /// A file without a schedule leaves one that exists alone.
    pub fn apply(&self, actor: &Actor, files: &[File], is_dry_run: bool) -> Result<Vec<Applied>> {
        let mut headed = Vec::new();
        for file in files {
            let heading = file.heading().map_err(|error| error.context(&file.name))?;
            let place = self.kinds.iter().position(|kept| kept.kind() == heading.kind);
            headed.push((
                place.ok_or_else(|| {
                    Error::new(
                        Code::BadFile,
                        format!("{}: A {} has no definition file.", file.name, heading.kind),
                    )
                })?,
                heading,
                file,
            ));
        }
        headed.sort_by_key(|(place, ..)| *place);

        let mut stored = Vec::new();
        let undone = Error::new(Code::Cancelled, "A dry run.");
        let written = self.state.write_as(actor, |db, rights| {
            let mut seen = HashSet::new();
            for (place, Heading { draft, schedule, .. }, file) in &headed {
                let mut put = || {
                    let it = self.kinds[*place].put(db, rights, file, *draft)?;
                    if !seen.insert(it.summary.id) {
                        return Err(Error::new(
                            Code::BadFile,
                            format!("Another file also defines {}.", it.summary.object()),
                        ));
                    }
                    Ok((
                        schedule
                            .clone()
                            .map(|schedule| self.new_schedule(actor, it.summary.reference(), schedule))
                            .transpose()?
                            .flatten(),
                        it,
                    ))
                };
                stored.push(put().map_err(|error| error.context(&file.name))?);
            }
            if is_dry_run { Err(undone) } else { Ok(()) }
        });
        if !is_dry_run || stored.len() < headed.len() {
            written?;
        }

        let mut applied = Vec::new();
        for ((place, heading, file), (schedule, it)) in headed.iter().zip(stored) {
            let mut warnings = Vec::new();
            if !is_dry_run {
                if it.is_changed {
                    warnings = self.kinds[*place]
                        .finish(actor, &it.summary, heading.draft)
                        .map_err(|error| error.context(&file.name))?;
                }
                schedule
                    .iter()
                    .try_for_each(|new| self.schedules.set(actor, new).map(drop))
                    .map_err(|error| error.context(&file.name))?;
            }
            let change = if it.is_new {
                Change::Created
            } else if it.is_changed || schedule.is_some() {
                Change::Updated
            } else {
                Change::Unchanged
            };
            let warnings = warnings.iter().map(Error::to_string).collect();
            applied.push(Applied {
                file: file.name.clone(),
                kind: it.summary.kind,
                name: it.summary.name,
                change,
                warnings,
            });
        }
        Ok(applied)
    }

    /// All that the actor can read, each named `KIND/NAME.toml`.
    pub fn export(&self, actor: &Actor) -> Result<Vec<File>> {
        let schedules = self.schedules.list(actor)?;
        self.state.read_as(actor, |db, rights| {
            let (mut files, mut names) = (Vec::new(), HashSet::new());
            for kept in &self.kinds {
                for summary in SavedSummary::all(db, rights, Some(kept.kind()))? {
                    let schedule = schedules
                        .iter()
                        .find(|schedule| schedule.object.reference() == summary.reference())
                        .map(|schedule| {
                            let mut timing = json!(schedule.timing).as_object().cloned().unwrap_or_default();
                            if let Timing::Change { table_id } = schedule.timing {
                                timing.remove("table_id");
                                timing.insert(
                                    "table".into(),
                                    json!(
                                        Kind::Table
                                            .id(table_id)
                                            .find(db)?
                                            .map(|table| table.name)
                                            .unwrap_or_default()
                                    ),
                                );
                            }
                            Ok::<_, Error>(Schedule {
                                timing,
                                time_zone: Some(schedule.time_zone.clone()),
                                paused: schedule.paused,
                            })
                        });
                    let stem: String = summary
                        .name
                        .split('.')
                        .map(snake_case)
                        .filter(|part| !part.is_empty())
                        .collect::<Vec<_>>()
                        .join(".")
                        .chars()
                        .take(60)
                        .collect();
                    let stem = if !stem.is_empty() && names.insert((summary.kind, stem.clone())) {
                        stem
                    } else {
                        format!("{stem}-{}", summary.id)
                    };
                    let (kind, (definition, is_draft)) = (summary.kind, kept.written(db, rights, summary)?);
                    let name = format!("{}s/{stem}.toml", kind.to_string().trim_end_matches('s'));
                    files.push(File {
                        name,
                        text: to_toml(kind, is_draft, &definition, schedule.transpose()?)?,
                    });
                }
            }
            Ok(files)
        })
    }
}
