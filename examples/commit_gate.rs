//! A commit that goes ahead after a harmless touch, and stops after a real change.

use std::error::Error;
use std::fs::{self, File};
use std::time::SystemTime;

use drift_witness::ReadSet;

fn main() -> Result<(), Box<dyn Error>> {
    let project = tempfile::tempdir()?;
    let path = |name| project.path().join(name);
    fs::write(path("plan.toml"), "service = \"api\"\nreplicas = 2\n")?;
    fs::write(path("limits.toml"), "region = \"eu\"\nmax_replicas = 8\n")?;

    let reads = ReadSet::new(project.path())?;
    reads.read_to_string("plan.toml")?;
    reads.read_to_string("limits.toml")?;
    reads.read_optional("FREEZE")?;
    println!("Read plan.toml and limits.toml, and saw that there is no FREEZE.\n");

    println!("A sync client touches plan.toml.");
    File::options().write(true).open(path("plan.toml"))?.set_modified(SystemTime::now())?;
    commit(&reads);

    println!("Someone lowers the limit, and the file keeps its size.");
    fs::write(path("limits.toml"), "region = \"eu\"\nmax_replicas = 1\n")?;
    commit(&reads);
    Ok(())
}

fn commit(reads: &ReadSet) {
    match reads.verify().require_fresh() {
        Ok(()) => println!("The commit goes ahead.\n"),
        Err(why) => println!("The commit stops: {why}"),
    }
}
