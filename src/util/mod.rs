//! Helpers that know nothing of witnesses: waiting, threads, hashing and printing.

mod backoff;
mod deadline;
mod digest;
pub(crate) mod parallel;
#[cfg(feature = "store")]
mod period;
mod printable;
pub(crate) mod segments;
mod text;

pub(crate) use backoff::Backoff;
pub(crate) use deadline::Deadline;
pub use digest::Digest;
#[cfg(feature = "store")]
pub(crate) use period::Period;
pub use printable::Printable;
pub(crate) use printable::some_of;
pub(crate) use text::{BOM, split_lines, with_line_ends_of};
