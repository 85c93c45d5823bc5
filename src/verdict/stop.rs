//! Findings as an error, which stops a step.

use super::Wording;
use crate::{Change, Error, ErrorKind, Verdict};

/// What an error's message is made of.
struct Findings {
    lead: &'static str,
    verdicts: Vec<Verdict>,
}

impl Error {
    /// The verdicts behind a drifted, unknown or refused step.
    pub fn findings(&self) -> &[Verdict] {
        self.findings_as::<Findings>().map_or(&[], |findings| &findings.verdicts)
    }

    /// The same error, with the remedies of its findings in your own words.
    #[must_use]
    pub fn worded(self, wording: Wording) -> Error {
        let Some(Findings { lead, verdicts }) = self.findings_as() else { return self };
        let verdicts = verdicts.iter().map(|verdict| verdict.clone().worded(wording)).collect();
        Error::stopped_with(self.kind(), lead, verdicts)
    }

    pub(crate) fn refused(change: Change) -> Error {
        Error::stopped(ErrorKind::Refused, vec![Verdict::Drifted(change)])
    }

    pub(crate) fn stopped(kind: ErrorKind, verdicts: Vec<Verdict>) -> Error {
        Error::stopped_with(kind, "", verdicts)
    }

    /// As [`Error::stopped`] for a write, which must not be taken for one that landed with a notice.
    pub(crate) fn not_written(kind: ErrorKind, verdicts: Vec<Verdict>) -> Error {
        Error::stopped_with(kind, "Nothing was written: ", verdicts)
    }

    fn stopped_with(kind: ErrorKind, lead: &'static str, verdicts: Vec<Verdict>) -> Error {
        const SHOWN: usize = 20;
        let mut lines: Vec<_> = verdicts.iter().take(SHOWN).map(Verdict::to_string).collect();
        if verdicts.len() > SHOWN {
            lines.push(format!("… and {} more", verdicts.len() - SHOWN));
        }
        let message = lead.to_owned() + &lines.join("\n");
        Error::unescaped(kind, message).with_findings(Findings { lead, verdicts })
    }
}
