//! A file's change as a unified diff.

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use super::{Content, FileChange};

/// How many unchanged lines stand on each side of a change.
const CONTEXT: usize = 3;

pub(super) fn of(change: &FileChange) -> String {
    let FileChange { subject, moved_from, before, after, .. } = change;
    let (from, to) = (moved_from.as_ref().unwrap_or(subject).as_str(), subject.as_str());
    let is_edited = before.as_ref().map(|it| it.digest) != after.as_ref().map(|it| it.digest);
    if !is_edited && moved_from.is_none() {
        return String::new();
    }
    let mut diff = format!("diff --git {} {}\n", quoted("a/", from), quoted("b/", to));
    match (before, after, moved_from) {
        (None, ..) => diff += "new file mode 100644\n",
        (_, None, _) => diff += "deleted file mode 100644\n",
        (.., Some(_)) => {
            diff += &format!("rename from {}\nrename to {}\n", quoted("", from), quoted("", to));
        }
        _ => {}
    }
    let label = |content: &Option<Content>, prefix, name| match content {
        Some(_) => quoted(prefix, name),
        None => "/dev/null".into(),
    };
    let (from, to) = (label(before, "a/", from), label(after, "b/", to));
    match (text(before), text(after)) {
        (Some(old), Some(new)) if old != new => {
            diff += &format!("--- {from}\n+++ {to}\n{}", hunks(old, new))
        }
        (None, _) | (_, None) if is_edited => {
            diff += &format!("Binary files {from} and {to} differ\n")
        }
        _ => {}
    }
    diff
}

fn text(content: &Option<Content>) -> Option<&str> {
    let Some(content) = content else { return Some("") };
    str::from_utf8(content.bytes.as_deref()?).ok().filter(|text| !text.contains('\0'))
}

/// As git quotes a name that would otherwise break its line.
fn quoted(prefix: &str, name: &str) -> String {
    let is_special = |character: char| character.is_ascii_control() || "\"\\".contains(character);
    if !name.contains(is_special) {
        return [prefix, name].concat();
    }
    let escape = |character: char| match is_special(character) {
        true => format!("\\{:03o}", character as u8),
        false => character.into(),
    };
    format!("\"{prefix}{}\"", String::from_iter(name.chars().map(escape)))
}

fn hunks(old: &str, new: &str) -> String {
    let input = InternedInput::new(old, new);
    let mut found = Diff::compute(Algorithm::Histogram, &input);
    found.postprocess_lines(&input);
    let changes: Vec<_> = found.hunks().collect();
    let (old, new): (Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let mut diff = String::new();
    let share_context =
        |a: &Hunk, b: &Hunk| (b.before.start - a.before.end) as usize <= 2 * CONTEXT;
    for group in changes.chunk_by(share_context) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let above = CONTEXT.min(first.before.start as usize);
        let below = CONTEXT.min(old.len() - last.before.end as usize);
        let span = |start: u32, end: u32| {
            let len = (end - start) as usize + above + below;
            format!("{},{len}", start as usize - above + usize::from(len > 0))
        };
        let spans =
            (span(first.before.start, last.before.end), span(first.after.start, last.after.end));
        diff += &format!("@@ -{} +{} @@\n", spans.0, spans.1);
        let mut shown = first.before.start as usize - above;
        for Hunk { before, after } in group {
            push_lines(&mut diff, " ", &old[shown..before.start as usize]);
            push_lines(&mut diff, "-", &old[before.start as usize..before.end as usize]);
            push_lines(&mut diff, "+", &new[after.start as usize..after.end as usize]);
            shown = before.end as usize;
        }
        push_lines(&mut diff, " ", &old[shown..shown + below]);
    }
    diff
}

fn push_lines(diff: &mut String, sign: &str, lines: &[&str]) {
    for line in lines {
        let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        diff.extend([sign, line, end]);
    }
}
