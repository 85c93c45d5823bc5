//! Changed elsewhere in the file: someone writes between a read and an edit of one line.

use std::fs;
use std::path::Path;

use drift_witness::{ErrorKind, Witness};
use fastrand::Rng;

use crate::support::{self, Result, table};
use crate::tally::Tally;
use crate::workload::content;

const TRIALS_EACH: usize = 40;
const OLD: &str = "limit = 10";
const NEW: &str = "limit = 20";
const OWN_LINE: &str = "    let limit = 10;\n";

/// What someone else does, given the index of the edit's own line and of another.
type Meddle = fn(&mut Vec<String>, usize, usize);

const MEDDLING: [Meddle; 10] = [
    |_, _, _| {},
    |lines, _, other| lines[other].insert_str(0, "// "),
    |lines, _, other| lines.insert(other, "// Reviewed.\n".to_owned()),
    |lines, _, other| drop(lines.remove(other)),
    |lines, own, _| lines[own - 1].insert(0, '\t'),
    |lines, own, other| lines.swap(own, other),
    // These change the edit's own line. The first two leave the old text there to be found.
    |lines, own, _| lines[own].insert_str(0, "// "),
    |lines, own, _| lines[own] = OWN_LINE.replace("10", "100"),
    |lines, own, _| lines[own] = OWN_LINE.replace("10", "5"),
    |lines, own, _| drop(lines.remove(own)),
];

/// Reads the file. With no witness, the edit only looks for its old text.
type Read = fn(&Path) -> Result<Option<Witness>>;

/// Prints the table, and returns how often the library broke its word.
pub fn print() -> Result<u32> {
    let unchecked = tally(|_| Ok(None))?;
    let whole = tally(|path| Ok(Some(drift_witness::read(path)?.1)))?;
    let region = tally(|path| Ok(Some(drift_witness::read_to_string(path)?.1)))?;
    println!("\n## Changed elsewhere in the file");
    println!("\nAn edit is harmless if its own line is byte for byte as it was read.");
    let rows = [
        ("none: the old text is still there", &unchecked),
        ("whole file (`read`)", &whole),
        ("region (`read_to_string`)", &region),
    ];
    table::print(
        &["Check", "Harmless edits refused", "Edits landed on changed lines"],
        rows.map(|(name, tally)| {
            vec![name.to_owned(), tally.false_alarms.to_string(), tally.misses.to_string()]
        }),
    );
    // A whole-file check is meant to refuse a change anywhere.
    Ok(whole.misses.count + region.misses.count + region.false_alarms.count)
}

fn tally(read: Read) -> Result<Tally> {
    let scratch = support::scratch()?;
    let path = scratch.path().join("unit.rs");
    let mut rng = Rng::with_seed(1);
    let mut tally = Tally::default();
    for meddle in MEDDLING.repeat(TRIALS_EACH) {
        let mut lines: Vec<_> = content(&mut rng).split_inclusive('\n').map(String::from).collect();
        let own = rng.usize(1..lines.len());
        lines.insert(own, OWN_LINE.to_owned());
        fs::write(&path, lines.concat())?;
        let witness = read(&path)?;

        let other = (own + rng.usize(1..lines.len())) % lines.len();
        meddle(&mut lines, own, other);
        let theirs = lines.concat();
        fs::write(&path, &theirs)?;

        let landed = match witness {
            Some(witness) => edit(&witness, &path, &theirs)?,
            None => theirs.contains(OLD),
        };
        tally.note(!lines.iter().any(|line| line == OWN_LINE), !landed);
    }
    Ok(tally)
}

/// Whether the edit landed. Either way, the other writer's change must survive.
fn edit(witness: &Witness, path: &Path, theirs: &str) -> Result<bool> {
    let landed = match witness.edit(OLD, NEW) {
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::Refused => false,
        Err(error) => return Err(error.into()),
    };
    let expected = theirs.replacen(OLD, NEW, landed.into());
    if fs::read_to_string(path)? != expected {
        return Err("an edit changed bytes that were not its own".into());
    }
    Ok(landed)
}
