//! Owned handles over DuckDB's v2 C API. Unlike the first API, it parses without running anything,
//! so the statement that was checked is the very object that runs.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchOptions, StructArray};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use libduckdb_sys::v2::*;

use super::files::{self, FileCalls, Files};

pub use libduckdb_sys::v2::DUCKDB_V2_ERROR as FaultKind;

/// The key of a result field's metadata that holds DuckDB's name for its type.
pub const SQL_TYPE_KEY: &str = "tarn:sql_type";

const BATCH_ROWS: u64 = 2048;

#[expect(improper_ctypes, reason = "the bridge only hands these pointers back")]
unsafe extern "C" {
    fn tarn_register_files(
        instance: duckdb_v2_instance_handle,
        files: *const Files,
        calls: FileCalls,
    ) -> bool;
    fn tarn_syntax_tree(
        statement: duckdb_v2_sql_statement_handle,
        target: *mut c_void,
        take: unsafe extern "C" fn(*mut c_void, *const c_char, usize),
    ) -> bool;
}

/// An error as DuckDB reports it.
#[derive(Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub text: String,
}

impl Fault {
    fn other(text: impl ToString) -> Self {
        Self { kind: FaultKind::DUCKDB_V2_ERROR_INPUT_INVALID, text: text.to_string() }
    }
}

type Result<T> = std::result::Result<T, Fault>;

/// Calls a function whose last argument receives the error.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        let mut error = null_mut();
        // SAFETY: each handle is owned by a live wrapper, and each out-pointer is a local.
        let kind = unsafe { $function($($argument,)* &mut error) };
        outcome(kind, error)
    }};
}

fn outcome(kind: FaultKind, mut error: duckdb_v2_error_info_handle) -> Result<()> {
    if kind == FaultKind::DUCKDB_V2_ERROR_NONE {
        return Ok(());
    }
    let mut view = borrow("");
    // SAFETY: the text belongs to `error`, and is copied before that is destroyed.
    let text = unsafe {
        duckdb_v2_error_info_get_raw_text(error, &mut view);
        let text = copy(view.ptr, view.len as usize);
        duckdb_v2_error_info_destroy(&mut error);
        text
    };
    Err(Fault { kind, text })
}

fn borrow(text: &str) -> duckdb_v2_str {
    duckdb_v2_str { ptr: text.as_ptr().cast(), len: text.len() as u64 }
}

/// # Safety
/// `text` is null, or points at `length` bytes.
unsafe fn copy(text: *const c_char, length: usize) -> String {
    if text.is_null() {
        return String::new();
    }
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(text.cast(), length) }).into_owned()
}

macro_rules! owned {
    ($($name:ident($handle:ty, $destroy:ident);)*) => {$(
        struct $name($handle);

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this is the only owner, and destroying a null handle does nothing.
                unsafe { $destroy(&mut self.0) };
            }
        }

        // SAFETY: no DuckDB handle is tied to the thread that made it.
        unsafe impl Send for $name {}
    )*};
}

owned! {
    RawEnvironment(duckdb_v2_environment_handle, duckdb_v2_environment_destroy);
    RawInstance(duckdb_v2_instance_handle, duckdb_v2_instance_destroy);
    RawConnection(duckdb_v2_connection_handle, duckdb_v2_connection_destroy);
    RawStatements(duckdb_v2_statement_iterator_handle, duckdb_v2_statement_iterator_destroy);
    RawStatement(duckdb_v2_sql_statement_handle, duckdb_v2_sql_statement_destroy);
    RawTokens(duckdb_v2_token_iterator_handle, duckdb_v2_token_iterator_destroy);
    RawSchema(duckdb_v2_schema_handle, duckdb_v2_schema_destroy);
    RawResult(duckdb_v2_arrow_result_handle, duckdb_v2_arrow_result_destroy);
    RawValue(duckdb_v2_value_handle, duckdb_v2_value_destroy);
}

// SAFETY: environments and instances lock internally, as does a connection's client context.
unsafe impl Sync for RawEnvironment {}
unsafe impl Sync for RawInstance {}
unsafe impl Sync for RawConnection {}

/// An in-memory instance that sees `files` under `tarn://`.
pub struct Database {
    raw: RawInstance,
    /// Declared after the instance, which reads through it until it is destroyed.
    pub files: Box<Files>,
}

