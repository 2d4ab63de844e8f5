//! The sandbox. SQL from users runs in an in-memory DuckDB instance that can open only the files of
//! the tables bound for it, and only after `Statement::check` has found that it just reads.

mod analysis;
mod conditions;
mod duck;
mod fault;
mod files;
mod hot;
mod instance;
mod marks;
mod pool;
mod rename;
mod session;
pub mod sql;
mod statement;

use std::sync::{Arc, OnceLock};

pub use conditions::{Comparison, Condition, Literal};
pub use duck::SQL_TYPE_KEY;
pub use files::{Content, Foreign, Scan};
pub use hot::FOREIGN_COPY;
pub use instance::{Binding, Source, Storage};
pub use marks::{Marks, ROW_NUMBER};
pub use session::{Rows, Session};
pub use statement::{Statement, TableRef, is_catalog_table};

use self::duck::Database;
use self::instance::Instance;
use self::pool::Pool;
use crate::config::Config;
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::state::DataDir;

/// The stack of any thread that hands users' SQL to DuckDB, whose parser and binder recurse.
pub const STACK_SIZE: usize = 64 << 20;

pub struct Engine {
    config: Arc<Config>,
    dir: DataDir,
    pool: Arc<Pool>,
    /// Has no tables, and runs nothing.
    parser: OnceLock<Arc<Database>>,
}

impl Engine {
    pub fn start(config: Arc<Config>, dir: DataDir) -> Result<Self> {
        Ok(Self { pool: Pool::start(config.clone(), dir.clone())?, config, dir, parser: OnceLock::new() })
    }

    pub fn check_size(&self, sql: &str) -> Result<()> {
        let limit = self.config.query.max_sql_size;
        if sql.len() as u64 > limit.as_u64() {
            return Err(Error::new(Code::LimitExceeded, format!("The SQL is longer than {limit}."))
                .with_hint("Import long lists as a table, or have an operator raise `query.max_sql_size`."));
        }
        Ok(())
    }

    pub fn check(&self, sql: &str) -> Result<Statement> {
        self.check_size(sql)?;
        Statement::check(&self.parser()?, sql)
    }

    /// The byte range of each token, apart from comments. The text need not be a statement.
    pub fn tokens(&self, sql: &str) -> Result<Vec<std::ops::Range<usize>>> {
        Ok(self.parser()?.tokens(sql)?)
    }

    fn parser(&self) -> Result<duck::Connection> {
        let parser = match self.parser.get() {
            Some(parser) => parser,
            None => {
                let off =
                    ["autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access"];
                let mut options = off.map(|name| (name, "false".to_owned())).to_vec();
                options.extend([("threads", "1".to_owned()), ("async_threads", "0".to_owned())]);
                let parser = Database::open(&options)?;
                self.parser.get_or_init(|| parser)
            }
        };
        Ok(parser.connect()?)
    }

    /// A session for users' SQL, under the limits on time and concurrency. Callers with equal `rights`
    /// share an instance and its buffers; without any, the session gets an instance of its own.
    pub fn sandbox(
        &self,
        rights: Option<&str>,
        bindings: &[Binding],
        progress: &Arc<Progress>,
    ) -> Result<Session> {
        let permit = self.pool.admit(progress)?;
        let instance = self.instance_with(rights, bindings)?;
        Session::new(&self.pool, instance, bindings, progress, Some((permit, self.config.query.timeout)))
    }

    /// A private session without a time limit, for SQL that Tarn wrote. Jobs bound how many there are.
    pub fn workshop(&self, bindings: &[Binding], progress: &Arc<Progress>) -> Result<Session> {
        Session::new(&self.pool, self.instance_with(None, bindings)?, bindings, progress, None)
    }

    /// Runs a query on a new instance. That is outside the pool, so it takes no turn or memory from users.
    pub fn probe(&self) -> Result<()> {
        let instance = Instance::open(&self.config, self.dir.staging()?, 64 << 20)?;
        let connection = instance.connect()?;
        Ok(connection.execute("SELECT current_date, sum(i) FROM range(1000) AS numbers(i)")?)
    }

    pub fn close(&self) {
        self.pool.close();
    }

    fn instance_with(&self, rights: Option<&str>, bindings: &[Binding]) -> Result<Arc<Instance>> {
        loop {
            let instance = rights.map_or_else(|| self.pool.private(), |rights| self.pool.shared(rights))?;
            match instance.bind(bindings) {
                Ok(true) => return Ok(instance),
                // Queries on the older version finish there, and a new instance takes over.
                Ok(false) => self.pool.retire(&instance),
                Err(error) => {
                    self.pool.retire(&instance);
                    return Err(error);
                }
            }
        }
    }
}
