//! An Iceberg REST catalog. Its answers can hold storage credentials, which are never even decoded.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AwsAuthorizer, AwsCredential};
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::bucket::{encode, signed};
use super::{Catalog, Described, DescribedColumn, Type, next_page};
use crate::connectors::sql::api::{Api, malformed, refusal};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Code, Error, Result};

const AT_ONCE: usize = 8;
const MAX_DEPTH: usize = 16;

pub static CONNECTOR: Connector = Connector {
    kind: "iceberg",
    title: "Iceberg REST catalog",
    fields: &[
        Field::required("uri", "Address").address().help("Without /v1."),
        Field::optional("warehouse", "Warehouse"),
        Field::optional("token", "Token")
            .secret()
            .help("Either this, or a client's ID and secret, or nothing for an open catalog."),
        Field::optional("client_id", "Client ID"),
        Field::optional("client_secret", "Client secret").secret(),
        Field::optional("token_url", "Token address")
            .address()
            .advanced()
            .help("Empty for the catalog's own."),
        Field::optional("scope", "Scope").default("catalog").advanced(),
        Field::optional("access_key_id", "AWS access key ID").advanced().help("For Glue and S3 Tables."),
        Field::optional("secret_access_key", "AWS secret access key").secret().advanced(),
        Field::optional("region", "AWS region").default("us-east-1").advanced(),
        Field::optional("signing_name", "AWS service").default("glue").advanced().help("glue or s3tables."),
        Field::SSL.advanced(),
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: true,
    driver: Driver::Catalog(open),
};

struct Iceberg {
    api: Api,
    warehouse: String,
    /// The token service, and the form that it gets.
    client: Option<(Api, String)>,
    token: Mutex<Option<String>>,
    /// With the service and the region.
    aws: Option<(AwsCredential, String, String)>,
}

fn open(settings: &Settings) -> Result<Box<dyn Catalog>> {
    let uri = settings.text("uri").trim_end_matches('/').trim_end_matches("/v1");
    let client = match (settings.optional("client_id"), settings.optional("client_secret")) {
        (None, None) => None,
        (Some(id), Some(secret)) => {
            let address =
                settings.optional("token_url").map_or(format!("{uri}/v1/oauth/tokens"), str::to_owned);
            let [id, secret, scope] = [id, secret.trim(), settings.text("scope")].map(encode);
            let form =
                format!("grant_type=client_credentials&client_id={id}&client_secret={secret}&scope={scope}");
            Some((Api::new(settings, &address)?, form))
        }
        _ => return Err(Error::invalid("client_id and client_secret go together.")),
    };
    let [service, region] = ["signing_name", "region"].map(|name| settings.text(name).to_owned());
    Ok(Box::new(Iceberg {
        api: Api::new(settings, uri)?,
        warehouse: settings.text("warehouse").to_owned(),
        client,
        token: settings.optional("token").map(|token| token.trim().to_owned()).into(),
        aws: super::s3::keys(settings)?.map(|keys| (keys, service, region)),
    }))
}

fn explain(status: StatusCode, body: &str) -> Error {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let message = [&body["error"]["message"], &body["error_description"], &body["error"], &body["message"]];
    let status = if status.as_u16() == 419 { StatusCode::UNAUTHORIZED } else { status };
    refusal(status, message.into_iter().find_map(Value::as_str).unwrap_or_default())
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
}

#[derive(Deserialize)]
struct Config {
    defaults: Option<HashMap<String, Value>>,
    overrides: Option<HashMap<String, Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Page {
    namespaces: Option<Vec<Vec<String>>>,
    identifiers: Option<Vec<Identifier>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Identifier {
    name: String,
}

#[derive(Deserialize)]
struct Loaded {
    metadata: Value,
}

/// Where the catalog's resources are, and what joins the parts of a namespace. Both are ready for a URL.
struct Layout {
    root: String,
    separator: String,
}

impl Layout {
    fn namespace(&self, parts: &[String]) -> String {
        parts.iter().map(|part| encode(part)).collect::<Vec<_>>().join(&self.separator)
    }
}

/// The item of `list` whose `key` is what `current` says.
fn current<'a>(metadata: &'a Value, list: &str, key: &str, current: &str) -> Option<&'a Value> {
    metadata[list].as_array()?.iter().find(|item| item[key] == metadata[current])
}

fn describe(path: Vec<String>, metadata: &Value) -> Result<Described> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let schema =
        current(metadata, "schemas", "schema-id", "current-schema-id").unwrap_or(&metadata["schema"]);
    let fields = schema["fields"].as_array().ok_or_else(|| malformed("the table has no current schema"))?;
    let spec = current(metadata, "partition-specs", "spec-id", "default-spec-id");
    let spec = spec.map_or(&metadata["partition-spec"], |spec| &spec["fields"]);
    let partition = |part: &Value| {
        let source = fields.iter().find(|field| field["id"] == part["source-id"]).unwrap_or(part);
        match text(&part["transform"]).as_str() {
            "identity" => text(&source["name"]),
            transform => format!("{transform}({})", text(&source["name"])),
        }
    };
    let column = |field: &Value| DescribedColumn {
        name: text(&field["name"]),
        kind: Type::from_json(&field["type"], false),
        comment: text(&field["doc"]),
    };
    Ok(Described {
        path,
        format: "iceberg".into(),
        comment: text(&metadata["properties"]["comment"]),
        columns: fields.iter().map(column).collect(),
        partitioned_by: spec.as_array().into_iter().flatten().map(partition).collect(),
        problem: None,
    })
}

