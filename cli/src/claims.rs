//! The `claim` commands.

use std::ffi::OsString;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use drift_witness::claim::{Claim, ClaimState, Terms};
use drift_witness::{Error, ErrorKind, Period, Printable, Result};
use jiff::Timestamp;
use serde_json::json;

use crate::args::{ClaimCommand, ClaimRequest};
use crate::output::{Exit, lines};
use crate::session::Session;
use crate::{child, status};

pub fn run(session: &Session, command: ClaimCommand) -> Result<Exit> {
    let claims = session.project.claims();
    let done = || session.output.done(&json!({ "outcome": "done" }), "");
    match command {
        ClaimCommand::Run { request, ttl, command } => hold_while(session, &request, ttl, &command),
        ClaimCommand::Take { request, ttl } => {
            match claims.resume(&request.name, &session.scope()?) {
                // Taking what the scope holds already is the same grant.
                Ok(claim) => renew(session, claim, Some(ttl)),
                Err(error) if error.kind() == ErrorKind::Refused => {
                    keep(session, take(session, &request, Some(ttl.0))?)
                }
                Err(error) => Err(error),
            }
        }
        ClaimCommand::Renew { name, ttl } => {
            renew(session, claims.resume(&name, &session.scope()?)?, ttl)
        }
        ClaimCommand::Release { name, failed } => {
            let claim = claims.resume(&name, &session.scope()?)?;
            match failed {
                Some(why) => claim.fail(&why)?,
                None => claim.release()?,
            }
            done()
        }
        ClaimCommand::Revoke { name, why } => claims.revoke(&name, &why).and_then(|()| done()),
        ClaimCommand::Status { name } => {
            let status = claims.status(&name)?;
            let checked = format!("  checked at {:.0}", status.checked);
            session.output.show(&status, || {
                lines(status::describe_claim(&status, usize::MAX).into_iter().chain([checked]))
            })?;
            Ok(if status.state == ClaimState::Unknown { Exit::UNKNOWN } else { Exit::DONE })
        }
    }
}

fn take(session: &Session, request: &ClaimRequest, ttl: Option<Duration>) -> Result<Claim> {
    let who = session
        .scope_name
        .clone()
        .or_else(|| std::env::var("USER").ok())
        .unwrap_or_else(|| "claim run".into());
    let terms = Terms::new(who)
        .purpose(&request.purpose)
        .wait(request.wait.map_or(Duration::ZERO, |wait| wait.0));
    let mut claim =
        session.project.claims().take(&request.name, &ttl.into_iter().fold(terms, Terms::lease))?;
    if let Some(scope) = session.optional_scope()? {
        claim.guard(&scope)?;
    }
    if let Some(dead) = claim.predecessor() {
        session.output.remark(format_args!("Took over from {dead}. Its work may be half done."));
    }
    Ok(claim)
}

fn renew(session: &Session, mut claim: Claim, ttl: Option<Period>) -> Result<Exit> {
    match claim.renew(ttl.map(|ttl| ttl.0)) {
        Ok(()) => keep(session, claim),
        Err(error) => {
            claim.detach();
            Err(error)
        }
    }
}

fn keep(session: &Session, claim: Claim) -> Result<Exit> {
    let (fence, predecessor) = (claim.fence(), claim.predecessor().cloned());
    claim.detach();
    session.output.done(
        &json!({ "outcome": "done", "state": "held", "fence": fence, "predecessor": predecessor }),
        &fence.to_string(),
    )
}

fn hold_while(
    session: &Session,
    request: &ClaimRequest,
    ttl: Option<Period>,
    words: &[OsString],
) -> Result<Exit> {
    const SHARED_TTL: Duration = Duration::from_secs(60);
    let ttl = ttl.map(|ttl| ttl.0).or(session.project.claims().is_shared().then_some(SHARED_TTL));
    let claim = take(session, request, ttl)?;
    let mut command = child::command(session, words);
    claim.extend_to(command.env("DRIFT_WITNESS_FENCE", claim.fence().to_string()))?;
    claim.tether(&mut command);
    let (claim, ran) = match ttl {
        None => (claim, child::supervise(command, None)),
        Some(ttl) => renew_while(claim, ttl, command).inspect_err(|_| {
            let program = Printable(words[0].display());
            session
                .output
                .remark(format_args!("{program} was stopped: its lease could not be kept."));
        })?,
    };
    let ended = match &ran {
        Ok(status) if status.success() => claim.release(),
        Ok(status) => claim.fail(&format!("{} ended with {status}", words[0].display())),
        Err(error) => claim.fail(&error.to_string()),
    };
    match (child::exit_of(ran?), ended) {
        (Exit::DONE, Err(error)) => Err(error),
        (exit, _) => Ok(exit),
    }
}

/// Runs the command under a heartbeat, and kills it before the lease runs out.
///
/// Renewals have a thread of their own, because one can hang for longer than the lease lasts.
fn renew_while(
    mut claim: Claim,
    ttl: Duration,
    command: Command,
) -> Result<(Claim, Result<ExitStatus>)> {
    let ((stop, stopped), (report, renewals)) = (mpsc::channel::<()>(), mpsc::channel());
    let (mut expires, mut failure, mut is_over) = (claim.expires(), None, false);
    let beat = move || {
        while stopped.recv_timeout(ttl / 4) == Err(RecvTimeoutError::Timeout) {
            let _ = report.send(claim.renew(None).map(|()| claim.expires()));
        }
        claim
    };
    let heart = thread::Builder::new()
        .spawn(beat)
        .map_err(|error| crate::io_error("the heartbeat", &error))?;
    let mut allowance = || {
        for renewal in renewals.try_iter() {
            match renewal {
                Ok(later) => (expires, failure) = (later, None),
                // A server that is briefly away is no loss while the lease has time left.
                Err(error) => {
                    expires = expires.filter(|_| error.kind() != ErrorKind::Refused);
                    failure = Some(error);
                }
            }
        }
        let left = expires.map_or(Duration::ZERO, |end| Period::between(Timestamp::now(), end).0);
        // The last tenth is for the kill to take effect.
        let left = left.saturating_sub(ttl / 10);
        is_over = left.is_zero();
        left
    };
    let ran = child::supervise(command, Some(&mut allowance));
    if is_over {
        // The lease is left to run out, so that the next holder hears of the half-done work.
        std::mem::forget(stop);
        let late = || Error::new(ErrorKind::Unknown, "no renewal was answered in time");
        return Err(failure.unwrap_or_else(late));
    }
    drop(stop);
    Ok((heart.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), ran))
}
