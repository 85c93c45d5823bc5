//! Taking in an agent's own write, and nobody else's.

use super::before::ELSEWHERE;
use super::plan::Plan;
use super::{Receipt, Write};
use crate::agent::read::Sight;
use crate::agent::text::{self, Folded};
use crate::agent::{Agent, Answer};
use crate::lines::ALL;
use crate::record::Record;
use crate::{Result, Verdict};

impl Agent {
    /// Records the writes of a tool call that succeeded.
    ///
    /// Whatever else has happened to those files since [`Agent::before_write`] remains drift.
    pub fn after_write(&self, writes: &[Write], receipt: &Receipt) -> Result<Answer> {
        self.begin()?;
        let mut plans = self.take_plans(writes)?.into_iter();
        let mut answer = Answer::default();
        for write in writes {
            let plan = plans.next();
            let Some(sight) = self.sight_of(write.destination().unwrap_or(write.path()))? else {
                continue;
            };
            if let Some(text) = write.whole_text() {
                answer = answer.and(self.overwrote(&sight, text, plan.as_ref(), receipt)?);
            } else if matches!(write, Write::Delete { .. }) {
                if !sight.exists() {
                    self.saw_absence(&sight)?;
                }
            } else if let Some(plan) = plan.or_else(|| Plan::in_hindsight(write, &sight, receipt)) {
                answer = answer.and(self.edited(write, sight, &plan, receipt)?);
            }
        }
        Ok(answer)
    }

    /// Drops what [`Agent::before_write`] noted of a tool call that failed.
    pub fn after_failed_write(&self, writes: &[Write]) -> Result<()> {
        self.take_plans(writes).map(drop)
    }

    fn take_plans(&self, writes: &[Write]) -> Result<Vec<Plan>> {
        let name = self.plans_note(writes);
        let plans: Option<Vec<Plan>> = self.notes().get(&name)?;
        if plans.is_some() {
            self.notes().amend(&name, |note: &mut Option<Vec<Plan>>| *note = None)?;
        }
        Ok(plans.unwrap_or_default())
    }

    fn overwrote(
        &self,
        sight: &Sight,
        text: &str,
        plan: Option<&Plan>,
        receipt: &Receipt,
    ) -> Result<Answer> {
        let may_restyle = cfg!(windows) || plan.is_none_or(|plan| plan.may_restyle);
        let plain = |text: &str| Folded::new(text.as_bytes(), false).text;
        let holds = |text: &str| {
            sight.now.content.as_deref().is_some_and(|content| {
                content == text.as_bytes()
                    || (may_restyle && plain(&text::decode(content)) == plain(text))
            })
        };
        // Some clients strip the spaces at line ends. Any other difference is the user's.
        let is_stripped =
            |result: &&str| result.lines().map(str::trim_end).eq(text.lines().map(str::trim_end));
        if holds(text) || receipt.result.as_deref().filter(is_stripped).is_some_and(holds) {
            self.saw(sight, ALL)?;
        } else if plan.is_none_or(|plan| plan.before != sight.now.digest()) {
            self.saw_version(sight, text.into(), ALL)?;
        }
        let found = receipt.original.as_ref().filter(|text| !text.is_empty());
        let found = found.map(|original| text::gist(original.as_bytes()));
        if found.is_none() || plan.is_none_or(|plan| plan.may_restyle || plan.gist_before == found)
        {
            return Ok(Answer::default());
        }
        let lost = format!(
            "drift-witness: {} was changed by someone else while this write was waiting, \
             and the write has replaced that change.",
            sight.subject
        );
        Ok(Answer { notice: Some(lost.clone()), warning: Some(lost), refusal: None })
    }

    fn edited(
        &self,
        write: &Write,
        sight: Sight,
        plan: &Plan,
        receipt: &Receipt,
    ) -> Result<Answer> {
        let source =
            write.destination().map(|_| self.sight_of(write.path())).transpose()?.flatten();
        let source = source.filter(|source| source.subject != sight.subject);
        let has_happened = match &source {
            Some(source) => !source.exists(),
            None => plan.before != sight.now.digest(),
        };
        let is_explained = plan.explains(&sight.now, receipt);
        if !sight.exists() || !(has_happened || is_explained) {
            return Ok(Answer::default());
        }
        let moved = source.as_ref().map(|source| source.known.first());
        self.revise(&sight.subject, &sight.known, |subject, earlier| {
            match moved.unwrap_or(earlier) {
                Some(earlier) => plan.advance(subject, earlier, &sight.now, is_explained),
                // The agent believes nothing of the rest, but should hear if the file changes again.
                None => {
                    Record::after_lines(None, &Record::of(subject, &sight.now)?, &sight.now, 0..0)
                }
            }
        })?;
        if let Some(source) = source.filter(|source| !source.exists()) {
            self.saw_absence(&source)?;
        }
        if !plan.was_drifted {
            return Ok(Answer::default());
        }
        let elsewhere: Vec<Verdict> = self.sight(sight.subject, sight.now)?.drift();
        // With nothing new in the file, this is the drift of before, however the edit has shifted it.
        if is_explained {
            self.remember(|memory| elsewhere.iter().for_each(|finding| memory.tell(finding)))?;
        }
        Ok(Answer::notice(
            ELSEWHERE,
            if self.habits.drops_early_notices { &elsewhere } else { &[] },
        ))
    }
}
