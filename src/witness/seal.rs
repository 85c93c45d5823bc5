//! The checksum on a serialised witness or set.
//!
//! Much damage still parses: with one letter of its path changed, a witness of absence
//! would be fresh for ever. It covers values, so a store may reorder or reformat them.

use serde::{Deserialize, Serialize, de};

use crate::Digest;
use crate::judge::Seen;
use crate::record::{Detail, Record};
use crate::token::{Kind, Stamp};

/// What goes into it, and in which order, is part of format 1.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Seal(Digest);

impl Seal {
    /// `context` is whatever else the records' meaning depends on.
    pub fn of(context: &[&[u8]], records: &[Record]) -> Seal {
        let mut hasher = blake3::Hasher::new_derive_key("drift-witness seal");
        let mut put = |part: &[u8]| {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        };
        context.iter().for_each(|part| put(part));
        records.iter().for_each(|record| spell(record, &mut put));
        Seal(Digest(hasher.finalize().into()))
    }

    pub fn require<E: de::Error>(&self, context: &[&[u8]], records: &[Record]) -> Result<(), E> {
        if *self == Seal::of(context, records) {
            return Ok(());
        }
        Err(E::custom(match records {
            [only] => format!("the witness of {} is damaged: its checksum is wrong", only.subject),
            _ => "the read set is damaged: its checksum is wrong".into(),
        }))
    }
}

fn spell(record: &Record, put: &mut impl FnMut(&[u8])) {
    let Record { subject, seen, detail, read_twice, required, real } = record;
    put(&[subject.is_file(), *read_twice, *required].map(u8::from));
    put(subject.as_str().as_bytes());
    put(real.as_ref().map_or("", |real| real.as_str()).as_bytes());
    put(seen.digest().as_ref().map_or(&[], |digest| digest.as_bytes()));
    match seen {
        Seen::Absent | Seen::Lines { .. } => put(&[]),
        Seen::Bytes { token, .. } => put(&spell_token(&token.0)),
    }
    match detail {
        Detail::None => put(&[0]),
        Detail::Stored => put(&[1]),
        Detail::Lines(view) => put(&[&[2], &view.to_bytes()[..]].concat()),
        Detail::Names(names) => put(&[&[3], &names.0[..]].concat()),
    }
}

fn spell_token(token: &Kind) -> Vec<u8> {
    match token {
        Kind::None => vec![0],
        Kind::Version { text, trusted } => [&[1, u8::from(*trusted)], text.as_bytes()].concat(),
        &Kind::Stamp { stamp: Stamp { size, mtime, ctime, inode, device }, grade, boot } => {
            let words = [size, mtime as u64, ctime as u64, inode, device, boot];
            [&[2, grade as u8], words.map(u64::to_le_bytes).as_flattened()].concat()
        }
    }
}
