//! The sources that come with the crate, and what a [`Source`](crate::Source) of your own works with.

pub(crate) mod deadlines;
pub(crate) mod file;
pub(crate) mod git;
pub(crate) mod glob;
#[cfg(feature = "http")]
mod http;
mod listing;
#[cfg(feature = "object")]
mod object;
mod preconditions;
#[cfg(any(feature = "http", feature = "object"))]
mod remote;
mod routing;

pub(crate) use file::Files;
pub use git::Git;
#[cfg(feature = "http")]
pub use http::Http;
pub(crate) use listing::Listings;
#[cfg(feature = "object")]
pub use object::Objects;
pub use preconditions::{Preconditions, Probe};
pub(crate) use routing::{Sources, as_git, origin_of, read_elsewhere, unserved};

pub use crate::credentials::refuse_credentials;
pub use crate::source::{Expected, Observation, Sink, Swap};
pub use crate::token::Token;
