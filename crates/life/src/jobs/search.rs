//! The census of many random soups.

use std::collections::BTreeMap;
use std::ops::Range;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::stored::{self, Envelope};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient, random};

use super::census::names_of;
use crate::rule::Rule;
use crate::soups::{
    Findings, Limits, LongestLived, Searcher, Seeds, SoupRule, Symmetry, UnsettledSoup,
};
use crate::universe::Stop;

const MAX_ROOT_BYTES: usize = 256;

/// Runs Catagolue's soups until each is proved to have settled, and counts every object.
///
/// ```
/// use statemill_life::Search;
/// use statemill_runtime::{Context, Job};
///
/// let search = Search::default().with_root("k_statemill").with_soups(100);
/// let haul = search.run(&Context::new(), ())?.answer;
/// assert_eq!((haul.objects, haul.census["xs4_33"]), (2035, 622));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Search {
    /// A soup's seed is this and its index. By default it is the checkpoint's, or a new one.
    #[serde(deserialize_with = "lenient::optional_text")]
    #[setters(into)]
    pub root: Option<String>,
    /// The number of soups.
    #[serde(deserialize_with = "lenient::count")]
    pub soups: u64,
    /// The index of the first.
    #[serde(deserialize_with = "lenient::count")]
    pub first: u64,
    /// Their shape.
    pub symmetry: Symmetry,
    /// A life-like or isotropic rule.
    #[serde(deserialize_with = "lenient::parsed", serialize_with = "lenient::as_text")]
    pub rule: Rule,
    /// A soup with a longer lifespan is unsettled.
    #[serde(deserialize_with = "lenient::count")]
    pub generations: u64,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            root: None,
            soups: 100_000,
            first: 0,
            symmetry: Symmetry::default(),
            rule: Rule::default(),
            generations: Limits::DEFAULT_GENERATIONS,
        }
    }
}

impl Search {
    /// The root that all parts of the job have: its own, the checkpoint's, or a new one.
    #[doc(hidden)]
    pub fn root_for(&self, share: &Share) -> Result<String> {
        #[derive(Deserialize)]
        struct Saved {
            job: SearchPlan,
        }
        if let Some(root) = &self.root {
            return Ok(root.clone());
        }
        if share.shard.is_some() {
            let [shard, root] = ["shard", "root"].map(field);
            let why = format!("{shard} needs {root}, so that all shards are of one job");
            return Err(Error::input(why));
        }
        let bytes = share.checkpoint.as_deref().map(stored::read_checkpoint).transpose()?.flatten();
        let open = |bytes: Vec<u8>| Envelope::parse(&bytes)?.open::<Saved>(SearchPlan::KIND);
        // A checkpoint of another kind is refused when it is resumed.
        bytes.and_then(|bytes| open(bytes).ok()).map_or_else(new_root, |saved| Ok(saved.job.root))
    }
}

/// It has no digits, so that a seed shows where its index starts.
fn new_root() -> Result<String> {
    let rests = std::iter::successors(Some(random::new_seed()?), |rest| Some(rest / 26));
    let letters = rests.take(11).map(|rest| char::from(b'a' + (rest % 26) as u8));
    Ok("k_".chars().chain(letters).collect())
}

