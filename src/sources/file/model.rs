//! Random histories against an oracle that compares bytes.
