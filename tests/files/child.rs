//! Other processes. A test that needs one starts itself again, with a job to do.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::Folder;

const JOB: &str = "DRIFT_WITNESS_TEST_JOB";
pub const NOBODY: u32 = 65534;

/// What to do, if this process is a test's child.
pub fn job() -> Option<String> {
    std::env::var(JOB).ok()
}

/// Runs the current test again, with [`job`] set.
pub fn command(job: &str) -> Command {
    // Another user may not be able to reach the binary by its path.
    let program = match cfg!(target_os = "linux") {
        true => PathBuf::from("/proc/self/exe"),
        false => std::env::current_exe().unwrap(),
    };
    let mut command = Command::new(program);
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored"]);
    command.arg("--nocapture").env(JOB, job);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Requires that the child ran its test and passed. Returns what it printed to stderr.
#[track_caller]
pub fn passes(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success() && out.contains(" 1 passed"), "{out}{err}");
    err
}

/// Runs `test` in a process of its own, whose limits and working directory it may change.
pub fn alone(test: impl FnOnce()) {
    match job() {
        Some(_) => test(),
        None => drop(passes(command("alone").spawn().unwrap())),
    }
}

/// As [`alone`], as a user whom permissions bind, with a temporary folder of its own.
pub fn unprivileged(test: impl FnOnce()) {
    if job().is_some() {
        return test();
    }
    let home = Folder::new();
    let mut command = command("unprivileged");
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(home.root(), Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    passes(command.env("TMPDIR", home.root()).spawn().unwrap());
}
