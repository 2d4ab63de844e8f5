//! Steps that change what a row stands for: aggregate, pivot and unpivot.

use super::compile::{Compiler, Target, unfaithful};
use super::family::Family;
use super::recipe::{Function, Measure};
use super::stages::{Out, Ref, Role};
use crate::engine::sql::literal;
use crate::error::{Code, Error, Result};
use crate::ingest::{ColumnType, snake_case};
use crate::query::Meaning;

const MOST_PIVOTED: usize = 1_000;

/// With words for the signs that tell values apart, such as `<5` and `>5`, or `A+` and `A-`.
fn pivot_name(value: &str) -> String {
    let signs = [
        ('<', "lt"),
        ('>', "gt"),
        ('≤', "le"),
        ('≥', "ge"),
        ('=', "eq"),
        ('+', "plus"),
        ('#', "hash"),
        ('%', "pct"),
        ('*', "star"),
        ('$', "dollar"),
        ('€', "euro"),
        ('£', "pound"),
    ];
    let value = value.trim();
    let spell = |(at, character): (usize, char)| match signs.iter().find(|(sign, _)| *sign == character) {
        Some((_, word)) => format!(" {word} "),
        None if character == '-' && (at == 0 || at + 1 == value.len()) => " minus ".into(),
        None => character.into(),
    };
    snake_case(&value.char_indices().map(spell).collect::<String>())
}

