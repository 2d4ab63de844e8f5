//! The stored procedures that a connection's owner lets workflows call.

use super::Connections;
use crate::error::{Code, Error, Result};
use crate::state::Sql;

impl Connections {
    /// As the owner spelled it, which is safe to put into SQL.
    pub fn listed_procedure(&self, id: i64, name: &str) -> Result<String> {
        let sql = "SELECT coalesce(fields ->> 'procedures', '') FROM connections WHERE id = ?";
        let list: String = self.state.read(|db| db.value(sql, [id]))?;
        let is_plain =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        let found = list
            .split([',', ' ', '\n', '\r'])
            .filter(is_plain)
            .find(|listed| listed.eq_ignore_ascii_case(name));
        found.map(str::to_owned).ok_or_else(|| {
            Error::new(
                Code::SqlNotAllowed,
                format!("{name:.100} is not one of the procedures that this connection allows."),
            )
            .with_hint("Its owner can list it in the connection's field `procedures`.")
        })
    }
}
