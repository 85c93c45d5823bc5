//! Batches that are raced, killed and failed.

use std::cell::OnceCell;

use drift_witness::{Batch, ErrorKind, ReadSet};

use super::trace::{Step, Traced, report, steps_in};
use super::*;
use crate::batches::{Tree, tree, tree_of};
use crate::support::*;

/// Every name that the batch touches.
const NAMES: [&str; 6] = ["f", "g", "junk", "linked", "run", "sub/dir/run"];

fn prepare(mount: &str) -> Folder {
    let folder = folder_on(mount);
    for name in ["junk", "linked", "run"] {
        folder.put(name, format!("old {name}"));
    }
    folder.chmod("run", 0o755);
    std::fs::hard_link(folder.path("linked"), folder.path("twin")).unwrap();
    folder
}

fn old() -> Tree {
    let linked = [("linked", "old linked"), ("twin", "old linked")];
    tree_of(
        &[[("f", START), ("junk", "old junk"), ("run", "x old run")].as_slice(), &linked].concat(),
    )
}

fn new() -> Tree {
    let moved = [("sub", ""), ("sub/dir", ""), ("sub/dir/run", "x old run")];
    let written = [("f", "x\nbbb\n"), ("g", "new"), ("linked", "new"), ("twin", "new")];
    tree_of(&[moved.as_slice(), &written].concat())
}

/// Does the child's job and returns true, if this process is one: the batch, or a read of one file.
fn serve() -> bool {
    let Some(job) = child::job() else { return false };
    if let Some(path) = job.strip_prefix("read ") {
        report(|| drift_witness::track(path));
        return true;
    }
    let (set, mut batch) = (ReadSet::new(job).unwrap(), Batch::new());
    ["f", "junk", "linked"].into_iter().for_each(|name| set.track(name).unwrap());
    batch.edit("f", "aaa", "x").create("g", "new").remove("junk").write("linked", "new");
    batch.rename("run", "sub/dir/run");
    report(|| set.apply(&batch));
    true
}

fn start(folder: &Folder, injections: &[String]) -> Traced {
    Traced::start(folder.root().to_str().unwrap(), injections)
}

/// The calls of an undisturbed batch.
fn steps(mount: &str) -> Vec<Step> {
    let folder = prepare(mount);
    let (said, log) = start(&folder, &[]).finish();
    assert_eq!((&*said, visible(&folder)), ("done", new()), "{mount}");
    steps_in(&log)
}

/// The call that exchanges `f`, which is the first to change.
fn first_exchange(mount: &str) -> Step {
    steps(mount).into_iter().find(|step| step.name == "renameat2").unwrap()
}

fn killed_at(mount: &str, step: &Step) -> Folder {
    let folder = prepare(mount);
    let (said, _) = start(&folder, &[step.inject("signal=KILL")]).finish();
    assert_eq!(said, "killed", "{mount}, {step:?}");
    folder
}

/// What other programs see.
fn visible(folder: &Folder) -> Tree {
    tree(folder.root()).into_iter().filter(|(name, _)| !name.contains(".drift-witness-")).collect()
}

/// Whether the files are all new, as they must be unless they are all old.
#[track_caller]
fn is_new(folder: &Folder, place: &str) -> bool {
    let mut found = visible(folder);
    if found != new() {
        // Until a call meets the batch, the folders that it was making may be there.
        found.retain(|name, _| name != "sub" && name != "sub/dir");
        assert_eq!(found, old(), "{place}");
    }
    found == new()
}

/// The next write of each name must go through, and leave nothing of the batch.
#[track_caller]
fn assert_tidy_after_writes(folder: &Folder, place: &str) {
    for name in NAMES {
        let set = folder.set();
        set.track(name).unwrap();
        set.apply(Batch::new().write(name, "next"))
            .unwrap_or_else(|error| panic!("{place}: {error}"));
    }
    // With no unnamed files, a staging file has a random name that nobody looks for.
    let is_litter = |name: &String| {
        name.contains(".drift-witness-")
            && !(place.starts_with("fuse")
                && name.matches('.').count() == 3
                && name.ends_with(".new.tmp"))
    };
    assert_eq!(
        Vec::from_iter(tree(folder.root()).into_keys().filter(is_litter)),
        [""; 0],
        "{place}"
    );
}

