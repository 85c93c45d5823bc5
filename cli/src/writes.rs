//! Guarded writes, and finding out where they are safe.

use std::ffi::OsStr;
use std::io::{BufRead, Read};

use drift_witness::{Change, Printable, ReadSet, Result, Subject, Verdict, Written};
use serde_json::json;

use crate::error::{io_error, usage};
use crate::output::{Exit, lines, wording};
use crate::session::Session;

pub fn write(session: &Session, typed: &OsStr, allow_empty: bool) -> Result<Exit> {
    let (scope, subject) = (session.scope()?, session.subject(typed)?);
    let mut content = std::io::stdin().lock();
    let is_empty =
        content.fill_buf().map_err(|error| io_error("standard input", &error))?.is_empty();
    if is_empty && !allow_empty && has_content(&scope, &subject)? {
        return Err(usage(format_args!(
            "standard input is empty, as when an earlier command of a pipeline fails, so {subject} \
             was left as it is. Pass --empty to empty it"
        )));
    }
    landed(
        session,
        &subject,
        scope.write_from(&subject, content.take(if is_empty { 0 } else { u64::MAX }))?,
    )
}

/// Whether a write would replace any bytes.
fn has_content(scope: &ReadSet, subject: &Subject) -> Result<bool> {
    let Some(path) = subject.as_path() else {
        return Ok(scope.contains(subject)? && !scope.absences()?.contains(subject));
    };
    Ok(scope.root().join(path).metadata().is_ok_and(|file| file.len() > 0))
}

pub fn edit(session: &Session, typed: &OsStr, old: &OsStr, new: &OsStr) -> Result<Exit> {
    let subject = session.subject(typed)?;
    landed(
        session,
        &subject,
        session.scope()?.edit(&subject, old.as_encoded_bytes(), new.as_encoded_bytes())?,
    )
}

pub fn remove(session: &Session, typed: &OsStr) -> Result<Exit> {
    let subject = session.subject(typed)?;
    landed(session, &subject, session.scope()?.remove(&subject)?)
}

/// Tells of what others changed beside an edit, and returns the same for JSON.
pub fn tell_notices(session: &Session, changes: impl IntoIterator<Item = Change>) -> Vec<Verdict> {
    let notices =
        Vec::from_iter(changes.into_iter().map(|it| Verdict::Drifted(it).worded(wording)));
    for notice in &notices {
        session.output.remark(format_args!("{}: {notice}", Exit::UNKNOWN.paint("notice")));
    }
    notices
}

fn landed(session: &Session, subject: &Subject, written: Written) -> Result<Exit> {
    let notices = tell_notices(session, written.notice);
    session
        .output
        .done(&json!({ "outcome": "done", "subject": subject.to_text(), "notices": notices }), "")
}

pub fn probe(session: &Session, url: &str) -> Result<Exit> {
    let found = session.project.probe(url)?;
    session.output.show(&found, || {
        format!(
            "{}\n{}",
            Printable(&found.prefix),
            lines(found.reasons.iter().map(|reason| format!("  {}", Printable(reason))))
        )
    })?;
    Ok(if found.preconditions.create && found.preconditions.replace {
        Exit::DONE
    } else {
        Exit::STOPPED
    })
}
