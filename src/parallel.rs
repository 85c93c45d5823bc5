//! Short-lived worker threads. There is no pool, so a child after `fork` has none to miss.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::sys;

thread_local! {
    /// Whether this thread shares its job with others.
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// How many threads a job gets, the caller's included.
#[derive(Clone, Copy)]
pub(crate) struct Threads {
    at_first: usize,
    /// Once it turns out to wait, as on a cold cache or a network mount.
    if_waiting: usize,
}

impl Threads {
    pub fn exactly(count: usize) -> Threads {
        Threads { at_first: count, if_waiting: count }
    }

    /// For work on this machine that is enough to keep `useful` cores busy.
    pub fn for_cores(useful: usize) -> Threads {
        const MOST: usize = 20;
        // Asking costs several file reads, so small jobs do not ask.
        let cores = || match thread::available_parallelism().map_or(1, usize::from) {
            1 => 1,
            // The scheduler may queue a new thread behind another, and leave a core idle for a while.
            cores => cores + 1,
        };
        // One huge file among small ones would otherwise be left to one core.
        let (least, most) = if IS_WORKER.get() { (32, 1) } else { (2, MOST) };
        let at_first = if useful < least { 1 } else { cores().min(useful).min(MOST) };
        Threads { at_first, if_waiting: at_first.max(most) }
    }

    /// Each thread opens files, and going faster must not leave the host without descriptors.
    fn affordable(self) -> usize {
        const DESCRIPTORS_A_THREAD: usize = 16;
        self.if_waiting.min(sys::most_descriptors() / DESCRIPTORS_A_THREAD).max(self.at_first)
    }

    pub fn are_several(self) -> bool {
        self.at_first > 1
    }
}

/// As [`map`], starting nothing new after a failure.
pub(crate) fn try_map<T: Sync, R: Send, E: Send>(
    items: &[T],
    threads: Threads,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let failed = AtomicBool::new(false);
    let attempt = |item: &T| {
        (!failed.load(Ordering::Relaxed))
            .then(|| work(item).inspect_err(|_| failed.store(true, Ordering::Relaxed)))
    };
    map(items, threads, attempt).into_iter().flatten().collect()
}

/// Maps `items`, and returns the results in their order.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: Threads,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    if threads.if_waiting.min(items.len()) < 2 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let drain = |before_each: &mut dyn FnMut(usize)| {
        let claim = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let item = items.get(index)?;
            before_each(items.len() - index);
            Some((index, work(item)))
        };
        std::iter::from_fn(claim).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let (mut helpers, mut pace, _role) = (Vec::new(), Pace::new(), Role(IS_WORKER.get()));
        let help = || {
            IS_WORKER.set(true);
            drain(&mut |_| {})
        };
        let mut done = drain(&mut |left| {
            let wanted = if pace.has_waited() { threads.affordable() } else { threads.at_first };
            while 1 + helpers.len() < wanted.min(left) {
                IS_WORKER.set(true);
                helpers.push(thread::Builder::new().spawn_scoped(scope, help));
            }
        });
        // A thread that cannot start leaves its share to the others.
        for helper in helpers.into_iter().flatten() {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Puts back whether the thread was a worker before.
struct Role(bool);

impl Drop for Role {
    fn drop(&mut self) {
        IS_WORKER.set(self.0);
    }
}

/// Tells a thread that waits from one that computes. A short job never pays for asking.
struct Pace {
    asked: Instant,
    /// How often the thread had slept when it was first asked.
    slept: Option<u64>,
}

impl Pace {
    fn new() -> Pace {
        Pace { asked: Instant::now(), slept: None }
    }

    fn has_waited(&mut self) -> bool {
        // Now and then any thread waits for a lock.
        const BY_CHANCE: u64 = 8;
        if self.asked.elapsed() < Duration::from_millis(1) {
            return false;
        }
        let slept = sys::times_slept();
        self.asked = Instant::now();
        slept > *self.slept.get_or_insert(slept) + BY_CHANCE
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn threads_that_ran(threads: Threads) -> usize {
        let wait = |item: &usize| {
            thread::sleep(Duration::from_millis(5));
            (*item, thread::current().id())
        };
        let items: Vec<_> = (0..100).collect();
        let (results, ran): (Vec<_>, HashSet<_>) = map(&items, threads, wait).into_iter().unzip();
        assert_eq!(results, items);
        ran.len()
    }

    #[test]
    fn a_job_that_waits_gets_more_threads_unless_its_count_is_fixed() {
        assert!(threads_that_ran(Threads::for_cores(1)) > 2);
        assert!(threads_that_ran(Threads::exactly(2)) <= 2);
    }
}
