//! The one-screen picture.

use serde_json::Value;

use crate::holder::Holder;
use crate::support::{Sandbox, wait_until};

#[track_caller]
fn status(project: &Sandbox) -> Value {
    project.run(&["status", "--json"]).exits(0).json()
}

fn publisher(period: &str) -> Sandbox {
    let project = Sandbox::new();
    let effect = "subject = 'count', expect = 'increase', evidence = 'external', claim = 'job'";
    project
        .put("drift-witness.toml", format!("effect.posts = {{ {effect}, period = '{period}' }}"));
    project.put("count", "9");
    project
}

#[test]
fn a_new_project_is_ok_and_looking_creates_nothing() {
    let project = Sandbox::new();
    assert_eq!(status(&project)["health"], "ok");
    project.run(&["claim", "status", "job"]).exits(0);
    assert!(!project.path(".drift-witness").exists());
}

#[test]
fn a_stale_output_or_an_abandoned_claim_is_degraded() {
    let project = Sandbox::new();
    project
        .shell("drift-witness track in && drift-witness derive out --from in -- touch out")
        .exits(0);
    assert_eq!(status(&project)["health"], "ok");
    project.put("in", "");
    assert_eq!(status(&project)["health"], "degraded");
    project.run(&["status"]).says("a: 1 subject").says("out was derived from in");
    project.run(&["underive", "out"]).exits(0);
    assert_eq!(status(&project)["health"], "ok");
    Holder::start(&project, &[]).kill();
    assert_eq!(status(&project)["health"], "degraded");
}

#[test]
fn a_job_should_hold_its_claim_even_while_its_effect_moves() {
    let project = publisher("24h");
    let holder = Holder::start(&project, &[]);
    project.run(&["effect", "check"]).exits(3);
    assert_eq!(status(&project)["health"], "unknown");
    project.put("count", "13");
    project.run(&["effect", "check"]).exits(0);
    assert_eq!(status(&project)["health"], "ok");
    project.run(&["status"]).says("posts (external)").says("is at 13; sampled");
    drop(holder);
    project.run(&["claim", "revoke", "job"]).exits(0);
    assert_eq!(status(&project)["health"], "degraded");
    project.run(&["status"]).exits(0).says("should hold its claim and does not");
}

#[test]
fn a_job_that_holds_its_claim_and_achieves_nothing_is_running_but_stalled() {
    let project = publisher("1s");
    let _holder = Holder::start(&project, &[]);
    let mut seen = Value::Null;
    wait_until(|| {
        project.run(&["effect", "check"]);
        seen = status(&project);
        seen["health"] == "degraded"
    });
    assert_eq!(seen["effects"][0]["warning"], "running but stalled");
}

#[test]
fn a_damaged_store_is_unknown_and_no_answer() {
    let project = Sandbox::new();
    project.put(".drift-witness/store.sqlite", "rubbish");
    assert_eq!(
        project.run(&["status", "--json"]).exits(3).says("damaged").json()["health"],
        "unknown"
    );
}
