//! Whether a write may go ahead.

use std::path::Path;

use super::Write;
use super::plan::Plan;
use crate::agent::read::Sight;
use crate::agent::{Agent, Answer};
use crate::source::Keep;
use crate::{Change, ChangeKind, Reason, Result, Verdict};

pub(super) const ELSEWHERE: &str =
    "the edit's own lines are as they were read, but others have changed:";

impl Agent {
    /// Checks the writes of one tool call, and notes what they should do.
    ///
    /// An overwrite takes having seen all of the file as it now is. A delete takes the
    /// file being as it was read, if it was. An edit takes only its own lines being so.
    pub fn before_write(&self, writes: &[Write]) -> Result<Answer> {
        self.begin()?;
        let (mut plans, mut objections, mut elsewhere) = (Vec::new(), Vec::new(), Vec::new());
        for write in writes {
            if let Some(path) = write.destination()
                && let Some(sight) = self.target(path, &mut objections)?
            {
                objections.extend(self.against_overwrite(&sight)?);
            }
            let Some(sight) = self.target(write.path(), &mut objections)? else {
                plans.push(Plan::default());
                continue;
            };
            let mut plan = Plan::new(write, &sight.now);
            if write.whole_text().is_some() {
                objections.extend(self.against_overwrite(&sight)?);
            } else if matches!(write, Write::Delete { .. }) {
                objections.extend(self.against_delete(&sight)?);
            } else if !sight.exists() {
                objections.extend(self.untold(sight.drift().pop())?);
                objections.extend(self.against_namesakes(write)?);
            } else {
                objections.extend(against_edit(&sight, &plan));
                let drift = sight.drift();
                plan.was_drifted = !drift.is_empty();
                elsewhere.extend(drift);
            }
            plans.push(plan);
        }
        let mut answer = self.object("this write", &objections)?;
        if answer.refusal.is_some() {
            return Ok(answer);
        }
        self.notes().amend(&self.plans_note(writes), |note| *note = Some(plans))?;
        if objections.is_empty() && !self.habits.drops_early_notices {
            self.remember(|memory| elsewhere.iter().for_each(|finding| memory.tell(finding)))?;
            answer = Answer::notice(ELSEWHERE, &elsewhere);
        }
        Ok(answer)
    }

    /// Refuses `what` if there are objections, and says how to clear them.
    pub(in crate::agent) fn object(&self, what: &str, objections: &[Verdict]) -> Result<Answer> {
        let kind = |finding: &Verdict| match finding {
            Verdict::Drifted(change) => Some(change.kind().clone()),
            _ => None,
        };
        let way_out = match objections.first().map(kind) {
            None => return Ok(Answer::default()),
            Some(None | Some(ChangeKind::Deleted | ChangeKind::Replaced { .. })) => {
                "If that is no obstacle, the same call will now go through."
            }
            Some(Some(ChangeKind::Unseen { .. })) => {
                "It can go ahead once those lines have been read."
            }
            Some(Some(ChangeKind::Modified { hunks })) if !hunks.is_empty() => {
                "It can go ahead once those lines, and the lines next to them, have been read again."
            }
            Some(_) => {
                "It can go ahead once the file has been read as it now is. \
                 For a binary or huge file, `head -c 64 FILE` is enough."
            }
        };
        self.refuse(what, objections, way_out)
    }

    /// A file that cannot be looked at is an objection once: reading it could never clear it.
    fn target(&self, path: &Path, objections: &mut Vec<Verdict>) -> Result<Option<Sight>> {
        let Some(subject) = self.subject(path) else { return Ok(None) };
        match self.reads.look(&subject, Keep::Text) {
            Ok(now) => self.sight(subject, now).map(Some),
            Err(error) => {
                let unknown = Verdict::Unknown(Reason::failed(Some(&subject), &error));
                objections.extend(self.untold(Some(unknown))?);
                Ok(None)
            }
        }
    }

    fn untold(&self, finding: Option<Verdict>) -> Result<Option<Verdict>> {
        let Some(finding) = finding else { return Ok(None) };
        Ok((!self.memory()?.was_told(&finding)).then_some(finding))
    }

    fn against_overwrite(&self, sight: &Sight) -> Result<Option<Verdict>> {
        if !sight.exists() {
            // Bringing back what someone deleted loses nothing, so hearing of it is enough.
            return self.untold(sight.drift().pop());
        }
        let objection = match &sight.known[..] {
            [] if sight.now.len == 0 => None,
            [] => Some(Change::new(&sight.subject, ChangeKind::NeverRead)),
            known => known.iter().find_map(|record| record.allows_overwrite(&sight.now).err()),
        };
        Ok(objection.map(Verdict::Drifted))
    }

    /// What the agent's own command put in a file is its own to destroy.
    pub(in crate::agent) fn against_delete(&self, sight: &Sight) -> Result<Option<Verdict>> {
        let Some(drift) = sight.drift().pop().filter(|_| sight.exists()) else { return Ok(None) };
        let made = self.memory()?.made;
        let is_own = sight.spellings().any(|name| made.get(name).copied() == sight.now.digest());
        Ok((!is_own).then_some(drift))
    }

    /// Given a path that does not exist, a client may edit another file whose path ends with it.
    fn against_namesakes(&self, write: &Write) -> Result<Option<Verdict>> {
        if !matches!(write, Write::Edit { .. }) {
            return Ok(None);
        }
        let namesakes = self.reads.select(|record| {
            record.subject.as_path().filter(|path| path.ends_with(write.path())).map(Path::to_owned)
        })?;
        for path in namesakes {
            if let Some(other) =
                self.sight_of(self.project.root().join(path))?.filter(Sight::exists)
                && let Some(objection) = against_edit(&other, &Plan::new(write, &other.now))
            {
                return Ok(Some(objection));
            }
        }
        Ok(None)
    }
}

fn against_edit(sight: &Sight, plan: &Plan) -> Option<Verdict> {
    // Old text that is not there may have been changed, and a loose match would overwrite that.
    let Some((_, edit)) = plan.outcomes.first() else { return sight.drift().pop() };
    let objection =
        sight.known.iter().find_map(|record| record.allows_edit(&sight.now, edit, false).err());
    objection.map(Verdict::Drifted)
}
