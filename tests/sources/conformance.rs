//! What every source must do, as one suite.

use std::sync::{Arc, Barrier};
use std::thread;

use drift_witness::{ChangeKind, ErrorKind, Freshness, ReadSet, Source, Subject, Trust, Verdict};

use crate::support::set_over;

const WRITERS: usize = 8;
const TURNS: usize = 5;

/// A source, and a subject of it that does not exist yet.
pub struct Fixture {
    /// Makes a set with a client of its own, as another process would have.
    pub set: Box<dyn Fn() -> ReadSet + Sync>,
    pub subject: Subject,
    /// Different contents of one size, each as it reads back.
    pub values: Vec<Vec<u8>>,
    pub can_remove: bool,
}

impl Fixture {
    pub fn of<S: Source>(name: &str, source: impl Fn() -> Arc<S> + Sync + 'static) -> Fixture {
        Fixture {
            set: Box::new(move || set_over(&source())),
            subject: Subject::named(name),
            values: numbers(),
            can_remove: true,
        }
    }

    fn reader(&self) -> ReadSet {
        let reads = (self.set)();
        reads.track(&self.subject).unwrap();
        reads
    }

    fn put(&self, value: usize) {
        self.reader().write(&self.subject, &self.values[value]).unwrap();
    }

    fn value(&self) -> Option<usize> {
        (self.set)().read_optional(&self.subject).unwrap().map(|content| self.number(&content))
    }

    fn number(&self, content: &[u8]) -> usize {
        self.values.iter().position(|value| value == content).unwrap()
    }

    /// Writers that have all read the same thing write at once.
    fn race(&self) {
        let barrier = Barrier::new(WRITERS);
        let outcomes = thread::scope(|scope| {
            let writers: [_; WRITERS] = std::array::from_fn(|writer| {
                let (reads, barrier) = (self.reader(), &barrier);
                scope.spawn(move || {
                    barrier.wait();
                    reads.write(&self.subject, &self.values[writer + 1]).map(|_| writer + 1)
                })
            });
            writers.map(|writer| writer.join().unwrap())
        });
        for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
            assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
        }
        assert_eq!(outcomes.into_iter().flatten().collect::<Vec<_>>(), [self.value().unwrap()]);
    }
}

fn numbers() -> Vec<Vec<u8>> {
    (0..=WRITERS * TURNS).map(|count| format!("{count:04}").into()).collect()
}

fn change(reads: &ReadSet) -> ChangeKind {
    match reads.verify().findings() {
        [Verdict::Drifted(change)] => change.kind().clone(),
        other => panic!("not one change: {other:?}"),
    }
}

