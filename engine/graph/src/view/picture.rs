//! Draws a graph from the bottom up: each operation is a circle, under the box of its result.

use std::any::Any;
use std::collections::BTreeSet;

use indexmap::IndexSet;
use svg::Document;
use svg::node::element::{Circle, Marker, Path, Rectangle, Text};

use super::layout::{Layout, lay_out};
use crate::operation::Values;
use crate::run::{Culled, cull};
use crate::{Graph, Result};

/// A picture of more than this cannot be read.
const MAX_NODES: usize = 60;
const MAX_LABEL_CHARACTERS: usize = 28;
const MAX_LINE_CHARACTERS: usize = 11;
const MAX_LINES: usize = 3;

/// Of the monospaced font, at its size of 12.
const CHARACTER_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 13.0;
const RADIUS: f64 = 44.0;
const BOX_HEIGHT: f64 = 26.0;
const STEM: f64 = 18.0;
const NODE_HEIGHT: f64 = BOX_HEIGHT + STEM + 2.0 * RADIUS;
const ROW_HEIGHT: f64 = NODE_HEIGHT + 44.0;
const MARGIN: f64 = 16.0;
const INK: &str = "#334155";

/// A task, or several that are drawn as one.
struct Node {
    /// A value has none.
    operation: Option<String>,
    result: String,
}

impl Graph {
    /// A picture of the tasks that would run, as SVG. Operations are circles and data is boxes.
    ///
    /// With more than 60 tasks, each layer is drawn once. With more than 60 layers, each
    /// operation is, without the edges that lead back to an earlier one.
    pub fn visualize(&self) -> Result<String> {
        let tasks = cull(self)?;
        let (node_of, nodes) = self.nodes_of(&tasks);
        let mut edges = BTreeSet::new();
        for task in tasks.nodes() {
            let reader = node_of[task as usize];
            let inputs = tasks.inputs.of(task).iter().map(|&input| node_of[input as usize]);
            edges.extend(inputs.filter(|&input| input < reader).map(|input| (reader, input)));
        }
        let edges: Vec<_> = edges.into_iter().map(|(reader, input)| (input, reader)).collect();
        let widths = nodes.iter().map(|node| box_width(&node.result).max(2.0 * RADIUS));
        Ok(draw(&nodes, &lay_out(&widths.collect::<Vec<_>>(), &edges)).to_string())
    }

    /// The node that stands for each task, and the nodes.
    fn nodes_of(&self, tasks: &Culled) -> (Vec<usize>, Vec<Node>) {
        let layers = || tasks.places.chunk_by(|a, b| a.layer == b.layer);
        let is_by_task = tasks.places.len() <= MAX_NODES;
        let is_by_layer = layers().count() <= MAX_NODES;
        let (mut node_of, mut names) = (Vec::new(), IndexSet::new());
        for (at, places) in layers().enumerate() {
            let name = self.operation(places[0].layer).name();
            let node = if is_by_layer { at } else { names.insert_full(name).0.min(MAX_NODES) };
            let all = node_of.len()..node_of.len() + places.len();
            node_of.extend(all.map(|task| if is_by_task { task } else { node }));
        }

        // The first task of each node, and how many it has.
        let mut members = Vec::new();
        for (&node, place) in node_of.iter().zip(&tasks.places) {
            members.extend((node == members.len()).then_some((place, 0)));
            members[node].1 += 1;
        }
        let nodes = members.into_iter().enumerate().map(|(node, (first, count))| {
            let operation = self.operation(first.layer).as_ref();
            let name = if node == MAX_NODES { "others" } else { operation.name() };
            let result = match count {
                1 => label(&operation.key(first.index as usize)),
                _ => format!("{} × {count}", label(name)),
            };
            let is_value = (operation as &dyn Any).is::<Values>() && node < MAX_NODES;
            Node { operation: (!is_value).then(|| label(name)), result }
        });
        (node_of, nodes.collect())
    }
}

