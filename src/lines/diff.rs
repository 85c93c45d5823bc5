//! Where two versions of a text differ, at a bounded cost.
//!
//! Past the budget a stretch counts as changed throughout. That can refuse an edit, but never allows one.

use std::ops::Range;

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, InternedInput};

use super::Line;

/// An exact diff of `n` lines, old and new together, can take `n * n` steps. One diff may take this many.
const BUDGET: u64 = 20_000 * 20_000;

/// Lines `old` of a view stand where lines `new` of the file are.
pub(crate) struct Difference {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Difference {
    fn cost(&self) -> u64 {
        ((self.old.len() + self.new.len()) as u64).pow(2)
    }
}

pub(super) fn differences(old: &[Line], new: &[Line]) -> Vec<Difference> {
    let whole = Difference { old: 0..old.len(), new: 0..new.len() };
    let Some(changed) = trim(old, new, whole) else { return Vec::new() };
    let stretches =
        if changed.cost() <= BUDGET { vec![changed] } else { between_anchors(old, new, changed) };
    let (mut budget, mut found) = (BUDGET, Vec::new());
    for stretch in stretches {
        let is_plain = stretch.old.is_empty() || stretch.new.is_empty() || stretch.cost() <= 4;
        match budget.checked_sub(stretch.cost()).filter(|_| !is_plain) {
            Some(left) => {
                budget = left;
                found.extend(exactly(old, new, &stretch));
            }
            None => found.push(stretch),
        }
    }
    found
}

/// The stretch without the lines that are the same at its ends. `None` if that is all of them.
fn trim(
    old: &[Line],
    new: &[Line],
    Difference { old: a, new: b }: Difference,
) -> Option<Difference> {
    let is_same = |(old, new): &(&Line, &Line)| old.hash() == new.hash();
    let (was, now) = (&old[a.clone()], &new[b.clone()]);
    let head = was.iter().zip(now).take_while(is_same).count();
    let tail = was[head..].iter().rev().zip(now[head..].iter().rev()).take_while(is_same).count();
    let rest = Difference { old: a.start + head..a.end - tail, new: b.start + head..b.end - tail };
    (rest.cost() > 0).then_some(rest)
}

fn exactly(old: &[Line], new: &[Line], stretch: &Difference) -> Vec<Difference> {
    let mut input = InternedInput::default();
    input.update_before(old[stretch.old.clone()].iter().map(|line| line.hash()));
    input.update_after(new[stretch.new.clone()].iter().map(|line| line.hash()));
    let shift = |by: usize, range: Range<u32>| by + range.start as usize..by + range.end as usize;
    let place = |hunk: imara_diff::Hunk| Difference {
        old: shift(stretch.old.start, hunk.before),
        new: shift(stretch.new.start, hunk.after),
    };
    Diff::compute(Algorithm::Myers, &input).hunks().map(place).collect()
}

/// Cuts a stretch at lines that occur once in each version, and in the same order, as a patience diff does.
fn between_anchors(old: &[Line], new: &[Line], stretch: Difference) -> Vec<Difference> {
    const MAX_ANCHORS: usize = 1 << 15;
    // A longer stretch has only some hashes looked at, so that the tables stay in the cache.
    let share = (stretch.old.len().max(stretch.new.len()) / MAX_ANCHORS + 1) as u64;
    let is_candidate = |line: &&Line| line.hash() <= u64::MAX / share;
    let places = |lines: &[Line], range: &Range<usize>| {
        let mut places = HashMap::default();
        for at in range.clone().filter(|at| is_candidate(&&lines[*at])) {
            places.entry(lines[at].hash()).and_modify(|place| *place = None).or_insert(Some(at));
        }
        places
    };
    let (in_old, in_new) = (places(old, &stretch.old), places(new, &stretch.new));
    let pair =
        |line: &Line| in_new.get(&line.hash())?.and_then(|new| Some((in_old[&line.hash()]?, new)));
    let pairs: Vec<_> =
        old[stretch.old.clone()].iter().filter(is_candidate).filter_map(pair).collect();
    let mut start = (stretch.old.start, stretch.new.start);
    let up_to = |(old_at, new_at): (usize, usize)| {
        let gap = Difference { old: start.0..old_at, new: start.1..new_at };
        start = (old_at + 1, new_at + 1);
        trim(old, new, gap)
    };
    longest_in_order(&pairs)
        .into_iter()
        .chain([(stretch.old.end, stretch.new.end)])
        .filter_map(up_to)
        .collect()
}

/// The most pairs whose second halves rise.
fn longest_in_order(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends a run of it lowest; and for each pair, the one before it.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (index, pair) in pairs.iter().enumerate() {
        let len = ends.partition_point(|end| pairs[*end].1 < pair.1);
        previous.push(len.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(len) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let run = std::iter::successors(ends.last().copied(), |index| previous[*index]);
    let mut run: Vec<_> = run.map(|index| pairs[index]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(numbers: impl IntoIterator<Item = u64>) -> Vec<Line> {
        numbers.into_iter().map(|number| Line::of(&number.to_le_bytes(), false)).collect()
    }

    #[test]
    fn past_the_budget_the_differences_still_turn_one_version_into_the_other() {
        let mut random = fastrand::Rng::with_seed(3);
        for kinds in [2, 20_000, 1 << 40] {
            let old = lines((0..30_000).map(|_| random.u64(..kinds)));
            let mut new = old.clone();
            for _ in 0..40 {
                let at = random.usize(..new.len() - 50);
                let moved: Vec<_> =
                    new.splice(at..at + random.usize(..50), lines([random.u64(..kinds)])).collect();
                let to = random.usize(..new.len());
                new.splice(to..to, moved);
            }
            let mut rebuilt = old.clone();
            for difference in differences(&old, &new).into_iter().rev() {
                rebuilt.splice(difference.old, new[difference.new].iter().copied());
            }
            assert!(rebuilt == new, "with {kinds} kinds of line");
        }
    }

    #[test]
    fn changes_far_apart_in_a_long_text_are_told_apart() {
        let old = lines(0..100_000);
        let new =
            lines((0..100_000).map(|number| if number % 40_000 == 5 { 1 << 40 } else { number }));
        let found: Vec<_> = differences(&old, &new).into_iter().map(|it| it.new).collect();
        assert_eq!(found, [5..6, 40_005..40_006, 80_005..80_006]);
    }
}
