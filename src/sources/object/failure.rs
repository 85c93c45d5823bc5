//! What a store's error means, and how much of it can be told.
//!
//! `object_store` has types for a status and a retry only with a cloud feature on, and the
//! caller chooses those. So both are read from the message, and tests hold that to account.

use std::error::Error as _;
use std::fmt::Display;
use std::{io, iter};

use object_store::Error;

pub(super) struct Failure {
    pub kind: FailureKind,
    pub cause: String,
    /// The store tried more than once, so an earlier try may have landed.
    pub was_retried: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FailureKind {
    Absent,
    /// A 404 that does not name the key as missing. It may be a proxy's, or for a wrong path.
    NotFound,
    Unchanged,
    /// The condition of a write did not hold.
    Conflict,
    Unsupported,
    /// The request was not sent, or was turned down.
    Rejected,
    /// The request may have been carried out.
    Unanswered,
}

impl Failure {
    pub fn unsent(cause: impl Display) -> Failure {
        Failure { kind: FailureKind::Rejected, cause: cause.to_string(), was_retried: false }
    }

    pub fn unanswered(cause: impl Display) -> Failure {
        Failure { kind: FailureKind::Unanswered, ..Failure::unsent(cause) }
    }

    pub fn of(error: &Error) -> Failure {
        let text = error.to_string();
        let root = iter::successors(error.source(), |cause| (*cause).source()).last();
        let status = between(&text, "non-2xx status code: ", ":");
        let code = between(&text, "<Code>", "</Code>");
        let is_unsent = root.and_then(|root| root.downcast_ref::<io::Error>());
        let is_unsent = is_unsent.is_some_and(|io| io.kind() == io::ErrorKind::ConnectionRefused);
        let kind = match error {
            // With the bucket itself gone, nothing can be said of what was in it.
            _ if matches!(code, Some("NoSuchBucket" | "ContainerNotFound")) => {
                FailureKind::Rejected
            }
            Error::NotFound { .. } => match (status, code) {
                (None, _) | (_, Some("NoSuchKey" | "BlobNotFound")) => FailureKind::Absent,
                _ => FailureKind::NotFound,
            },
            Error::NotModified { .. } => FailureKind::Unchanged,
            Error::Precondition { .. } | Error::AlreadyExists { .. } => FailureKind::Conflict,
            Error::NotImplemented { .. } | Error::NotSupported { .. } => FailureKind::Unsupported,
            Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => FailureKind::Rejected,
            _ if is_unsent || status.is_some_and(|status| status.starts_with('4')) => {
                FailureKind::Rejected
            }
            _ => FailureKind::Unanswered,
        };
        // The body of an S3 error can quote the signed request, session token and all.
        let cause = match (status, code) {
            (Some(status), Some(code)) => format!("the store answered {status} ({code})"),
            (Some(status), None) => format!("the store answered {status}"),
            (None, Some(code)) => format!("the store answered {code}"),
            (None, None) => root.map_or_else(|| text.clone(), ToString::to_string),
        };
        Failure { kind, cause, was_retried: text.contains(" retries, max_retries: ") }
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
