//! The expressions of both services: names, strings, `!`, `==`, `!=`, `&&` and `||`.

use regex::{Captures, Regex};
use serde_json::Value;

pub fn evaluate(expression: &str, context: &Value) -> Value {
    let expression = expression.trim();
    let value = |part| evaluate(part, context);
    if let Some((left, right)) = expression.split_once("||") {
        Some(value(left)).filter(is_true).unwrap_or_else(|| value(right))
    } else if let Some((left, right)) = expression.split_once("&&") {
        Some(value(left)).filter(|left| !is_true(left)).unwrap_or_else(|| value(right))
    } else if let Some((left, right)) = expression.split_once("==") {
        (value(left) == value(right)).into()
    } else if let Some((left, right)) = expression.split_once("!=") {
        (value(left) != value(right)).into()
    } else if let Some(negated) = expression.strip_prefix('!') {
        (!is_true(&value(negated))).into()
    } else if expression.starts_with(['\'', '"']) {
        expression[1..expression.len() - 1].into()
    } else if expression == "cancelled()" || expression == "always()" {
        (expression == "always()").into()
    } else {
        assert!(!expression.contains(['(', ' ']), "cannot evaluate {expression}");
        let pointer = format!("/{}", expression.trim_start_matches('$').replace('.', "/"));
        context.pointer(&pointer).cloned().unwrap_or_default()
    }
}

pub fn is_true(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "")
}

/// A value as text, with each `${{ }}` or `$[[ ]]` filled in.
pub fn expand(value: &Value, context: &Value) -> String {
    thread_local!(static HOLE: Regex = Regex::new(r"\$(?:\{\{|\[\[)(.*?)(?:\}\}|\]\])").unwrap());
    let fill = |found: &Captures<'_>| text(&evaluate(&found[1], context));
    HOLE.with(|hole| hole.replace_all(&text(value), fill).into_owned())
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Of a mapping that may be absent.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Of a list that may be absent.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
