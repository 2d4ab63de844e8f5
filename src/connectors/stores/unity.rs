//! Unity Catalog, on Databricks or as the open-source server.

use std::collections::HashSet;

use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::bucket::encode;
use super::{Catalog, Described, DescribedColumn, Type, next_page};
use crate::connectors::sql::api::{Api, refusal};
use crate::connectors::{Connector, Driver, Field, Settings, Wait};
use crate::error::{Error, Result};

const BASE: &str = "/api/2.1/unity-catalog";

pub static CONNECTOR: Connector = Connector {
    kind: "unity",
    title: "Unity Catalog",
    fields: &[
        Field::required("url", "Address").address().help("Of the workspace or the server."),
        Field::optional("token", "Token").secret(),
        Field::optional("catalog", "Catalog").help("Empty for all of them."),
        Field::SSL.advanced(),
        Field::CA,
    ],
    presets: &[],
    tested_on_real_server: false,
    driver: Driver::Catalog(open),
};

struct Unity {
    api: Api,
    catalog: Option<String>,
}

fn open(settings: &Settings) -> Result<Box<dyn Catalog>> {
    let api = Api::new(
        settings,
        &format!("{}{BASE}", settings.text("url").trim_end_matches('/').trim_end_matches(BASE)),
    )?;
    let api = match settings.optional("token") {
        Some(token) => api.header("authorization", &format!("Bearer {}", token.trim()))?,
        None => api,
    };
    Ok(Box::new(Unity { api, catalog: settings.optional("catalog").map(str::to_owned) }))
}

fn explain(status: StatusCode, body: &str) -> Error {
    refusal(status, &text(&serde_json::from_str::<Value>(body).unwrap_or_default()["message"]))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn describe(path: Vec<String>, table: &Value) -> Described {
    let mut columns: Vec<_> = table["columns"].as_array().into_iter().flatten().collect();
    columns.sort_by_key(|column| column["position"].as_i64());
    let partition = |column: &&Value| Some((column["partition_index"].as_u64()?, text(&column["name"])));
    let mut partitions: Vec<_> = columns.iter().filter_map(partition).collect();
    partitions.sort();
    let column = |column: &Value| {
        let field: Value = serde_json::from_str(&text(&column["type_json"])).unwrap_or_default();
        let kind = if field["name"].is_string() { &field["type"] } else { &column["type_text"] };
        DescribedColumn {
            name: text(&column["name"]),
            kind: Type::from_json(kind, true),
            comment: text(&column["comment"]),
        }
    };
    let format = table["data_source_format"].as_str().or(table["table_type"].as_str());
    Described {
        path,
        format: format.unwrap_or("table").to_lowercase(),
        comment: text(&table["comment"]),
        columns: columns.into_iter().map(column).collect(),
        partitioned_by: partitions.into_iter().map(|(_, name)| name).collect(),
        problem: None,
    }
}

impl Unity {
    async fn get(&self, address: &str) -> Result<serde_json::Map<String, Value>> {
        self.api.json(self.api.request(Method::GET, address)?, explain).await
    }

    /// A page can be empty and still name a next one.
    async fn list(&self, what: &str, query: &str) -> Result<Vec<Value>> {
        let (mut items, mut more, mut seen) = (Vec::new(), String::new(), HashSet::new());
        loop {
            let mut page = self.get(&format!("{what}?max_results=0{query}{more}")).await?;
            if let Some(Value::Array(found)) = page.remove(what) {
                items.extend(found);
            }
            match next_page(&mut seen, page.get("next_page_token").map(text))? {
                Some(token) => more = format!("&page_token={}", encode(&token)),
                None => return Ok(items),
            }
        }
    }

    async fn names(&self, what: &str, query: &str) -> Result<Vec<String>> {
        Ok(self.list(what, query).await?.iter().map(|item| text(&item["name"])).collect())
    }

    async fn all(&self) -> Result<Vec<Described>> {
        let catalogs = match &self.catalog {
            Some(only) => vec![only.clone()],
            None => self.names("catalogs", "").await?.into_iter().filter(|name| name != "system").collect(),
        };
        let mut tables = Vec::new();
        for catalog in catalogs {
            let within = format!("&catalog_name={}", encode(&catalog));
            for schema in
                self.names("schemas", &within).await?.into_iter().filter(|name| name != "information_schema")
            {
                for table in self.list("tables", &format!("{within}&schema_name={}", encode(&schema))).await?
                {
                    tables
                        .push(describe(vec![catalog.clone(), schema.clone(), text(&table["name"])], &table));
                }
            }
        }
        Ok(tables)
    }
}

impl Catalog for Unity {
    fn ping(&self, wait: Wait) -> Result<()> {
        let address = match &self.catalog {
            Some(catalog) => format!("schemas?max_results=0&catalog_name={}", encode(catalog)),
            None => "catalogs?max_results=0".into(),
        };
        wait.until(self.get(&address)).map(drop)
    }

    fn tables(&self, wait: Wait) -> Result<Vec<Described>> {
        wait.until(self.all())
    }
}
