use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The values are the `OMPX_ERR_*` codes of `diomp.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Argument = 1,
    Range = 2,
    NoMatch = 3,
    Memory = 4,
    Mapping = 5,
    Peer = 6,
    System = 7,
}

/// What went wrong and what to do about it. Boxed, so a `Result` stays small on hot paths.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}. {}.", .0.cause, .0.remedy)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    cause: String,
    remedy: String,
    secondhand: bool,
}

impl Error {
    /// `cause` is a clause in lower case and `remedy` a sentence, both without a full stop.
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            cause: cause.into(),
            remedy: remedy.into(),
            secondhand: false,
        }))
    }

    #[cold]
    pub fn argument(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::Argument, cause, remedy)
    }

    /// The operating system refused to do `action`.
    #[cold]
    pub fn system(action: impl Display, error: impl Display, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::System, format!("cannot {action}: {error}"), remedy)
    }

    /// Puts `subject` in front of the cause.
    #[cold]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.cause = format!("{subject}: {}", self.0.cause);
        self
    }

    /// Marks this as the echo of a failure elsewhere, whose own report is the better one.
    pub fn secondhand(mut self) -> Self {
        self.0.secondhand = true;
        self
    }

    /// For a failure that leaves other ranks unable to go on, and so must end the job.
    pub fn fatal(mut self) -> Self {
        self.0.kind = ErrorKind::Peer;
        self
    }

    pub fn is_secondhand(&self) -> bool {
        self.0.secondhand
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}