#[test]
#[ignore = "needs mounts and strace; run under .ci/with-mounts"]
fn a_batch_killed_at_any_step_is_all_old_or_all_new_after_one_read_of_any_file() {
    if serve() {
        return;
    }
    for mount in ["ext4", "xfs", "tmpfs", "overlay", "fuse"] {
        let (mut outcomes, mut mixtures) = (Vec::new(), 0);
        for (step, name) in steps(mount).iter().zip(NAMES.iter().cycle()) {
            let (folder, place) = (killed_at(mount, step), format!("{mount}, {step:?}, {name}"));
            let left = visible(&folder);
            mixtures += usize::from(left != new() && left["f"] != START);
            drift_witness::track(folder.path(name)).unwrap();
            outcomes.push(is_new(&folder, &place));
            assert_tidy_after_writes(&folder, &place);
        }
        println!("{mount}: {} kills, {mixtures} left a mixture", outcomes.len());
        outcomes.dedup();
        assert_eq!((outcomes, mixtures > 5), (vec![false, true], true), "{mount}");
    }
}

#[test]
#[ignore = "needs mounts and strace; run under .ci/with-mounts"]
fn a_batch_whose_disk_is_full_at_any_step_is_all_old_or_all_new_as_it_says() {
    if serve() {
        return;
    }
    for mount in ["ext4", "fuse"] {
        let (steps, mut failures) = (steps(mount), 0);
        for (step, lasts) in steps.iter().flat_map(|step| [(step, ""), (step, "+")]) {
            // With every later `write` failing, the child could not report.
            if lasts == "+"
                && !["linkat", "mkdir", "fsync", "renameat2", "rename"].contains(&&*step.name)
            {
                continue;
            }
            let folder = prepare(mount);
            let (said, _) = start(&folder, &[step.inject("error=ENOSPC") + lasts]).finish();
            let place = format!("{mount}, {step:?}{lasts}: {said}");
            if said.starts_with("Indeterminate") {
                assert!(lasts == "+" && said.contains("so did undoing it"), "{place}");
                drift_witness::track(folder.path("f")).unwrap();
                is_new(&folder, &place);
            } else if said == "done" {
                assert_eq!(visible(&folder), new(), "{place}");
            } else {
                assert_eq!(visible(&folder), old(), "{place}");
                failures += 1;
            }
            assert_tidy_after_writes(&folder, &place);
        }
        println!("{mount}: {} calls, {failures} runs rolled back", steps.len());
        assert!(failures > 50, "{mount}");
    }
}

#[test]
#[ignore = "needs mounts; run under .ci/with-mounts"]
fn a_batch_that_a_real_disk_has_no_room_for_leaves_nothing() {
    let folder = folder_on("small");
    let (set, mut batch) = (folder.reader(), Batch::new());
    batch.write("f", "new").create("d/one", vec![1; 9 << 20]).create("d/two", vec![2; 9 << 20]);
    failure(set.apply(&batch), ErrorKind::Io(std::io::ErrorKind::StorageFull), &["space"]);
    assert_eq!(tree(folder.root()), tree_of(&[("f", START)]));
}

/// The folder after a kill when `f`, `g` and `junk` have changed, and the rest has not.
fn half_done() -> Folder {
    thread_local!(static STEP: OnceCell<Step> = const { OnceCell::new() });
    let last_flip =
        || steps("ext4").into_iter().filter(|step| step.name == "rename").nth(1).unwrap();
    let folder = STEP.with(|step| killed_at("ext4", step.get_or_init(last_flip)));
    assert_eq!((folder.text("g"), folder.text("run")), ("new".into(), "old run".into()));
    folder
}

#[test]
#[ignore = "needs mounts and strace; run under .ci/with-mounts"]
fn a_recovery_that_is_itself_killed_at_any_step_is_taken_up_by_the_next_read() {
    if serve() {
        return;
    }
    let read = |folder: &Folder, injections: &[String]| {
        Traced::start(&format!("read {}", folder.path("f").display()), injections).finish()
    };
    let steps = steps_in(&read(&half_done(), &[]).1);
    for step in &steps {
        let folder = half_done();
        assert_eq!(read(&folder, &[step.inject("signal=KILL")]).0, "killed");
        drift_witness::track(folder.path("run")).unwrap();
        assert!(!is_new(&folder, &format!("{step:?}")));
    }
    println!("{} kills", steps.len());
}

