//! From a rule's description to its circuit.

use std::sync::Arc;

use super::decisions::decide;
use super::lookup::Lookup;
use super::schedule::Schedule;
use super::search::{GateSearch, Signal, Truth};
use super::sums::Sums;
use super::totals::test_total;
use super::{Builder, CARRY, Circuit, Gateless, Node, SUM, Wire, conway, needed, without_unneeded};
use crate::rule::dynamics::{CENTRE, Condition, Dynamics, Table, block_offsets, weight};
use crate::tuning::{MAX_ADDER_GATES, MAX_ADDER_RANGE, MAX_DECISION_REGISTERS};

impl Circuit {
    pub fn new(dynamics: &Dynamics) -> Self {
        if let Some(diagram) = &dynamics.diagram {
            let gates = decide(diagram, dynamics.planes());
            return gates
                .map(|(builder, outputs)| Self::of_gates(dynamics, builder, outputs))
                .filter(|circuit| Schedule::new(circuit).registers() <= MAX_DECISION_REGISTERS)
                .unwrap_or_else(|| {
                    let lookup = Lookup::new(diagram, dynamics.planes());
                    Self::without_gates(dynamics, Gateless::Lookup(Arc::new(lookup)))
                });
        }
        // Running sums only serve a rule that asks nothing else.
        let Some(total) = dynamics.totals().next().filter(|_| dynamics.tests.len() == 1) else {
            return Self::of_tests(dynamics);
        };
        (dynamics.range() <= MAX_ADDER_RANGE && total.suits_gates())
            .then(|| Self::of_tests(dynamics))
            .filter(|circuit| circuit.gates() <= MAX_ADDER_GATES)
            .unwrap_or_else(|| {
                let sums = Sums::new(total, dynamics.states);
                Self::without_gates(dynamics, Gateless::Sums(Arc::new(sums)))
            })
    }

    fn without_gates(dynamics: &Dynamics, gateless: Gateless) -> Self {
        let mut builder = Builder::default();
        let planes = (0..dynamics.planes()).map(|plane| builder.add(Node::Plane(plane))).collect();
        Self { gateless: Some(gateless), ..Self::of_gates(dynamics, builder, planes) }
    }

    fn of_tests(dynamics: &Dynamics) -> Self {
        let mut builder = Builder::default();
        let planes = dynamics.planes();
        // A case is a state, with the answers to the tests above it.
        let state_of = |case: usize| case % (1 << planes);
        let care = Truth::of(|case| {
            state_of(case) < dynamics.states && case >> planes >> dynamics.tests.len() == 0
        });
        let mut signals: Vec<Signal> = (0..planes)
            .map(|plane| Signal {
                wire: builder.add(Node::Plane(plane)),
                truth: Truth::variable(plane),
            })
            .collect();
        for (number, test) in dynamics.tests.iter().enumerate() {
            let counts = Truth::of(|case| test.counted.contains(&(state_of(case) as u8)));
            let cell =
                GateSearch::new(&mut builder, signals[..planes].to_vec()).find(counts, care).wire;
            let wire = match &test.condition {
                Condition::Total(total) => test_total(&mut builder, cell, total),
                life if *life == Dynamics::conway().tests[0].condition => {
                    test_conway(&mut builder, cell)
                }
                Condition::Block(tables) => test_block(&mut builder, cell, tables),
            };
            signals.push(Signal { wire, truth: Truth::variable(planes + number) });
        }
        let mut search = GateSearch::new(&mut builder, signals);
        let next = |case: usize| {
            dynamics.next(
                state_of(case) % dynamics.states,
                (case >> planes) % (1 << dynamics.tests.len()),
            )
        };
        let outputs = (0..planes)
            .map(|plane| search.find(Truth::of(|case| next(case) >> plane & 1 == 1), care).wire)
            .collect();
        Self::of_gates(dynamics, builder, outputs)
    }

    fn of_gates(dynamics: &Dynamics, builder: Builder, outputs: Vec<Wire>) -> Self {
        let (nodes, outputs) = without_unneeded(builder.0.into_iter().collect(), outputs);
        // Symmetries only help at short range, and take long to check at a long one.
        let is_invariant_under = |map: fn(i32, i32) -> (i32, i32)| {
            dynamics.range() <= MAX_ADDER_RANGE && dynamics.is_invariant_under(map)
        };
        Self {
            nodes,
            outputs,
            range: dynamics.range(),
            mirrors: [is_invariant_under(|x, y| (-x, y)), is_invariant_under(|x, y| (x, -y))],
            is_transposable: is_invariant_under(|x, y| (y, x)),
            gateless: None,
        }
    }
}

