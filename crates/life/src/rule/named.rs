//! Rules that go by a name.

use super::Rule;
use super::dynamics::{Condition, Dynamics, Test};
use super::suffix::Suffix;
use super::von_neumann::{self, Variant};

/// Names from Golly's help and MCell's lexicon, in small letters and digits.
const COMMON: [(&str, &str); 56] = [
    ("2x2", "B36/S125"),
    ("34life", "B34/S34"),
    ("amoeba", "B357/S1358"),
    ("anneal", "B4678/S35678"),
    ("assimilation", "B345/S4567"),
    ("coagulations", "B378/S235678"),
    ("conwayslife", "B3/S23"),
    ("coral", "B3/S45678"),
    ("dayandnight", "B3678/S34678"),
    ("daynight", "B3678/S34678"),
    ("diamoeba", "B35678/S5678"),
    ("dotlife", "B3/S023"),
    ("drylife", "B37/S23"),
    ("eightlife", "B3/S238"),
    ("flock", "B3/S12"),
    ("fredkin", "B1357/S02468"),
    ("gnarl", "B1/S1"),
    ("highlife", "B36/S23"),
    ("honeylife", "B38/S238"),
    ("justfriends", "B2-a/S12"),
    ("lifewithoutdeath", "B3/S012345678"),
    ("livefreeordie", "B2/S0"),
    ("longlife", "B345/S5"),
    ("maze", "B3/S12345"),
    ("mazectric", "B3/S1234"),
    ("morley", "B368/S245"),
    ("move", "B368/S245"),
    ("pedestrianlife", "B38/S23"),
    ("replicator", "B1357/S1357"),
    ("seeds", "B2/S"),
    ("serviettes", "B234/S"),
    ("stains", "B3678/S235678"),
    ("tlife", "B3/S2-i34q"),
    ("vote", "B5678/S45678"),
    ("walledcities", "B45678/S2345"),
    ("banners", "2367/3457/5"),
    ("bloomerang", "234/34678/24"),
    ("briansbrain", "/2/3"),
    ("caterpillars", "124567/378/4"),
    ("cooties", "23/2/8"),
    ("fireworks", "2/13/21"),
    ("frogs", "12/34/3"),
    ("lava", "12345/45678/8"),
    ("lines", "012345/458/3"),
    ("starwars", "345/2/4"),
    ("sticks", "3456/2/6"),
    ("transers", "345/26/5"),
    ("xtasy", "1456/2356/16"),
    ("bosco", "R5,C0,M1,S34..58,B34..45,NM"),
    ("boscosrule", "R5,C0,M1,S34..58,B34..45,NM"),
    ("bugs", "R5,C0,M1,S34..58,B34..45,NM"),
    ("bugsmovie", "R10,C0,M1,S123..212,B123..170,NM"),
    ("globe", "R8,C0,M0,S163..223,B74..252,NM"),
    ("majority", "R4,C0,M1,S41..81,B41..81,NM"),
    ("modernart", "R10,C255,M1,S2..3,B3..3,NM"),
    ("waffle", "R7,C0,M1,S100..200,B75..170,NM"),
];

/// The notation of a rule that is commonly called `name`, with any case and punctuation.
pub fn common(name: &str) -> Option<&'static str> {
    let mut bare = name.to_ascii_lowercase();
    bare.retain(|c| !"-_&'’".contains(c));
    COMMON.iter().find(|&&(known, _)| known == bare).map(|&(_, notation)| notation)
}

/// The names that no file in a folder replaces.
pub fn find(name: &str) -> Option<(String, Dynamics)> {
    match name.to_ascii_lowercase().as_str() {
        "life" | "conway" => Some(("B3/S23".into(), Dynamics::conway())),
        "wireworld" => Some(("WireWorld".into(), wire_world())),
        "lifehistory" => {
            Some(("LifeHistory".into(), Suffix::History.extend(&Rule::default()).ok()?))
        }
        "jvn29" => Some(("JvN29".into(), von_neumann::dynamics(Variant::Original))),
        "nobili32" => Some(("Nobili32".into(), von_neumann::dynamics(Variant::Nobili))),
        "hutton32" => Some(("Hutton32".into(), von_neumann::dynamics(Variant::Hutton))),
        _ => None,
    }
}

fn wire_world() -> Dynamics {
    const HEAD: usize = 1;
    const TAIL: usize = 2;
    const WIRE: usize = 3;
    let excited =
        Test { counted: vec![HEAD as u8], condition: Condition::totalistic(&[1, 2], &[1, 2]) };
    Dynamics::new(4, vec![excited], |state, excited| match state {
        HEAD => TAIL,
        WIRE if excited == 1 => HEAD,
        TAIL | WIRE => WIRE,
        _ => state,
    })
}
