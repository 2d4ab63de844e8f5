//! Intercom. Its search for contacts compares whole days in the workspace's zone, so it looks back two.

use super::blocks::*;

const FIELDS: &[Field] = &[
    api_key(
        "Access token",
        "Developer Hub → your app → Authentication. It needs to read users and companies, conversations, admins and tags.",
    ),
    Field { choices: &["us", "eu", "au"], ..Field::optional("region", "Region") }
        .kind(FieldKind::Choice)
        .default("us"),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("intercom", "Intercom", FIELDS, |settings| {
    let region =
        Some(settings.text("region")).filter(|region| *region != "us").map(|region| format!("{region}."));
    let site = format!("https://api.{}intercom.io", region.unwrap_or_default());
    let client = Client::new("Intercom", settings, Site::At(&site), "")?.header("intercom-version", "2.16");
    Ok(Box::new(Intercom(client.auth(Auth::bearer(settings)))))
});

struct Intercom(Client);

impl App for Intercom {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ask(&Call::get("me"), wait).map(drop)
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        let followed = [
            Stream {
                lookback: 2 * DAY,
                ..Stream::incremental(
                    "contacts",
                    "updated_at",
                    "Deleted and merged contacts stay until you start over.",
                )
            },
            Stream::incremental(
                "conversations",
                "updated_at",
                "Deletions are applied. The messages inside are not included.",
            ),
        ];
        let refreshed = ["admins", "teams", "tags"]
            .map(|name| Stream::full(name, "Intercom gives this list only whole."));
        let is_time = |key: &str| key.ends_with("_at") || ["waiting_since", "snoozed_until"].contains(&key);
        let shape = Shape { seconds: Some(is_time), ..Shape::default() };
        Ok(followed.into_iter().chain(refreshed).map(|stream| Stream { shape, ..stream }).collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let name = stream.id.as_str();
        let records = if matches!(name, "contacts" | "tags") { "data" } else { name };
        if stream.cursor.is_empty() {
            let reply = pull.send(&Call::get(name))?;
            return Ok(pull.keep_all(&reply, records)?);
        }
        let since = pull.since.map_or(0, |since| since.timestamp());
        let mut body = json!({"query": {"field": "updated_at", "operator": ">", "value": since}, "pagination": {"per_page": 150}});
        if name == "contacts" {
            body["sort"] = json!({"field": "created_at", "order": "ascending"});
        }
        pull.pages(|pull, after| {
            after.into_iter().for_each(|after| body["pagination"]["starting_after"] = after.into());
            let reply = pull.send(&Call::post(format!("{name}/search"), body.clone()))?;
            pull.keep_all(&reply, records)?;
            Ok(reply.token_if(!reply.get("pages.next").is_null(), "pages.next.starting_after")?)
        })?;
        if name == "contacts" || !pull.merges {
            return Ok(());
        }
        let mut page = 0;
        pull.pages(|pull, _| {
            page += 1;
            let reply = pull.send(&Call::get("conversations/deleted?per_page=60").with("page", page))?;
            reply
                .records(name)?
                .into_iter()
                .try_for_each(|conversation| pull.delete(conversation.get("id")))?;
            Ok(Some(reply.get("pages.next")).filter(|next| !next.is_null()).map(|next| next.to_string()))
        })
    }
}
