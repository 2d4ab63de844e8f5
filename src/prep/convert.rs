//! Gives a column one of the ten types. A value that would be rounded or lost fails the run, unless the
//! step accepts that.

use super::compile::Compiler;
use super::family::Family;
use super::stages::{Out, Ref};
use crate::engine::sql::literal;
use crate::error::{Code, Error, Result};
use crate::ingest::ColumnType;

/// What an amount that was computed in floating point is rounded to.
const MONEY: &str = "DECIMAL(38,6)";
const MOST_DECIMALS: u8 = 18;
const ISO_DATE: &str = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)? ?(Z|[-+]\d\d(:?\d\d)?)?)?";

#[derive(Clone, Copy, Default)]
pub struct Reading<'a> {
    pub date_format: Option<&'a str>,
    pub decimal_mark: Option<char>,
    pub accept_loss: bool,
}

/// The number in some text as plain digits, or NULL.
fn digits(text: &str, mark: Option<char>) -> Result<String> {
    let text = format!(r"regexp_replace(trim({text}), '^([-+]?)[$€£¥] ?| ?[$€£¥]$', '\1')");
    let (point, groups) = match mark {
        None => return Ok(format!(r"nullif(regexp_extract({text}, '^[-+]?(\d+\.?\d*|\.\d+)$'), '')")),
        Some('.') => ('.', r"[, \x{a0}\x{202f}]"),
        Some(',') => (',', r"[. \x{a0}\x{202f}]"),
        Some(_) => return Err(Error::invalid("The decimal mark is . or ,")),
    };
    let matched = format!(
        r"nullif(regexp_extract({text}, '^[-+]?((\d+|\d{{1,3}}({groups}\d{{3}})+)([{point}]\d*)?|[{point}]\d+)$'), '')"
    );
    Ok(format!("replace(regexp_replace({matched}, '{groups}', '', 'g'), ',', '.')"))
}

