//! Changes to the graph, gathered and checked for cycles before any is kept.

use std::collections::{BTreeMap, HashMap};

use super::node::{Edge, EdgeDetail, Id, Made, Node, Nodes};
use super::part::Part;
use super::plan::names_aside;
use crate::judge::Seen;
use crate::record::{Detail, Record};
use crate::{Digest, Error, Result, Subject, Token};

pub(super) struct Draft<'a> {
    kept: &'a dyn Nodes,
    changed: BTreeMap<Id, Node>,
    ids: HashMap<Subject, Id>,
    next_id: Id,
    /// Nodes with a dependency that they did not have.
    rewired: Vec<Id>,
}

impl<'a> Draft<'a> {
    pub fn new(kept: &'a dyn Nodes) -> Result<Draft<'a>> {
        Ok(Draft {
            kept,
            changed: BTreeMap::new(),
            ids: HashMap::new(),
            next_id: kept.next_id()?,
            rewired: Vec::new(),
        })
    }

    fn node(&mut self, subject: &Subject) -> Result<&mut Node> {
        let id = match self.ids.get(subject) {
            Some(id) => *id,
            None => {
                let node = match self.kept.find(subject)? {
                    Some(id) => self.kept.get(id)?,
                    None => {
                        self.next_id += 1;
                        let latest = Record::new(subject, Seen::Absent, Detail::None);
                        Node {
                            id: self.next_id - 1,
                            latest,
                            made: None,
                            same_as: None,
                            was_used: false,
                        }
                    }
                };
                let id = node.id;
                self.ids.insert(subject.clone(), id);
                self.changed.insert(id, node);
                id
            }
        };
        self.changed.get_mut(&id).ok_or_else(super::node::broken)
    }

    /// Takes `record` as the latest look at its subject.
    fn looked_at(&mut self, record: &Record) -> Result<&mut Node> {
        let node = self.node(&record.subject)?;
        if !matches!(record.seen, Seen::Lines { .. }) {
            node.latest.seen = record.seen.clone();
        }
        Ok(node)
    }

    /// Lets findings on `to` reach whatever rests on `from`, unless `from` is an output itself.
    fn link(&mut self, from: &Subject, to: Option<&Subject>) -> Result<()> {
        let from_id = self.node(from)?.id;
        let to =
            to.map(|to| self.node(to)).transpose()?.filter(|to| to.same_as != Some(from_id)).map(
                |to| {
                    to.was_used = true;
                    to.id
                },
            );
        let node = self.node(from)?;
        if node.made.is_none() && to.is_some() && node.same_as != to {
            node.same_as = to;
            self.rewired.push(from_id);
        }
        Ok(())
    }

    pub fn derive<'r>(
        &mut self,
        output: &Record,
        inputs: impl Iterator<Item = &'r Record>,
    ) -> Result<()> {
        let mut edges = Vec::new();
        for input in inputs {
            let node = self.looked_at(input)?;
            node.was_used = true;
            edges.push(edge(node.id, input, &output.subject));
            if input.real.is_some() {
                self.link(&input.subject, input.real.as_deref())?;
            }
        }
        edges.sort_by_key(|edge| edge.input);
        edges.dedup_by_key(|edge| edge.input);
        let node = self.looked_at(output)?;
        let is_rewired = !edges.iter().map(|edge| edge.input).eq(node.dependencies());
        node.made = Some(Made {
            digest: output.seen.digest().unwrap_or(Digest::NOTHING),
            invalidated: false,
            inputs: edges,
        });
        node.same_as = None;
        let id = node.id;
        self.rewired.extend(is_rewired.then_some(id));
        output.real.as_deref().map_or(Ok(()), |real| self.link(real, Some(&output.subject)))
    }

    /// The nodes to keep, unless they would close a cycle.
    pub fn finish(self) -> Result<Vec<Node>> {
        const NAMED: usize = 20;
        let suspects: Vec<_> =
            self.rewired.iter().copied().filter(|id| self.changed[id].was_used).collect();
        let get = |id| self.changed.get(&id).cloned().map_or_else(|| self.kept.get(id), Ok);
        let part = Part::upstream_by(get, suspects.iter().copied())?;
        let roots = suspects.into_iter().map(|id| part.position(id)).collect::<Result<Vec<_>>>()?;
        let Err(cycle) = part.order_or_cycle(&roots)? else {
            return Ok(self.changed.into_values().collect());
        };
        let mut names: Vec<_> =
            cycle.iter().map(|at| part.nodes[*at].subject().to_string()).collect();
        if names.len() > NAMED {
            names.splice(
                NAMED / 2..names.len() - NAMED / 2,
                [format!("({} more)", names.len() - NAMED)],
            );
        }
        Err(Error::invalid(format_args!(
            "that would make a cycle, each derived from the next: {}",
            names.join(" <- ")
        )))
    }
}

fn edge(input: Id, record: &Record, output: &Subject) -> Edge {
    let (digest, detail) = match &record.detail {
        // The output may rest on either version, so no version can vouch for it.
        _ if record.read_twice => (Some(Digest::NOTHING), None),
        Detail::Names(names) => {
            let names = names_aside(&record.subject, names, output);
            (Some(names.digest()), Some(EdgeDetail::Names(names)))
        }
        _ => (
            record.seen.digest(),
            record
                .seen
                .token()
                .and_then(Token::version)
                .map(|version| EdgeDetail::Version(version.into())),
        ),
    };
    Edge { input, digest, detail: detail.map(Box::new) }
}
