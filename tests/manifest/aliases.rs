//! One file under several names.

use drift_witness::ErrorKind;

use crate::support::*;

fn point(site: &Site, link: &str, target: &str) {
    let _ = std::fs::remove_file(site.path(link));
    std::os::unix::fs::symlink(target, site.path(link)).unwrap();
}

/// Three names for `real/out`.
const NAMES: [&str; 3] = ["real/out", "folder/out", "alias"];

fn linked() -> Site {
    let site = Site::new();
    site.put("real/out", "made");
    point(&site, "folder", "real");
    point(&site, "alias", "real/out");
    site
}

fn pairs() -> impl Iterator<Item = (&'static str, &'static str)> {
    NAMES.into_iter().flat_map(|one| NAMES.map(|other| (one, other)))
}

#[test]
fn an_output_is_known_under_each_of_its_names() {
    for ((made, used), is_made_first) in pairs().flat_map(|pair| [(pair, true), (pair, false)]) {
        let site = linked();
        let mut steps = [(made, "spec"), ("next", used)];
        steps.rotate_left(usize::from(!is_made_first));
        steps.iter().for_each(|(output, input)| site.make(output, &[input]));
        let reads = site.reads(&[used]);
        assert_eq!(site.stale(), NONE);
        site.put("spec", "");
        assert_eq!(site.stale(), [made, "next"]);
        assert_eq!(named(&site.manifest.stale_among([used])), [made]);
        assert_eq!(named(&site.manifest.verify(&reads)), [made]);
        NAMES.iter().for_each(|name| assert_eq!(site.affected(name), ["next"], "{steps:?} {name}"));
    }
}

#[test]
fn an_edit_to_an_output_reaches_a_reader_of_what_used_another_name() {
    for (made, used) in pairs() {
        let site = linked();
        site.make(made, &["spec"]);
        site.put(made, "by hand");
        site.make("next", &[used]);
        assert_eq!(named(&site.manifest.verify(&site.reads(&["next"]))), ["next"]);
    }
}

#[test]
fn deriving_under_another_name_replaces_the_derivation() {
    for (first, second) in pairs() {
        let site = linked();
        site.make(first, &["old"]);
        site.make("next", &[first]);
        site.make(second, &["new"]);
        site.put("old", "");
        assert_eq!(site.stale(), NONE);
        site.put("new", "");
        assert_eq!(site.stale(), [second, "next"]);
    }
}

#[test]
fn a_cycle_through_another_name_is_refused() {
    for (made, used) in pairs() {
        let site = linked();
        assert_fails(site.plan(made, &[used]), ErrorKind::Invalid, "cycle");
        site.make("next", &[used]);
        assert_fails(site.plan(made, &["next"]), ErrorKind::Invalid, "cycle");
        site.make("next", &["spec"]);
        site.make(made, &["next"]);
        assert_fails(site.plan("next", &[used]), ErrorKind::Invalid, "cycle");
    }
}

#[test]
fn a_glob_leaves_out_the_output_under_any_name() {
    let site = linked();
    site.make("folder/out", &["glob:real/*"]);
    assert_eq!(site.stale(), NONE);
}

#[test]
fn a_name_that_is_no_longer_a_link_no_longer_leads_to_the_output() {
    let site = linked();
    site.make("real/out", &["spec"]);
    site.make("next", &["alias"]);
    site.remove("alias");
    site.put("alias", "a file of its own");
    site.put("spec", "");
    assert!(site.manifest.verify(&site.reads(&["alias"])).is_fresh());
    site.make("next", &["alias"]);
    assert_eq!(site.stale(), ["real/out"]);
}

#[test]
fn an_output_that_leads_elsewhere_now_can_be_derived_from_where_it_led() {
    let site = linked();
    site.make("alias", &["spec"]);
    point(&site, "alias", "real/second");
    site.make("alias", &["real/out"]);
    site.put("real/out", "changed");
    assert_eq!(site.stale(), ["alias"]);
}
