//! Where rule files are sought.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use statemill_runtime::text::Text;
use statemill_runtime::{Error, Result};

use super::file::{MAX_FILE_BYTES, RuleFile, Sections};

pub const VARIABLE: &str = "STATEMILL_RULES";

/// Where Golly keeps a user's rules, under the home folder.
const IN_THE_HOME_FOLDER: &str = if cfg!(windows) {
    r"AppData\Roaming\Golly\Rules"
} else if cfg!(target_os = "macos") {
    "Library/Application Support/Golly/Rules"
} else {
    ".golly/Rules"
};
const INSTALLED: &[&str] = if cfg!(windows) {
    &[r"C:\Program Files\Golly\Rules"]
} else if cfg!(target_os = "macos") {
    &["/Applications/Golly/Rules"]
} else {
    &["/usr/local/share/golly/Rules", "/usr/share/golly/Rules"]
};

pub struct Folders {
    /// The pattern's folder, the working one, and those of [`VARIABLE`].
    pub users: Vec<PathBuf>,
    pub gollys: Vec<PathBuf>,
}

impl Folders {
    /// Those for the pattern at `path`.
    pub fn around(path: &Path) -> Self {
        let beside = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut users: Vec<_> =
            beside.into_iter().chain([Path::new(".")]).map(Into::into).collect();
        let listed = env::var_os(VARIABLE).unwrap_or_default();
        users.extend(env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty()));
        users.dedup();

        // Golly is often only unpacked, with its rules beside its patterns.
        let whole = std::path::absolute(path).unwrap_or_default();
        let collection = whole.ancestors().find(|folder| folder.ends_with("Patterns"));
        let mut gollys = Vec::from_iter(env::home_dir().map(|home| home.join(IN_THE_HOME_FOLDER)));
        gollys.extend(collection.map(|patterns| patterns.with_file_name("Rules")));
        gollys.extend(INSTALLED.iter().map(PathBuf::from));
        Self { users, gollys }
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.users.iter().chain(&self.gollys)
    }

    /// The first file in `folders` that defines the rule `name`.
    pub fn find(&self, folders: &[PathBuf], name: &str) -> Result<Option<RuleFile>> {
        for path in folders.iter().filter_map(|folder| file_in(folder, name)) {
            let text = read_text(&path)?;
            let sections = Sections::new("", 1, &text);
            if sections.define_a_rule() || sections.name().is_none() {
                return self.parse(&path, &text).map(Some);
            }
        }
        Ok(None)
    }

    pub fn read(&self, path: &Path) -> Result<RuleFile> {
        self.parse(path, &read_text(path)?)
    }

    /// A rule `Family-Member` without colours takes those of `Family-shared`.
    fn parse(&self, path: &Path, text: &str) -> Result<RuleFile> {
        let source = path.display().to_string();
        let mut sections = Sections::new(&source, 1, text);
        let family = sections.name().and_then(|name| name.rsplit_once('-'));
        let shared = family
            .filter(|_| sections.define_a_rule() && !sections.have_colours())
            .and_then(|(family, _)| {
                let mut folders = path.parent().into_iter().chain(self.all().map(AsRef::as_ref));
                folders.find_map(|folder| file_in(folder, &format!("{family}-shared")))
            });
        let shared = shared.map(|path| read_text(&path)).transpose()?.unwrap_or_default();
        sections.fall_back_on(Sections::new("", 1, &shared));
        sections.parse(&source)
    }
}

/// Whether `name` could be that of a file, and leads to no other folder.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| "/\\:".contains(c) || c.is_control())
}

/// The case of `name` need not be the file's, as it need not be on Windows and macOS.
fn file_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let file_name = is_plain_name(name).then(|| format!("{name}.rule"))?;
    Some(folder.join(&file_name)).filter(|path| path.is_file()).or_else(|| {
        let entries = fs::read_dir(folder).ok()?.map_while(Result::ok);
        let alike = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(&file_name));
        alike.map(|entry| entry.path()).filter(|path| path.is_file()).min()
    })
}

fn read_text(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| Error::from(error).at(&name))?;
    Text::new(&name, file).read_to_string(MAX_FILE_BYTES)
}
