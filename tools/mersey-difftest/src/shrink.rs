//! Reduces a failing program until no single statement can go.

use crate::program::{Piece, Program, Statement};

/// A smaller program that still `fails`.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    let one_group = Program {
        groups: 1,
        ..program.clone()
    };
    if program.groups > 1 && fails(&one_group) {
        program = one_group;
    }
    // An edit that works leaves the later ones at about the same index, so the search goes on from
    // there, and ends after a whole round without success.
    let (mut next, mut misses) = (0, 0);
    let mut candidates = smaller(&program.body);
    while misses < candidates.len() {
        next %= candidates.len();
        let candidate = Program {
            body: candidates[next].clone(),
            ..program.clone()
        };
        if fails(&candidate) {
            program = candidate;
            (candidates, misses) = (smaller(&program.body), 0);
        } else {
            (next, misses) = (next + 1, misses + 1);
        }
    }
    program
}

/// Every way to drop one statement, or to put its bodies in its place.
fn smaller(body: &[Statement]) -> Vec<Vec<Statement>> {
    let mut candidates = Vec::new();
    for (index, statement) in body.iter().enumerate() {
        let replaced = |with: &[Statement]| [&body[..index], with, &body[index + 1..]].concat();
        let bodies = statement
            .0
            .iter()
            .enumerate()
            .filter_map(|(at, piece)| match piece {
                Piece::Body(inner) if !inner.is_empty() => Some((at, inner)),
                _ => None,
            });
        candidates.push(replaced(&[]));
        let contents: Vec<_> = bodies
            .clone()
            .flat_map(|(_, inner)| inner.clone())
            .collect();
        if !contents.is_empty() {
            candidates.push(replaced(&contents));
        }
        for (at, inner) in bodies {
            candidates.extend(smaller(inner).into_iter().map(|inner| {
                let mut statement = statement.clone();
                statement.0[at] = Piece::Body(inner);
                replaced(&[statement])
            }));
        }
    }
    candidates
}
