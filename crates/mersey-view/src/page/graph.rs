//! The graph of control flow, as SVG. Blocks stand in their order; an edge that skips some bends
//! out to the right, and one that goes back bends out to the left.

use std::collections::HashMap;

use super::listing::Line;
use super::{attribute, text};

const WIDTH: usize = 120;
const HEIGHT: usize = 26;
const PITCH: usize = 46;
/// The room for edges on each side.
const MARGIN: usize = 56;

struct Block<'a> {
    name: &'a str,
    places: Vec<&'a str>,
    successors: Vec<&'a str>,
}

fn blocks(ir: &[Line]) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block<'_>> = Vec::new();
    for (line, place) in ir {
        match (
            line.split_once(':').filter(|_| line.starts_with("block")),
            blocks.last_mut(),
        ) {
            (Some((name, _)), _) => blocks.push(Block {
                name,
                places: Vec::new(),
                successors: Vec::new(),
            }),
            (_, Some(block)) if place.is_some() => block.places.extend(place.as_deref()),
            (_, Some(block)) if !line.contains('=') => block
                .successors
                .extend(line.split([' ', ',']).filter(|it| it.starts_with("block"))),
            _ => {}
        }
    }
    blocks
}

fn edge(from: usize, to: usize) -> String {
    let (start, end, bend) = (
        from * PITCH + HEIGHT / 2,
        to * PITCH + HEIGHT / 2,
        (12 + 8 * from.abs_diff(to)).min(MARGIN + 12) as isize,
    );
    let curve = |x: usize, bend: isize, [start, end]: [usize; 2]| {
        format!(
            "M{x} {start}C{0} {start} {0} {end} {x} {end}",
            x as isize + bend
        )
    };
    let (class, path) = match to.checked_sub(from) {
        Some(1) => (
            "",
            format!(
                "M{} {}v{}",
                MARGIN + WIDTH / 2,
                from * PITCH + HEIGHT,
                PITCH - HEIGHT
            ),
        ),
        Some(2..) => ("", curve(MARGIN + WIDTH, bend, [start + 6, end - 6])),
        _ => ("back", curve(MARGIN, -bend, [start + 6, end - 6])),
    };
    format!("<path class=\"edge {class}\" d=\"{path}\"/>\n")
}

/// The graph of the IR after lifting, whose blocks are the guest's.
pub(super) fn graph(ir: &[Line]) -> String {
    let blocks = blocks(ir);
    let numbers: HashMap<_, _> = blocks
        .iter()
        .zip(0..)
        .map(|(block, at)| (block.name, at))
        .collect();
    let mut svg = format!(
        "<svg role=\"img\" aria-label=\"Control flow\" width=\"{}\" height=\"{}\">\n",
        WIDTH + 2 * MARGIN,
        blocks.len() * PITCH
    );
    for (at, block) in blocks.iter().enumerate() {
        svg.extend(
            block
                .successors
                .iter()
                .filter_map(|name| Some(edge(at, *numbers.get(name)?))),
        );
        svg += &format!(
            "<g data-at=\"{}\"><rect x=\"{MARGIN}\" y=\"{}\" width=\"{WIDTH}\" height=\"{HEIGHT}\" \
             rx=\"4\"/><text x=\"{}\" y=\"{}\">{}</text></g>\n",
            attribute(&block.places.join(",")),
            at * PITCH + 1,
            MARGIN + WIDTH / 2,
            at * PITCH + 18,
            text(block.name)
        );
    }
    svg + "</svg>\n"
}
