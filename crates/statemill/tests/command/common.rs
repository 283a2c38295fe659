//! Running the command in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const GLIDER: &str = "x = 3, y = 3\nbo$2bo$3o!\n";

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), out, err }
    }

    /// Checks the exit code, and that standard error has one error, with `message` in it.
    #[track_caller]
    pub fn fails(&self, code: i32, message: &str) {
        let err: String = self.err.chars().take(500).collect();
        assert!(
            self.code == Some(code) && self.err.contains(message),
            "{:?}, not {code} with {message:?}: {err}",
            self.code
        );
        assert_eq!(self.err.matches("error: ").count(), 1, "{err}");
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn file_count(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    /// `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_statemill"));
        command.current_dir(&self.0).args(shlex::split(line).unwrap());
        command
    }

    /// Runs `script`, in which `$0` is the command.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(Command::new("sh").current_dir(&self.0).args([
            "-c",
            script,
            env!("CARGO_BIN_EXE_statemill"),
        ]))
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn output(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        ran.out
    }

    /// The JSON of `line`, without what may differ between runs.
    #[track_caller]
    pub fn answer(&self, line: &str) -> Value {
        let mut answer: Value =
            serde_json::from_str(&self.output(&format!("--json {line}"))).unwrap();
        answer.as_object_mut().unwrap().remove("run").unwrap();
        answer
    }
}
