//! BiCGSTAB (van der Vorst, 1992) on any device, and the proofs of what it finds.
//!
//! Its products are Gauss-Seidel sweeps. It gives no bound of its own, so a vector is judged by its
//! residuals: what each state earns, plus the weighted differences to its successors.
//!
//! - In a closed class, the mean lies between the least and the greatest residual of any vector.
//! - Where walks leave, a value is off by at most the largest residual times the steps until then.
//!   Any vector that falls by at least 1 in each step bounds those.

pub mod host;

use statemill_runtime::Result;

/// What a state earns in a visit: its own gain times the first, and the second for each tick. Ticks
/// are units of time in a closed class, and else transitions.
pub type Pay = [f64; 2];
const GAINS: Pay = [1.0, 0.0];
const TICKS: Pay = [0.0, 1.0];

/// The steps between two looks at the residuals.
const STEPS_PER_LOOK: usize = 3;
/// The residual is erratic at first, and says nothing of the steps to come.
const STEPS_OF_GRACE: usize = 36;
/// It may also stand still for up to about this many steps, and then fall quickly.
const LONGEST_PLATEAU: usize = 200;
/// The residual must usually fall by this much for a proof.
const USUAL_FALL: f64 = 1e-10;
/// Below this the updated residual has parted from the true one.
const DEEPEST_FALL: f64 = 1e-15;

/// The equations of some states, on a device.
pub trait Linear {
    type Vector;

    fn zeros(&self) -> Result<Self::Vector>;

    fn entry(&self, vector: &Self::Vector, place: usize) -> Result<f64>;

    /// The values after one sweep from `before`. A state keeps the share `laziness` of its own.
    fn sweep(
        &self,
        pay: Pay,
        laziness: f64,
        before: &Self::Vector,
        after: &mut Self::Vector,
    ) -> Result<()>;

    /// Scales `vector` by `own` and adds the scaled `terms`. Returns its products with itself and with `other`.
    fn combine(
        &self,
        vector: &mut Self::Vector,
        own: f64,
        terms: &[(f64, &Self::Vector)],
        other: Option<&Self::Vector>,
    ) -> Result<[f64; 2]>;

    /// Bounds on the least and the greatest residual for each tick, rounding included.
    fn residuals(&self, pay: Pay, values: &Self::Vector) -> Result<[f64; 2]>;
}

/// Says whether about so many more sweeps are worth their cost.
pub type Allows<'a> = &'a dyn Fn(f64) -> bool;

/// Bounds on the mean of a closed class that are `enough`. The `anchor` is any of its members.
pub fn mean<L: Linear>(
    linear: &L,
    anchor: usize,
    enough: &dyn Fn([f64; 2]) -> bool,
    allows: Allows,
) -> Result<Option<[f64; 2]>> {
    // A constant added to the values changes nothing, so the anchor's value can stand for the mean.
    let (mut values, mut times) = (linear.zeros()?, linear.zeros()?);
    linear.sweep(TICKS, 0.0, &values, &mut times)?;
    let drain = (anchor, 1.0 / linear.entry(&times, anchor)?);
    drop(times);
    let mut bounds = [0.0; 2];
    let mut is_done = |values: &L::Vector| {
        bounds = linear.residuals(GAINS, values)?;
        Ok(enough(bounds))
    };
    let is_done = Bicgstab { linear, pay: GAINS, drain: Some(drain) }.run(
        &mut values,
        &mut is_done,
        1e-4,
        allows,
    )?;
    Ok(is_done.then_some(bounds))
}

/// The same by plain sweeps, which converge however strongly walks drift.
pub fn mean_by_sweeps<L: Linear>(
    linear: &L,
    anchor: usize,
    laziness: f64,
    enough: &dyn Fn([f64; 2]) -> bool,
    allows: Allows,
) -> Result<Option<[f64; 2]>> {
    let mut spare = linear.zeros()?;
    let mut sums = [(GAINS, linear.zeros()?), (TICKS, linear.zeros()?)];
    let mut sweeps = 0;
    loop {
        let more = 16.max(sweeps / 16);
        if !allows(2.0 * more as f64) {
            return Ok(None);
        }
        sweeps += more;
        let mut latest = [0.0; 2];
        for ((pay, sum), latest) in sums.iter_mut().zip(&mut latest) {
            for _ in 0..more {
                linear.sweep(*pay, laziness, sum, &mut spare)?;
                std::mem::swap(sum, &mut spare);
            }
            *latest = linear.entry(sum, anchor)? - linear.entry(&spare, anchor)?;
        }
        let [(_, earned), (_, times)] = &sums;
        linear.combine(&mut spare, 0.0, &[(1.0, earned), (-latest[0] / latest[1], times)], None)?;
        let bounds = linear.residuals(GAINS, &spare)?;
        if enough(bounds) {
            return Ok(Some(bounds));
        }
    }
}

/// What walks earn until they leave, with bounds that are `enough`.
pub struct Totals<V> {
    pub values: V,
    /// A value is off by at most its entry here, times the `factor`.
    pub steps: V,
    pub factor: f64,
}

