//! A plugin's options in one spelling, which the digest, the persisted plan and the diff share.

use seatunnel_api::options::{
    ChangeClass, FromNode, Kind, OptionSpec, Support, canonical, mask_secrets,
};
use seatunnel_api::{Node, PluginKind, Redactor, Registration};
use serde_json::{Map, Value as Json, json};

use crate::implicit::{entry_options, plugin_options};

/// The one option whose entries have options that its own declaration does not show.
pub(crate) const TABLE_TRANSFORM: &str = "table_transform";

/// JSON inside a string stays text beyond this depth, so that a persisted plan can be read back.
const DEEPEST_EMBEDDED: usize = 16;

/// The parameters of a JDBC URL that bear on which rows are read, on their values, or on where they go.
const ROW_PARAMETERS: &str = "connectionCollation connectionTimeZone currentSchema options \
    readAsText serverTimezone sessionVariables timezone tinyInt1isBit user zeroDateTimeBehavior";

/// Which options count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Every one that is honoured.
    All,
    /// Those that decide which rows go where.
    Rows,
    /// Those that state depends on.
    Identity,
}

impl Scope {
    fn covers(self, spec: &OptionSpec) -> bool {
        spec.support == Support::Honoured
            && match self {
                Self::All => true,
                Self::Rows => spec.class != ChangeClass::Forward,
                Self::Identity => spec.class == ChangeClass::Identity,
            }
    }
}

/// The options of a plugin, or of `env`, as this release declares them.
pub(crate) struct Declared {
    pub(crate) options: Vec<OptionSpec>,
    /// Those of an entry of `table_transform`, for a transform.
    pub(crate) entry: Option<Vec<OptionSpec>>,
}

impl Declared {
    /// All but `plugin_name` and the wiring, which are the graph's.
    pub(crate) fn of(factory: &Registration) -> Self {
        let mut options = plugin_options(factory);
        options
            .retain(|spec| !["plugin_name", "plugin_input", "plugin_output"].contains(&spec.key));
        let entry = (factory.kind == PluginKind::Transform).then(|| entry_options(factory));
        Self { options, entry }
    }

    /// The canonical values of what is `written`, whose secrets must have been masked.
    pub(crate) fn read(&self, written: &Node, scope: Scope) -> Json {
        let mut values = canonical(written, &self.options);
        if let (Some(specs), Some(list)) = (&self.entry, written.get(TABLE_TRANSFORM))
            && let Some(entries) = table_entries(list)
        {
            let read = |mut entry: Node| {
                mask_secrets(&mut entry, specs, &mut Redactor::default());
                canonical(&entry, specs)
            };
            values[TABLE_TRANSFORM] = entries.into_iter().map(read).collect();
        }
        self.narrow(&values, scope)
    }

    /// The part of canonical `values` that is in `scope` today. An earlier release may have made them.
    pub(crate) fn narrow(&self, values: &Json, scope: Scope) -> Json {
        let mut narrowed = narrow(values, &self.options, scope);
        if let (Some(specs), Some(Json::Array(entries))) =
            (&self.entry, narrowed.get_mut(TABLE_TRANSFORM))
        {
            for entry in entries.iter_mut().filter(|entry| entry.is_object()) {
                *entry = narrow(entry, specs, scope);
            }
        }
        narrowed
    }
}

/// `None` for a list that comes from a Secret, which the operator cannot see into.
fn table_entries(list: &Node) -> Option<Vec<Node>> {
    match list.as_list() {
        Some(entries) => Some(entries.to_vec()),
        None if list.masked.is_some() => None,
        None => embedded(list.as_text()?).and_then(|json| Vec::from_node(&json.into()).ok()),
    }
}

/// The options of a canonical object that are in `scope` and differ from their defaults.
pub(crate) fn narrow(values: &Json, specs: &[OptionSpec], scope: Scope) -> Json {
    let kept = specs.iter().filter(|spec| scope.covers(spec)).filter_map(|spec| {
        let value = option_value(spec.names().find_map(|name| values.get(name))?, spec, scope);
        let default =
            spec.default.map(|text| option_value(&respelt(text.into(), spec), spec, scope));
        (default.as_ref() != Some(&value)).then(|| (spec.key.to_owned(), value))
    });
    let mut kept: Map<String, Json> = kept.collect();
    kept.sort_keys();
    kept.into()
}

