//! The policy for coding agents, for any framework that can call it around its tools.
//!
//! ```no_run
//! use drift_witness::Project;
//! use drift_witness::agent::{Agent, Receipt, Shown, Write};
//!
//! let agent = Agent::new(&Project::discover()?, "conversation-7")?;
//! agent.read("plan.toml", &Shown::whole("step = 1\n"))?;
//!
//! let writes = [Write::Overwrite { path: "plan.toml".into(), text: "step = 2\n".into() }];
//! if agent.before_write(&writes)?.refusal.is_none() {
//!     // … the framework writes the file …
//!     agent.after_write(&writes, &Receipt::default())?;
//! }
//! if let Some(why) = agent.before_command("git commit -am 'Take step 2'")?.refusal {
//!     println!("{why}"); // the model's tool result
//! }
//! # Ok::<(), drift_witness::Error>(())
//! ```

mod answer;
mod command;
mod delegate;
mod head;
mod memory;
mod read;
mod shell;
mod survey;
mod text;
mod view;
mod write;

use std::path::{Path, PathBuf};

pub use answer::Answer;
pub use read::Shown;
use shell::Script;
pub use view::Output;
pub use write::{Chunk, Receipt, Write};

use crate::record::Record;
use crate::store::notes::Notes;
use crate::store::scope::notes_area;
use crate::{Project, ReadSet, Result, Subject};

/// One agent's reads, kept in a stored scope, and what they allow it to do.
///
/// All of its state is in the project's store, so each call may come from another process.
/// It runs no tool and writes no file of the agent's: it is told what the framework does.
#[derive(Clone, Debug)]
pub struct Agent {
    project: Project,
    name: String,
    reads: ReadSet,
    area: String,
    folder: PathBuf,
    habits: Habits,
    report_only: bool,
}

/// How a framework alters what passes through it. The default alters nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    /// What its read tool puts at the end of a line that it has shortened.
    pub cut_line_mark: Option<&'static str>,
    /// Commands may print to a terminal, which expands tabs and drops escape codes.
    pub has_terminal: bool,
    /// A notice ahead of a tool never reaches the model, so it is given after the tool.
    pub drops_early_notices: bool,
}

impl Agent {
    /// The agent whose reads are in this scope. Give each conversation and sub-agent its own.
    pub fn new(project: &Project, scope: &str) -> Result<Agent> {
        Ok(Agent {
            project: project.clone(),
            name: scope.to_owned(),
            reads: project.scope(scope)?,
            area: notes_area(scope),
            folder: project.root().to_owned(),
            habits: Habits::default(),
            report_only: project.config.agent.report_only,
        })
    }

    /// The same agent, with relative paths and commands starting from `folder` and not the root.
    #[must_use]
    pub fn in_folder(self, folder: impl AsRef<Path>) -> Agent {
        Agent { folder: self.folder.join(folder), ..self }
    }

    /// The same agent, run by a framework with these habits.
    #[must_use]
    pub fn with_habits(self, habits: Habits) -> Agent {
        Agent { habits, ..self }
    }

    /// The same agent, with each refusal logged in the state folder and the tool let through.
    #[must_use]
    pub fn report_only(self) -> Agent {
        Agent { report_only: true, ..self }
    }

    fn notes(&self) -> Notes<'_> {
        Notes { store: &self.project.store, area: &self.area }
    }

    /// `None` for what can be no subject, such as the state folder.
    fn subject(&self, path: impl AsRef<Path>) -> Option<Subject> {
        self.reads.subject(self.folder.join(path)).ok()
    }

    /// Stores what `next` makes of the file's record, under `subject` and each spelling in `known`.
    fn revise(
        &self,
        subject: &Subject,
        known: &[Record],
        next: impl Fn(&Subject, Option<&Record>) -> Result<Record>,
    ) -> Result<()> {
        let others = known.iter().map(|record| &record.subject).filter(|other| *other != subject);
        for spelling in others.chain([subject]) {
            let held = known.iter().find(|record| record.subject == *spelling);
            // A spelling that is new to the scope knows what the others do.
            let inherited = held
                .or(known.first())
                .map(|record| Record { subject: spelling.clone(), ..record.clone() });
            let revised = next(spelling, inherited.as_ref())?;
            let is_same =
                |held: &Record| (&held.seen, &held.detail) == (&revised.seen, &revised.detail);
            if held.is_some_and(|held| is_same(held) && !held.read_twice) {
                continue;
            }
            self.reads.put(revised, |latest, revised| {
                let Some(latest) = latest else { return revised };
                // Another call may have recorded other lines of this file since `known` was loaded.
                let raced = (Some(&latest) != held).then(|| next(spelling, Some(&latest)).ok());
                let real = revised.real.clone();
                Record { required: latest.required, real, ..raced.flatten().unwrap_or(revised) }
            })?;
        }
        Ok(())
    }
}
