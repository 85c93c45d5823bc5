//! Exact edits, and whether their own lines are as they were read.

use std::iter::successors;
use std::ops::{Range, RangeInclusive};

use foldhash::{HashMap, HashMapExt};
use memchr::{memchr, memchr_iter, memmem, memrchr};
use serde::{Deserialize, Serialize};

use super::place::Places;
use super::{ALL, Difference, Line, View, same_lines};
use crate::Result;
use crate::util::split_lines;

/// The content after an edit, and the same edit in terms of lines.
pub(crate) struct Edited {
    pub content: Vec<u8>,
    pub splices: Splices,
}

/// An edit that can be applied to any reader's view.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Splices {
    /// The file that the edit was made on.
    pub base: View,
    splices: Vec<Splice>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Splice {
    lines: Range<usize>,
    new: View,
}

/// Why an edit may not land.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Blocked {
    Changed,
    Unseen(Vec<RangeInclusive<usize>>),
}

/// The one place of `old` in `content`, or the lines (from 1) of up to ten places.
pub(crate) fn find_once(content: &[u8], old: &[u8]) -> Result<Range<usize>, Vec<usize>> {
    let finder = memmem::Finder::new(old);
    // Places that overlap are ambiguous too.
    let next = |last: &usize| Some(last + 1 + finder.find(content.get(last + 1..)?)?);
    match successors(finder.find(content), next).take(10).collect::<Vec<_>>()[..] {
        [start] => Ok(start..start + old.len()),
        ref places => Err(places.iter().map(|start| count_lines(&content[..*start]) + 1).collect()),
    }
}

fn count_lines(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count()
}

impl Edited {
    /// Applies replacements that are in order and do not overlap. `None` past the limits.
    pub fn new(
        content: &[u8],
        replacements: &[(Range<usize>, impl AsRef<[u8]>)],
    ) -> Option<Edited> {
        let base = View::of(content, ALL)?;
        let mut edited = Vec::with_capacity(content.len());
        let mut splices = Vec::new();
        let (mut copied, mut line) = (0, 0);
        let mut replacements = replacements.iter().peekable();
        while let Some((first, _)) = replacements.peek() {
            let start =
                memrchr(b'\n', &content[copied..first.start]).map_or(copied, |lf| copied + lf + 1);
            line += count_lines(&content[copied..start]);
            edited.extend(&content[copied..start]);
            let new_start = edited.len();
            copied = start;
            // A splice runs on until the old and the new text both end a line, since
            // an edit that removes a line end changes the next line too.
            let mut end = None;
            while let Some((place, new)) =
                replacements.next_if(|(place, _)| end.is_none_or(|end| place.start < end))
            {
                edited.extend(&content[copied..place.start]);
                edited.extend(new.as_ref());
                copied = place.end;
                let ends_line = |text: &[u8]| text.is_empty() || text.ends_with(b"\n");
                let rest_of_line = || {
                    memchr(b'\n', &content[copied..]).map_or(content.len(), |lf| copied + lf + 1)
                };
                let aligned = ends_line(&content[start..copied]) && ends_line(&edited[new_start..]);
                end = Some(if aligned {
                    copied
                } else {
                    end.filter(|end| *end > copied).unwrap_or_else(rest_of_line)
                });
            }
            let end = end?;
            edited.extend(&content[copied..end]);
            copied = end;
            let old_lines = split_lines(&content[start..end]).count();
            splices.push(Splice {
                lines: line..line + old_lines,
                new: View::of(&edited[new_start..], ALL)?,
            });
            line += old_lines;
        }
        edited.extend(&content[copied..]);
        Some(Edited { content: edited, splices: Splices { base, splices } })
    }
}

impl Splices {
    /// The edit that turns `base` into `text`. `None` past the limits.
    pub fn between(base: &View, text: &[u8], seen: bool) -> Option<Splices> {
        let now = View::of(text, if seen { ALL } else { 0..0 })?;
        let splice = |Difference { old, new }| Splice {
            lines: old,
            new: View::new(now.lines[new].to_vec()),
        };
        let splices = base.differences(&now).into_iter().map(splice).collect();
        Some(Splices { base: base.clone(), splices })
    }
}

