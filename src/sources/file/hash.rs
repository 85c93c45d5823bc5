//! Hashing one large file on several cores. It is read, not mapped: a truncation must not kill the host.

use std::fs::File;
use std::ops::Range;

use crate::sources::Sink;
use crate::util::segments;
use crate::{Digest, sys};

/// What one read asks for. It stays in the core's cache until it is hashed.
pub(super) const PIECE: usize = 128 << 10;

/// Gives `content` its digest and returns true, if that is all it needs and threads pay.
///
/// A file that ends early or late, or fails to read, is left to the plain read.
pub(super) fn in_parallel(file: &File, size: u64, content: &mut Sink<'_>) -> bool {
    // Above a terabyte the size is likelier false, as /proc/kcore's is.
    if !content.needs_only_digest(size) || size > 1 << 40 {
        return false;
    }
    let ends_there =
        || sys::read_at(file, &mut Vec::with_capacity(1), size).is_ok_and(|count| count == 0);
    let hash = segments::hash(size, |range, hasher| feed(file, range, hasher));
    hash.filter(|_| ends_there())
        .map(|hash| content.set_digest(Digest(hash.into()), size))
        .is_some()
}

fn feed(file: &File, mut range: Range<u64>, hasher: &mut blake3::Hasher) -> Option<()> {
    let mut piece = Vec::with_capacity(PIECE);
    while !range.is_empty() {
        piece.clear();
        let count = sys::read_at(file, &mut piece, range.start).ok().filter(|count| *count > 0)?;
        let count = (count as u64).min(range.end - range.start);
        hasher.update(&piece[..count as usize]);
        range.start += count;
    }
    Some(())
}
