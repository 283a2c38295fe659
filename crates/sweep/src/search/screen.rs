//! Holding many candidates against one input, on the CPU's vectors.

use rayon::prelude::*;
use statemill_expr::Value;
use statemill_expr::blocks::{Inputs, LANES, Program};
use statemill_expr::tree::{Builder, Operator};
use statemill_runtime::Result;
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use super::{Candidate, bits_of};
use crate::environment::Environment;
use crate::function::Home;
use crate::space::page::{CONSTANT_SLOT, Page, Pager, Parameters};
use crate::space::words::word_node;
use crate::subject::Subject;

/// An input at which one candidate did badly.
pub struct Hurt<'a> {
    columns: Parameters,
    /// The first output of each function there, for that candidate.
    values: [Value; 2],
    penalty: Box<Penalty<'a>>,
}

/// A lower bound on the score of any candidate that has these values there.
type Penalty<'a> = dyn Fn([Value; 2]) -> f64 + Send + Sync + 'a;

impl<'a> Hurt<'a> {
    /// The input at `position`. `penalty` gets its page, its lane, and all the outputs there.
    pub fn at<F: Fn([Value; 2]) -> f64 + Send + Sync + 'a>(
        subject: &Subject,
        position: u64,
        penalty: impl FnOnce(&Page, u32, &[Value]) -> Result<F>,
    ) -> Result<Self> {
        let pager = Pager::for_cpu(&subject.identity);
        let page = pager.page_of(position, &subject.identity.variation());
        let (lane, mut outputs) = (page.lanes.start as u32, Vec::new());
        for function in &subject.functions {
            function.plainly(Monitor::of(&subject.context)).evaluate(&page, lane, &mut outputs)?;
        }
        let penalty = Box::new(penalty(&page, lane, &outputs)?);
        Ok(Self { columns: page.columns(lane), values: [outputs[0], outputs[1]], penalty })
    }

    pub(super) fn own_penalty(&self) -> f64 {
        (self.penalty)(self.values)
    }
}

/// The functions with their roles turned: the constants are columns, and the input is parameters.
pub struct Screen<'a> {
    subject: Subject<'a>,
    /// The numbers of the functions that have constants. The program stores their values.
    varied: Vec<usize>,
    program: Program,
}

impl<'a> Screen<'a> {
    /// There is none if the CPU cannot tell what the functions give on the subject's device.
    pub fn new(subject: &Subject<'a>) -> Result<Option<Self>> {
        let is_on_gpu = matches!(Backend::of(&subject.context)?, Backend::Gpu(_));
        let (mut builder, mut varied, mut outputs) = (Builder::default(), Vec::new(), Vec::new());
        for (number, function) in subject.functions.iter().enumerate() {
            let differs = is_on_gpu && function.uses_device_maths() && !function.is_bounds();
            if differs || function.home == Some(Home::Gpu) {
                return Ok(None);
            }
            let Some(expression) = function.on_cpu().filter(|_| {
                (0..subject.constants.len()).any(|place| function.uses_constant(place))
            }) else {
                continue;
            };
            let output = expression.rewrite_into(&mut builder, |builder, node, _| {
                let turned = match node.operator {
                    Operator::Input => Operator::Parameter(0),
                    Operator::Column(column) => Operator::Parameter(column),
                    Operator::Parameter(slot) => Operator::Column(slot - CONSTANT_SLOT),
                    _ => return None,
                };
                Some(builder.add(turned, &[], node.ty))
            });
            outputs.push(word_node(&mut builder, output[0]));
            varied.push(number);
        }
        let program = Program::keeping_outputs(&builder.finish(&outputs));
        Ok(Some(Self { subject: subject.clone(), varied, program }))
    }

    /// Raises the bound of each of the `candidates` to its penalty at `hurt`.
    pub(super) fn hold(&self, cpu: &Cpu, candidates: &mut [Candidate], hurt: &Hurt) -> Result<()> {
        let constants = self.subject.constants;
        let hold_block = |(scratch, bits): &mut (Vec<_>, Vec<[u64; LANES]>),
                          candidates: &mut [Candidate]| {
            let _standard = Environment::STANDARD.enter();
            for (lane, candidate) in candidates.iter().enumerate() {
                bits_of(constants, candidate.number)
                    .for_each(|(place, own)| bits[place][lane] = own);
            }
            for (place, (constant, bits)) in constants.iter().zip(&*bits).enumerate() {
                match self.program.column(scratch, place) {
                    Some(block) if constant.argument.ty.width() == 32 => {
                        block.lanes_mut().copy_from_slice(&bits.map(|bits| bits as u32))
                    }
                    Some(block) => block.lanes_mut().copy_from_slice(bits),
                    None => {}
                }
            }
            let inputs = Inputs { lanes: candidates.len(), first: 0, parameters: &hurt.columns };
            self.program.evaluate(cpu, scratch, inputs, &mut []);
            for (lane, candidate) in candidates.iter_mut().enumerate() {
                let mut values = hurt.values;
                for (&number, block) in self.varied.iter().zip(&*scratch) {
                    values[number] = values[number].ty().value(block.lanes()[lane]);
                }
                candidate.score = candidate.score.max((hurt.penalty)(values));
            }
            Monitor::of(&self.subject.context).check()
        };
        let room = || (Vec::new(), vec![[0; LANES]; constants.len()]);
        cpu.in_parallel(|| candidates.par_chunks_mut(LANES).try_for_each_init(room, hold_block))
    }
}
