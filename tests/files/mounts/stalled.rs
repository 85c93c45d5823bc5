//! One `write` that stops half way, for longer than a stamp takes to settle.
//!
//! Its second half comes from a mapped file whose FUSE server has been stopped.

use std::io::{BufRead, BufReader, IoSlice, Write};
use std::process::Child;
use std::thread;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::*;
use crate::child;
use crate::support::*;

const HALF: usize = 4 << 20;

/// Killed when dropped, so that a failing test leaves no writer stuck.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let pause = || thread::sleep(Duration::from_millis(10));
    assert!((0..6000).any(|_| condition() || (pause(), false).1));
}

fn write_in_one_call(source: &str, target: &str) {
    let mut mapping = Mapping::of(Path::new(source));
    let mut file = File::options().write(true).open(target).unwrap();
    eprintln!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    let halves = [IoSlice::new(&[b'n'; HALF]), IoSlice::new(mapping.bytes())];
    assert_eq!(file.write_vectored(&halves).unwrap(), 2 * HALF);
}

#[test]
#[ignore = "needs mounts; run under .ci/with-mounts"]
fn a_read_during_a_stalled_write_is_not_vouched_for_by_the_final_stamp() {
    if let Some((source, target)) = child::job().as_ref().and_then(|job| job.split_once('\n')) {
        return write_in_one_call(source, target);
    }
    let folders = ["ext4", "xfs", "btrfs", "overlay"].map(folder_on);
    let slow = folder_on("tmpfs");
    (0..folders.len()).for_each(|index| slow.put(format!("back/{index}"), vec![b'n'; HALF]));
    std::fs::create_dir(slow.path("front")).unwrap();
    let _mounted = Mounted(slow.path("front"));
    let paths = ["back", "front"].map(|name| slow.path(name));
    let server = Server(Command::new("bindfs").arg("-f").args(paths).spawn().unwrap());
    wait_until(|| slow.path("front/0").exists());

    let start_writer = |(index, folder): (usize, &Folder)| {
        folder.put("f", vec![b'o'; 2 * HALF]);
        folder.date("f", SystemTime::UNIX_EPOCH);
        let job = format!("{}/front/{index}\n{}/f", slow.root().display(), folder.root().display());
        let mut writer = child::command(&job).spawn().unwrap();
        BufReader::new(writer.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        writer
    };
    let mut writers: Vec<_> = folders.iter().enumerate().map(start_writer).collect();
    let pid = Pid::from_child(&server.0);
    kill_process(pid, Signal::STOP).unwrap();
    waitpid(Some(pid), WaitOptions::UNTRACED).unwrap();
    for (writer, folder) in writers.iter_mut().zip(&folders) {
        drop(writer.stdin.take());
        let mtime = || folder.path("f").metadata().unwrap().modified().unwrap();
        wait_until(|| mtime() != SystemTime::UNIX_EPOCH);
    }
    settle();

    let paths = folders.each_ref().map(|folder| folder.path("f"));
    let readers = paths.map(|path| thread::spawn(|| drift_witness::read(path).unwrap()));
    // Time for a reader that does not wait to take the torn bytes.
    thread::sleep(Duration::from_secs(1));
    assert!(writers.iter_mut().all(|writer| writer.try_wait().unwrap().is_none()));
    kill_process(pid, Signal::CONT).unwrap();
    writers.into_iter().for_each(|writer| drop(child::passes(writer)));
    for (bytes, witness) in readers.map(|reader| reader.join().unwrap()) {
        assert_eq!(witness.verify().is_fresh(), !bytes.contains(&b'o'), "{witness:?}");
    }
}
