//! Giving each value a register. When none is free, the value that is needed last gives way
//! (Belady, 1966): it is stored in the frame, unless it can be loaded from where it came from.
//!
//! The registers that a round does not need hold totals and constants throughout the loop.

use std::cmp::Reverse;

use super::instruction::{Base, File, Form, Id, Kind, List, Place, Register, Step};
use crate::program::STREAMS;

/// The registers that are left for loads and copies, beyond the values that are alive at once.
const SPARE_REGISTERS: usize = 2;

#[derive(Default)]
pub struct Allocation {
    pub before: Vec<Step>,
    pub round: Vec<Step>,
    pub after: Vec<Step>,
    pub frame_bytes: usize,
}

/// The steps for `list` in the `free` registers of each file. Spills follow the `frame_bytes`.
pub fn allocate(list: &List, free: [Vec<u8>; 2], frame_bytes: usize) -> Allocation {
    let mut values = Vec::from_iter(list.instructions.iter().map(|instruction| Held {
        file: if let Kind::Compute(form) = instruction.kind { form.result } else { File::Vector },
        // A load is put off until it is first read.
        home: if let Kind::Load(place) = instruction.kind { Some(place) } else { None },
        ..Held::default()
    }));
    for (time, instruction) in list.instructions.iter().enumerate().rev() {
        instruction.inputs().iter().for_each(|&input| values[input].uses.push(time));
    }
    let mut allocator = Allocator {
        done: Allocation { frame_bytes, ..Allocation::default() },
        values,
        free,
        held: Vec::new(),
        pinned: Vec::new(),
        free_slots: Vec::new(),
        vector_bytes: list.vector_bytes,
    };
    allocator.pin(list);
    for (id, instruction) in list.instructions.iter().enumerate() {
        match instruction.kind {
            Kind::Load(_) => {}
            Kind::Store(place) => allocator.store(place, instruction.inputs()[0]),
            Kind::Compute(form) => allocator.compute(id, form, instruction.inputs()),
            Kind::Call(number) => {
                while let Some(&id) = allocator.held.last() {
                    allocator.evict(id);
                }
                allocator.done.round.push(Step::Call(number));
            }
        }
    }
    allocator.done
}

#[derive(Default)]
struct Held {
    file: File,
    register: Option<u8>,
    /// Where it lies in memory.
    home: Option<Place>,
    is_spilled: bool,
    is_pinned: bool,
    /// The instructions that will still read it, the next one last.
    uses: Vec<usize>,
}

struct Allocator {
    done: Allocation,
    values: Vec<Held>,
    free: [Vec<u8>; 2],
    /// The values that are in registers and may give way.
    held: Vec<Id>,
    pinned: Vec<(Place, Register)>,
    free_slots: Vec<Place>,
    vector_bytes: usize,
}

fn lasts(place: Place) -> bool {
    place.base.0 >= STREAMS
}

impl Allocator {
    /// The most vectors that are alive at once, of those that change from round to round.
    fn pressure(&self) -> usize {
        let mut changes = vec![0; self.values.len()];
        for (id, value) in self.values.iter().enumerate() {
            if let [last, ..] = value.uses[..]
                && value.file == File::Vector
                && !value.home.is_some_and(lasts)
            {
                changes
                    [if value.home.is_some() { value.uses[value.uses.len() - 1] } else { id }] += 1;
                changes[last] -= 1;
            }
        }
        let alive = changes.into_iter().scan(0, |alive, change: isize| {
            *alive += change;
            Some(*alive as usize)
        });
        alive.max().unwrap_or(0)
    }

    fn pin(&mut self, list: &List) {
        let kinds = || list.instructions.iter().map(|instruction| instruction.kind);
        if kinds().any(|kind| matches!(kind, Kind::Call(_))) {
            return;
        }
        let stored = Vec::from_iter(kinds().filter_map(|kind| match kind {
            Kind::Store(place) if lasts(place) => Some(place),
            _ => None,
        }));
        let mut lasting =
            Vec::from_iter(self.values.iter().enumerate().filter_map(|(id, value)| {
                let place = value.home.filter(|&place| lasts(place) && !value.uses.is_empty())?;
                Some((id, place, stored.contains(&place), value.uses.len()))
            }));
        lasting.sort_by_key(|&(.., is_stored, uses)| Reverse((is_stored, uses)));
        let spare = self.free[0].len().saturating_sub(self.pressure() + SPARE_REGISTERS);
        for (id, place, is_stored, _) in lasting.into_iter().take(spare) {
            let register = self.vacate(File::Vector);
            self.values[id].register = Some(register.number);
            self.values[id].is_pinned = true;
            self.pinned.push((place, register));
            self.done.before.push(Step::Load(register, place));
            self.done.after.extend(is_stored.then_some(Step::Store(place, register)));
        }
    }

    fn store(&mut self, place: Place, id: Id) {
        let source = self.fetch(id);
        self.note_use(id);
        let Some(&(_, pinned)) = self.pinned.iter().find(|&&(other, _)| other == place) else {
            return self.done.round.push(Step::Store(place, source));
        };
        if !(self.values[id].uses.is_empty() && self.redirect(source, pinned)) {
            self.done.round.push(Step::Move(pinned, source));
        }
    }

