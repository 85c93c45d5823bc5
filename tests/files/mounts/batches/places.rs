//! Batches on disks that are full, several or shared by many processes.

use super::*;

#[test]
#[ignore = "needs mounts; run under .ci/with-mounts"]
fn a_batch_that_a_real_disk_has_no_room_for_leaves_nothing() {
    let folder = folder_on("small");
    let (set, mut batch) = (folder.reader(), Batch::new());
    batch.write("f", "new").create("d/one", vec![1; 9 << 20]).create("d/two", vec![2; 9 << 20]);
    failure(set.apply(&batch), ErrorKind::Io(std::io::ErrorKind::StorageFull), &["space"]);
    assert_eq!(tree(folder.root()), tree_of(&[("f", START)]));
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
