//! A table's metrics as they are saved, and a question put to them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ingest::ColumnType;
use crate::prep::{Condition, Function, SortKey};
use crate::saved::is_default;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MetricSet {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    pub table: String,
    #[serde(default)]
    pub measures: Vec<Measure>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dimensions: Vec<Dimension>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub filters: Vec<Filter>,
}

/// Has a `function`, or is the ratio of two earlier measures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MetricMeasure)]
pub struct Measure {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub function: Option<Function>,
    /// A column, or an expression over one row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub of: Option<String>,
    /// Named filters that its rows must all pass.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filters: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub numerator: Option<String>,
    /// Where it is zero, the ratio is NULL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub denominator: Option<String>,
    /// How it is shown: integer, decimal, currency or percent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub column_type: Option<ColumnType>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MetricDimension)]
pub struct Dimension {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// Without one, it is the column of its name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expression: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MetricFilter)]
pub struct Filter {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    pub condition: String,
}

/// Its result has a column for the time, then for each dimension and each measure, under their names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MetricQuery {
    pub measures: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dimensions: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub time: Option<Time>,
    /// Named filters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filters: Vec<String>,
    /// On dimensions, before they are cut to a grain.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
    /// By the time and the dimensions by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: Vec<SortKey>,
    /// Keeps only the first rows in that order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub top: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MetricTime)]
pub struct Time {
    pub dimension: String,
    pub grain: Grain,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schema(as = TimeGrain)]
pub enum Grain {
    Hour,
    Day,
    /// From Monday.
    Week,
    Month,
    Quarter,
    Year,
}
crate::state::stored_by_name!(Grain);
