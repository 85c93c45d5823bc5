//! Globs that leave things out.

use std::fs;
use std::process::Command;

use drift_witness::{ErrorKind, Glob, ReadSet};

use crate::support::*;

fn tree(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (name, content) in files {
        fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
        folder.put(name, content);
    }
    folder
}

fn matches(set: &ReadSet, glob: &Glob) -> Vec<String> {
    set.refresh_glob(glob).unwrap().iter().map(|path| path.display().to_string()).collect()
}

fn git(folder: &Folder, words: &str) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder.path("")).args(words.split(' ')).env_remove("GIT_DIR");
    String::from_utf8(git.output().unwrap().stdout).unwrap()
}

#[test]
fn an_exclusion_is_a_name_at_any_depth_or_a_path_from_where_the_wildcards_start() {
    let folder = tree(&[("src/a.rs", ""), ("src/gen/b.rs", ""), ("src/deep/gen/c.rs", "")]);
    let (set, all) = (folder.set(), Glob::new("src/**/*.rs"));
    assert_eq!(matches(&set, &all.clone().exclude("gen")), ["src/a.rs"]);
    for path in ["/gen", "gen/**", "src/gen", "./src/gen/*.rs"] {
        assert_eq!(
            matches(&set, &all.clone().exclude(path)),
            ["src/a.rs", "src/deep/gen/c.rs"],
            "{path}"
        );
    }
    assert_eq!(matches(&set, &Glob::new("src/a.rs").exclude("*.rs")), [""; 0]);
    failure(set.glob(&all.exclude("[z-a]")), ErrorKind::Invalid, &["exclusion"]);
}

#[test]
fn an_exclusion_means_the_same_once_the_set_has_spelled_it() {
    let folder = tree(&[("src/a.rs", ""), ("src/gen/b.rs", ""), ("src/src/gen/c.rs", "")]);
    let set = folder.set();
    let glob = Glob::new(format!("{}/**/*.rs", folder.path("src").display())).exclude("src/gen");
    let first = folder.set();
    first.glob(&glob).unwrap();
    set.track(&first.subjects().unwrap()[0]).unwrap();
    folder.put("src/src/gen/d.rs", "");
    assert_fresh(&set);
    folder.put("src/gen/e.rs", "");
    assert_eq!(set.verify().findings()[0].kind(), "membership");
}

#[test]
fn a_bracket_in_a_folders_name_is_not_where_the_wildcards_start() {
    let folder = tree(&[("[id]/gen/a.rs", ""), ("[id]/gen/gen/b.rs", ""), ("i/gen/c.rs", "")]);
    let (set, all) = (folder.set(), Glob::new("[[]id[]]/gen/**/*.rs"));
    for path in ["gen", "/gen", "./gen", "[[]id[]]/gen/gen"] {
        assert_eq!(matches(&set, &all.clone().exclude(path)), ["[id]/gen/a.rs"], "{path}");
    }
}

#[test]
fn what_is_left_out_is_not_drift_and_what_is_not_is() {
    let folder = tree(&[(".gitignore", "target/\n"), ("a.rs", ""), ("target/b.rs", "")]);
    let set = folder.set();
    assert_eq!(matches(&set, &Glob::new("**/*.rs").gitignore()), ["a.rs"]);
    folder.put("target/c.rs", "");
    set.write("target/own.rs", "").unwrap();
    set.write("own.rs", "").unwrap();
    assert_fresh(&set);
    folder.put(".gitignore", "");
    assert_eq!(set.verify().findings()[0].kind(), "membership");
}

#[test]
fn gitignore_leaves_out_what_git_does_however_the_rules_were_saved() {
    let rules =
        "# build\n\n*.log\n!keep.log\n/top\nbuild/\ndocs/**/draft\n[\n*.{js,css}\n{{name}}\n";
    for rules in [rules.to_owned(), format!("\u{feff}{}", rules.replace('\n', "\r\n"))] {
        let names = [
            "a.log",
            "keep.log",
            "top",
            "sub/top",
            "sub/a.log",
            "sub/b.tmp",
            "b.tmp",
            "build/x",
            "sub/build",
            "docs/1/draft",
            "local",
            "a.js",
            "a.{js,css}",
            "{{name}}",
        ];
        let folder = tree(&names.map(|name| (name, "")));
        folder.put(".gitignore", &rules);
        folder.put("sub/.gitignore", "*.tmp\n!a.log\n");
        git(&folder, "init --quiet");
        fs::create_dir_all(folder.path(".git/info")).unwrap();
        folder.put(".git/info/exclude", "local\n");
        for start in ["", "sub/"] {
            let mut ours = matches(&folder.set(), &Glob::new(format!("{start}**")).gitignore());
            ours.retain(|name| folder.path(name).is_file());
            let theirs = git(&folder, &format!("ls-files --others --exclude-standard ./{start}"));
            assert_eq!(ours, Vec::from_iter(theirs.lines()));
            assert!(ours.len() > 3);
        }
    }
}

#[test]
fn rules_that_cannot_be_read_are_unknown() {
    let folder = tree(&[("a.rs", "")]);
    let set = folder.set();
    matches(&set, &Glob::new("*.rs").gitignore());
    fs::create_dir(folder.path(".gitignore")).unwrap();
    assert_eq!(set.verify().findings()[0].kind(), "failed");
}

#[cfg(unix)]
#[test]
fn an_own_create_joins_a_glob_under_each_name_that_a_symlink_gives_it() {
    let folder = tree(&[("real/old.txt", "")]);
    std::os::unix::fs::symlink("real", folder.path("link")).unwrap();
    let set = folder.set();
    for pattern in ["*/*.txt", "link/*.txt", "**/new.txt"] {
        set.glob(pattern).unwrap();
    }
    set.list("link").unwrap();
    set.write("real/new.txt", "").unwrap();
    assert_fresh(&set);
    set.remove("link/new.txt").unwrap();
    assert_fresh(&set);
}
