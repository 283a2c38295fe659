//! The one error type.

use std::fmt::{self, Display};
use std::io;

use crate::message::{Message, Spelling};

/// The result of anything in statemill that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The job or one of its files is malformed.
    Input,
    /// The job is sound, but past a limit of size, memory or time.
    Limit,
    /// The device or the operating system failed.
    System,
    /// The job was cancelled.
    Interrupted,
}

/// What went wrong and where, with advice when there is any.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Malformed,
    Limit,
    System,
    Gpu,
    ClosedPipe,
    Interrupted,
}

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    message: Message,
    /// The advice, and its text for [`Error::help`] to lend.
    help: Option<(Message, String)>,
}

impl Error {
    fn new(cause: Cause, message: impl Display) -> Self {
        Self(Box::new(Details { cause, message: Message::new(message), help: None }))
    }

    /// An error of kind [`ErrorKind::Input`].
    #[cold]
    pub fn input(message: impl Display) -> Self {
        Self::new(Cause::Malformed, message)
    }

    /// An error of kind [`ErrorKind::Limit`].
    #[cold]
    pub fn limit(message: impl Display) -> Self {
        Self::new(Cause::Limit, message)
    }

    /// An error of kind [`ErrorKind::System`].
    #[cold]
    pub fn system(message: impl Display) -> Self {
        Self::new(Cause::System, message)
    }

    /// An error of kind [`ErrorKind::System`] that the CPU would not have had.
    #[cold]
    pub(crate) fn gpu(message: impl Display) -> Self {
        Self::new(Cause::Gpu, message)
    }

    /// An error of kind [`ErrorKind::Interrupted`].
    #[cold]
    pub fn interrupted() -> Self {
        Self::new(Cause::Interrupted, "interrupted")
    }

    /// Puts a place, such as `glider.rle:3`, in front of the message.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.0.message = Message::new(format!("{place}: {}", self.0.message.unspelled()));
        self
    }

    /// Adds advice on what to do about the error.
    #[must_use]
    pub fn with_help(mut self, help: impl Display) -> Self {
        let help = Message::new(help);
        let text = help.to_string();
        self.0.help = Some((help, text));
        self
    }

    /// Adds advice after any that the error has.
    #[doc(hidden)]
    #[must_use]
    pub fn with_more_help(self, more: impl Display) -> Self {
        let earlier = self.0.help.as_ref().map(|(help, _)| format!("{}; ", help.unspelled()));
        self.with_help(format_args!("{}{more}", earlier.unwrap_or_default()))
    }

    /// Whose fault the error is.
    pub fn kind(&self) -> ErrorKind {
        match self.0.cause {
            Cause::Malformed => ErrorKind::Input,
            Cause::Limit => ErrorKind::Limit,
            Cause::System | Cause::Gpu | Cause::ClosedPipe => ErrorKind::System,
            Cause::Interrupted => ErrorKind::Interrupted,
        }
    }

    /// Whether its kind is [`ErrorKind::Limit`].
    pub fn is_limit(&self) -> bool {
        self.0.cause == Cause::Limit
    }

    /// Advice on what to do about the error.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_ref().map(|(_, text)| text.as_str())
    }

    pub(crate) fn is_gpu_failure(&self) -> bool {
        self.0.cause == Cause::Gpu
    }

    /// The message and the advice with their mentions unspelled, to become a warning.
    pub(crate) fn with_advice(&self) -> String {
        match &self.0.help {
            Some((help, _)) => format!("{}; {}", self.unspelled(), help.unspelled()),
            None => self.unspelled().into(),
        }
    }

    /// Whether the reader of an output went away.
    #[doc(hidden)]
    pub fn is_closed_pipe(&self) -> bool {
        self.0.cause == Cause::ClosedPipe
    }

    /// The message with its mentions unspelled, to become part of another message.
    #[doc(hidden)]
    pub fn unspelled(&self) -> &str {
        self.0.message.unspelled()
    }

    /// The message, and the advice on a line of its own.
    #[doc(hidden)]
    pub fn spelled(&self, spelling: Spelling) -> String {
        let message = self.0.message.spelled(spelling);
        match &self.0.help {
            Some((help, _)) => format!("{message}\nhelp: {}", help.spelled(spelling)),
            None => message,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.message.fmt(f)
    }
}

impl std::error::Error for Error {}

/// A path that names the wrong thing is the user's to mend; any other failure is the system's.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            NotFound | PermissionDenied | IsADirectory | NotADirectory | InvalidFilename => {
                Self::input(error)
            }
            BrokenPipe => Self::new(Cause::ClosedPipe, error),
            _ => error.downcast().unwrap_or_else(Self::system),
        }
    }
}

/// For a writer of CSV, which fails only as its target does. A reader must name the place itself.
impl From<csv::Error> for Error {
    fn from(error: csv::Error) -> Self {
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            other => Self::system(format!("{other:?}")),
        }
    }
}
