//! Where a set keeps its records: in memory here, and in the store for a scope.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::check::{PAGE_LEN, Page};
use crate::record::Record;
use crate::{Result, Subject};

/// Is given a subject's position in the request and its record, and returns what to keep.
pub(crate) type Amendment<'a> = dyn FnMut(usize, Option<Record>) -> Option<Record> + 'a;

pub(crate) trait Ledger: Send + Sync {
    /// All records at one moment, in order of subject. Their details may be left out.
    fn pages(&self) -> Result<Vec<Box<dyn Page>>>;

    fn get(&self, subject: &Subject) -> Result<Option<Record>>;

    /// Changes the records of `subjects` in one atomic step. Sorted subjects are the fastest.
    fn amend(&self, subjects: &[Subject], amend: &mut Amendment<'_>) -> Result<()>;

    fn clear(&self) -> Result<()>;
}

/// Sorted pages that are copied on write, so a check holds no lock while it runs.
#[derive(Default)]
pub(crate) struct Memory(Mutex<Vec<Arc<Vec<Record>>>>);

impl Memory {
    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Vec<Record>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// No page is empty.
fn page_of(pages: &[Arc<Vec<Record>>], subject: &Subject) -> usize {
    pages.partition_point(|page| page[0].subject <= *subject).saturating_sub(1)
}

/// Replaces, inserts or removes the record of `subject` in a sorted page.
pub(crate) fn amend_page(
    page: &mut Vec<Record>,
    subject: &Subject,
    amend: impl FnOnce(Option<Record>) -> Option<Record>,
) {
    let place = page.binary_search_by(|record| record.subject.cmp(subject));
    match (place, amend(place.ok().map(|index| page[index].clone()))) {
        (Ok(index), Some(record)) => page[index] = record,
        (Ok(index), None) => drop(page.remove(index)),
        (Err(index), Some(record)) => page.insert(index, record),
        (Err(_), None) => {}
    }
}

impl Ledger for Memory {
    fn pages(&self) -> Result<Vec<Box<dyn Page>>> {
        Ok(self.lock().iter().map(|page| Box::new(page.clone()) as _).collect())
    }

    fn get(&self, subject: &Subject) -> Result<Option<Record>> {
        let pages = self.lock();
        let find = |page: &Arc<Vec<Record>>| {
            Some(page[page.binary_search_by(|record| record.subject.cmp(subject)).ok()?].clone())
        };
        Ok(pages.get(page_of(&pages, subject)).and_then(find))
    }

    fn amend(&self, subjects: &[Subject], amend: &mut Amendment<'_>) -> Result<()> {
        let mut pages = self.lock();
        for (position, subject) in subjects.iter().enumerate() {
            let index = page_of(&pages, subject);
            if pages.is_empty() {
                pages.push(Arc::default());
            }
            let page = Arc::make_mut(&mut pages[index]);
            if page.len() == page.capacity() {
                // Doubling would leave a third of a large set's memory unused.
                page.reserve_exact(16);
            }
            amend_page(page, subject, |record| amend(position, record));
            if page.is_empty() {
                pages.remove(index);
            } else if page.len() > PAGE_LEN {
                let upper = page.split_off(PAGE_LEN / 2);
                page.shrink_to_fit();
                pages.insert(index + 1, Arc::new(upper));
            }
        }
        Ok(())
    }

    fn clear(&self) -> Result<()> {
        self.lock().clear();
        Ok(())
    }
}

impl Page for Arc<Vec<Record>> {
    fn len(&self) -> usize {
        Vec::len(self)
    }

    fn records(&self) -> Result<Cow<'_, [Record]>> {
        Ok(Cow::Borrowed(self))
    }
}
