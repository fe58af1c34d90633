//! Merges the sources and checks the result.

use std::path::PathBuf;

use figment::Figment;
use figment::value::Dict;

use crate::setting::variable;
use crate::sources::Layer;
use crate::{Declaration, Setting, SettingValue, Sources};

/// A misspelt name is at most this many edits from the one that was meant.
const NEAR: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{name} is {value:?} (from {origin}), but must be {allowed}")]
    Invalid { name: String, value: String, origin: String, allowed: String },
    #[error("cannot read the settings file {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
}

/// The settings in force, all checked.
pub struct Settings {
    entries: Vec<Entry>,
    warnings: Vec<String>,
}

/// One setting in force.
pub struct Entry {
    pub variable: String,
    /// `default`, a file's path, `environment`, an alias or `command line`.
    pub origin: String,
    value: String,
    secret: bool,
}

impl Entry {
    /// The value, unless it is a secret.
    pub fn shown_value(&self) -> &str {
        if self.secret { "(hidden)" } else { &self.value }
    }
}

impl Settings {
    pub fn load(declared: &[Declaration], sources: Sources) -> Result<Self, ConfigError> {
        let names: Vec<String> = declared.iter().map(|setting| variable(&setting.path)).collect();
        let layers = sources.layers()?;
        let warnings = layers.iter().flat_map(|layer| unknown_names(layer, &names)).collect();
        let merged = layers.into_iter().fold(Figment::from(Layer::defaults(declared)), Figment::merge);
        let values: Dict = merged.find_value("").ok().and_then(figment::value::Value::into_dict).unwrap_or_default();

        let mut entries = Vec::with_capacity(declared.len());
        for (setting, variable) in declared.iter().zip(names) {
            let found = &values[&variable];
            let value = found.as_str().unwrap_or_default().to_owned();
            let origin = merged.get_metadata(found.tag()).map(|place| place.name.to_string()).unwrap_or_default();
            if let Err(allowed) = (setting.check)(&value) {
                return Err(ConfigError::Invalid { name: variable, value, origin, allowed });
            }
            entries.push(Entry { variable, origin, value, secret: setting.secret });
        }
        Ok(Self { entries, warnings })
    }

    /// Panics if `setting` was not declared, which is a fault of the program and not of its user.
    pub fn get<T: SettingValue>(&self, setting: &Setting<T>) -> T {
        let name = setting.variable();
        let entry = self.entries.iter().find(|entry| entry.variable == name);
        entry.and_then(|entry| T::parse(&entry.value).ok()).unwrap_or_else(|| panic!("{name} is not declared"))
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// One line for each name that was given and is not a setting.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

fn unknown_names<'a>(layer: &'a Layer, known: &'a [String]) -> impl Iterator<Item = String> + 'a {
    layer.values.iter().filter(|(name, _)| !known.contains(name)).map(|(name, _)| {
        let distances = known.iter().map(|other| (strsim::osa_distance(&name.to_ascii_uppercase(), other), other));
        let advice = match distances.min() {
            Some((distance, nearest)) if distance <= NEAR => format!("; did you mean {nearest}?"),
            _ => String::new(),
        };
        format!("{} (from {}) is not a setting of growler and is ignored{advice}", name.escape_debug(), layer.origin)
    })
}
