//! A client's settings as text that can be edited without disturbing the rest of it.

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

/// Why the settings are left alone.
pub type Outcome<T> = Result<T, String>;

/// One of our hooks, as it should be.
pub struct Hook<'a> {
    pub event: &'a str,
    pub matcher: Option<&'a str>,
    pub command: &'a str,
    pub timeout: u32,
}

pub struct Settings {
    bom: &'static str,
    root: CstRootNode,
    top: CstObject,
}

impl Settings {
    /// Only what the client itself can read is accepted: hooks in any other file would never run.
    pub fn parse(text: &str, allow_comments: bool) -> Outcome<Settings> {
        let (bom, text) =
            text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
        let options = ParseOptions {
            allow_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root = CstRootNode::parse(text, &options)
            .map_err(|error| format!("it cannot be parsed as JSON: {error}"))?;
        let top = root.object_value_or_create().ok_or("it is not a JSON object")?;
        Ok(Settings { bom, root, top })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.bom, self.root)
    }

    /// Adds the hook, or brings one of ours up to date where it stands: Codex trusts hooks by position.
    pub fn add(&self, hook: &Hook<'_>, is_ours: impl Fn(&str) -> bool) -> Outcome<()> {
        require_once(&self.top, "hooks")?;
        let events =
            self.top.object_value_or_create("hooks").ok_or("its `hooks` is not an object")?;
        require_once(&events, hook.event)?;
        let groups = events
            .array_value_or_create(hook.event)
            .ok_or_else(|| format!("its `hooks.{}` is not a list", hook.event))?;
        let (command, timeout) = (hook.command, hook.timeout);
        if let Some((group, handlers, handler)) = find(&groups, &is_ours) {
            set(&handler, "command", command);
            if let Some(matcher) = hook.matcher.filter(|_| handlers.elements().len() == 1) {
                set(&group, "matcher", matcher);
            }
            return Ok(());
        }
        let handlers = json!([{ "type": "command", "command": command, "timeout": timeout }]);
        let matcher = hook.matcher.map(|matcher| ("matcher".to_owned(), matcher.into()));
        groups.append(CstInputValue::Object(
            matcher.into_iter().chain([("hooks".to_owned(), handlers)]).collect(),
        ));
        Ok(())
    }

    /// Removes our hooks, and whatever held nothing else.
    pub fn remove(&self, is_ours: impl Fn(&str) -> bool) -> Outcome<()> {
        require_once(&self.top, "hooks")?;
        let Some(events) = self.top.object_value("hooks") else { return Ok(()) };
        let mut has_removed = false;
        for event in events.properties() {
            let Some(groups) = event.value().and_then(|groups| groups.as_array()) else { continue };
            let had_any = !groups.elements().is_empty();
            while let Some((group, handlers, handler)) = find(&groups, &is_ours) {
                if handlers.elements().len() == 1 {
                    group.remove()
                } else {
                    handler.remove()
                }
                has_removed = true;
            }
            if had_any && groups.elements().is_empty() {
                event.remove();
            }
        }
        if let Some(hooks) =
            self.top.get("hooks").filter(|_| has_removed && events.properties().is_empty())
        {
            hooks.remove();
        }
        Ok(())
    }
}

/// The first of our hooks: its group, that group's list of hooks, and itself.
fn find(
    groups: &CstArray,
    is_ours: impl Fn(&str) -> bool,
) -> Option<(CstObject, CstArray, CstObject)> {
    groups.elements().iter().filter_map(|group| group.as_object()).find_map(|group| {
        let handlers = group.array_value("hooks")?;
        let mut objects = handlers.elements().into_iter().filter_map(|handler| handler.as_object());
        let handler = objects
            .find(|handler| string(handler, "command").is_some_and(|command| is_ours(&command)))?;
        Some((group, handlers, handler))
    })
}

fn string(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}

fn set(object: &CstObject, key: &str, value: &str) {
    if let Some(property) =
        object.get(key).filter(|_| string(object, key).as_deref() != Some(value))
    {
        property.set_value(value.into());
    }
}

/// Clients take the last of two, and an edit would go to the first.
fn require_once(object: &CstObject, key: &str) -> Outcome<()> {
    let named = object
        .properties()
        .into_iter()
        .filter(|property| property.decoded_name().as_deref() == Some(key));
    if named.count() > 1 { Err(format!("it has the key `{key}` twice")) } else { Ok(()) }
}
