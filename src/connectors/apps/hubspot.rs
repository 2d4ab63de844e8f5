//! HubSpot's CRM objects. Its search stops at 10,000 results, so each page is a new search for higher ids.

use super::blocks::*;

const OBJECTS: &str = "crm/objects/2026-09";
const STANDARD: [&str; 4] = ["contacts", "companies", "deals", "tickets"];

const FIELDS: &[Field] = &[
    api_key(
        "Service key",
        "Settings → Integrations → Service keys, or a private app's token. It needs crm.objects.*.read for each object, and crm.schemas.custom.read for custom ones.",
    ),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("hubspot", "HubSpot", FIELDS, |settings| {
    let client = Client::new("HubSpot", settings, Site::At("https://api.hubapi.com"), "")?;
    Ok(Box::new(HubSpot(client.auth(Auth::bearer(settings)).judged(judge).per_second(5))))
});

struct HubSpot(Client);

fn judge(reply: &Reply) -> Option<Verdict> {
    match reply.status {
        429 if reply.get("policyName").is("DAILY") => Some(Verdict::Wait(Some(DAY))),
        530 => Some(Verdict::Fail(Code::LoginFailed)),
        _ => None,
    }
}

fn first_of(object: &str) -> Call {
    Call::get(format!("{OBJECTS}/{object}?limit=1"))
}

fn stream(id: &str, name: &str) -> Stream {
    let cursor =
        if id == "contacts" { "properties.lastmodifieddate" } else { "properties.hs_lastmodifieddate" };
    Stream {
        id: id.into(),
        shape: Shape { lift: "properties", blank_is_null: true, ..Shape::default() },
        ..Stream::incremental(name, cursor, "Deleted and merged records are removed.")
    }
}

impl App for HubSpot {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ping_any(STANDARD.map(first_of), wait)
    }

    fn streams(&self, wait: Wait, probe: bool) -> Result<Vec<Stream>> {
        let mut streams = Vec::new();
        for object in STANDARD {
            if !probe || self.0.allows(&first_of(object), wait)? {
                streams.push(stream(object, object));
            }
        }
        match self.0.ask(&Call::get("crm-object-schemas/2026-09/schemas"), wait) {
            Err(error) if error.code == Code::RemoteDenied => {}
            reply => {
                let custom =
                    |schema: Json| stream(&schema.get("objectTypeId").string(), &schema.get("name").string());
                streams.extend(reply?.records("results")?.into_iter().map(custom));
            }
        }
        Ok(streams)
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let object = segment(&stream.id);
        let described = pull.send(&Call::get(format!("crm/properties/2026-09/{object}")))?;
        let properties: Vec<_> =
            described.records("results")?.iter().map(|property| property.get("name").string()).collect();
        let filter = |property: &str, operator, value: String| json!({"propertyName": property, "operator": operator, "value": value});
        let changed = pull.since.map(|since| {
            filter(
                stream.cursor.trim_start_matches("properties."),
                "GTE",
                since.timestamp_millis().to_string(),
            )
        });
        let mut merged = Vec::new();
        pull.pages(|pull, last| {
            let filters: Vec<_> = changed.iter().cloned().chain([filter("hs_object_id", "GT", last.unwrap_or("0").into())]).collect();
            let sorts = json!([{"propertyName": "hs_object_id", "direction": "ASCENDING"}]);
            let body = json!({"filterGroups": [{"filters": filters}], "sorts": sorts, "properties": properties, "limit": 200});
            let reply = pull.send(&Call::post(format!("{OBJECTS}/{object}/search"), body))?;
            let records = reply.records("results")?;
            for &record in &records {
                pull.keep(record)?;
                if let Some(ids) = record.get("properties.hs_merged_object_ids").filled() {
                    merged.extend(ids.split(';').map(str::trim).filter(|id| !record.get("id").is(id)).map(str::to_owned));
                }
            }
            Ok(records.last().filter(|_| !reply.get("paging").is_null()).map(|last| last.get("id").string()))
        })?;
        // After the search, whose index may still have them.
        merged.iter().for_each(|id| pull.sink.deleted(id));
        pull.pages(|pull, after| {
            if !pull.merges {
                return Ok(None);
            }
            let reply = pull.send(
                &Call::get(format!("{OBJECTS}/{object}?archived=true&limit=100")).maybe("after", after),
            )?;
            let records = reply.records("results")?;
            records
                .iter()
                .filter(|record| record.get("archived").is_true())
                .try_for_each(|record| pull.delete(record.get("id")))?;
            Ok(reply.get("paging.next.after").filled())
        })
    }
}