impl Iceberg {
    async fn sign_in(&self) -> Result<()> {
        let Some((api, form)) = &self.client else { return Ok(()) };
        let request = api.post(
            api.base.as_str().trim_end_matches('/'),
            "application/x-www-form-urlencoded",
            form.clone(),
        )?;
        let refused = |status: StatusCode, body: &str| {
            explain(if status == StatusCode::BAD_REQUEST { StatusCode::UNAUTHORIZED } else { status }, body)
        };
        let granted: Granted = api.json(request, refused).await?;
        *self.token.lock() = Some(granted.access_token);
        Ok(())
    }

    async fn get<T: DeserializeOwned>(&self, address: &str) -> Result<T> {
        let attempt = async || {
            let (mut request, token) = (self.api.request(Method::GET, address)?, self.token.lock().clone());
            if let Some(token) = &token {
                let value = HeaderValue::from_str(&format!("Bearer {token}"));
                request.headers_mut().insert(
                    AUTHORIZATION,
                    value.map_err(|_| Error::invalid("The token holds a control character."))?,
                );
            }
            if let Some((keys, service, region)) = &self.aws {
                request = signed(request, |request| {
                    AwsAuthorizer::new(keys, service, region).try_authorize(request, None)
                })?;
            }
            // A server may repeat a token that it has granted, which no field holds.
            self.api.json(request, explain).await.map_err(|error| {
                let mut detail = error.into_detail();
                token
                    .iter()
                    .filter(|token| !token.is_empty())
                    .for_each(|token| detail.message = detail.message.replace(token, "(secret)"));
                Error::from(detail)
            })
        };
        if self.token.lock().is_none() {
            self.sign_in().await?;
        }
        match attempt().await {
            Err(error) if error.code == Code::LoginFailed && self.client.is_some() => {
                self.sign_in().await?;
                attempt().await
            }
            result => result,
        }
    }

    async fn layout(&self) -> Result<Layout> {
        let query = if self.warehouse.is_empty() {
            String::new()
        } else {
            format!("?warehouse={}", encode(&self.warehouse))
        };
        let Config { defaults, overrides } = self.get(&format!("v1/config{query}")).await?;
        let setting = |name: &str| {
            [&overrides, &defaults].into_iter().flatten().find_map(|all| all.get(name)?.as_str())
        };
        let prefix = setting("prefix").unwrap_or_default().trim_matches('/');
        Ok(Layout {
            root: if prefix.is_empty() { "v1/namespaces".into() } else { format!("v1/{prefix}/namespaces") },
            separator: setting("namespace-separator").unwrap_or("%1F").to_owned(),
        })
    }

    /// `address` ends in `?` or `&`.
    async fn pages(&self, address: &str) -> Result<Vec<Page>> {
        let (mut pages, mut token, mut seen) = (Vec::new(), Some(String::new()), HashSet::new());
        while let Some(current) = token {
            let mut page: Page = self.get(&format!("{address}pageToken={}", encode(&current))).await?;
            token = next_page(&mut seen, page.next_page_token.take())?;
            pages.push(page);
        }
        Ok(pages)
    }

    async fn load(
        &self,
        layout: &Layout,
        namespace: &[String],
        name: String,
        wait: Wait<'_>,
    ) -> Result<Described> {
        let address = format!(
            "{}/{}/tables/{}?snapshots=refs",
            layout.root,
            layout.namespace(namespace),
            encode(&name)
        );
        let path = [namespace, &[name]].concat();
        wait.progress.advance(1)?;
        match self.get::<Loaded>(&address).await.and_then(|loaded| describe(path.clone(), &loaded.metadata)) {
            Err(error)
                if matches!(error.code, Code::RemoteDenied | Code::RemoteFailed | Code::QueryFailed) =>
            {
                Ok(Described {
                    path,
                    format: "iceberg".into(),
                    problem: Some(error.to_string()),
                    ..Described::default()
                })
            }
            described => described,
        }
    }

    async fn all(&self, wait: Wait<'_>) -> Result<Vec<Described>> {
        let (layout, mut tables) = (self.layout().await?, Vec::new());
        let (mut waiting, mut seen) = (vec![Vec::new()], HashSet::new());
        while let Some(parent) = waiting.pop() {
            let (root, spelled) = (&layout.root, layout.namespace(&parent));
            let query = if parent.is_empty() { String::new() } else { format!("parent={spelled}&") };
            let pages = match self.pages(&format!("{root}?{query}")).await {
                // Glue has one level, and refuses the question.
                Err(error) if error.code == Code::QueryFailed && !parent.is_empty() => Vec::new(),
                pages => pages?,
            };
            let children = pages.into_iter().flat_map(|page| page.namespaces.unwrap_or_default());
            waiting.extend(children.filter(|child| !child.is_empty() && seen.insert(child.clone())));
            if parent.len() > MAX_DEPTH {
                return Err(malformed(format!("it nests namespaces more than {MAX_DEPTH} deep")));
            }
            if !parent.is_empty() {
                let pages = self.pages(&format!("{root}/{spelled}/tables?")).await?;
                let names = pages.into_iter().flat_map(|page| page.identifiers.unwrap_or_default());
                let loads = stream::iter(names).map(|table| self.load(&layout, &parent, table.name, wait));
                tables.extend(loads.buffered(AT_ONCE).try_collect::<Vec<_>>().await?);
            }
        }
        Ok(tables)
    }
}

impl Catalog for Iceberg {
    fn ping(&self, wait: Wait) -> Result<()> {
        wait.until(async { self.get::<Page>(&self.layout().await?.root).await.map(drop) })
    }

    fn tables(&self, wait: Wait) -> Result<Vec<Described>> {
        wait.until(self.all(wait))
    }
}
