//! What a column means, and which computations keep that.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::engine::Statement;
use crate::ingest::{Column, ColumnType, LocationKind};

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = ColumnMeaning)]
pub struct Meaning {
    #[serde(rename = "type")]
    pub kind: ColumnType,
    #[schema(required)]
    pub currency: Option<String>,
    #[schema(required)]
    pub location: Option<LocationKind>,
}

fn keeps(function: &str, meaning: &Meaning) -> bool {
    match function {
        "min" | "max" | "any_value" | "first" | "last" | "mode" => true,
        "avg" | "mean" | "median" | "round" => {
            matches!(meaning.kind, ColumnType::Currency | ColumnType::Percent)
        }
        "sum" | "abs" | "+" | "-" => meaning.kind == ColumnType::Currency,
        _ => false,
    }
}

impl Meaning {
    pub fn of(column: &Column) -> Self {
        Self { kind: column.kind, currency: column.currency.clone(), location: column.location }
    }

    pub fn apply(&self, column: &mut Column) {
        (column.kind, column.currency, column.location) = (self.kind, self.currency.clone(), self.location);
    }

    pub fn is_kept_by(&self, function: &str) -> bool {
        keeps(function, self)
    }

    /// By name in lower case, where that is certain.
    pub fn of_result(
        statement: &Statement,
        known: impl IntoIterator<Item = (String, Self)>,
    ) -> BTreeMap<String, Self> {
        statement.meanings(known, keeps).into_iter().collect()
    }

    pub fn of_expression<'a>(
        statement: &Statement,
        columns: impl Iterator<Item = &'a Column>,
    ) -> Option<Self> {
        statement.expression_meaning(columns.map(|column| (column.name.clone(), Self::of(column))), keeps)
    }
}
