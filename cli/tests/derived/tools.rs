//! Against real `ninja` and `dot`.

use std::collections::BTreeSet;
use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::Sandbox;

const SOURCES: usize = 15;
const FILES: usize = 75;

/// A random graph that ninja has built and the manifest has recorded.
fn built(random: &mut fastrand::Rng) -> Sandbox {
    let project = Sandbox::new();
    let mut rules = String::from("rule sum\n  command = cksum $in >$out\n  description = $out\n");
    let mut lines = String::new();
    (0..SOURCES).for_each(|source| project.put(format!("f{source}"), "first"));
    for output in SOURCES..FILES {
        let inputs: BTreeSet<_> = (0..random.usize(1..4)).map(|_| random.usize(..output)).collect();
        let inputs: Vec<_> = inputs.iter().map(|input| format!("f{input}")).collect();
        rules += &format!("build f{output}: sum {}\n", inputs.join(" "));
        lines += &format!("{}\n", json!({ "output": format!("f{output}"), "from": inputs }));
    }
    project.put("build.ninja", rules);
    project.shell("ninja -j1").exits(0);
    project.feed(&["derive", "--stdin"], lines).exits(0);
    project
}

/// Ninja goes by mtimes, so a change must be clearly later than the build.
fn touch(project: &Sandbox, name: &str) {
    let file = File::options().write(true).open(project.path(name)).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(5)).unwrap();
}

/// What ninja would rebuild, and what is stale.
fn answers(project: &Sandbox) -> [BTreeSet<String>; 2] {
    ["NINJA_STATUS= ninja -n", "drift-witness stale || [ $? = 1 ]"].map(|question| {
        let ran = project.shell(question).exits(0);
        ran.out.lines().filter(|line| !line.starts_with("ninja:")).map(String::from).collect()
    })
}

#[test]
#[ignore = "needs ninja"]
fn the_stale_set_is_ninjas_after_real_changes() {
    for seed in 0..20 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let project = built(random);
        assert!(answers(&project).iter().all(BTreeSet::is_empty));
        std::fs::remove_file(project.path(format!("f{}", random.usize(SOURCES..FILES)))).unwrap();
        for _ in 0..3 {
            let source = format!("f{}", random.usize(..SOURCES));
            project.put(&source, "other");
            touch(&project, &source);
            let [ninja, stale] = answers(&project);
            assert!(!stale.is_empty());
            assert_eq!(stale, ninja, "seed {seed}");
        }
    }
}

#[test]
#[ignore = "needs ninja"]
fn after_a_touch_ninja_rebuilds_everything_and_nothing_is_stale() {
    let project = built(&mut fastrand::Rng::with_seed(0));
    (0..SOURCES).for_each(|source| touch(&project, &format!("f{source}")));
    assert_eq!(answers(&project).map(|outputs| outputs.len()), [FILES - SOURCES, 0]);
}

#[test]
#[ignore = "needs Graphviz's dot"]
fn dot_draws_each_name_as_it_is() {
    let project = Sandbox::new();
    let names = [r#"a"]; x -> y"#, r"\N\l", r"end\", "<b>&amp;</b>", "{é|日本}", "node"];
    project.put("out", "");
    project.run(&[&["derive", "out", "--from"][..], &names].concat()).exits(0);
    project.run(&["invalidate", "out"]).exits(0);
    let picture = project.shell("drift-witness graph | dot -Tjson").exits(0).json();
    let nodes = picture["objects"].as_array().unwrap().iter();
    let strokes = nodes.flat_map(|node| node["_ldraw_"].as_array().unwrap());
    let drawn: BTreeSet<_> = strokes.filter_map(|stroke| stroke["text"].as_str()).collect();
    assert_eq!(drawn, names.into_iter().chain(["out", "(stale)"]).collect());
    assert_eq!(picture["edges"].as_array().unwrap().len(), names.len());
}
