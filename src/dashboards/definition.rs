//! A dashboard as it is saved, sent and written in TOML.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::metrics::MetricQuery;
use crate::prep::Operator;
use crate::saved::is_default;
use crate::workflows::{Arguments, Parameter};

pub const COLUMNS: u32 = 12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Dashboard {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// Viewers get its widgets' results as its owner would, and nothing more. Only the owner can save it so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run_as_owner: bool,
    /// Each feeds the workflow parameters of its name, unless a widget says otherwise.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filters: Vec<Parameter>,
    #[serde(default)]
    pub widgets: Vec<Widget>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Widget {
    /// Any short text that no other widget of the dashboard has.
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: String,
    /// On a grid of 12 columns, from 0.
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
    pub source: Source,
    /// The settings of a chart, as the workbench saves them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub chart: Value,
    /// Asks a live connection each time, although the dashboard has a schedule.
    #[serde(default, skip_serializing_if = "is_default")]
    pub direct: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[schema(as = WidgetSource)]
pub enum Source {
    Workflow {
        workflow: String,
        query: String,
        /// By parameter, the filter that feeds it. The empty name means none.
        #[serde(default, skip_serializing_if = "is_default")]
        filters: BTreeMap<String, String>,
        /// Parameters that no filter can change.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schema(value_type = HashMap<String, crate::workflows::Given>)]
        fixed: Arguments,
    },
    /// By name. Where several have that name, `NAME#ID`.
    SavedQuery {
        query: String,
    },
    Metric {
        metrics: String,
        query: MetricQuery,
        /// A filter without a value adds no condition.
        #[serde(default, skip_serializing_if = "is_default")]
        filters: Vec<MetricBinding>,
    },
    Markdown {
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MetricBinding {
    pub filter: String,
    pub dimension: String,
    pub operator: Operator,
}
