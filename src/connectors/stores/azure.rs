//! Azure Blob Storage, and Data Lake Storage Gen2 through the same API.

use object_store::azure::{AzureAccessKey, AzureAuthorizer, AzureCredential};
use object_store::client::HttpRequest;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::bucket::{Bucket, PREFIX, Page, Protocol, encode, parse_xml};
use super::{Object, Store};
use crate::connectors::{Connector, Driver, Field, Preset, Settings};
use crate::error::{Error, Result};

pub static CONNECTOR: Connector = Connector {
    kind: "azure",
    title: "Azure Blob Storage",
    fields: &[
        Field::required("account", "Storage account").address(),
        Field::required("container", "Container"),
        Field::optional("account_key", "Account key").secret().help("Either this or a SAS token."),
        Field::optional("sas_token", "SAS token").secret().help("It must allow Read and List."),
        PREFIX,
        Field::optional("endpoint", "Endpoint")
            .address()
            .advanced()
            .help("Where the account is not at https://ACCOUNT.blob.core.windows.net."),
        Field::SSL.advanced(),
        Field::CA,
    ],
    presets: &[Preset { title: "ADLS Gen2", values: &[] }],
    tested_on_real_server: true,
    driver: Driver::Store(open),
};

struct Azure {
    account: String,
    credential: AzureCredential,
}

/// As the portal gives it: alone, after a question mark, or within a whole address.
fn sas(token: &str) -> Result<AzureCredential> {
    let query = token.rsplit('?').next().unwrap_or_default();
    // A plus is itself here, as in a signature that was pasted decoded.
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let pairs: Vec<_> = pairs.map(|(name, value)| (decode(name), decode(value))).collect();
    match pairs.iter().any(|(name, _)| name == "sig") {
        true => Ok(AzureCredential::SASToken(pairs)),
        false => Err(Error::invalid("sas_token must be like sv=…&sig=….")),
    }
}

fn open(settings: &Settings) -> Result<Box<dyn Store>> {
    let [account, container, key, token] =
        ["account", "container", "account_key", "sas_token"].map(|name| settings.text(name).trim());
    if !account.bytes().all(|c| c.is_ascii_alphanumeric()) {
        return Err(Error::invalid("account must be only the storage account's name."));
    }
    if !container.bytes().all(|c| c.is_ascii_alphanumeric() || b"-$".contains(&c)) {
        return Err(Error::invalid("container must be only the container's name.")
            .with_hint("A folder goes in prefix."));
    }
    let credential = match (key, token) {
        ("", "") => {
            return Err(Error::invalid("Either account_key or sas_token must be given.")
                .with_hint("Tarn never uses its machine's own identity."));
        }
        ("", token) => sas(token)?,
        (key, "") => AzureCredential::AccessKey(
            AzureAccessKey::try_new(key)
                .map_err(|_| Error::invalid("account_key must be in Base64, as Azure shows it."))?,
        ),
        _ => return Err(Error::invalid("Give either account_key or sas_token, and not both.")),
    };
    let endpoint = match settings.optional("endpoint") {
        Some(endpoint) => endpoint.trim_end_matches('/').replace(".dfs.core.", ".blob.core."),
        None => format!("https://{account}.blob.core.windows.net"),
    };
    Bucket::open(
        settings,
        &format!("{endpoint}/{container}"),
        Azure { account: account.to_owned(), credential },
    )
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Blobs {
    #[serde(default, rename = "Blob")]
    all: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: Name,
    properties: Properties,
}

#[derive(Deserialize)]
struct Name {
    #[serde(default, rename = "@Encoded")]
    encoded: bool,
    #[serde(rename = "$text")]
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Properties {
    #[serde(rename = "Content-Length")]
    size: u64,
    #[serde(default)]
    etag: String,
    resource_type: Option<String>,
}

impl Protocol for Azure {
    fn list_query(&self, prefix: &str, token: Option<&str>, most: Option<u32>) -> String {
        let given = [("prefix", prefix), ("marker", token.unwrap_or_default())];
        let given = given.into_iter().filter(|(_, value)| !value.is_empty());
        let given: String = given.map(|(name, value)| format!("&{name}={}", encode(value))).collect();
        format!("restype=container&comp=list&maxresults={}{given}", most.unwrap_or(5000))
    }

    fn page(&self, xml: &[u8]) -> Result<Page> {
        let Listing { blobs, next_marker } = parse_xml(xml)?;
        let files = blobs
            .all
            .into_iter()
            .filter(|blob| blob.properties.resource_type.as_deref() != Some("directory"));
        let objects = files.map(|Blob { name, properties }| Object {
            key: if name.encoded {
                percent_decode_str(&name.text).decode_utf8_lossy().into_owned()
            } else {
                name.text
            },
            size: properties.size,
            version: properties.etag,
        });
        Ok(Page { objects: objects.collect(), next: next_marker })
    }

    fn sign(&self, request: &mut HttpRequest) -> object_store::Result<()> {
        AzureAuthorizer::new(&self.credential, &self.account).try_authorize(request)
    }
}
