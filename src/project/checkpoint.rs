//! Any read set as JSON: a plain one by its witnesses, a stored scope by reference.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Project;
use crate::{Error, ReadSet, Result, Trust};

/// All that is saved of a stored scope. A copy of its witnesses would miss the manifest.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reference {
    pub project: Project,
    pub scope: String,
    /// Set if it is not the config's.
    pub trust: Option<Trust>,
}

impl ReadSet {
    /// The name of the stored scope that this is, if it is one.
    pub fn scope_name(&self) -> Option<&str> {
        self.reference().map(|reference| &*reference.scope)
    }

    /// The set as versioned JSON, without its attached sources. A stored scope gives its project and name.
    pub fn to_json(&self) -> Result<String> {
        let json = match self.reference() {
            Some(reference) => {
                let trust =
                    Some(self.trust).filter(|trust| *trust != reference.project.config.trust);
                serde_json::to_string(&Reference { trust, ..reference.clone() })
            }
            None => serde_json::to_string(self),
        };
        json.map_err(Error::invalid)
    }

    /// Loads what [`ReadSet::to_json`] gave.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<ReadSet> {
        let json = json.as_ref();
        let damaged =
            |error| Error::invalid(format_args!("this cannot be loaded as a read set: {error}"));
        let fields: BTreeMap<String, IgnoredAny> = serde_json::from_slice(json).map_err(damaged)?;
        if !fields.contains_key("scope") {
            return serde_json::from_slice(json).map_err(damaged);
        }
        let Reference { project, scope, trust } = serde_json::from_slice(json).map_err(damaged)?;
        Ok(project.scope(&scope)?.with_trust(trust.unwrap_or(project.config.trust)))
    }

    fn reference(&self) -> Option<&Reference> {
        self.stored_as.as_ref()?.downcast_ref()
    }
}