#[test]
#[ignore = "needs mounts and strace; run under .ci/with-mounts"]
fn any_call_ends_a_dead_batch_even_in_a_folder_that_was_moved() {
    if serve() {
        return;
    }
    let calls: [fn(&Folder); 4] = [
        |folder| {
            assert!(drift_witness::adopt(folder.path("f"), START).unwrap().verify().is_fresh())
        },
        |folder| assert!(drift_witness::create(folder.path("junk"), "").is_err()),
        |folder| drop(drift_witness::Reader::open(folder.path("junk")).unwrap()),
        |folder| {
            let moved = folder.root().with_extension("moved");
            std::fs::rename(folder.root(), &moved).unwrap();
            drift_witness::track(moved.join("sub/dir/run")).unwrap();
            std::fs::rename(moved, folder.root()).unwrap();
        },
    ];
    for call in calls {
        let folder = half_done();
        call(&folder);
        assert_eq!(tree(folder.root()), old());
    }
    // A check by stamp, from before the batch.
    let exchange = first_exchange("ext4");
    let folders = [prepare("ext4"), prepare("ext4"), prepare("ext4")];
    settle();
    for (folder, name) in folders.iter().zip(["f", "run", "g"]) {
        let set = folder.set();
        set.track(name).unwrap();
        let traced = start(folder, &[exchange.inject("signal=STOP")]);
        traced.kill_when_stopped();
        traced.finish();
        assert_fresh(&set);
        assert_eq!(tree(folder.root()), old());
    }
}

#[test]
#[ignore = "needs mounts and strace; run under .ci/with-mounts"]
fn recovery_deletes_nothing_that_someone_has_written_since() {
    if serve() {
        return;
    }
    let with = |mut tree: Tree, changes: &[(&str, &str)]| {
        tree.extend(tree_of(changes));
        tree
    };
    // They built on the new side, so the batch is finished.
    for put in [
        |it: &Folder, name| it.put(name, "theirs"),
        |it: &Folder, name| it.put_by_rename(name, "theirs"),
    ] {
        for name in ["f", "g", "junk"] {
            let folder = half_done();
            put(&folder, name);
            drift_witness::track(folder.path("run")).unwrap();
            assert_eq!(tree(folder.root()), with(new(), &[(name, "theirs")]));
        }
    }
    // They built on the old side, so it is undone.
    for changes in [
        &[("sub/dir/run", "theirs"), ("sub/dir", ""), ("sub", "")][..],
        &[("linked", "theirs"), ("twin", "theirs")],
    ] {
        let folder = half_done();
        folder.put(changes[0].0, "theirs");
        drift_witness::track(folder.path("f")).unwrap();
        let mut found = tree(folder.root());
        found.retain(|name, text| !(name.starts_with("linked.displaced-") && text == "old linked"));
        assert_eq!(found, with(old(), changes));
    }
    // They built on both, so it is undone and the version that cannot go back is kept.
    let folder = half_done();
    ["f", "sub/dir/run"].into_iter().for_each(|name| folder.put(name, "theirs"));
    drift_witness::track(folder.path("g")).unwrap();
    let kept = folder.names().into_iter().find(|name| name.starts_with("f.displaced-")).unwrap();
    let changes =
        [("f", "theirs"), (&kept, START), ("sub/dir/run", "theirs"), ("sub/dir", ""), ("sub", "")];
    assert_eq!(tree(folder.root()), with(old(), &changes));
}

#[test]
#[ignore = "needs mounts and strace; run under .ci/with-mounts"]
fn a_write_by_another_program_half_way_stays_and_the_batch_is_rolled_back() {
    if serve() {
        return;
    }
    let exchange = first_exchange("ext4");
    for name in ["g", "junk", "linked"] {
        let folder = prepare("ext4");
        let traced = start(&folder, &[exchange.inject("signal=STOP")]);
        traced.when_stopped(|| folder.put_by_rename(name, "theirs"));
        let (said, _) = traced.finish();
        let mut expected = old();
        expected.insert(name.into(), "theirs".into());
        assert_eq!((&*said, tree(folder.root())), ("refused", expected));
    }
}