impl View {
    /// This view with the reader's own edit in it, if the edit's lines are as the view has them.
    ///
    /// `content` is the text that the edit is to be made on, unless it has been made already.
    pub fn apply(
        &self,
        edit: &Splices,
        content: Option<&[u8]>,
        must_have_seen: bool,
    ) -> Result<View, Blocked> {
        let differences = self.differences(&edit.base);
        let changed = content.filter(|_| !differences.is_empty());
        let surroundings = changed.and_then(|content| Places::new(self, &edit.base, content));
        let (mut twins, mut indexes) = (HashMap::new(), None);
        let (mut located, mut unseen) = (Vec::new(), Vec::<RangeInclusive<usize>>::new());
        for splice in &edit.splices {
            let own = edit.base.lines.get(splice.lines.clone()).ok_or(Blocked::Changed)?;
            let mut start = aligned(&differences, &splice.lines);
            if !differences.is_empty() && !own.is_empty() {
                let (believed, present, first) = twins.get(own).copied().unwrap_or_else(|| {
                    let [believed, present] = &*indexes.get_or_insert_with(|| {
                        [&self.lines, &edit.base.lines].map(|lines| Index::of(lines, edit))
                    });
                    let count = |index: &Index<'_>| index.occurrences(own).count();
                    (count(believed), count(present), believed.occurrences(own).next())
                });
                // Counting again for each of many twins would take quadratic time.
                if present > 1 {
                    twins.insert(own, (believed, present, first));
                }
                // With a twin of these lines gone, the edit may have been meant for the twin.
                if believed > present {
                    return Err(Blocked::Changed);
                }
                // Lines that were moved show as a removal and an insertion.
                start = start.or(first.filter(|_| present == 1));
            }
            let start = start.ok_or(Blocked::Changed)?;
            if surroundings.as_ref().is_some_and(|places| !places.are_same(start, &splice.lines)) {
                return Err(Blocked::Changed);
            }
            let believed = start..start + own.len();
            if must_have_seen && !self.lines[believed.clone()].iter().all(|line| line.is_seen()) {
                let adjoining = unseen.pop_if(|last| *last.end() == splice.lines.start);
                let first = adjoining.map_or(splice.lines.start + 1, |last| *last.start());
                unseen.push(first..=splice.lines.end);
            }
            located.push((believed, &splice.new));
        }
        if !unseen.is_empty() {
            return Err(Blocked::Unseen(unseen));
        }
        located.sort_by_key(|(believed, _)| (believed.start, believed.end));
        let mut lines = Vec::with_capacity(self.lines.len());
        let mut copied = 0;
        for (believed, new) in located {
            lines.extend(self.lines.get(copied..believed.start).ok_or(Blocked::Changed)?);
            lines.extend(&new.lines);
            copied = believed.end;
        }
        lines.extend(&self.lines[copied..]);
        Ok(View::new(lines))
    }
}

/// Where `lines` of the file start in the view, if no difference falls among them.
fn aligned(differences: &[Difference], lines: &Range<usize>) -> Option<usize> {
    let before = differences.partition_point(|difference| difference.new.end <= lines.start);
    if differences.get(before).is_some_and(|next| next.new.start < lines.end) {
        return None;
    }
    Some(
        differences[..before]
            .last()
            .map_or(lines.start, |last| last.old.end + lines.start - last.new.end),
    )
}

/// Where in a text each line is that starts a splice of one edit.
struct Index<'a> {
    lines: &'a [Line],
    /// The first line with each such hash, and for each of those lines the next one.
    firsts: HashMap<u64, Option<u32>>,
    nexts: Vec<Option<u32>>,
}

impl<'a> Index<'a> {
    fn of(lines: &'a [Line], edit: &Splices) -> Index<'a> {
        let mut firsts = HashMap::with_capacity(edit.splices.len());
        let starts = edit.splices.iter().filter_map(|it| edit.base.lines.get(it.lines.start));
        firsts.extend(starts.map(|line| (line.hash(), None)));
        let mut nexts = vec![None; lines.len()];
        for (at, line) in lines.iter().enumerate().rev() {
            nexts[at] = firsts.get_mut(&line.hash()).and_then(|first| first.replace(at as u32));
        }
        Index { lines, firsts, nexts }
    }

    fn occurrences(&self, run: &[Line]) -> impl Iterator<Item = usize> {
        let starts = successors(self.firsts[&run[0].hash()], |at| self.nexts[*at as usize]);
        let is_at =
            |at: &usize| self.lines.get(*at..at + run.len()).is_some_and(|it| same_lines(it, run));
        starts.map(|at| at as usize).filter(is_at)
    }
}
