//! A guarded write of 6 kB beside one that checks nothing.

use std::fs;
use std::path::Path;

use drift_witness::ReadSet;
use fastrand::Rng;

use crate::plain;
use crate::support::scorecard::{Scorecard, Target};
use crate::support::timing::medians;
use crate::support::{self, Result, Scratch, text};

/// One write. It changes the first line, and is given whole and as an edit.
struct Step<'a> {
    content: &'a str,
    old: &'a str,
    new: &'a str,
}

type Writer = Box<dyn FnMut(Step<'_>) -> Result>;

pub fn rows(card: &mut Scorecard, scratch: &Scratch) -> Result {
    for (verb, is_edit) in [("write", false), ("edit", true)] {
        let mut row = |through: &str, writer: &dyn Fn(&Path, &Path) -> Result<Writer>| {
            let work = format!("Guarded {verb}, 6 kB, {through}");
            card.time(&work, "write, fsync, rename, fsync", Target::AtMost(1.5), || {
                measure(&scratch.folder()?, writer)
            })
        };
        row("from a `Witness`", &|_, target| witness(target, is_edit))?;
        row("through a `ReadSet`", &|root, target| set(root, target, 1, is_edit))?;
        row("through a `ReadSet` of 10,000 files", &|root, target| {
            set(root, target, 10_000, is_edit)
        })?;
    }
    Ok(())
}

fn measure(root: &Path, writer: &dyn Fn(&Path, &Path) -> Result<Writer>) -> Result<[f64; 2]> {
    let (ours, peers) = (root.join("ours.rs"), root.join("peers.rs"));
    let (lines, body) = (["// tick\n", "// tock\n"], text::source(&mut Rng::with_seed(1), 6000));
    let versions = lines.map(|line| [line, &body].concat());
    plain::write_synced(&ours, versions[0].as_bytes())?;
    let mut write = writer(root, &ours)?;
    let mut now = 0;
    let guarded = || {
        now = 1 - now;
        write(Step { content: &versions[now], old: lines[1 - now], new: lines[now] })
    };
    medians(501, guarded, || plain::replace(&peers, versions[0].as_bytes(), || Ok(true)))
}

/// Only an edit needs the line hashes that a read of text keeps, here and in [`set`].
fn witness(target: &Path, is_edit: bool) -> Result<Writer> {
    let mut witness = match is_edit {
        true => drift_witness::read_to_string(target)?.1,
        false => drift_witness::read(target)?.1,
    };
    Ok(Box::new(move |Step { content, old, new }| {
        witness = if is_edit { witness.edit(old, new)? } else { witness.write(content)? }.witness;
        Ok(())
    }))
}

fn set(root: &Path, target: &Path, files: usize, is_edit: bool) -> Result<Writer> {
    let (reads, others) = (ReadSet::new(root)?, root.join("others"));
    fs::create_dir(&others)?;
    for index in 1..files {
        let other = others.join(format!("{index}.rs"));
        fs::write(&other, index.to_string())?;
        reads.track(other)?;
    }
    support::flush(root)?;
    if is_edit {
        reads.read_to_string(target).map(drop)?
    } else {
        reads.track(target)?
    }
    let target = target.to_owned();
    Ok(Box::new(move |Step { content, old, new }| {
        if is_edit {
            reads.edit(&target, old, new)?
        } else {
            reads.write(&target, content)?
        };
        Ok(())
    }))
}
