//! The stored form of a record, and of each of its parts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::encoding::{Text, wide};
use super::stored_as;
use crate::lines::View;
use crate::names::Names;
use crate::record::{self, Origin};
use crate::{Digest, judge, token};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Record {
    pub subject: Subject,
    pub seen: Seen,
    pub detail: Detail,
    pub read_twice: bool,
    pub required: bool,
    pub real: Option<Subject>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Subject {
    File(Text),
    Named(Text),
    /// Since format 2.
    Sourced {
        name: Text,
        origin: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Seen {
    Absent,
    Bytes { digest: Digest, token: Token },
    Lines { digest: Digest },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Token {
    None,
    Stamp {
        stamp: Stamp,
        grade: Grade,
        #[serde(with = "wide")]
        boot: u64,
    },
    Version {
        text: Box<str>,
        trusted: bool,
    },
    /// Since format 2.
    MountedStamp {
        stamp: Stamp,
        grade: Grade,
        #[serde(with = "wide")]
        boot: u64,
        #[serde(with = "wide")]
        mount: u64,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stamp {
    pub size: u64,
    #[serde(with = "wide")]
    pub mtime: i64,
    #[serde(with = "wide")]
    pub ctime: i64,
    #[serde(with = "wide")]
    pub inode: u64,
    #[serde(with = "wide")]
    pub device: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Grade {
    Torn,
    Young,
    Settled,
    Earned,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Detail {
    None,
    Stored,
    Lines(Arc<View>),
    Names(Arc<Names>),
}

stored_as!(record::Record, Record);
stored_as!(crate::Subject, Subject);
stored_as!(judge::Seen, Seen);
stored_as!(token::Token, Token);
stored_as!(record::Detail, Detail);

impl From<&record::Record> for Record {
    fn from(record: &record::Record) -> Record {
        let subject = match (Subject::from(&record.subject), &record.origin) {
            (Subject::Named(name), Some(origin)) => {
                Subject::Sourced { name, origin: origin.as_str().into() }
            }
            (subject, _) => subject,
        };
        Record {
            subject,
            seen: (&record.seen).into(),
            detail: (&record.detail).into(),
            read_twice: record.read_twice,
            required: record.required,
            real: record.real.as_deref().map(Subject::from),
        }
    }
}

impl From<Record> for record::Record {
    #[inline]
    fn from(stored: Record) -> record::Record {
        let (subject, origin) = match stored.subject {
            Subject::Sourced { name, origin } => (Subject::Named(name), Some(Origin::new(origin))),
            subject => (subject, None),
        };
        record::Record {
            subject: subject.into(),
            origin,
            seen: stored.seen.into(),
            detail: stored.detail.into(),
            read_twice: stored.read_twice,
            required: stored.required,
            real: stored.real.map(|real| Box::new(real.into())),
        }
    }
}

impl From<&crate::Subject> for Subject {
    fn from(subject: &crate::Subject) -> Subject {
        let text = Text(subject.shared_text());
        if subject.is_file() { Subject::File(text) } else { Subject::Named(text) }
    }
}

impl From<Subject> for crate::Subject {
    fn from(stored: Subject) -> crate::Subject {
        match stored {
            Subject::File(path) => crate::Subject::new(path.0, true),
            Subject::Named(name) | Subject::Sourced { name, .. } => {
                crate::Subject::new(name.0, false)
            }
        }
    }
}

impl From<&judge::Seen> for Seen {
    fn from(seen: &judge::Seen) -> Seen {
        match *seen {
            judge::Seen::Absent => Seen::Absent,
            judge::Seen::Bytes { digest, ref token } => Seen::Bytes { digest, token: token.into() },
            judge::Seen::Lines { digest } => Seen::Lines { digest },
        }
    }
}

impl From<Seen> for judge::Seen {
    fn from(stored: Seen) -> judge::Seen {
        match stored {
            Seen::Absent => judge::Seen::Absent,
            Seen::Bytes { digest, token } => judge::Seen::Bytes { digest, token: token.into() },
            Seen::Lines { digest } => judge::Seen::Lines { digest },
        }
    }
}

impl From<&token::Token> for Token {
    fn from(token: &token::Token) -> Token {
        match token.0 {
            token::Kind::None => Token::None,
            token::Kind::Version { ref text, trusted } => {
                Token::Version { text: text.clone(), trusted }
            }
            token::Kind::Stamp { stamp, grade, boot } => {
                let token::Stamp { size, mtime, ctime, inode, device, mount } = stamp;
                let stamp = Stamp { size, mtime, ctime, inode, device };
                let grade = match grade {
                    token::Grade::Torn => Grade::Torn,
                    token::Grade::Young => Grade::Young,
                    token::Grade::Settled => Grade::Settled,
                    token::Grade::Earned => Grade::Earned,
                };
                match mount {
                    0 => Token::Stamp { stamp, grade, boot },
                    _ => Token::MountedStamp { stamp, grade, boot, mount },
                }
            }
        }
    }
}

impl From<Token> for token::Token {
    fn from(stored: Token) -> token::Token {
        let (stamp, grade, boot, mount) = match stored {
            Token::None => return token::Token::NONE,
            Token::Version { text, trusted } => {
                return token::Token(token::Kind::Version { text, trusted });
            }
            Token::Stamp { stamp, grade, boot } => (stamp, grade, boot, 0),
            Token::MountedStamp { stamp, grade, boot, mount } => (stamp, grade, boot, mount),
        };
        let Stamp { size, mtime, ctime, inode, device } = stamp;
        let grade = match grade {
            Grade::Torn => token::Grade::Torn,
            Grade::Young => token::Grade::Young,
            Grade::Settled => token::Grade::Settled,
            Grade::Earned => token::Grade::Earned,
        };
        let stamp = token::Stamp { size, mtime, ctime, inode, device, mount };
        token::Token::stamped(stamp, grade, boot)
    }
}

impl From<&record::Detail> for Detail {
    fn from(detail: &record::Detail) -> Detail {
        match detail {
            record::Detail::None => Detail::None,
            record::Detail::Stored => Detail::Stored,
            record::Detail::Lines(view) => Detail::Lines(view.clone()),
            record::Detail::Names(names) => Detail::Names(names.clone()),
        }
    }
}

impl From<Detail> for record::Detail {
    fn from(stored: Detail) -> record::Detail {
        match stored {
            Detail::None => record::Detail::None,
            Detail::Stored => record::Detail::Stored,
            Detail::Lines(view) => record::Detail::Lines(view),
            Detail::Names(names) => record::Detail::Names(names),
        }
    }
}
