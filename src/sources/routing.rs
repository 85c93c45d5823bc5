//! Which source serves which subject.

use std::any::Any;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use super::{Files, Git, Listings, refuse_credentials};
use crate::evidence::{Origin, Record};
use crate::subject::{GIT, Root};
use crate::{Error, ErrorKind, Result, Source, Subject};

/// The origin of a git ref in a set, whose name says which repository it is of.
const AS_NAMED: &str = "the repository that it names";
/// Starts the origin that a manifest gives to each further source of one name that states none.
const NUMBERED: &str = "source number ";

/// The sources of one read set or manifest.
#[derive(Clone)]
pub(crate) struct Sources {
    pub files: Arc<Files>,
    listings: Arc<Listings>,
    git: Arc<Git>,
    /// By scope. What is attached under `None` serves the scopes too.
    tables: Arc<RwLock<HashMap<Option<Arc<str>>, Table>>>,
    scope: Option<Arc<str>>,
    /// Serves what nothing here does.
    fallback: Option<Arc<Sources>>,
}

#[derive(Default)]
struct Table {
    /// The latest comes last and is asked first.
    attached: Vec<Arc<dyn Source>>,
    /// The root's, with the deadline of the `Git` that was attached last.
    git: Option<Arc<Git>>,
    /// The sources that each subject was fetched from, the latest last.
    routes: HashMap<Subject, Vec<Route>>,
}

#[derive(Clone)]
struct Route {
    origin: Option<Origin>,
    source: Arc<dyn Source>,
}

impl Sources {
    pub fn new(root: Root) -> Sources {
        Sources::with_git(Git::new(root.path()), root)
    }

    pub fn with_git(git: Git, root: Root) -> Sources {
        let (git, listings) = (Arc::new(git), Arc::new(Listings(root.clone())));
        let (files, tables) = (Arc::new(Files(root)), Arc::default());
        Sources { files, listings, git, tables, scope: None, fallback: None }
    }

    /// The sources of a stored scope: these, and its own. All handles on one scope share them.
    #[cfg(feature = "store")]
    pub fn of_scope(&self, name: &str) -> Sources {
        Sources { scope: Some(name.into()), ..self.clone() }
    }

    pub fn backed_by(&self, fallback: &Arc<Sources>) -> Sources {
        Sources { fallback: Some(fallback.clone()), ..self.clone() }
    }

    pub fn root(&self) -> &Root {
        &self.files.0
    }

    pub fn attach(&self, source: Arc<dyn Source>) {
        self.change(|table| {
            if let Some(attached) = as_git(&*source) {
                table.git = Some(Arc::new(self.git.with_deadline_of(attached)));
            }
            table.attached.retain(|other| !Arc::ptr_eq(other, &source));
            table.attached.push(source);
        });
    }

    /// Sends `subject` back to the source that fetched it. Two sources that state no origin
    /// may be two databases, so a check asks both.
    pub fn route(&self, subject: &Subject, source: Arc<dyn Source>) {
        let origin = origin_of(&*source, subject);
        self.change(|table| {
            let routes = table.routes.entry(subject.clone()).or_default();
            routes.retain(|other| {
                origin.is_none() && other.origin.is_none() && !Arc::ptr_eq(&other.source, &source)
            });
            routes.push(Route { origin, source });
        });
    }

    /// As [`Sources::route`] for an input of a manifest, where each source of one name is an
    /// input of its own. Returns the origin that tells it from the others.
    pub fn route_input(&self, input: &Record, source: Arc<dyn Source>) -> Option<Origin> {
        let is_it = |other: &Arc<dyn Source>| Arc::ptr_eq(other, &source);
        let routes = self.routes(&input.subject);
        let origin = input.origin.clone().or_else(|| {
            match routes.iter().find(|route| is_it(&route.source)) {
                Some(known) => known.origin.clone(),
                None if self.find(&input.subject, None).is_none_or(|usual| is_it(&usual)) => None,
                None => Some(Origin::new(format!("{NUMBERED}{}", routes.len() + 2))),
            }
        });
        self.change(|table| {
            let routes = table.routes.entry(input.subject.clone()).or_default();
            routes.retain(|other| other.origin != origin);
            routes.push(Route { origin: origin.clone(), source });
        });
        origin
    }

