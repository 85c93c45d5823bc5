//! Verifying a read set through the manifest.

use drift_witness::ReadSet;

use crate::support::*;

#[test]
fn a_set_that_read_only_the_plan_is_drifted_when_the_spec_changes() {
    let site = Site::planned();
    let (reads, bystander) = (site.reads(&["plan"]), site.reads(&["aside"]));
    site.put("spec", "six replicas");
    assert_says(
        site.manifest.verify(&reads),
        "plan was derived from summary, and that from spec, which was modified. Derive it again and `refresh` it, or forget it.",
    );
    assert!(site.manifest.verify(&bystander).is_fresh());
    site.make("summary", &["spec"]);
    assert!(site.manifest.verify(&reads).is_fresh());
}

#[test]
fn an_output_edited_by_hand_is_no_drift_to_a_set_that_has_seen_the_edit() {
    let site = Site::planned();
    let before = site.reads(&["plan"]);
    site.put("plan", "by hand");
    assert_eq!(site.stale(), ["plan"]);
    assert!(site.manifest.verify(&site.reads(&["plan"])).is_fresh());
    assert_eq!(named(&site.manifest.verify(&before)), ["plan"]);
}

#[test]
fn an_invalidated_output_is_drift_to_its_readers() {
    let site = Site::planned();
    site.manifest.invalidate("plan").unwrap();
    assert_says(site.manifest.verify(&site.reads(&["plan"])), "plan was invalidated");
}

#[test]
fn a_set_that_saw_an_output_absent_does_not_rest_on_its_inputs() {
    let site = Site::planned();
    site.remove("plan");
    site.put("spec", "six replicas");
    assert!(site.manifest.verify(&site.reads(&["plan"])).is_fresh());
}

#[test]
fn a_set_with_another_root_is_followed_and_can_be_derived_from() {
    let site = Site::new();
    site.put("sub/a.in", "a");
    let reads = ReadSet::new(site.path("sub")).unwrap();
    reads.glob("*.in").unwrap();
    reads.write("out", reads.read("a.in").unwrap()).unwrap();
    site.manifest.derive("sub/out", &reads).unwrap();
    assert_eq!(site.stale(), NONE);
    let reader = ReadSet::new(site.path("sub")).unwrap();
    reader.track("out").unwrap();
    site.put("sub/b.in", "b");
    assert_says(site.manifest.verify(&reader), "gained sub/b.in");
}

#[test]
fn an_input_that_was_pieced_together_is_fresh_once_the_file_is_that_version() {
    let site = Site::new();
    site.put("spec", "aaa\nbbb\n");
    let reads = site.reads(&[]);
    reads.read_to_string("spec").unwrap();
    site.put("spec", "aaa\nBBB\n");
    reads.edit("spec", "aaa", "x").unwrap();
    site.put("summary", "x, bbb");
    site.manifest.derive("summary", &reads).unwrap();
    assert_eq!(site.stale(), ["summary"]);
    site.put("spec", "x\nbbb\n");
    site.manifest.stale().require_fresh().unwrap();
    site.put("spec", "aaa\nbbb\n");
    assert_eq!(site.stale(), ["summary"]);
}
