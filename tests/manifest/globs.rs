//! Globs as inputs.

use crate::support::*;

fn indexed() -> Site {
    let site = Site::new();
    site.put("docs/a.md", "a");
    site.put("docs/folder.md/inner", "");
    site.make("docs/index.md", &["glob:docs/*.md"]);
    site
}

#[test]
fn an_output_that_its_own_glob_matches_is_fresh() {
    let site = indexed();
    assert_eq!(site.stale(), NONE);
    site.make("docs/index.md", &["glob:docs/*.md"]);
    site.put("docs/other.txt", "");
    assert_eq!(site.stale(), NONE);
}

#[test]
fn a_glob_covers_contents_as_well_as_names() {
    let site = indexed();
    site.put("docs/a.md", "b");
    assert_says(site.manifest.stale(), "docs/a.md, which was modified");
    site.put("docs/a.md", "a");
    site.put("docs/b.md", "");
    assert_says(site.manifest.stale(), "gained docs/b.md");
    assert_eq!(site.affected("docs/b.md"), ["docs/index.md"]);
}

#[test]
fn staleness_travels_through_an_output_that_a_glob_matched() {
    let site = Site::new();
    site.make("parts/a", &["source"]);
    site.make("whole", &["glob:parts/*"]);
    site.put("source", "");
    assert_eq!(site.stale(), ["parts/a", "whole"]);
}
