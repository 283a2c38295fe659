//! Censuses against the other engines, and searches on every device.

use std::collections::BTreeMap;

use statemill_life::{
    Ash, Cause, Census, Evolution, Haul, History, Identify, Kind, Pattern, PatternList, Search,
    Symmetry, Universe,
};
use statemill_runtime::testing::reference;
use statemill_runtime::{Context, Device, Job, on_every_device};

use crate::common::{GLIDER, R_PENTOMINO, pattern};

const ROOT: &str = "k_statemill";
const TLIFE: &str = "B3/S2-i34q";
const GUN: &str = "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$\
                   10bo5bo7bo$11bo3bo$12b2o!";

fn cpu() -> Context {
    Context::new().with_device(Device::Cpu)
}

fn census(job: &Evolution) -> Ash {
    Census::default().run(&cpu(), job).unwrap().answer
}

fn objects(text: &str) -> Vec<(String, u64)> {
    census(&Evolution::new(pattern(text), 0)).census.into_iter().collect()
}

fn search(first: u64, soups: u64) -> Search {
    Search::default().with_root(ROOT).with_first(first).with_soups(soups)
}

fn haul(context: &Context, search: &Search) -> Haul {
    search.run(context, ()).unwrap().answer
}

/// The other engines take no ship out, so they show whether that was safe.
#[test]
fn a_census_agrees_with_a_long_run() {
    // Every period that these soups have divides it.
    const PERIOD: usize = 480;
    let rules = ["B3/S23", "B36/S23", TLIFE, "B3678/S34678", "B2/S34H", "B368/S245", "23/3/3"];
    for (index, symmetry) in Symmetry::all().enumerate() {
        let soup = Pattern::from_soup(&format!("{ROOT}{index}"), symmetry).unwrap();
        let rule = rules[index % rules.len()];
        let job = Evolution::new(soup, 0).with_rule(rule.parse().unwrap());
        let ash = census(&job);
        let lifespan = ash.lifespan.unwrap() as usize;
        let job = job.with_generations((lifespan + 3 * PERIOD) as u128);

        let counts = History::default().with_every(1).run(&cpu(), &job).unwrap().answer.counts;
        let last_odd = counts.iter().zip(&counts[PERIOD..]).rposition(|(a, b)| a.1 != b.1);
        assert_eq!(last_odd.map_or(0, |last| last + 1), lifespan, "{rule} {symmetry}");
        assert_eq!(counts[lifespan].1.to_u128(), ash.population.map(u128::from));

        let mut universe = Universe::new(&cpu(), &job).unwrap();
        universe.advance(job.generations + 1).unwrap();
        let later = census(&Evolution::new(universe.pattern().unwrap(), 0));
        assert_eq!((later.lifespan, later.census), (Some(0), ash.census), "{rule} {symmetry}");
    }
}

#[test]
fn a_cluster_is_cut_as_finely_as_it_evolves_alike() {
    for (text, code, count) in [
        ("2ob2o$2ob2o!", "xs4_33", 2),
        ("2b3o2$o5bo$o5bo$o5bo2$2b3o!", "xp2_7", 4),
        ("2o$o2bo$2b2o!", "xs6_39c", 1),
        ("2o$2o2$4o$o2bo!", "xs10_32qr", 1),
        // Its spark only touches it from one generation to the next.
        ("3b2o$bo4bo$o$o5bo$6o!", "xq4_27deee6", 1),
        ("bo5bo$2bo5bo$3o3b3o!", "xq4_153", 2),
    ] {
        assert_eq!(objects(text), [(code.into(), count)], "{text}");
    }
}

#[test]
fn a_ship_is_not_taken_out_while_something_can_meet_it() {
    let blinker_far_ahead = "bo$2bo$3o3000$3003b3o!";
    let head_on = "bo$2bo$3o3000$3003b3o$3003bo$3004bo!";
    let caught_up = "500bo$501bo$499b3o497$o2bo$4bo$o3bo$b4o!";
    for text in [blinker_far_ahead, head_on, caught_up] {
        let job = Evolution::new(pattern(text), 20_000);
        let mut universe = Universe::new(&cpu(), &job).unwrap();
        universe.advance(job.generations).unwrap();
        let ash = census(&job);
        assert!(ash.lifespan > Some(1900), "{text}: {ash:?}");
        assert_eq!(ash.census, census(&Evolution::new(universe.pattern().unwrap(), 0)).census);
    }
}

