//! Writing content that is too large to hold.

use std::fs;
use std::io::{self, Read};

use drift_witness::ErrorKind;

use crate::support::*;

fn large() -> Vec<u8> {
    let mut content = vec![0; (17 << 20) + 5];
    fastrand::Rng::with_seed(1).fill(&mut content);
    content
}

#[test]
fn a_stream_creates_or_replaces_a_file_as_a_write_does() {
    let (folder, content) = (Folder::new(), large());
    let set = folder.reader();
    set.write("small", "").unwrap();
    for name in ["f", "new"] {
        set.write_from(name, &content[..]).unwrap();
        assert!(fs::read(folder.path(name)).unwrap() == content);
        let permissions = |name| folder.path(name).metadata().unwrap().permissions();
        assert_eq!(permissions(name), permissions("small"));
    }
    assert_fresh(&set);
    assert_eq!(folder.names(), ["f", "new", "small"]);
}

#[cfg(unix)]
#[test]
fn a_stream_reaches_every_hard_link() {
    let (folder, content) = (Folder::new(), large());
    fs::hard_link(folder.path("f"), folder.path("twin")).unwrap();
    folder.reader().write_from("f", &content[..]).unwrap();
    assert!(fs::read(folder.path("twin")).unwrap() == content);
    assert_eq!(folder.names(), ["f", "twin"]);
}

/// Runs a step once all that comes before it has been read.
struct Then<F>(F);

impl<F: FnMut() -> io::Result<usize>> Read for Then<F> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0()
    }
}

#[test]
fn a_change_during_the_stream_refuses_it_and_a_broken_stream_writes_nothing() {
    let (folder, content) = (Folder::new(), large());
    let (set, before) = (folder.reader(), folder.text("f"));
    let broken = content.chain(Then(|| Err(io::ErrorKind::BrokenPipe.into())));
    failure(set.write_from("f", broken), ErrorKind::Io(io::ErrorKind::BrokenPipe), &["f: "]);
    assert_eq!(folder.text("f"), before);

    let raced = content.chain(Then(|| fs::write(folder.path("f"), "theirs").map(|()| 0)));
    assert_modified(refusal(set.write_from("f", raced)));
    assert_eq!((folder.text("f"), folder.names()), ("theirs".into(), vec!["f".into()]));
}
