//! Shell commands: what is checked before one, and recorded after it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::memory::fingerprint;
use super::{Agent, Answer, Output, Receipt, Script, Write};
use crate::{Result, Snapshot};

/// Irreversible unless the config lists others. `git commit` and `git push` always are.
const IRREVERSIBLE: [&str; 17] = [
    "cargo publish",
    "docker push",
    "gh pr merge",
    "gh release create",
    "helm install",
    "helm upgrade",
    "kubectl apply",
    "kubectl delete",
    "npm publish",
    "pnpm publish",
    "terraform apply",
    "terraform destroy",
    "tofu apply",
    "tofu destroy",
    "twine upload",
    "uv publish",
    "yarn publish",
];

/// How things stood when a command started.
#[derive(Serialize, Deserialize)]
struct Start {
    folder: PathBuf,
    /// HEAD held no news for the agent, so wherever the command leaves it is the agent's doing.
    owns_head: bool,
}

impl Agent {
    /// Checks a shell command: its irreversible steps, and the files that it deletes or replaces.
    pub fn before_command(&self, command: &str) -> Result<Answer> {
        let script = Script::parse(command);
        let listed = self.project.agent_config().irreversible.as_ref();
        let listed =
            listed.map_or(IRREVERSIBLE.to_vec(), |list| list.iter().map(String::as_str).collect());
        let mut answer = match script.is_irreversible(&listed) {
            true => self.before_irreversible_step()?,
            false => self.begin().map(|()| Answer::default())?,
        };
        if answer.refusal.is_some() {
            return Ok(answer);
        }
        let mut objections = Vec::new();
        for file in self
            .read_under(&script.removed(), true)?
            .iter()
            .chain(&self.read_under(&script.replaced(), false)?)
        {
            objections.extend(self.against_delete(file)?);
        }
        answer = answer.and(self.object("this command", &objections)?);
        for (agent, writes) in self.patches(&script) {
            if answer.refusal.is_none() {
                answer = answer.and(agent.before_write(&writes)?);
            }
        }
        if answer.refusal.is_none() && needs_start(&script) {
            let owns_head = script.may_move_head() && self.knows_head()?;
            let start = Start { folder: self.folder.clone(), owns_head };
            self.notes.amend(&start_note(command), |note| *note = Some(start))?;
        }
        Ok(answer)
    }

    /// Records what a command showed and did, whether or not it succeeded, and
    /// then tells the agent of [`changes`](Agent::changes).
    pub fn after_command(&self, command: &str, output: &Output) -> Result<Answer> {
        self.record_command(command, output)?;
        self.changes()
    }

    /// The first half of [`Agent::after_command`], for when no notice can reach the model.
    pub fn record_command(&self, command: &str, output: &Output) -> Result<()> {
        let script = Script::parse(command);
        let start: Option<Start> = match needs_start(&script) {
            true => self.notes.amend(&start_note(command), Option::take)?,
            false => None,
        };
        if start.as_ref().is_some_and(|start| start.owns_head) {
            self.accept_head();
        }
        // By now a client may report the folder that the command changed to.
        let leads_there =
            |from: &&Path| script.first_relative_folder().is_none_or(|to| from.join(to).is_dir());
        let likeliest = self.folder.ancestors().find(leads_there).unwrap_or(&self.folder);
        let agent = self.clone().in_folder(start.as_ref().map_or(likeliest, |start| &start.folder));
        agent.record_writes(&script)?;
        script.views.iter().try_for_each(|view| agent.viewed(view, output, script.is_one_view()))
    }

    fn record_writes(&self, script: &Script) -> Result<()> {
        for (agent, writes) in self.patches(script) {
            agent.after_write(&writes, &Receipt::default())?;
        }
        for mut file in self.read_under(&script.removed(), true)? {
            if file.digest().is_none() {
                self.saw_absence(&mut file)?;
            }
        }
        for file in self.read_under(&script.replaced(), false)? {
            let made = file.digest().map(|now| (file.subject().clone(), now));
            self.remember(|memory| memory.made.extend(made.clone()))?;
        }
        Ok(())
    }

    fn patches(&self, script: &Script) -> Vec<(Agent, Vec<Write>)> {
        let parse = |(folder, patch)| {
            Some((self.clone().in_folder(folder), Write::from_patch(patch).ok()?))
        };
        script.patches().filter_map(parse).collect()
    }

    /// The files at these paths that the scope holds, and if `deep` those below them too.
    fn read_under(&self, paths: &[PathBuf], deep: bool) -> Result<Vec<Snapshot>> {
        let root = self.project.root();
        let mut places = BTreeSet::new();
        for subject in paths.iter().filter_map(|path| self.subject(path)) {
            let place = root.join(subject.as_str());
            // Removing a link destroys nothing, but writing to one does.
            if !(deep && place.is_symlink()) {
                places.extend(place.canonicalize().into_iter().chain([place]));
            }
        }
        let mut held = self.reads.files_under(places.clone())?;
        held.retain(|path| deep || places.contains(path));
        held.into_iter().filter_map(|path| self.snapshot(path).transpose()).collect()
    }
}

fn needs_start(script: &Script) -> bool {
    let names_files = || {
        !(script.views.is_empty() && script.removed().is_empty() && script.replaced().is_empty())
            || script.patches().next().is_some()
    };
    script.may_move_head() || (script.first_relative_folder().is_some() && names_files())
}

fn start_note(command: &str) -> String {
    format!("command:{:016x}", fingerprint(command))
}
