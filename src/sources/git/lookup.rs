//! Reading refs. None of these commands takes a lock or opens the index.

use std::collections::{HashMap, HashSet};

use super::name::Name;
use super::repository::Repository;
use super::value::{Value, is_object_id};
use crate::{Error, Result};

/// For each ref, its object id and the ref that it leads to.
type Listing = HashMap<String, (String, String)>;

impl Repository {
    pub(super) fn look_up_one(&self, name: Name<'_>) -> Result<Option<Value>> {
        Ok(self.look_up(&[name])?.pop().flatten())
    }

    /// One process if all of them exist.
    pub(super) fn look_up(&self, names: &[Name<'_>]) -> Result<Vec<Option<Value>>> {
        if let Some(values) = self.resolve(names)? {
            return Ok(values.into_iter().map(Some).collect());
        }
        let listing =
            self.list(&names.iter().flat_map(|name| name.meanings()).collect::<Vec<_>>())?;
        let look_up = |name: &Name<'_>| {
            if name.may_be_outside_refs() {
                return self.look_outside_refs(*name);
            }
            let found = name.meanings().iter().find_map(|meaning| listing.get(meaning));
            Ok(found.map(|(id, target)| Value::new(*name, Some(id), target)))
        };
        let values = names.iter().map(look_up).collect::<Result<Vec<_>>>()?;
        let missing = names.iter().zip(&values).filter(|(_, value)| value.is_none());
        self.require_readable(missing.map(|(name, _)| *name))?;
        Ok(values)
    }

    /// A listing leaves out a folder or a reftable that it cannot read, without a word.
    /// Asking for one ref in each folder fails aloud.
    fn require_readable<'a>(&self, missing: impl Iterator<Item = Name<'a>>) -> Result<()> {
        let mut folders = HashSet::new();
        for name in missing {
            let likely = if name.0.starts_with("refs/") { 1 } else { 4 };
            for meaning in name.meanings().iter().take(likely) {
                if folders.insert(meaning.rsplit_once('/').map(|(folder, _)| folder.to_owned())) {
                    let answer = self.ask(["symbolic-ref", "--quiet", meaning])?;
                    if !matches!(answer.code, Some(0 | 1)) {
                        return Err(self.failure(format_args!("{meaning} cannot be read")));
                    }
                }
            }
        }
        Ok(())
    }

    /// `None` unless every name is a sound ref: this way cannot tell absence from failure.
    fn resolve(&self, names: &[Name<'_>]) -> Result<Option<Vec<Value>>> {
        if names.iter().any(|name| name.looks_like_an_option()) {
            return Ok(None);
        }
        let spelled = || names.iter().map(|name| name.0);
        let ids = ["rev-parse"].into_iter().chain(spelled());
        let answer =
            self.ask(ids.chain(["--symbolic-full-name"]).chain(spelled()).chain(["--"]))?;
        let lines: Vec<_> = answer.output.lines().filter(|line| *line != "--").collect();
        // A name that is only an abbreviated id has no second line.
        if answer.code != Some(0) || lines.len() != 2 * names.len() {
            return Ok(None);
        }
        let (ids, targets) = lines.split_at(names.len());
        let value = |((name, id), target): ((&Name<'_>, &&str), &&str)| {
            is_object_id(id).then(|| Value::new(*name, Some(id), target))
        };
        Ok(names.iter().zip(ids).zip(targets).map(value).collect())
    }

    fn list(&self, refs: &[String]) -> Result<Listing> {
        let command = ["for-each-ref", "--format=%(refname) %(objectname) %(symref)"];
        let answer = self.ask(command.into_iter().chain(refs.iter().map(String::as_str)))?;
        // Git only warns of a damaged ref and leaves it out, which would pass for absence.
        let damaged = answer.complaint.lines().find(|line| {
            let name = line.strip_prefix("warning: ignoring broken ref ");
            name.is_some_and(|name| refs.iter().any(|wanted| wanted == name))
        });
        if answer.code != Some(0) || damaged.is_some() {
            return Err(self.failure(damaged.unwrap_or(&answer.complaint)));
        }
        let entry = |line: &str| {
            let (name, rest) = line.split_once(' ')?;
            let (id, target) = rest.split_once(' ')?;
            let target = if target.is_empty() { name } else { target };
            Some((name.to_owned(), (id.to_owned(), target.to_owned())))
        };
        Ok(answer.output.lines().filter_map(entry).collect())
    }

    fn look_outside_refs(&self, name: Name<'_>) -> Result<Option<Value>> {
        // These two are never symbolic, and asking git 2.39 about a missing one is fatal.
        if !matches!(name.0, "FETCH_HEAD" | "MERGE_HEAD")
            && let Some(target) = self.ask_if_any(&["symbolic-ref", "--quiet", name.0])?
        {
            let listing = self.list(std::slice::from_ref(&target))?;
            let id = listing.get(&target).map(|(id, _)| id.as_str());
            return Ok(Some(Value::new(name, id, &target)));
        }
        if let Some(mut values) = self.resolve(&[name])? {
            return Ok(values.pop());
        }
        match self.ask_if_any(&["rev-parse", "--quiet", "--verify", name.0])? {
            None if name.0 != "HEAD" => Ok(None),
            Some(_) if name.possible_id().is_some() => Ok(None),
            _ => Err(self.failure(format_args!("{} could not be resolved", name.0))),
        }
    }

    /// Taken for a ref that is missing, an object id would be fresh for ever.
    pub(super) fn refuse_object_id(&self, name: Name<'_>) -> Result<()> {
        // Git's shortest default abbreviation. The object may be one that was not fetched.
        const SURELY_AN_ID: usize = 7;
        let Some(digits) = name.possible_id() else { return Ok(()) };
        let is_id = digits == name.0 && digits.len() >= SURELY_AN_ID || {
            let objects = self.ask_if_any(&["rev-parse", &format!("--disambiguate={digits}")])?;
            objects.is_some_and(|objects| !objects.is_empty())
        };
        if !is_id {
            return Ok(());
        }
        Err(Error::invalid(format_args!(
            "git:{0} is an object id, which never changes, and not a ref. \
             Name a ref such as git:HEAD, or git:refs/heads/{0} for a branch of that name",
            name.0
        )))
    }

    /// In a SHA-256 repository forty digits are an abbreviation, and would read back longer.
    pub(super) fn require_object(&self, id: &str) -> Result<()> {
        match self.ask_if_any(&["rev-parse", "--quiet", "--verify", &format!("{id}^{{object}}")])? {
            Some(found) if found == id => Ok(()),
            _ => Err(Error::invalid(format_args!(
                "{id} is not the full id of an object in {}",
                self.top.display()
            ))),
        }
    }
}
