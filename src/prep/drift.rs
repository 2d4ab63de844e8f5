//! Notices when a source's columns are no longer those that a flow was designed against. A new column, or
//! a wider type of the same class, is no such change.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::compile::Compiled;
use super::recipe::Flow;
use super::stages::Out;
use crate::error::{Code, Error, Result};

const ACCEPT: &str =
    "If that is intended, save the flow again in the canvas, or run it with --accept-columns.";

/// A column that a step relies on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Use {
    step: usize,
    column: String,
    class: String,
    /// The step and column that its values first come from. A join's names shift when a table gains a column.
    origin: Option<(usize, String)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Expected {
    uses: Vec<Use>,
    /// The name of every column, at any step.
    pub known: HashSet<String>,
}

impl Use {
    pub fn of(step: usize, out: &Out) -> Self {
        let origin = out.origins.first().map(|origin| (origin.step, origin.column.clone()));
        Self { step, column: out.column.name.clone(), class: out.family().class().into(), origin }
    }
}

/// Suggests a column that is new since the flow was saved, or else one with a similar name.
pub fn likely_name<'a>(
    error: Error,
    missing: &str,
    present: impl Iterator<Item = &'a str>,
    known: &HashSet<String>,
) -> Error {
    let missing = &missing[..missing.floor_char_boundary(200)];
    let scored = present.map(|name| {
        (known.contains(missing) && !known.contains(name), strsim::jaro_winkler(missing, name), name)
    });
    match scored
        .filter(|(is_new, likeness, _)| *is_new || *likeness > 0.8)
        .max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
    {
        // In the message, since that is all that a notice carries.
        Some((true, _, name)) => Error::new(error.code, format!("{error} It may now be called {name}.")),
        Some((.., name)) => Error::new(error.code, format!("{error} Did you mean {name}?")),
        None => error,
    }
}

impl Expected {
    /// What its steps name, and each source column that reaches the result or decides its rows.
    pub fn of(compiled: &Compiled) -> Result<Self> {
        let (last, stages) = (compiled.last()?, &compiled.stages);
        let live = stages.live(last, stages.result(last));
        let read = compiled.sources.iter().flat_map(|(step, stage)| {
            stages
                .result(*stage)
                .into_iter()
                .filter(|column| live.contains(column))
                .map(|column| Use::of(*step, &stages[column]))
        });
        let known =
            stages.0.iter().flat_map(|stage| stage.shown()).map(|(_, out)| out.column.name.clone()).collect();
        Ok(Self { uses: compiled.uses.iter().cloned().chain(read).collect(), known })
    }

    /// Those of the table that this step brings in.
    pub fn columns_from(&self, step: usize) -> impl Iterator<Item = &str> {
        self.uses
            .iter()
            .filter_map(|it| it.origin.as_ref())
            .filter(move |origin| origin.0 == step)
            .map(|origin| origin.1.as_str())
    }

    pub fn require(&self, flow: &Flow, compiled: &Compiled) -> Result<()> {
        // A step that fails may well do so because of a change above it.
        let reached = compiled.steps.len();
        let sourced = compiled
            .sources
            .iter()
            .flat_map(|(step, stage)| compiled.stages.0[*stage].outs.iter().map(|out| Use::of(*step, out)));
        let now: Vec<_> = compiled.uses.iter().cloned().chain(sourced).collect();
        let (unchanged, has_failed) = (now.iter().collect::<HashSet<_>>(), compiled.error.is_some());
        for then in self.uses.iter().filter(|then| !unchanged.contains(then) && then.step <= reached) {
            let is_namesake = |it: &&Use| it.step == then.step && it.column == then.column;
            let is_source = |it: &Use| it.origin.as_ref().is_some_and(|(step, _)| *step == it.step);
            let changed = |message: String| Error::new(Code::ColumnsDiffer, message);
            let error = match now
                .iter()
                .filter(is_namesake)
                .find(|it| it.origin == then.origin || !is_source(then))
            {
                Some(now) if now.class != then.class => {
                    changed(format!("{} held {}, and now holds {}.", then.column, then.class, now.class))
                }
                Some(_) => changed(format!("{} now comes from another column than it did.", then.column)),
                None if has_failed => continue,
                None => {
                    let present = now.iter().filter(|it| it.step == then.step).map(|it| it.column.as_str());
                    likely_name(
                        changed(format!("The column {} is gone.", then.column)),
                        &then.column,
                        present,
                        &self.known,
                    )
                }
            };
            return Err(error.context(flow.title_of(then.step)).with_hint(ACCEPT));
        }
        compiled.last().map(drop)
    }
}
