//! Questions to the manifest.

use super::Manifest;
use super::graph::{Graph, GraphNode};
use super::node::{Id, Node, Nodes};
use super::part::Part;
use super::plan::name_in;
use crate::names::Names;
use crate::reading::Reading;
use crate::source::Keep;
use crate::{Freshness, Reason, ReasonKind, Report, Result, Subject, ToSubject, Verdict, Work};

impl Manifest {
    /// Checks every output. The findings are the outputs that are not fresh, in an
    /// order fit for rebuilding, each with the chain to its cause.
    ///
    /// An output is drifted if an input or anything upstream is, or if it was
    /// itself changed or removed. An empty manifest is unknown.
    pub fn stale(&self) -> Report {
        let check = || {
            let part = self.shelf.ask(Part::whole)?;
            self.report(&part, &part.outputs(), Vec::new())
        };
        check().unwrap_or_else(Report::failed)
    }

    /// As [`Manifest::stale`] for these outputs and those upstream of them. It
    /// looks at nothing else. An output that was never derived is unknown.
    pub fn stale_among(&self, outputs: impl IntoIterator<Item = impl ToSubject>) -> Report {
        let check = || {
            let outputs = outputs
                .into_iter()
                .map(|output| self.subject(output))
                .collect::<Result<Vec<_>>>()?;
            let (ids, part) = self.shelf.ask(|nodes| {
                let ids = outputs
                    .iter()
                    .map(|output| self.find_output(nodes, output))
                    .collect::<Result<Vec<_>>>()?;
                let part = Part::upstream_of(nodes, ids.iter().flatten().copied())?;
                Ok((ids, part))
            })?;
            let strangers = outputs.iter().zip(&ids).filter(|(_, id)| id.is_none());
            let unknown = strangers
                .map(|(output, _)| {
                    Verdict::Unknown(Reason::new(Some(output), ReasonKind::NeverDerived))
                })
                .collect();
            self.report(
                &part,
                &ids.into_iter()
                    .flatten()
                    .map(|id| part.position(id))
                    .collect::<Result<Vec<_>>>()?,
                unknown,
            )
        };
        check().unwrap_or_else(Report::failed)
    }

    /// The outputs that depend on `subject`, directly or not, in an order fit for rebuilding.
    pub fn affected(&self, subject: impl ToSubject) -> Result<Vec<Subject>> {
        let subject = self.subject(subject)?;
        let real = self.real(&subject);
        let (output, part) = self
            .shelf
            .ask(|nodes| Ok((self.find_output(nodes, &subject)?, Part::whole(nodes)?)))?;
        let is_it = |node: &Node| {
            Some(node.id) == output
                || *node.subject() == subject
                || Some(node.subject()) == real.as_deref()
        };
        // A file that is newer than the derivation has no edge of its own, but a glob may cover it.
        let lists_it = |other: &Subject| {
            let names = || {
                Reading::take(&*self.sources.serving(other).ok()?, other, Keep::Everything)
                    .ok()?
                    .content
                    .map(Names)
            };
            other.is_listing()
                && name_in(other, &subject).is_some_and(|own| {
                    names().is_some_and(|names| names.iter().any(|name| name == own))
                })
        };
        let mut reached = vec![false; part.nodes.len()];
        let mut affected = Vec::new();
        for at in part.order(&part.outputs())? {
            let node = &part.nodes[at];
            let is_downstream =
                node.dependencies().any(|id| part.position(id).is_ok_and(|input| reached[input]));
            reached[at] = is_downstream || is_it(node) || lists_it(node.subject());
            affected.extend(
                (is_downstream && node.made.is_some() && !is_it(node))
                    .then(|| node.subject().clone()),
            );
        }
        Ok(affected)
    }

    /// Checks every output, and returns the graph for drawing.
    pub fn graph(&self) -> Result<Graph> {
        let part = self.shelf.ask(Part::whole)?;
        let assessment = self.assess(&part, &part.outputs(), true, &mut Work::default())?;
        let mut drawn_at = vec![0; part.nodes.len()];
        let mut nodes = Vec::new();
        for &at in &assessment.order {
            let node = &part.nodes[at];
            drawn_at[at] = nodes.len();
            nodes.push(GraphNode {
                subject: node.subject().clone(),
                verdict: node
                    .made
                    .as_ref()
                    .map(|_| assessment.overall(at).map_or(Freshness::Fresh, Verdict::freshness)),
                inputs: node
                    .dependencies()
                    .map(|id| Ok(drawn_at[part.position(id)?]))
                    .collect::<Result<_>>()?,
            });
        }
        Ok(Graph { nodes })
    }

    fn report(&self, part: &Part, roots: &[usize], unknown: Vec<Verdict>) -> Result<Report> {
        let mut work = Work::default();
        let assessment = self.assess(part, roots, true, &mut work)?;
        let outputs = assessment.order.iter().filter(|at| part.nodes[**at].made.is_some());
        let mut findings: Vec<_> =
            outputs.filter_map(|at| assessment.overall(*at).cloned()).chain(unknown).collect();
        for finding in &mut findings {
            if let Verdict::Drifted(change) = finding {
                change.of_output = true;
            }
        }
        Ok(Report::new(findings, work))
    }

    /// The node under which `subject` is an output, whichever way it is spelled.
    pub(super) fn find_output(&self, nodes: &dyn Nodes, subject: &Subject) -> Result<Option<Id>> {
        let by_name = |subject: &Subject| match nodes.find(subject)? {
            Some(id) => nodes.get(id)?.output(|id| nodes.get(id)),
            None => Ok(None),
        };
        match by_name(subject)? {
            None => self.real(subject).map_or(Ok(None), |real| by_name(&real)),
            found => Ok(found),
        }
    }
}
