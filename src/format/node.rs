//! The stored form of a node of the manifest.

use serde::{Deserialize, Serialize};

use super::record::Record;
use super::stored_as;
use crate::Digest;
use crate::manifest::node;
use crate::subject::Names;

#[derive(Serialize, Deserialize)]
struct Node {
    id: u32,
    latest: Record,
    made: Option<Derivation>,
    same_as: Option<u32>,
    was_used: bool,
}

#[derive(Serialize, Deserialize)]
struct Derivation {
    digest: Digest,
    invalidated: bool,
    inputs: Vec<node::Edge>,
}

#[derive(Serialize, Deserialize)]
struct Edge {
    input: u32,
    digest: Option<Digest>,
    detail: Option<EdgeDetail>,
}

#[derive(Serialize, Deserialize)]
enum EdgeDetail {
    Names(Names),
    Version(String),
    Lines,
}

stored_as!(node::Node, Node);
stored_as!(node::Edge, Edge);

impl From<&node::Node> for Node {
    fn from(node: &node::Node) -> Node {
        let node::Node { id, same_as, was_used, .. } = *node;
        let made = node.made.clone();
        let made = made.map(|node::Derivation { digest, invalidated, inputs }| Derivation {
            digest,
            invalidated,
            inputs,
        });
        Node { id, latest: (&node.latest).into(), made, same_as, was_used }
    }
}

impl From<Node> for node::Node {
    fn from(Node { id, latest, made, same_as, was_used }: Node) -> node::Node {
        let made = made.map(|Derivation { digest, invalidated, inputs }| node::Derivation {
            digest,
            invalidated,
            inputs,
        });
        node::Node { id, latest: latest.into(), made, same_as, was_used }
    }
}

impl From<&node::Edge> for Edge {
    fn from(edge: &node::Edge) -> Edge {
        let detail = edge.detail.as_deref().map(|detail| match detail {
            node::EdgeDetail::Names(names) => EdgeDetail::Names(names.clone()),
            node::EdgeDetail::Version(version) => EdgeDetail::Version(version.clone()),
            node::EdgeDetail::Lines => EdgeDetail::Lines,
        });
        Edge { input: edge.input, digest: edge.digest, detail }
    }
}

impl From<Edge> for node::Edge {
    fn from(Edge { input, digest, detail }: Edge) -> node::Edge {
        let detail = detail.map(|detail| match detail {
            EdgeDetail::Names(names) => node::EdgeDetail::Names(names),
            EdgeDetail::Version(version) => node::EdgeDetail::Version(version),
            EdgeDetail::Lines => node::EdgeDetail::Lines,
        });
        node::Edge { input, digest, detail: detail.map(Box::new) }
    }
}
