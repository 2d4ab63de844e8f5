//! Tables that a flow or a workflow makes. Each run replaces the rows as a new version.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::commit::{Commit, NextPart};
use super::parts::StagedPart;
use super::settings::Settings;
use super::{Action, Dataset, Datasets, Origin, TableName, count};
use crate::access::{Kind, Level, Mandate, ObjectRef};
use crate::error::{Code, Error, Result};
use crate::ingest::Column;
use crate::jobs::{Context, Outcome};
use crate::lineage;
use crate::state::{Json, Sql};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Maker {
    pub object: ObjectRef,
    /// Tells apart the tables of one workflow, whatever they are called by now.
    pub output: String,
}

/// Where a run's rows will go.
pub struct Destination {
    pub name: TableName,
    base: Option<Dataset>,
    maker: Maker,
}

impl Maker {
    pub fn table(&self, db: &Connection) -> Result<Option<String>> {
        let sql = "SELECT name FROM lineage JOIN tables ON tables.id = to_id JOIN versions ON table_id = tables.id AND number = version
                   WHERE from_kind = ? AND from_id = ? AND to_kind = 'table' AND deleted_at IS NULL AND settings -> 'made_by' = ?";
        db.find(sql, params![self.object.kind, self.object.id, Json(self)], |row| row.get(0))
    }
}

impl Datasets {
    /// Never a table with other contents, unless what made those has been deleted.
    pub fn destination(&self, mandate: &Mandate, maker: Maker, name: &str) -> Result<Destination> {
        let made = self.state.read(|db| maker.table(db))?;
        let name = TableName::parse(made.as_deref().unwrap_or(name))?;
        let base = self.base_for(&mandate.actor, &name).map_err(|error| match error.code {
            Code::Conflict | Code::Forbidden if made.is_some() => Error::new(
                Code::Forbidden,
                format!("The owner of this {} may no longer change its table.", maker.object.kind),
            )
            .with_hint("The table's owner can let them edit it."),
            _ => error,
        })?;
        let base = base.map(|(dataset, _)| dataset);
        if let Some(base) = &base {
            self.state.read(|db| {
                let table = Kind::Table.id(base.id);
                if made.is_none() {
                    if base.origin != Origin::Prepared
                        || base.made_by.is_some_and(|other| other != maker.object)
                    {
                        return Err(Error::new(
                            Code::Conflict,
                            format!(
                                "There is already a table {name}, which this {} did not make.",
                                maker.object.kind
                            ),
                        )
                        .with_hint("Choose another name, or rename that table."));
                    }
                    mandate.require(db, table, Level::Edit)?;
                }
                match lineage::upstream(db, maker.object)?.contains(&table) {
                    true => Err(Error::invalid(format!("{name} would be made from itself."))),
                    false => Ok(()),
                }
            })?;
        }
        Ok(Destination { name, base, maker })
    }

    /// `ends_run` is false where the run has more to do.
    pub fn store_derived(
        &self,
        run: &Context,
        to: &Destination,
        columns: Vec<Column>,
        parts: Vec<StagedPart>,
        note: String,
        ends_run: bool,
    ) -> Result<Outcome> {
        let changes =
            to.base.as_ref().map(|base| super::schema_changes(&base.columns, &columns)).unwrap_or_default();
        run.log(changes.iter().map(|change| format!("{}: column {change}.", to.name)))?;
        let rows = parts.iter().map(|part| part.rows).sum();
        let commit = Commit {
            name: &to.name,
            base: to.base.as_ref(),
            action: Action::Replace,
            note,
            outcome: Outcome::new(format!(
                "{}, {}.",
                count(rows, "row"),
                count(columns.len() as u64, "column")
            )),
            columns,
            parts: parts.into_iter().map(NextPart::New).collect(),
            settings: Settings { made_by: Some(to.maker.clone()), ..Settings::default() },
            same_rows_as: None,
            ends_run,
        };
        self.commit(run, commit)
    }
}

/// A table stays with its maker when someone restores it or appends to it.
pub(super) fn lasting_maker(db: &Connection, commit: &Commit) -> Result<Option<Maker>> {
    let sql = "SELECT settings -> 'made_by' FROM versions WHERE table_id = ? AND number = ?";
    let current = commit
        .base
        .map(|base| db.value::<Json<Option<Maker>>>(sql, params![base.id, base.version]))
        .transpose()?;
    for maker in [commit.settings.made_by.clone(), current.and_then(|json| json.0)].into_iter().flatten() {
        if commit.settings.upstream.is_none()
            && commit.settings.synced.is_none()
            && maker.object.find(db)?.is_some()
        {
            return Ok(Some(maker));
        }
    }
    Ok(None)
}
