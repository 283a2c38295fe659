//! Notes reach the reports that they hold for, and no others.

use std::sync::mpsc;
use std::time::Duration;

use statemill_runtime::backend::Backend;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Job, Report, Result};

/// Makes its note, and then runs a job for each of the others.
struct Noting<'a>(&'a str, &'a [&'a str]);

impl Job for Noting<'_> {
    type Input<'a> = ();
    type Answer = Vec<Vec<String>>;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<Self::Answer>> {
        Monitor::of(context).note(self.0);
        Monitor::of(context).warn("slow");
        let parts = self.1.iter().map(|note| Noting(note, &[]).run(context, ()).unwrap().warnings);
        Ok(Report::new(parts.collect(), Backend::Reference.run(Duration::ZERO, 0.0)))
    }
}

#[test]
fn a_note_goes_outwards_and_inwards_but_not_sideways() {
    let (sender, heard) = mpsc::channel();
    let context = Context::new().with_warnings(move |note| sender.send(note.to_string()).unwrap());
    let report = Noting("read", &["a", "b", "a"]).run(&context, ()).unwrap();
    assert_eq!(report.answer, [["read", "a"], ["read", "b"], ["read", "a"]]);
    assert_eq!(report.warnings, ["read", "a", "b"]);
    assert_eq!(Vec::from_iter(heard.try_iter().filter(|note| note != "slow")), report.warnings);
    assert_eq!(Noting("next", &[]).run(&context, ()).unwrap().warnings, ["next"]);
}
