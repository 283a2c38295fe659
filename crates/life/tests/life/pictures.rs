//! Pictures and films, read back from their files.

use crate::common::{GLIDER, R_PENTOMINO, pattern};
use statemill_life::{Evolution, Film, Universe};
use statemill_runtime::{Context, Job, Result};

const GUN: &str = "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$\
                   10bo5bo7bo$11bo3bo$12b2o!";

/// The size of the film, and its frames.
fn frames(film: Film, job: &Evolution) -> Result<([u16; 2], Vec<Vec<u8>>)> {
    let mut file = Vec::new();
    film.run(&Context::new(), (job, &mut file))?;
    let decoder = gif::DecodeOptions::new().read_info(&file[..]).unwrap();
    let size = [decoder.width(), decoder.height()];
    Ok((size, decoder.into_iter().map(|frame| frame.unwrap().buffer.into_owned()).collect()))
}

#[test]
fn one_period_has_each_phase_once() {
    let film = Film::default().with_one_period(true).with_picture_size([100, 100]);
    let around_the_gun = film.with_viewport("0,0,36x14".parse().unwrap());
    for (film, cells, period) in [
        (film, "2o$o!", 1),
        (film, "3o!", 2),
        (film, GLIDER, 4),
        // These ten cells turn into a pentadecathlon.
        (film, "10o!", 15),
        (film.with_frames(4), "10o!", 5),
        (film, "x = 3, y = 3, rule = B3/S23:T8,8\nbo$2bo$3o!", 32),
        (around_the_gun, GUN, 30),
    ] {
        let (_, mut frames) = frames(film, &Evolution::new(pattern(cells), 0)).unwrap();
        assert_eq!(frames.len(), period, "{cells}");
        frames.sort();
        frames.dedup();
        assert_eq!(frames.len(), period, "{cells}");
    }
    let chaos = Evolution::new(pattern(R_PENTOMINO), 0);
    assert!(frames(film, &chaos).unwrap_err().to_string().contains("repeats"));
}

#[test]
fn a_followed_spaceship_stays_in_its_place() {
    let film = Film::default().with_follow(true).with_margin(1);
    let (size, frames) = frames(film, &Evolution::new(pattern("bo2bo$o$o3bo$4o!"), 40)).unwrap();
    assert!(size[0] <= 16 * 9 && frames.len() == 41, "{size:?}");
    assert!(frames[4..] == frames[..37] && frames[0] != frames[1]);
}

#[test]
fn a_still_has_its_viewport_margin_lines_and_colours() {
    let rule = "@RULE Painted\n@TABLE\nn_states:4\nneighborhood:Moore\nsymmetries:none\n\
                @COLORS\n0 0 200  200 0 0\n0 255 255 255 white\n3 1 2 3";
    let job = Evolution::new(pattern(&format!("CABC!\n{rule}")), 0);
    let film = Film::default().with_viewport("1,0,3x1".parse().unwrap()).with_margin(2);
    let mut universe = Universe::new(&Context::new(), &job).unwrap();
    let picture = film.with_grid_lines(true).still(&mut universe).unwrap();
    assert_eq!((picture.size(), picture.background()), ([7 * 16, 5 * 16], [255; 3]));
    let row = [0, 2, 3, 4].map(|cell| picture.colour(16 * cell + 8, 40));
    assert_eq!(row, [None, Some([0, 0, 200]), Some([100, 0, 100]), Some([1, 2, 3])]);
    assert_eq!(picture.colour(32, 40), Some([204; 3]));
}
