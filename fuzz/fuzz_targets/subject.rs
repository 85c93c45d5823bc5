//! Subjects as they are typed, glob patterns included.

#![no_main]

mod scratch;

use drift_witness::{Project, ReadSet, Subject};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let typed = Subject::parse(text);
    scratch::assert_printable(&typed);
    let project = Project::init(scratch::folder()).unwrap();
    let subject = match project.subject(project.root(), typed) {
        Ok(subject) => subject,
        Err(error) => return scratch::assert_printable(error),
    };
    // What is printed can be typed again, and means the same.
    assert_eq!(
        project.subject(project.root(), Subject::parse(&subject.to_text())).unwrap(),
        subject
    );
    if scratch::stays_inside(&subject) {
        let reads = ReadSet::new(project.root()).unwrap();
        match reads.track(&subject) {
            Ok(()) => reads.verify().require_fresh().unwrap(),
            Err(error) => scratch::assert_printable(error),
        }
    }
});
