//! Jobs as plain values, and what they say about how they ran.

use serde_json::json;
use statemill_life::{
    Edges, Engine, Evolution, Film, Format, History, Identify, Pattern, Universe,
};
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::testing::reference;
use statemill_runtime::{Context, Device, DeviceKind, Job};

use crate::common::{GLIDER, outcome, pattern, soup, written};

#[test]
fn a_job_comes_back_from_json() {
    let centred = Evolution::new(pattern(GLIDER), 9).with_size([20, 9]).with_edges(Edges::Wrap);
    for job in
        [centred, soup("/2/3:K9*,9", 0.5, 3, 4).with_max_memory(1 << 20), Evolution::default()]
    {
        let copy: Evolution = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
        assert_eq!(outcome(&reference(), &copy), outcome(&reference(), &job));
    }
}

#[test]
fn fields_take_what_their_flags_take() {
    let fields = json!({"random": "1/4", "size": "30x2e1", "generations": "2^70", "edges": "Wrap"});
    let job: Evolution = serde_json::from_value(fields).unwrap();
    assert_eq!(
        (job.size, job.generations, job.edges),
        (Some([30, 20]), 1 << 70, Some(Edges::Wrap))
    );
    assert_eq!(
        serde_json::from_value::<Film>(json!({"picture_size": 9})).unwrap().picture_size,
        [9; 2]
    );
    for wrong in
        [json!({"generation": 1}), json!({"size": [0, 1]}), json!({"random": 1, "pattern": "o!"})]
    {
        assert!(serde_json::from_value::<Evolution>(wrong).is_err());
    }
}

#[test]
fn too_many_counts_are_a_limit() {
    let job = Evolution::new(pattern(GLIDER), 10_000_001);
    let error = History::default().with_every(1).run(&reference(), &job).unwrap_err();
    assert!(error.is_limit() && error.to_string().starts_with("`every: 1`"), "{error}");
}

#[test]
fn a_run_says_what_ran() {
    let job = Evolution::new(pattern(GLIDER), 40);
    let plain = Identify::default().run(&reference(), &job).unwrap().run;
    assert_eq!((plain.device, plain.method), (DeviceKind::Reference, Some("dense")));
    let refusal = job.clone().with_engine(Engine::HashLife).run(&reference(), ()).unwrap_err();
    assert!(refusal.to_string().contains("not the plain algorithm"));
    for set in InstructionSet::available() {
        let context = Context::new().with_device(Device::Cpu).with_instruction_set(set);
        let word = if set == InstructionSet::Portable { "interpreted" } else { "compiled" };
        assert!(job.run(&context, ()).unwrap().run.hardware.ends_with(word));
    }
}

#[test]
fn a_packed_pattern_comes_back_whole() {
    let vast = Evolution::new(pattern("#N R\nb2o$2o$bo!"), 1 << 80);
    for job in [vast, soup("/2/3:K70*,9", 0.3, 1, 3), Evolution::new(pattern(GLIDER), 3)] {
        let mut universe = Universe::new(&Context::new(), &job).unwrap();
        let end = universe.advance(job.generations).and_then(|()| universe.pattern()).unwrap();
        let copy = Pattern::from_packed(&end.to_packed().unwrap()).unwrap();
        assert_eq!(written(&copy, Format::Macrocell), written(&end, Format::Macrocell));
        assert!(copy.has_same_cells(&end).unwrap());
        assert!(!copy.has_same_cells(&pattern(GLIDER)).unwrap());
    }
}