#[test]
fn the_budget_is_the_longest_lifespan() {
    let job = Evolution::new(pattern(R_PENTOMINO), 0);
    let within = |budget| Census::default().with_generations(budget).run(&cpu(), &job).unwrap();
    assert_eq!(within(1103).answer.lifespan, Some(1103));
    let cut_short = within(1102).answer;
    assert_eq!((cut_short.unsettled.unwrap().cause, cut_short.objects), (Cause::Generations, 0));
    assert_eq!(census(&Evolution::new(pattern("6bo$2o$bo3b3o!"), 0)).lifespan, Some(130));
    assert_eq!(census(&Evolution::default()).lifespan, Some(0));
}

#[test]
fn what_never_settles_is_described() {
    let gun = Evolution::new(pattern(GUN), 0);
    let state = Census::default().with_generations(0).run(&cpu(), &gun).unwrap().answer.unsettled;
    assert_eq!(
        state.map(|state| (state.cause, state.period)),
        Some((Cause::LinearGrowth, Some(30)))
    );
    assert_eq!(census(&gun.with_max_memory(1 << 14)).unsettled.unwrap().cause, Cause::Memory);

    let seeds = search(0, 1000).with_rule("B2/S".parse().unwrap());
    // The second explodes slowly, and the third only by replication.
    for rule in ["B2/S", "B37/S23", "B1357/S1357"] {
        let refusal = seeds.clone().with_rule(rule.parse().unwrap()).run(&cpu(), ()).unwrap_err();
        assert!(refusal.to_string().contains("explosive"), "{rule}");
    }
    assert_eq!(haul(&cpu(), &seeds.with_soups(1)).unsettled[0].state.cause, Cause::Explosion);
}

#[test]
fn a_gun_is_named_by_its_own_population() {
    let identity =
        Identify::default().run(&cpu(), &Evolution::new(pattern(GUN), 0)).unwrap().answer;
    assert_eq!((identity.kind, identity.period), (Kind::LinearGrowth, Some(30)));
    let code = identity.apgcode.unwrap();
    // Its 30 phases gain 5 cells in all. A beacon and a pulsar would spoil the sums of the whole.
    assert!(code.starts_with("yl30_1_5_"));
    let pulsar = Pattern::from_apgcode("xp3_co9nas0san9oczgoldlo0oldlogz1047210127401").unwrap();
    let others = [
        pulsar.shift(-40, -40),
        pattern("2o$2o$2b2o$2b2o!").shift(-9, 0),
        pattern(GUN).shift(90, 0),
    ];
    let all =
        others.into_iter().fold(pattern(GUN), |all, other| all.union(&other.unwrap()).unwrap());
    assert_eq!(Vec::from_iter(census(&Evolution::new(all, 0)).census), [(code, 2)]);
}

#[test]
fn growth_that_is_going_to_end_is_not_named() {
    // The stream takes 6000 generations to reach this eater, and gains cells steadily until then.
    let eater = pattern("2o$obo$2bo$2b2o!").shift(1527, 1513).unwrap();
    let ash = census(&Evolution::new(pattern(GUN).union(&eater).unwrap(), 0));
    assert!(ash.unsettled.is_none() && ash.lifespan > Some(5900), "{:?}", ash.unsettled);
}

#[test]
fn a_replicator_is_recognised_early() {
    let highlife = search(816, 1).with_rule("B36/S23".parse().unwrap());
    let found = haul(&cpu(), &highlife);
    assert_eq!(found.samples, BTreeMap::from([("zz_REPLICATOR".into(), vec![816])]));
    let state = found.unsettled[0].state;
    assert!(state.cause == Cause::Replicator && state.generation < 4000, "{state:?}");
}

#[test]
fn catagolues_other_names_are_read() {
    let soup = |symmetry: &str| Pattern::from_soup("k_1", symmetry.parse().unwrap()).unwrap();
    assert!(soup("H4_+1").has_same_cells(&soup("D4_+1")).unwrap());
    assert_eq!("IIg2_4".parse::<Symmetry>().unwrap().to_string(), "iiG2_4");
    let [plain, inflated] = ["C2_1", "iC2_1"].map(soup);
    let [small, large] = [&plain, &inflated].map(|soup| soup.bounding_box().unwrap());
    let [cells, blocks] = [plain.states(small).unwrap(), inflated.states(large).unwrap()];
    let width = small.width as usize;
    assert_eq!(blocks.len(), 4 * cells.len());
    assert!(
        blocks
            .iter()
            .enumerate()
            .all(|(at, &state)| state == cells[at / (4 * width) * width + at % (2 * width) / 2])
    );
    let rule = |text: &str| text.parse::<statemill_life::Rule>().unwrap().to_string();
    assert_eq!(rule("r5b34t45s34t58"), rule("Bosco"));
    assert_eq!(rule("g4r2b3t4s5t6"), "R2,C4,M1,S5..6,B3..4,NM");
}