impl Database {
    pub fn open(options: &[(&str, String)]) -> Result<Arc<Self>> {
        static ENVIRONMENT: OnceLock<RawEnvironment> = OnceLock::new();
        let environment = ENVIRONMENT.get_or_init(|| {
            let mut raw = RawEnvironment(null_mut());
            // A failure leaves the handle null, which the next call reports.
            let _ = call!(duckdb_v2_environment_create(&mut raw.0));
            raw
        });
        let (names, values): (Vec<_>, Vec<_>) = options.iter().map(|(k, v)| (borrow(k), borrow(v))).unzip();
        let mut database = Self { raw: RawInstance(null_mut()), files: Box::default() };
        call!(duckdb_v2_instance_create_with_options(
            environment.0,
            names.as_ptr(),
            values.as_ptr(),
            names.len() as u64,
            &mut database.raw.0
        ))?;
        // SAFETY: `files` is boxed, and outlives the instance.
        if !unsafe { tarn_register_files(database.raw.0, &*database.files, files::CALLS) } {
            return Err(Fault::other("Cannot register the file system"));
        }
        call!(duckdb_v2_instance_attach(
            database.raw.0,
            &borrow("memory"),
            &borrow(":memory:"),
            null_mut(),
            true
        ))?;
        Ok(Arc::new(database))
    }

    pub fn connect(self: &Arc<Self>) -> Result<Connection> {
        let mut raw = RawConnection(null_mut());
        call!(duckdb_v2_connection_create(self.raw.0, &mut raw.0))?;
        let mut config = null_mut();
        call!(duckdb_v2_connection_get_config(raw.0, &mut config))?;
        let scope = DUCKDB_V2_SETTING_SCOPE::DUCKDB_V2_SETTING_SCOPE_SESSION;
        call!(duckdb_v2_config_set_option_text(config, &borrow("errors_as_json"), &borrow("true"), scope))?;
        Ok(Connection { raw, _database: self.clone() })
    }
}

pub struct Connection {
    raw: RawConnection,
    _database: Arc<Database>,
}

impl Connection {
    pub fn parse(&self, sql: &str) -> Result<Vec<Parsed>> {
        let text = CString::new(sql).map_err(|_| Fault::other("The SQL contains a NUL character"))?;
        let mut iterator = RawStatements(null_mut());
        call!(duckdb_v2_parse_sql(self.raw.0, text.as_ptr(), false, &mut iterator.0))?;
        let mut statements = Vec::new();
        loop {
            let mut statement = RawStatement(null_mut());
            call!(duckdb_v2_statement_iterator_next(iterator.0, &mut statement.0))?;
            if statement.0.is_null() {
                return Ok(statements);
            }
            statements.push(Parsed(statement));
        }
    }

    /// The byte range of each token in `sql`, apart from comments.
    pub fn tokens(&self, sql: &str) -> Result<Vec<std::ops::Range<usize>>> {
        use DUCKDB_V2_TOKEN_TYPE::*;
        let (mut iterator, mut tokens) = (RawTokens(null_mut()), Vec::new());
        call!(duckdb_v2_tokenize_sql(self.raw.0, &borrow(sql), &mut iterator.0))?;
        loop {
            let (mut kind, mut start, mut length) = (DUCKDB_V2_TOKEN_TYPE_INVALID, 0, 0);
            call!(duckdb_v2_token_iterator_next(iterator.0, &mut kind, &mut start, &mut length))?;
            let range = start as usize..(start + length) as usize;
            match kind {
                DUCKDB_V2_TOKEN_TYPE_END_OF_INPUT => return Ok(tokens),
                DUCKDB_V2_TOKEN_TYPE_COMMENT => {}
                _ => tokens.extend(sql.get(range.clone()).map(|_| range)),
            }
        }
    }

    /// Runs SQL that Tarn wrote, to its end.
    pub fn execute(&self, sql: &str) -> Result<()> {
        self.parse(sql)?.iter().try_for_each(|statement| {
            let result = self.submit(statement, &[])?;
            call!(duckdb_v2_arrow_result_drain(result.0, &mut 0))
        })
    }

    /// Runs a statement that Tarn wrote, with text bound to its one placeholder.
    pub fn execute_with(&self, statement: &Parsed, text: &str) -> Result<()> {
        let (mut factory, mut value) = (null_mut(), RawValue(null_mut()));
        call!(duckdb_v2_connection_get_factory(self.raw.0, &mut factory))?;
        call!(duckdb_v2_value_create_varchar(factory, &borrow(text), &mut value.0))?;
        let result = self.submit(statement, &[value.0])?;
        call!(duckdb_v2_arrow_result_drain(result.0, &mut 0))
    }

