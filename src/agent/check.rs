//! Checking the whole scope: after a command, and before an irreversible step.

use super::memory::fingerprint;
use super::{Agent, Answer};
use crate::{Error, Freshness, ReadSet, ReasonKind, Result, Verdict, sys};

const STEP: &str = "this step once";
const RETRY: &str = "If that does not affect this step, the same command will now go through.";

impl Agent {
    /// Tells the agent which of its reads have changed, unless it has been told already.
    pub fn changes(&self) -> Result<Answer> {
        let failure = self.witness_head()?;
        // Only an irreversible step pays for following the manifest.
        let mut findings = findings_of(&self.reads.clone().without_manifest())?;
        findings.extend(failure);
        let is_drift = |finding: &&Verdict| finding.freshness() == Freshness::Drifted;
        let memory = self.memory()?;
        let drift = findings.iter().filter(is_drift);
        let news: Vec<_> = drift.clone().filter(|found| !memory.was_told(found)).cloned().collect();
        let noted = self.remember(|memory| {
            memory.keep_only(&findings, false);
            drift.clone().for_each(|finding| memory.tell(finding));
        });
        Ok(Answer::notice("these have changed since they were read:", &news).despite(noted))
    }

    /// Refuses once over each change that the agent has not been told of, and each unknown.
    ///
    /// It checks the scope, what the manifest says of it, and git's HEAD.
    pub fn before_irreversible_step(&self) -> Result<Answer> {
        let check = || {
            let failure = self.witness_head()?;
            let mut findings = findings_of(&self.reads)?;
            findings.extend(failure);
            let memory = self.memory()?;
            // Forgetting can wait, and a full disk must not get in the way of a refusal.
            let _ = self.remember(|memory| memory.keep_only(&findings, true));
            findings.retain(|finding| !memory.was_told(finding));
            if findings.is_empty() {
                return Ok(Answer::default());
            }
            self.refuse(STEP, &findings, RETRY)
        };
        check().or_else(|error| self.refuse_blind(error))
    }

    /// A check that fails is an unknown too. The store cannot remember the refusal, so a file does.
    fn refuse_blind(&self, error: Error) -> Result<Answer> {
        let name = format!("refused-{:016x}", fingerprint(&(&self.name, error.to_string())));
        if sys::create_new(&self.project.state().join(name), 0o600).is_err() {
            return Err(error);
        }
        let unknown = Verdict::failed(None, &error);
        let warning = format!("drift-witness is not protecting this agent: {error}");
        Ok(self
            .refusal(STEP, &[unknown], RETRY)?
            .and(Answer { warning: Some(warning), ..Answer::default() }))
    }
}

/// The findings on a set. It is an error if the set itself cannot be read.
fn findings_of(reads: &ReadSet) -> Result<Vec<Verdict>> {
    let report = reads.verify();
    if let [Verdict::Unknown(reason)] = report.findings()
        && let (None, ReasonKind::Failed(kind)) = (reason.subject(), reason.kind())
    {
        return Err(Error::new(kind, reason));
    }
    Ok(report.findings().to_vec())
}
