//! Recording what an agent was shown of a file.

use std::ops::Range;
use std::path::Path;

use super::text::{self, BOM};
use super::{Agent, Answer};
use crate::judge::{Now, Seen};
use crate::lines::{self, ALL, Edit, View};
use crate::reading::Reading;
use crate::record::{Detail, Record};
use crate::source::Keep;
use crate::{Result, Subject, Token, Verdict};

/// No client shows more than this of a file, in however many pages.
const MOST_SHOWN_BYTES: u64 = 16 << 20;

/// What a read tool gave the model. Lines count from 0, and the last range ends at `usize::MAX`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shown {
    /// These lines, joined by LF. A final LF in the file is followed by one more, empty line.
    Text {
        /// Which lines. A read that claims to reach the end of the file ends at `usize::MAX`.
        lines: Range<usize>,
        /// Their text, with or without CRs and a BOM.
        text: String,
        /// The client ran out of room, so the last line may be only the start of one.
        cut: bool,
    },
    /// These lines, in a form that cannot be compared with the file: an image, say.
    Lines(Range<usize>),
    /// Nothing, because the client believes these lines to be as it last showed them.
    Unchanged(Range<usize>),
    /// That there is no such file.
    Missing,
}

impl Shown {
    /// All of a file, as this text.
    pub fn whole(text: impl Into<String>) -> Shown {
        Shown::Text { lines: ALL, text: text.into(), cut: false }
    }
}

/// A file as it is now, and what the scope knows of it under any spelling.
pub(super) struct Sight {
    pub subject: Subject,
    pub now: Reading,
    pub known: Vec<Record>,
}

impl Sight {
    /// How the file differs from what was read, once for each spelling.
    pub fn drift(&self) -> Vec<Verdict> {
        self.known
            .iter()
            .filter_map(|record| record.drift(&self.now))
            .map(Verdict::Drifted)
            .collect()
    }

    pub fn exists(&self) -> bool {
        self.now.digest().is_some()
    }

    /// Its content, unless it is binary or huge. Any look at such a file has to count as a whole one.
    pub fn showable(&self) -> Option<&[u8]> {
        let content = self.now.content.as_deref().filter(|_| self.now.len <= MOST_SHOWN_BYTES)?;
        (!content.contains(&0) || text::wide(content).is_some()).then_some(content)
    }

    pub fn spellings(&self) -> impl Iterator<Item = &Subject> {
        self.known.iter().map(|record| &record.subject).chain([&self.subject])
    }
}

impl Agent {
    /// Records a read. If the text is not what the file now holds, the scope is left drifted.
    pub fn read(&self, path: impl AsRef<Path>, shown: &Shown) -> Result<Answer> {
        self.begin()?;
        let Some(sight) = self.sight_of(path)? else { return Ok(Answer::default()) };
        match shown {
            Shown::Missing => self.saw_absence(&sight)?,
            Shown::Unchanged(_) if !sight.drift().is_empty() => {
                let lead = "the read showed nothing new, yet the file has changed. `cat` shows it:";
                return Ok(Answer::notice(lead, &sight.drift()));
            }
            Shown::Lines(lines) | Shown::Unchanged(lines) => self.saw(&sight, lines.clone())?,
            Shown::Text { lines, text, cut } => match self.matched(&sight, lines, text, *cut) {
                Some(lines) => self.saw(&sight, lines)?,
                None if self.has_held_still(&sight)? => {
                    let count = text.split('\n').count().min(lines.len());
                    self.saw(
                        &sight,
                        if *lines == ALL { ALL } else { lines.start..lines.start + count },
                    )?
                }
                None => self.saw_other(&sight, lines.clone(), text)?,
            },
        }
        Ok(Answer::default())
    }