    /// Makes the step that gave `source` its value write to `pinned` instead, if nothing would notice.
    fn redirect(&mut self, source: Register, pinned: Register) -> bool {
        let round = &mut self.done.round;
        let Some(place) = round.iter().rposition(|step| step.names(source) || step.names(pinned))
        else {
            return false;
        };
        let follows_copy =
            matches!(round[..place], [.., Step::Move(to, from)] if (to, from) == (source, pinned));
        let Step::Compute { form, result, inputs, .. } = &mut round[place] else { return false };
        if *result != source || form.overwrites && !follows_copy {
            return false;
        }
        *result = pinned;
        if form.overwrites {
            inputs[0] = pinned;
            round.remove(place - 1);
        }
        true
    }

    /// Whether the instruction `user` is the last to need the register of `id`.
    fn is_spent(&self, id: Id, user: Id) -> bool {
        !self.values[id].is_pinned && self.values[id].uses[0] == user
    }

    /// Whether `id` is better read from memory than loaded for the instruction `user`.
    fn stays_in_memory(&self, id: Id, user: Id) -> bool {
        let value = &self.values[id];
        value.register.is_none()
            && value.file == File::Vector
            && (self.is_spent(id, user)
                || value.home.is_some_and(|home| home.base == Base::CONSTANTS)
                || value.is_spilled && self.free[0].is_empty())
    }

    /// Orders the inputs so that a spent one is overwritten, and one in memory comes last.
    fn arrange(&self, user: Id, mut form: Form, ids: &mut [Id]) -> Form {
        let last = ids.len() - 1;
        let is_cheap = |&id: &Id| self.is_spent(id, user) && self.values[id].register.is_some();
        let spent = ids.iter().position(is_cheap).filter(|_| form.overwrites);
        if let Some((place, exchanged)) = spent.and_then(|at| Some((at, form.exchanged(at, 0)?))) {
            form = exchanged;
            ids.swap(place, 0);
        }
        let in_memory = ids.iter().rposition(|&id| self.stays_in_memory(id, user));
        let in_memory = in_memory.filter(|_| form.reads_memory);
        if let Some((place, exchanged)) =
            in_memory.and_then(|at| Some((at, form.exchanged(at, last)?)))
        {
            form = exchanged;
            ids.swap(place, last);
        }
        form
    }

    fn compute(&mut self, id: Id, form: Form, given: &[Id]) {
        let count = given.len();
        let mut ids = [0; 3];
        let ids = &mut ids[..count];
        ids.copy_from_slice(given);
        let form = self.arrange(id, form, ids);
        let (&last, others) = ids.split_last().expect("it has an input");
        let is_in_memory =
            form.reads_memory && !others.contains(&last) && self.stays_in_memory(last, id);
        let last = self.values[last].home.filter(|_| is_in_memory);
        // The inputs are needed soonest, so none gives way to another.
        let mut inputs = [Register::default(); 3];
        for place in 0..count - usize::from(is_in_memory) {
            inputs[place] = self.fetch(ids[place]);
        }
        if form.overwrites && !self.is_spent(ids[0], id) {
            let copy = self.vacate(form.result);
            self.done.round.push(Step::Move(copy, inputs[0]));
            inputs[0] = copy;
        }
        // The slot of an input in memory is freed last, so that no spill lands in it first.
        ids[..count - usize::from(is_in_memory)].iter().for_each(|&input| self.note_use(input));
        let result = if form.overwrites { inputs[0] } else { self.vacate(form.result) };
        if is_in_memory {
            self.note_use(ids[count - 1]);
        }
        self.free[result.file as usize].retain(|&number| number != result.number);
        self.done.round.push(Step::Compute { form, result, inputs, count, last });
        self.hold(id, result);
        if self.values[id].uses.is_empty() {
            self.release(id);
        }
    }

    fn hold(&mut self, id: Id, register: Register) {
        self.values[id].register = Some(register.number);
        self.held.push(id);
    }

    fn release(&mut self, id: Id) {
        let value = &mut self.values[id];
        self.free[value.file as usize].extend(value.register.take());
        self.held.retain(|&other| other != id);
    }

    /// The register that holds `id`, once it does.
    fn fetch(&mut self, id: Id) -> Register {
        let Held { file, register, home, .. } = self.values[id];
        if let Some(number) = register {
            return Register { file, number };
        }
        let register = self.vacate(file);
        let home = home.expect("a value without a register has a home");
        self.done.round.push(Step::Load(register, home));
        self.hold(id, register);
        register
    }

    /// Frees the register and the slot of `id`, if this was its last use.
    fn note_use(&mut self, id: Id) {
        let value = &mut self.values[id];
        value.uses.pop();
        if value.uses.is_empty() && !value.is_pinned {
            self.free_slots.extend(value.home.filter(|_| value.is_spilled));
            self.release(id);
        }
    }

    /// A register that holds nothing.
    fn vacate(&mut self, file: File) -> Register {
        if self.free[file as usize].is_empty() {
            let of_file = self.held.iter().filter(|&&id| self.values[id].file == file);
            let needed_last = of_file.max_by_key(|&&id| self.values[id].uses.last());
            self.evict(*needed_last.expect("there are registers"));
        }
        Register { file, number: self.free[file as usize].pop().expect("one was freed") }
    }

    fn evict(&mut self, id: Id) {
        let value = &mut self.values[id];
        if let (None, Some(number)) = (value.home, value.register) {
            let new = Place { base: Base::FRAME, bytes: self.done.frame_bytes as i32 };
            let slot = self.free_slots.pop().unwrap_or(new);
            self.done.frame_bytes += if slot == new { self.vector_bytes } else { 0 };
            (value.home, value.is_spilled) = (Some(slot), true);
            self.done.round.push(Step::Store(slot, Register { file: value.file, number }));
        }
        self.release(id);
    }
}
