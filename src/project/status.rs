//! A project at a glance.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::Project;
use crate::claim::{ClaimState, ClaimStatus};
use crate::effect::{EffectReport, EffectVerdict};
use crate::project::ScopeInfo;
use crate::read_set::Upstream;
use crate::util::Period;
use crate::{Freshness, Result, Verdict};

/// Where a project's answers come from, and what needs attention.
///
/// [`Project::status`](crate::Project::status) has an example.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The worst of the outputs, claims and effects.
    pub health: Health,
    /// The config in use, if there is one.
    pub config: Option<PathBuf>,
    /// The project's root.
    pub root: PathBuf,
    /// The state folder in use.
    pub state: PathBuf,
    /// Other state folders that could be taken for it. They are left alone.
    pub rivals: Vec<PathBuf>,
    /// The stored read sets.
    pub scopes: Vec<ScopeInfo>,
    /// The outputs that are not fresh.
    pub stale: Vec<Verdict>,
    /// The claims in the store, and those that effects name.
    pub claims: Vec<ClaimStatus>,
    /// The configured effects, as of their last sample.
    pub effects: Vec<Watched>,
    /// What could not be found out.
    pub errors: Vec<String>,
}

/// Whether anything needs attention. The worse one is the greater.
///
/// [`Project::status`](crate::Project::status) has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// Nothing does.
    Ok,
    /// Something could not be told.
    Unknown,
    /// An output is stale, a claim is abandoned or not held as it should be, or an effect is stalled.
    Degraded,
}

/// An effect, set beside the claim that its job should hold.
///
/// [`Project::status`](crate::Project::status) has an example.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Watched {
    /// The effect's own verdict.
    #[serde(flatten)]
    pub effect: EffectReport,
    /// The claim that the job should hold.
    pub claim: Option<String>,
    /// "running but stalled", or "should hold its claim and does not".
    pub warning: Option<&'static str>,
}

impl std::fmt::Display for Watched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.effect)?;
        if let Some(sampled) = self.effect.sampled {
            write!(f, "; sampled {} ago", Period::between(sampled, Timestamp::now()))?;
        }
        self.warning.map_or(Ok(()), |warning| write!(f, "; {warning}"))
    }
}

impl Project {
    /// Gathers the picture for a process that runs in `folder`. It runs no probe.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// use drift_witness::project::{Health, Project};
    /// let status = Project::init(folder.path())?.status(folder.path());
    /// assert_eq!((status.health, status.scopes.len()), (Health::Ok, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn status(&self, folder: impl AsRef<Path>) -> Status {
        let mut errors = BTreeSet::new();
        let mut note =
            |result: Result<()>| errors.extend(result.err().map(|error| error.to_string()));
        let (mut scopes, mut stale, mut claims, mut effects) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        note(self.scopes().map(|found| scopes = found));
        note(self.manifest.is_empty().map(|is_empty| {
            stale = if is_empty { Vec::new() } else { self.manifest.stale().findings }
        }));
        let mut names: BTreeSet<_> = self
            .config
            .effect
            .values()
            .filter_map(|effect| effect.get_ref().claim.clone())
            .collect();
        if !self.claims.is_shared() {
            note(self.local_claims.names().map(|found| names.extend(found)));
        }
        for name in names {
            note(self.claims.status(&name).map(|status| claims.push(status)));
        }
        for (effect, config) in self.effects().iter().zip(self.config.effect.values()) {
            let report =
                self.history(effect).map(|history| effect.report(&history, Timestamp::now()));
            note(report.map(|report| {
                effects.push(watch(report, config.get_ref().claim.clone(), &claims))
            }));
        }
        let rivals = self.location.rivals(folder.as_ref(), self.config.state.as_deref());
        let mut status = Status {
            health: Health::Ok,
            config: self.config_path().map(Path::to_owned),
            root: self.root().to_owned(),
            state: self.state().to_owned(),
            rivals: rivals.into_iter().map(PathBuf::from).collect(),
            scopes,
            stale,
            claims,
            effects,
            errors: errors.into_iter().collect(),
        };
        status.health = status.worst();
        status
    }
}

fn watch(effect: EffectReport, claim: Option<String>, claims: &[ClaimStatus]) -> Watched {
    let warning = match claims
        .iter()
        .find(|status| Some(&status.name) == claim.as_ref())
        .map(|status| status.state)
    {
        Some(ClaimState::Held) if effect.verdict == EffectVerdict::Stalled => {
            Some("running but stalled")
        }
        Some(ClaimState::Free | ClaimState::Abandoned) => {
            Some("should hold its claim and does not")
        }
        _ => None,
    };
    Watched { effect, claim, warning }
}

impl Status {
    fn worst(&self) -> Health {
        let outputs = self.stale.iter().map(|finding| {
            if finding.freshness() == Freshness::Drifted {
                Health::Degraded
            } else {
                Health::Unknown
            }
        });
        let claims = self.claims.iter().map(|claim| match claim.state {
            ClaimState::Free | ClaimState::Held => Health::Ok,
            ClaimState::Unknown => Health::Unknown,
            ClaimState::Abandoned => Health::Degraded,
        });
        let effects =
            self.effects.iter().map(|watched| match (watched.effect.verdict, watched.warning) {
                (EffectVerdict::Stalled, _) | (_, Some(_)) => Health::Degraded,
                (EffectVerdict::Unknown, _) => Health::Unknown,
                (EffectVerdict::Moved, _) => Health::Ok,
            });
        outputs
            .chain(claims)
            .chain(effects)
            .chain(self.errors.iter().map(|_| Health::Unknown))
            .max()
            .unwrap_or(Health::Ok)
    }
}
