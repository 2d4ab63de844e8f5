//! Google Sheets: each worksheet, whole. Values are read unformatted, so a date is a count of days, and
//! only the format of its cell tells it from a number.

use chrono::{NaiveDate, NaiveTime, TimeDelta};

use super::blocks::*;

const BLOCK_ROWS: u64 = 5_000;

const FIELDS: &[Field] = &[
    Auth::SERVICE_ACCOUNT.help(
        "The whole JSON key file, from Google Cloud → IAM → Service accounts. Turn on the Google Sheets API, and share the spreadsheet with the account's email. Tarn asks for spreadsheets.readonly.",
    ),
    Field::required("spreadsheet", "Spreadsheet").help("Its address, or its ID."),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("google_sheets", "Google Sheets", FIELDS, |settings| {
    let typed = settings.text("spreadsheet");
    let id = typed
        .split_once("/d/")
        .map_or(typed, |(_, rest)| rest)
        .split(['/', '?', '#'])
        .next()
        .unwrap_or_default();
    let client = Client::new("Google Sheets", settings, Site::At("https://sheets.googleapis.com"), "v4/")?;
    let client =
        client.auth(Auth::google(settings, "https://www.googleapis.com/auth/spreadsheets.readonly")?);
    Ok(Box::new(Sheets { client, path: format!("spreadsheets/{}", segment(id)) }))
});

struct Sheets {
    client: Client,
    path: String,
}

/// A count of days from 30 December 1899, as ISO text, if its cell has the format of a date or a time of day.
fn moment(days: f64, format: &str) -> Option<String> {
    let start = NaiveDate::from_ymd_opt(1899, 12, 30)?.and_time(NaiveTime::MIN);
    let time =
        start.checked_add_signed(TimeDelta::try_milliseconds((days * 86_400_000.0).round() as i64)?)?;
    let format = match format {
        "DATE" | "DATE_TIME" if time.time() == NaiveTime::MIN => "%F",
        "DATE" | "DATE_TIME" => "%F %T%.f",
        "TIME" if (0.0..1.0).contains(&days) => "%T",
        _ => return None,
    };
    Some(time.format(format).to_string())
}

fn is_number(cell: Json) -> bool {
    !cell.raw().starts_with('"') && cell.number::<f64>().is_some()
}

struct Worksheet<'a> {
    path: &'a str,
    title: String,
    last_row: u64,
    columns: Vec<String>,
}

impl Worksheet<'_> {
    fn range(&self, first: u64, rows: u64) -> String {
        format!("'{}'!{first}:{}", self.title.replace('\'', "''"), (first + rows - 1).min(self.last_row))
    }

    /// A column goes by its header, and so keeps its name and its type when others are put before it.
    fn add_columns(&mut self, pull: &mut Pull, row: &[Json]) -> Result<()> {
        let (known, mut headers) = (self.columns.len(), Vec::new());
        for (column, cell) in row.iter().enumerate().skip(known) {
            let header = cell.text().map_or(cell.to_string(), Into::into);
            let header = Some(header).filter(|text| known == 0 && text.contains(char::is_alphanumeric));
            let header = header.unwrap_or(format!("column_{}", column + 1));
            let mut path = hex::encode(&header);
            while self.columns.contains(&path) {
                path.push('+');
            }
            self.columns.push(path);
            headers.push(header);
        }
        pull.sink.keep_names_of(&self.columns);
        for (path, header) in self.columns[known..].iter().zip(headers) {
            pull.sink.label(path, &header);
            pull.sink.declare(path)?;
        }
        Ok(())
    }

    /// `rows` start at row `first`. The first that is not empty is the header.
    fn block(&mut self, pull: &mut Pull, first: u64, rows: &[Vec<Json>]) -> Result<(), Fault> {
        let call = Call::get(self.path)
            .with("ranges", self.range(first, rows.len().max(1) as u64))
            .with("includeGridData", true);
        let call = call.with("fields", "sheets.data.rowData.values.effectiveFormat.numberFormat.type");
        let grid =
            rows.iter().flatten().any(|cell| is_number(*cell)).then(|| pull.send(&call)).transpose()?;
        let sheets = grid.as_ref().map(|grid| grid.records("sheets")).transpose()?.unwrap_or_default();
        let formats = sheets.first().map(|sheet| sheet.get("data.0.rowData").items()).unwrap_or_default();
        for (at, row) in rows.iter().enumerate().filter(|(_, row)| row.iter().any(|cell| !cell.is(""))) {
            let is_header = self.columns.is_empty();
            if row.len() > self.columns.len() {
                self.add_columns(pull, row)?;
            }
            if is_header {
                continue;
            }
            let (mut record, formats) =
                (Object::new(), formats.get(at).map(|row| row.get("values").items()).unwrap_or_default());
            for (column, path) in self.columns.iter().enumerate() {
                let cell = row.get(column).copied().unwrap_or(Json::NULL);
                let format = formats.get(column).filter(|_| is_number(cell));
                match format.and_then(|format| {
                    moment(cell.number()?, &format.get("effectiveFormat.numberFormat.type").string())
                }) {
                    Some(time) => record.set(path, json!(time)),
                    None => record.set(path, cell),
                };
            }
            pull.keep(record.json())?;
        }
        Ok(())
    }
}

