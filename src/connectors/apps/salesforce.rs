//! Salesforce, through SOQL over its REST API. `queryAll` also gives the recycle bin.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::blocks::*;

const STANDARD: [&str; 9] =
    ["Account", "Contact", "Lead", "Opportunity", "Case", "Campaign", "Task", "Event", "User"];
const STAMPS: [&str; 3] = ["SystemModstamp", "LastModifiedDate", "CreatedDate"];
/// With `MOST_IDS` ids, this many characters of field names keep an address under 16,384 bytes.
const LONGEST_LIST: usize = 9_000;
const MOST_IDS: usize = 200;

const FIELDS: &[Field] = &[
    Field::optional("domain", "My Domain URL").address().help("As in https://acme.my.salesforce.com, from Setup → My Domain."),
    Field::required("client_id", "Consumer key").help(
        "Setup → External Client App Manager: make an app with the scope api, turn on the client credentials flow, and choose a run-as user who can read the objects.",
    ),
    Field::required("client_secret", "Consumer secret").secret(),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("salesforce", "Salesforce", FIELDS, |settings| {
    let client = || {
        Client::new(
            "Salesforce",
            settings,
            Site::Named("domain", ".my.salesforce.com"),
            "services/data/v68.0/",
        )
    };
    let issuer = Client::at("Salesforce", settings, client()?.root(), "")?.issuing();
    let auth = Auth::granted(settings, issuer, "services/oauth2/token", "", "authorization")?;
    Ok(Box::new(Salesforce(client()?.auth(auth).judged(judge).at_instance())))
});

struct Salesforce(Client);

fn judge(reply: &Reply) -> Option<Verdict> {
    match (reply.status, reply.get("0.errorCode").string().as_str()) {
        // The quota is for a rolling day.
        (_, "REQUEST_LIMIT_EXCEEDED") => Some(Verdict::Wait(Some(DAY))),
        (_, "QUERY_TIMEOUT") => Some(Verdict::Shrink),
        (_, "INVALID_QUERY_LOCATOR") => Some(Verdict::Restart),
        (406 | 420, _) => Some(Verdict::Retry),
        _ => None,
    }
}

fn query(
    pull: &mut Pull,
    soql: &str,
    mut each: impl FnMut(&mut Pull, Vec<Json>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    pull.links(Call::get("queryAll").with("q", soql), |pull, reply| {
        each(pull, reply.records("records")?)?;
        Ok(reply.token_if(!reply.flag("done")?, "nextRecordsUrl")?)
    })
}

struct Selection<'a> {
    object: &'a str,
    stamp: &'a str,
    /// Lists of fields that each fit an address.
    lists: Vec<String>,
}

impl Selection<'_> {
    /// A window that times out is read in halves.
    fn window(
        &self,
        pull: &mut Pull,
        from: Option<DateTime<Utc>>,
        to: Option<DateTime<Utc>>,
    ) -> Result<(), Fault> {
        let Self { object, stamp, lists } = self;
        let bounds =
            [(">=", from), ("<", to)].map(|(sign, time)| Some(format!("{stamp} {sign} {}", iso(time?))));
        let bounds = bounds.into_iter().flatten().collect::<Vec<_>>().join(" AND ");
        let condition = if bounds.is_empty() { bounds } else { format!(" WHERE {bounds}") };
        let soql = format!("SELECT {} FROM {object}{condition} ORDER BY {stamp}", lists[0]);
        let (start, end) = (from.unwrap_or_default(), to.unwrap_or(pull.began()));
        match query(pull, &soql, |pull, page| {
            page.chunks(MOST_IDS).try_for_each(|records| self.complete(pull, records))
        }) {
            Err(Fault::Shrink(_)) if (end - start).num_seconds() > 60 => {
                let middle = Some(start + (end - start) / 2);
                self.window(pull, from, middle)?;
                self.window(pull, middle, to)
            }
            read => read,
        }
    }

    /// Joins the fields of the other lists on.
    fn complete(&self, pull: &mut Pull, records: &[Json]) -> Result<(), Fault> {
        let mut rest: HashMap<String, Vec<String>> = HashMap::new();
        for list in &self.lists[1..] {
            let ids = records
                .iter()
                .map(|record| record.get("Id").string().replace(|c: char| !c.is_ascii_alphanumeric(), ""));
            let soql = format!(
                "SELECT {list} FROM {} WHERE Id IN ('{}')",
                self.object,
                ids.collect::<Vec<_>>().join("','")
            );
            query(pull, &soql, |_, page| {
                page.into_iter()
                    .for_each(|part| rest.entry(part.get("Id").string()).or_default().push(part.to_string()));
                Ok(())
            })?;
        }
        for &record in records {
            let members = record.members().unwrap_or_default();
            let parts = rest.remove(&members.get("Id").string()).unwrap_or_default();
            // One that a later query no longer finds has been purged meanwhile.
            if members.get("IsDeleted").is_true() || parts.len() + 1 < self.lists.len() {
                pull.delete(members.get("Id"))?;
            } else if parts.is_empty() {
                pull.keep(record)?;
            } else {
                let mut whole = Object::new();
                whole.extend(record, &[]);
                for part in &parts {
                    whole.extend(Json(part), &["Id", "attributes"]);
                }
                pull.keep(whole.json())?;
            }
        }
        Ok(())
    }
}

