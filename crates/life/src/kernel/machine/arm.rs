//! Instructions in the A64 encoding (Arm's architecture reference manual, part C).

use super::{Address, Base, Instruction, Logic, Operation};

/// The registers of the arguments, and one that is free for an offset.
const SOURCE: u32 = 0;
const TARGET: u32 = 1;
const COUNT: u32 = 2;
const SCRATCH: u32 = 3;
const OFFSET: u32 = 9;

// On all 16 bytes of a vector, or on its two words.
const AND: u32 = 0x4e20_1c00;
const BIC: u32 = 0x4e60_1c00;
const ORR: u32 = 0x4ea0_1c00;
const EOR: u32 = 0x6e20_1c00;
const SHL: u32 = 0x4f00_5400;
const USHR: u32 = 0x6f00_0400;
/// Stores at an offset of nine bits, or at that in a 32-bit register. One more bit makes a load.
const STUR: u32 = 0x3c80_0000;
const STR_EXTENDED: u32 = 0x3ca0_c800;
const LOAD: u32 = 1 << 22;

// On general registers.
const MOVZ_LOW: u32 = 0x5280_0000;
const MOVK_HIGH: u32 = 0x72a0_0000;
const ADD: u32 = 0x9100_0000;
const SUBS: u32 = 0xf100_0000;
const B_NE: u32 = 0x5400_0001;
const RET: u32 = 0xd65f_03c0;

const VECTOR_BYTES: u32 = 16;

/// A function that repeats `instructions` for each vector.
pub(super) fn encode(instructions: &[Instruction]) -> Vec<u8> {
    let mut words = Vec::new();
    instructions.iter().for_each(|&instruction| add(&mut words, instruction));
    for (opcode, register, amount) in
        [(ADD, SOURCE, VECTOR_BYTES), (ADD, TARGET, VECTOR_BYTES), (SUBS, COUNT, 1)]
    {
        words.push(opcode | amount << 10 | register << 5 | register);
    }
    assert!(words.len() <= 1 << 18, "a branch goes back no further");
    let back_to_start = (words.len() as u32).wrapping_neg() % (1 << 19);
    words.extend([B_NE | back_to_start << 5, RET]);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn add(words: &mut Vec<u32>, Instruction { operation, result }: Instruction) {
    let result = u32::from(result);
    match operation.map(u32::from) {
        Operation::Load(address) => transfer(words, LOAD, result, address),
        Operation::Store(address, [a]) => transfer(words, 0, a, address),
        Operation::Logic(logic, [a, b]) => {
            let opcode = match logic {
                Logic::Xor => EOR,
                Logic::And => AND,
                Logic::Or => ORR,
                Logic::AndNot => BIC,
            };
            words.push(opcode | b << 16 | a << 5 | result);
        }
        Operation::Shift(bits, [a]) => {
            let (opcode, amount) = if bits < 0 { (SHL, 64 - bits) } else { (USHR, 128 - bits) };
            words.push(opcode | (amount as u32) << 16 | a << 5 | result);
        }
        Operation::Funnel(..) | Operation::Table(..) => unreachable!("only AVX-512 has it"),
    }
}

fn transfer(words: &mut Vec<u32>, direction: u32, vector: u32, address: Address) {
    let base = match address.base {
        Base::Source => SOURCE,
        Base::Target => TARGET,
        Base::Scratch => SCRATCH,
    };
    let operands = direction | base << 5 | vector;
    let offset = address.bytes as u32;
    if (-256..256).contains(&address.bytes) {
        return words.push(STUR | (offset % 512) << 12 | operands);
    }
    words.push(MOVZ_LOW | (offset & 0xffff) << 5 | OFFSET);
    if offset >> 16 != 0 {
        words.push(MOVK_HIGH | (offset >> 16) << 5 | OFFSET);
    }
    words.push(STR_EXTENDED | OFFSET << 16 | operands);
}
