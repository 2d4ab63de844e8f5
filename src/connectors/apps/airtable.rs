//! Airtable: each table, whole. A record leaves out what is empty or false, so the columns come from the schema.

use super::blocks::*;

const FIELDS: &[Field] = &[
    api_key(
        "Access token",
        "From airtable.com/create/tokens, with data.records:read, schema.bases:read, and access to the bases.",
    ),
    Field::optional("base_id", "Base ID").help("It starts with app. Leave it empty for all."),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("airtable", "Airtable", FIELDS, |settings| {
    let client = Client::new("Airtable", settings, Site::At("https://api.airtable.com"), "v0/")?;
    let base = settings
        .optional("base_id")
        .map(|typed| typed.split('/').find(|part| part.starts_with("app")).unwrap_or(typed).to_owned());
    Ok(Box::new(Airtable { client: client.auth(Auth::bearer(settings)).judged(judge).per_second(5), base }))
});

struct Airtable {
    client: Client,
    base: Option<String>,
}

fn judge(reply: &Reply) -> Option<Verdict> {
    let is = |kind| ["error", "error.type", "errors.0.error"].iter().any(|path| reply.get(path).is(kind));
    match reply.status {
        429 if is("PUBLIC_API_BILLING_LIMIT_EXCEEDED") => Some(Verdict::Wait(Some(DAY))),
        429 if reply.header("retry-after").is_empty() => Some(Verdict::Rest(Duration::from_secs(30))),
        422 if is("LIST_RECORDS_ITERATOR_NOT_AVAILABLE") => Some(Verdict::Restart),
        _ => None,
    }
}

fn schema(base: &str) -> Call {
    Call::get(format!("meta/bases/{}/tables", segment(base)))
}

impl App for Airtable {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.client.ask(&Call::get("meta/bases"), wait).map(drop)
    }

    fn streams(&self, wait: Wait, _: bool) -> Result<Vec<Stream>> {
        let mut bases: Vec<_> = self.base.iter().map(|id| [id.clone(), String::new()]).collect();
        if bases.is_empty() {
            follow(|offset| {
                let reply = self.client.ask(&Call::get("meta/bases").maybe("offset", offset), wait)?;
                bases.extend(
                    reply
                        .records("bases")?
                        .iter()
                        .map(|base| ["id", "name"].map(|field| base.get(field).string())),
                );
                Ok::<_, Error>(reply.get("offset").filled())
            })?;
        }
        let mut streams = Vec::new();
        for [base, title] in &bases {
            for table in self.client.ask(&schema(base), wait)?.records("tables")? {
                let name = table.get("name").string();
                streams.push(Stream {
                    id: format!("{base}/{}", table.get("id").string()),
                    shape: Shape { declared: true, ..Shape::default() },
                    ..Stream::full(
                        &if bases.len() > 1 { format!("{title}:{name}") } else { name },
                        "Airtable's records have no time of change.",
                    )
                });
            }
        }
        Ok(streams)
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let (base, table) = stream.id.split_once('/').unwrap_or_default();
        let tables = pull.send(&schema(base))?;
        let own = tables.records("tables")?.into_iter().find(|other| other.get("id").is(table));
        let fields = own.ok_or_else(|| unexpected("the table has gone"))?.get("fields").items();
        let fields: Vec<_> =
            fields.iter().map(|field| ["id", "name", "type"].map(|part| field.get(part).string())).collect();
        pull.sink.keep_names_of(&fields.iter().map(|[id, ..]| id.clone()).collect::<Vec<_>>());
        pull.sink.declare("createdTime")?;
        for [id, name, _] in &fields {
            pull.sink.label(id, name);
            pull.sink.declare(id)?;
        }
        let call = Call::get(format!(
            "{}/{}?pageSize=100&returnFieldsByFieldId=true",
            segment(base),
            segment(table)
        ));
        pull.pages(|pull, offset| {
            let reply = pull.send(&call.clone().maybe("offset", offset))?;
            for found in reply.records("records")? {
                let (mut record, cells) = (Object::new(), found.get("fields").members().unwrap_or_default());
                record.extend(found, &["fields"]);
                for [id, name, kind] in &fields {
                    match cells.get(id) {
                        cell if cell.is_null() && kind == "checkbox" => record.set(id, false),
                        cell if !(cell.get("error").is_null() && cell.get("specialValue").is_null()) => {
                            pull.warn(format!(
                                "Where the formula of {name} fails or gives no finite number, it is NULL."
                            ));
                            record.set(id, Json::NULL)
                        }
                        cell => record.set(id, cell),
                    };
                }
                pull.keep(record.json())?;
            }
            Ok(reply.get("offset").filled())
        })
    }
}