/// A list or a map may be written inside a string, as every such default is.
fn option_value(value: &Json, spec: &OptionSpec, scope: Scope) -> Json {
    let unpacked = match (&spec.kind, value.as_str()) {
        (Kind::List(_), Some(text)) if !text.trim_start().starts_with(['[', '{']) => {
            Some(text.split(',').map(str::trim).filter(|_| !text.trim().is_empty()).collect())
        }
        (Kind::List(_) | Kind::Map(_) | Kind::Ordered(_), Some(text)) => embedded(text),
        _ => None,
    };
    let unpacked = unpacked.map(|json| respelt(json, spec));
    narrow_value(unpacked.as_ref().unwrap_or(value), &spec.kind, scope)
}

fn embedded(text: &str) -> Option<Json> {
    fn depth(json: &Json) -> usize {
        match json {
            Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Json::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    serde_json::from_str(text).ok().filter(|json| (1..=DEEPEST_EMBEDDED).contains(&depth(json)))
}

/// The canonical form of one option's written value.
fn respelt(value: Json, spec: &OptionSpec) -> Json {
    let mut specs = [spec.clone()];
    specs[0].default = None;
    let mut object = Node::from(json!({spec.key: value}));
    mask_secrets(&mut object, &specs, &mut Redactor::default());
    canonical(&object, &specs)[spec.key].take()
}

fn narrow_value(value: &Json, kind: &Kind, scope: Scope) -> Json {
    match (kind, value) {
        (Kind::Object(specs), Json::Object(_)) => narrow(value, specs(), scope),
        (Kind::List(item), Json::Array(items)) => {
            items.iter().map(|value| narrow_value(value, item, scope)).collect()
        }
        (Kind::Ordered(item), Json::Array(pairs)) => {
            pairs.iter().map(|pair| json!([pair[0], narrow_value(&pair[1], item, scope)])).collect()
        }
        (_, Json::Array(items)) => {
            items.iter().map(|value| narrow_value(value, &Kind::Any, scope)).collect()
        }
        (_, Json::Object(entries)) => {
            let item = if let Kind::Map(item) = kind { item } else { &Kind::Any };
            entries.iter().map(|(key, value)| (key, narrow_value(value, item, scope))).collect()
        }
        (_, Json::String(text)) => without_passwords(text).into(),
        _ => value.clone(),
    }
}

/// Text with a reference to a Secret in it may hold a literal password beside that.
fn without_passwords(text: &str) -> String {
    let text = without_rest_of_password(text).unwrap_or_else(|| text.to_owned());
    let mut passwords = Redactor::default();
    for value in Redactor::inline_secrets(&text).into_iter().map(|range| &text[range]) {
        if !value.starts_with("${") && !value.starts_with("<secret") {
            passwords.add(value);
        }
    }
    passwords.redact(&text)
}

/// A JDBC URL that has a password, without whatever may be more of it, after an unescaped `&`.
///
/// Stored options pass through here too, so one that an earlier release kept whole still matches.
fn without_rest_of_password(text: &str) -> Option<String> {
    let (start, query) = text.split_once('?')?;
    if !start.trim_start().to_ascii_lowercase().starts_with("jdbc:") {
        return None;
    }
    let (mut kept, mut follows_password) = (Vec::new(), false);
    for parameter in query.split('&') {
        let name = parameter.split_once('=').map_or("", |(name, _)| name);
        if !follows_password && Redactor::is_secret_name(name) {
            follows_password = true;
            kept.push(format!("{name}={}", Redactor::MASK));
        } else if !follows_password
            || ROW_PARAMETERS.split_whitespace().any(|known| known.eq_ignore_ascii_case(name))
        {
            kept.push(parameter.to_owned());
        }
    }
    follows_password.then(|| format!("{start}?{}", kept.join("&")))
}

#[cfg(test)]
mod tests {
    use seatunnel_fuzz::fuzz_text;

    use super::*;

    #[test]
    fn fuzz_passwords_in_options() {
        let samples = [
            "jdbc:mysql://ops:p%40ss@db/é?useSSL=false&password=hunter2&more&serverTimezone=UTC",
            r#"a.PlainLoginModule required token="${token}" password="hunter2";"#,
        ];
        fuzz_text(samples, |text| Ok::<_, ()>(without_passwords(text)));
    }
}
