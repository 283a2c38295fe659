//! The one error type.

use std::fmt::{self, Display};

/// The result of anything in statemill that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The job or one of its files is malformed, or past a limit.
    Input,
    /// The device or the operating system failed.
    System,
    /// The job was cancelled.
    Interrupted,
}

/// What went wrong and where, with advice when there is any.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), help: None }))
    }

    /// An error of kind [`ErrorKind::Input`].
    #[cold]
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// An error of kind [`ErrorKind::System`].
    #[cold]
    pub fn system(message: impl Display) -> Self {
        Self::new(ErrorKind::System, message)
    }

    /// An error of kind [`ErrorKind::Interrupted`].
    #[cold]
    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Puts a place, such as `glider.rle:3`, in front of the message.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Adds advice on what to do about the error.
    #[must_use]
    pub fn with_help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Whose fault the error is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Advice on what to do about the error.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// A path that names the wrong thing is the user's to mend; any other failure is the system's.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        match error.kind() {
            NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidFilename => {
                Self::input(error)
            }
            _ => error.downcast().unwrap_or_else(Self::system),
        }
    }
}
