//! The first pass: reads one plugin's options and makes the plugin.

use std::collections::HashMap;
use std::sync::Arc;

use seatunnel_api::java::Pattern;
use seatunnel_api::options::{self, FromNode, Located};
use seatunnel_api::{
    Binding, Code, Diagnostic, Diagnostics, JobMode, Location, Node, Plugin, PluginContext,
    PluginKind, Redactor, Registration, Registry, Table, TablePath, Transform, Value, nearest,
    suggest,
};

use crate::env::Env;
use crate::essence::{Declared, Scope, TABLE_TRANSFORM};
use crate::implicit::{
    Consuming, Naming, Producing, Reading, TableEntry, TableSelection, entry_options,
    implicit_options, plugin_options,
};
use crate::unfilled;
use crate::wiring::Port;

/// A plugin as the job describes it. What could not be read or made is `None`.
pub(crate) struct Instance {
    pub(crate) port: Port,
    pub(crate) parallelism: usize,
    pub(crate) plugin: Option<Plugin>,
    pub(crate) factory: Option<Registration>,
    /// The options as written, with their secrets marked.
    pub(crate) written: Node,
    /// The canonical values of those that decide which rows go where.
    pub(crate) essence: serde_json::Value,
}

/// What making any plugin of a job needs, and what it finds.
pub(crate) struct Maker<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) env: &'a Env,
    pub(crate) redactor: &'a mut Redactor,
    pub(crate) found: &'a mut Diagnostics,
}

impl<'a> Maker<'a> {
    pub(crate) fn make(&mut self, kind: PluginKind, mut node: Node) -> Instance {
        let naming: Option<Naming> = self.read_shape(&node);
        let factory = naming.as_ref().and_then(|naming| self.find(kind, &naming.name, &node));
        let specs = factory.map_or_else(|| implicit_options(kind), plugin_options);
        options::mask_secrets(&mut node, &specs, self.redactor);
        if let Some(factory) = factory {
            for entry in table_entries(&mut node) {
                options::mask_secrets(entry, &entry_options(factory), self.redactor);
            }
            self.found.extend(options::audit(&node, &specs));
            self.found.extend(unfilled::credentials(&node, &specs));
        }

        let (port, parallelism) = self.read_port(kind, &node, naming, factory);
        let mut context = PluginContext::new(port.location.clone(), self.env.mode);
        if let Some(output) = &port.output {
            context.default_table = TablePath::parse(output, false);
        }
        let plugin = factory.and_then(|factory| match kind {
            PluginKind::Transform => self.make_transform(factory, &node, &mut context),
            _ => self.found.take(factory.create(&node, &mut context)),
        });
        self.found.extend(context.warnings);
        if let Some(Plugin::Source(source)) = &plugin
            && !source.is_bounded()
            && self.env.mode == JobMode::Batch
        {
            let message = format!("{} never ends, so it cannot be in a BATCH job", port.plugin);
            let error = Diagnostic::error(Code::InvalidOption, &port.location, message);
            self.found.push(error.hint("set `job.mode = STREAMING` in `env`"));
        }
        let essence = factory.map(|factory| Declared::of(factory).read(&node, Scope::Rows));
        let (factory, essence) = (factory.cloned(), essence.unwrap_or_default());
        Instance { port, parallelism, plugin, factory, written: node, essence }
    }

    /// Reads options that shape the graph, which the operator must know without any secret.
    fn read_shape<T: FromNode>(&mut self, node: &Node) -> Option<T> {
        self.found.take(T::from_node(node).map_err(refuse_deferred))
    }

    fn read_port(
        &mut self,
        kind: PluginKind,
        node: &Node,
        naming: Option<Naming>,
        factory: Option<&Registration>,
    ) -> (Port, usize) {
        let written_name = naming.as_ref().map_or(kind.section(), |naming| naming.name.as_str());
        let mut port = Port {
            kind,
            plugin: factory.map_or(written_name, |factory| factory.identifier).to_owned(),
            location: node.key_location(),
            id: naming.and_then(|naming| naming.id),
            output: None,
            inputs: None,
        };
        let mut parallelism = self.env.parallelism;
        if node.as_object().is_none() {
            return (port, parallelism);
        }
        if kind != PluginKind::Sink {
            port.output = self.read_shape::<Producing>(node).and_then(|producing| producing.output);
            self.deprecate(node, "result_table_name", "plugin_output");
        }
        if kind == PluginKind::Source {
            let own = self.read_shape::<Reading>(node).and_then(|reading| reading.parallelism);
            parallelism = own.map_or(parallelism, |own| own.0);
        } else {
            let inputs = self.read_shape::<Consuming>(node).and_then(|consuming| consuming.inputs);
            port.inputs = inputs.filter(|inputs| !inputs.is_empty());
            self.deprecate(node, "source_table_name", "plugin_input");
        }
        (port, parallelism)
    }

