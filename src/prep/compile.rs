//! The one compiler from a flow to SQL, for previews and runs alike. It compiles for DuckDB first, and with
//! the types found then, for a database. There, a step without a faithful translation is an error.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use arrow::array::AsArray;

use super::drift::{Use, likely_name};
use super::family::Family;
use super::recipe::{Action, Flow};
use super::stages::{Origin, Out, Ref, Role, Stage, Stages};
use crate::catalog::Resolved;
use crate::engine::{Engine, Session, sql};
use crate::error::{Code, Error, Result, bounded};
use crate::ingest::{Column, column_type_of, snake_case};
use crate::query::Shape;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    DuckDb,
    Postgres,
    Trino,
}

#[derive(Clone)]
pub struct Input {
    pub table: Resolved,
    pub shape: Shape,
}

/// By the number of the step that brings each in.
pub type Inputs = BTreeMap<usize, Result<Input>>;

/// The two sides of a join, and its pairs of keys.
pub struct Sides {
    pub left: usize,
    pub right: usize,
    pub keys: Vec<(Ref, Ref)>,
}

#[derive(Default)]
pub struct Compiled {
    pub stages: Stages,
    /// The last stage of each step that compiled, by its number.
    pub steps: Vec<usize>,
    /// What stopped the next one.
    pub error: Option<Error>,
    pub warnings: Vec<(usize, String)>,
    pub uses: Vec<Use>,
    pub joins: HashMap<usize, Sides>,
    /// The first stage of each table, by step.
    pub sources: BTreeMap<usize, usize>,
    /// Whether a step had to look at rows to learn its columns.
    pub has_read_rows: bool,
    /// The types that DuckDB gave expressions, in order.
    pub types: VecDeque<String>,
}

pub struct Compiler<'a> {
    pub engine: &'a Engine,
    pub session: &'a Session,
    /// False where the session has no tables.
    pub has_rows: bool,
    pub target: Target,
    pub flow: &'a Flow,
    pub inputs: &'a Inputs,
    /// Every column name that the flow had when it was saved, to tell which are new.
    pub known: &'a HashSet<String>,
    pub step: usize,
    /// The stage that the next step reads.
    pub current: usize,
    pub done: Compiled,
    pub aliases: HashMap<String, usize>,
}

/// Why a flow cannot run on its database.
pub fn unfaithful(what: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{what} has no translation that is sure to give the same rows."))
}

impl Compiled {
    pub fn last(&self) -> Result<usize> {
        self.error.clone().map_or(Ok(self.steps.last().copied().unwrap_or(0)), Err)
    }
}

impl<'a> Compiler<'a> {
    pub fn new(
        engine: &'a Engine,
        session: &'a Session,
        flow: &'a Flow,
        inputs: &'a Inputs,
        known: &'a HashSet<String>,
    ) -> Self {
        let (done, aliases) = Default::default();
        Self {
            engine,
            session,
            has_rows: true,
            target: Target::DuckDb,
            flow,
            inputs,
            known,
            step: 0,
            current: 0,
            done,
            aliases,
        }
    }

    /// Stops at the first step that is wrong.
    pub fn compile(mut self) -> Self {
        for step in 0..=self.flow.steps.len() {
            self.step = step;
            let compiled = match step.checked_sub(1).map(|at| &self.flow.steps[at]) {
                None => self.source().map(drop),
                Some(step) if step.disabled => Ok(()),
                Some(step) => self.action(&step.action),
            };
            if let Err(error) = compiled {
                self.done.error = Some(error.context(self.flow.title_of(step)));
                break;
            }
            self.done.steps.push(self.current);
        }
        self
    }

