//! Guarded writes, and finding out where they are safe.

use std::ffi::OsStr;

use drift_witness::{Printable, Result, Subject, Verdict, Written};
use serde_json::json;

use crate::output::{Exit, lines};
use crate::session::{Session, standard_input};

pub fn write(session: &Session, typed: &OsStr) -> Result<Exit> {
    let (scope, subject) = (session.scope()?, session.subject(typed)?);
    landed(session, &subject, scope.write(&subject, standard_input()?)?)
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

fn landed(session: &Session, subject: &Subject, written: Written) -> Result<Exit> {
    if let Some(notice) = &written.notice {
        session.output.remark(format_args!(
            "{}: the edit landed, but elsewhere {notice}",
            Exit::UNKNOWN.paint("notice")
        ));
    }
    let notices = Vec::from_iter(written.notice.map(Verdict::Drifted));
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
