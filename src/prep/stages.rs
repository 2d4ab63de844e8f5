//! A compiled flow: a chain of SELECTs, each knowing which columns of earlier ones it reads. Only the
//! columns that count are written out, and those also give the lineage.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::family::Family;
use crate::ingest::Column;

/// A stage, and a column's place in it.
pub type Ref = (usize, usize);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = SourceColumn)]
pub struct Origin {
    /// The step that brings the table in.
    pub step: usize,
    pub table: String,
    pub column: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FlowColumn {
    #[serde(flatten)]
    pub column: Column,
    /// The columns that its values are computed from.
    pub sources: Vec<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Shown,
    /// A copy of a sort key, which travels on so that the result can be ordered at the end.
    Order {
        descending: bool,
    },
    /// For the next stage alone.
    Helper,
}

#[derive(Clone, Debug)]
pub struct Out {
    pub column: Column,
    /// Its name in SQL.
    pub id: String,
    pub role: Role,
    /// Its expression in each of the stage's SELECTs.
    pub sql: Vec<String>,
    pub reads: Vec<Ref>,
    pub origins: BTreeSet<Origin>,
    /// The database's name for its type, where the database may compare or compute it otherwise than DuckDB.
    pub opaque: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// As SQL.
    pub name: String,
    pub outs: Vec<Out>,
    /// From `FROM` on. Several are joined by `glue`.
    pub tails: Vec<String>,
    pub glue: &'static str,
    /// What decides its rows, whichever of its columns are used. It may name the stage's own.
    pub reads: Vec<Ref>,
}

impl Out {
    pub fn family(&self) -> Family {
        Family::of(&self.column.sql_type)
    }
}

impl Stage {
    pub fn shown(&self) -> impl Iterator<Item = (usize, &Out)> {
        self.outs.iter().enumerate().filter(|(_, out)| out.role == Role::Shown)
    }

    /// The places of its sort keys, and each as SQL.
    pub fn order(&self) -> (Vec<usize>, Vec<String>) {
        let key = |(at, out): (usize, &Out)| match out.role {
            Role::Order { descending } => Some((at, sort_key(&out.id, descending))),
            _ => None,
        };
        self.outs.iter().enumerate().filter_map(key).unzip()
    }

    pub fn columns(&self) -> Vec<FlowColumn> {
        self.shown()
            .map(|(_, out)| FlowColumn {
                column: out.column.clone(),
                sources: out.origins.iter().cloned().collect(),
            })
            .collect()
    }
}

pub fn sort_key(id: &str, descending: bool) -> String {
    format!("{id}{} NULLS LAST", if descending { " DESC" } else { "" })
}

#[derive(Clone, Debug, Default)]
pub struct Stages(pub Vec<Stage>);

impl std::ops::Index<Ref> for Stages {
    type Output = Out;

    fn index(&self, (stage, at): Ref) -> &Out {
        &self.0[stage].outs[at]
    }
}

impl Stages {
    /// The columns that it takes to compute `wanted`, from the stages up to `last`.
    pub fn live(&self, last: usize, wanted: impl IntoIterator<Item = Ref>) -> HashSet<Ref> {
        let mut waiting: Vec<_> = wanted
            .into_iter()
            .chain(self.0[..=last].iter().flat_map(|stage| stage.reads.iter().copied()))
            .collect();
        let mut live = HashSet::new();
        while let Some(next) = waiting.pop() {
            if live.insert(next) {
                waiting.extend(&self[next].reads);
            }
        }
        live
    }

    /// Those that the result of a stage is made of, or ordered by.
    pub fn result(&self, stage: usize) -> Vec<Ref> {
        self.0[stage]
            .outs
            .iter()
            .enumerate()
            .filter(|(_, out)| out.role != Role::Helper)
            .map(|(at, _)| (stage, at))
            .collect()
    }

    /// A `WITH` clause. `with_stars` shortens it, but hides which columns of a table are read.
    pub fn with(&self, last: usize, wanted: impl IntoIterator<Item = Ref>, with_stars: bool) -> String {
        let live = &self.live(last, wanted);
        let live_in = |stage: usize| {
            (0..self.0[stage].outs.len()).map(move |at| (stage, at)).filter(|it| live.contains(it))
        };
        let clauses = self.0[..=last].iter().enumerate().map(|(number, stage)| {
            let outs: Vec<_> = live_in(number).map(|it| &self[it]).collect();
            let before: Vec<_> = number.checked_sub(1).into_iter().flat_map(live_in).collect();
            let is_carried = |(out, from): (&&Out, &Ref)| {
                out.reads == [*from] && out.sql == [out.id.as_str()] && out.id == self[*from].id
            };
            let starred = with_stars
                && before.len() > 3
                && outs.len() >= before.len()
                && outs.iter().zip(&before).all(is_carried);
            let selects = stage.tails.iter().enumerate().map(|(branch, tail)| {
                let item = |out: &&Out| {
                    if out.sql[branch] == out.id {
                        out.id.clone()
                    } else {
                        format!("{} AS {}", out.sql[branch], out.id)
                    }
                };
                let mut list: Vec<_> = starred.then(|| "*".to_owned()).into_iter().collect();
                list.extend(outs[if starred { before.len() } else { 0 }..].iter().map(item));
                format!(
                    "SELECT {}\n  {tail}",
                    if list.is_empty() { "1 AS tarn_row".into() } else { list.join(", ") }
                )
            });
            format!(
                "{} AS (\n  {}\n)",
                stage.name,
                selects.collect::<Vec<_>>().join(&format!("\n  {}\n  ", stage.glue))
            )
        });
        format!("WITH {}", clauses.collect::<Vec<_>>().join(", "))
    }

    pub fn sql(&self, last: usize, with_stars: bool) -> String {
        let stage = &self.0[last];
        let (list, order): (Vec<_>, _) =
            (stage.shown().map(|(_, out)| out.id.as_str()).collect(), stage.order().1);
        let order = if order.is_empty() { String::new() } else { format!("\nORDER BY {}", order.join(", ")) };
        format!(
            "{}\nSELECT {}\nFROM {}{order}",
            self.with(last, self.result(last), with_stars),
            list.join(", "),
            stage.name
        )
    }
}