#[test]
#[ignore = "needs mounts; run under .ci/with-mounts"]
fn a_batch_spans_filesystems_and_a_move_between_them_keeps_mode_and_time() {
    let (here, there) = (folder_on("ext4"), folder_on("tmpfs"));
    here.chmod("f", 0o750);
    let modified = |path: PathBuf| path.metadata().unwrap().modified().unwrap();
    let (set, before) = (here.reader(), modified(here.path("f")));
    set.track(there.path("f")).unwrap();
    set.apply(Batch::new().rename("f", there.path("g")).write(there.path("f"), "new")).unwrap();
    assert_eq!(tree(there.root()), tree_of(&[("f", "new"), ("g", &format!("x {START}"))]));
    assert_eq!(
        (here.names().len(), there.mode("g"), modified(there.path("g"))),
        (0, 0o750, before)
    );
    assert_fresh(&set);
}

#[test]
#[ignore = "needs mounts; run under .ci/with-mounts"]
fn a_file_that_is_mounted_on_its_own_is_refused_with_nothing_changed() {
    let folder = folder_on("ext4");
    folder.put("mounted", "");
    let other = folder_on("tmpfs");
    run(Command::new("mount").arg("--bind").arg(other.path("f")).arg(folder.path("mounted")));
    let _mounted = Mounted(folder.path("mounted"));
    let set = folder.reader();
    set.track("mounted").unwrap();
    let outcome = set.apply(Batch::new().write("f", "").write("mounted", ""));
    failure(outcome, ErrorKind::Unsupported, &["step 2", "mounted on its own"]);
    assert_eq!(tree(folder.root()), tree_of(&[("f", START), ("mounted", START)]));
}

#[test]
#[ignore = "needs mounts; run under .ci/with-mounts"]
fn eight_processes_that_move_amounts_between_accounts_keep_the_total() {
    const ACCOUNTS: [&str; 5] = ["a", "b", "c", "d/d", "d/e"];
    const TRANSFERS: usize = 40;
    /// An account's file has a line for each amount that came or went.
    fn balance(text: &str) -> i64 {
        text.lines().map(|line| line.parse::<i64>().unwrap()).sum()
    }
    if let Some(job) = child::job() {
        let (seed, root) = job.split_once(' ').unwrap();
        let (mut random, mut done) = (fastrand::Rng::with_seed(seed.parse().unwrap()), 0);
        while done < TRANSFERS {
            let (set, mut batch) = (ReadSet::new(root).unwrap(), Batch::new());
            let (mut names, amount) = (ACCOUNTS, random.i64(1..100));
            random.shuffle(&mut names);
            let texts = names.map(|name| set.read_to_string(name).unwrap());
            if set.verify().is_fresh() {
                assert_eq!(balance(&texts.concat()), 5000, "a fresh set saw half a batch");
            }
            batch.write(names[0], format!("{}-{amount}\n", texts[0]));
            batch.write(names[1], format!("{}{amount}\n", texts[1]));
            match set.apply(&batch) {
                Ok(_) => done += 1,
                Err(error) => assert_eq!(error.kind(), ErrorKind::Refused, "{error}"),
            }
        }
        return;
    }
    for mount in ["ext4", "xfs", "tmpfs", "overlay"] {
        let folder = folder_on(mount);
        ACCOUNTS.into_iter().for_each(|name| folder.put(name, "1000\n"));
        let start = |seed| child::command(&format!("{seed} {}", folder.root().display())).spawn();
        Vec::from_iter((0..8).map(start))
            .into_iter()
            .for_each(|it| drop(child::passes(it.unwrap())));
        let all = ACCOUNTS.map(|name| folder.text(name)).concat();
        assert_eq!((balance(&all), all.lines().count()), (5000, 5 + 2 * 8 * TRANSFERS), "{mount}");
        assert_eq!(visible(&folder), tree(folder.root()), "{mount}");
    }
}
