//! A set as serialised data.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::ReadSet;
use super::ledger::Memory;
use crate::encoding::Format;
use crate::record::Record;
use crate::root::Root;
use crate::sources::Sources;
use crate::witness::Seal;
use crate::{Result, Trust};

#[derive(Serialize, Deserialize)]
#[serde(rename = "ReadSet", deny_unknown_fields)]
struct Checkpoint {
    format: Format,
    root: PathBuf,
    trust: Trust,
    witnesses: Vec<Record>,
    checksum: Seal,
}

impl ReadSet {
    /// Every record, with its detail.
    pub(crate) fn records(&self) -> Result<Vec<Record>> {
        self.select(|record| Some(record.clone()))?
            .into_iter()
            .filter_map(|record| self.complete(record).transpose())
            .collect()
    }
}

/// Attached sources are left out; attach them again after loading.
impl Serialize for ReadSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The copy would load as a plain set, which is fresh where the scope's manifest says drifted.
        if self.upstream.is_some() {
            return Err(ser::Error::custom(
                "a stored scope is durable already: keep its name instead",
            ));
        }
        let witnesses = self.records().map_err(ser::Error::custom)?;
        let (root, trust) = (self.root().to_owned(), self.trust);
        let checksum = Seal::of(&[root.as_os_str().as_encoded_bytes(), &[trust as u8]], &witnesses);
        Checkpoint { format: Format, root, trust, witnesses, checksum }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ReadSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Checkpoint { root, trust, witnesses, checksum, .. } =
            Checkpoint::deserialize(deserializer)?;
        checksum.require(&[root.as_os_str().as_encoded_bytes(), &[trust as u8]], &witnesses)?;
        if !root.has_root() {
            return Err(de::Error::custom(format_args!("the root {root:?} is not absolute")));
        }
        let load = || {
            let set = ReadSet::over(
                Arc::new(Memory::default()),
                Arc::new(Sources::new(Root::new(&root)?)),
            );
            witnesses.into_iter().try_for_each(|record| set.note_read(record))?;
            Ok(set.with_trust(trust))
        };
        load().map_err(|error: crate::Error| de::Error::custom(error))
    }
}