    pub fn start(&self, statement: &Parsed) -> Result<Stream> {
        let raw = self.submit(statement, &[])?;
        let mut exported = FFI_ArrowSchema::empty();
        // A PIVOT knows its columns only after it has collected its values.
        let mut first = None;
        while let Err(fault) = call!(duckdb_v2_arrow_result_get_schema(raw.0, (&raw mut exported).cast())) {
            if fault.kind != FaultKind::DUCKDB_V2_ERROR_INPUT_METADATA_DEFERRED || first.is_some() {
                return Err(fault);
            }
            first = Some(fetch(&raw)?);
        }
        let schema = Schema::try_from(&exported).map_err(Fault::other)?;
        let fields = schema.fields().iter().zip(sql_types(&raw)?).map(|(field, sql_type)| {
            field.as_ref().clone().with_metadata([(SQL_TYPE_KEY.to_owned(), sql_type)])
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Stream { raw, schema, first })
    }

    fn submit(&self, statement: &Parsed, values: &[duckdb_v2_value_handle]) -> Result<RawResult> {
        let mut raw = RawResult(null_mut());
        call!(duckdb_v2_statement_execute_arrow(
            self.raw.0,
            statement.0.0,
            null(),
            if values.is_empty() { null() } else { values.as_ptr() },
            values.len() as u64,
            BATCH_ROWS,
            &mut raw.0
        ))?;
        Ok(raw)
    }

    /// Stops the running statement, from any thread. Does nothing when none is running.
    pub fn interrupt(&self) {
        let _ = call!(duckdb_v2_connection_interrupt(self.raw.0));
    }
}

fn sql_types(result: &RawResult) -> Result<Vec<String>> {
    let (mut schema, mut count) = (RawSchema(null_mut()), 0);
    // An Arrow result is a plain result with another format, and has no call of its own for this.
    call!(duckdb_v2_result_get_schema(result.0.cast(), &mut schema.0))?;
    call!(duckdb_v2_schema_get_count(schema.0, &mut count))?;
    let type_at = |index| {
        let (mut name, mut kind, mut length) = (borrow(""), null_mut(), 0);
        call!(duckdb_v2_schema_get_field(schema.0, index, &mut name, &mut kind))?;
        call!(duckdb_v2_logical_type_to_text(kind, null_mut(), 0, &mut length))?;
        let mut text = vec![0u8; length as usize + 1];
        call!(duckdb_v2_logical_type_to_text(kind, text.as_mut_ptr().cast(), length + 1, &mut length))?;
        Ok(String::from_utf8_lossy(&text[..length as usize]).into_owned())
    };
    (0..count).map(type_at).collect()
}

fn fetch(result: &RawResult) -> Result<FFI_ArrowArray> {
    let mut array = FFI_ArrowArray::empty();
    call!(duckdb_v2_arrow_result_fetch_array(result.0, (&raw mut array).cast()))?;
    Ok(array)
}

pub struct Parsed(RawStatement);

impl Parsed {
    pub fn is_explain(&self) -> bool {
        let mut kind = DUCKDB_V2_STATEMENT_TYPE::DUCKDB_V2_STATEMENT_TYPE_INVALID;
        let _ = call!(duckdb_v2_sql_statement_get_type(self.0.0, &mut kind));
        kind == DUCKDB_V2_STATEMENT_TYPE::DUCKDB_V2_STATEMENT_TYPE_EXPLAIN
    }

    /// The syntax tree as JSON, unless the statement is something other than a query.
    pub fn syntax_tree(&self) -> Option<String> {
        unsafe extern "C" fn take(target: *mut c_void, json: *const c_char, length: usize) {
            // SAFETY: `target` is the string below, and the bridge passes a buffer with its length.
            unsafe { *target.cast::<String>() = copy(json, length) };
        }
        let mut json = String::new();
        // SAFETY: the statement is alive, and `json` outlives the call.
        unsafe { tarn_syntax_tree(self.0.0, (&raw mut json).cast(), take) }.then_some(json)
    }
}

pub struct Stream {
    raw: RawResult,
    pub schema: SchemaRef,
    first: Option<FFI_ArrowArray>,
}

impl Stream {
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let array = self.first.take().map_or_else(|| fetch(&self.raw), Ok)?;
        if array.is_released() {
            return Ok(None);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(array.len()));
        // SAFETY: DuckDB made the array for this schema.
        let data = unsafe { from_ffi_and_data_type(array, DataType::Struct(self.schema.fields().clone())) };
        let (_, columns, _) = StructArray::from(data.map_err(Fault::other)?).into_parts();
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)
            .map(Some)
            .map_err(Fault::other)
    }
}
