//! Short-lived worker threads. There is no pool, so a child after `fork` has none to miss.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// How many threads to use on work that is enough to keep `useful` of them busy.
pub(crate) fn cores(useful: usize) -> usize {
    const MOST: usize = 16;
    // Asking costs several file reads, so small jobs do not ask.
    if useful < 2 || IS_WORKER.get() {
        return 1;
    }
    thread::available_parallelism().map_or(1, usize::from).min(useful).min(MOST)
}

/// As [`map`], starting nothing new after a failure.
pub(crate) fn try_map<T: Sync, R: Send, E: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let failed = AtomicBool::new(false);
    let attempt = |item: &T| {
        (!failed.load(Ordering::Relaxed))
            .then(|| work(item).inspect_err(|_| failed.store(true, Ordering::Relaxed)))
    };
    map(items, threads, attempt).into_iter().flatten().collect()
}

/// Maps `items` in order, on up to `threads` threads, this one included.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let threads = threads.min(items.len());
    if threads < 2 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let drain = || {
        let was_worker = IS_WORKER.replace(true);
        let claim = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            Some((index, work(items.get(index)?)))
        };
        let done: Vec<_> = std::iter::from_fn(claim).collect();
        IS_WORKER.set(was_worker);
        done
    };
    let mut done = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let helpers: Vec<_> = (1..threads)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok())
            .collect();
        let mut done = drain();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
