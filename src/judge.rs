//! The one judgement that every source goes through. It does no I/O.

use serde::{Deserialize, Serialize};

use crate::token::{Grade, Kind};
use crate::{BasisKind, Digest, Token};

/// When a matching stamp or version may stand in for the content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// Only when it earned trust at the time of the read. This keeps the promise.
    #[default]
    Earned,
    /// Whenever the file was three seconds old at the read, much as git does.
    /// Cheap on every filesystem, but blind to writes through a mapping and to
    /// changes behind a network or FUSE mount.
    Settled,
    /// Never: every check hashes.
    Never,
}

/// What was seen of a subject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Absent,
    Bytes {
        digest: Digest,
        token: Token,
    },
    /// A version that the reader pieced together from reads of some lines and
    /// its own edits. Only its line hashes are known, and this is their digest.
    Lines {
        digest: Digest,
    },
}

/// What a look finds.
#[derive(Clone, Debug)]
pub(crate) enum Now {
    Absent,
    Other(&'static str),
    Token(Token),
    /// `lines` is the digest of the line hashes, where it was asked for.
    Content {
        digest: Digest,
        lines: Option<Digest>,
        token: Token,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Judgement {
    Fresh(BasisKind),
    Modified,
    Deleted,
    Appeared,
    Replaced(&'static str),
    /// The bytes agreed, but someone was writing while they were read.
    Unsteady,
    /// The token cannot settle it.
    Hash,
}

pub(crate) fn judge(seen: &Seen, now: &Now, trust: Trust) -> Judgement {
    let by_digest = |same: bool, token: &Token| match (same, token.is_torn()) {
        (false, _) => Judgement::Modified,
        (true, true) => Judgement::Unsteady,
        (true, false) => Judgement::Fresh(BasisKind::Digest),
    };
    match (seen, now) {
        (Seen::Absent, Now::Absent) => Judgement::Fresh(BasisKind::Absence),
        (Seen::Absent, _) => Judgement::Appeared,
        (_, Now::Absent) => Judgement::Deleted,
        (_, Now::Other(what)) => Judgement::Replaced(what),
        (Seen::Bytes { token: was, .. }, Now::Token(now)) => by_token(was, now, trust),
        (Seen::Lines { .. }, Now::Token(_)) => Judgement::Hash,
        (Seen::Bytes { digest: was, .. }, Now::Content { digest, token, .. }) => {
            by_digest(was == digest, token)
        }
        (Seen::Lines { digest: was }, Now::Content { lines, token, .. }) => {
            by_digest(Some(*was) == *lines, token)
        }
    }
}

fn by_token(was: &Token, now: &Token, trust: Trust) -> Judgement {
    if !trust.relies_on(was) {
        return Judgement::Hash;
    }
    match (&was.0, &now.0) {
        (Kind::Version { text: was, .. }, Kind::Version { text: now, .. }) if was == now => {
            Judgement::Fresh(BasisKind::Token)
        }
        (
            Kind::Stamp { stamp: was, grade, boot },
            Kind::Stamp { stamp: now, boot: this_boot, .. },
        ) if boot == this_boot => {
            // Only the filesystems on which trust is earned are known to report true sizes.
            let sizes_are_true =
                *grade == Grade::Earned && (was.device, was.mount) == (now.device, now.mount);
            if was == now {
                Judgement::Fresh(BasisKind::Token)
            } else if sizes_are_true && was.size != now.size {
                Judgement::Modified
            } else {
                Judgement::Hash
            }
        }
        _ => Judgement::Hash,
    }
}

impl Trust {
    pub(crate) fn relies_on(self, token: &Token) -> bool {
        match (self, &token.0) {
            (Trust::Never, _) | (_, Kind::None) => false,
            (_, Kind::Version { trusted, .. }) => *trusted,
            (Trust::Earned, Kind::Stamp { grade, .. }) => *grade == Grade::Earned,
            (Trust::Settled, Kind::Stamp { grade, .. }) => {
                matches!(grade, Grade::Earned | Grade::Settled)
            }
        }
    }
}

impl Seen {
    pub fn digest(&self) -> Option<Digest> {
        match self {
            Seen::Absent => None,
            Seen::Bytes { digest, .. } | Seen::Lines { digest } => Some(*digest),
        }
    }

    pub fn token(&self) -> Option<&Token> {
        match self {
            Seen::Bytes { token, .. } => Some(token),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token::Stamp;

    const STAMP: Stamp = Stamp { size: 8, mtime: 10, ctime: 20, inode: 30, device: 40, mount: 50 };
    const BY_TOKEN: Judgement = Judgement::Fresh(BasisKind::Token);

    fn seen(token: Token) -> Seen {
        Seen::Bytes { digest: Digest::of("old"), token }
    }

    fn look(grade: Grade, now: Stamp, trust: Trust) -> Judgement {
        judge(
            &seen(Token::stamped(STAMP, grade, 1)),
            &Now::Token(Token::stamped(now, Grade::Young, 1)),
            trust,
        )
    }

    #[test]
    fn a_matching_stamp_counts_only_at_the_grade_that_the_policy_asks() {
        for grade in [Grade::Torn, Grade::Young, Grade::Settled, Grade::Earned] {
            let expect = |counts| if counts { BY_TOKEN } else { Judgement::Hash };
            assert_eq!(look(grade, STAMP, Trust::Earned), expect(grade == Grade::Earned));
            assert_eq!(
                look(grade, STAMP, Trust::Settled),
                expect(matches!(grade, Grade::Earned | Grade::Settled))
            );
            assert_eq!(look(grade, STAMP, Trust::Never), Judgement::Hash);
        }
    }

    #[test]
    fn any_field_that_differs_in_either_direction_is_hashed() {
        for now in [
            Stamp { mtime: 9, ..STAMP },
            Stamp { mtime: 11, ..STAMP },
            Stamp { ctime: 19, ..STAMP },
            Stamp { ctime: 21, ..STAMP },
            Stamp { inode: 31, ..STAMP },
            Stamp { device: 41, ..STAMP },
            Stamp { mount: 51, ..STAMP },
        ] {
            assert_eq!(look(Grade::Earned, now, Trust::Earned), Judgement::Hash, "{now:?}");
        }
    }

    #[test]
    fn another_size_settles_it_only_where_sizes_are_true() {
        let longer = Stamp { size: 9, ..STAMP };
        assert_eq!(look(Grade::Earned, longer, Trust::Earned), Judgement::Modified);
        assert_eq!(look(Grade::Settled, longer, Trust::Settled), Judgement::Hash);
        assert_eq!(
            look(Grade::Earned, Stamp { device: 41, ..longer }, Trust::Earned),
            Judgement::Hash
        );
    }

    #[test]
    fn trust_does_not_outlive_the_boot() {
        let was = seen(Token::stamped(STAMP, Grade::Earned, 1));
        let now = Now::Token(Token::stamped(STAMP, Grade::Young, 2));
        assert_eq!(judge(&was, &now, Trust::Earned), Judgement::Hash);
    }

    #[test]
    fn a_version_counts_only_if_it_was_trusted_when_read_and_matches() {
        let look = |was, now| judge(&seen(was), &Now::Token(now), Trust::Earned);
        assert_eq!(look(Token::trusted("1"), Token::trusted("1")), BY_TOKEN);
        assert_eq!(look(Token::trusted("1"), Token::trusted("2")), Judgement::Hash);
        assert_eq!(look(Token::untrusted("1"), Token::trusted("1")), Judgement::Hash);
        assert_eq!(look(Token::NONE, Token::NONE), Judgement::Hash);
    }

    #[test]
    fn equal_bytes_read_under_a_writer_are_not_fresh() {
        let torn = |content| Now::Content {
            digest: Digest::of(content),
            lines: None,
            token: Token::stamped(STAMP, Grade::Torn, 1),
        };
        assert_eq!(judge(&seen(Token::NONE), &torn("old"), Trust::Earned), Judgement::Unsteady);
        assert_eq!(judge(&seen(Token::NONE), &torn("new"), Trust::Earned), Judgement::Modified);
    }

    #[test]
    fn a_stamp_settles_at_three_seconds_and_never_from_the_future() {
        assert!(!STAMP.is_settled(20 + 2_999_999_999));
        assert!(STAMP.is_settled(20 + 3_000_000_000));
        assert!(!STAMP.is_settled(-9_000_000_000));
    }
}
