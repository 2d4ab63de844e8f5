//! A flow as it is saved, sent and written in TOML.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Condition;
use crate::ingest::ColumnType;
use crate::saved::{Scalar, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    /// Also the name of the table that it makes.
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The table that it starts from.
    pub base: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = FlowStep)]
pub struct Step {
    #[serde(flatten)]
    pub action: Action,
    #[serde(default, skip_serializing_if = "is_default")]
    pub disabled: bool,
}

/// A name that a step gives to a column is put in lower snake_case, and kept as its label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[schema(as = FlowAction)]
pub enum Action {
    /// A column of the other table whose name is taken gets that table's name in front.
    Join {
        table: String,
        how: How,
        on: Vec<KeyPair>,
    },
    Filter {
        #[serde(default)]
        combine: Combine,
        conditions: Vec<Condition>,
    },
    /// Adds a column, or replaces the one of that name.
    Calc {
        name: String,
        expression: String,
        #[serde(default, skip_serializing_if = "is_default")]
        column_type: Option<ColumnType>,
    },
    Aggregate {
        #[serde(default)]
        group_by: Vec<String>,
        #[serde(default)]
        measures: Vec<Measure>,
    },
    Append {
        table: String,
        /// Those to keep. None means all of both tables'.
        #[serde(default, skip_serializing_if = "is_default")]
        columns: Vec<String>,
        #[serde(default)]
        rows: Appended,
    },
    /// Makes a column of each value of `on`.
    Pivot {
        #[serde(default)]
        group_by: Vec<String>,
        on: String,
        function: Function,
        #[serde(default, skip_serializing_if = "is_default")]
        column: Option<String>,
    },
    Unpivot {
        columns: Vec<String>,
        names_to: String,
        values_to: String,
        #[serde(default, skip_serializing_if = "is_default")]
        drop_nulls: bool,
    },
    /// The last of `into` gets the whole remainder.
    Split {
        column: String,
        delimiter: String,
        into: Vec<String>,
    },
    /// Keeps the first row by `order`, then by an earlier sort, then by the other columns from left to right.
    Dedupe {
        /// None means all.
        #[serde(default)]
        columns: Vec<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        order: Vec<SortKey>,
    },
    Replace {
        column: String,
        #[serde(default)]
        mode: Match,
        /// Without it, a whole value that is NULL.
        #[serde(default, skip_serializing_if = "is_default")]
        find: Option<Scalar>,
        /// Without it, a whole value becomes NULL and a part is removed. `\1` is a group of a regular expression.
        #[serde(default, skip_serializing_if = "is_default")]
        with: Option<Scalar>,
    },
    Select {
        columns: Vec<String>,
    },
    Drop {
        columns: Vec<String>,
    },
    Rename {
        columns: Vec<Renaming>,
    },
    ChangeType {
        column: String,
        column_type: ColumnType,
        /// For dates in text that is not ISO 8601, as in `%d/%m/%Y`.
        #[serde(default, skip_serializing_if = "is_default")]
        date_format: Option<String>,
        /// `.` or `,`. With it, the other mark may group thousands.
        #[serde(default, skip_serializing_if = "is_default")]
        decimal_mark: Option<char>,
        /// A value that does not fit becomes NULL, and does not fail the run.
        #[serde(default, skip_serializing_if = "is_default")]
        accept_loss: bool,
    },
    /// NULLs come last.
    Sort {
        by: Vec<SortKey>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = JoinKind)]
pub enum How {
    Inner,
    Left,
    Right,
    Full,
    /// The rows that have no match.
    Anti,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyPair {
    pub left: String,
    pub right: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    #[default]
    And,
    Or,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = FlowMeasure)]
pub struct Measure {
    pub name: String,
    pub function: Function,
    #[serde(default, skip_serializing_if = "is_default")]
    pub column: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AggregateFunction)]
pub enum Function {
    Sum,
    #[serde(alias = "avg")]
    Average,
    CountRows,
    CountDistinct,
    #[serde(alias = "min")]
    Minimum,
    #[serde(alias = "max")]
    Maximum,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AppendedRows)]
pub enum Appended {
    #[default]
    All,
    Distinct,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SortKey {
    pub column: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub descending: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ReplaceMode)]
pub enum Match {
    #[default]
    Whole,
    Substring,
    Regex,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Renaming {
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[schema(as = FlowCheck)]
pub enum Check {
    /// Together. Two NULLs count as the same value.
    Unique {
        columns: Vec<String>,
    },
    NotNull {
        columns: Vec<String>,
    },
    /// NULL passes.
    AcceptedValues {
        column: String,
        values: Vec<Scalar>,
    },
    RowCount {
        #[serde(default, skip_serializing_if = "is_default")]
        min: Option<u64>,
        #[serde(default, skip_serializing_if = "is_default")]
        max: Option<u64>,
    },
    /// Must be true for every row. NULL fails.
    Condition {
        expression: String,
    },
}

impl Action {
    /// The table that it brings in.
    pub fn table(&self) -> Option<&str> {
        match self {
            Self::Join { table, .. } | Self::Append { table, .. } => Some(table),
            _ => None,
        }
    }

    pub fn kind(&self) -> String {
        serde_json::json!(self)["type"].as_str().unwrap_or_default().replace('_', " ")
    }
}

impl Flow {
    /// Each step that is not disabled, with its number from 1. The base is number 0.
    pub fn enabled(&self) -> impl Iterator<Item = (usize, &Action)> {
        (1..).zip(&self.steps).filter(|(_, step)| !step.disabled).map(|(number, step)| (number, &step.action))
    }

    /// The tables that it reads, each with the number of the step that brings it in.
    pub fn tables(&self) -> impl Iterator<Item = (usize, &str)> {
        let others = self.enabled().filter_map(|(number, action)| Some((number, action.table()?)));
        std::iter::once((0, self.base.as_str())).chain(others)
    }

    pub fn title_of(&self, step: usize) -> String {
        match step.checked_sub(1).and_then(|at| self.steps.get(at)) {
            Some(Step { action, .. }) => format!("Step {step} ({})", action.kind()),
            None => format!("The base ({})", self.base),
        }
    }
}
