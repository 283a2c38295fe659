//! A loop as a function of Arm's 64-bit convention.

use asmkit::aarch64::InstId::{self, *};
use asmkit::aarch64::{
    Assembler, Gp, Vec as Vector, lsl, ptr, ptr_post, ptr_pre, ptr_reg, ptr_shift,
};
use asmkit::{Arch, AsmError, CodeBuffer, CondCode, Environment, Operand, OperandCast, imm};

use super::{LOOKUP_RESULT, Layout};
use crate::machine::executable::make_call;
use crate::machine::instruction::{Base, Call, Form, Loop, Place, Register, Step};
use crate::target::Target;

const ARGUMENT: Gp = Gp::make_x(0);
/// For an offset, an index or the address of a function.
const SPARE: Gp = Gp::make_x(9);
const LINK: Gp = Gp::make_x(30);
const STACK: Gp = Gp::make_x(Gp::ID_SP);

fn base(Base(place): Base) -> Gp {
    Gp::make_x(1 + place as u32)
}

pub fn encode(_: Target, code: &Loop) -> Result<Vec<u8>, AsmError> {
    let mut buffer = CodeBuffer::new(Environment::new(Arch::AArch64));
    let mut encoder = Encoder {
        assembler: Assembler::new(&mut buffer),
        calls: code.calls,
        on_doubles: Vec::new(),
    };
    for place in 0..Base::COUNT {
        encoder.emit(Ldr, &[of(base(Base(place))), of(ptr(ARGUMENT, 8 * place as i32))]);
    }
    code.before.iter().for_each(|&step| encoder.step(step));
    let [start, end] = [(); 2].map(|()| encoder.assembler.get_label());
    encoder.assembler.bind_label(start);
    code.round.iter().for_each(|&step| encoder.step(step));
    for (place, stride) in code.strides.into_iter().enumerate().filter(|&(_, stride)| stride > 0) {
        let stream = of(base(Base(place)));
        encoder.emit(Add, &[stream, stream, of(imm(stride as i32))]);
    }
    let rounds = of(base(Base::ROUNDS));
    encoder.emit(Subs, &[rounds, rounds, of(imm(1))]);
    // A conditional branch would not reach across a large program.
    encoder.assembler.emit_n(B.with_cc(CondCode::EQ), &[&of(end)]);
    encoder.emit(B, &[of(start)]);
    encoder.assembler.bind_label(end);
    code.after.iter().for_each(|&step| encoder.step(step));
    encoder.emit(Ret, &[of(LINK)]);
    let on_doubles = encoder.on_doubles;
    let mut bytes = buffer.finish()?.data().to_vec();
    // asmkit 0.7.6 leaves out their bit 22, which tells doubles from floats.
    on_doubles.into_iter().for_each(|start| bytes[start + 2] |= 1 << 6);
    Ok(bytes)
}

fn of(operand: impl OperandCast) -> Operand {
    *operand.as_operand()
}

fn vector(register: Register) -> Vector {
    Vector::make_v128(register.number.into())
}

struct Encoder<'a> {
    assembler: Assembler<'a>,
    calls: &'a [Call],
    /// Where the instructions with [`Layout::OneDouble`] start.
    on_doubles: Vec<usize>,
}

impl Encoder<'_> {
    fn emit(&mut self, opcode: InstId, operands: &[Operand]) {
        self.assembler.emit_n(opcode as u32, &Vec::from_iter(operands));
    }

    /// A load or a store, with the opcodes for an aligned offset and for a short one.
    fn transfer(&mut self, [aligned, short]: [InstId; 2], register: Register, place: Place) {
        let mut address = ptr(base(place.base), place.bytes);
        let is_short = (-256..256).contains(&place.bytes);
        if !is_short && (place.bytes % 16 != 0 || !(0..1 << 16).contains(&place.bytes)) {
            self.emit(Mov, &[of(SPARE), of(imm(place.bytes))]);
            address = ptr_reg(base(place.base), SPARE);
        }
        self.emit(if is_short { short } else { aligned }, &[of(vector(register)), of(address)]);
    }

    fn copy(&mut self, to: Register, from: Register) {
        self.emit(Mov_v, &[to, from].map(|register| of(vector(register).b16())));
    }

    fn step(&mut self, step: Step) {
        match step {
            Step::Load(to, from) => self.transfer([Ldr_v, Ldur_v], to, from),
            Step::Store(to, from) => self.transfer([Str_v, Stur_v], from, to),
            Step::Move(to, from) => self.copy(to, from),
            Step::Compute { form, result, inputs, count, last } => {
                assert!(last.is_none(), "no instruction reads memory");
                self.compute(form, result, &inputs[usize::from(form.overwrites)..count]);
            }
            Step::Call(number) => self.call(number),
        }
    }

    fn compute(&mut self, form: Form, result: Register, inputs: &[Register]) {
        let [of_result, of_inputs]: [fn(&Vector) -> Vector; 2] = match form.layout {
            Layout::Bytes => [Vector::b16, Vector::b16],
            Layout::Narrow => [Vector::s4, Vector::s4],
            Layout::Wide | Layout::OneDouble => [Vector::d2, Vector::d2],
            Layout::FromLower => [Vector::d2, Vector::s2],
            Layout::FromUpper => [Vector::d2, Vector::s4],
            Layout::ToLower => [Vector::s2, Vector::d2],
            Layout::ToUpper => [Vector::s4, Vector::d2],
            Layout::Lookup { first, is_wide } => {
                return self.look_up(result, inputs[0], first, is_wide);
            }
        };
        if form.layout == Layout::OneDouble {
            self.on_doubles.push(self.assembler.data().len());
        }
        let mut operands = vec![of(of_result(&vector(result)))];
        operands.extend(inputs.iter().map(|&input| of(of_inputs(&vector(input)))));
        operands.extend(form.immediate.map(|count| of(imm(count))));
        self.assembler.emit_n(form.opcode, &Vec::from_iter(&operands));
    }

    fn look_up(&mut self, result: Register, indices: Register, first: u8, is_wide: bool) {
        let found = Register { number: LOOKUP_RESULT, ..result };
        for lane in 0..if is_wide { 2 } else { 4 } {
            self.emit(Umov_v, &[of(SPARE.w()), of(vector(indices).s_at(u32::from(first) + lane))]);
            self.emit(Ldr, &[of(SPARE), of(ptr_shift(base(Base::TABLES), SPARE, lsl(3)))]);
            if is_wide {
                self.emit(Ins_v, &[of(vector(found).d_at(lane)), of(SPARE)]);
            } else {
                self.emit(Ins_v, &[of(vector(found).s_at(lane)), of(SPARE.w())]);
            }
        }
        self.copy(result, found);
    }

    fn call(&mut self, number: usize) {
        let saved =
            Vec::from_iter((0..Base::COUNT).map(|place| base(Base(place))).chain([SPARE, LINK]));
        for pair in saved.chunks(2) {
            self.emit(Stp, &[of(pair[0]), of(pair[1]), of(ptr_pre(STACK, -16))]);
        }
        let call = std::ptr::from_ref(&self.calls[number]).expose_provenance();
        self.emit(Mov, &[of(ARGUMENT), of(imm(call as i64))]);
        self.emit(Mov, &[of(Gp::make_x(1)), of(base(Base::FRAME))]);
        self.emit(Mov, &[of(SPARE), of(imm(make_call as *const () as i64))]);
        self.emit(Blr, &[of(SPARE)]);
        for pair in saved.chunks(2).rev() {
            self.emit(Ldp, &[of(pair[0]), of(pair[1]), of(ptr_post(STACK, 16))]);
        }
    }
}