impl Sheets {
    fn overview(&self) -> Call {
        Call::get(&self.path).with("fields", "properties.timeZone,sheets.properties")
    }
}

impl App for Sheets {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.streams(wait, false).map(drop)
    }

    fn streams(&self, wait: Wait, _: bool) -> Result<Vec<Stream>> {
        let reply = self.client.ask(&self.overview(), wait)?;
        let sheets = reply.records("sheets")?.into_iter().map(|sheet| sheet.get("properties"));
        let stream = |sheet: Json| Stream {
            id: sheet.get("sheetId").filled().unwrap_or("0".into()),
            shape: Shape { blank_is_null: true, declared: true, ..Shape::default() },
            scope: self.path.clone(),
            ..Stream::full(
                &sheet.get("title").string(),
                "A worksheet's rows have no key and no time of change.",
            )
            .keyed(&[])
        };
        Ok(sheets
            .filter(|sheet| sheet.get("sheetType").filled().is_none_or(|kind| kind == "GRID"))
            .map(stream)
            .collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let overview = pull.send(&self.overview())?;
        let mut sheets = overview.records("sheets")?.into_iter().map(|sheet| sheet.get("properties"));
        let own = sheets.find(|sheet| sheet.get("sheetId").filled().unwrap_or("0".into()) == stream.id);
        let own = own.ok_or_else(|| unexpected("the worksheet has gone"))?;
        let last_row = own
            .get("gridProperties.rowCount")
            .number()
            .ok_or_else(|| unexpected("it does not count the rows"))?;
        let mut sheet =
            Worksheet { path: &self.path, title: own.get("title").string(), last_row, columns: Vec::new() };
        // Each block starts with the last row of the one before, which shows if rows have moved in between.
        let (mut first, mut overlap) = (1, None);
        while first + u64::from(overlap.is_some()) <= last_row {
            let call =
                Call::get(format!("{}/values/{}", self.path, segment(&sheet.range(first, BLOCK_ROWS))));
            let reply = pull.send(
                &call
                    .with("valueRenderOption", "UNFORMATTED_VALUE")
                    .with("dateTimeRenderOption", "SERIAL_NUMBER"),
            )?;
            if reply.get("values").is_null() && reply.get("range").is_null() {
                return Err(unexpected("it names no range").into());
            }
            let rows: Vec<_> = reply.get("values").items().into_iter().map(Json::items).collect();
            let row = |at: u64| Object::list(rows.get(at as usize).into_iter().flatten());
            if overlap.as_ref().is_some_and(|overlap| *overlap != row(0)) {
                return Err(Fault::Restart(unexpected("the worksheet keeps changing while it is read")));
            }
            let known = usize::from(overlap.is_some());
            sheet.block(pull, first + known as u64, rows.get(known..).unwrap_or_default())?;
            (first, overlap) = (first + BLOCK_ROWS - 1, Some(row(BLOCK_ROWS - 1)));
        }
        Ok(())
    }
}
