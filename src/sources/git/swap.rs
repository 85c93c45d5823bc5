//! Moving a ref, in a transaction of `git update-ref`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use super::command::not_run;
use super::name::Name;
use super::repository::Repository;
use super::value::Value;
use crate::backoff::Backoff;
use crate::{Error, Result, Swap, Token};

/// How long another git may hold the ref's lock before it counts as left behind.
const PATIENCE: Duration = Duration::from_secs(3);

enum Ending {
    Committed,
    /// With the locks held, the name led to another ref.
    Withdrawn,
    /// Git gave up before it had written anything, with these words.
    NotPrepared(String),
    /// Git was told to commit, and did not say that it had.
    Unconfirmed(String),
}

impl Repository {
    pub(super) fn update(
        &self,
        name: Name<'_>,
        old: Option<&Value>,
        new: Option<&Value>,
    ) -> Result<Swap> {
        let instruction = instruction(name, old, new)?;
        let holds = |value| Ok(self.look_up_one(name)?.as_ref() == value);
        // Git compares only ids, and a switch of branch can keep the id.
        let leads_there =
            || if old.is_some_and(|old| old.target.is_some()) { holds(old) } else { Ok(true) };
        let done = Swap::Done(new.map_or(Token::NONE, Value::token));
        let mut backoff = Backoff::new(PATIENCE, Duration::from_millis(50));
        loop {
            let complaint = match self.transact(&instruction, leads_there)? {
                Ending::Committed => return Ok(done),
                Ending::Withdrawn => return Ok(Swap::Refused),
                Ending::NotPrepared(complaint) => complaint,
                Ending::Unconfirmed(complaint) => {
                    let (subject, cause) = (format!("git:{}", name.0), self.failure(complaint));
                    return Err(Error::unconfirmed(subject, cause, holds(new).unwrap_or(false)));
                }
            };
            // A stale value and a held lock end with the same status.
            if complaint.contains(" but expected ") || !holds(old)? {
                return Ok(Swap::Refused);
            }
            let is_locked = [".lock': File exists", "cannot lock references"]
                .iter()
                .any(|words| complaint.contains(words));
            if !is_locked || !backoff.wait() {
                return Err(self.failure(complaint));
            }
        }
    }

    /// `approve` runs while git holds the locks. Without a `commit`, git rolls back.
    fn transact(&self, instruction: &str, approve: impl Fn() -> Result<bool>) -> Result<Ending> {
        let mut command = self.command();
        command.args(["update-ref", "-m", "drift-witness", "--stdin"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut git = command.spawn().map_err(not_run)?;
        let (Some(mut input), Some(output), Some(mut errors)) =
            (git.stdin.take(), git.stdout.take(), git.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        // A talkative hook would otherwise fill the pipe and stop git.
        let complaint = thread::Builder::new().spawn(move || {
            let mut text = Vec::new();
            let _ = errors.read_to_end(&mut text);
            String::from_utf8_lossy(&text).into_owned()
        });
        let mut replies = BufReader::new(output).lines().map_while(Result::ok);
        let mut tell = |orders: &str, wanted: &str| {
            input.write_all(orders.as_bytes()).is_ok() && replies.any(|reply| reply == wanted)
        };
        let approved =
            tell(&format!("start\n{instruction}\nprepare\n"), "prepare: ok").then(approve);
        let committed = matches!(approved, Some(Ok(true))) && tell("commit\n", "commit: ok");
        drop(input);
        let _ = git.wait();
        let complaint = || complaint.ok().and_then(|text| text.join().ok()).unwrap_or_default();
        Ok(match approved.transpose()? {
            None => Ending::NotPrepared(complaint()),
            Some(false) => Ending::Withdrawn,
            Some(true) if committed => Ending::Committed,
            Some(true) => Ending::Unconfirmed(complaint()),
        })
    }
}

/// An empty old id means that the ref must not exist.
fn instruction(name: Name<'_>, old: Option<&Value>, new: Option<&Value>) -> Result<String> {
    let refuse = |why: &str| Err(Error::invalid(format_args!("git:{} {why}", name.0)));
    let target = old.and_then(|old| old.target.as_deref());
    let is_symbolic = target.is_some_and(|target| !name.meanings().iter().any(|own| own == target));
    // Going through `HEAD` locks it as well as its branch.
    let written = target.filter(|_| name.0 != "HEAD").unwrap_or(name.0);
    let old_id = old.and_then(|old| old.id.as_deref()).unwrap_or_default();
    match (old, new.and_then(|new| new.id.as_deref())) {
        (None, Some(_)) if !name.0.starts_with("refs/") => {
            refuse("does not exist. To create it, name it in full, as in git:refs/heads/main")
        }
        (None, Some(id)) => Ok(format!("option no-deref\ncreate {written} {id}")),
        (Some(_), Some(id)) => Ok(format!("update {written} {id} {old_id}")),
        (None, None) => Ok(format!("verify {written}")),
        (Some(_), None) if is_symbolic || name.0 == "HEAD" => {
            refuse("cannot be removed. Name the branch itself")
        }
        (Some(_), None) => Ok(format!("delete {written} {old_id}")),
    }
}
