//! Leases that a scope holds, and claims as subjects.

use crate::look;
use crate::support::{Ran, Sandbox, wait_until};

fn run(project: &Sandbox, scope: &str, words: &str) -> Ran {
    project.run(&["--scope", scope].into_iter().chain(words.split(' ')).collect::<Vec<_>>())
}

#[test]
fn only_the_scope_that_took_a_lease_renews_and_releases_it() {
    let project = Sandbox::new();
    assert_eq!(run(&project, "a", "claim take job --ttl 1h").exits(0).out, "1\n");
    assert_eq!(run(&project, "a", "claim take job --ttl 1h").exits(0).out, "1\n");
    run(&project, "b", "track claim:job").exits(0);
    for refused in ["claim take job --ttl 1h", "claim renew job", "claim release job"] {
        run(&project, "b", refused).exits(1);
    }
    run(&project, "a", "track claim:job").exits(0);
    run(&project, "a", "claim renew job --ttl 2h").exits(0);
    run(&project, "a", "verify").exits(0);
    run(&project, "b", "verify").exits(0);
    run(&project, "a", "claim release job").exits(0);
    assert_eq!(run(&project, "a", "scope show").out, "");
    run(&project, "b", "verify").exits(1);
    assert_eq!(run(&project, "b", "claim take job --ttl 1h").exits(0).out, "2\n");
}

#[test]
fn a_holder_that_lost_its_claim_is_refused_though_the_data_never_changed() {
    let project = Sandbox::new();
    project.put("f", "aaa");
    run(&project, "a", "read f").exits(0);
    run(&project, "a", "claim take job --ttl 1h").exits(0);
    run(&project, "a", "claim renew job --ttl 1ms").exits(0);
    wait_until(|| look(&project)["state"] == "abandoned");
    run(&project, "a", "verify").exits(1).says("expired");
    run(&project, "a", "claim renew job").exits(1);

    run(&project, "b", "claim take job --ttl 1h").exits(0).says("Took over from a");
    run(&project, "a", "read claim:job").exits(0);
    for refused in
        ["verify", "write --empty f", "edit f --old aaa --new b", "remove f", "claim release job"]
    {
        run(&project, "a", refused).exits(1).says("claim:job is lost");
    }
    assert_eq!(project.get("f"), "aaa");
    assert_eq!(look(&project)["holder"]["who"], "b");
}

#[test]
fn taking_again_or_forgetting_clears_a_loss() {
    for way_out in ["claim take job --ttl 1h", "forget claim:job"] {
        let project = Sandbox::new();
        run(&project, "a", "claim take job --ttl 1h").exits(0);
        run(&project, "b", "claim revoke job --why retired").exits(0);
        run(&project, "a", "write f").exits(1);
        run(&project, "a", way_out).exits(0);
        run(&project, "a", "write f").exits(0);
        run(&project, "b", "claim status job").says("revoked from a").says("retired");
    }
}

#[test]
fn a_failure_that_the_holder_reports_is_a_fact() {
    let project = Sandbox::new();
    run(&project, "a", "claim take job --ttl 1h").exits(0);
    run(&project, "a", "claim release job --failed quota").exits(0);
    run(&project, "b", "status").exits(0).says("failed under a").says("quota");
}

#[test]
fn a_bad_name_or_length_takes_nothing() {
    let project = Sandbox::new();
    for ttl in ["0s", "soon", "-1h", "9999999d"] {
        run(&project, "a", &format!("claim take job --ttl={ttl}")).exits(2);
    }
    assert_eq!(look(&project)["fence"], 0);
    for name in ["", &"n".repeat(201)] {
        project.run(&["claim", "take", name, "--ttl", "1h"]).exits(2).says("name");
    }
}
