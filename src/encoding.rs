//! Serde pieces that the stored formats share.

use std::fmt;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

/// The version field of a serialised value. Reading any other version fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Format;

const FORMAT: u32 = 1;

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(FORMAT)
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            FORMAT => Ok(Format),
            other => Err(de::Error::custom(format_args!(
                "it has format {other}, and this version of drift-witness reads format {FORMAT}"
            ))),
        }
    }
}

/// 64-bit numbers as strings in text formats. JavaScript and `jq` round large numbers,
/// and a witness that passed through them would fail its checksum.
pub(crate) mod wide {
    use std::fmt::Display;
    use std::str::FromStr;

    use super::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(
        number: &(impl Display + Serialize),
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(number)
        } else {
            number.serialize(serializer)
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>, N>(deserializer: D) -> Result<N, D::Error>
    where
        N: FromStr<Err: Display> + Deserialize<'de>,
    {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
        } else {
            N::deserialize(deserializer)
        }
    }
}

/// Writes bytes as hex in text formats and as they are in binary ones.
pub(crate) fn write_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        serializer.serialize_str(&hex::encode(bytes))
    } else {
        serializer.serialize_bytes(bytes)
    }
}

/// Reads what [`write_bytes`] wrote. `build` returns `None` for a wrong length.
pub(crate) fn read_bytes<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    build: fn(&[u8]) -> Option<T>,
) -> Result<T, D::Error> {
    if deserializer.is_human_readable() {
        deserializer.deserialize_str(Bytes(build))
    } else {
        deserializer.deserialize_bytes(Bytes(build))
    }
}

struct Bytes<T>(fn(&[u8]) -> Option<T>);

impl<T> Visitor<'_> for Bytes<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole hash")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<T, E> {
        self.0(bytes).ok_or_else(|| E::invalid_length(bytes.len(), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.visit_bytes(&hex::decode(text).map_err(E::custom)?)
    }
}
