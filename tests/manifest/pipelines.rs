//! Many outputs at once: values, rows, and what has no output yet.

use std::path::PathBuf;

use drift_witness::{ErrorKind, Glob, Subject};

use crate::support::*;

fn derivation(output: &str, input: &str) -> (Subject, Vec<Subject>) {
    (Subject::parse(output), vec![Subject::parse(input)])
}

fn outputs(site: &Site) -> Vec<String> {
    site.manifest.outputs().unwrap().iter().map(Subject::to_text).collect()
}

#[test]
fn values_of_one_plan_may_rest_on_each_other_and_go_stale_with_their_document() {
    let site = Site::new();
    site.put("a", "a");
    site.put("b", "b");
    let steps = [("value:vector", "value:chunk"), ("value:chunk", "a"), ("value:other", "b")];
    let mut plan =
        site.manifest.plan(steps.map(|(output, input)| derivation(output, input)), None).unwrap();
    assert_eq!(plan.absent_inputs().count(), 0);
    ["vector", "chunk", "other"].iter().for_each(|name| plan.value(name, name).unwrap());
    plan.record().unwrap();
    assert_eq!(site.stale(), NONE);
    assert_eq!(outputs(&site), ["value:chunk", "value:vector", "value:other"]);
    site.put("a", "changed");
    assert_eq!(site.stale(), ["value:chunk", "value:vector"]);
}

#[test]
fn a_plan_with_a_value_left_out_records_nothing() {
    let site = Site::new();
    site.put("a", "a");
    let mut plan =
        site.manifest.plan([derivation("value:1", "a"), derivation("value:2", "a")], None).unwrap();
    plan.value("1", "").unwrap();
    assert_fails(plan.value("3", ""), ErrorKind::Invalid, "value:3 is not an output");
    assert_fails(plan.record(), ErrorKind::Invalid, "value:2");
    assert_eq!(outputs(&site), NONE);
}

#[test]
fn a_bad_derivation_is_known_by_its_position() {
    let site = Site::new();
    site.put("a", "a");
    site.put("folder/inner", "");
    for bad in [
        derivation("y", "folder"),
        derivation("y", "y"),
        derivation("glob:*", "a"),
        derivation("y", "value:none"),
    ] {
        let error = site.manifest.plan([derivation("x", "a"), bad], None).unwrap_err();
        assert_eq!(error.index(), Some(1), "{error}");
    }
}

#[test]
fn members_of_a_glob_have_no_output_until_one_is_derived_and_again_once_it_is_underived() {
    let site = Site::new();
    ["a.md", "b.md", "c.md", "skipped/d.md", "folder.md/inner"]
        .iter()
        .for_each(|name| site.put(name, ""));
    site.make("a.summary.md", &["a.md"]);
    site.make("b.txt", &["b.md"]);
    let pattern = Glob::new("**/*.md").exclude("skipped");
    assert_eq!(site.manifest.without_output(&pattern).unwrap(), [PathBuf::from("c.md")]);

    assert_fails(site.manifest.underive_all(["b.txt", "c.md"]), ErrorKind::Unknown, "c.md");
    site.manifest.underive_all(["b.txt"]).unwrap();
    assert_eq!(
        site.manifest.without_output(&pattern).unwrap(),
        ["b.md", "c.md"].map(PathBuf::from)
    );
}

#[cfg(feature = "bundled")]
#[path = "../../examples/sqlite_row.rs"]
#[allow(dead_code)]
mod example;

#[cfg(feature = "bundled")]
#[test]
fn a_row_that_is_an_output_is_stale_when_it_is_deleted_or_its_input_changes() {
    let site = Site::stored();
    site.put("doc", "text");
    let rows = example::Rows::open(&site.path("app.db")).unwrap();
    site.manifest.attach(&rows);
    let writer = site.reads(&[]);
    writer.attach(&rows);
    assert_fails(
        site.plan("row:1", &["doc"]).unwrap().record(),
        ErrorKind::Io(std::io::ErrorKind::NotFound),
        "row:1",
    );
    for row in ["row:1", "row:2"] {
        writer.write(Subject::parse(row), "chunk").unwrap();
    }
    site.plan("row:1", &["doc"]).unwrap().record().unwrap();
    site.manifest.derive(Subject::parse("row:2"), &site.reads(&["doc"])).unwrap();
    assert_eq!(site.stale(), NONE);

    writer.remove(Subject::parse("row:1")).unwrap();
    assert_eq!(site.stale(), ["row:1"]);
    assert_says(site.manifest.stale_among([Subject::parse("row:1")]), "row:1 was deleted");
    site.manifest.underive(Subject::parse("row:1")).unwrap();
    site.put("doc", "other text");
    assert_eq!(
        (site.stale(), named(&site.manifest.verify(&writer))),
        (vec!["row:2".into()], vec!["row:2".into()])
    );
}
