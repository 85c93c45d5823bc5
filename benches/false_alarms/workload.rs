//! What happens to which files between a read and a check.

use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::changes;
use crate::support::{Result, text};

/// Files that are ready to be read, and what will happen to them afterwards.
pub struct Scene {
    pub files: Vec<PathBuf>,
    pub happen: Box<dyn FnOnce() -> Result>,
}

/// Makes a scene at a path that is still free.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub name: &'static str,
    pub make: fn(&Path, &mut Rng) -> Result<Scene>,
}

/// How old the files are at the read.
#[derive(Clone, Copy, PartialEq)]
pub enum Age {
    Settled,
    Young,
}

pub struct Workload {
    pub name: &'static str,
    pub about: &'static str,
    pub scenes: Vec<(Recipe, Age)>,
}

/// The workload that shows the usual cost of a check.
pub const UNTOUCHED: &str = "Untouched";

pub fn all(tools: Vec<Recipe>) -> Vec<Workload> {
    const EACH: usize = 20;
    let mixed = |age| {
        let mut recipes = changes::ALL.repeat(EACH);
        recipes.extend([changes::NOTHING; 5 * EACH]);
        Rng::with_seed(1).shuffle(&mut recipes);
        recipes.into_iter().map(|recipe| (recipe, age)).collect()
    };
    let at_both_ages = |tool| [(tool, Age::Settled), (tool, Age::Young)];
    vec![
        Workload {
            name: UNTOUCHED,
            about: "Files over 3 s old at the read, and nothing happens.",
            scenes: vec![(changes::NOTHING, Age::Settled); 10 * EACH],
        },
        Workload {
            name: "Settled",
            about: "Files over 3 s old at the read, and harmless and real changes a second later.",
            scenes: mixed(Age::Settled),
        },
        Workload {
            name: "Young",
            about: "The same changes, with the write, read, change and check in quick succession.",
            scenes: mixed(Age::Young),
        },
        Workload {
            name: "Real tools",
            about: "Small projects, settled and young, that a real tool runs on.",
            scenes: tools.into_iter().flat_map(at_both_ages).collect(),
        },
    ]
}

/// The content of a file, 6 kB on average.
pub fn content(rng: &mut Rng) -> String {
    let size = rng.usize(1000..11_000);
    text::source(rng, size)
}