pub fn totals<L: Linear>(
    linear: &L,
    enough: impl Fn(&L::Vector, &L::Vector, f64) -> Result<bool>,
    allows: Allows,
) -> Result<Option<Totals<L::Vector>>> {
    let (mut steps, mut values) = (linear.zeros()?, linear.zeros()?);
    let mut fall = 0.0;
    let mut is_done = |steps: &L::Vector| {
        fall = -linear.residuals([0.0; 2], steps)?[1];
        Ok(fall > 0.25)
    };
    if !(Bicgstab { linear, pay: TICKS, drain: None }).run(&mut steps, &mut is_done, 0.1, allows)? {
        return Ok(None);
    }
    let mut factor = 0.0;
    let mut is_done = |values: &L::Vector| {
        let [least, greatest] = linear.residuals(GAINS, values)?;
        factor = (-least).max(greatest) / fall * (1.0 + 4.0 * f64::EPSILON);
        enough(values, &steps, factor)
    };
    let is_done = Bicgstab { linear, pay: GAINS, drain: None }.run(
        &mut values,
        &mut is_done,
        1e-5,
        allows,
    )?;
    Ok(is_done.then_some(Totals { values, steps, factor }))
}

/// Finds the values that a sweep leaves as they are.
struct Bicgstab<'a, L> {
    linear: &'a L,
    pay: Pay,
    /// Each tick costs the value at this place, times this factor.
    drain: Option<(usize, f64)>,
}

impl<L: Linear> Bicgstab<'_, L> {
    fn sweep(&self, pay: Pay, before: &L::Vector, after: &mut L::Vector) -> Result<()> {
        let cost = |(place, factor)| self.linear.entry(before, place).map(|value| factor * value);
        self.linear.sweep([pay[0], pay[1] - self.drain.map_or(Ok(0.0), cost)?], 0.0, before, after)
    }

    /// Returns whether it `is_done`, which is asked once the residual has fallen to the share `near`.
    fn run(
        &self,
        values: &mut L::Vector,
        is_done: &mut dyn FnMut(&L::Vector) -> Result<bool>,
        near: f64,
        allows: Allows,
    ) -> Result<bool> {
        let linear = self.linear;
        let [residual, shadow, direction, turned, smoothed] = [0; 5].map(|_| linear.zeros());
        let (mut residual, mut shadow, mut direction) = (residual?, shadow?, direction?);
        let (mut turned, mut smoothed) = (turned?, smoothed?);
        // This gives the states that are not open their values, which no step then changes.
        self.sweep(self.pay, &residual, values)?;
        // The least squared residual after each step.
        let mut history = Vec::<f64>::new();
        for _restart in 0..4 {
            self.sweep(self.pay, values, &mut residual)?;
            let [mut alignment, _] = linear.combine(&mut residual, 1.0, &[(-1.0, values)], None)?;
            let first = alignment;
            history.push(history.last().map_or(first, |best| best.min(first)));
            linear.combine(&mut shadow, 0.0, &[(1.0, &residual)], None)?;
            linear.combine(&mut direction, 0.0, &[(1.0, &residual)], None)?;
            while alignment.is_normal() {
                self.sweep([0.0; 2], &direction, &mut turned)?;
                let alpha = alignment
                    / linear.combine(&mut turned, -1.0, &[(1.0, &direction)], Some(&shadow))?[1];
                let [halfway, _] =
                    linear.combine(&mut residual, 1.0, &[(-alpha, &turned)], None)?;
                self.sweep([0.0; 2], &residual, &mut smoothed)?;
                let [square, product] =
                    linear.combine(&mut smoothed, -1.0, &[(1.0, &residual)], Some(&residual))?;
                // Sleijpen and van der Vorst's least step, which keeps the next ones accurate.
                let least = 0.7 * (halfway / square).sqrt();
                let omega = if square > 0.0 {
                    (product / square).abs().max(least).copysign(product)
                } else {
                    0.0
                };
                if !(alpha + omega).is_finite() {
                    break;
                }
                linear.combine(values, 1.0, &[(alpha, &direction), (omega, &residual)], None)?;
                let [size, next] =
                    linear.combine(&mut residual, 1.0, &[(-omega, &smoothed)], Some(&shadow))?;
                let beta = next / std::mem::replace(&mut alignment, next) * alpha / omega;
                history.push(history[history.len() - 1].min(size));
                if history.len().is_multiple_of(STEPS_PER_LOOK)
                    && size <= near * near * history[0]
                    && is_done(values)?
                {
                    return Ok(true);
                }
                let sweeps = forecast(&history, near);
                if !(sweeps.is_finite() && size.is_finite() && allows(sweeps)) {
                    return Ok(false);
                }
                if size < DEEPEST_FALL * DEEPEST_FALL * history[0] || !beta.is_finite() {
                    break;
                }
                linear.combine(
                    &mut direction,
                    beta,
                    &[(1.0, &residual), (-beta * omega, &turned)],
                    None,
                )?;
            }
            if is_done(values)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The sweeps that are still needed, at the pace of the later half of the steps.
fn forecast(history: &[f64], near: f64) -> f64 {
    let steps = history.len();
    if steps < STEPS_OF_GRACE {
        return 2.0;
    }
    let [first, earlier, latest] =
        [0, steps / 2, steps - 1].map(|step| libm::log(history[step]) / 2.0);
    let left = (latest - first - libm::log(USUAL_FALL.max(near * 1e-5))).max(1.0);
    let sweeps = left / (earlier - latest) * steps as f64;
    // So a plateau gets an eighth of what is allowed on trust, at two sweeps a step.
    if steps < LONGEST_PLATEAU { sweeps.min(16.0 * steps as f64) } else { sweeps }
}
