//! Git, HTTP, object stores and a source of one's own.
//!
//! The tests under `server` need real servers: run them under `.ci/with-servers`.

mod conformance;
mod credentials;
#[cfg(feature = "http")]
mod etags;
mod git;
#[cfg(unix)]
mod git_deadline;
mod git_repositories;
#[cfg(feature = "http")]
mod http_reads;
#[cfg(feature = "http")]
mod http_writes;
#[cfg(feature = "object")]
mod objects;
mod origins;
#[cfg(feature = "s3")]
mod s3;
#[cfg(any(feature = "http", feature = "s3"))]
mod server;
// Which helpers are used depends on the features.
#[allow(dead_code)]
mod support;
