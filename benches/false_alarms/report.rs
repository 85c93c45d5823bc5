//! The tables for one kind of timestamp.

use crate::clock::Clock;
use crate::support::table::{self, Rate};
use crate::tally::{Score, Tally};
use crate::ways::Way;
use crate::workload::Workload;

const HEADER: [&str; 5] = ["Way", "False alarms", "Misses", "Escalations", "Time per check"];

pub fn print(clock: &Clock, workloads: &[Workload], scores: &[Score]) {
    println!("\n## {}\n\n{}", clock.name, clock.about);
    println!(
        "\nAll workloads together. False alarms are of unchanged files, misses of changed ones, and \
         escalations (hashes) of all. Hard cases are far more common here than in real use."
    );
    let with_untouched = |(way, name)| {
        [row(name, Tally::of(scores, way)), vec![Tally::untouched(scores, way).time()]].concat()
    };
    table::print(
        &[&HEADER[..], &["Time if settled and untouched"]].concat(),
        Way::ALL.map(with_untouched),
    );
    for workload in workloads {
        println!("\n### {}\n\n{}", workload.name, workload.about);
        let own = || scores.iter().filter(|score| score.workload == workload.name);
        table::print(&HEADER, Way::ALL.map(|(way, name)| row(name, Tally::of(own(), way))));
    }
    print_by_event(scores);
}

fn row(name: &str, tally: Tally) -> Vec<String> {
    let rates = [tally.false_alarms, tally.misses, tally.escalations].map(|rate| rate.to_string());
    [&[name.to_owned()][..], &rates, &[tally.time()]].concat()
}

/// The rates depend on the mix of events, so this lets a reader weigh them otherwise.
fn print_by_event(scores: &[Score]) {
    println!("\n### Wrong answers, by what happened");
    let checks =
        |way| scores.iter().filter(move |score| score.way == way).flat_map(|score| &score.checks);
    let mut events: Vec<_> =
        checks(Way::Witness).map(|check| (check.changed, check.event)).collect();
    events.sort_unstable();
    events.dedup();
    let row = |(changed, event): (bool, &str)| {
        let wrong = Way::ALL.map(|(way, _)| {
            let mut wrong = Rate::default();
            checks(way)
                .filter(|check| (check.changed, check.event) == (changed, event))
                .for_each(|check| wrong.note(check.alarmed != changed));
            format!("{}/{}", wrong.count, wrong.of)
        });
        let bytes = if changed { "changed" } else { "same" };
        [event, bytes].map(String::from).into_iter().chain(wrong).collect()
    };
    let header = [&["Event", "Bytes"][..], &Way::ALL.map(|(_, name)| name)].concat();
    table::print(&header, events.into_iter().map(row));
}
