//! Agents as saved work. An agent lends no rights: it only narrows those of whoever talks to it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Assistant, Toolbox};
use crate::access::{Kind, Rights};
use crate::actor::Actor;
use crate::error::{Code, Error, Result, bounded};
use crate::saved::{self, Definition, Saved, Shelf, Visit, is_default};
use crate::state::{Sql, State};

const MOST_TABLES: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The system prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt: String,
    /// A model's name. Empty means the default one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: String,
    /// All of them by default.
    #[serde(default = "AgentTool::all")]
    pub tools: Vec<AgentTool>,
    /// Without any, it has nothing to query.
    #[serde(default)]
    pub allowed_tables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentTool {
    /// Brings `list_tables` and `describe_table` with it.
    SqlQuery,
    Calculator,
    Metrics,
}

impl AgentTool {
    pub fn all() -> Vec<Self> {
        vec![Self::SqlQuery, Self::Calculator, Self::Metrics]
    }
}

impl Definition for Agent {
    const KIND: Kind = Kind::Agent;

    fn name(&mut self) -> &mut String {
        &mut self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn keywords(&self) -> Vec<&str> {
        self.allowed_tables.iter().map(String::as_str).collect()
    }
}

impl Shelf for Assistant {
    type Definition = Agent;

    fn state(&self) -> &State {
        &self.queries.state
    }

    fn each_name(&self, agent: &mut Agent, visit: Visit) {
        agent.allowed_tables.iter_mut().for_each(|table| visit(Kind::Table, table));
    }

    /// Its tables and its model may not exist yet.
    fn check(&self, rights: &Rights, _: Option<&Saved<Agent>>, agent: &mut Agent) -> Result<()> {
        bounded("system prompt", &agent.prompt, 0..=50_000)?;
        agent.model = bounded("model's name", &agent.model, 0..=100)?.into();
        agent.tools.sort();
        agent.tools.dedup();
        if agent.allowed_tables.len() > MOST_TABLES {
            return Err(Error::new(Code::LimitExceeded, "An agent has at most 1,000 allowed tables."));
        }
        self.state().read(|db| {
            agent.allowed_tables.iter_mut().try_for_each(|name| {
                let typed = bounded("table's name", name, 1..=500)?.to_ascii_lowercase();
                if typed.contains('@') {
                    return Err(Error::invalid(format!("{typed} names a version. Allow the table itself.")));
                }
                *name = saved::named(db, rights, Kind::Table, &typed)?.map_or(typed, |table| table.name);
                Ok(())
            })
        })?;
        let mut seen = HashSet::new();
        agent.allowed_tables.retain(|name| seen.insert(name.clone()));
        Ok(())
    }
}

impl Assistant {
    /// The ids behind its allowed tables. A name without one means only a table of exactly that full name.
    fn allowed(&self, agent: &Saved<Agent>) -> Result<Vec<Option<i64>>> {
        let sql = "SELECT id FROM tables WHERE name = ? AND deleted_at IS NULL";
        self.state().read(|db| {
            let id = |name: &String| match agent.pins.get(Kind::Table, name) {
                Some(table) => Ok(Some(table.id)),
                None => db.find(sql, [name], |row| row.get(0)),
            };
            agent.definition.allowed_tables.iter().map(id).collect()
        })
    }

    /// What is missing for it to work.
    pub fn review(&self, actor: &Actor, agent: &Saved<Agent>) -> Option<Error> {
        let Agent { allowed_tables, model, .. } = &agent.definition;
        let unknown = allowed_tables.iter().find_map(|name| self.queries.catalog.id_of(actor, name).err());
        unknown.or_else(|| self.model_named(actor, model).err())
    }

    /// Every tool over all that the actor may read, or with an agent only its own.
    pub fn toolbox<'a>(&'a self, actor: &'a Actor, agent: Option<&Saved<Agent>>) -> Result<Toolbox<'a>> {
        let only = agent.map(|agent| self.allowed(agent)).transpose()?;
        Ok(Toolbox {
            assistant: self,
            actor,
            agent: agent.map(|agent| agent.name.clone()),
            only: only.map(|ids| ids.into_iter().flatten().collect()),
            tools: agent.map_or_else(AgentTool::all, |agent| agent.definition.tools.clone()),
            has_samples: true,
        })
    }
}
