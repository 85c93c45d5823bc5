//! The checksum on a serialised witness or set.
//!
//! Much damage still parses: with one letter of its path changed, a witness of absence
//! would be fresh for ever. It covers values, so a store may reorder or reformat them.

use serde::de;

use super::record::{Detail, Record, Seen, Stamp, Subject, Token};
use crate::Digest;

/// `context` is whatever else the records' meaning depends on.
pub(super) fn of(context: &[&[u8]], records: &[Record]) -> Digest {
    let mut hasher = blake3::Hasher::new_derive_key("drift-witness seal");
    let mut put = |part: &[u8]| {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    };
    context.iter().for_each(|part| put(part));
    records.iter().for_each(|record| feed(record, &mut put));
    Digest(hasher.finalize().into())
}

pub(super) fn require<E: de::Error>(
    checksum: Digest,
    context: &[&[u8]],
    records: &[Record],
) -> Result<(), E> {
    if checksum == of(context, records) {
        return Ok(());
    }
    let what = match records {
        [only] => format!("the witness of {}", crate::util::Printable(text(&only.subject))),
        _ => "the read set".into(),
    };
    Err(E::custom(format_args!("{what} is damaged: its checksum is wrong")))
}

fn text(subject: &Subject) -> &str {
    let (Subject::File(name) | Subject::Named(name) | Subject::Sourced { name, .. }) = subject;
    &name.0
}

fn feed(record: &Record, put: &mut impl FnMut(&[u8])) {
    let Record { subject, seen, detail, read_twice, required, real } = record;
    put(&[matches!(subject, Subject::File(_)), *read_twice, *required].map(u8::from));
    put(text(subject).as_bytes());
    put(real.as_ref().map_or("", text).as_bytes());
    let (digest, token): (&[u8], _) = match seen {
        Seen::Absent => (&[], Vec::new()),
        Seen::Lines { digest } => (digest.as_bytes(), Vec::new()),
        Seen::Bytes { digest, token } => (digest.as_bytes(), token_bytes(token)),
    };
    put(digest);
    put(&token);
    match detail {
        Detail::None => put(&[0]),
        Detail::Stored => put(&[1]),
        Detail::Lines(view) => put(&[&[2], &view.to_bytes()[..]].concat()),
        Detail::Names(names) => put(&[&[3], &names.0[..]].concat()),
    }
    if let Subject::Sourced { origin, .. } = subject {
        put(&[&[4], origin.as_bytes()].concat());
    }
}

fn token_bytes(token: &Token) -> Vec<u8> {
    let (stamp, grade, boot, mount) = match token {
        Token::None => return vec![0],
        Token::Version { text, trusted } => {
            return [&[1, u8::from(*trusted)], text.as_bytes()].concat();
        }
        Token::Stamp { stamp, grade, boot } => (stamp, grade, boot, None),
        Token::MountedStamp { stamp, grade, boot, mount } => (stamp, grade, boot, Some(*mount)),
    };
    let Stamp { size, mtime, ctime, inode, device } = *stamp;
    let words = [size, mtime as u64, ctime as u64, inode, device, *boot].into_iter().chain(mount);
    [2, *grade as u8].into_iter().chain(words.flat_map(u64::to_le_bytes)).collect()
}
