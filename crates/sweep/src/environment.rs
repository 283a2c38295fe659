//! A thread's floating-point settings: its rounding mode, and whether it flushes subnormal numbers.
//!
//! Users' libraries change them, when they are loaded or called. Our own arithmetic needs the
//! standard ones, whatever ran on the thread before.

use statemill_expr::Rounding;

/// The control registers, without their flags of past exceptions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Environment(registers::Control);

/// Puts the earlier environment back when it is dropped.
pub struct Entered(Environment);

impl Environment {
    /// IEEE 754's defaults.
    pub const STANDARD: Self = Self(registers::STANDARD);

    pub fn current() -> Self {
        Self(registers::read())
    }

    /// The same, but rounding as `rounding` does. None on a processor that we cannot set.
    pub fn rounding(self, rounding: Rounding) -> Option<Self> {
        registers::with_rounding(self.0, rounding).map(Self)
    }

    pub fn set(self) {
        registers::write(self.0);
    }

    #[must_use]
    pub fn enter(self) -> Entered {
        let earlier = Self::current();
        self.set();
        Entered(earlier)
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.0.set();
    }
}

#[cfg(target_arch = "x86_64")]
mod registers {
    use std::arch::asm;

    use super::Rounding;

    /// MXCSR, and the control word of the x87 unit, which `long double` uses.
    pub type Control = (u32, u16);
    pub const STANDARD: Control = (0x1f80, 0x037f);
    const PAST_EXCEPTIONS: u32 = 0x3f;

    pub fn read() -> Control {
        let (mut vector, mut x87) = STANDARD;
        // SAFETY: each instruction writes one of the two variables.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut vector, in(reg) &mut x87, options(nostack))
        };
        (vector & !PAST_EXCEPTIONS, x87)
    }

    pub fn write((vector, x87): Control) {
        // SAFETY: both words came from these registers, but for a rounding mode.
        unsafe {
            asm!("ldmxcsr [{}]", "fldcw [{}]", in(reg) &vector, in(reg) &x87, options(nostack))
        };
    }

    pub fn with_rounding((vector, x87): Control, rounding: Rounding) -> Option<Control> {
        let order = [Rounding::Nearest, Rounding::Down, Rounding::Up, Rounding::Zero];
        let code = order.iter().position(|&mode| mode == rounding)? as u16;
        Some((vector & !(3 << 13) | u32::from(code) << 13, x87 & !(3 << 10) | code << 10))
    }
}

#[cfg(target_arch = "aarch64")]
mod registers {
    use std::arch::asm;

    use super::Rounding;

    /// FPCR.
    pub type Control = u64;
    pub const STANDARD: Control = 0;

    pub fn read() -> Control {
        let control;
        // SAFETY: this only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) control, options(nostack)) };
        control
    }

    pub fn write(control: Control) {
        // SAFETY: the word came from this register, but for a rounding mode.
        unsafe { asm!("msr fpcr, {}", in(reg) control, options(nostack)) };
    }

    pub fn with_rounding(control: Control, rounding: Rounding) -> Option<Control> {
        let order = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero];
        let code = order.iter().position(|&mode| mode == rounding)? as u64;
        Some(control & !(3 << 22) | code << 22)
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod registers {
    use super::Rounding;

    pub type Control = ();
    pub const STANDARD: Control = ();

    pub fn read() -> Control {}

    pub fn write((): Control) {}

    pub fn with_rounding((): Control, rounding: Rounding) -> Option<Control> {
        (rounding == Rounding::Nearest).then_some(())
    }
}