impl Compiler<'_> {
    fn measure(&mut self, name: &str, function: Function, column: Option<&str>) -> Result<Out> {
        let column = column.filter(|column| !column.is_empty());
        let counted = |out: Out| Out {
            column: crate::ingest::Column { kind: ColumnType::Integer, ..out.column },
            ..out
        };
        let column = match (function, column) {
            (Function::CountRows, None) => {
                return self.named(name, "BIGINT", "count(*)".into(), Vec::new()).map(counted);
            }
            (Function::CountRows, Some(_)) => {
                return Err(Error::invalid(format!("{name} counts rows, so it takes no column.")));
            }
            (_, column) => self.operand(self.current, column.unwrap_or_default())?,
        };
        let Out { id, column: like, .. } = self.carried(column);
        let (family, sum) = (Family::of(&like.sql_type), format!("sum({id})"));
        let (sql, sql_type) = match (function, family) {
            (Function::CountDistinct, _) => {
                return self
                    .named(name, "BIGINT", format!("count(DISTINCT {id})"), vec![column])
                    .map(counted);
            }
            (Function::Minimum | Function::Maximum, Family::Boolean) if self.target == Target::Postgres => {
                return Err(unfaithful("Ranking true and false"));
            }
            (Function::Minimum, _) => (format!("min({id})"), like.sql_type.clone()),
            (Function::Maximum, _) => (format!("max({id})"), like.sql_type.clone()),
            (_, Family::Float) if self.is_remote() => {
                return Err(unfaithful("Adding up floating-point numbers"));
            }
            // Each engine's own average has its own precision.
            (Function::Average, _) if family.is_number() => {
                (format!("{} / nullif(count({id}), 0)", self.cast(&sum, "DOUBLE")), "DOUBLE".into())
            }
            (_, Family::Integer) => (self.cast(&sum, "BIGINT"), "BIGINT".into()),
            (_, Family::Decimal(scale)) => (sum, format!("DECIMAL(38,{scale})")),
            (_, Family::Float) => (sum, "DOUBLE".into()),
            _ => {
                let message = format!("{} holds {}, which cannot be added up.", like.name, family.class());
                return Err(Error::new(Code::ColumnsDiffer, message).with_hint("Change its type first."));
            }
        };
        let mut out = self.named(name, &sql_type, sql, vec![column])?;
        if matches!(function, Function::Minimum | Function::Maximum)
            || matches!(like.kind, ColumnType::Currency | ColumnType::Percent)
        {
            Meaning::of(&like).apply(&mut out.column);
        } else {
            out.column.kind = if sql_type == "BIGINT" { ColumnType::Integer } else { ColumnType::Decimal };
        }
        Ok(out)
    }

    fn group(&mut self, keys: Vec<Ref>, measures: Vec<Out>) {
        let outs = keys.iter().map(|key| self.carried(*key)).chain(measures).collect();
        // Gives one row, even where no measure is used.
        self.then(
            outs,
            &format!("\n  GROUP BY {}", if keys.is_empty() { "()".into() } else { self.ids(&keys) }),
            keys,
        );
    }

    pub fn aggregate(&mut self, group_by: &[String], measures: &[Measure]) -> Result<()> {
        let keys = self.operands(group_by)?;
        let measures = measures
            .iter()
            .map(|it| self.measure(&it.name, it.function, it.column.as_deref()))
            .collect::<Result<_>>()?;
        self.group(keys, measures);
        Ok(())
    }

    pub fn pivot(
        &mut self,
        group_by: &[String],
        on: &str,
        function: Function,
        column: Option<&str>,
    ) -> Result<()> {
        self.require_local("Pivoting")?;
        let (mut keys, on) = (self.operands(group_by)?, self.operand(self.current, on)?);
        if keys.contains(&on) {
            return Err(Error::invalid("The column that is pivoted cannot also be grouped by."));
        }
        let mut measure = self.measure("value", function, column)?;
        let (id, from) = (self.at(on).id.clone(), &self.stage(self.current).name);
        let select = format!(
            "SELECT CAST({id} AS VARCHAR) FROM {from} GROUP BY {id} ORDER BY {id} NULLS LAST LIMIT {}",
            MOST_PIVOTED + 1
        );
        let values = self.look_up(&[on], &select)?;
        if values.len() > MOST_PIVOTED {
            return Err(Error::new(
                Code::LimitExceeded,
                format!("{id} has more than 1,000 values, and each would be a column."),
            ));
        }

        // First one row for each cell, so that the many filters below see few rows.
        let groups = keys.len();
        (measure.id, measure.role) = (self.id("#value"), Role::Helper);
        keys.push(on);
        self.group(keys, vec![measure]);
        let (keys, on, cell): (Vec<_>, _, _) = (
            (0..groups).map(|at| (self.current, at)).collect(),
            (self.current, groups),
            (self.current, groups + 1),
        );

        let labels: Vec<_> = values
            .iter()
            .map(|value| value.as_deref().map_or("NULL", |text| if text.is_empty() { "blank" } else { text }))
            .collect();
        let mut names: Vec<_> = labels.iter().map(|label| pivot_name(label)).collect();
        let mut uses = std::collections::HashMap::<_, usize>::new();
        names
            .iter()
            .chain(keys.iter().map(|key| &self.at(*key).column.name))
            .for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        // None of them gets the plain name, which could pass from one to another between runs.
        for (name, value) in
            names.iter_mut().zip(&values).filter(|(name, _)| name.is_empty() || uses[&**name] > 1)
        {
            let digest = ring::digest::digest(&ring::digest::SHA256, format!("{value:?}").as_bytes());
            *name = format!(
                "{}_{}",
                if name.is_empty() { "value" } else { name.as_str() },
                hex::encode(&digest.as_ref()[..3])
            );
        }
        let mut cells = Vec::new();
        for (at, name) in names.iter().enumerate() {
            let test = values[at].as_ref().map_or(Ok(format!("{id} IS NULL")), |text| {
                Family::Text.literal(text).map(|text| format!("CAST({id} AS VARCHAR) = {text}"))
            })?;
            let mut out = self.carried(cell);
            let sql = format!("any_value({}) FILTER ({test})", out.id);
            out.sql = vec![if matches!(function, Function::CountRows | Function::CountDistinct) {
                format!("coalesce({sql}, 0)")
            } else {
                sql
            }];
            (out.id, out.role, out.column.name, out.column.label) =
                (self.id(name), Role::Shown, name.clone(), labels[at].into());
            out.origins.extend(self.at(on).origins.iter().cloned());
            out.reads.push(on);
            cells.push(out);
        }
        self.group(keys, cells);
        Ok(())
    }

    pub fn unpivot(
        &mut self,
        columns: &[String],
        [names_to, values_to]: [&String; 2],
        drop_nulls: bool,
    ) -> Result<()> {
        self.require_local("Unpivoting")?;
        let columns = self.operands(columns)?;
        if columns.is_empty()
            || columns.iter().collect::<std::collections::HashSet<_>>().len() < columns.len()
        {
            return Err(Error::invalid("Choose the columns to turn into rows, each once."));
        }
        let names: Vec<_> = columns.iter().map(|column| literal(&self.at(*column).column.name)).collect();
        let mut name =
            self.named(names_to, "VARCHAR", format!("unnest([{}])", names.join(", ")), Vec::new())?;
        name.column.kind = ColumnType::Category;
        let (like, spelled) = self.unite(values_to, &columns, &[])?;
        let mut value = self.named(
            values_to,
            &like.column.sql_type,
            format!("unnest([{}])", spelled.join(", ")),
            columns.clone(),
        )?;
        Meaning::of(&like.column).apply(&mut value.column);

        let mut outs = self.carry_all();
        outs.retain(|out| !columns.contains(&out.reads[0]));
        let (at, test) = (outs.len(), format!("\n  WHERE {} IS NOT NULL", value.id));
        outs.extend([name, value]);
        self.then(outs, "", vec![(self.current + 1, at)]);
        if drop_nulls {
            self.then(self.carry_all(), &test, vec![(self.current, at + 1)]);
        }
        Ok(())
    }
}