fn test_conway(builder: &mut Builder, cell: Wire) -> Wire {
    let [above, below] = [cell.at(0, -1), cell.at(0, 1)];
    let [low, high] = [SUM, CARRY].map(|table| builder.gate(table, [above, cell, below]));
    let [sum, carry] = [SUM, CARRY].map(|table| builder.gate(table, [low.at(-1, 0), above, below]));
    let may_live = builder.gate(conway::MAY_LIVE, [low.at(1, 0), sum, cell]);
    let paired = builder.gate(conway::PAIRED, [may_live, cell, carry]);
    let exactly_one = builder.gate(conway::EXACTLY_ONE, [paired, high.at(-1, 0), high.at(1, 0)]);
    builder.gate(conway::LIVES, [may_live, paired, exactly_one])
}

/// Tries several orders of splitting, and keeps the one that takes the fewest gates.
fn test_block(builder: &mut Builder, cell: Wire, tables: &[Table; 2]) -> Wire {
    const PARITY: usize = 9;
    let target = Truth::of(|case| tables[case >> PARITY][case % 512]);
    let alternates = tables[0] != tables[1];
    let care = Truth::of(|case| alternates || case < 512);
    let signal = |dx, dy| Signal {
        wire: cell.at(dx, dy),
        truth: Truth::of(|case| case & weight(dx, dy) != 0),
    };
    let parity = alternates
        .then(|| Signal { wire: builder.add(Node::Parity), truth: Truth::variable(PARITY) });

    let mut sums = vec![signal(0, 0)];
    for column_table in [SUM, CARRY] {
        let column = builder.gate(column_table, [-1, 0, 1].map(|dy| cell.at(0, dy)));
        let columns = [-1, 0, 1].map(|dx| Signal {
            wire: column.at(dx, 0),
            ..Signal::gate(builder, column_table, [-1, 0, 1].map(|dy| signal(dx, dy)))
        });
        sums.extend([SUM, CARRY].map(|table| Signal::gate(builder, table, columns)));
    }
    let matters = |&(dx, dy): &(i32, i32)| {
        tables
            .iter()
            .any(|table| (0..512).any(|block| table[block] != table[block ^ weight(dx, dy)]))
    };
    let cells: Vec<_> = block_offsets().filter(matters).map(|(dx, dy)| signal(dx, dy)).collect();

    let orders: Vec<Vec<Signal>> = if tables.iter().all(is_totalistic) {
        let pairs =
            (0..sums.len()).flat_map(|first| (1..sums.len()).map(move |second| (first, second)));
        let reordered = |(first, second)| {
            let mut order = sums.clone();
            order.swap(0, first);
            order.swap(1, second);
            order
        };
        pairs.map(reordered).collect()
    } else {
        vec![cells.clone(), [sums, cells].concat()]
    };
    let attempt = |order: Vec<Signal>| {
        let mut builder = builder.clone();
        let wire = GateSearch::new(&mut builder, parity.into_iter().chain(order).collect())
            .find(target, care)
            .wire;
        (builder, wire)
    };
    let size = |(builder, wire): &(Builder, Wire)| {
        needed(builder.0.iter(), &[*wire]).into_iter().filter(|&needed| needed).count()
    };
    let (smallest, wire) =
        orders.into_iter().map(attempt).min_by_key(size).expect("there is an order");
    *builder = smallest;
    wire
}

fn is_totalistic(table: &Table) -> bool {
    let mut answers = [[None; 10]; 2];
    (0..512).all(|block| {
        *answers[usize::from(block & CENTRE != 0)][block.count_ones() as usize]
            .get_or_insert(table[block])
            == table[block]
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::Rule;

    #[test]
    fn circuits_stay_small() {
        for (rule, most) in [
            ("B3/S23", 8),
            ("B36/S23", 11),
            ("B3678/S34678", 12),
            ("/2/3", 10),
            ("B3/S2-i34q", 23),
            ("B2/S34H", 15),
            ("WireWorld", 11),
            ("LifeHistory", 25),
            ("345/2/256", 32),
            ("R5,C0,M1,S34..58,B34..45,NM", 74),
        ] {
            let gates = Circuit::new(&rule.parse::<Rule>().unwrap().dynamics).gates();
            assert!((1..=most).contains(&gates), "{rule} takes {gates} gates");
        }
    }
}
