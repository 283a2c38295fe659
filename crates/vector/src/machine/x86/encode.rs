//! A loop as a function of the System V convention.

use asmkit::x86::InstId::{self, *};
use asmkit::x86::{Assembler, Gpq, Mem, R8, R9, RAX, RCX, RDI, RDX, RSI, k, ptr, xmm, ymm, zmm};
use asmkit::{Arch, AsmError, CodeBuffer, Environment, Operand, OperandCast, X86Feature, imm};

use super::{LOOKUP_MASK, LOOKUP_MASK_REGISTER, LOOKUP_RESULT, Layout};
use crate::machine::executable::make_call;
use crate::machine::instruction::{Base, Call, File, Form, Loop, Place, Register, Step, Symmetry};
use crate::target::Target;

/// The register of each [`Base`]. The last is also the argument, and so is loaded last.
const BASES: [Gpq; Base::COUNT] = [RSI, RDX, RCX, R8, R9, RDI];

/// What the selected instructions may need. The target has already said which of them there are.
const FEATURES: [X86Feature; 9] = {
    use X86Feature::*;
    [AVX, AVX2, FMA, AVX512_F, AVX512_VL, AVX512_CD, AVX512_DQ, AVX512_VBMI2, AVX512_VPOPCNTDQ]
};

pub fn encode(target: Target, code: &Loop) -> Result<Vec<u8>, AsmError> {
    let mut environment = Environment::new(Arch::X64);
    for feature in FEATURES {
        environment.set_x86_feature(feature, true);
    }
    let mut buffer = CodeBuffer::new(environment);
    let mut encoder = Encoder { assembler: Assembler::new(&mut buffer), target, calls: code.calls };
    for (place, base) in (0..).zip(BASES) {
        encoder.emit(Mov, &[of(base), of(ptr(RDI, 8 * place, 8))]);
    }
    code.before.iter().for_each(|&step| encoder.step(step));
    let start = encoder.assembler.get_label();
    encoder.assembler.bind_label(start);
    code.round.iter().for_each(|&step| encoder.step(step));
    for (base, stride) in BASES.into_iter().zip(code.strides).filter(|&(_, stride)| stride > 0) {
        encoder.emit(Add, &[of(base), of(imm(stride as i32))]);
    }
    encoder.emit(Dec, &[of(BASES[Base::ROUNDS.0])]);
    encoder.emit(Jnz, &[of(start)]);
    code.after.iter().for_each(|&step| encoder.step(step));
    encoder.emit(Vzeroupper, &[]);
    encoder.emit(Ret, &[]);
    Ok(buffer.finish()?.data().to_vec())
}

fn of(operand: impl OperandCast) -> Operand {
    *operand.as_operand()
}

struct Encoder<'a> {
    assembler: Assembler<'a>,
    target: Target,
    calls: &'a [Call],
}

