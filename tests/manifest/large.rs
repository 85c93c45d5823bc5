//! Graphs that would overflow a stack, or never finish, if anything recursed or were quadratic.

use std::ops::Range;

use drift_witness::{ErrorKind, Subject};

use crate::support::*;

fn name(node: usize) -> String {
    format!("{}/{node}", node / 1000)
}

fn build(site: &Site, nodes: usize, outputs: Range<usize>, inputs: impl Fn(usize) -> Range<usize>) {
    let subject = |node| Subject::parse(&name(node));
    (0..nodes).for_each(|node| site.put(&name(node), ""));
    let derivations =
        outputs.map(|output| (subject(output), inputs(output).map(subject).collect()));
    site.manifest.plan(derivations, None).unwrap().record().unwrap();
}

fn sites() -> Vec<Site> {
    vec![
        Site::new(),
        #[cfg(feature = "store")]
        Site::stored(),
    ]
}

fn chain(site: &Site, depth: usize) {
    build(site, depth + 1, 1..depth + 1, |output| output - 1..output);
    let (first, last) = (name(0), name(depth));
    assert_eq!(site.stale(), NONE);
    site.put(&first, "changed");
    let report = site.manifest.stale_among([&last]);
    assert_eq!((report.findings().len(), report.work().checked), (depth, depth as u64 + 1));
    assert_eq!(report.findings()[depth - 1].chain().len(), depth);
    assert!(report.to_string().len() < depth * 400);
    assert_eq!(named(&site.manifest.verify(&site.reads(&[&last]))), [last.as_str()]);
    assert_eq!(site.affected(&first).len(), depth);
    assert_eq!(site.manifest.graph().unwrap().to_dot().matches("->").count(), depth);
    assert_fails(site.plan(&first, &[&last]), ErrorKind::Invalid, " more) <- ");
    site.manifest.underive(name(1)).unwrap();
    assert_eq!(site.stale(), NONE);
}

#[test]
fn a_chain_of_a_thousand_works() {
    sites().iter().for_each(|site| chain(site, 1000));
}

#[test]
#[ignore = "slow unoptimised; run with --release"]
fn a_chain_of_a_hundred_thousand_works() {
    sites().iter().for_each(|site| chain(site, 100_000));
}

#[test]
#[ignore = "slow unoptimised; run with --release"]
fn a_million_edges_work_and_each_subject_is_looked_at_once() {
    for site in sites() {
        build(&site, 20_050, 50..20_050, |output| output - 50..output);
        let report = site.manifest.stale();
        assert_eq!((report.findings().len(), report.work().checked), (0, 20_050));
        site.put(&name(10_050), "changed");
        assert_eq!(site.stale(), (10_050..20_050).map(name).collect::<Vec<_>>());
        assert_eq!(site.manifest.stale_among([name(50)]).work().checked, 51);
    }
}