fn list(text: &str) -> PatternList {
    PatternList::read("list", text.as_bytes()).unwrap()
}

#[test]
fn a_list_of_patterns_is_read_as_people_paste_it() {
    let soups = |text: &str| {
        let job = Search::default().with_patterns(vec![list(text)]);
        let soups = (0..job.patterns[0].len()).map(|index| job.soup(index).unwrap());
        Vec::from_iter(soups.map(|soup| soup.bounding_box().map_or((0, 0), |at| (at.x, at.width))))
    };
    let clean =
        "#CXRLE Pos=4,0\nx = 2, y = 2\n2o$2o!\n#C Next\n#CXRLE Pos=-3,0\nx = 3, y = 1\n3o!\n";
    assert_eq!(soups(clean), [(4, 2), (-3, 3)]);
    assert_eq!(soups(&clean.replace('\n', "\r\n\r\n")), soups(clean));
    assert_eq!(soups(&format!("[code]{clean}[/code]\n#C The end")), soups(clean));
    assert_eq!(soups("2o$2o!\nx = 0, y = 0\n!\nb3o!"), [(0, 2), (0, 0), (1, 3)]);
    assert_eq!(
        soups("x = 3, y = 1, rule = LifeHistory\nBAC!\nx = 1, y = 1, rule = Life\no!"),
        [(1, 2), (0, 1)]
    );
    for (text, why) in [
        ("2o$2o!\nx = 3, y = 1\n3o", "cut short"),
        ("2o$2o!\n.O\nO.\n", "expected more RLE"),
        ("x = 1, y = 1, rule = Life\no!\nx = 1, y = 1, rule = HighLife\no!", "name the rules"),
        ("x = 1, y = 1\nB!", "in state 2"),
        ("#CXRLE Pos=999999999,0\no!", "further than"),
    ] {
        let read = PatternList::read("list", text.as_bytes());
        let searched =
            read.and_then(|list| Search::default().with_patterns(vec![list]).run(&cpu(), ()));
        assert!(searched.unwrap_err().to_string().contains(why), "{text}");
    }
}

#[test]
fn an_object_that_cannot_be_reported_is_not_sought() {
    // A block on its own in another spelling, two blocks, and what dies.
    for code in ["xs4_066", "xs8_33033", "xs2_3", "blok"] {
        assert!(search(0, 1).with_find(vec![code.into()]).run(&cpu(), ()).is_err(), "{code}");
    }
}

#[test]
fn marks_and_dying_cells_have_their_place_in_an_apgcode() {
    let code = |text: &str| {
        Identify::default().run(&cpu(), &Evolution::new(pattern(text), 0)).unwrap().answer.apgcode
    };
    assert_eq!(code("x = 0, y = 0, rule = /2/3\n2A$2B!").unwrap(), "xq1_03_3");
    let marked = "x = 0, y = 0, rule = LifeHistory\n.CD$2.E$3AB!";
    assert_eq!(code(marked), code(GLIDER));
    assert_eq!(objects(marked), objects(GLIDER));
    let pulsar = "xp3_co9nas0san9oczgoldlo0oldlogz1047210127401";
    for (apgcode, rule) in
        [(pulsar, "B3/S23"), ("xs8_33y933", "B3/S23"), ("xq1_11_66_22", "345/2/4")]
    {
        let pattern = Pattern::from_apgcode_in(apgcode, &rule.parse().unwrap()).unwrap();
        let found = Identify::default().run(&cpu(), &Evolution::new(pattern, 0)).unwrap();
        assert_eq!(found.answer.settles_after, Some(0), "{apgcode}");
    }
}

/// The figures count the shapes in bgolly's results at generation 16,384. apgsearch 5.2 is reported
/// to find 43 more gliders, and as many fewer boats.
#[test]
fn gliders_and_boats_are_told_apart() {
    let found = haul(&cpu(), &search(0, 20_000));
    assert_eq!([found.census["xq4_153"], found.census["xs5_253"]], [37_919, 19_518]);
}

