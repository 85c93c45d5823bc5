//! `stale` and `derive`.

use std::cell::LazyCell;
use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::support::scorecard::{Scorecard, Target};
use crate::support::timing::medians;
use crate::support::{self, Result};
use crate::{INSTALLED, Project};

const TENFOLD: Target = Target::AtMost(12.0);

pub fn rows(card: &mut Scorecard) -> Result {
    let large = LazyCell::new(|| Graph::new(50_000, build_like));
    let large = || large.as_ref().map_err(ToString::to_string);
    card.time("`stale`, 50,000 outputs", "`ninja -n`", Target::Faster(2.0), || {
        let graph = large()?;
        graph.teach_ninja()?;
        let ninja = || match graph.project.run_program("ninja", &["-n"], "")? {
            said if said.contains("no work to do") => Ok(()),
            said => Err(format!("ninja: {said:.200}").into()),
        };
        medians(21, || graph.stale(), ninja)
    })?;
    card.time(
        "`stale OUTPUT`, ten ancestors, 50,000 outputs",
        "500 outputs",
        Target::AtMost(1.2),
        || {
            let (large, small) = (large()?, Graph::new(500, build_like)?);
            let ask = |graph: &Graph| graph.project.run(&["stale", &output(304)], "");
            medians(201, || ask(large), || ask(&small))
        },
    )?;
    for (shape, outputs, inputs) in
        [("a chain 100,000 deep", 100_000, chain as Shape), ("a million edges", 20_000, dense)]
    {
        let pair = LazyCell::new(|| -> Result<_> {
            Ok([Graph::new(outputs, inputs)?, Graph::new(outputs / 10, inputs)?])
        });
        for (command, work, rounds) in
            [("derive --stdin", Graph::derive as Work, 3), ("stale", Graph::stale, 21)]
        {
            card.time(&format!("`{command}`, {shape}"), "a tenth", TENFOLD, || {
                let [all, tenth] = pair.as_ref().map_err(ToString::to_string)?;
                medians(rounds, || work(all), || work(tenth))
            })?;
        }
        card.compare(
            &format!("Memory of `stale`, {shape}"),
            "a tenth",
            TENFOLD,
            support::table::bytes,
            || {
                let [all, tenth] = pair.as_ref().map_err(ToString::to_string)?;
                Ok([all.peak_memory()?, tenth.peak_memory()?])
            },
        )?;
    }
    Ok(())
}

type Work = fn(&Graph) -> Result<String>;
/// The inputs of the output with this number.
type Shape = fn(usize) -> Vec<String>;

fn output(number: usize) -> String {
    format!("out/{}/{number}.o", number / 100)
}

fn source(number: usize) -> String {
    format!("src/{}/{number}.c", number / 100)
}

/// Each output has a source of its own and one of a hundred headers, in chains of five.
fn build_like(number: usize) -> Vec<String> {
    let earlier = (!number.is_multiple_of(5)).then(|| output(number - 1));
    [source(number), format!("include/{}.h", number / 5 % 100)].into_iter().chain(earlier).collect()
}

fn chain(number: usize) -> Vec<String> {
    vec![number.checked_sub(1).map_or_else(|| source(0), output)]
}

fn dense(number: usize) -> Vec<String> {
    (0..50).map(|step| source(number + step * 7)).collect()
}

struct Graph {
    project: Project,
    outputs: usize,
    inputs: Shape,
    lines: String,
    _folder: TempDir,
}

impl Graph {
    fn new(outputs: usize, inputs: Shape) -> Result<Graph> {
        let folder = support::scratch()?;
        let mut lines = String::new();
        for number in 0..outputs {
            // Inputs first, so that by ninja's rule too every output is up to date.
            for path in inputs(number)
                .iter()
                .chain([&output(number)])
                .map(|name| folder.path().join(name))
                .filter(|path| !path.exists())
            {
                fs::create_dir_all(path.parent().unwrap_or(&path))?;
                fs::write(&path, number.to_string())?;
            }
            lines += &format!("{}\n", json!({ "output": output(number), "from": inputs(number) }));
        }
        support::flush(folder.path())?;
        support::settle();
        let graph =
            Graph { project: Project::at(folder.path())?, outputs, inputs, lines, _folder: folder };
        graph.derive()?;
        Ok(graph)
    }

    /// Ninja rebuilds what its log does not know, so it builds once, with a command that does nothing.
    fn teach_ninja(&self) -> Result {
        let builds: String = (0..self.outputs)
            .map(|number| {
                format!("build {}: keep {}\n", output(number), (self.inputs)(number).join(" "))
            })
            .collect();
        fs::write(
            self.project.0.join("build.ninja"),
            format!("rule keep\n  command = :\n{builds}"),
        )?;
        self.project.run_program("ninja", &["--quiet"], "").map(drop)
    }

    fn derive(&self) -> Result<String> {
        self.project.run(&["derive", "--stdin"], &self.lines)
    }

    fn stale(&self) -> Result<String> {
        self.project.run(&["stale"], "")
    }

    /// By GNU time.
    fn peak_memory(&self) -> Result<f64> {
        let arguments = ["-f", "%M", "-o", "peak", INSTALLED, "stale"];
        self.project.run_program("time", &arguments, "")?;
        Ok(fs::read_to_string(self.project.0.join("peak"))?.trim().parse::<f64>()? * 1024.0)
    }
}
