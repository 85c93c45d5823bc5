//! Eight contenders, killed at random.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::Sandbox;

/// Notes its fence and its process each time that it finds itself a valid holder.
const WORK: &str = r#"
    for step in began works works ended; do
        drift-witness verify -q && echo "$DRIFT_WITNESS_FENCE $$ $step" >>"$0"
        sleep 0.01
    done"#;

/// Goes on until there have been `grants` holders, a fifth of them cut short.
/// `claim_run` is the command of one contender, up to the `--`.
pub fn contend(grants: usize, claim_run: impl Fn(u64) -> Command + Sync) {
    let (notes, started) = (Sandbox::bare(), Instant::now());
    notes.put("log", "");
    let is_enough = || {
        let log = notes.get("log");
        let (began, ended) = (log.matches("began").count(), log.matches("ended").count());
        began >= grants && began > ended + grants / 5
    };
    let contender = |number| {
        let mut random = fastrand::Rng::with_seed(number);
        while !is_enough() {
            assert!(started.elapsed().as_secs() < 300, "too few grants: {}", notes.get("log"));
            let mut command = claim_run(number);
            command.args(["--", "sh", "-c", WORK]).arg(notes.path("log")).process_group(0);
            let wrapper = command.stderr(Stdio::piped()).spawn().unwrap();
            thread::sleep(Duration::from_millis(random.u64(..600)));
            let kill = if random.bool() { kill_process } else { kill_process_group };
            let _ = kill(Pid::from_child(&wrapper), Signal::KILL);
            let ended = wrapper.wait_with_output().unwrap();
            // A starved holder can lose a lease, but a live one never loses a lock.
            let is_lease = command.get_args().any(|word| word == "--ttl");
            let allowed: &[i32] = if is_lease { &[0, 1, 3] } else { &[0] };
            assert!(ended.status.code().is_none_or(|code| allowed.contains(&code)), "{ended:?}");
        }
    };
    thread::scope(|threads| {
        (0..8).for_each(|number| drop(threads.spawn(move || contender(number))))
    });

    let log = notes.get("log");
    let numbers = |line: &str| line.split(' ').flat_map(str::parse).collect::<Vec<u64>>();
    let holders: Vec<_> = log.lines().map(numbers).collect();
    assert!(holders.is_sorted_by_key(|holder| holder[0]), "two were valid at once:\n{log}");
    let fences: BTreeSet<_> = holders.iter().map(|holder| holder[0]).collect();
    assert_eq!(fences.len(), BTreeSet::from_iter(&holders).len(), "two shared a fence:\n{log}");
    println!("{} holders, {} ran to their end", fences.len(), log.matches("ended").count());
}

fn locally(grants: usize, options: &[&str]) {
    let project = Sandbox::new();
    contend(grants, |number| {
        let mut command = project.command(&["claim", "run", "job", "--wait", "1m"]);
        command.args(options).args(["--scope", &number.to_string()]);
        command
    });
}

#[test]
fn a_process_claim_never_has_two_valid_holders_and_fences_only_rise() {
    locally(40, &[]);
}

#[test]
fn nor_does_a_lease_in_the_store() {
    locally(8, &["--ttl", "1s"]);
}
