//! The content of a listing or a glob: a sorted set of names.

use std::path::PathBuf;

use crate::{Digest, sys};

/// Names in byte order, each ended by a NUL, which no name can hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Names(pub Vec<u8>);

impl Names {
    pub fn new<N: AsRef<[u8]> + Ord>(names: impl IntoIterator<Item = N>) -> Names {
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_unstable();
        names.dedup();
        Names(names.iter().flat_map(|name| [name.as_ref(), b"\0"]).collect::<Vec<_>>().concat())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|byte| *byte == 0).filter(|name| !name.is_empty())
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.iter().map(sys::path_from_bytes).collect()
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }

    /// The names here that `other` lacks.
    pub fn without<'a>(&'a self, other: &'a Names) -> impl Iterator<Item = &'a [u8]> {
        let mut others = other.iter().peekable();
        self.iter().filter(move |name| {
            while others.next_if(|other| other < name).is_some() {}
            others.peek() != Some(name)
        })
    }
}
