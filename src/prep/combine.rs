//! Steps that bring in another table: join and append.

use std::collections::HashSet;

use super::compile::{Compiler, Sides};
use super::family::{Family, common_type};
use super::recipe::{Appended, How, KeyPair};
use super::stages::{Out, Ref, Stage};
use crate::error::{Code, Error, Result};
use crate::ingest::{Column, ColumnType, column_type_of, snake_case};

const MOST_SUGGESTED: usize = 5;

impl Compiler<'_> {
    /// One column that holds the values of several, and each of them spelled in its type. Values that have
    /// no type in common become text.
    pub fn unite(&mut self, name: &str, columns: &[Ref], prefixes: &[&str]) -> Result<(Out, Vec<String>)> {
        let mut out = self.carried(columns[0]);
        let all: Vec<Column> = columns.iter().map(|column| self.at(*column).column.clone()).collect();
        let common = all
            .iter()
            .try_fold(out.column.sql_type.clone(), |so_far, column| common_type(&so_far, &column.sql_type));
        if common.is_none() {
            self.require_local("Mixing types")?;
            self.warn(format!("{name} mixes types, so it is text."));
        }
        let sql_type = common.unwrap_or("VARCHAR".into());
        if all.iter().any(|column| column.sql_type != sql_type) {
            columns.iter().try_for_each(|column| self.require_plain(*column))?;
        }
        let signs: HashSet<_> = all.iter().filter_map(|column| column.currency.as_deref()).collect();
        if signs.len() > 1 {
            self.warn(format!("{name} mixes currencies."));
        }
        let is_alike =
            |column: &&Column| Family::of(&column.sql_type).class() == Family::of(&sql_type).class();
        // As integers, the fractions of the others would look rounded.
        let model = all
            .iter()
            .filter(is_alike)
            .find(|column| column.kind != ColumnType::Integer || Family::of(&sql_type) == Family::Integer);
        out.column.kind = model.map_or_else(|| column_type_of(name, &sql_type), |column| column.kind);
        out.column.currency = signs
            .iter()
            .next()
            .filter(|_| signs.len() == 1 && out.column.kind == ColumnType::Currency)
            .map(|sign| sign.to_string());
        let spell = |(at, column): (usize, &Ref)| {
            let sql = format!("{}{}", prefixes.get(at).unwrap_or(&""), self.at(*column).id);
            if all[at].sql_type == sql_type { sql } else { self.cast(&sql, &sql_type) }
        };
        let spelled = columns.iter().enumerate().map(spell).collect();
        out.origins = columns.iter().flat_map(|column| self.at(*column).origins.iter().cloned()).collect();
        out.opaque = columns.iter().find_map(|column| self.at(*column).opaque.clone());
        (out.column.sql_type, out.reads) = (sql_type, columns.to_vec());
        Ok((out, spelled))
    }

    fn table_of(&self, stage: usize) -> String {
        let origin = self.stage(stage).outs.first().and_then(|out| out.origins.first());
        snake_case(origin.and_then(|origin| origin.table.rsplit('.').next()).unwrap_or_default())
    }

    pub fn join(&mut self, how: How, on: &[KeyPair]) -> Result<()> {
        let (left, right) = (self.source()?, self.current);
        self.done.joins.insert(self.step, Sides { left, right, keys: Vec::new() });
        if on.is_empty() {
            return Err(Error::invalid("Choose the columns to match on."));
        }
        let mut keys = Vec::new();
        for pair in on {
            let (a, b) = (self.operand(left, &pair.left)?, self.operand(right, &pair.right)?);
            let (ours, theirs) = (self.at(a).family().class(), self.at(b).family().class());
            if ours != theirs {
                let message = format!(
                    "{} holds {ours}, and {} of {} holds {theirs}.",
                    pair.left,
                    pair.right,
                    self.table_of(right)
                );
                return Err(Error::new(Code::ColumnsDiffer, message)
                    .with_hint("Change the type of one of them first."));
            }
            keys.push((a, b));
        }
        let equal: Vec<_> =
            keys.iter().map(|(a, b)| format!("l.{} = r.{}", self.at(*a).id, self.at(*b).id)).collect();
        let (ours, theirs, equal) =
            (self.stage(left).name.clone(), self.stage(right).name.clone(), equal.join(" AND "));
        let tail = match how {
            How::Anti => format!("FROM {ours} l WHERE NOT EXISTS (SELECT 1 FROM {theirs} r WHERE {equal})"),
            how => format!("FROM {ours} l {} JOIN {theirs} r ON {equal}", format!("{how:?}").to_uppercase()),
        };

        // A key of the same name on both sides is one column.
        let shared: Vec<_> = keys.iter().copied().filter(|(a, b)| self.at(*a).id == self.at(*b).id).collect();
        let mut outs = Vec::new();
        for column in self.done.stages.result(left) {
            outs.push(
                match shared.iter().find(|(a, _)| *a == column && matches!(how, How::Right | How::Full)) {
                    Some(&(a, b)) => {
                        let (out, sides) =
                            self.unite(&self.at(a).column.name.clone(), &[a, b], &["l.", "r."])?;
                        Out { sql: vec![format!("coalesce({})", sides.join(", "))], ..out }
                    }
                    None => Out { sql: vec![format!("l.{}", self.at(column).id)], ..self.carried(column) },
                },
            );
        }
        let added = self
            .done
            .stages
            .result(right)
            .into_iter()
            .filter(|column| how != How::Anti && shared.iter().all(|(_, b)| b != column));
        let added: Vec<_> = added.map(|column| self.carried(column)).collect();
        let clashing: HashSet<_> = outs.iter().map(|out| out.column.name.clone()).collect();
        let mut taken: HashSet<_> = outs.iter().chain(&added).map(|out| out.column.name.clone()).collect();
        for mut out in added {
            out.sql = vec![format!("r.{}", out.id)];
            if clashing.contains(&out.column.name) {
                let prefixed = snake_case(&format!("{} {}", self.table_of(right), out.column.name));
                let mut names = std::iter::once(prefixed.clone())
                    .chain((2..).map(|number| format!("{prefixed}_{number}")));
                let name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
                (out.id, out.column.label, out.column.name) = (self.id(&name), name.clone(), name);
            }
            outs.push(out);
        }
        self.push(Stage {
            outs,
            tails: vec![tail],
            reads: keys.iter().flat_map(|(a, b)| [*a, *b]).collect(),
            ..Stage::default()
        });
        self.done.joins.insert(self.step, Sides { left, right, keys });
        Ok(())
    }

    /// Pairs that are named like a key and what it refers to, the likeliest first.
    pub fn suggest_keys(&self, step: usize) -> Vec<KeyPair> {
        let Some(&Sides { left, right, .. }) = self.done.joins.get(&step) else { return Vec::new() };
        let refers_to = |key: &Out, target: &Out| {
            let table =
                target.origins.first().and_then(|origin| origin.table.rsplit('.').next()).unwrap_or_default();
            let stem = key
                .column
                .name
                .strip_suffix(&target.column.name)
                .map(|stem| stem.trim_end_matches('_'))
                .unwrap_or_default();
            stem.len() > 2 && table.contains(stem.strip_suffix('y').unwrap_or(stem))
        };
        let is_key = |out: &Out| {
            out.column.kind == ColumnType::Id
                || ["id", "key", "code"].iter().any(|end| out.column.name.ends_with(end))
        };
        fn unprefixed(out: &Out) -> Option<&str> {
            out.column.name.split_once('_').filter(|(prefix, _)| prefix.len() <= 2).map(|(_, rest)| rest)
        }
        let mut ranked = Vec::new();
        for (a, b) in
            self.stage(left).shown().flat_map(|(_, a)| self.stage(right).shown().map(move |(_, b)| (a, b)))
        {
            let rank = match a.column.name == b.column.name {
                _ if a.family().class() != b.family().class() => continue,
                false if refers_to(a, b) || refers_to(b, a) => 0,
                true if is_key(a) && a.column.name != "id" => 1,
                false if is_key(a) && unprefixed(a).is_some() && unprefixed(a) == unprefixed(b) => 2,
                true => 3,
                false => continue,
            };
            ranked.push((rank, KeyPair { left: a.column.name.clone(), right: b.column.name.clone() }));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().take(MOST_SUGGESTED).map(|(_, pair)| pair).collect()
    }

    pub fn append(&mut self, chosen: &[String], rows: Appended) -> Result<()> {
        let stages = [self.source()?, self.current];
        let find = |this: &Self, stage: usize, name: &str| {
            this.stage(stage).shown().find(|(_, out)| out.column.name == name).map(|(at, _)| (stage, at))
        };
        let mut names: Vec<_> = chosen.iter().map(|name| snake_case(name)).collect();
        if chosen.is_empty() {
            let mut seen = HashSet::new();
            let all = stages
                .iter()
                .flat_map(|stage| self.stage(*stage).shown())
                .map(|(_, out)| out.column.name.clone());
            names = all.filter(|name| seen.insert(name.clone())).collect();
        }
        let (mut outs, mut missing) = (Vec::new(), [Vec::new(), Vec::new()]);
        for name in &names {
            let sides = stages.map(|stage| find(self, stage, name));
            let present: Vec<_> = sides.iter().flatten().copied().collect();
            if present.is_empty() {
                self.pick(stages[0], name)?;
            }
            let (mut out, spelled) = self.unite(name, &present, &[])?;
            let mut spelled = spelled.into_iter();
            out.sql = Vec::new();
            for (side, missing) in sides.iter().zip(&mut missing) {
                missing.extend(side.is_none().then_some(name.as_str()));
                let null = || {
                    if out.opaque.is_some() { "NULL".into() } else { self.cast("NULL", &out.column.sql_type) }
                };
                let sql = side.and_then(|_| spelled.next()).unwrap_or_else(null);
                out.sql.push(sql);
            }
            if rows == Appended::Distinct {
                present.iter().try_for_each(|column| self.require_plain(*column))?;
            }
            outs.push(out);
        }
        for (missing, side) in missing
            .iter()
            .zip(["The rows above".to_owned(), format!("The rows of {}", self.table_of(stages[1]))])
        {
            if !missing.is_empty() {
                self.warn(format!("{side} lack {}, and get NULL there.", missing.join(", ")));
            }
        }
        let tails = stages.iter().map(|stage| format!("FROM {}", self.stage(*stage).name)).collect();
        let (glue, decisive) = if rows == Appended::All { ("UNION ALL", 0) } else { ("UNION", outs.len()) };
        let reads = (0..decisive).map(|at| (self.current + 1, at)).collect();
        self.push(Stage { outs, tails, glue, reads, ..Stage::default() });
        Ok(())
    }
}
