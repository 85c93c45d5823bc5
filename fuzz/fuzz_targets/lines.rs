//! Line regions, against what the bytes say.

#![no_main]

mod scratch;

use std::fs;

use drift_witness::ReadSet;
use libfuzzer_sys::arbitrary::{self, Arbitrary};

#[derive(Arbitrary, Debug)]
enum Step {
    Outside { at: u8, removed: u8, added: Vec<u8> },
    Read { first: u8, count: u8 },
    Edit { at: u8, len: u8, new: Vec<u8> },
    Write(Vec<u8>),
}

/// Few letters, so that lines repeat.
fn text(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| b"ab\n\ncd\n\xff"[usize::from(byte % 8)]).collect()
}

fn span(content: &[u8], at: u8, len: u8) -> std::ops::Range<usize> {
    let start = usize::from(at) % (content.len() + 1);
    start..content.len().min(start + usize::from(len % 16))
}

libfuzzer_sys::fuzz_target!(|input: (Vec<u8>, Vec<Step>)| {
    let (path, reads) = (scratch::folder().join("f"), ReadSet::new(scratch::folder()).unwrap());
    let mut content = text(&input.0);
    fs::write(&path, &content).unwrap();
    // Every line that the set was shown or wrote.
    let mut shown = std::collections::HashSet::new();
    let lines = |text: &[u8]| {
        text.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect::<Vec<_>>()
    };
    for step in input.1.iter().take(24) {
        let was_fresh = reads.verify().is_fresh();
        match step {
            Step::Outside { at, removed, added } => {
                let before = content.clone();
                content.splice(span(&before, *at, *removed), text(added));
                fs::write(&path, &content).unwrap();
                assert!(!was_fresh || reads.verify().is_fresh() == (content == before));
            }
            Step::Read { first, count } => {
                let first = usize::from(first % 32) + 1;
                shown.extend(lines(
                    &reads.read_lines("f", first..=first + usize::from(*count)).unwrap(),
                ));
                assert!(!was_fresh || reads.verify().is_fresh());
            }
            Step::Edit { at, len, new } => {
                let place = span(&content, *at, *len);
                if reads.edit("f", &content[place.clone()], text(new)).is_ok() {
                    let start = content[..place.start]
                        .iter()
                        .rposition(|byte| *byte == b'\n')
                        .map_or(0, |end| end + 1);
                    assert!(
                        shown.contains(&lines(&content[start..])[0]),
                        "it landed on a line that was never seen"
                    );
                    let before = lines(&content);
                    content.splice(place, text(new));
                    shown.extend(lines(&content).into_iter().filter(|line| !before.contains(line)));
                    shown.extend(lines(&content[start..]).into_iter().take(new.len() + 1));
                    assert!(!was_fresh || reads.verify().is_fresh());
                }
            }
            Step::Write(new) => {
                if reads.write("f", text(new)).is_ok() {
                    assert!(was_fresh && lines(&content).iter().all(|line| shown.contains(line)));
                    content = text(new);
                    shown.extend(lines(&content));
                }
            }
        }
        assert_eq!(fs::read(&path).unwrap(), content);
    }
    reads.read_lines("f", ..).unwrap();
    reads.verify().require_fresh().unwrap();
});
