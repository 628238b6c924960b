//! Changes a setting by its dotted path.

use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::error::ScenarioError;
use crate::{Config, Network};

/// Changes to the network's own configuration, in order. A change without a value restores the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NetworkSettings(pub(super) Vec<(String, Option<Value>)>);

impl NetworkSettings {
    pub fn apply(&self, network: Network) -> Result<Network, ScenarioError> {
        let mut applied = Ok(());
        let network = network.configure(|config| {
            applied = self.0.iter().try_for_each(|(key, value)| {
                change(config, key, value.as_ref()).map_err(|problem| ScenarioError::setting(key, problem))
            });
        });
        applied.map(|()| network)
    }
}

fn change(config: &mut Config, key: &str, value: Option<&Value>) -> Result<(), String> {
    if matches!(key.split('.').next(), Some("readings" | "overflow")) {
        return Err("a simulation takes rows as they are, and drops none".into());
    }
    let mut root = Value::try_from(&*config).map_err(|error| error.to_string())?;
    set::<Config>(&mut root, key, value, true).map(|changed| *config = changed)
}

/// Whether the first step of `path` is a key of `T`.
pub(super) fn has_key<T: DeserializeOwned>(path: &str) -> bool {
    let first = path.split_once('.').map_or(path, |(first, _)| first);
    unknown_field::<T>(Table::from_iter([(first.into(), true.into())]).into()).is_none()
}

fn unknown_field<T: DeserializeOwned>(root: Value) -> Option<String> {
    let error = root.try_into::<T>().err()?;
    error.message().starts_with("unknown field").then(|| error.message().into())
}

/// Changes `root`, and reads it as a `T`.
pub(super) fn set<T: DeserializeOwned>(
    root: &mut Value,
    path: &str,
    value: Option<&Value>,
    adds_tables: bool,
) -> Result<T, String> {
    if value.is_none() {
        // Removing a mistyped key would go unnoticed, so a value is tried there first.
        assign(root, path, Some(&true.into()), adds_tables)?;
        unknown_field::<T>(root.clone()).map_or(Ok(()), Err)?;
    }
    assign(root, path, value, adds_tables)?;
    root.clone().try_into().map_err(|error| error.message().into())
}

/// Sets or removes the value at a dotted `path`. Unless it `adds_tables`, only the last step may be new, so that a mistyped
/// host does not become another host.
fn assign(within: &mut Value, path: &str, value: Option<&Value>, adds_tables: bool) -> Result<(), String> {
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let missing = || format!("the scenario has no {step:?} there");
    match (within, rest) {
        (Value::Table(table), Some(rest)) if adds_tables => {
            assign(table.entry(step).or_insert(Table::new().into()), rest, value, true)
        }
        (Value::Table(table), Some(rest)) => assign(table.get_mut(step).ok_or_else(missing)?, rest, value, adds_tables),
        (Value::Table(table), None) => {
            match value {
                Some(value) => table.insert(step.into(), value.clone()),
                None => table.remove(step),
            };
            Ok(())
        }
        (Value::Array(entries), _) => match step.parse::<usize>().ok().zip(rest) {
            Some((index, rest)) => assign(entries.get_mut(index).ok_or_else(missing)?, rest, value, adds_tables),
            None if entries.is_empty() => Err(missing()),
            None => entries.iter_mut().try_for_each(|entry| assign(entry, path, value, adds_tables)),
        },
        _ => Err(missing()),
    }
}