impl Compiler<'_> {
    fn highest(&mut self, column: Ref, measure: &str) -> Result<u8> {
        let found = self.look_up(
            &[column],
            &format!(
                "SELECT least(max({measure}), 99)::VARCHAR FROM {} HAVING count({measure}) > 0",
                self.stage(self.current).name
            ),
        )?;
        Ok(found.into_iter().flatten().find_map(|text| text.parse().ok()).unwrap_or(0))
    }

    /// SQL that is NULL where the text is no such number, and its type.
    fn number_from_text(
        &mut self,
        column: Ref,
        kind: ColumnType,
        mark: Option<char>,
    ) -> Result<(String, String)> {
        let id = self.at(column).id.clone();
        let signs = format!(
            "SELECT DISTINCT regexp_extract({id}, '[$€£¥]') AS sign FROM {} WHERE sign <> '' ORDER BY 1",
            self.stage(self.current).name
        );
        if let [Some(one), Some(other), ..] = &self.look_up(&[column], &signs)?[..] {
            return Err(Error::new(
                Code::ValuesWouldBeLost,
                format!("{id} mixes {one} and {other}, which cannot be added up."),
            )
            .with_hint(
                "Filter for one currency, or calculate a column for the currency and remove the signs.",
            ));
        }
        let is_percent = kind == ColumnType::Percent;
        let digits = digits(
            &if is_percent { format!("regexp_replace(trim({id}), ' ?%$', '')") } else { id.clone() },
            mark,
        )?;
        if kind == ColumnType::Integer {
            return Ok((
                format!(r"TRY_CAST(regexp_replace({digits}, '\.0*$|(\.).*', '\1\1') AS BIGINT)"),
                "BIGINT".into(),
            ));
        }
        let decimals = format!("length(split_part({digits}, '.', 2))");
        let scale = self
            .highest(column, &decimals)?
            .clamp(if kind == ColumnType::Currency { 2 } else { 0 }, MOST_DECIMALS);
        let sql_type = format!("DECIMAL(38,{})", scale + 2 * u8::from(is_percent));
        let shifted = if is_percent {
            format!("{digits} || if(ends_with(trim({id}), '%'), 'e-2', '')")
        } else {
            digits
        };
        Ok((format!("CASE WHEN {decimals} <= {scale} THEN TRY_CAST({shifted} AS {sql_type}) END"), sql_type))
    }

    fn date_from_text(&mut self, column: Ref, format: Option<&str>) -> Result<(String, String)> {
        let text = format!("trim(CAST({} AS VARCHAR))", self.at(column).id);
        if let Some(format) = format.filter(|format| !format.is_empty()) {
            let parsed = format!("try_strptime({text}, {})", Family::Text.literal(format)?);
            // %Y would take 24 for the year 24.
            let parsed = format!("CASE WHEN year({parsed}) >= 1000 THEN {parsed} END");
            let has_time = format
                .split('%')
                .skip(1)
                .any(|field| field.trim_start_matches('-').starts_with(['H', 'I', 'T', 'X', 'c']));
            let sql = if has_time { parsed } else { format!("CAST({parsed} AS DATE)") };
            return self.type_of(&sql, &[column]).map(|sql_type| (sql, sql_type));
        }
        let is_iso = format!("regexp_full_match({text}, '{ISO_DATE}')");
        let detail = format!(
            r"CASE WHEN {is_iso} THEN (length({text}) > 10)::INT + regexp_matches({text}, ':.*[-+Z]')::INT END"
        );
        let sql_type = ["DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"]
            [usize::from(self.highest(column, &detail)?.min(2))];
        Ok((format!("CASE WHEN {is_iso} THEN TRY_CAST({text} AS {sql_type}) END"), sql_type.into()))
    }

    pub fn convert(&mut self, column: Ref, kind: ColumnType, reading: Reading) -> Result<()> {
        use ColumnType as To;
        use Family::*;
        let mut out = self.carried(column);
        let (id, from) = (out.id.clone(), out.family());
        let exact = |sql_type: &str| (self.cast(&id, sql_type), sql_type.to_owned());
        let ((sql, sql_type), wanted) = match (kind, from) {
            (To::Text, Text)
            | (To::Category | To::Location, _)
            | (To::Id, Text | Integer | Decimal(0))
            | (To::Integer, Integer)
            | (To::Decimal | To::Percent, Decimal(_) | Float)
            | (To::Currency, Decimal(_))
            | (To::Boolean, Boolean)
            | (To::Date, Date | Timestamp | Instant) => ((id.clone(), out.column.sql_type.clone()), None),
            (To::Decimal | To::Percent | To::Currency, Integer) => (exact("DECIMAL(38,2)"), None),
            (To::Text, Integer) => (exact("VARCHAR"), None),
            _ if self.is_remote() => return self.require_local("This change of type"),
            (To::Text | To::Id, _) => (exact("VARCHAR"), None),
            (To::Integer, Boolean) => (exact("BIGINT"), None),
            (To::Integer, Decimal(_) | Float) => (
                (format!("CASE WHEN {id} = trunc({id}) THEN TRY_CAST({id} AS BIGINT) END"), "BIGINT".into()),
                Some("a whole number. Round it first"),
            ),
            (To::Currency, Float) => {
                ((format!("TRY_CAST({id} AS {MONEY})"), MONEY.into()), Some("an amount"))
            }
            (To::Integer, Text) => {
                (self.number_from_text(column, kind, reading.decimal_mark)?, Some("a whole number"))
            }
            (To::Decimal | To::Percent | To::Currency, Text) => (
                self.number_from_text(column, kind, reading.decimal_mark)?,
                Some("a number. If it has a comma, choose the decimal mark"),
            ),
            (To::Boolean, Text) => {
                ((format!("TRY_CAST(trim({id}) AS BOOLEAN)"), "BOOLEAN".into()), Some("true or false"))
            }
            (To::Boolean, Integer | Decimal(_) | Float) => (
                (format!("CASE {id} WHEN 1 THEN true WHEN 0 THEN false END"), "BOOLEAN".into()),
                Some("0 or 1"),
            ),
            (To::Date, Text | Integer) => {
                (self.date_from_text(column, reading.date_format)?, Some("a date in that format"))
            }
            _ => {
                let to = format!("{kind:?}").to_lowercase();
                return Err(Error::invalid(format!(
                    "{} holds {}, which cannot become {to}.",
                    out.column.name,
                    from.class()
                )));
            }
        };
        if sql != id {
            self.require_plain(column)?;
        }
        let sql = match wanted.filter(|_| !reading.accept_loss) {
            None => sql,
            Some(wanted) => {
                let (before, after) = (
                    format!("{}: \"", self.flow.title_of(self.step)),
                    format!("\" in {} is not {wanted}.", out.column.name),
                );
                let text = format!("CAST({id} AS VARCHAR)");
                format!(
                    "coalesce({sql}, CASE WHEN trim({text}) <> '' THEN error({} || left({text}, 60) || {}) END)",
                    literal(&before),
                    literal(&after)
                )
            }
        };
        out.column.currency.take_if(|_| kind != To::Currency);
        out.column.location.take_if(|_| kind != To::Location);
        (out.column.kind, out.column.sql_type) = (kind, sql_type);
        let is_own_stage = self.done.steps.last() != Some(&self.current);
        if sql == id && is_own_stage {
            self.done.stages.0[column.0].outs[column.1].column = out.column;
        } else {
            let (outs, _) = self.with_column(Out { sql: vec![sql], ..out });
            self.then(outs, "", Vec::new());
        }
        Ok(())
    }
}
