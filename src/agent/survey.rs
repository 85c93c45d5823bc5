//! Checking the whole scope: after a command, and before an irreversible step.

use super::memory::fingerprint;
use super::{Agent, Answer};
use crate::check::Page;
use crate::source::Keep;
use crate::{ChangeKind, Error, Freshness, Reason, ReasonKind, Result, Verdict, sys};

const STEP: &str = "this step once";
const RETRY: &str = "If that does not affect this step, the same command will now go through.";

impl Agent {
    /// Tells the agent which of its reads have changed, unless it has been told already.
    pub fn changes(&self) -> Result<Answer> {
        let failure = self.witness_head()?;
        let mut findings = self.survey(false)?;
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
            let mut findings = self.survey(true)?;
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
        let unknown = Verdict::Unknown(Reason::failed(None, &error));
        let warning = format!("drift-witness is not protecting this agent: {error}");
        Ok(self
            .refusal(STEP, &[unknown], RETRY)?
            .and(Answer { warning: Some(warning), ..Answer::default() }))
    }

    /// Only an irreversible step pays for following the manifest.
    fn survey(&self, thoroughly: bool) -> Result<Vec<Verdict>> {
        let mut pages = self.reads.ledger.pages()?;
        // HEAD sorts after every file, so it is nearly always on the last page. Elsewhere, git is asked.
        let Some(last) = pages.pop() else {
            return Ok(vec![Verdict::Unknown(Reason::new(None, ReasonKind::Empty))]);
        };
        let mut last = last.records()?.into_owned();
        last.retain(|record| !self.is_plainly_head(record));
        let last = &last[..];
        let pages: Vec<_> = pages.iter().map(|page| &**page).chain([&last as &dyn Page]).collect();
        let upstream = self.reads.upstream.as_deref().filter(|_| thoroughly);
        let (mut findings, _) = self.reads.check_pages(&pages, upstream, true)?;
        for finding in &mut findings {
            // Without the input's digest, a second change to it would pass for the first.
            if let Verdict::Drifted(change) = finding
                && change.now.is_none()
                && change.cause().is_file()
                && matches!(change.kind(), ChangeKind::Modified { .. } | ChangeKind::Appeared)
            {
                let now = self.reads.look(change.cause(), Keep::Nothing);
                change.now = now.ok().and_then(|now| now.digest());
            }
        }
        Ok(findings)
    }
}
