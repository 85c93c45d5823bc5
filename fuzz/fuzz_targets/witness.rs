//! Serialised witnesses, read sets and effect histories.

#![no_main]

mod scratch;

use drift_witness::effect::{Effect, Expect, History, Sample};
use drift_witness::{ReadSet, Witness};
use serde_json::{from_slice, from_value, to_value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(witness) = from_slice::<Witness>(bytes) {
        assert_eq!(from_value::<Witness>(to_value(&witness).unwrap()).unwrap(), witness);
        scratch::assert_printable(witness.subject());
    }
    if let Ok(mut history) = from_slice::<History>(bytes) {
        let effect = Effect::new("e", Expect::Increase, std::time::Duration::MAX, || {
            Ok(Sample::Number(1.0))
        });
        scratch::assert_printable(
            effect.check(&mut history, "2027-01-01T00:00:00Z".parse().unwrap()),
        );
    }
    if let Ok(reads) = from_slice::<ReadSet>(bytes) {
        let again: ReadSet = from_value(to_value(&reads).unwrap()).unwrap();
        assert_eq!(again.subjects().unwrap(), reads.subjects().unwrap());
    }
});
