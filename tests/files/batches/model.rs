//! Random batches against a model of the folder and of what the set has seen.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;

const NAMES: &[&str] = &["a", "b", "c", "d/e", "d/g/h"];
const TEXTS: &[&str] = &["1\n", "1\n2\n", "2\n2\n3\n", ""];
const WORDS: &[&str] = &["1", "2", "3"];

type Word = &'static str;

#[derive(Clone, Debug)]
enum Step {
    Write(Word, Word),
    Create(Word, Word),
    Edit { name: Word, old: Word, new: Word, all: bool },
    Move(Word, Word),
    Remove(Word),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Knowledge {
    Read,
    Unread,
    /// It was read without line hashes, and then someone changed it.
    Drifted,
}

#[derive(Clone, Debug)]
struct File {
    text: String,
    is_executable: bool,
    knowledge: Knowledge,
}

#[derive(Clone, Default)]
struct Model {
    files: BTreeMap<Word, File>,
    folders: BTreeSet<String>,
}

impl Model {
    /// Takes the step, unless it is at fault.
    fn take(&mut self, step: &Step) -> Option<()> {
        let is_read = |file: &&mut File| file.knowledge == Knowledge::Read;
        match *step {
            Step::Write(name, text) if self.files.contains_key(name) => {
                self.files.get_mut(name).filter(is_read)?.text = text.into();
            }
            Step::Create(name, _) if self.files.contains_key(name) => return None,
            Step::Write(name, text) | Step::Create(name, text) => {
                let file =
                    File { text: text.into(), is_executable: false, knowledge: Knowledge::Read };
                self.files.insert(name, file);
            }
            Step::Edit { name, old, new, all } => {
                let file = self.files.get_mut(name).filter(is_read)?;
                let count = file.text.matches(old).count();
                file.text =
                    (count == 1 || (all && count > 1)).then(|| file.text.replace(old, new))?;
            }
            Step::Move(from, to) => {
                let is_free = from == to || !self.files.contains_key(to);
                self.files
                    .get(from)
                    .filter(|file| is_free && file.knowledge != Knowledge::Drifted)?;
                let file = self.files.remove(from)?;
                self.files.insert(to, file);
            }
            Step::Remove(name) => {
                self.files.get_mut(name).filter(is_read)?;
                self.files.remove(name);
            }
        }
        Some(())
    }

    /// Folders are made for the files that there are in the end, and never removed.
    fn tree(&mut self) -> Tree {
        for name in self.files.keys() {
            self.folders.extend(name.match_indices('/').map(|(slash, _)| name[..slash].to_owned()));
        }
        let file = |(name, file): (&Word, &File)| {
            (name.to_string(), [if file.is_executable { "x " } else { "" }, &file.text].concat())
        };
        let folders = self.folders.iter().map(|folder| (folder.clone(), String::new()));
        self.files.iter().map(file).chain(folders).collect()
    }
}

fn step() -> impl Strategy<Value = Step> {
    let (name, text, word) = (|| select(NAMES), || select(TEXTS), || select(WORDS));
    prop_oneof![
        2 => (name(), text()).prop_map(|(name, text)| Step::Write(name, text)),
        1 => (name(), text()).prop_map(|(name, text)| Step::Create(name, text)),
        3 => (name(), word(), word(), any::<bool>())
            .prop_map(|(name, old, new, all)| Step::Edit { name, old, new, all }),
        4 => (name(), name()).prop_map(|(from, to)| Step::Move(from, to)),
        1 => name().prop_map(Step::Remove),
    ]
}

fn file() -> impl Strategy<Value = File> {
    use Knowledge::{Drifted, Read, Unread};
    let knowledge = select(&[Read, Read, Read, Read, Unread, Drifted]);
    (select(TEXTS), any::<bool>(), knowledge).prop_map(|(text, is_executable, knowledge)| File {
        text: text.into(),
        is_executable,
        knowledge,
    })
}

fn batch_of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Batch {
    let mut batch = Batch::new();
    for step in steps {
        match *step {
            Step::Write(name, text) => batch.write(name, text),
            Step::Create(name, text) => batch.create(name, text),
            Step::Edit { name, old, new, all: false } => batch.edit(name, old, new),
            Step::Edit { name, old, new, all: true } => batch.edit_all(name, old, new),
            Step::Move(from, to) => batch.rename(from, to),
            Step::Remove(name) => batch.remove(name),
        };
    }
    batch
}

fn lay_out(model: &Model) -> (Folder, ReadSet) {
    let folder = Folder::new();
    folder.delete("f");
    let set = folder.set();
    for (name, file) in &model.files {
        folder.put(name, if file.knowledge == Knowledge::Drifted { "earlier" } else { &file.text });
        folder.chmod(name, if file.is_executable { 0o755 } else { 0o644 });
        match file.knowledge {
            Knowledge::Read => drop(set.read_to_string(name).unwrap()),
            Knowledge::Drifted => set.track(name).unwrap(),
            Knowledge::Unread => {}
        }
        folder.put(name, &file.text);
    }
    set.glob("**/*").unwrap();
    set.list(".").unwrap();
    (folder, set)
}

#[test]
fn random_batches_do_what_a_model_of_the_folder_does() {
    let (refused, changed) = (Cell::new(0), Cell::new(0));
    let files = prop::collection::btree_map(select(NAMES), file(), 0..5);
    let batches = prop::collection::vec(prop::collection::vec(step(), 1..14), 1..3);
    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(files, batches), |(files, batches)| {
        let mut model = Model { files, ..Model::default() };
        let (folder, set) = lay_out(&model);
        for steps in batches {
            model.tree();
            let (valid, wrong): (Vec<_>, Vec<_>) =
                (0..steps.len()).partition(|index| model.take(&steps[*index]).is_some());
            if !wrong.is_empty() {
                let found = faults(&folder, &set, &batch_of(&steps));
                assert_eq!(Vec::from_iter(found.into_iter().map(|(index, _)| index)), wrong);
                refused.update(|count| count + 1);
            }
            let applied = set.apply(&batch_of(valid.iter().map(|index| &steps[*index]))).unwrap();
            changed.update(|count| count + usize::from(applied.files.len() > 1));
            assert_eq!(tree(folder.root()), model.tree());
            let report = set.verify();
            let drifted =
                report.findings().iter().map(|finding| finding.subject().unwrap().as_str());
            let expected =
                model.files.iter().filter(|(_, file)| file.knowledge == Knowledge::Drifted);
            assert!(drifted.eq(expected.map(|(name, _)| *name)), "{report}");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(refused.get() > 100 && changed.get() > 100, "{refused:?} {changed:?}");
}
