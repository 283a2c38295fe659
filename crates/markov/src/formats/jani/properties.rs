//! JANI's properties as the text of PRISM's, which is also how results show them.
//!
//! An operator is written out at once, and stands in the expression around it as a name would.

use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::Reader;
use super::expressions::{Object, Role, Scope};
use super::file::{Json, Property};
use crate::formats::prism::text_of;
use crate::model::syntax::{Expr, Kind, MAX_NESTING, Place, RewardItem, Shape, Time, define};

/// What a reward is gathered for.
#[derive(Clone, Copy)]
struct Accumulate {
    steps: bool,
    /// A step out of a state, or a unit of time in it.
    states: bool,
    /// In continuous time, the leaving of a state.
    exits: bool,
}

const EVERYTHING: Accumulate = Accumulate { steps: true, states: true, exits: false };

/// The operator with a bound that a comparison of `P=?` with a number is. The graph settles some.
pub fn bounded(sign: &str, [left, right]: &[Expr; 2]) -> Option<Expr> {
    let Shape::Name(operator) = &left.shape else { return None };
    let (head, path) = operator.split_once("=? [").filter(|_| operator.starts_with('P'))?;
    let bound = match right.shape {
        Shape::Int(whole) => whole as f64,
        Shape::Double(number) => number,
        _ => return None,
    };
    let sign = match (sign, bound) {
        ("=", 0.0) => "<=",
        ("=", 1.0) => ">=",
        ("<" | "<=" | ">" | ">=", 0.0..=1.0) => sign,
        _ => return None,
    };
    Some(left.place.name(&format!("({head}{sign}{} [{path})", text_of(right))))
}

fn without_quotes(name: &str) -> String {
    name.replace(|c: char| c.is_control() || "\"“”".contains(c), "_")
}

