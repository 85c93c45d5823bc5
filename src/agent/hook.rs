//! Answering one hook event.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::clients::event::{Action, Event};
use super::{Agent, Answer, Client, Output};
use crate::{Error, ErrorKind, Project, Result};

impl Client {
    /// The answer to an event of at most 64 MiB, and the reply to print for the client.
    ///
    /// The project is that of `config`, else the one around the event's folder; outside any, the
    /// reply is empty. A failure is a warning, since a hook that fails may block the client's tools.
    pub fn answer(
        &self,
        event: impl Read,
        config: Option<&Path>,
        report_only: bool,
    ) -> (Answer, String) {
        let event = Event::read(event);
        let name = event.as_ref().map(|event| event.name.clone()).unwrap_or_default();
        let attempt = || {
            let here = event.as_ref().map_or(Path::new("."), Event::workspace);
            let Some(project) = project(config, here)? else { return Ok(Answer::default()) };
            let event = event?;
            let action = (self.parse)(&event)?;
            let agent = Agent::new(&project, &event.scope(self.name))?
                .in_folder(event.folder())
                .with_habits(self.habits);
            self.act(if report_only { agent.report_only() } else { agent }, action)
        };
        let answer = catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Invalid, "it panicked, which is a bug")))
            .unwrap_or_else(|error| Answer {
                warning: Some(format!("drift-witness is not protecting this tool call: {error}")),
                ..Answer::default()
            });
        let is_silent = answer == Answer::default();
        let reply = if is_silent { String::new() } else { (self.reply)(&name, &answer) + "\n" };
        (answer, reply)
    }

    fn act(&self, agent: Agent, action: Action) -> Result<Answer> {
        let silent = |()| Answer::default();
        let agent = match action {
            Action::Start => {
                return agent.begin().and_then(|()| agent.end_sub_agents(u64::MAX)).map(silent);
            }
            Action::SubAgentStarts => return agent.start_sub_agent().map(silent),
            Action::SubAgentEnded { is_heard } => {
                agent.end_sub_agents(1)?;
                return if is_heard { agent.changes() } else { Ok(Answer::default()) };
            }
            // If the store cannot say who is acting, it fails the call too, and that decides the answer.
            _ if !self.names_sub_agents => agent.clone().acting().unwrap_or(agent),
            _ => agent,
        };
        match action {
            Action::Read(path, shown) => agent.read(path, &shown),
            Action::BeforeWrite(writes) => agent.before_write(&writes),
            Action::AfterWrite(writes, receipt) => agent.after_write(&writes, &receipt),
            Action::FailedWrite(writes) => agent.after_failed_write(&writes).map(silent),
            Action::BeforeCommand(command) => agent.before_command(&command),
            Action::AfterCommand(command, output) => agent.after_command(&command, &output),
            Action::BrokenCommand(command) => {
                agent.record_command(&command, &Output::Pending).map(silent)
            }
            _ => agent.begin().map(silent),
        }
    }
}

fn project(config: Option<&Path>, folder: &Path) -> Result<Option<Project>> {
    if let Some(config) = config {
        return Project::open(config).map(Some);
    }
    // A command may have removed the folder that it ran in.
    let around =
        || folder.ancestors().find(|folder| folder.is_dir()).map_or(Ok(None), Project::around);
    Project::from_environment()?.map_or_else(around, |project| Ok(Some(project)))
}
