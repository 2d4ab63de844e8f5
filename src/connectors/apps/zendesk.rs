//! Zendesk Support. Tickets and users come from the incremental export, and where that is closed from the
//! plain lists. The mark holds a place for each route, so a change of route merges and never replaces.

use std::collections::HashSet;

use super::blocks::*;

const FIELDS: &[Field] = &[
    Field::optional("subdomain", "Subdomain").address().help("The acme of acme.zendesk.com."),
    Auth::CLIENT_ID.help("Admin Center → Apps and integrations → OAuth clients: a confidential client that an admin owns. Tarn asks for the scope read."),
    Auth::CLIENT_SECRET,
    Field::optional("email", "Admin's email").advanced().help("With an API token, in place of the client ID and secret."),
    Field::optional("api_key", "API token").secret().advanced().help("Zendesk ends these on 30 April 2027."),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("zendesk", "Zendesk", FIELDS, |settings| {
    let client = || Client::new("Zendesk", settings, Site::Named("subdomain", ".zendesk.com"), "api/v2/");
    let auth = match (settings.optional("api_key"), settings.optional("email")) {
        (Some(token), Some(email)) => Auth::basic(&format!("{email}/token"), token.trim()),
        (Some(_), None) => return Err(Error::invalid("email must be given with an API token.")),
        (None, _) => Auth::granted(settings, client()?.issuing(), "/oauth/tokens", "read", "authorization")?,
    };
    Ok(Box::new(Zendesk(client()?.auth(auth))))
});

struct Zendesk(Client);

/// `each` returns whether to go on.
fn list(
    pull: &mut Pull,
    name: &str,
    call: Call,
    mut each: impl FnMut(&mut Pull, Json) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    pull.pages(|pull, after| {
        let reply = pull.send(&call.clone().with("page[size]", 100).maybe("page[after]", after))?;
        for record in reply.records(name)? {
            if !each(pull, record)? {
                return Ok(None);
            }
        }
        Ok(reply.token_if(reply.flag("meta.has_more")?, "meta.after_cursor")?)
    })
}

/// Gives a ticket's custom fields columns of their own. `named` is whether their titles have been asked for.
fn keep(pull: &mut Pull, record: Json, named: &mut bool) -> Result<(), Fault> {
    let members = record.members().unwrap_or_default();
    if members.get("status").is("deleted") {
        return Ok(pull.delete(members.get("id"))?);
    }
    let custom = members.get("custom_fields").items();
    if custom.is_empty() {
        return Ok(pull.keep(record).map(drop)?);
    }
    if !std::mem::replace(named, true) {
        let titles = list(pull, "ticket_fields", Call::get("ticket_fields"), |pull, field| {
            pull.sink.label(&format!("custom_field_{}", field.get("id")), &field.get("title").string());
            Ok(true)
        });
        match titles {
            Err(Fault::Failed(error)) if matches!(error.code, Code::RemoteDenied | Code::RemoteFailed) => {
                pull.warn(
                    "The titles of custom fields could not be read, so new ones are named by their ids.",
                );
            }
            titles => titles?,
        }
    }
    let mut ticket = Object::new();
    ticket.extend(record, &[]);
    for field in custom {
        ticket.set(&format!("custom_field_{}", field.get("id")), field.get("value"));
    }
    Ok(pull.keep(ticket.json()).map(drop)?)
}

impl App for Zendesk {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ask(&Call::get("tickets").with("page[size]", 1), wait).map(drop)
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        let followed = |name, deletions| Stream {
            why: format!(
                "Follows the incremental export, or updated_at where Zendesk has closed that. {deletions}"
            ),
            lookback: Duration::from_secs(3600),
            shape: Shape { omit: &["fields", "custom_fields"], ..Shape::default() },
            ..Stream::incremental(name, "updated_at", "")
        };
        Ok(vec![
            followed("tickets", "The export reports deletions."),
            followed("users", "Deleted users stay, with active false."),
            Stream::full("organizations", "Zendesk's list of them has no time filter."),
        ])
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let (name, mut named, mut seen) = (stream.id.as_str(), false, HashSet::new());
        if name == "organizations" {
            return list(pull, name, Call::get(name), |pull, record| Ok(pull.keep(record).map(|_| true)?));
        }
        loop {
            let call = Call::get(format!("incremental/{name}/cursor"));
            let call = match &pull.token {
                Some(cursor) => call.with("cursor", cursor),
                None => call.with("start_time", 0),
            };
            let reply = match pull.send(&call) {
                Err(Fault::Failed(error)) if error.code == Code::RemoteDenied && seen.is_empty() => break,
                reply => reply?,
            };
            // It selects on another stamp than updated_at, so nothing is filtered here.
            reply.records(name)?.into_iter().try_for_each(|record| keep(pull, record, &mut named))?;
            pull.token = reply.get("after_cursor").filled().or(pull.token.take());
            if reply.flag("end_of_stream")? {
                return Ok(());
            }
            if !seen.insert(pull.token.clone()) {
                return Err(unexpected("it names a page that has been read already").into());
            }
        }
        pull.warn("Zendesk refuses its incremental export, so the plain list is read. That misses deletions and updates by the system.");
        if name == "tickets" && pull.token.is_none() {
            pull.warn("History is missing: the plain list leaves out archived tickets, which are those closed for about 120 days.");
        }
        let call = Call::get(name)
            .with("sort", "-updated_at")
            .maybe("support_type_scope", (name == "tickets").then_some("all"));
        list(pull, name, call, |pull, record| match instant(record.get("updated_at")) {
            Some(time) if Some(time) < pull.since => Ok(false),
            _ => keep(pull, record, &mut named).map(|()| true),
        })
    }
}
