//! The census of many soups: random ones, or unions of the user's own patterns.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::ops::Range;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::stored::{self, Envelope};
use statemill_runtime::text::{list, printable, quote};
use statemill_runtime::{Context, Device, Error, Job, Report, Result, SplitJob, lenient, random};

use super::census::{Ash, Census, names_of};
use crate::evolution::Evolution;
use crate::formats::Format;
use crate::pattern::{Note, Pattern};
use crate::rule::Rule;
use crate::soups::{
    FINDS, Findings, Limits, LongestLived, PatternList, Searcher, Seeds, SoupRule, Source,
    Symmetry, UnsettledSoup, apgcode_of,
};
use crate::universe::Stop;

const MAX_ROOT_BYTES: usize = 256;
const DEFAULT_SOUPS: u64 = 100_000;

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
///
/// With [`Self::patterns`] it searches collisions:
///
/// ```
/// use statemill_life::{Pattern, PatternList, Search};
/// use statemill_runtime::{Context, Job};
///
/// let block = PatternList::read("block", "2o$2o!".as_bytes())?;
/// let glider = Pattern::from_apgcode("xq4_153")?;
/// let lanes = (-9..9).map(|x| glider.shift(10 + x, 10)).collect::<Result<Vec<_>, _>>()?;
/// let search = Search::default().with_patterns(vec![block, PatternList::new(&lanes)?]);
/// assert_eq!(search.run(&Context::new(), ())?.answer.soups, 18);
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
    /// In place of random soups, the unions of one pattern from each of these lists. The number in
    /// the first list changes slowest.
    pub patterns: Vec<PatternList>,
    /// The number of soups. By default it is 100,000 random ones, or all the unions.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub soups: Option<u64>,
    /// The index of the first.
    #[serde(deserialize_with = "lenient::count")]
    pub first: u64,
    /// Their shape.
    pub symmetry: Symmetry,
    /// A life-like, isotropic or Generations rule. By default it is that of the patterns, or Life.
    #[serde(deserialize_with = "lenient::optional_parsed")]
    #[serde(serialize_with = "lenient::as_optional_text")]
    pub rule: Option<Rule>,
    /// The objects for which to list all soups, not just ten: apgcodes or common names.
    #[serde(deserialize_with = "lenient::texts")]
    pub find: Vec<String>,
    /// A soup with a longer lifespan is unsettled.
    #[serde(deserialize_with = "lenient::count")]
    pub generations: u64,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            root: None,
            patterns: Vec::new(),
            soups: None,
            first: 0,
            symmetry: Symmetry::default(),
            rule: None,
            find: Vec::new(),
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
        if self.root.is_some() || !self.patterns.is_empty() {
            return Ok(self.root.clone().unwrap_or_default());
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

    /// The soup with `index`, under the search's rule. Random soups need [`Self::root`].
    pub fn soup(&self, index: u64) -> Result<Pattern> {
        self.clone().with_first(index).indices()?;
        let (source, rule) = self.source(self.given_root()?)?;
        source.pattern(index, &rule)
    }

    /// Writes the samples of `haul` as RLE, one after another: those of the objects to find, or else
    /// of all. Each is named by its seed or index, and says which of those objects it leaves.
    pub fn write_samples(&self, haul: &Haul, mut target: impl Write) -> Result<()> {
        let mut soups = BTreeMap::<u64, Vec<&str>>::new();
        for (code, samples) in &haul.samples {
            if haul.find.is_empty() || haul.find.contains(code) {
                samples.iter().for_each(|&index| soups.entry(index).or_default().push(code));
            }
        }
        let (source, rule) = self.source(&haul.root)?;
        let mut text = Vec::new();
        for (index, codes) in soups {
            let mut soup = source.pattern(index, &rule)?;
            soup.header
                .notes
                .push(Note::Name(format!("{}{index}", printable(&haul.root).replace('\n', " "))));
            soup.header.notes.extend(codes.into_iter().map(|code| Note::Comment(code.into())));
            text.clear();
            soup.write(Format::Rle, &mut text)?;
            target.write_all(&text)?;
        }
        Ok(())
    }

    fn given_root(&self) -> Result<&str> {
        let root = self.root.as_deref().or((!self.patterns.is_empty()).then_some(""));
        root.ok_or_else(|| Error::input(format!("a random soup needs {}", field("root"))))
    }

    /// The soups, and the rule that their live cells follow.
    fn source(&self, root: &str) -> Result<(Source, Rule)> {
        let rule = match &self.rule {
            Some(rule) => rule.clone(),
            None => PatternList::rule_of(&self.patterns)?.unwrap_or_default(),
        };
        let source = if self.patterns.is_empty() {
            Source::Seeds(Box::new(Seeds::new(root, self.symmetry)?))
        } else if root.is_empty() && self.symmetry == Symmetry::default() {
            Source::unions(&self.patterns, &rule)?
        } else {
            let [root, symmetry, patterns] = ["root", "symmetry", "patterns"].map(field);
            let why = format!("{root} and {symmetry} are for random soups, not for {patterns}");
            return Err(Error::input(why));
        };
        Ok((source, rule.without_history().unwrap_or(rule)))
    }

    fn indices(&self) -> Result<Range<u64>> {
        let too_many = || Error::limit("the index of the last soup must be below 2^64 - 1");
        if self.patterns.is_empty() {
            let end = self.first.checked_add(self.soups.unwrap_or(DEFAULT_SOUPS));
            return Ok(self.first..end.ok_or_else(too_many)?);
        }
        let unions = self.patterns.iter().try_fold(1u64, |all, list| all.checked_mul(list.len()));
        let unions = unions.ok_or_else(too_many)?;
        if self.first >= unions {
            return Err(Error::input(format!(
                "there is no soup {}: those of the patterns are numbered from 0 to {}",
                self.first,
                unions - 1
            )));
        }
        Ok(self.first..self.first + self.soups.unwrap_or(u64::MAX).min(unions - self.first))
    }
}