    /// Drops the routes of a subject, but for the latest `kept`.
    pub fn trim_routes(&self, subject: &Subject, kept: usize) {
        if self.routes(subject).len() > kept {
            self.change(|table| match table.routes.get_mut(subject).filter(|_| kept > 0) {
                Some(routes) => drop(routes.drain(..routes.len().saturating_sub(kept))),
                None => drop(table.routes.remove(subject)),
            });
        }
    }

    pub fn clear_routes(&self) {
        self.change(|table| table.routes.clear());
    }

    pub fn git_origin() -> Origin {
        Origin::new(AS_NAMED.into())
    }

    /// The source for a first look at `subject`.
    pub fn serving(&self, subject: &Subject) -> Result<Arc<dyn Source>> {
        let is_usual =
            |route: &Route| route.origin.as_ref().is_none_or(|it| !it.starts_with(NUMBERED));
        let latest = || self.routes(subject).into_iter().rfind(is_usual).map(|route| route.source);
        let found = self.built_in(subject).or_else(latest).or_else(|| self.find(subject, None));
        found.ok_or_else(|| unserved(subject))
    }

    /// The source that `record` was read from.
    pub fn of(&self, record: &Record) -> Result<Arc<dyn Source>> {
        let (subject, origin) = (&record.subject, record.origin.as_ref());
        if origin.is_some_and(|origin| **origin == AS_NAMED) {
            return Ok(self.git());
        }
        let found = self.built_in(subject).or_else(|| self.find(subject, origin));
        found.ok_or_else(|| match (self.serving(subject), origin) {
            (Ok(other), Some(origin)) => read_elsewhere(subject, origin, &*other),
            _ => unserved(subject),
        })
    }

    /// The other sources that a set has read the subject from, besides [`Sources::of`].
    pub fn earlier(&self, record: &Record) -> Vec<Arc<dyn Source>> {
        if record.subject.is_file() {
            return Vec::new();
        }
        let routes = self.routes(&record.subject).into_iter().rev();
        routes.filter(|route| route.origin == record.origin).skip(1).map(|it| it.source).collect()
    }

    /// The one spelling of `given` for someone whose working directory is `folder`.
    pub fn resolve(&self, folder: &camino::Utf8Path, given: Subject) -> Result<Subject> {
        let mut subject = given;
        if subject.is_ambiguous() {
            let is_served = self.serving(&Subject::named(subject.as_str())).is_ok();
            if subject.is_file() || !is_served {
                let exists = folder.join(subject.as_str()).symlink_metadata().is_ok();
                subject = exists
                    .then(|| subject.as_file())
                    .ok_or_else(|| subject.not_a_file(is_served))?;
            }
        }
        let subject = self.root().subject_from(folder, subject)?;
        Ok(match self.repository(&subject) {
            Some(top) => self.in_repository(&subject, &top),
            None => subject,
        })
    }

    /// The repository that a first look at `subject` goes to, if it is a git ref.
    fn repository(&self, subject: &Subject) -> Option<std::path::PathBuf> {
        subject.strip_prefix(GIT)?;
        as_git(&*self.serving(subject).ok()?).map(|git| git.repository(subject))
    }

    /// The repository that a set's record of `subject` is of, if it is a git ref.
    pub fn own_repository(&self, subject: &Subject) -> Option<std::path::PathBuf> {
        subject.strip_prefix(GIT).map(|_| self.git.repository(subject))
    }

