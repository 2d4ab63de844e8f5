//! The pieces of a query for saved work, which runs several statements over one version of each table.

use std::sync::Arc;

use super::linked::Fetched;
use super::{Queries, tables_read};
use crate::access::{Kind, Level, Mandate};
use crate::actor::Actor;
use crate::audit::Entry;
use crate::catalog::{Resolved, Scope};
use crate::engine::{Binding, Statement, sql};
use crate::error::{Code, Error, Result};
use crate::progress::Progress;

/// Tables that are ready for a session. What was fetched for them lasts as long as this does.
#[derive(Default)]
pub struct Inputs {
    pub bindings: Vec<Binding>,
    pub(super) fetched: Vec<Fetched>,
    pub(super) snapshots: Vec<Arc<super::Snapshot>>,
}

impl Inputs {
    pub fn extend(&mut self, other: Self) {
        self.bindings.extend(other.bindings);
        self.fetched.extend(other.fetched);
        self.snapshots.extend(other.snapshots);
    }

    /// Whether only a sandbox of its own can have them.
    pub fn are_private(&self) -> bool {
        !self.fetched.is_empty() || !self.snapshots.is_empty()
    }
}

impl Queries {
    pub fn resolve(&self, mandate: &Mandate, statement: &Statement) -> Result<Scope> {
        if statement.reads_catalog || statement.is_explain() {
            return Err(Error::new(
                Code::SqlNotAllowed,
                "Saved work reads tables. It cannot list them, or explain a query.",
            ));
        }
        let scope = self.catalog.resolve(&mandate.actor, statement)?;
        let require = |db: &_| {
            scope.tables.iter().try_for_each(|table| {
                mandate.require(db, Kind::Table.id(table.reading.table_id), Level::Read)
            })
        };
        self.state.read(require).map(|()| scope)
    }

    /// A table by its dotted name, with the key of the reader's rights.
    pub fn resolve_name(&self, mandate: &Mandate, name: &str) -> Result<(Resolved, String)> {
        let unknown = || Error::new(Code::UnknownTable, format!("There is no table \"{name:.200}\"."));
        let statement =
            self.engine.check(&format!("FROM {}", sql::table_name(name.trim()))).map_err(|_| unknown())?;
        let Scope { mut tables, rights, .. } = self.resolve(mandate, &statement).map_err(Error::unplaced)?;
        Ok((tables.pop().ok_or_else(unknown)?, rights))
    }

    /// Of live tables, only what `statement` needs is fetched.
    pub fn inputs(
        &self,
        actor: &Actor,
        tables: &[Resolved],
        statement: &Statement,
        progress: &Arc<Progress>,
    ) -> Result<Inputs> {
        let mut scope = Scope { tables: tables.to_vec(), listed: Vec::new(), rights: String::new() };
        for table in &mut scope.tables {
            let is_alike = |path: &[String]| {
                path.last().zip(table.path.last()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
            };
            table.mentions =
                statement.tables.iter().filter(|mention| is_alike(&mention.path)).cloned().collect();
        }
        let mut inputs = self.stored_inputs(tables, progress)?;
        if let Some(fetched) = self.fetch_links(actor, &scope, statement, progress)? {
            inputs.bindings.extend(fetched.bindings.iter().cloned());
            inputs.fetched.push(fetched);
        }
        Ok(inputs)
    }

    pub(super) fn stored_inputs(&self, tables: &[Resolved], progress: &Arc<Progress>) -> Result<Inputs> {
        let bind = |table: &Resolved| {
            Ok(Binding { name: table.path.clone(), source: self.datasets.source(&table.reading, progress)? })
        };
        let bindings =
            tables.iter().filter(|table| table.reading.link.is_none()).map(bind).collect::<Result<_>>()?;
        Ok(Inputs { bindings, ..Inputs::default() })
    }

    /// Runs `work` once more, on the Parquet, if a hot copy that it read was damaged.
    pub fn despite_damaged_copies<T>(
        &self,
        tables: &[Resolved],
        mut work: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        match work() {
            Err(error) if error.code == Code::DamagedData => {
                tables.iter().for_each(|table| self.datasets.discard_hot_copy(&table.reading.key));
                work()
            }
            result => result,
        }
    }

    pub fn note_reading(&self, actor: &Actor, action: &str, tables: &[Resolved], detail: &str) -> Result<()> {
        self.audit.note(Entry::new(actor, action, tables_read(tables), detail))
    }
}
