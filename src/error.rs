//! The one error type. Its code is stable API; its message says what failed and where.

use std::fmt::{self, Display};
use std::io;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($name:ident = $status:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[schema(as = ErrorCode)]
        pub enum Code { $($name,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name,)*];

            pub fn http_status(self) -> u16 {
                match self { $(Code::$name => $status,)* }
            }
        }
    };
}

codes! {
    InvalidRequest = 400,
    InvalidConfig = 400,
    InvalidName = 400,
    InvalidSql = 400,
    SqlNotAllowed = 400,
    UnknownTable = 400,
    BadReference = 400,
    QueryFailed = 400,
    QueryTimeout = 400,
    OutOfMemory = 400,
    Unauthenticated = 401,
    Forbidden = 403,
    AddressRefused = 403,
    NotFound = 404,
    Conflict = 409,
    Cancelled = 409,
    HasDependents = 409,
    NoModel = 409,
    LimitExceeded = 413,
    BadFile = 422,
    AmbiguousValues = 422,
    ValuesWouldBeLost = 422,
    ColumnsDiffer = 422,
    BadKey = 422,
    CheckFailed = 422,
    PolicyFailed = 422,
    DnsFailed = 424,
    ConnectFailed = 424,
    TlsFailed = 424,
    LoginFailed = 424,
    RemoteDenied = 424,
    RemoteFailed = 424,
    PartialSync = 424,
    TooManyAttempts = 429,
    Internal = 500,
    NewerData = 500,
    DamagedData = 500,
    Interrupted = 500,
    WrongKey = 500,
    Busy = 503,
    DiskFull = 507,
}

/// Boxed, so that a `Result` stays small on hot paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<ErrorDetail>);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorDetail {
    pub code: Code,
    pub message: String,
    /// What to try next.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub hint: Option<String>,
    /// The line of the SQL text or file, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub line: Option<u64>,
    /// The character within that line, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub column: Option<u64>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetail { code, message: message.into(), hint: None, line: None, column: None }))
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, cause.to_string())
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, message)
    }

    pub fn not_found(what: impl Display) -> Self {
        Self::new(Code::NotFound, format!("{what} does not exist."))
    }

    /// A failure of another system, with what to check for its kind.
    pub fn remote(code: Code, message: impl Display) -> Self {
        let message = message.to_string();
        let error = Self::new(
            code,
            format!("{}.", message[..message.floor_char_boundary(4_000)].trim().trim_end_matches('.')),
        );
        error.with_hint(match code {
            Code::DnsFailed => "Check the host's spelling, and that the server running Tarn can resolve it.",
            Code::ConnectFailed => "Check the host and the port, that the service is running, and any firewall in between.",
            Code::TlsFailed => "Check the TLS setting. For a private authority, give its CA certificate.",
            Code::LoginFailed => "Check the credentials and the database's name, and that the login is allowed from this machine.",
            Code::RemoteDenied => "The login works, but lacks a right. Ask the database's administrator to let it read.",
            _ => return Self::new(code, message),
        })
    }

    pub fn cancelled() -> Self {
        Self::new(Code::Cancelled, "Cancelled.")
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    #[must_use]
    pub fn at(mut self, line: u64, column: Option<u64>) -> Self {
        (self.0.line, self.0.column) = (Some(line), column);
        self
    }

    /// For an error whose place is in SQL that its reader did not write.
    #[must_use]
    pub fn unplaced(mut self) -> Self {
        (self.0.line, self.0.column) = (None, None);
        self
    }

    /// Places it at a byte offset of `text`.
    #[must_use]
    pub fn within(self, text: &str, offset: usize) -> Self {
        let Some(before) = text.get(..offset) else { return self };
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        self.at(
            before.matches('\n').count() as u64 + 1,
            Some(before[line_start..].chars().count() as u64 + 1),
        )
    }

    /// Puts the place or the action in front of the message.
    #[must_use]
    pub fn context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn into_detail(self) -> ErrorDetail {
        *self.0
    }
}

/// Trims text that a user typed, and holds it to a length.
pub fn bounded<'a>(what: &str, text: &'a str, length: std::ops::RangeInclusive<usize>) -> Result<&'a str> {
    match text.trim() {
        text if length.contains(&text.chars().count()) => Ok(text),
        "" => Err(Error::invalid(format!("The {what} is empty."))),
        _ => Err(Error::invalid(format!(
            "The {what} needs {} to {} characters.",
            length.start(),
            length.end()
        ))),
    }
}

impl std::ops::Deref for Error {
    type Target = ErrorDetail;

    fn deref(&self) -> &ErrorDetail {
        &self.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<ErrorDetail> for Error {
    fn from(detail: ErrorDetail) -> Self {
        Self(Box::new(detail))
    }
}

fn disk_full() -> Error {
    Error::new(Code::DiskFull, "The disk is full.")
        .with_hint("Nothing was changed. Free some space and try again.")
}

/// Libraries wrap our errors and the system's in their own; the innermost cause decides the code.
fn classify(error: &(dyn std::error::Error + 'static)) -> Error {
    let mut cause = Some(error);
    while let Some(current) = cause {
        if let Some(ours) = current.downcast_ref::<Error>() {
            return ours.clone();
        }
        cause = match current.downcast_ref::<io::Error>() {
            Some(io) => {
                use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
                if matches!(io.kind(), StorageFull | QuotaExceeded | FileTooLarge) {
                    return disk_full();
                }
                io.get_ref().map(|inner| inner as _)
            }
            None => current.source(),
        };
    }
    Error::internal(error)
}

macro_rules! classified {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                classify(&error)
            }
        }
    )*};
}

classified!(io::Error, arrow::error::ArrowError, parquet::errors::ParquetError, serde_json::Error);

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, DiskFull, NotADatabase};
        match error.sqlite_error_code() {
            Some(DiskFull) => disk_full(),
            Some(DatabaseBusy) => Self::new(Code::Busy, "Another process is holding Tarn's state database."),
            Some(DatabaseCorrupt | NotADatabase) => {
                Self::new(Code::DamagedData, format!("Tarn's state database is damaged: {error}."))
            }
            _ => Self::internal(error),
        }
    }
}