    fn deprecate(&mut self, node: &Node, old: &str, new: &str) {
        if let (Some(written), None) = (node.get(old), node.get(new)) {
            let warning = Diagnostic::warning(
                Code::DeprecatedOption,
                &written.key_location(),
                format!("`{old}` is deprecated"),
            );
            self.found.push(warning.hint(format!("rename it to `{new}`")));
        }
    }

    fn find(
        &mut self,
        kind: PluginKind,
        name: &Located<String>,
        node: &Node,
    ) -> Option<&'a Registration> {
        let registry = self.registry;
        let factory = registry.find(kind, name);
        if factory.is_none() {
            let known =
                || registry.iter().filter(|known| known.kind == kind).map(|known| known.identifier);
            let other_kind =
                PluginKind::ALL.into_iter().find(|other| registry.find(*other, name).is_some());
            let hint = match (other_kind, nearest(name, known())) {
                (Some(other), None) => {
                    format!("`{}` is a {other}; move it under `{other}`", **name)
                }
                _ => suggest(name, &format!("{kind}s"), known()),
            };
            let location = Location {
                span: name.location.span.clone().or(node.key_span.clone()),
                ..name.location.clone()
            };
            let message = format!("this runtime has no {kind} named `{}`", **name);
            self.found.push(Diagnostic::error(Code::UnknownPlugin, &location, message).hint(hint));
        }
        factory
    }

    fn make_transform(
        &mut self,
        factory: &Registration,
        node: &Node,
        context: &mut PluginContext,
    ) -> Option<Plugin> {
        let selection = self.found.take(TableSelection::from_node(node))?;
        let mut create = |node: &Node, found: &mut Diagnostics| match found
            .take(factory.create(node, context))?
        {
            Plugin::Transform(transform) => Some(transform),
            _ => None,
        };
        let has_own_options = factory.options().iter().any(|spec| spec.find(node).is_some());
        let general =
            (has_own_options || selection.entries.is_empty()).then(|| create(node, self.found));

        let mut complete = !matches!(general, Some(None));
        let mut by_path = HashMap::new();
        let specs = entry_options(factory);
        for entry in &selection.entries {
            self.found.extend(options::audit(entry, &specs));
            let made = self.found.take(TableEntry::from_node(entry)).zip(create(entry, self.found));
            complete &= made.is_some();
            let Some((TableEntry { path }, transform)) = made else { continue };
            if by_path.insert(path.value.clone(), transform).is_some() {
                let twice = path.error(
                    Code::DuplicateName,
                    format!("`{}` has two entries in `table_transform`", *path),
                );
                self.found.push(twice.hint("keep one of them"));
            }
        }
        let selected = SelectedTables {
            by_path,
            pattern: selection.pattern,
            general: general.flatten(),
            location: node.key_location(),
        };
        complete.then(|| Plugin::Transform(Arc::new(selected)))
    }
}

/// Turns a check that was put off until the pod into an error.
pub(crate) fn refuse_deferred(found: Diagnostics) -> Diagnostics {
    let refuse = |finding: Diagnostic| match finding.code {
        Code::Deferred => Diagnostic::error(
            Code::InvalidOption,
            &finding.location,
            "this option cannot come from a Secret",
        )
        .hint("write its value in the job: the operator needs it, and reads no Secret"),
        _ => finding,
    };
    found.into_iter().map(refuse).collect()
}

fn table_entries(node: &mut Node) -> &mut [Node] {
    let Value::Object(entries) = &mut node.value else { return &mut [] };
    match entries.get_mut(TABLE_TRANSFORM).map(|list| &mut list.value) {
        Some(Value::List(entries)) => entries,
        _ => &mut [],
    }
}

/// A transform together with its `table_transform` and `table_match_regex`.
struct SelectedTables {
    by_path: HashMap<String, Arc<dyn Transform>>,
    pattern: Option<Pattern>,
    general: Option<Arc<dyn Transform>>,
    location: Location,
}

impl Transform for SelectedTables {
    fn bind(&self, input: &Arc<Table>) -> Result<Binding, Diagnostics> {
        let path = input.path().to_string();
        if let Some(own) = self.by_path.get(&path) {
            return own.bind(input);
        }
        let matches = self.pattern.as_ref().map_or(Ok(true), |pattern| pattern.matches(&path));
        match &self.general {
            Some(general) if matches.map_err(|fault| fault.at(&self.location))? => {
                general.bind(input)
            }
            _ => Ok(Binding::pass(input)),
        }
    }
}
