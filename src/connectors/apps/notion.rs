//! Notion: the pages of each data source. A query stops at 10,000 rows and says that it is done, so the next
//! one goes on from the last row's time of creation.

use super::blocks::*;

const FIELDS: &[Field] = &[
    api_key(
        "Integration token",
        "From notion.so/profile/integrations: an internal integration that can read content. Share each database with it, under ••• → Connections.",
    ),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("notion", "Notion", FIELDS, |settings| {
    let client = Client::new("Notion", settings, Site::At("https://api.notion.com"), "v1/")?
        .header("notion-version", "2026-03-11");
    Ok(Box::new(Notion(client.auth(Auth::bearer(settings)).judged(|reply| match reply.status {
        529 => Some(Verdict::Wait(crate::outbound::retry_after(&reply.headers))),
        404 => Some(Verdict::Fail(Code::RemoteDenied)),
        _ => None,
    }))))
});

struct Notion(Client);

fn words(pieces: Json) -> String {
    pieces.items().iter().map(|piece| piece.get("plain_text").string()).collect()
}

/// A typed value as plain JSON.
fn cell(typed: Json, depth: u32) -> String {
    let kind = typed.get("type").string();
    let value = typed.member(&kind);
    let each = |field| Object::list(value.items().iter().map(|item| item.get(field)));
    match kind.as_str() {
        _ if value.is_null() || depth > 8 => "null".into(),
        "title" | "rich_text" => json!(Some(words(value)).filter(|text| !text.is_empty())).to_string(),
        "select" | "status" => value.get("name").to_string(),
        "created_by" | "last_edited_by" => value.get("id").to_string(),
        "multi_select" | "files" => each("name"),
        "relation" | "people" => each("id"),
        "unique_id" => match value.get("prefix").filled() {
            Some(prefix) => json!(format!("{prefix}-{}", value.get("number"))).to_string(),
            None => value.get("number").to_string(),
        },
        "formula" | "rollup" => cell(value, depth + 1),
        "array" => Object::list(value.items().into_iter().map(|item| cell(item, depth + 1))),
        _ => value.to_string(),
    }
}

fn keep(pull: &mut Pull, page: Json) -> Result<(), Fault> {
    let page = page.members().unwrap_or_default();
    if page.get("in_trash").is_true() {
        return Ok(pull.delete(page.get("id"))?);
    }
    let mut record = Object::new();
    for field in ["id", "created_time", "last_edited_time", "url"] {
        record.set(field, page.get(field));
    }
    for (name, property) in page.get("properties").members().unwrap_or_default().0 {
        let (id, mut value) = (property.get("id").filled().unwrap_or(segment(&name)), cell(property, 0));
        // A page shows only the first 25 of a relation. The property's id comes encoded.
        if property.get("has_more").is_true() {
            let call = Call::get(format!("pages/{}/properties/{id}", segment(&page.get("id").string())));
            let mut related = Vec::new();
            pull.pages(|pull, cursor| {
                let reply = pull.send(&call.clone().maybe("start_cursor", cursor))?;
                related
                    .extend(reply.records("results")?.iter().map(|item| item.get("relation.id").to_string()));
                Ok(reply.token_if(reply.flag("has_more")?, "next_cursor")?)
            })?;
            value = Object::list(related);
        }
        let path = format!("property_{}", hex::encode(id));
        pull.sink.label(&path, &name);
        record.set(&path, value);
    }
    Ok(pull.keep(record.json()).map(drop)?)
}

fn query(pull: &mut Pull, source: &str, in_trash: bool) -> Result<(), Fault> {
    let from = |stamp: &str, time: &str| json!({"timestamp": stamp, stamp: {"on_or_after": time}});
    let changed = pull.since.filter(|_| !in_trash).map(|since| from("last_edited_time", &iso(since)));
    pull.pages(|pull, created| {
        let mut body = json!({"sorts": [{"timestamp": "created_time", "direction": "ascending"}], "page_size": 100, "result_type": "page"});
        match (changed.clone(), created.map(|time| from("created_time", time))) {
            (Some(changed), Some(created)) => body["filter"] = json!({"and": [changed, created]}),
            (Some(filter), None) | (None, Some(filter)) => body["filter"] = filter,
            (None, None) => {}
        }
        if in_trash {
            body["in_trash"] = true.into();
        }
        let (mut last, mut is_capped) = (None, false);
        pull.pages(|pull, cursor| {
            cursor.into_iter().for_each(|cursor| body["start_cursor"] = cursor.into());
            let reply = pull.send(&Call::post(format!("data_sources/{}/query", segment(source)), body.clone()))?;
            let pages = reply.records("results")?;
            for &page in pages.iter().filter(|page| !in_trash || page.get("in_trash").is_true()) {
                keep(pull, page)?;
            }
            last = pages.last().map(|page| page.get("created_time").string()).or(last.take());
            is_capped |= reply.get("request_status.type").is("incomplete");
            Ok(reply.token_if(reply.flag("has_more")?, "next_cursor")?)
        })?;
        if is_capped && (last.is_none() || last.as_deref() == created) {
            return Err(unexpected("over 10,000 pages were created in one minute, and Notion gives no more of them").into());
        }
        Ok(last.filter(|_| is_capped))
    })
}

impl App for Notion {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ask(&Call::get("users/me"), wait).map(drop)
    }

    fn streams(&self, wait: Wait, _: bool) -> Result<Vec<Stream>> {
        let misses = "Pages in the trash are removed. The new value of a formula or a rollup arrives only with another change to its page.";
        let (mut streams, mut body) =
            (Vec::new(), json!({"filter": {"property": "object", "value": "data_source"}}));
        follow(|cursor| {
            cursor.into_iter().for_each(|cursor| body["start_cursor"] = cursor.into());
            let reply = self.0.ask(&Call::post("search", body.clone()), wait)?;
            for source in reply.records("results")? {
                let name = Some(words(source.get("title")))
                    .filter(|name| !name.is_empty())
                    .unwrap_or("Untitled".into());
                streams.push(Stream {
                    id: source.get("id").string(),
                    ..Stream::incremental(&name, "last_edited_time", misses)
                });
            }
            reply.token_if(reply.flag("has_more")?, "next_cursor")
        })?;
        Ok(streams)
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        query(pull, &stream.id, false)?;
        if pull.merges { query(pull, &stream.id, true) } else { Ok(()) }
    }
}
