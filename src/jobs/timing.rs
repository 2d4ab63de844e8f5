//! When a schedule is next due.

use chrono::{DateTime, NaiveTime, Timelike};
use chrono_tz::Tz;
use croner::Cron;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::state::Timestamp;

/// Times of day are `HH:MM`, on the clocks of the schedule's time zone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "every", rename_all = "snake_case", deny_unknown_fields)]
pub enum Timing {
    Hour {
        minute: u8,
    },
    Day {
        at: String,
    },
    /// 1 is Monday, and 7 Sunday.
    Week {
        weekday: u8,
        at: String,
    },
    /// 1 to 28, or 31 for the month's last day.
    Month {
        day: u8,
        at: String,
    },
    /// Five fields, or six with seconds in front.
    Cron {
        expression: String,
    },
    /// Whenever this table gets a new version.
    Change {
        table_id: i64,
    },
    /// For a flow or a workflow: whenever any table that it reads gets a new version.
    Source,
}

impl Timing {
    fn cron(&self) -> Result<Option<Cron>> {
        let clock = |at: &str| match NaiveTime::parse_from_str(at, "%H:%M") {
            Ok(time) => Ok(format!("{} {}", time.minute(), time.hour())),
            Err(_) => Err(Error::invalid(format!("\"{at}\" is not a time of day like 06:30."))),
        };
        let expression = match self {
            Self::Hour { minute } => format!("{minute} * * * *"),
            Self::Day { at } => format!("{} * * *", clock(at)?),
            Self::Week { weekday: weekday @ 1..=7, at } => format!("{} * * {weekday}", clock(at)?),
            Self::Month { day: day @ 1..=28, at } => format!("{} {day} * *", clock(at)?),
            Self::Month { day: 31, at } => format!("{} L * *", clock(at)?),
            Self::Week { .. } => return Err(Error::invalid("The weekday is 1 for Monday to 7 for Sunday.")),
            Self::Month { .. } => {
                return Err(Error::invalid("The day is 1 to 28, or 31 for the month's last."));
            }
            Self::Cron { expression } => {
                crate::error::bounded("cron expression", expression, 1..=200)?.to_owned()
            }
            Self::Change { .. } | Self::Source => return Ok(None),
        };
        expression
            .parse()
            .map(Some)
            .map_err(|cause| Error::invalid(format!("\"{expression}\" is not a cron expression: {cause}")))
    }

    /// The first time after `now`; None where a change decides.
    pub fn next(&self, zone: Tz, now: Timestamp) -> Result<Option<Timestamp>> {
        let Some(cron) = self.cron()? else { return Ok(None) };
        let start =
            DateTime::from_timestamp(now.0.div_euclid(1000), 0).unwrap_or_default().with_timezone(&zone);
        // While clocks go back, a time of day that is later can be an instant that is past.
        let next = cron
            .iter_after(start)
            .take(4_000)
            .map(|time| Timestamp(time.timestamp_millis()))
            .find(|time| *time > now);
        next.map(Some).ok_or_else(|| Error::invalid("That time never comes."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The next few times in Berlin after one in UTC, in UTC.
    fn times(timing: Timing, from: &str, count: usize) -> Vec<String> {
        let start =
            Timestamp(DateTime::parse_from_rfc3339(&format!("{from}:00Z")).unwrap().timestamp_millis());
        let next = |now: &Timestamp| timing.next(chrono_tz::Europe::Berlin, *now).unwrap();
        std::iter::successors(next(&start), next)
            .take(count)
            .map(|time| time.to_string()[5..16].to_owned())
            .collect()
    }

    #[test]
    fn a_daily_time_comes_once_when_clocks_skip_it_or_repeat_it() {
        let daily = || Timing::Day { at: "02:30".into() };
        assert_eq!(times(daily(), "2024-03-30T00:00", 3), ["03-30T01:30", "03-31T01:00", "04-01T00:30"]);
        assert_eq!(times(daily(), "2024-10-26T00:00", 3), ["10-26T00:30", "10-27T00:30", "10-28T01:30"]);
    }

    #[test]
    fn weeks_months_and_bad_timings() {
        assert_eq!(
            times(Timing::Week { weekday: 7, at: "12:00".into() }, "2024-01-01T00:00", 2),
            ["01-07T11:00", "01-14T11:00"]
        );
        assert_eq!(
            times(Timing::Month { day: 31, at: "23:00".into() }, "2024-02-01T00:00", 2),
            ["02-29T22:00", "03-31T21:00"]
        );
        let cron = |expression: &str| Timing::Cron { expression: expression.into() };
        for bad in
            [Timing::Hour { minute: 60 }, Timing::Day { at: "6".into() }, cron("* *"), cron("0 0 30 2 *")]
        {
            assert!(bad.next(Tz::UTC, Timestamp::now()).is_err(), "{bad:?}");
        }
    }
}