    /// `None` if the path is neither a file that can be read nor an absence.
    pub(super) fn sight_of(&self, path: impl AsRef<Path>) -> Result<Option<Sight>> {
        let Some(subject) = self.subject(path) else { return Ok(None) };
        match self.reads.look(&subject, Keep::Text) {
            Ok(now) if !matches!(now.now, Now::Other(_)) => self.sight(subject, now).map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn sight(&self, subject: Subject, now: Reading) -> Result<Sight> {
        Ok(Sight { known: self.reads.spellings(&subject, Some(&now))?, subject, now })
    }

    /// Records that these lines of the file, as it now is, were seen.
    pub(super) fn saw(&self, sight: &Sight, lines: Range<usize>) -> Result<()> {
        let lines = if sight.showable().is_some() { lines } else { ALL };
        self.believe(sight, &sight.now, lines)?;
        if !self.memory()?.mentions(sight.spellings()) {
            return Ok(());
        }
        let known = self.reads.spellings(&sight.subject, Some(&sight.now))?;
        let caught_up = known.iter().filter(|record| record.drift(&sight.now).is_none());
        self.remember(|memory| caught_up.clone().for_each(|record| memory.settle(&record.subject)))
    }

    /// Records that `text` was seen where these lines are, which is drift until they are read again.
    pub(super) fn saw_other(&self, sight: &Sight, lines: Range<usize>, text: &str) -> Result<()> {
        let content = sight.now.content.as_deref().unwrap_or_default();
        let offset = |line| lines::split(content).take(line).map(<[u8]>::len).sum::<usize>();
        let (before, after) = (&content[..offset(lines.start)], &content[offset(lines.end)..]);
        let ended = if after.is_empty() || text.ends_with('\n') {
            text.into()
        } else {
            format!("{text}\n")
        };
        let shown = Edit::new(b"", ended.as_bytes(), content).new;
        let end = lines.start.saturating_add(lines::split(&shown).count());
        let lines = if lines == ALL { ALL } else { lines.start..end };
        self.saw_version(sight, [before, &shown, after].concat(), lines)
    }

    /// Records that these lines were seen of `content`, which is not what the file now holds.
    pub(super) fn saw_version(
        &self,
        sight: &Sight,
        content: Vec<u8>,
        lines: Range<usize>,
    ) -> Result<()> {
        self.believe(sight, &Reading::of(content, Token::NONE), lines)?;
        self.remember(|memory| {
            sight.spellings().for_each(|subject| memory.settle(subject));
            memory.doubted.extend(sight.now.digest().map(|now| (sight.subject.clone(), now)));
        })
    }

    pub(super) fn saw_absence(&self, sight: &Sight) -> Result<()> {
        // Removing one link leaves the file under its other names.
        let known = if sight.exists() { &[] } else { &sight.known[..] };
        self.revise(&sight.subject, known, |subject, _| {
            Ok(Record::new(subject, Seen::Absent, Detail::None))
        })?;
        self.remember(|memory| sight.spellings().for_each(|subject| memory.settle(subject)))
    }

    /// Whether the file is as it was after the last read that did not match it. Then this read
    /// was of these very bytes, and the client renders them in a way that is not known here.
    pub(super) fn has_held_still(&self, sight: &Sight) -> Result<bool> {
        let doubted = self.memory()?.doubted;
        Ok(sight.exists()
            && sight.spellings().any(|name| doubted.get(name).copied() == sight.now.digest()))
    }

    fn believe(&self, sight: &Sight, reading: &Reading, lines: Range<usize>) -> Result<()> {
        let has_regions =
            || reading.content.as_deref().and_then(|text| View::of(text, ALL)).is_some();
        let is_whole = lines == ALL || !has_regions();
        self.revise(&sight.subject, &sight.known, |subject, earlier| match is_whole {
            true => Record::with_lines(subject, reading),
            false => {
                Record::after_lines(earlier, &Record::of(subject, reading)?, reading, lines.clone())
            }
        })
    }

    /// The lines of the file that `text` shows, if it is a rendering of them.
    fn matched(
        &self,
        sight: &Sight,
        lines: &Range<usize>,
        text: &str,
        cut: bool,
    ) -> Option<Range<usize>> {
        let Some(content) = sight.now.content.as_deref() else {
            return sight.exists().then_some(ALL);
        };
        let compare = |file: &str| compare(file, lines, text, cut, self.habits.cut_line_mark);
        text::wide(content)
            .and_then(|file| compare(&file))
            .or_else(|| compare(&String::from_utf8_lossy(content)))
    }
}

fn compare(
    file: &str,
    lines: &Range<usize>,
    text: &str,
    cut: bool,
    mark: Option<&str>,
) -> Option<Range<usize>> {
    fn pieces(text: &str) -> impl Iterator<Item = &str> {
        text.split('\n').map(|line| line.trim_start_matches(BOM).trim_end_matches('\r'))
    }
    let mut file = pieces(file).skip(lines.start).peekable();
    let mut shown = pieces(text).take(lines.len()).peekable();
    let mut end = lines.start;
    while let Some(line) = shown.next() {
        let is_last = shown.peek().is_none();
        match file.next() {
            Some(real) if real == line || is_shortened(real, line, mark) => end += 1,
            // No read shows more of a line than one that starts with it.
            Some(real) if is_last && cut && real.starts_with(line.trim_end_matches('\u{fffd}')) => {
                return Some(lines.start..end.max(lines.start + 1));
            }
            _ if is_last && line.is_empty() && lines.end != usize::MAX => {
                return Some(lines.start..end);
            }
            _ => return None,
        }
    }
    match file.peek() {
        None => Some(lines.start..usize::MAX),
        Some(_) => (cut || lines.end != usize::MAX).then_some(lines.start..end),
    }
}

fn is_shortened(real: &str, shown: &str, mark: Option<&str>) -> bool {
    /// Where clients that leave no mark cut a line, in UTF-16 units.
    const USUAL_CUT: usize = 2000;
    let start = mark.and_then(|mark| shown.strip_suffix(mark));
    let start = start.or((shown.encode_utf16().count() == USUAL_CUT).then_some(shown));
    // The cut may fall inside a surrogate pair.
    start.is_some_and(|start| real.starts_with(start.trim_end_matches('\u{fffd}')))
}