pub fn absence_is_fresh_until_something_appears(it: &Fixture) {
    let reads = it.reader();
    reads.verify().require_fresh().unwrap();
    it.put(0);
    assert_eq!(change(&reads), ChangeKind::Appeared);
    assert_eq!(reads.write(&it.subject, &it.values[1]).unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(it.value(), Some(0));
}

pub fn a_change_of_the_same_size_is_drift_and_refuses_a_write(it: &Fixture) {
    it.put(0);
    let reads = it.reader();
    it.put(1);
    assert_eq!(reads.verify().freshness(), Freshness::Drifted);
    assert_eq!(reads.write(&it.subject, &it.values[2]).unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(it.value(), Some(1));
}

pub fn a_change_that_is_undone_is_fresh_and_allows_a_write(it: &Fixture) {
    it.put(0);
    let reads = it.reader();
    it.put(1);
    it.put(0);
    reads.verify().require_fresh().unwrap();
    reads.write(&it.subject, &it.values[2]).unwrap();
    assert_eq!(it.value(), Some(2));
}

pub fn ones_own_writes_are_not_drift(it: &Fixture) {
    let reads = it.reader();
    for value in &it.values[..3] {
        let written = reads.write(&it.subject, value).unwrap();
        written.witness.verify().require_fresh().unwrap();
        reads.clone().with_trust(Trust::Never).verify().require_fresh().unwrap();
    }
}

pub fn a_remove_is_conditional_or_is_not_done(it: &Fixture) {
    it.put(0);
    let outdated = it.reader();
    it.put(1);
    assert_eq!(outdated.remove(&it.subject).unwrap_err().kind(), ErrorKind::Refused);
    let (remover, bystander) = (it.reader(), it.reader());
    let removed = remover.remove(&it.subject);
    remover.verify().require_fresh().unwrap();
    if it.can_remove {
        removed.unwrap();
        assert_eq!(change(&bystander), ChangeKind::Deleted);
        it.put(2);
        assert_eq!(bystander.verify().freshness(), Freshness::Drifted);
    } else {
        assert_eq!(removed.unwrap_err().kind(), ErrorKind::Unenforced);
        assert_eq!(it.value(), Some(1));
    }
}

pub fn one_of_eight_racing_creates_wins(it: &Fixture) {
    it.race();
}

pub fn one_of_eight_racing_replaces_wins(it: &Fixture) {
    it.put(0);
    it.race();
}

pub fn eight_writers_on_a_counter_lose_nothing(it: &Fixture) {
    let next = |now: Option<&[u8]>| Ok(it.values[now.map_or(0, |now| it.number(now)) + 1].clone());
    thread::scope(|scope| {
        for _ in 0..WRITERS {
            let reads = (it.set)();
            scope.spawn(move || {
                (0..TURNS).for_each(|_| drop(reads.update(&it.subject, next).unwrap()))
            });
        }
    });
    assert_eq!(it.value(), Some(WRITERS * TURNS));
}

/// Makes a test of each rule. `$make` gives a [`Fixture`] and whatever must outlive it.
macro_rules! suite {
    ($make:expr $(, $mark:meta)?) => {
        $crate::conformance::suite!($make, [$(#[$mark])?]
            absence_is_fresh_until_something_appears
            a_change_of_the_same_size_is_drift_and_refuses_a_write
            a_change_that_is_undone_is_fresh_and_allows_a_write
            ones_own_writes_are_not_drift
            a_remove_is_conditional_or_is_not_done
            one_of_eight_racing_creates_wins
            one_of_eight_racing_replaces_wins
            eight_writers_on_a_counter_lose_nothing);
    };
    ($make:expr, [$($mark:tt)*] $rule:ident $($rest:ident)*) => {
        #[test]
        $($mark)*
        fn $rule() {
            let (fixture, _kept) = $make;
            $crate::conformance::$rule(&fixture);
        }
        $crate::conformance::suite!($make, [$($mark)*] $($rest)*);
    };
    ($make:expr, $marks:tt) => {};
}
pub(crate) use suite;

mod files {
    use super::*;

    suite!({
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().to_owned();
        let fixture = Fixture {
            set: Box::new(move || ReadSet::new(&root).unwrap()),
            subject: Subject::parse("f"),
            values: numbers(),
            can_remove: true,
        };
        (fixture, folder)
    });
}

mod git {
    use super::*;
    use crate::support::repository::Repository;

    fn fixture(repository: Repository) -> (Fixture, Repository) {
        for _ in 0..=WRITERS * TURNS {
            repository.git("commit --allow-empty --message=next");
        }
        let ids = repository.git("rev-list HEAD");
        let values = ids.lines().map(|id| format!("{id}\n").into()).collect();
        let git = repository.source();
        (Fixture { values, ..Fixture::of("git:refs/heads/it", move || git.clone()) }, repository)
    }

    suite!(fixture(Repository::new()));

    /// Reftable, or SHA-256 where git is too old for that.
    mod newest_format {
        use super::*;

        suite!(fixture(Repository::of_every_kind().pop().unwrap()));
    }
}

#[cfg(feature = "http")]
mod http {
    use drift_witness::sources::{Http, Preconditions};

    use super::*;

    suite!({
        let (_, server) = crate::support::shelf::Shelf::serve();
        let origin = server.url("");
        let http = move || Arc::new(Http::new().enforces(&origin, Preconditions::ALL));
        (Fixture::of(&server.url("/it"), http), server)
    });
}

#[cfg(feature = "object")]
mod objects_in_memory {
    use drift_witness::sources::{Objects, Preconditions};

    use super::*;

    suite!({
        let store = Arc::new(object_store::memory::InMemory::new());
        let objects = move || {
            Arc::new(Objects::new("mem://", store.clone()).enforces("mem://", Preconditions::ALL))
        };
        (Fixture { can_remove: false, ..Fixture::of("mem://it", objects) }, ())
    });
}

#[cfg(feature = "bundled")]
#[path = "../../examples/sqlite_row.rs"]
#[allow(dead_code)]
mod example;

#[cfg(feature = "bundled")]
mod sqlite_row {
    use super::*;

    suite!({
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("app.db");
        (Fixture::of("row:it", move || example::Rows::open(&path).unwrap()), folder)
    });
}
