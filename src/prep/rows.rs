//! Steps that choose or order rows, and leave the columns as they are.

use super::Condition;
use super::compile::{Compiler, unfaithful};
use super::recipe::{Combine, SortKey};
use super::stages::{Out, Ref, Role, sort_key};
use crate::error::{Error, Result};

impl Compiler<'_> {
    pub fn filter(&mut self, combine: Combine, conditions: &[Condition]) -> Result<()> {
        if !(1..=200).contains(&conditions.len()) {
            return Err(Error::invalid("Give 1 to 200 conditions."));
        }
        let (mut reads, mut spelled) = (Vec::new(), Vec::new());
        for condition in conditions {
            let column = self.operand(self.current, &condition.column)?;
            let out = self.at(column);
            if self.is_remote() && !condition.is_portable(out.family()) {
                return Err(unfaithful(format!("The condition on {}", condition.column)));
            }
            spelled.push(condition.sql(&out.id, out.family(), self.is_remote())?);
            reads.push(column);
        }
        let glue = if combine == Combine::And { " AND " } else { " OR " };
        self.then(self.carry_all(), &format!("\n  WHERE {}", spelled.join(glue)), reads);
        Ok(())
    }

    fn sort_keys(&mut self, keys: &[SortKey]) -> Result<Vec<(Ref, bool)>> {
        keys.iter().map(|key| Ok((self.operand(self.current, &key.column)?, key.descending))).collect()
    }

    /// An earlier sort breaks this one's ties.
    pub fn sort(&mut self, keys: &[SortKey]) -> Result<()> {
        if keys.is_empty() {
            return Err(Error::invalid("Choose a column to sort by."));
        }
        let (mut outs, earlier): (Vec<_>, Vec<_>) =
            self.carry_all().into_iter().partition(|out| out.role == Role::Shown);
        for (place, (column, descending)) in (1..).zip(self.sort_keys(keys)?) {
            let Out { id, column: like, .. } = self.carried(column);
            let key = self.helper(&format!("#order {}.{place}", self.step), &like.sql_type, id, vec![column]);
            outs.push(Out { role: Role::Order { descending }, ..key });
        }
        outs.extend(earlier);
        self.then(outs, "", Vec::new());
        Ok(())
    }

    /// Rows that tie in this order are equal in every column, so which of them survives cannot show.
    pub fn dedupe(&mut self, columns: &[String], order: &[SortKey]) -> Result<()> {
        let stage = self.current;
        let shown: Vec<_> = self.stage(stage).shown().map(|(at, _)| (stage, at)).collect();
        let keys = if columns.is_empty() { shown.clone() } else { self.operands(columns)? };
        let chosen = self.sort_keys(order)?;
        let (sorted, earlier) = self.stage(stage).order();
        let others = shown.iter().filter(|column| !keys.contains(column)).map(|column| (*column, false));
        let spell = |(column, descending): (Ref, bool)| sort_key(&self.at(column).id, descending);
        let order: Vec<_> = chosen.into_iter().map(spell).chain(earlier).chain(others.map(spell)).collect();
        let order = if order.is_empty() { String::new() } else { format!(" ORDER BY {}", order.join(", ")) };
        let reads: Vec<_> = shown.into_iter().chain(sorted.into_iter().map(|at| (stage, at))).collect();
        reads.iter().try_for_each(|column| self.require_plain(*column))?;

        let rank = self.helper(
            "#rank",
            "BIGINT",
            format!("row_number() OVER (PARTITION BY {}{order})", self.ids(&keys)),
            reads,
        );
        let test = format!("\n  WHERE {} = 1", rank.id);
        let (outs, at) = self.with_column(rank);
        self.then(outs, "", Vec::new());
        self.then(self.carry_all(), &test, vec![(self.current, at)]);
        Ok(())
    }
}