/// Short, and without the characters that XML forbids.
fn label(name: &str) -> String {
    let is_forbidden = |next: char| next.is_control() || matches!(next, '\u{fffe}' | '\u{ffff}');
    let mut characters = name.chars().map(|next| if is_forbidden(next) { ' ' } else { next });
    let start: String = characters.by_ref().take(MAX_LABEL_CHARACTERS).collect();
    start + if characters.next().is_some() { "…" } else { "" }
}

fn box_width(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH + 16.0
}

/// Breaks a name to fit a circle, after an underscore or a space where it can.
fn lines(name: &str) -> Vec<String> {
    let mut lines: Vec<Vec<char>> = Vec::new();
    for word in name.split_inclusive(['_', ' ']).map(|word| Vec::from_iter(word.chars())) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() <= MAX_LINE_CHARACTERS => line.extend(word),
            _ => lines.extend(word.chunks(MAX_LINE_CHARACTERS).map(<[char]>::to_vec)),
        }
    }
    lines.into_iter().take(MAX_LINES).map(String::from_iter).collect()
}

fn text(content: &str, x: f64, middle: f64) -> Text {
    Text::new(content).set("x", x).set("y", middle + 4.0).set("fill", INK)
}

fn arrow(path: String) -> Path {
    let line = Path::new().set("d", path).set("fill", "none").set("stroke", INK);
    line.set("marker-end", "url(#head)")
}

fn draw(nodes: &[Node], layout: &Layout) -> Document {
    let top_of = |row: usize| MARGIN + (layout.rows - 1 - row) as f64 * ROW_HEIGHT;
    let spot = |at: usize| ((MARGIN + layout.spots[at].1).round(), top_of(layout.spots[at].0));
    let bottom_of = |at: usize| {
        let is_value = nodes.get(at).is_some_and(|node| node.operation.is_none());
        spot(at).1 + if is_value { BOX_HEIGHT } else { NODE_HEIGHT }
    };
    let width = (layout.width + 2.0 * MARGIN).ceil();
    let height = (0..nodes.len()).map(bottom_of).fold(0.0, f64::max) + MARGIN;
    let head = Marker::new().set("id", "head").set("orient", "auto").set("overflow", "visible");
    let mut picture = Document::new()
        .set("viewBox", (0, 0, width, height))
        .set("width", width)
        .set("height", height)
        .set("style", "background:#fff;font:12px monospace;text-anchor:middle")
        .add(head.add(Path::new().set("d", "M0 0L-8 -3.5V3.5z").set("fill", INK)));

    for route in &layout.routes {
        let mut path = format!("M{} {}", spot(route[0]).0, spot(route[0]).1);
        for step in route.windows(2) {
            let ((from_x, from_y), (x, top), y) =
                (spot(step[0]), spot(step[1]), bottom_of(step[1]));
            let middle = (from_y + y) / 2.0;
            path += &format!("C{from_x} {middle} {x} {} {x} {y}", y + 30.0);
            if step[1] >= nodes.len() {
                path += &format!("V{top}");
            }
        }
        picture = picture.add(arrow(path));
    }
    for (at, node) in nodes.iter().enumerate() {
        let ((x, top), width) = (spot(at), box_width(&node.result).round());
        let frame = Rectangle::new().set("x", x - width / 2.0).set("y", top).set("width", width);
        let frame = frame.set("height", BOX_HEIGHT).set("fill", "#e0f2fe").set("stroke", INK);
        picture = picture.add(frame).add(text(&node.result, x, top + BOX_HEIGHT / 2.0));
        let Some(name) = &node.operation else { continue };
        let (centre, lines) = (top + NODE_HEIGHT - RADIUS, lines(name));
        let circle = Circle::new().set("cx", x).set("cy", centre).set("r", RADIUS);
        picture = picture
            .add(circle.set("fill", "#fef3c7").set("stroke", INK))
            .add(arrow(format!("M{x} {}v-{STEM}", centre - RADIUS)));
        for (line, content) in lines.iter().enumerate() {
            let offset = (line as f64 - (lines.len() - 1) as f64 / 2.0) * LINE_HEIGHT;
            picture = picture.add(text(content, x, centre + offset));
        }
    }
    picture
}
