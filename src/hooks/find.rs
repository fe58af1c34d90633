//! Which scripts a phase has.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context as _;

use super::Phase;
use super::script::Script;

/// In name order. Of two files with one name, the one in the earlier tree wins.
pub(super) fn scripts(trees: &[PathBuf], phase: Phase) -> anyhow::Result<Vec<Script>> {
    let mut by_name = BTreeMap::new();
    for folder in trees.iter().flat_map(|tree| phase.folders().iter().map(|name| tree.join(name))) {
        for name in names_in(&folder).with_context(|| format!("cannot list the hooks in {}", folder.display()))? {
            let path = folder.join(&name);
            if let Some(script) = Script::at(&path) {
                by_name.entry(name).or_insert(script);
            } else {
                tracing::warn!("{} is skipped: a hook is a .sh or .py file", path.display());
            }
        }
    }
    Ok(by_name.into_values().collect())
}

/// Hidden entries are left out: editors, macOS and Kubernetes put theirs beside the scripts.
fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_trees_merge_by_name_and_the_first_wins() {
        let root = tempfile::tempdir().unwrap();
        let expected = ["second/shutdown.d/1.py", "first/shutdown.d/2.sh", "first/stop.d/3.sh"];
        let passed_over = ["second/stop.d/2.sh", "first/stop.d/.4.sh", "first/stop.d/5.txt", "first/ready.d/6.sh"];
        for file in expected.iter().chain(&passed_over).map(|file| root.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let found = scripts(&["first", "second"].map(|tree| root.path().join(tree)), Phase::Shutdown).unwrap();
        let paths: Vec<_> = found.into_iter().map(|script| script.path).collect();
        assert_eq!(paths, expected.map(|file| root.path().join(file)));
    }
}