impl Job for Search {
    type Input<'a> = ();
    type Answer = Haul;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<Haul>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for Search {
    type Plan = SearchPlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<SearchPlan>> {
        let (counted, outcome) = self.count_until_stopped(context, share)?;
        outcome.map(|()| counted)
    }
}

impl Search {
    /// The soups that were counted, and the outcome, whose error says how to go on from them.
    #[doc(hidden)]
    pub fn count_until_stopped(
        &self,
        context: &Context,
        share: &Share,
    ) -> Result<(Counted<SearchPlan>, Result<()>)> {
        let Self { soups, first, symmetry, generations, .. } = *self;
        let root = self.root_for(share)?;
        if root.len() > MAX_ROOT_BYTES {
            return Err(Error::limit(format!("a root may have at most {MAX_ROOT_BYTES} bytes")));
        }
        if first.checked_add(soups).is_none() {
            return Err(Error::limit("the index of the last soup must be below 2^64 - 1"));
        }
        let seeds = Seeds::new(&root, symmetry)?;
        let limits = Limits::new(generations)?;
        let plan =
            SearchPlan { rule: self.rule.to_string(), symmetry, root, first, soups, generations };
        let mut searcher =
            Searcher::new(context, SoupRule::new(&self.rule)?, seeds, plan.indices(), limits)?;
        if let Some(evidence) = searcher.try_rule(Monitor::of(context))? {
            return Err(Error::input(format!("the rule `{}` is explosive: {evidence}", plan.rule))
                .with_help(format!(
                    "its soups leave no ash to count; {} with {} shows one",
                    job("life run"),
                    field("soup")
                )));
        }
        let root = field("root").is(&plan.root);
        let (counted, outcome) = Counted::count_until_stopped(context, plan, &searcher, share)?;
        let done = counted.tally.soups;
        let outcome = outcome.map_err(|error| match share {
            Share { shard: None, checkpoint: None, .. } => {
                let [first, soups] =
                    [field("first").is(first + done), field("soups").is(soups - done)];
                error.with_more_help(format!(
                    "to search the other soups, use {root} {first} {soups}"
                ))
            }
            _ => error,
        });
        Ok((counted, outcome))
    }
}

/// What a [`Search`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Haul {
    /// The rule, as Golly writes it.
    pub rule: String,
    /// The shape of the soups.
    pub symmetry: Symmetry,
    /// What each seed starts with.
    pub root: String,
    /// The index of the first soup.
    pub first: u64,
    /// The number of soups, unsettled ones included.
    pub soups: u64,
    /// The longest lifespan that was waited for.
    pub generations: u64,
    /// The number of objects in the soups that settled.
    pub objects: u64,
    /// The number with each apgcode.
    pub census: BTreeMap<String, u64>,
    /// The common names of those that have one.
    pub names: BTreeMap<String, String>,
    /// For each apgcode, the lowest ten indices of soups that leave it.
    pub samples: BTreeMap<String, Vec<u64>>,
    /// The soup that took longest to settle, if any did.
    pub longest_lived: Option<LongestLived>,
    /// The number of soups that did not settle.
    pub unsettled_soups: u64,
    /// Those soups in order: the first thousand for each cause and period.
    pub unsettled: Vec<UnsettledSoup>,
    /// Why there are fewer soups than were asked for, if there are.
    pub stopped: Option<Stop>,
}

/// A search as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct SearchPlan {
    rule: String,
    symmetry: Symmetry,
    root: String,
    first: u64,
    soups: u64,
    generations: u64,
}

impl Plan for SearchPlan {
    const KIND: &'static str = "life search";
    type Tally = Findings;
    type Answer = Haul;

    fn indices(&self) -> Range<u64> {
        self.first..self.first.saturating_add(self.soups)
    }

    fn work(&self, findings: &Findings) -> f64 {
        findings.soups as f64
    }

    fn conclude(self, findings: Findings) -> Result<Haul> {
        let Self { rule, symmetry, root, first, generations, soups: wanted } = self;
        let Findings { soups, objects, longest_lived, unsettled_soups, unsettled } = findings;
        let census: BTreeMap<_, _> =
            objects.iter().map(|(code, found)| (code.clone(), found.count)).collect();
        Ok(Haul {
            rule,
            symmetry,
            root,
            first,
            soups,
            generations,
            objects: census.values().sum(),
            names: names_of(&census),
            census,
            samples: objects.into_iter().map(|(code, found)| (code, found.samples)).collect(),
            longest_lived,
            unsettled_soups,
            unsettled,
            stopped: (soups < wanted).then_some(Stop::Interrupted),
        })
    }
}
