//! A batch of 50 files of 6 kB beside a guarded write of each.

use std::fs;
use std::path::Path;

use drift_witness::{Batch, ReadSet};
use fastrand::Rng;

use crate::support::scorecard::{Scorecard, Target};
use crate::support::timing::medians;
use crate::support::{self, Result, Scratch, text};

const FILES: usize = 50;

pub fn rows(card: &mut Scorecard, scratch: &Scratch) -> Result {
    for (folders, layout) in [(1, "one folder"), (10, "ten folders")] {
        let work = format!("A batch of {FILES} files of 6 kB, in {layout}");
        card.time(&work, "a guarded write of each", Target::Faster(2.0), || {
            measure(&scratch.folder()?, folders)
        })?;
    }
    Ok(())
}

fn measure(root: &Path, folders: usize) -> Result<[f64; 2]> {
    let (mut ours, mut peers) =
        (Files::new(root, "ours", folders)?, Files::new(root, "peers", folders)?);
    support::flush(root)?;
    let as_one = || {
        let (mut batch, tick) = (Batch::new(), ours.tick());
        for (name, versions) in &ours.files {
            batch.write(name, &versions[tick]);
        }
        Ok(ours.reads.apply(&batch)?)
    };
    let one_by_one = || {
        let tick = peers.tick();
        for (name, versions) in &peers.files {
            peers.reads.write(name, &versions[tick])?;
        }
        Ok(())
    };
    medians(41, as_one, one_by_one)
}

/// Files that a set has read, each with the two contents that it goes back and forth between.
struct Files {
    reads: ReadSet,
    files: Vec<(String, [String; 2])>,
    now: usize,
}

impl Files {
    fn new(root: &Path, side: &str, folders: usize) -> Result<Files> {
        let (reads, mut random, mut files) = (ReadSet::new(root)?, Rng::with_seed(1), Vec::new());
        for index in 0..FILES {
            let (folder, body) =
                (format!("{side}/{}", index % folders), text::source(&mut random, 6000));
            let (name, versions) = (
                format!("{folder}/{index}.rs"),
                ["// tick\n", "// tock\n"].map(|line| [line, &body].concat()),
            );
            fs::create_dir_all(root.join(folder))?;
            fs::write(root.join(&name), &versions[0])?;
            reads.track(&name)?;
            files.push((name, versions));
        }
        Ok(Files { reads, files, now: 0 })
    }

    fn tick(&mut self) -> usize {
        self.now = 1 - self.now;
        self.now
    }
}
