//! Matching a pattern one component at a time, so that only folders which can match are listed.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use super::listing::entries;
use crate::error::{At, is_absence};
use crate::subject::{Names, Root, fixed_folder};
use crate::{Error, Result, sys};

enum Step {
    Name(String),
    Wildcard(GlobMatcher),
    /// `**`: any depth, without entering symlinks or `.git`.
    Descend,
}

pub(crate) fn matches(root: &Root, pattern: &str) -> Result<Names> {
    // The folder is a path, which may start with a drive or a share.
    let (folder, rest) = fixed_folder(pattern);
    let (start, steps) = (folder.as_bytes().to_vec(), compile(rest, pattern)?);
    if Path::new(folder).ancestors().any(|folder| root.is_own(&root.locate(folder))) {
        return Ok(Names(Vec::new()));
    }
    let mut found = Vec::new();
    let mut pending = vec![(start, &steps[..])];
    while let Some((name, steps)) = pending.pop() {
        let path = root.locate(&sys::path_from_bytes(&name)).into_owned();
        let child = |part: &[u8]| {
            [&name[..], if name.is_empty() || name.ends_with(b"/") { b"" } else { b"/" }, part]
                .concat()
        };
        let (descends, here) = match steps {
            [Step::Descend, rest @ ..] => (true, rest),
            _ => (false, steps),
        };
        if let [Step::Name(part), rest @ ..] = here {
            let next = path.join(part);
            if !root.is_own(&next) && (!rest.is_empty() || exists(&next)?) {
                pending.push((child(part.as_bytes()), rest));
            }
        }
        if steps.is_empty() {
            found.push(name);
        } else if descends || matches!(here, [Step::Wildcard(_), ..]) {
            for entry in entries(root, &path)?.unwrap_or_default() {
                let part = entry.file_name();
                if let [Step::Wildcard(wildcard), rest @ ..] = here
                    && wildcard.is_match(&part)
                {
                    pending.push((child(part.as_encoded_bytes()), rest));
                }
                if descends && part != ".git" && entry.file_type().at(&path)?.is_dir() {
                    pending.push((child(part.as_encoded_bytes()), steps));
                }
            }
        }
    }
    Ok(Names::new(found))
}

fn exists(path: &Path) -> Result<bool> {
    match path.symlink_metadata() {
        Err(error) if is_absence(&error) => Ok(false),
        found => found.map(|_| true).at(path),
    }
}

fn compile(rest: &str, pattern: &str) -> Result<Vec<Step>> {
    // Each `**` multiplies the walk by the depth of the tree.
    const MAX_DESCENTS: usize = 4;
    let bad = |why: &dyn std::fmt::Display| {
        Error::invalid(format_args!("glob:{pattern} is not a pattern: {why}"))
    };
    let mut parts: Vec<_> = rest.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    parts.dedup_by(|a, b| *a == "**" && *b == "**");
    match parts.last() {
        None => return Err(bad(&"it names no file; end it with a name or `*`")),
        Some(&"**") => parts.push("*"),
        Some(_) => {}
    }
    if parts.iter().filter(|part| **part == "**").count() > MAX_DESCENTS {
        return Err(bad(&format_args!("it has more than {MAX_DESCENTS} `**`")));
    }
    let step = |part: &str| match part {
        "**" => Ok(Step::Descend),
        _ if !part.contains(['*', '?', '[', '{']) => Ok(Step::Name(part.into())),
        // No file name is this long, and the matcher's own size limit is a panic.
        _ if part.len() > 4096 => Err(bad(&"a part of it is over 4096 bytes long")),
        // So is its limit on nesting.
        _ if part.matches('{').count() > 64 => Err(bad(&"a part of it has over 64 `{`")),
        _ => {
            let glob =
                GlobBuilder::new(part).backslash_escape(false).empty_alternates(true).build();
            Ok(Step::Wildcard(glob.map_err(|error| bad(error.kind()))?.compile_matcher()))
        }
    };
    parts.into_iter().map(step).collect()
}
