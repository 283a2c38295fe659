//! Instructions in the VEX and EVEX encodings (Intel's manual, volume 2, sections 2.3 and 2.7).

use super::{Address, Base, Instruction, Logic, Operation, Target};

/// The registers of the System V arguments.
const RCX: u8 = 1;
const RDX: u8 = 2;
const RSI: u8 = 6;
const RDI: u8 = 7;

/// An opcode with the escape bytes and the prefix that it needs, as both encodings number them.
#[derive(Clone, Copy)]
struct Opcode {
    map: u8,
    prefix: u8,
    byte: u8,
}

const fn with_66_0f(byte: u8) -> Opcode {
    Opcode { map: 1, prefix: 1, byte }
}

const VMOVDQU_LOAD: Opcode = Opcode { map: 1, prefix: 2, byte: 0x6f };
const VMOVDQU_STORE: Opcode = Opcode { map: 1, prefix: 2, byte: 0x7f };
const VPAND: Opcode = with_66_0f(0xdb);
const VPANDN: Opcode = with_66_0f(0xdf);
const VPOR: Opcode = with_66_0f(0xeb);
const VPXOR: Opcode = with_66_0f(0xef);
/// The shifts share an opcode, and the first operand's field says which is meant.
const SHIFT_WORDS: Opcode = with_66_0f(0x73);
const VPSRLQ: u8 = 2;
const VPSLLQ: u8 = 6;
const VPSHRDQ: Opcode = Opcode { map: 3, prefix: 1, byte: 0x73 };
const VPTERNLOGQ: Opcode = Opcode { map: 3, prefix: 1, byte: 0x25 };

const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const JNZ: [u8; 2] = [0x0f, 0x85];
const RET: u8 = 0xc3;

/// The last operand.
#[derive(Clone, Copy)]
enum Operand {
    Register(u8),
    Memory(Address),
}

/// A function that repeats `instructions` for each vector.
pub(super) fn encode(target: Target, instructions: &[Instruction]) -> Vec<u8> {
    let mut encoder = Encoder { bytes: Vec::new(), is_evex: target == Target::Avx512 };
    instructions.iter().for_each(|&instruction| encoder.add(instruction));
    let mut bytes = encoder.bytes;
    let vector_bytes = 8 * target.vector_words() as i8;
    // The last addition sets the flag that ends the loop.
    for (register, addend) in [(RDI, vector_bytes), (RSI, vector_bytes), (RDX, -1)] {
        bytes.extend([0x48, 0x83, 0xc0 | register, addend as u8]);
    }
    bytes.extend(JNZ);
    let back_to_start = -(bytes.len() as i32 + 4);
    bytes.extend(back_to_start.to_le_bytes());
    bytes.extend(VZEROUPPER);
    bytes.push(RET);
    bytes
}

struct Encoder {
    bytes: Vec<u8>,
    is_evex: bool,
}

impl Encoder {
    fn add(&mut self, Instruction { operation, result }: Instruction) {
        use Operand::{Memory, Register};
        match operation {
            Operation::Load(address) => self.vector(VMOVDQU_LOAD, result, 0, Memory(address)),
            Operation::Store(address, [a]) => self.vector(VMOVDQU_STORE, a, 0, Memory(address)),
            // A move takes no unit's time.
            Operation::Logic(Logic::Or, [a, b]) if a == b => {
                self.vector(VMOVDQU_LOAD, result, 0, Register(a));
            }
            Operation::Logic(logic, [a, b]) => {
                let opcode = match logic {
                    Logic::Xor => VPXOR,
                    Logic::And => VPAND,
                    Logic::Or => VPOR,
                    Logic::AndNot => VPANDN,
                };
                // VPANDN inverts its first input.
                self.vector(opcode, result, b, Register(a));
            }
            Operation::Shift(bits, [a]) => {
                let direction = if bits < 0 { VPSLLQ } else { VPSRLQ };
                self.vector(SHIFT_WORDS, direction, result, Register(a));
                self.bytes.push(bits.unsigned_abs() as u8);
            }
            Operation::Funnel(bits, [low, high]) => {
                self.vector(VPSHRDQ, result, low, Register(high));
                self.bytes.push(bits);
            }
            Operation::Table(table, [a, b, c]) => {
                self.vector(VPTERNLOGQ, a, b, Register(c));
                self.bytes.push(table);
            }
        }
    }

    /// An instruction on the longest vectors of 64-bit words. `second` is 0 if it has none.
    fn vector(&mut self, opcode: Opcode, first: u8, second: u8, last: Operand) {
        let (mode, last_register) = match last {
            Operand::Register(register) => (0b11, register),
            Operand::Memory(Address { base: Base::Source, .. }) => (0b10, RDI),
            Operand::Memory(Address { base: Base::Target, .. }) => (0b10, RSI),
            Operand::Memory(Address { base: Base::Scratch, .. }) => (0b10, RCX),
        };
        // The prefix holds the high bits of the registers, inverted.
        let high = |register: u8, bit: u8| !register >> bit & 1;
        let extensions =
            high(first, 3) << 7 | high(last_register, 4) << 6 | high(last_register, 3) << 5;
        let sources = (!second & 15) << 3 | 0b100 | opcode.prefix;
        if self.is_evex {
            let extensions = extensions | high(first, 4) << 4 | opcode.map;
            self.bytes.extend([0x62, extensions, 0x80 | sources, 0x40 | high(second, 4) << 3]);
        } else {
            self.bytes.extend([0xc4, extensions | opcode.map, sources]);
        }
        self.bytes.extend([opcode.byte, mode << 6 | (first & 7) << 3 | last_register & 7]);
        if let Operand::Memory(address) = last {
            self.bytes.extend(address.bytes.to_le_bytes());
        }
    }
}
