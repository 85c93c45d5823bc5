//! `drift-witness.toml`. Loading it runs nothing and contacts nothing.

#![no_main]

mod scratch;

use drift_witness::Project;
use drift_witness::effect::History;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = scratch::folder().join("drift-witness.toml");
    std::fs::write(&path, bytes).unwrap();
    match Project::open(path) {
        Ok(project) => {
            assert!(project.state().is_absolute() && !project.root().starts_with(project.state()));
            for effect in project.effects() {
                scratch::assert_printable(
                    effect.report(&History::default(), "2027-01-01T00:00:00Z".parse().unwrap()),
                );
            }
        }
        Err(error) => scratch::assert_printable(error),
    }
});