impl<'a> Reader<'a> {
    /// A property that is not supported only matters if it is asked for.
    pub(super) fn add_properties(&mut self, properties: &[Json<'a>]) -> Result<()> {
        for &json in properties {
            let Property { name, expression } = self.parse(json)?;
            let (name, place) = (without_quotes(&name), self.place(json));
            let scope = Scope { property: Some(&name), ..Scope::default() };
            let text = self.expression(expression, &scope).map(|expr| bare(&expr));
            define(&mut self.model.properties, &place, &name, text)?;
        }
        Ok(())
    }

    /// Each transient number is also the name of some rewards, for the user's own properties.
    pub(super) fn add_rewards_of_transients(&mut self) -> Result<()> {
        for number in 0..self.symbols.len() {
            let symbol = self.symbols[number].clone();
            if let (Role::Transient(initial), Kind::Int | Kind::Double) = (symbol.role, symbol.kind)
            {
                let at = &initial.place;
                let value =
                    |this: &mut Self, scope: &Scope| Ok(this.value_of_symbol(at, number, scope));
                let items = self.reward_items(at, EVERYTHING, &value)?;
                self.model.rewards.push((symbol.name, items));
            }
        }
        Ok(())
    }

    fn reward_items(
        &mut self,
        at: &Place,
        accumulate: Accumulate,
        value: &dyn Fn(&mut Self, &Scope) -> Result<Expr>,
    ) -> Result<Vec<RewardItem>> {
        let item = |action: Option<&String>, value, is_mean| RewardItem {
            action: action.cloned(),
            guard: at.truth(true),
            value,
            is_mean,
        };
        let in_state = value(self, &Scope::default())?;
        let mut items =
            Vec::from_iter(accumulate.states.then(|| item(None, in_state.clone(), false)));
        for (action, passes) in self.actions.clone() {
            items.extend(accumulate.exits.then(|| item(Some(&action), in_state.clone(), false)));
            let mut terms = Vec::new();
            for (factors, assigned) in passes.iter().filter(|_| accumulate.steps) {
                self.translation.spend(at, 1)?;
                let scope = Scope { assigned: Some(assigned), is_step: true, ..Scope::default() };
                terms.push((factors.clone(), value(self, &scope)?));
            }
            if terms.iter().all(|(_, value)| text_of(value) == text_of(&terms[0].1)) {
                items.extend(terms.pop().map(|(_, value)| item(Some(&action), value, false)));
                continue;
            }
            let weighted = |(factors, value)| at.row("*", [factors, vec![value]].concat());
            let mean = at.row("+", Vec::from_iter(terms.into_iter().map(weighted)));
            items.push(item(Some(&action), mean, true));
        }
        let formulas = &self.translation.definitions.formulas;
        items.retain(|item| {
            let named =
                if let Shape::Name(name) = &item.value.shape { formulas.get(name) } else { None };
            !matches!(named.unwrap_or(&item.value).shape, Shape::Int(0) | Shape::Double(0.0))
        });
        Ok(items)
    }

    /// The rewards that the `exp` of `object` gathers, as `{"name"}`.
    fn rewards(
        &mut self,
        object: &mut Object<'a>,
        accumulate: Accumulate,
        scope: &Scope,
    ) -> Result<String> {
        let json = object.take("exp")?;
        let items = self
            .reward_items(&object.place, accumulate, &|this, scope| this.expression(json, scope))?;
        let texts = |items: &[RewardItem]| {
            Vec::from_iter(items.iter().map(|item| (item.action.clone(), text_of(&item.value))))
        };
        let known = self.model.rewards.iter().find(|(_, known)| texts(known) == texts(&items));
        let name = known.map(|(name, _)| name.clone()).unwrap_or_else(|| {
            let name =
                self.translation.fresh(&format!("{}_reward", scope.property.unwrap_or_default()));
            self.model.rewards.push((name.clone(), items));
            name
        });
        Ok(format!("{{\"{name}\"}}"))
    }

    fn is_continuous(&self) -> bool {
        self.model.time == Time::Continuous
    }

    fn accumulate(&self, object: &mut Object<'a>) -> Result<Option<Accumulate>> {
        let words = object.optional("accumulate").map(|json| self.parse::<Vec<String>>(json));
        let Some(words) = words.transpose()?.filter(|words| !words.is_empty()) else {
            return Ok(None);
        };
        let [steps, time, exit] =
            ["steps", "time", "exit"].map(|word| words.contains(&word.into()));
        let is_known = |word: &&String| ["steps", "time", "exit"].contains(&word.as_str());
        if let Some(word) = words.iter().find(|word| !is_known(word)) {
            return Err(object.place.error(format!("{} cannot be accumulated", quote(word))));
        }
        if self.is_continuous() {
            return Ok(Some(Accumulate { steps, states: time, exits: exit }));
        }
        if !steps && !exit {
            return Err(object.place.error("rewards over `time` are only supported in a ctmc"));
        }
        Ok(Some(Accumulate { steps, states: exit, exits: false }))
    }

    pub(super) fn property_operator(
        &mut self,
        object: &mut Object<'a>,
        scope: &Scope,
    ) -> Result<Expr> {
        let operator = object.operator.clone();
        let unsupported =
            object.place.error(format!("the operator {} is not supported here", quote(&operator)));
        // A chain has no choices, so its least value is its greatest.
        let optimum = operator.get(1..).filter(|_| self.model.is_process).unwrap_or_default();
        let text = match &*operator {
            _ if scope.property.is_none() => return Err(unsupported),
            "initial" => "\"init\"".into(),
            "deadlock" => "\"deadlock\"".into(),
            "filter" => self.filter(object, scope)?,
            "Pmin" | "Pmax" => {
                format!("P{optimum}=? [ {} ]", bare(&self.member(object, "exp", scope)?))
            }
            "∀" => format!("A [ {} ]", bare(&self.member(object, "exp", scope)?)),
            "∃" => format!("E [ {} ]", bare(&self.member(object, "exp", scope)?)),
            "Emin" | "Emax" => self.expectation(object, optimum, scope)?,
            "Smin" | "Smax" => self.long_run(object, optimum, scope)?,
            "F" | "G" => {
                let bounds = self.bounds(object, scope)?;
                format!("({operator}{bounds} {})", text_of(&self.member(object, "exp", scope)?))
            }
            "U" | "W" | "R" => {
                let bounds = self.bounds(object, scope)?;
                let left = text_of(&self.member(object, "left", scope)?);
                let right = text_of(&self.member(object, "right", scope)?);
                match (&*left, &*operator) {
                    ("true", "U") => format!("(F{bounds} {right})"),
                    _ => format!("({left} {operator}{bounds} {right})"),
                }
            }
            _ => return Err(unsupported),
        };
        Ok(object.place.name(&text))
    }

    fn filter(&mut self, object: &mut Object<'a>, scope: &Scope) -> Result<String> {
        let function: String = self.parse(object.take("fun")?)?;
        let values = self.member(object, "values", scope)?;
        let states = bare(&self.member(object, "states", scope)?);
        let reduction = match &*function {
            "values" if states == "\"init\"" => return Ok(text_of(&values)),
            "values" => "printall",
            "∀" => "forall",
            "∃" => "exists",
            "min" | "max" | "sum" | "avg" | "count" | "argmin" | "argmax" => &function,
            _ => {
                return Err(object.place.error(format!("there is no filter {}", quote(&function))));
            }
        };
        Ok(format!("filter({reduction}, {}, {states})", bare(&values)))
    }

    fn expectation(
        &mut self,
        object: &mut Object<'a>,
        optimum: &str,
        scope: &Scope,
    ) -> Result<String> {
        let accumulate = self.accumulate(object)?;
        let instant = if self.is_continuous() { "time-instant" } else { "step-instant" };
        let horizon = match (object.optional("reach"), object.optional(instant), accumulate) {
            (Some(goal), None, Some(_)) => format!("F {}", text_of(&self.expression(goal, scope)?)),
            (None, Some(end), Some(_)) => format!("C<={}", text_of(&self.expression(end, scope)?)),
            (None, Some(end), None) => format!("I={}", text_of(&self.expression(end, scope)?)),
            (None, None, Some(_)) => "C".into(),
            _ => {
                return Err(object.place.error(format!(
                    "an expectation is supported with `{instant}` or `accumulate`, or with `accumulate` and one of `{instant}` and `reach`"
                )));
            }
        };
        let in_state = Accumulate { steps: false, ..EVERYTHING };
        let rewards = self.rewards(object, accumulate.unwrap_or(in_state), scope)?;
        Ok(format!("R{rewards}{optimum}=? [ {horizon} ]"))
    }

    fn long_run(
        &mut self,
        object: &mut Object<'a>,
        optimum: &str,
        scope: &Scope,
    ) -> Result<String> {
        let accumulate = self.accumulate(object)?;
        let json = object.peek("exp")?;
        if self.is_boolean(json, scope)? {
            return Ok(format!("S{optimum}=? [ {} ]", bare(&self.member(object, "exp", scope)?)));
        }
        let rewards = self.rewards(object, accumulate.unwrap_or(EVERYTHING), scope)?;
        Ok(format!("R{rewards}{optimum}=? [ S ]"))
    }

    fn is_boolean(&self, mut json: Json<'a>, scope: &Scope) -> Result<bool> {
        for _ in 0..MAX_NESTING {
            let Some(mut cases) = self.object_of(json, &["ite"])? else { break };
            json = cases.take("then")?;
        }
        if json.get().starts_with('"') {
            let number =
                self.symbol_number(&self.place(json), None, &self.parse::<String>(json)?)?;
            return Ok(self.symbols[number].kind == Kind::Bool);
        }
        if let Some(mut call) = self.object_of(json, &["call"])? {
            return Ok(self.function(call.take("function")?, scope)?.1.kind == Kind::Bool);
        }
        let of_truths =
            ["∧", "∨", "⇒", "¬", "=", "≠", "<", "≤", ">", "≥", "∀", "∃", "initial", "deadlock"];
        Ok(json.get().parse::<bool>().is_ok() || self.object_of(json, &of_truths)?.is_some())
    }

    /// The ends of an interval, each as a comparison such as `<=5`.
    fn interval(&mut self, json: Json<'a>, scope: &Scope) -> Result<Vec<String>> {
        let mut interval = self.object(json)?;
        let mut ends = Vec::new();
        for (end, sign) in [("lower", ">"), ("upper", "<")] {
            let is_exclusive = interval.optional(&format!("{end}-exclusive"));
            let is_exclusive = is_exclusive.map_or(Ok(false), |json| self.parse(json))?;
            if let Some(json) = interval.optional(end) {
                let or_equal = if is_exclusive { "" } else { "=" };
                ends.push(format!("{sign}{or_equal}{}", text_of(&self.expression(json, scope)?)));
            }
        }
        interval.finish().map(|()| ends)
    }

    fn bounds(&mut self, object: &mut Object<'a>, scope: &Scope) -> Result<String> {
        let mut bounds = Vec::new();
        let clock = if self.is_continuous() { "time-bounds" } else { "step-bounds" };
        for (member, counter) in [(clock, "time"), ("step-bounds", "steps")] {
            if let Some(json) = object.optional(member) {
                bounds.extend(
                    self.interval(json, scope)?.into_iter().map(|end| format!("{counter}{end}")),
                );
            }
        }
        let of_rewards = object.optional("reward-bounds").map(|json| self.parse::<Vec<Json>>(json));
        for json in of_rewards.transpose()?.unwrap_or_default() {
            let mut bound = self.object(json)?;
            let accumulate = self.accumulate(&mut bound)?;
            let accumulate =
                accumulate.ok_or_else(|| bound.place.error("this lacks `accumulate`"))?;
            let rewards = self.rewards(&mut bound, accumulate, scope)?;
            let ends = self.interval(bound.take("bounds")?, scope)?;
            bounds.extend(ends.into_iter().map(|end| format!("rew{rewards}{end}")));
            bound.finish()?;
        }
        Ok(match &bounds[..] {
            [] => String::new(),
            [only] if let Some(end) = only.strip_prefix("time") => end.into(),
            _ => format!("^{{{}}}", bounds.join(", ")),
        })
    }
}

/// The text of `expr`, without the brackets that it has if it starts with one.
fn bare(expr: &Expr) -> String {
    let text = text_of(expr);
    text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(&text).into()
}