/// The apgcode that `text` stands for. One that no search in `rule` could report is refused, since
/// it would seem never to be made.
fn object_to_find(context: &Context, text: &str, rule: &Rule) -> Result<String> {
    let code = apgcode_of(text.trim()).unwrap_or(text.trim());
    if ["yl", "zz_", "ov_"].iter().any(|class| code.starts_with(class)) {
        return Ok(code.into());
    }
    let object = Evolution::new(Pattern::from_apgcode_in(code, rule)?, 0);
    let ash =
        Census { generations: 0 }.compute(&context.clone().with_device(Device::Cpu), &object)?;
    let Ash { lifespan, census, objects, .. } = ash.answer;
    if objects == 1 && census.contains_key(code) {
        return Ok(code.into());
    }
    let refusal = Error::input(format!("no search in `{rule}` reports {}", quote(code)));
    Err(match lifespan {
        Some(0) if objects > 0 => {
            refusal.with_help(format!("it counts those cells as {}", list(census.keys())))
        }
        _ => refusal.with_help("it does not repeat in that rule"),
    })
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
        let Self { first, symmetry, generations, .. } = *self;
        let root = self.root_for(share)?;
        if root.len() > MAX_ROOT_BYTES {
            return Err(Error::limit(format!("a root may have at most {MAX_ROOT_BYTES} bytes")));
        }
        let indices = self.indices()?;
        let soups = indices.end - first;
        let (source, rule) = self.source(&root)?;
        let limits = Limits::new(generations, source.bounds().size())?;
        let mut searcher = Searcher::new(context, SoupRule::new(&rule)?, source, indices, limits)?;
        let find = self.find.iter().map(|text| object_to_find(context, text, &rule));
        let find = find.collect::<Result<BTreeSet<_>>>()?;
        find.iter().for_each(|code| searcher.seek(code));
        let plan = SearchPlan {
            rule: rule.to_string(),
            symmetry,
            root,
            patterns: self.patterns.iter().map(PatternList::len).collect(),
            patterns_sha256: self.patterns.iter().map(PatternList::fingerprint).collect(),
            first,
            soups,
            generations,
            find,
        };
        // Users' own patterns may well settle in a rule whose random soups do not.
        let explosions = searcher.try_rule(Monitor::of(context))?;
        if let Some(evidence) = explosions.filter(|_| self.patterns.is_empty()) {
            return Err(Error::input(format!("the rule `{}` is explosive: {evidence}", plan.rule))
                .with_help(format!(
                    "its soups leave no ash to count; {} with {} shows one",
                    job("life run"),
                    field("soup")
                )));
        }
        let root = self.patterns.is_empty().then(|| format!("{} ", field("root").is(&plan.root)));
        let (counted, outcome) = Counted::count_until_stopped(context, plan, &searcher, share)?;
        let done = counted.tally.soups;
        let outcome = outcome.map_err(|error| match share {
            Share { shard: None, checkpoint: None, .. } => {
                let [first, soups] =
                    [field("first").is(first + done), field("soups").is(soups - done)];
                error.with_more_help(format!(
                    "to search the other soups, use {}{first} {soups}",
                    root.unwrap_or_default()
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
    /// What each seed starts with. It is empty if the soups are unions of patterns.
    pub root: String,
    /// The number of patterns in each list, if they are.
    pub patterns: Vec<u64>,
    /// The index of the first soup.
    pub first: u64,
    /// The number of soups, unsettled ones included.
    pub soups: u64,
    /// The longest lifespan that was waited for.
    pub generations: u64,
    /// The number of objects: all those of the soups that settled, and what grows in the others.
    pub objects: u64,
    /// The number with each apgcode.
    pub census: BTreeMap<String, u64>,
    /// The common names of those that have one.
    pub names: BTreeMap<String, String>,
    /// The apgcodes that the search was to find.
    pub find: Vec<String>,
    /// For each apgcode, the lowest indices of soups that leave it: ten, or for one to find up to
    /// [`Self::MAX_FINDS`].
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

impl Haul {
    /// The soups that are listed for an object to find.
    pub const MAX_FINDS: usize = FINDS;
}

/// A search as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct SearchPlan {
    rule: String,
    symmetry: Symmetry,
    root: String,
    #[serde(default)]
    patterns: Vec<u64>,
    #[serde(default)]
    patterns_sha256: Vec<String>,
    first: u64,
    soups: u64,
    generations: u64,
    #[serde(default)]
    find: BTreeSet<String>,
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
        let Self {
            rule, symmetry, root, patterns, first, generations, soups: wanted, find, ..
        } = self;
        let Findings { soups, objects, longest_lived, unsettled_soups, unsettled } = findings;
        let met = objects.iter().filter(|(_, found)| found.count > 0);
        let census: BTreeMap<_, _> = met.map(|(code, found)| (code.clone(), found.count)).collect();
        Ok(Haul {
            rule,
            symmetry,
            root,
            patterns,
            first,
            soups,
            generations,
            find: Vec::from_iter(find),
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
