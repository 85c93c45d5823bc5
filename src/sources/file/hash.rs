//! Hashing one large file on several cores. It is read, not mapped: a truncation must not kill the host.

use std::fs::File;
use std::io;

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};

use crate::parallel::{self, Threads};
use crate::{Digest, Sink, sys};

/// What one read asks for. It stays in the core's cache until it is hashed.
pub(super) const PIECE: usize = 128 << 10;
/// A power of two, so that each segment is a whole subtree of the BLAKE3 tree.
const SEGMENT: u64 = 2 << 20;

/// Gives `content` its digest and returns true, if that is all it needs and threads pay.
pub(super) fn in_parallel(file: &File, size: u64, content: &mut Sink<'_>) -> io::Result<bool> {
    // Above a terabyte the size is likelier false, as /proc/kcore's is.
    if !content.needs_only_digest(size) || size > 1 << 40 {
        return Ok(false);
    }
    let threads = Threads::for_cores((size / SEGMENT) as usize);
    if !threads.are_several() {
        return Ok(false);
    }
    let starts: Vec<_> = (0..size).step_by(SEGMENT as usize).collect();
    let subtrees = parallel::map(&starts, threads, |start| subtree(file, *start, size));
    // A file that ended early or late is left to the plain read.
    let Some(subtrees) = subtrees.into_iter().collect::<io::Result<Option<Vec<_>>>>()? else {
        return Ok(false);
    };
    let (left, right) = halves(&subtrees);
    content.set_digest(Digest(hazmat::merge_subtrees_root(&left, &right, Mode::Hash).into()), size);
    Ok(true)
}

fn subtree(file: &File, start: u64, size: u64) -> io::Result<Option<ChainingValue>> {
    let end = size.min(start + SEGMENT);
    let mut hasher = blake3::Hasher::new();
    hasher.set_input_offset(start);
    let mut piece = Vec::with_capacity(PIECE);
    let mut offset = start;
    while offset < end {
        piece.clear();
        let count = (sys::read_at(file, &mut piece, offset)? as u64).min(end - offset);
        if count == 0 {
            return Ok(None);
        }
        hasher.update(&piece[..count as usize]);
        offset += count;
    }
    piece.clear();
    let runs_on = end == size && sys::read_at(file, &mut piece, size)? > 0;
    Ok((!runs_on).then(|| hasher.finalize_non_root()))
}

fn halves(subtrees: &[ChainingValue]) -> (ChainingValue, ChainingValue) {
    let merge = |subtrees: &[ChainingValue]| match subtrees {
        [only] => *only,
        _ => {
            let (left, right) = halves(subtrees);
            hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash)
        }
    };
    let (left, right) = subtrees.split_at(subtrees.len().next_power_of_two() / 2);
    (merge(left), merge(right))
}
