//! Google Analytics 4: five reports by day. Recent days are restated and their rows can vanish, so each pass
//! replaces whole days.

use std::collections::HashSet;

use chrono::{Days, NaiveDate};

use super::blocks::*;

/// A report's dimensions, which are its key, and its metrics.
const REPORTS: [(&str, &[&str], &[&str]); 5] = [
    ("daily", &["date"], &["activeUsers", "newUsers", "keyEvents"]),
    ("acquisition", &["date", "sessionSource", "sessionMedium"], &["sessions", "totalUsers"]),
    ("pages", &["date", "pagePath"], &["screenPageViews"]),
    ("events", &["date", "eventName"], &["eventCount"]),
    ("audience", &["date", "country", "deviceCategory"], &["activeUsers"]),
];
const CAVEATS: [(&str, &str); 4] = [
    ("dataLossFromOtherRow", "Google has gathered rare values under (other)."),
    ("subjectToThresholding", "Google may have withheld rows with few users."),
    ("samplingMetadatas.0", "Google has estimated these figures from a sample."),
    (
        "schemaRestrictionResponse.activeMetricRestrictions.0",
        "This account may not see some metrics, which read as zero.",
    ),
];

const FIELDS: &[Field] = &[
    Auth::SERVICE_ACCOUNT.help(
        "The whole JSON key file, from Google Cloud → IAM → Service accounts. Turn on the Google Analytics Data API, and make the account a Viewer of the property. Tarn asks for analytics.readonly.",
    ),
    Field::required("property_id", "Property ID").help("The number under Admin → Property details, and not the one that starts with G-."),
    Field::optional("start_date", "Start date").default("2015-08-14").help("The first day to read, as YYYY-MM-DD. Google takes none before 2015-08-14."),
    Field::optional("lookback_days", "Days to read again").kind(FieldKind::Number).default("7").advanced(),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("ga4", "Google Analytics 4", FIELDS, |settings| {
    let property = settings.text("property_id").trim_start_matches("properties/").parse::<u64>();
    let property = property.map_err(|_| {
        Error::invalid("property_id must be the property's number, and not the one that starts with G-.")
    })?;
    let start = settings
        .text("start_date")
        .parse()
        .map_err(|_| Error::invalid("start_date must be a date such as 2026-01-31."))?;
    let days = settings.text("lookback_days").parse().ok().filter(|days| (1..=3650).contains(days));
    let days: u32 = days.ok_or_else(|| Error::invalid("lookback_days must be from 1 to 3650."))?;
    let client = Client::new(
        "Google Analytics",
        settings,
        Site::At("https://analyticsdata.googleapis.com"),
        "v1beta/",
    )?;
    let client = client.auth(Auth::google(settings, "https://www.googleapis.com/auth/analytics.readonly")?);
    Ok(Box::new(Analytics { client, property, start, lookback: days * DAY }))
});

struct Analytics {
    client: Client,
    property: u64,
    start: NaiveDate,
    lookback: Duration,
}

fn day_of(dimension: Json) -> Option<NaiveDate> {
    NaiveDate::parse_from_str(&dimension.get("value").string(), "%Y%m%d").ok()
}

impl Analytics {
    fn metadata(&self) -> Call {
        Call::get(format!("properties/{}/metadata", self.property))
    }

    /// Even the date can be `(other)`. Such days are asked for in halves, down to one, whose date is known.
    fn days(&self, pull: &mut Pull, report: &str, first: NaiveDate, last: NaiveDate) -> Result<(), Fault> {
        let (_, dimensions, metrics) =
            REPORTS.into_iter().find(|(name, ..)| *name == report).unwrap_or_default();
        let named = |names: &[&str]| names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>();
        let order: Vec<_> =
            dimensions.iter().map(|name| json!({"dimension": {"dimensionName": name}})).collect();
        let (mut offset, mut seen) = (0, HashSet::new());
        loop {
            let body = json!({
                "dateRanges": [{"startDate": first, "endDate": last}], "dimensions": named(dimensions), "metrics": named(metrics),
                "orderBys": order, "limit": 100_000, "offset": offset,
            });
            let reply = pull.send(&Call::post(format!("properties/{}:runReport", self.property), body))?;
            // An empty report has no rows and no count, so its headers tell it from a stray answer.
            reply.records("metricHeaders")?;
            for (_, caveat) in CAVEATS
                .iter()
                .filter(|(path, _)| !["null", "false"].contains(&reply.get("metadata").get(path).raw()))
            {
                pull.warn(*caveat);
            }
            let rows = reply.get("rows").items();
            if first < last && rows.iter().any(|row| day_of(row.get("dimensionValues.0")).is_none()) {
                let middle = first + Days::new((last - first).num_days() as u64 / 2);
                self.days(pull, report, first, middle)?;
                return self.days(pull, report, middle + Days::new(1), last);
            }
            for row in rows.iter().filter_map(|row| row.members()) {
                let values = [row.get("dimensionValues").items(), row.get("metricValues").items()].concat();
                if values.len() != dimensions.len() + metrics.len() {
                    return Err(unexpected("a row lacks some of its values").into());
                }
                let day = day_of(values[0]).unwrap_or(first);
                let mut record = Object::new();
                record.set("date", json!(day));
                for (name, value) in dimensions.iter().chain(metrics).zip(&values).skip(1) {
                    record.set(name, json!(value.get("value").string()));
                }
                if !seen.insert(pull.keep(record.json())?.key) {
                    return Err(Fault::Restart(unexpected("two rows have the same dimensions")));
                }
            }
            offset += rows.len();
            match reply.get("rowCount").number().unwrap_or(0) {
                total if offset >= total => return Ok(()),
                _ if rows.is_empty() => return Err(unexpected("it has fewer rows than it counts").into()),
                _ => {}
            }
        }
    }
}

impl App for Analytics {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.client.ask(&self.metadata(), wait).map(drop)
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        let why = format!(
            "The last {} days are replaced whole, because Google restates them. Counts of users do not add up across rows.",
            self.lookback.as_secs() / 86_400
        );
        let stream = |(name, dimensions, _): (&str, &'static [&'static str], _)| Stream {
            lookback: self.lookback,
            shape: Shape { text: &dimensions[1..], ..Shape::default() },
            scope: format!("{} {}", self.property, self.start),
            ..Stream::incremental(name, "date", &why).keyed(dimensions)
        };
        Ok(REPORTS.map(stream).into())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        pull.send(&self.metadata())?;
        let first = pull.since.map_or(self.start, |since| since.date_naive().max(self.start));
        // The property's own zone may be as far ahead as this.
        let last = (pull.began() + Duration::from_secs(14 * 3600)).date_naive().max(first);
        pull.pass.from_day = Some(first);
        self.days(pull, &stream.id, first, last)
    }
}