    /// The name of a ref in the repository at `top`. It gives the folder unless that is the root's.
    pub fn in_repository(&self, subject: &Subject, top: &Path) -> Subject {
        let name = subject.git_parts().map_or("", |(_, name)| name);
        let bare = Subject::named([GIT, name].concat());
        if top == self.git.repository(&bare) {
            return bare;
        }
        Subject::named(format!("{GIT}{}:{name}", self.root().shorten_real(top)))
    }

    fn git(&self) -> Arc<Git> {
        let tables = self.tables.read().unwrap_or_else(PoisonError::into_inner);
        let attached = |scope| tables.get(scope)?.git.clone();
        attached(&self.scope).or_else(|| attached(&None)).unwrap_or_else(|| self.git.clone())
    }

    fn built_in(&self, subject: &Subject) -> Option<Arc<dyn Source>> {
        if subject.is_file() {
            Some(self.files.clone())
        } else if subject.is_listing() {
            Some(self.listings.clone())
        } else {
            subject.git_parts()?.0.map(|_| self.git() as _)
        }
    }

    /// With no origin, any source that serves the name will do.
    fn find(&self, subject: &Subject, origin: Option<&Origin>) -> Option<Arc<dyn Source>> {
        let mut routes = self.routes(subject).into_iter();
        if let Some(route) = routes.rfind(|route| route.origin.as_ref() == origin) {
            return Some(route.source);
        }
        // A number means nothing to a later process, where the caller attaches the source.
        let wanted = origin.filter(|origin| !origin.starts_with(NUMBERED));
        let is_right = |source: &Arc<dyn Source>| {
            source.serves(subject)
                && wanted.is_none_or(|wanted| source.origin(subject).as_ref() == Some(wanted))
        };
        let candidates = self.attached().into_iter().rev().chain([self.git.clone() as _]);
        candidates
            .into_iter()
            .find(is_right)
            .or_else(|| self.fallback.as_ref()?.find(subject, origin))
    }

    /// A copy, so that a source's own code does not run under the lock.
    fn attached(&self) -> Vec<Arc<dyn Source>> {
        let tables = self.tables.read().unwrap_or_else(PoisonError::into_inner);
        let own = self.scope.is_some().then(|| tables.get(&self.scope)).flatten();
        tables.get(&None).into_iter().chain(own).flat_map(|table| table.attached.clone()).collect()
    }

    fn routes(&self, subject: &Subject) -> Vec<Route> {
        let tables = self.tables.read().unwrap_or_else(PoisonError::into_inner);
        let routes = tables.get(&self.scope).and_then(|table| table.routes.get(subject));
        routes.cloned().unwrap_or_default()
    }

    fn change(&self, change: impl FnOnce(&mut Table)) {
        let mut tables = self.tables.write().unwrap_or_else(PoisonError::into_inner);
        let table = tables.entry(self.scope.clone()).or_default();
        change(table);
        if table.attached.is_empty() && table.routes.is_empty() {
            tables.remove(&self.scope);
        }
    }
}

pub(crate) fn as_git(source: &dyn Source) -> Option<&Git> {
    (source as &dyn Any).downcast_ref()
}

/// The origin that a set keeps of what it reads from `source`.
pub(crate) fn origin_of(source: &dyn Source, subject: &Subject) -> Option<Origin> {
    match as_git(source) {
        Some(_) => Some(Sources::git_origin()),
        None => source.origin(subject).map(Origin::new),
    }
}

/// The error for a check or a write through `source`, which has another origin.
pub(crate) fn read_elsewhere(subject: &Subject, origin: &str, source: &dyn Source) -> Error {
    let now = source.origin(subject).unwrap_or_else(|| "one that does not say".into());
    Error::new(
        ErrorKind::Unknown,
        format_args!("{subject} was read from {origin}, and the source at hand is {now}"),
    )
}

pub(crate) fn unserved(subject: &Subject) -> Error {
    refuse_credentials(subject.as_str()).err().unwrap_or_else(|| {
        Error::new(
            ErrorKind::Unsupported,
            format_args!("no source that serves {subject} is attached"),
        )
    })
}
