//! The class of a verdict, which exceptions carry. Its methods are in `verdict.rs`, since they raise those.

use drift_witness as dw;
use pyo3::prelude::*;

/// Whether what was read of one subject is still true.
///
/// It is true only if fresh. `str()` gives a sentence that names the subject and the way out.
#[pyclass(frozen, eq, module = "drift_witness")]
#[derive(PartialEq)]
pub struct Verdict(pub dw::Verdict);
