//! The wording and the rules that the file tools share with the hooks.

mod findings;
mod text;
mod told;

pub(crate) use findings::{ELSEWHERE, WHOLE_FILE, list, summary, way_out};
pub(crate) use text::{BOM, wide};
pub(crate) use told::{Told, fingerprint};