    fn action(&mut self, action: &Action) -> Result<()> {
        match action {
            Action::Join { how, on, .. } => self.join(*how, on),
            Action::Append { columns, rows, .. } => self.append(columns, *rows),
            Action::Filter { combine, conditions } => self.filter(*combine, conditions),
            Action::Dedupe { columns, order } => self.dedupe(columns, order),
            Action::Sort { by } => self.sort(by),
            Action::Aggregate { group_by, measures } => self.aggregate(group_by, measures),
            Action::Pivot { group_by, on, function, column } => {
                self.pivot(group_by, on, *function, column.as_deref())
            }
            Action::Unpivot { columns, names_to, values_to, drop_nulls } => {
                self.unpivot(columns, [names_to, values_to], *drop_nulls)
            }
            Action::Calc { name, expression, column_type } => self.calc(name, expression, *column_type),
            Action::Split { column, delimiter, into } => self.split(column, delimiter, into),
            Action::Replace { column, mode, find, with } => {
                self.replace(column, *mode, find.as_ref(), with.as_ref())
            }
            Action::Select { columns } => self.select(columns),
            Action::Drop { columns } => self.drop_columns(columns),
            Action::Rename { columns } => self.rename(columns),
            Action::ChangeType { column, column_type, date_format, decimal_mark, accept_loss } => {
                let reading = super::convert::Reading {
                    date_format: date_format.as_deref(),
                    decimal_mark: *decimal_mark,
                    accept_loss: *accept_loss,
                };
                let column = self.pick(self.current, column)?;
                self.convert(column, *column_type, reading)
            }
        }?;
        let (stage, mut seen) = (&self.done.stages.0[self.current], HashSet::new());
        match stage.shown().find(|(_, out)| !seen.insert(&out.column.name)) {
            Some((_, out)) => {
                Err(Error::invalid(format!("Two columns would be called {}.", out.column.name))
                    .with_hint("Choose another name."))
            }
            None if seen.is_empty() => Err(Error::invalid("No column would be left.")),
            None => Ok(()),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.target != Target::DuckDb
    }

    pub fn require_local(&self, what: &str) -> Result<()> {
        if self.is_remote() { Err(unfaithful(what)) } else { Ok(()) }
    }

    /// Databases shorten long names, or ignore their case.
    pub fn id(&mut self, name: &str) -> String {
        let next = self.aliases.len();
        match self.target {
            Target::DuckDb => sql::quote_if_needed(name),
            _ => format!("c{}", self.aliases.entry(name.into()).or_insert(next)),
        }
    }

    pub fn cast(&self, sql: &str, to: &str) -> String {
        match (self.target, Family::of(to)) {
            (Target::Postgres, Family::Decimal(_)) => format!("CAST({sql} AS numeric)"),
            (Target::Postgres, Family::Float) => format!("CAST({sql} AS float8)"),
            // Orders text by its bytes, as DuckDB does.
            (Target::Postgres, Family::Text) => format!("(CAST({sql} AS text) COLLATE \"C\")"),
            (Target::Trino, Family::Timestamp) => format!("CAST({sql} AS timestamp(6))"),
            _ => format!("CAST({sql} AS {to})"),
        }
    }

    pub fn at(&self, column: Ref) -> &Out {
        &self.done.stages[column]
    }

    pub fn stage(&self, stage: usize) -> &Stage {
        &self.done.stages.0[stage]
    }

    pub fn warn(&mut self, warning: String) {
        self.done.warnings.push((self.step, warning));
    }

    /// The column that a step names. It is recorded, so that a later run notices if it has become another.
    pub fn pick(&mut self, stage: usize, name: &str) -> Result<Ref> {
        let (plain, shown) = (snake_case(name), || self.stage(stage).shown());
        let found = shown()
            .find(|(_, out)| out.column.name == name)
            .or_else(|| shown().find(|(_, out)| out.column.name == plain));
        let Some((at, out)) = found else {
            if name.trim().is_empty() {
                return Err(Error::invalid("Choose a column."));
            }
            let error = Error::new(Code::ColumnsDiffer, format!("There is no column {name:.200}."));
            return Err(likely_name(
                error,
                name,
                shown().map(|(_, out)| out.column.name.as_str()),
                self.known,
            ));
        };
        self.done.uses.push(Use::of(self.step, out));
        Ok((stage, at))
    }

    /// A column that a step compares or computes with.
    pub fn operand(&mut self, stage: usize, name: &str) -> Result<Ref> {
        let column = self.pick(stage, name)?;
        self.require_plain(column).map(|()| column)
    }

    pub fn require_plain(&self, column: Ref) -> Result<()> {
        let out = self.at(column);
        out.opaque
            .as_ref()
            .map_or(Ok(()), |kind| Err(unfaithful(format!("Using {} ({kind})", out.column.name))))
    }

    pub fn operands(&mut self, names: &[String]) -> Result<Vec<Ref>> {
        names.iter().map(|name| self.operand(self.current, name)).collect()
    }

    pub fn ids(&self, columns: &[Ref]) -> String {
        columns.iter().map(|column| self.at(*column).id.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// A column as it is, in a stage that reads the one that it is in.
    pub fn carried(&self, column: Ref) -> Out {
        let out = self.at(column);
        Out { sql: vec![out.id.clone()], reads: vec![column], ..out.clone() }
    }

    /// The current stage's columns and sort keys.
    pub fn carry_all(&self) -> Vec<Out> {
        self.done.stages.result(self.current).into_iter().map(|column| self.carried(column)).collect()
    }

    /// A new column under the name that a user typed.
    pub fn named(&mut self, label: &str, sql_type: &str, sql: String, reads: Vec<Ref>) -> Result<Out> {
        let label = bounded("column's name", label, 1..=200)?;
        let name = snake_case(label);
        if name.is_empty() {
            return Err(Error::new(
                Code::InvalidName,
                format!("The name \"{label}\" needs a letter or a digit."),
            ));
        }
        let mut out = self.helper(&name, sql_type, sql, reads);
        (out.role, out.column.label) = (Role::Shown, label.into());
        Ok(out)
    }

    /// A name with `#` in it is no column's.
    pub fn helper(&mut self, name: &str, sql_type: &str, sql: String, reads: Vec<Ref>) -> Out {
        let kind = column_type_of(name, sql_type);
        let column = Column {
            name: name.into(),
            label: name.into(),
            kind,
            sql_type: sql_type.into(),
            currency: None,
            location: None,
        };
        let origins = reads.iter().flat_map(|read| self.at(*read).origins.iter().cloned()).collect();
        // Trino finds NaN neither equal to anything nor greater.
        let opaque =
            (self.target == Target::Trino && Family::of(sql_type) == Family::Float).then(|| "double".into());
        Out { id: self.id(name), column, role: Role::Helper, sql: vec![sql], reads, origins, opaque }
    }

    /// Adds a stage that reads the current one. `rest` follows its `FROM`.
    pub fn then(&mut self, outs: Vec<Out>, rest: &str, reads: Vec<Ref>) {
        let tail = format!("FROM {}{rest}", self.stage(self.current).name);
        self.push(Stage { outs, tails: vec![tail], reads, ..Stage::default() });
    }

    pub fn push(&mut self, stage: Stage) {
        let (count, prefix) = (self.done.stages.0.len(), format!("\"step {}", self.step));
        // No table has a space in its name.
        let name = match (self.target, count - self.done.steps.last().map_or(0, |last| last + 1)) {
            (Target::DuckDb, 0) => format!("{prefix}\""),
            (Target::DuckDb, part) => format!("{prefix}, part {}\"", part + 1),
            _ => format!("tarn_{count}"),
        };
        self.done.stages.0.push(Stage { name, ..stage });
        self.current = count;
    }

    /// Adds the stage that reads this step's table, and returns the stage that was current.
    pub fn source(&mut self) -> Result<usize> {
        let input = self
            .inputs
            .get(&self.step)
            .ok_or_else(|| Error::internal("a step has no input"))?
            .as_ref()
            .map_err(Error::clone)?;
        let (before, database) = (self.current, input.shape.database.as_ref().filter(|_| self.is_remote()));
        let mut outs = Vec::new();
        for (at, column) in input.shape.columns.iter().enumerate() {
            let id = self.id(&column.name);
            let (sql, opaque) = database
                .map_or((id.clone(), None), |database| self.remote_column(column, &database.columns[at]));
            let origin =
                Origin { step: self.step, table: input.table.name.clone(), column: column.name.clone() };
            outs.push(Out {
                column: column.clone(),
                id,
                role: Role::Shown,
                sql: vec![sql],
                reads: Vec::new(),
                origins: [origin].into(),
                opaque,
            });
        }
        let table = database.map_or_else(
            || sql::table_name(&input.table.path.join(".")),
            |database| sql::quote_all(&database.link.table, "."),
        );
        self.push(Stage { outs, tails: vec![format!("FROM {table}")], ..Stage::default() });
        self.done.sources.insert(self.step, self.current);
        Ok(before)
    }

    /// DuckDB's type for an expression over these columns, of which one row gives one value.
    pub fn type_of(&mut self, expression: &str, reads: &[Ref]) -> Result<String> {
        if self.is_remote() {
            return self.done.types.pop_front().ok_or_else(|| Error::internal("a type is not known"));
        }
        let columns = reads.iter().map(|read| &self.at(*read).column);
        let found = super::expression::type_of(self.session, expression, columns)?;
        self.done.types.push_back(found.clone());
        Ok(found)
    }

    /// Runs `select`, which reads these columns of the current stage and gives one column of text.
    pub fn look_up(&mut self, reads: &[Ref], select: &str) -> Result<Vec<Option<String>>> {
        self.done.has_read_rows = true;
        if !self.has_rows {
            return Err(unfaithful("Taking columns or types from the rows"));
        }
        let found = self
            .session
            .query(&format!("{}\n{select}", self.done.stages.with(self.current, reads.to_vec(), false)))?
            .collect()?;
        let texts = arrow::compute::cast(found.column(0), &arrow::datatypes::DataType::Utf8)?;
        Ok(texts.as_string::<i32>().iter().map(|text| text.map(str::to_owned)).collect())
    }
}