/// The figures are apgsearch's, and Golly's for the lifespan.
fn a_hundred_soups_leave_what_catagolue_says(context: &Context) {
    let found = haul(context, &search(0, 100));
    let expected = [
        ("xs4_33", 622),
        ("xp2_7", 571),
        ("xs6_696", 355),
        ("xq4_153", 187),
        ("xs7_2596", 91),
        ("xs5_253", 88),
        ("xs6_356", 66),
        ("xs4_252", 16),
        ("xs8_6996", 16),
        ("xp2_7e", 9),
        ("xs7_25ac", 7),
        ("xp2_318c", 2),
        ("xs14_g88m952z121", 2),
        ("xs6_25a4", 2),
        ("xs8_35ac", 1),
    ];
    assert_eq!(found.census, BTreeMap::from(expected.map(|(code, count)| (code.into(), count))));
    assert_eq!(found.samples["xp2_7e"], [7, 9, 12, 15, 24, 49, 68, 92]);
    assert_eq!(found.longest_lived.map(|soup| (soup.index, soup.lifespan)), Some((83, 4906)));
    assert_eq!(found, haul(&cpu(), &search(0, 100)));
}

fn unusual_soups_give_the_plain_answer(context: &Context) {
    let shaped = |name: &str| search(0, 2).with_symmetry(name.parse().unwrap());
    for job in [
        // A pulsar, a lightweight spaceship and a pentadecathlon.
        search(814, 1),
        search(557, 1),
        search(61938, 1).with_generations(2000),
        search(0, 8).with_generations(207),
        // The seeds take two blocks of SHA-256, and gain a digit.
        search(98, 3).with_root("k_".repeat(27)[1..].to_owned()).with_generations(300),
        shaped("1x256"),
        shaped("D8_4"),
        search(0, 12).with_rule("23/3/3".parse().unwrap()),
        search(0, 6).with_rule(TLIFE.parse().unwrap()).with_generations(1000),
    ] {
        assert_eq!(haul(context, &job), haul(&reference(), &job));
    }
}

fn collisions_leave_what_each_leaves_alone(context: &Context) {
    // The last targets are a cluster that is wider than a GPU's patch, and gliders that nearly touch.
    let row = "2ob".repeat(12);
    let targets =
        list(&format!("2o$2o!\n3o!\n{row}${row}!\n#CXRLE Pos=30,0\nbo3bo$2bo3bo$3ob3o!\n"));
    let lanes = Vec::from_iter((-14..2).map(|x| pattern(GLIDER).shift(x, -9).unwrap()));
    let job = Search::default().with_patterns(vec![targets, PatternList::new(&lanes).unwrap()]);
    let found = haul(context, &job.clone().with_find(vec!["Glider".into(), "loaf".into()]));
    let mut all = BTreeMap::<String, u64>::new();
    let mut with_gliders = Vec::new();
    for index in 0..64 {
        let ash = census(&Evolution::new(job.soup(index).unwrap(), 0));
        with_gliders.extend(ash.census.contains_key("xq4_153").then_some(index));
        ash.census.into_iter().for_each(|(code, count)| *all.entry(code).or_default() += count);
    }
    assert_eq!((found.soups, &found.census), (64, &all));
    assert!(with_gliders.len() > 10 && found.samples["xq4_153"] == with_gliders);
    assert!(
        job.soup(17).unwrap().has_same_cells(&pattern("3o!").union(&lanes[1]).unwrap()).unwrap()
    );
}

/// The first code is in Catagolue.
fn switch_engines_are_counted_and_listed(context: &Context) {
    for (index, period, code) in [
        (80777, 144, "yl144_1_16_afb5f3db909e60548f086e22ee3353ac"),
        (82158, 384, "yl384_1_59_7aeb1999980c43b4945fb7fcdb023326"),
    ] {
        let found = haul(context, &search(index, 1));
        assert_eq!(found.samples, BTreeMap::from([(code.into(), vec![index])]));
        let soup = found.unsettled[0];
        assert_eq!((soup.index, soup.state.period), (index, Some(period)));
        assert!(soup.state.generation < 10_000);
    }
}

on_every_device!(
    a_hundred_soups_leave_what_catagolue_says,
    unusual_soups_give_the_plain_answer,
    collisions_leave_what_each_leaves_alone
);
on_every_device!(unemulated: switch_engines_are_counted_and_listed);

mod many_soups_give_the_answer_of_the_cpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_unemulated() {
        let shaped = |symmetry| search(0, 3000).with_symmetry(symmetry);
        let ruled = |rule: &str| search(0, 20_000).with_rule(rule.parse().unwrap());
        let rules = ["B36/S23", TLIFE, "B3678/S34678", "23/3/3", "B2-a/S12"].map(ruled);
        let gpu = Context::new().with_device(Device::Gpu(0));
        for job in Symmetry::all().map(shaped).chain(rules).chain([search(0, 200_000)]) {
            let job = job.with_generations(20_000);
            assert!(haul(&gpu, &job) == haul(&cpu(), &job), "{job:?}");
        }
    }
}
