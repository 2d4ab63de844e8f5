//! ServiceNow's Table API. Access rules apply after the limit, so a page can be empty before the end, and a
//! condition that the instance does not understand is dropped without a word.

use super::blocks::*;

const USUAL: &str = "incident problem change_request sc_request sys_user cmdb_ci";

const FIELDS: &[Field] = &[
    Field::optional("instance", "Instance").address().help("As in https://acme.service-now.com."),
    Field::optional("username", "User name").help(
        "A user with snc_basic_auth_api_access, who can read the tables, and sys_audit_delete for deletions.",
    ),
    Field::PASSWORD,
    Field::optional("tables", "More tables")
        .help("Beside incident, problem, change_request, sc_request, sys_user and cmdb_ci."),
    Field::optional("api_key", "API key").secret().advanced().help("In place of a user name and password."),
    Auth::CLIENT_ID.advanced().help("For OAuth's client credentials, in place of a user name and password."),
    Auth::CLIENT_SECRET.advanced(),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("servicenow", "ServiceNow", FIELDS, |settings| {
    let client = || {
        Client::new("ServiceNow", settings, Site::Named("instance", ".service-now.com"), "api/now/v2/table/")
    };
    let auth = match ["username", "api_key", "client_id"].map(|name| settings.optional(name)) {
        [Some(user), ..] => Auth::basic(user, settings.text("password")),
        [_, Some(key), _] => Auth::header("x-sn-apikey", "", key),
        [.., Some(_)] => {
            Auth::granted(settings, client()?.issuing(), "/oauth_token.do", "", "authorization")?
        }
        _ => {
            return Err(Error::invalid(
                "username and password must be given, or api_key, or client_id and client_secret.",
            ));
        }
    };
    let own = entries(&settings.text("tables").to_lowercase());
    if !own.iter().all(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')) {
        return Err(Error::invalid("tables must be names such as sc_task, and not labels."));
    }
    Ok(Box::new(ServiceNow { client: client()?.auth(auth).judged(judge), own }))
});

struct ServiceNow {
    client: Client,
    own: Vec<String>,
}

fn judge(reply: &Reply) -> Option<Verdict> {
    match reply.status {
        // It ran out of time in the middle of the page.
        200 if !reply.get("error").is_null() || !(reply.is_json() || reply.is_html()) => {
            Some(Verdict::Shrink)
        }
        400 if reply.get("error.message").string().starts_with("Invalid table") => {
            Some(Verdict::Fail(Code::RemoteDenied))
        }
        _ => None,
    }
}

fn first_of(table: &str) -> Call {
    Call::get(format!("{table}?sysparm_limit=1&sysparm_fields=sys_id"))
}

/// `condition` is empty, or ends in `^`.
fn walk(
    pull: &mut Pull,
    table: &str,
    condition: &str,
    mut each: impl FnMut(&mut Pull, Json) -> Result<()>,
) -> Result<(), Fault> {
    let (mut last, mut offset) = (String::new(), 0);
    loop {
        let after = if last.is_empty() { String::new() } else { format!("sys_id>{last}^") };
        let call =
            Call::get(format!("{table}?sysparm_display_value=false&sysparm_exclude_reference_link=true"))
                .with("sysparm_query", format!("{condition}{after}ORDERBYsys_id"))
                .maybe("sysparm_offset", Some(offset).filter(|offset| *offset > 0));
        let (reply, limit) = pull.sized(1000, |limit| call.clone().with("sysparm_limit", limit))?;
        let records = reply.records("result")?;
        records.iter().try_for_each(|record| each(pull, *record))?;
        let more =
            reply.header("x-total-count").parse::<u64>().ok().map(|total| total > offset + u64::from(limit));
        match (records.last().map(|record| record.get("sys_id").string()), more) {
            (_, Some(false)) | (None, None) => return Ok(()),
            (None, Some(true)) => offset += u64::from(limit),
            (Some(id), _) if id.to_lowercase() <= last.to_lowercase() || id.contains('^') => {
                return Err(unexpected("its pages do not move on by sys_id").into());
            }
            (Some(id), _) => (last, offset) = (id, 0),
        }
    }
}

impl ServiceNow {
    fn tables(&self) -> Vec<String> {
        entries(&format!("{USUAL} {}", self.own.join(" ")))
    }
}

impl App for ServiceNow {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.client.ping_any(self.tables().iter().map(|table| first_of(table)), wait)
    }

    fn streams(&self, wait: Wait, probe: bool) -> Result<Vec<Stream>> {
        let mut streams = Vec::new();
        for table in self.tables() {
            if !probe || self.own.contains(&table) || self.client.allows(&first_of(&table), wait)? {
                streams.push(Stream {
                    shape: Shape { blank_is_null: true, text: &["sys_id"], ..Shape::default() },
                    ..Stream::incremental(
                        &table,
                        "sys_updated_on",
                        "Deletions are applied where the table is audited.",
                    )
                    .keyed(&["sys_id"])
                });
            }
        }
        Ok(streams)
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let (table, since) = (&stream.id, pull.since);
        let from =
            |field| since.map(|since| format!("{field}>={}^", since.format("%F %T"))).unwrap_or_default();
        // First, so that a record which has been brought back outranks its deletion.
        if pull.merges {
            let condition = format!("tablename={table}^{}", from("sys_created_on"));
            let deleted = walk(pull, "sys_audit_delete", &condition, |pull, entry| {
                match entry.get("tablename").is(table) {
                    true => pull.delete(entry.get("documentkey")),
                    false => Ok(()),
                }
            });
            match deleted {
                Err(Fault::Failed(error)) if error.code == Code::RemoteDenied => {
                    pull.warn("This user cannot read sys_audit_delete, so deleted records stay until you start over.");
                }
                deleted => deleted?,
            }
        }
        walk(pull, table, &from("sys_updated_on"), |pull, record| pull.keep(record).map(drop))
    }
}
