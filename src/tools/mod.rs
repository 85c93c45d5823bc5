//! File tools for a model.

pub(crate) mod common;
