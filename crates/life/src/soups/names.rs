//! What people call the commoner objects.

const NAMES: [(&str, &str); 62] = [
    ("xs4_33", "block"),
    ("xs4_252", "tub"),
    ("xs5_253", "boat"),
    ("xs6_696", "beehive"),
    ("xs6_356", "ship"),
    ("xs6_25a4", "barge"),
    ("xs6_39c", "aircraft carrier"),
    ("xs6_bd", "snake"),
    ("xs7_2596", "loaf"),
    ("xs7_25ac", "long boat"),
    ("xs7_178c", "eater 1"),
    ("xs7_3lo", "long snake"),
    ("xs8_6996", "pond"),
    ("xs8_69ic", "mango"),
    ("xs8_25ak8", "long barge"),
    ("xs8_35ac", "long ship"),
    ("xs8_3pm", "shillelagh"),
    ("xs8_178k8", "tub with tail"),
    ("xs8_312ko", "canoe"),
    ("xs8_31248c", "very long snake"),
    ("xs8_32qk", "hook with tail"),
    ("xs9_31ego", "integral sign"),
    ("xs9_4aar", "hat"),
    ("xs9_178ko", "trans-boat with tail"),
    ("xs9_178kc", "cis-boat with tail"),
    ("xs9_25ako", "very long boat"),
    ("xs9_25a84c", "tub with long tail"),
    ("xs10_g8o652z01", "boat-tie"),
    ("xs10_35ako", "very long ship"),
    ("xs10_178kk8", "beehive with tail"),
    ("xs10_32qr", "block on table"),
    ("xs10_69ar", "loop"),
    ("xs11_g8o652z11", "boat tie ship"),
    ("xs11_g0s453z11", "elevener"),
    ("xs12_g8o653z11", "ship-tie"),
    ("xs12_raar", "table on table"),
    ("xs12_330f96", "block and cap"),
    ("xs14_g88m952z121", "half-bakery"),
    ("xs14_69bqic", "paperclip"),
    ("xs14_g88b96z123", "big S"),
    ("xs14_j1u066z11", "block on dock"),
    ("xs14_6970796", "cis-mirrored bun"),
    ("xs15_354cgc453", "moose antlers"),
    ("xs16_g88m996z1221", "bipond"),
    ("xs17_2ege1ege2", "twin hat"),
    ("xs18_rhe0ehr", "dead spark coil"),
    ("xp2_7", "blinker"),
    ("xp2_7e", "toad"),
    ("xp2_318c", "beacon"),
    ("xp2_2a54", "clock"),
    ("xp2_31ago", "bipole"),
    ("xp2_0g0k053z32", "quadpole"),
    ("xp2_g8gid1e8z1226", "great on-off"),
    ("xp2_rhewehr", "spark coil"),
    ("xp3_co9nas0san9oczgoldlo0oldlogz1047210127401", "pulsar"),
    ("xp4_37bkic", "mold"),
    ("xp8_gk2gb3z11", "figure eight"),
    ("xp15_4r4z4r4", "pentadecathlon"),
    ("xq4_153", "glider"),
    ("xq4_6frc", "lightweight spaceship"),
    ("xq4_27dee6", "middleweight spaceship"),
    ("xq4_27deee6", "heavyweight spaceship"),
];
const GROWTH_NAMES: [(&str, &str); 3] = [
    ("yl144_1_16_afb5f3db909e60548f086e22ee3353ac", "block-laying switch engine"),
    ("yl384_1_59_7aeb1999980c43b4945fb7fcdb023326", "glider-producing switch engine"),
    ("yl30_1_5_74055a5f5e513fd2e62fb8d6117d3f03", "Gosper glider gun"),
];

/// What the object with `apgcode` is called in Life, if it is one of the commoner ones.
///
/// ```
/// assert_eq!(statemill_life::common_name("xs6_696"), Some("beehive"));
/// ```
pub fn common_name(apgcode: &str) -> Option<&'static str> {
    NAMES.iter().chain(&GROWTH_NAMES).find(|(code, _)| *code == apgcode).map(|&(_, name)| name)
}

/// The apgcode of the object that has this common `name`, in any letter case.
pub fn apgcode_of(name: &str) -> Option<&'static str> {
    let mut all = NAMES.iter().chain(&GROWTH_NAMES);
    all.find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|&(code, _)| code)
}

#[cfg(test)]
mod tests {
    use statemill_runtime::{Context, Job};

    use super::*;
    use crate::{Census, Evolution, Pattern};

    #[test]
    fn each_code_is_one_object_of_life() {
        let context = Context::new();
        for (code, name) in NAMES {
            let object = Evolution::new(Pattern::from_apgcode(code).unwrap(), 0);
            let ash = Census::default().run(&context, &object).unwrap().answer;
            assert_eq!(Vec::from_iter(ash.census), [(code.into(), 1)], "{name}");
        }
    }
}
