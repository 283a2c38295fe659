//! A GPU builds the same space as the CPU, bit for bit.

use statemill_runtime::testing::assert_compiles;
use statemill_runtime::{Context, Device};

use super::gpu::Generated;
use super::*;
use crate::check::{Checker, Question};
use crate::property::Rewards;
use crate::solver::{Driver, Limits};
use crate::{Reading, Source, Subject};

/// Wide and narrow levels, long rows with repeated targets, three words, and deadlocks.
const MODULES: &str = r#"
    module a
        x : [0..15]; wide : [0..2000000000]; wider : [0..2000000000]; widest : [0..2000000000];
        [go] x<15 -> 0.3 : (x'=x+1) + 0.7 : (x'=min(x+3, 15)) & (widest'=mod(x, 2)*1000000000);
        [go] x>1 -> 1/pow(x, 1.5) : (x'=x-1) + 1-1/pow(x, 1.5) : true;
        [] x=4 -> 0 : (x'=99) + 1 : (x'=0);
    endmodule
    module b
        y : [0..12]; far : [0..2000000000];
        [go] y<12 -> 0.5 : (y'=y+1) + 0.25 : (y'=floor(y/2)) + 0.25 : true;
        [go] y=3 -> (far'=2000000000);
    endmodule
    module c
        z : [0..2];
        [go] true -> RATE/3 : (z'=0) + RATE/3 : (z'=1) + RATE/3 : (z'=2);
    endmodule
    rewards y>2 : x/3; [go] true : 1+z; endrewards"#;

fn models() -> [String; 3] {
    [("dtmc", "1"), ("ctmc", "mod(x+y+1, 9)"), ("mdp", "1")]
        .map(|(kind, rate)| format!("{kind} {}", MODULES.replace("RATE", rate)))
}

fn model(text: &str) -> Model {
    let source = Source::read("test.prism", text.as_bytes(), &Reading::new()).unwrap();
    source.model().unwrap().for_gpu()
}

fn build(model: &Model, device: Device) -> Result<Built> {
    let context = Context::new().with_device(device);
    explore(&context, model, Extent::default(), None)
}

/// A label, a number in some states and the rewards, from wherever the space is.
fn evaluate(model: &Model, built: &Built) -> String {
    let context = Context::new().with_device(Device::Cpu);
    let scope = Question::default().scope(model.clone()).unwrap();
    let backend = statemill_runtime::backend::Backend::of(&context).unwrap();
    let driver = Driver::new(&context, built.held(), backend, Limits::default());
    let checker = Checker::new(&scope, driver).unwrap();
    let formula = |text| scope.states_formula(text).unwrap();
    let truths = checker.truths(&formula(r#"x>y & !"deadlock""#)).unwrap();
    let values = checker.atoms.values(formula("x+y/2").atom().unwrap(), &[40, 7]).unwrap();
    let rewards = checker.atoms.rewards(&Rewards::First, true).unwrap();
    format!("{truths:?} {values:?} {rewards:?}")
}

mod spaces_are_the_same {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        for model in models().map(|text| model(&text)) {
            let [host, card] = [Device::Cpu, Device::Gpu(0)].map(|own| build(&model, own).unwrap());
            let Built::Card(resident) = &card else { panic!("the CPU has built it") };
            assert!(resident.rows.levels().any(|level| level.len() > crate::tuning::NARROW_SLICE));
            assert_eq!(card.held().transitions(), host.held().transitions());
            if !model.is_continuous() {
                assert!(evaluate(&model, &card) == evaluate(&model, &host));
            }
            let [host, card] = [host, card].map(|own| own.into_host(&Context::new()).unwrap());
            assert!(!host.labels["deadlock"].is_empty());
            assert!(format!("{host:?}") == format!("{card:?}"));
        }
    }
}

mod a_fault_has_the_same_message {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        let model = model("dtmc module m x : [0..3000]; [] true -> (x'=x+1); endmodule");
        let [host, card] = [Device::Cpu, Device::Gpu(0)].map(|own| build(&model, own).unwrap_err());
        assert!(host.to_string().contains("x=3000"));
        assert_eq!(card.to_string(), host.to_string());
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_a_search() {
    assert_compiles(&Generated::new(&model(&models()[2]), Extent::default()).unwrap().source);
}
