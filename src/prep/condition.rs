//! A condition on one column, as filters and metrics use it. Its values are only ever values.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::family::{Family, moment};
use crate::error::{Error, Result};
use crate::saved::{Scalar, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ColumnCondition)]
pub struct Condition {
    pub column: String,
    pub operator: Operator,
    /// A date without a time stands for the whole day.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<Scalar>,
    /// For `in`, `not_in` and `between`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub values: Vec<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore_case: bool,
}

/// `not_equals`, `not_in` and `not_contains` keep NULLs. `between` includes both ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
#[schema(as = ConditionOperator)]
pub enum Operator {
    Equals,
    NotEquals,
    LessThan,
    AtMost,
    GreaterThan,
    AtLeast,
    In,
    NotIn,
    Between,
    Contains,
    NotContains,
    StartsWith,
    EndsWith,
    /// NULL or the empty text.
    IsEmpty,
    IsNotEmpty,
    IsNull,
    IsNotNull,
    /// The empty text alone.
    EqualsBlank,
}
crate::state::stored_by_name!(Operator);

impl Condition {
    pub fn new(column: &str, operator: Operator, values: Vec<Scalar>) -> Self {
        Self { column: column.into(), operator, value: None, values, ignore_case: false }
    }

    fn texts(&self) -> Result<Vec<&str>> {
        use Operator::*;
        let texts: Vec<_> = self.value.iter().chain(&self.values).map(|value| value.0.as_str()).collect();
        let (counts, wanted) = match self.operator {
            In | NotIn => (1..=10_000, "1 to 10,000 values"),
            Between => (2..=2, "two values"),
            IsEmpty | IsNotEmpty | IsNull | IsNotNull | EqualsBlank => (0..=0, "no value"),
            _ => (1..=1, "one value"),
        };
        match counts.contains(&texts.len()) {
            true => Ok(texts),
            false => Err(Error::invalid(format!("{} takes {wanted}.", self.operator))),
        }
    }

    fn is_textual(&self) -> bool {
        use Operator::*;
        matches!(self.operator, Contains | NotContains | StartsWith | EndsWith)
    }

    /// Whether PostgreSQL and Trino read its SQL as DuckDB does.
    pub fn is_portable(&self, family: Family) -> bool {
        !self.ignore_case && (family == Family::Text || !self.is_textual())
    }

    /// `subject` is SQL that needs no brackets.
    pub fn sql(&self, subject: &str, family: Family, is_remote: bool) -> Result<String> {
        self.spell(subject, family, is_remote).map_err(|error| error.context(&self.column))
    }

    fn spell(&self, subject: &str, mut family: Family, is_remote: bool) -> Result<String> {
        use Operator::*;
        let (texts, mut column) = (self.texts()?, subject.to_owned());
        if self.is_textual() && family != Family::Text {
            (column, family) = (format!("CAST({column} AS VARCHAR)"), Family::Text);
        }
        let mut values = texts.iter().map(|text| family.literal(text)).collect::<Result<Vec<_>>>()?;
        if self.ignore_case && family == Family::Text {
            std::iter::once(&mut column).chain(&mut values).for_each(|sql| *sql = format!("lower({sql})"));
        }
        let next_day = |text: &str| {
            let (day, _) = moment(text.trim())
                .filter(|(_, has_time)| !has_time && matches!(family, Family::Timestamp | Family::Instant))?;
            Some(format!(
                "DATE '{}'",
                day.date().succ_opt()?.format("%F").to_string().trim_start_matches('+')
            ))
        };
        // Not by a cast, which rounds the last nanosecond of a day up to the next.
        let compare = |operator: &str, at: usize| {
            let (value, next) = (&values[at], next_day(texts[at]));
            match (operator, next) {
                ("=", Some(next)) => format!("({column} >= {value} AND {column} < {next})"),
                ("<>", Some(next)) => format!("({column} < {value} OR {column} >= {next})"),
                ("<=", Some(next)) => format!("{column} < {next}"),
                (">", Some(next)) => format!("{column} >= {next}"),
                _ => format!("{column} {operator} {value}"),
            }
        };
        let among = || match texts.iter().all(|text| next_day(text).is_none()) {
            true => format!("{column} IN ({})", values.join(", ")),
            false => {
                format!("({})", (0..texts.len()).map(|at| compare("=", at)).collect::<Vec<_>>().join(" OR "))
            }
        };
        let contains = || {
            if is_remote {
                format!("strpos({column}, {}) > 0", values[0])
            } else {
                format!("contains({column}, {})", values[0])
            }
        };
        let unless = |condition: String| format!("({subject} IS NULL OR NOT ({condition}))");
        Ok(match self.operator {
            Equals => compare("=", 0),
            NotEquals => format!("({subject} IS NULL OR {})", compare("<>", 0)),
            LessThan => compare("<", 0),
            AtMost => compare("<=", 0),
            GreaterThan => compare(">", 0),
            AtLeast => compare(">=", 0),
            In => among(),
            NotIn => unless(among()),
            Between => format!("({} AND {})", compare(">=", 0), compare("<=", 1)),
            Contains => contains(),
            NotContains => unless(contains()),
            StartsWith if is_remote => format!("strpos({column}, {}) = 1", values[0]),
            StartsWith => format!("starts_with({column}, {})", values[0]),
            EndsWith if is_remote => format!("strpos(reverse({column}), reverse({})) = 1", values[0]),
            EndsWith => format!("ends_with({column}, {})", values[0]),
            IsEmpty if family == Family::Text => format!("({subject} IS NULL OR {subject} = '')"),
            IsNotEmpty if family == Family::Text => format!("{subject} <> ''"),
            IsEmpty | IsNull => format!("{subject} IS NULL"),
            IsNotEmpty | IsNotNull => format!("{subject} IS NOT NULL"),
            EqualsBlank if family == Family::Text => format!("{subject} = ''"),
            EqualsBlank => return Err(Error::invalid("Only text can be blank.").with_hint("Use is_null.")),
        })
    }
}
