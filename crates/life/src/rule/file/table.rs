//! The `@TABLE` of a rule file: three settings, then variables and transitions.

use std::collections::HashMap;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::symmetries::Neighbourhood;
use super::{Line, Section};
use crate::rule::diagram::{Builder, Diagram, States};
use crate::rule::dynamics::parse_states;

/// With more states than this, a transition needs its commas.
const MAX_STATES_WITHOUT_COMMAS: usize = 10;

pub fn read(section: &Section) -> Result<Diagram> {
    // As in Golly, the last of a repeated setting holds for the whole table.
    let (settings, lines): (Vec<_>, Vec<_>) =
        section.lines().partition(|line| key_of(line).is_some());
    let mut latest = HashMap::new();
    for line in settings {
        let (key, value) = key_of(&line).expect("it is a setting");
        if !["n_states", "neighborhood", "symmetries"].contains(&&*key) {
            let key = quote(&key);
            return Err(line.error(format!("{key} is not n_states, neighborhood or symmetries")));
        }
        latest.insert(key, (line, value));
    }
    let first = lines.first().copied().unwrap_or(section.heading);
    let setting = |key: &str| {
        let missing = || first.error(format!("`{key}:` must come before the table's other lines"));
        latest.get(key).ok_or_else(missing)
    };
    let (line, value) = setting("n_states")?;
    let states = parse_states(value).map_err(|why| line.error(why))?;
    let (line, value) = setting("neighborhood")?;
    let neighbourhood = Neighbourhood::named(value).map_err(|why| line.error(why))?;
    let (line, value) = setting("symmetries")?;
    let symmetry = neighbourhood.symmetry(value).map_err(|why| line.error(why))?;

    let builder = Builder::new(states, neighbourhood.offsets(), symmetry);
    let mut table = Table { states, neighbourhood, variables: HashMap::new(), builder };
    for line in lines {
        match line.text.split_once([' ', '\t']) {
            Some((word, rest)) if word.eq_ignore_ascii_case("var") => {
                table.define(rest).map_err(|why| line.error(why))?
            }
            _ if line.text.starts_with("//") => {}
            _ => table.add_transition(line)?,
        }
    }
    table.builder.finish().map_err(|why| Error::limit(why).at(section.heading.place()))
}

/// The key of a line such as `n_states:4`, and the first word of its value.
fn key_of<'a>(line: &Line<'a>) -> Option<(String, &'a str)> {
    let (key, value) = line.text.split_once(':')?;
    let key = key.trim().to_ascii_lowercase().replace("neighbourhood", "neighborhood");
    let value = without_remark(value).split_whitespace().next().unwrap_or_default();
    key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_').then_some((key, value))
}

/// `text` up to a `;` or a `//`.
fn without_remark(text: &str) -> &str {
    let text = text.split_once("//").map_or(text, |(before, _)| before);
    text.split_once(';').map_or(text, |(before, _)| before)
}

struct Table<'a> {
    states: usize,
    neighbourhood: &'static Neighbourhood,
    /// The states of each, in the order in which they are tried.
    variables: HashMap<&'a str, Vec<u8>>,
    builder: Builder,
}

impl<'a> Table<'a> {
    /// `a={1,2,b}`. A variable may be defined again.
    fn define(&mut self, text: &'a str) -> Result<(), String> {
        const FORM: &str = "a variable looks like `var a={0,1,2}`";
        let (name, list) = without_remark(text).split_once(['=', '{']).ok_or(FORM)?;
        let mut values = Vec::new();
        for field in list.split([',', '{', '}', ' ', '\t']).filter(|field| !field.is_empty()) {
            for state in self.values(field)? {
                if !values.contains(&state) {
                    values.push(state);
                }
            }
        }
        if values.is_empty() || name.split_whitespace().count() != 1 {
            return Err(FORM.into());
        }
        self.variables.insert(name.trim(), values);
        Ok(())
    }

    /// The states that a variable or a number stands for.
    fn values(&self, field: &str) -> Result<Vec<u8>, String> {
        if let Some(values) = self.variables.get(field) {
            return Ok(values.clone());
        }
        if !field.strip_prefix('-').unwrap_or(field).bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(format!("the variable {} is unknown", quote(field)));
        }
        match field.parse::<u8>() {
            Ok(state) if usize::from(state) < self.states => Ok(vec![state]),
            _ => Err(format!(
                "the state {} is out of range: the states are 0 to {}",
                quote(field),
                self.states - 1
            )),
        }
    }

    /// The fields of a transition. As in Golly, whatever follows them is a remark.
    fn fields<'b>(&self, text: &'b str) -> Result<Vec<&'b str>, String> {
        let Neighbourhood { name, ring, .. } = self.neighbourhood;
        let wanted = ring.len() + 2;
        let text = without_remark(text);
        let mut fields: Vec<_> =
            text.split([',', ' ', '\t']).filter(|field| !field.is_empty()).collect();
        let digits = |field: &str| field.bytes().take_while(u8::is_ascii_digit).count();
        let is_compact = digits(text) >= wanted || digits(text) == text.len();
        if self.states <= MAX_STATES_WITHOUT_COMMAS && is_compact {
            fields = (0..digits(text)).map(|place| &text[place..=place]).collect();
        }
        let given = fields.len();
        let is_of_another_neighbourhood = given > wanted
            && Neighbourhood::has_ring_of(given - 2)
            && fields.iter().all(|field| self.values(field).is_ok());
        if given < wanted || is_of_another_neighbourhood {
            return Err(format!("a {name} transition has {wanted} fields, and this has {given}"));
        }
        fields.truncate(wanted);
        if let Some(last) = fields.last_mut()
            && !self.variables.contains_key(last)
            && digits(last) > 0
        {
            *last = &last[..digits(last)];
        }
        Ok(fields)
    }

    /// A variable that occurs twice is bound: it stands for one state at a time.
    fn add_transition(&mut self, line: Line) -> Result<()> {
        let fields = self.fields(line.text).map_err(|why| line.error(why))?;
        let values: Result<Vec<_>, _> = fields.iter().map(|field| self.values(field)).collect();
        let values = values.map_err(|why| line.error(why))?;
        let output = fields.len() - 1;
        let places_of = |name: &str| -> Vec<usize> {
            (0..fields.len()).filter(|&place| fields[place] == name).collect()
        };
        let mut bound: Vec<Vec<usize>> = (0..fields.len())
            .filter(|&place| values[place].len() > 1)
            .map(|place| places_of(fields[place]))
            .collect();
        if bound.contains(&vec![output]) {
            let name = quote(fields[output]);
            return Err(line.error(format!("the result {name} is not among the inputs")));
        }
        bound.retain(|places| places.len() > 1);
        // Where two bindings fit, Golly's order decides: the first name changes quickest.
        bound.sort_by_key(|places| fields[places[0]]);
        bound.dedup();
        let bindings = bound.iter().map(|places| values[places[0]].len());
        let bindings = bindings.fold(1, usize::saturating_mul);
        self.builder.check_room(bindings).map_err(|why| Error::limit(why).at(line.place()))?;

        let mut sets: Vec<States> =
            values.iter().map(|set| set.iter().copied().collect()).collect();
        let mut next = values[output][0];
        for mut binding in 0..bindings {
            for places in &bound {
                let choices = &values[places[0]];
                let state = choices[binding % choices.len()];
                binding /= choices.len();
                places.iter().for_each(|&place| sets[place] = [state].into_iter().collect());
                if places.contains(&output) {
                    next = state;
                }
            }
            self.builder.add(&sets[..output], next);
        }
        Ok(())
    }
}
