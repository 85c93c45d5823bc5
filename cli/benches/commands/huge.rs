//! A few huge files.

use std::cell::LazyCell;
use std::fs;

use tempfile::TempDir;

use crate::support::scorecard::{Scorecard, Target};
use crate::support::timing::medians;
use crate::support::{self, Result};
use crate::{INSTALLED, Project};

const NAMES: [&str; 3] = ["a", "b", "c"];

pub fn rows(card: &mut Scorecard) -> Result {
    let files = LazyCell::new(create);
    let mut row = |work: &str, peer: &str, target, ours: &str, theirs: &str| {
        card.time(work, peer, target, || {
            let (project, _) = files.as_ref().map_err(ToString::to_string)?;
            let shell = |script| project.run_program("sh", &["-c", script, INSTALLED], "");
            medians(7, || shell(ours), || shell(theirs))
        })
    };
    row(
        "`track`, three files of 512 MiB",
        "`b3sum`",
        Target::None,
        r#""$0" --scope a track a b c"#,
        "b3sum a b c",
    )?;
    let read = r#""$0" --scope a read a >/dev/null"#;
    row("`read`, 512 MiB", "`b3sum` of standard input", Target::None, read, "b3sum <a")?;
    let durable = "dd bs=1M conv=fsync status=none <a >staged && mv staged b && sync .";
    row(
        "`write`, 512 MiB",
        "`dd`, fsync, rename, fsync",
        Target::AtMost(1.5),
        r#""$0" --scope a write c <a"#,
        durable,
    )?;
    card.limit("Peak memory of `write`, 512 MiB", 64e6, || {
        let (project, _) = files.as_ref().map_err(ToString::to_string)?;
        let script = r#"cat a | env time --format %M "$0" --scope a write c 2>&1"#;
        Ok(project.run_program("sh", &["-c", script, INSTALLED], "")?.trim().parse::<f64>()?
            * 1024.0)
    })
}

fn create() -> Result<(Project, TempDir)> {
    let (folder, mut random) = (support::scratch()?, fastrand::Rng::with_seed(1));
    let mut content = vec![0; 512 << 20];
    for name in NAMES {
        random.fill(&mut content);
        fs::write(folder.path().join(name), &content)?;
    }
    support::flush(folder.path())?;
    support::settle();
    let project = Project::at(folder.path())?;
    project.track("a", &NAMES)?;
    Ok((project, folder))
}
