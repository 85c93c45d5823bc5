//! Derivations whose inputs have been witnessed, and whose outputs are about to be made.

use std::collections::{HashMap, HashSet};

use super::Manifest;
use super::draft::Draft;
use super::node::{Node, Nodes};
use crate::evidence::{Detail, Record, Seen, not_found};
use crate::subject::{GIT, GLOB, LIST, Names, VALUE};
use crate::{Error, ReadSet, Result, Subject, ToSubject, sys};

/// Inputs that were witnessed before the work began. [`Plan::record`] completes it.
///
/// An input that changes during the work leaves the output stale, as it should.
#[must_use = "nothing is recorded until `record` is called"]
#[derive(Debug)]
pub struct Plan {
    manifest: Manifest,
    derivations: Vec<(Subject, Vec<Subject>)>,
    inputs: HashMap<Subject, Record>,
}

/// Adds to an error about a subject which derivation is at fault.
type Blame<'a> = &'a (dyn Fn(&Subject, Error) -> Error + Sync);

impl Manifest {
    /// Witnesses the named inputs of each output, and fails now if they would make a cycle.
    ///
    /// An input that `reads` holds is taken as it was read; any other as it is now.
    /// A glob covers the contents of its files as well as their names, the output aside.
    /// If one derivation is at fault, [`Error::index`] says which.
    pub fn plan(
        &self,
        derivations: impl IntoIterator<Item = (Subject, Vec<Subject>)>,
        reads: Option<&ReadSet>,
    ) -> Result<Plan> {
        let mut plan =
            Plan { manifest: self.clone(), derivations: Vec::new(), inputs: HashMap::new() };
        let mut outputs = HashSet::new();
        let mut resolve = |(output, inputs): (Subject, Vec<Subject>)| {
            let output = self.subject(output)?;
            if !output.is_file() {
                return Err(Error::invalid(format_args!(
                    "{output} cannot be an output here: it is not a file"
                )));
            } else if inputs.is_empty() {
                return Err(no_inputs(&output));
            } else if !outputs.insert(output.clone()) {
                return Err(Error::invalid(format_args!("{output} is derived twice")));
            }
            // The set may have a source for an input that the manifest has not.
            let resolve = |input: &Subject| match reads.filter(|_| input.is_ambiguous()) {
                Some(reads) => self.respell(reads, &reads.subject(input)?),
                None => self.subject(input),
            };
            Ok((output, inputs.iter().map(resolve).collect::<Result<_>>()?))
        };
        for (index, derivation) in derivations.into_iter().enumerate() {
            plan.derivations.push(resolve(derivation).map_err(|error| error.at_index(index))?);
        }
        let mut read = HashMap::new();
        for record in reads.map(|reads| self.import(reads)).transpose()?.unwrap_or_default() {
            if let Some(real) = &record.real {
                read.entry(Subject::clone(real)).or_insert_with(|| record.clone());
            }
            read.insert(record.subject.clone(), record);
        }
        let named: HashSet<_> = plan.derivations.iter().flat_map(|(_, inputs)| inputs).collect();
        plan.inputs =
            self.witness_inputs(named, &read, &|input, error| plan.blame(input, error))?;
        plan.add_members(&read)?;
        let unmade = |output: &Subject| Record {
            real: self.real(output),
            ..Record::new(output, Seen::Absent, Detail::None)
        };
        let outputs: Vec<_> = plan.derivations.iter().map(|(output, _)| unmade(output)).collect();
        self.storage.read(&mut |nodes| plan.draft(nodes, &outputs).map(drop))?;
        Ok(plan)
    }

    /// The records of a set, spelled for this manifest's root.
    pub(super) fn import(&self, reads: &ReadSet) -> Result<Vec<Record>> {
        let import = |record: Record| {
            let subject = self.respell(reads, &record.subject)?;
            let source = reads.sources.of(&record).ok();
            let mut record = Record { real: self.real(&subject), subject, ..record };
            let has_own_source = record.subject.local_path().is_some()
                || [GIT, VALUE].iter().any(|kind| record.subject.strip_prefix(kind).is_some());
            if let Some(source) = source.filter(|_| !has_own_source) {
                record.origin = self.sources.route_input(&record, source);
            }
            // A glob's names are spelled as its pattern is.
            if let (Detail::Names(names), Some(_)) =
                (&record.detail, record.subject.strip_prefix(GLOB))
                && reads.root() != self.sources.root().path()
            {
                let respell = |name: &std::path::PathBuf| {
                    self.respell(reads, &name.to_subject()?).map(|name| name.as_str().to_owned())
                };
                record.detail = Detail::Names(
                    Names::new(names.paths().iter().map(respell).collect::<Result<Vec<_>>>()?)
                        .into(),
                );
            }
            Ok(record)
        };
        reads.records()?.into_iter().map(import).collect()
    }

    /// Witnesses subjects as they are now.
    pub(super) fn witness(&self, subjects: &[Subject]) -> Result<Vec<Record>> {
        self.witness_blaming(subjects, &|_, error| error)
    }

    fn witness_blaming(&self, subjects: &[Subject], blame: Blame<'_>) -> Result<Vec<Record>> {
        let records = ReadSet::over(
            std::sync::Arc::new(crate::read_set::storage::Memory::default()),
            self.sources.clone(),
        )
        .witness_all(subjects, false, blame)?;
        Ok(records
            .into_iter()
            .map(|record| Record { real: self.real(&record.subject), ..record })
            .collect())
    }