impl Encoder<'_> {
    fn emit(&mut self, opcode: InstId, operands: &[Operand]) {
        self.emit_number(opcode as u32, operands);
    }

    fn emit_number(&mut self, opcode: u32, operands: &[Operand]) {
        self.assembler.emit_n(opcode, &Vec::from_iter(operands));
    }

    fn vector(&self, number: u8, is_half: bool) -> Operand {
        match self.target.vector_bytes() >> u32::from(is_half) {
            64 => of(zmm(number.into())),
            32 => of(ymm(number.into())),
            _ => of(xmm(number.into())),
        }
    }

    fn register(&self, Register { file, number }: Register) -> Operand {
        if file == File::Mask { of(k(number.into())) } else { self.vector(number, false) }
    }

    fn memory(&self, place: Place, file: File) -> Operand {
        let size = if file == File::Mask { 2 } else { self.target.vector_bytes() as u32 };
        of(ptr(BASES[place.base.0], place.bytes, size))
    }

    fn transfer(&mut self, file: File, operands: [Operand; 2]) {
        let of_vectors = if self.target == Target::Avx512 { Vmovdqu64 } else { Vmovdqu };
        self.emit(if file == File::Mask { Kmovw } else { of_vectors }, &operands);
    }

    fn step(&mut self, step: Step) {
        match step {
            Step::Load(to, from) => {
                self.transfer(to.file, [self.register(to), self.memory(from, to.file)])
            }
            Step::Store(to, from) => {
                self.transfer(from.file, [self.memory(to, from.file), self.register(from)]);
            }
            Step::Move(to, from) => {
                self.transfer(to.file, [self.register(to), self.register(from)])
            }
            Step::Compute { form, result, inputs, .. } if form.layout == Layout::Lookup => {
                self.look_up(form, result, inputs[0]);
            }
            Step::Compute { form, result, inputs, count, last } => {
                self.compute(form, result, &inputs[..count], last);
            }
            Step::Call(number) => self.call(number),
        }
    }

    fn compute(&mut self, form: Form, result: Register, inputs: &[Register], last: Option<Place>) {
        let mut operands =
            Vec::from_iter([result].iter().chain(inputs).map(|&one| self.register(one)));
        if let Some(place) = last {
            operands[inputs.len()] = self.memory(place, File::Vector);
        }
        match form.layout {
            Layout::FromHalf => {
                operands[inputs.len()] = self.vector(inputs[inputs.len() - 1].number, true)
            }
            Layout::ToHalf => operands[0] = self.vector(result.number, true),
            Layout::Masked if self.target == Target::Avx2 => operands[1..].rotate_left(1),
            Layout::Masked | Layout::Zeroing => {
                operands.remove(1);
                self.assembler.k(k(inputs[0].number.into()));
                if form.layout == Layout::Zeroing {
                    self.assembler.z();
                }
            }
            Layout::Merging => {
                operands[2] = operands[1];
                self.assembler.k(k(inputs[1].number.into()));
            }
            Layout::Plain | Layout::Lookup => {}
        }
        if form.overwrites {
            operands.remove(0);
        }
        operands.extend(form.immediate.map(|byte| of(imm(byte))));
        let opcode = match form.symmetry {
            Symmetry::Addend(place) if form.opcode == Vfmadd213ps as u32 => {
                [Vfmadd231ps, Vfmadd132ps, Vfmadd213ps][usize::from(place)] as u32
            }
            Symmetry::Addend(place) => {
                [Vfmadd231pd, Vfmadd132pd, Vfmadd213pd][usize::from(place)] as u32
            }
            _ => form.opcode,
        };
        self.emit_number(opcode, &operands);
    }

    fn look_up(&mut self, form: Form, result: Register, indices: Register) {
        let indices = self.vector(indices.number, form.opcode == Vpgatherdq as u32);
        let tables = BASES[Base::TABLES.0];
        let words = Mem::from_base_and_index_shift_disp(&tables, &indices.as_(), 3, 0, 0, 0.into());
        let [found, mask] = [LOOKUP_RESULT, LOOKUP_MASK].map(|number| self.vector(number, false));
        // Clearing the result keeps it from waiting for the last look-up.
        self.emit(Vpxor, &[of(xmm(LOOKUP_RESULT.into())); 3]);
        if self.target == Target::Avx512 {
            let all = k(LOOKUP_MASK_REGISTER.into());
            self.emit(Kxnorw, &[of(all), of(k(0)), of(k(0))]);
            self.assembler.k(all);
            self.emit_number(form.opcode, &[found, of(words)]);
        } else {
            self.emit(Vpcmpeqd, &[mask; 3]);
            self.emit_number(form.opcode, &[found, of(words), mask]);
        }
        self.transfer(File::Vector, [self.register(result), found]);
    }

    fn call(&mut self, number: usize) {
        // An odd number of words aligns the stack.
        let saved = || BASES.into_iter().chain([RAX]);
        saved().for_each(|register| self.emit(Push, &[of(register)]));
        let call = std::ptr::from_ref(&self.calls[number]).expose_provenance();
        self.emit(Mov, &[of(RDI), of(imm(call as i64))]);
        self.emit(Mov, &[of(RSI), of(BASES[Base::FRAME.0])]);
        self.emit(Mov, &[of(RAX), of(imm(make_call as *const () as i64))]);
        self.emit(Vzeroupper, &[]);
        self.emit(InstId::Call, &[of(RAX)]);
        saved().rev().for_each(|register| self.emit(Pop, &[of(register)]));
    }
}