impl App for Salesforce {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0
            .ask(&Call::get("query").with("q", "SELECT Id FROM User LIMIT 1"), wait)?
            .records("records")
            .map(drop)
    }

    fn streams(&self, wait: Wait, _: bool) -> Result<Vec<Stream>> {
        let reply = self.0.ask(&Call::get("sobjects"), wait)?;
        let stream = |object: Json| {
            let name = object.get("name").string();
            let misses = "Deletions are applied while they are in the recycle bin. A formula's new value arrives only with another change to its record.";
            (object.get("queryable").is_true()
                && (STANDARD.contains(&name.as_str()) || name.ends_with("__c")))
            .then(|| Stream {
                title: object.get("label").string(),
                shape: Shape { omit: &["attributes"], text: &["Id"], ..Shape::default() },
                ..Stream::incremental(&name, STAMPS[0], misses).keyed(&["Id"])
            })
        };
        Ok(reply.records("sobjects")?.into_iter().filter_map(stream).collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let described = pull.send(&Call::get(format!("sobjects/{}/describe", segment(&stream.id))))?;
        let mut names = Vec::new();
        // The parts of an address or a location are fields of their own.
        let is_plain =
            |field: &&Json| !["base64", "address", "location"].iter().any(|kind| field.get("type").is(kind));
        for field in described.records("fields")?.iter().filter(is_plain) {
            let name = field.get("name").string();
            if let Some(plain) = name.strip_suffix("__c") {
                pull.sink.label(&name, &field.get("label").filled().unwrap_or(plain.into()));
            }
            pull.sink.declare(&name)?;
            names.push(name);
        }
        let stamp = STAMPS.into_iter().find(|stamp| names.iter().any(|name| name == stamp));
        let stamp = stamp
            .ok_or_else(|| unexpected(format!("{} has no field that says when it changed", stream.id)))?;
        pull.sink.follow(stamp);
        names.retain(|name| name != "Id");
        names.sort_by_key(|name| name != stamp && name != "IsDeleted");
        let (mut lists, mut length) = (vec!["Id".to_owned()], 0);
        for name in names {
            length += name.len() + 3;
            if length > LONGEST_LIST {
                lists.push("Id".into());
                length = name.len() + 3;
            }
            lists.last_mut().into_iter().for_each(|list| *list += &format!(",{name}"));
        }
        let since = pull.since;
        Selection { object: &stream.id, stamp, lists }.window(pull, since, None)
    }
}