    fn witness_inputs(
        &self,
        wanted: HashSet<&Subject>,
        read: &HashMap<Subject, Record>,
        blame: Blame<'_>,
    ) -> Result<HashMap<Subject, Record>> {
        let (mut inputs, mut unread) = (HashMap::new(), Vec::new());
        for input in wanted {
            let real = (!read.is_empty()).then(|| self.real(input)).flatten();
            match read.get(input).or_else(|| read.get(real.as_deref()?)) {
                Some(record) => {
                    let record = Record { subject: input.clone(), real, ..record.clone() };
                    inputs.insert(input.clone(), record);
                }
                None => unread.push(input.clone()),
            }
        }
        unread.sort_unstable();
        for record in self.witness_blaming(&unread, blame)? {
            if record.seen == Seen::Absent && record.subject.strip_prefix(VALUE).is_some() {
                let error = Error::invalid(format_args!("{} has not been derived", record.subject));
                return Err(blame(&record.subject, error));
            }
            inputs.insert(record.subject.clone(), record);
        }
        Ok(inputs)
    }

    /// Witnesses outputs, which must exist.
    pub(super) fn witness_made(&self, outputs: &[Subject]) -> Result<Vec<Record>> {
        let made = self.witness(outputs)?;
        match made.iter().find(|output| output.seen == Seen::Absent) {
            Some(missing) => Err(not_found(&missing.subject)),
            None => Ok(made),
        }
    }
}

impl Plan {
    /// Witnesses the outputs and records every derivation, or none.
    pub fn record(self) -> Result<()> {
        let outputs: Vec<_> = self.derivations.iter().map(|(output, _)| output.clone()).collect();
        let outputs = self.manifest.witness_made(&outputs)?;
        self.manifest.storage.write(&mut |nodes| {
            self.draft(nodes, &outputs)?.into_iter().try_for_each(|node| nodes.put(node))
        })
    }

    /// The inputs that do not exist. They are recorded as absent, but may be typing errors.
    pub fn absent_inputs(&self) -> impl Iterator<Item = &Subject> {
        self.inputs.values().filter(|input| input.seen == Seen::Absent).map(|input| &input.subject)
    }

    fn blame(&self, input: &Subject, error: Error) -> Error {
        match self.derivations.iter().position(|(_, inputs)| inputs.contains(input)) {
            Some(index) => error.at_index(index),
            None => error,
        }
    }

    fn draft(&self, nodes: &dyn Nodes, outputs: &[Record]) -> Result<Vec<Node>> {
        let mut draft = Draft::new(nodes)?;
        for (index, ((_, inputs), output)) in self.derivations.iter().zip(outputs).enumerate() {
            let inputs = inputs.iter().map(|input| &self.inputs[input]);
            draft.derive(output, inputs).map_err(|error| error.at_index(index))?;
        }
        let rests_on_itself = |(output, inputs): &(Subject, Vec<Subject>)| inputs.contains(output);
        draft.finish().map_err(|error| match self.derivations.iter().position(rests_on_itself) {
            Some(index) => error.at_index(index),
            None => error,
        })
    }

    /// Adds the files that each glob matched as inputs.
    fn add_members(&mut self, read: &HashMap<Subject, Record>) -> Result<()> {
        let root = self.manifest.sources.root();
        let mut members = HashMap::new();
        for glob in self.inputs.values().filter(|input| input.subject.strip_prefix(GLOB).is_some())
        {
            let Detail::Names(names) = &glob.detail else { continue };
            let has_bytes = |path: &&std::path::PathBuf| {
                !sys::stat(&root.locate(path)).is_ok_and(|status| status.other.is_some())
            };
            let files = names
                .paths()
                .iter()
                .filter(has_bytes)
                .map(|path| self.manifest.subject(path.to_subject()?))
                .collect::<Result<Vec<_>>>()?;
            members.insert(glob.subject.clone(), files);
        }
        if members.is_empty() {
            return Ok(());
        }
        let unseen = members.values().flatten().filter(|file| !self.inputs.contains_key(file));
        let blame = |file: &Subject, error| {
            let glob = members.iter().find(|(_, files)| files.contains(file));
            self.blame(glob.map_or(file, |(glob, _)| glob), error)
        };
        let witnessed = self.manifest.witness_inputs(unseen.collect(), read, &blame)?;
        self.inputs.extend(witnessed);
        for (output, inputs) in &mut self.derivations {
            let real = self.manifest.real(output);
            let is_output = |file: &Subject| {
                self.inputs[file].real.as_deref().unwrap_or(file)
                    == real.as_deref().unwrap_or(output)
            };
            let files = inputs.iter().filter_map(|input| members.get(input)).flatten();
            let files: Vec<_> = files.filter(|file| !is_output(file)).cloned().collect();
            inputs.extend(files);
        }
        Ok(())
    }
}

pub(super) fn no_inputs(output: &Subject) -> Error {
    Error::invalid(format_args!("{output} has no inputs, so nothing could ever make it stale"))
}

/// How `listing` would name the file `member`.
pub(super) fn name_in<'a>(listing: &Subject, member: &'a Subject) -> Option<&'a [u8]> {
    let path = member.as_path()?;
    let name = match listing.strip_prefix(LIST) {
        None | Some(".") => path,
        Some(folder) => path.strip_prefix(folder).ok()?,
    };
    Some(name.as_os_str().as_encoded_bytes())
}

/// Making an output that its own glob matches must not make it stale.
pub(super) fn names_aside(listing: &Subject, names: &Names, output: &Subject) -> Names {
    let own = name_in(listing, output);
    Names::new(names.iter().filter(|name| Some(*name) != own))
}
