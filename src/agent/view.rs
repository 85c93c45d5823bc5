//! Recording a shell's view of a file, as far as the command's output bears it out.

use std::ops::Range;

use super::Agent;
use super::read::Sight;
use super::shell::Viewing;
use super::text::{self, BOM};
use crate::lines::ALL;
use crate::{Result, Trust};

/// What the model got of a command's output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// All of it, perhaps without the white space at its ends.
    Whole(String),
    /// Only its two ends, each of which may stop inside a line.
    Cut {
        /// How it starts.
        head: String,
        /// How it ends.
        tail: String,
    },
    /// None of it, as the command is still running.
    Pending,
    /// The framework does not say. The model is taken to have got all of it.
    #[default]
    Unknown,
}

impl Agent {
    /// `is_alone` if the command prints nothing but this view.
    pub(super) fn viewed(&self, view: &Viewing, output: &Output, is_alone: bool) -> Result<()> {
        let Some(sight) = self.sight_of(&view.path)?.filter(|_| *output != Output::Pending) else {
            return Ok(());
        };
        let is_complaint = |line: &str| line.starts_with(&format!("{}: ", view.program));
        if let Output::Whole(text) = output {
            let name = view.path.file_name().unwrap_or_default().to_string_lossy();
            let says_missing = |line: &str| {
                is_complaint(line) && line.contains(&*name) && line.contains("No such file")
            };
            if (is_alone && text.lines().count() == 1 || !sight.exists())
                && text.lines().any(says_missing)
            {
                return self.saw_absence(&sight);
            }
        }
        if !sight.exists() {
            return Ok(());
        }
        let Some(content) = sight.showable().filter(|content| text::wide(content).is_none()) else {
            return self.saw(&sight, ALL);
        };
        let content = String::from_utf8_lossy(content);
        let lines: Vec<_> = content.split_inclusive('\n').collect();
        let Some(selected) = view.select(&lines) else { return Ok(()) };
        let print = |at: &usize| match view.is_numbered {
            true => self.as_printed(&format!("{:6}\t{}", at + 1, lines[*at])),
            false => self.as_printed(lines[*at]),
        };
        let expected: Vec<_> = selected.iter().map(print).collect();
        let whole = expected.join("\n");
        let is_in = |text: &str| self.all_as_printed(text).contains(whole.trim());
        let seen = match output {
            Output::Whole(text) if is_alone && self.all_as_printed(text).trim() != whole.trim() => {
                // More than the file has is a shell's own chatter, unless the file has just lost it.
                let is_settled =
                    sight.now.token().is_some_and(|token| Trust::Settled.relies_on(token));
                if !(is_in(text) && (is_settled || self.has_held_still(&sight)?)) {
                    return match (&runs(&selected, lines.len())[..], is_complaint(text)) {
                        ([lines], false) => self.saw_other(&sight, lines.clone(), text),
                        _ => Ok(()),
                    };
                }
                selected
            }
            Output::Whole(text) if !is_in(text) => return Ok(()),
            Output::Cut { head, tail } if !is_in(head) && !is_in(tail) => {
                let (first, last) = self.ends_shown(&expected, head, tail);
                [&selected[..first], &selected[selected.len() - last..]].concat()
            }
            _ => selected,
        };
        let runs = runs(&seen, lines.len());
        self.saw_runs(sight, runs)
    }

    fn saw_runs(&self, mut sight: Sight, runs: Vec<Range<usize>>) -> Result<()> {
        for (index, run) in runs.into_iter().enumerate() {
            if index > 0 {
                sight = self.sight(sight.subject, sight.now)?;
            }
            self.saw(&sight, run)?;
        }
        Ok(())
    }

    /// How many of the first and of the last `expected` lines are in a cut output.
    fn ends_shown(&self, expected: &[String], head: &str, tail: &str) -> (usize, usize) {
        let (head, tail) = (self.all_as_printed(head), self.all_as_printed(tail));
        let agree = |(expected, shown): &(&String, &str)| expected.as_str() == *shown;
        let blank = expected.iter().take_while(|line| line.is_empty()).count();
        let first = expected[blank..]
            .iter()
            .zip(head.trim_start_matches('\n').lines())
            .take_while(agree)
            .count();
        let last = expected.iter().rev().zip(tail.lines().rev()).take_while(agree).count();
        let start = head.trim().trim_end_matches('\u{fffd}');
        match expected {
            // No view shows more of a line than one of that line alone.
            [line] if !start.is_empty() && line.trim_start().starts_with(start) => (1, 0),
            _ => (if first > 0 { blank + first } else { 0 }, last),
        }
    }

    fn all_as_printed(&self, text: &str) -> String {
        text.split('\n').map(|line| self.as_printed(line)).collect::<Vec<_>>().join("\n")
    }

    /// A line without whatever may be lost on its way to the model.
    fn as_printed(&self, line: &str) -> String {
        let line = line.trim_start_matches(BOM).trim_end_matches(['\r', '\n']);
        if !self.client.has_terminal {
            return line.to_owned();
        }
        let (mut printed, mut characters, mut column) = (String::new(), line.chars(), 0);
        while let Some(character) = characters.next() {
            let (character, count) = match character {
                '\t' => (' ', 8 - column % 8),
                '\x1b' => (characters.find(char::is_ascii_alphabetic).unwrap_or(' '), 0),
                other => (other, 1),
            };
            printed.extend(std::iter::repeat_n(character, count));
            column += count;
        }
        printed.trim_end().to_owned()
    }
}

/// Sorted line numbers as ranges. One that reaches the last of `count` lines is open.
fn runs(lines: &[usize], count: usize) -> Vec<Range<usize>> {
    if count == 0 {
        return vec![ALL];
    }
    let range = |run: &[usize]| match run[run.len() - 1] + 1 {
        end if end == count => run[0]..usize::MAX,
        end => run[0]..end,
    };
    lines.chunk_by(|a, b| a + 1 == *b).map(range).collect()
}
