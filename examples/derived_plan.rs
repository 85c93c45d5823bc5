//! A plan that nobody touched, and that is wrong all the same.

use std::error::Error;
use std::fs;
use std::path::Path;

use drift_witness::{Manifest, ReadSet, Result};

fn main() -> Result<(), Box<dyn Error>> {
    let project = tempfile::tempdir()?;
    let (root, manifest) = (project.path(), Manifest::new(project.path())?);
    let summarise = || make(&manifest, root, "summary.md", "spec.md", first_line);
    fs::write(root.join("spec.md"), "Two replicas.\nThey run in the EU.\n")?;
    summarise()?;
    make(&manifest, root, "plan.md", "summary.md", |summary| format!("Deploy: {summary}"))?;

    let deployer = ReadSet::new(root)?;
    deployer.read("plan.md")?;
    let deploy = || match manifest.verify(&deployer).require_fresh() {
        Ok(()) => println!("The deploy goes ahead.\n"),
        Err(why) => println!("The deploy stops: {why}\n"),
    };
    println!("The deployer has read plan.md, and nothing else.");
    deploy();

    println!("Someone rewords spec.md.");
    fs::write(root.join("spec.md"), "Two replicas.\nBoth run in the EU.\n")?;
    deploy();

    println!("The summary is made again and comes out the same, so the plan stands.");
    summarise()?;
    deploy();
    Ok(())
}

fn first_line(text: &str) -> String {
    text.split_inclusive('\n').take(1).collect()
}

fn make(
    manifest: &Manifest,
    root: &Path,
    output: &str,
    input: &str,
    work: fn(&str) -> String,
) -> Result<()> {
    let reads = ReadSet::new(root)?;
    let content = work(&reads.read_to_string(input)?);
    reads.update(output, |_| Ok(content.clone().into()))?;
    manifest.derive(output, &reads)
}
