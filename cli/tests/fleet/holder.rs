//! A `claim run job` whose command is a shell that the test talks to.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::Sandbox;

pub struct Holder {
    wrapper: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Holder {
    /// Returns once the command runs. Its scope is `holder`.
    pub fn start(project: &Sandbox, options: &[&str]) -> Holder {
        let mut command = project.command(&["--scope", "holder", "claim", "run", "job"]);
        command.args(options).args(["--", "sh"]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut wrapper = command.spawn().unwrap();
        let (input, output) = (wrapper.stdin.take().unwrap(), wrapper.stdout.take().unwrap());
        let mut holder = Holder { wrapper, input, output: BufReader::new(output) };
        assert_eq!(holder.ask("echo ready"), "ready");
        holder
    }

    pub fn tell(&mut self, script: &str) {
        writeln!(self.input, "{script}").unwrap();
    }

    pub fn ask(&mut self, script: &str) -> String {
        self.tell(script);
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim().into()
    }

    pub fn exit_of(&mut self, script: &str) -> i32 {
        self.ask(&format!("{{ {script}; }} >/dev/null </dev/null; echo $?")).parse().unwrap()
    }

    pub fn signal_wrapper(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.wrapper), signal).unwrap();
    }

    pub fn signal_all(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.wrapper), signal).unwrap();
    }

    pub fn wait_for_wrapper(&mut self) -> Option<i32> {
        self.wrapper.wait().unwrap().code()
    }

    /// Waits until every process that has the command's output is gone, and returns the rest of it.
    pub fn drain(&mut self) -> String {
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        rest
    }

    pub fn kill(mut self) {
        self.signal_all(Signal::KILL);
        self.drain();
        self.wait_for_wrapper();
    }
}

/// A shell whose wrapper is gone ends with its input.
impl Drop for Holder {
    fn drop(&mut self) {
        if let Ok(None) = self.wrapper.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.wrapper), Signal::KILL);
            let _ = self.wrapper.wait();
        }
    }
}
