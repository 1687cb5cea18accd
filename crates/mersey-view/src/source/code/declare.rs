//! Declares each variable just before its first use, in the innermost block that holds all its uses.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Line, reads};
use crate::source::tree::{Graph, Var};

/// A scope, by the order in which they open, and a line of it.
type Place = (usize, usize);

struct Scope {
    parent: Place,
    is_open: bool,
    /// It is the head of a loop, in which only the variable of its start can be declared.
    head_of: Option<Option<Var>>,
}

struct Survey<'a> {
    graph: &'a Graph,
    scopes: Vec<Scope>,
    homes: SecondaryMap<Var, Option<Place>>,
}

impl Survey<'_> {
    fn note_uses(&mut self, line: &Line, here: Place) {
        for (assigned, value) in line.values() {
            for var in reads(self.graph, value).into_iter().chain(assigned) {
                let home = self.homes[var].get_or_insert(here);
                while !self.scopes[home.0].is_open
                    || self.scopes[home.0]
                        .head_of
                        .is_some_and(|it| it != Some(var))
                {
                    *home = self.scopes[home.0].parent;
                }
            }
        }
    }

    fn within(
        &mut self,
        parent: Place,
        head_of: Option<Option<Var>>,
        visit: impl FnOnce(&mut Self, usize),
    ) {
        let scope = self.scopes.len();
        self.scopes.push(Scope {
            parent,
            is_open: true,
            head_of,
        });
        visit(self, scope);
        self.scopes[scope].is_open = false;
    }

    fn visit(&mut self, lines: &[Line], parent: Place) {
        self.within(parent, None, |survey, scope| {
            for (at, line) in lines.iter().enumerate() {
                let visit = |survey: &mut Self, here| {
                    survey.note_uses(line, here);
                    line.blocks().iter().for_each(|it| survey.visit(it, here));
                };
                match line {
                    Line::Loop(it) => survey.within(
                        (scope, at),
                        Some(it.start.map(|it| it.0)),
                        |survey, head| visit(survey, (head, 0)),
                    ),
                    _ => visit(survey, (scope, at)),
                }
            }
        });
    }
}

/// `scopes` counts those that have been passed.
fn insert(lines: &mut Vec<Line>, declared: &mut FxHashMap<Place, Vec<Var>>, scopes: &mut usize) {
    let scope = std::mem::replace(scopes, *scopes + 1);
    for (at, mut line) in std::mem::take(lines).into_iter().enumerate() {
        let mut vars = declared.remove(&(scope, at)).unwrap_or_default();
        vars.sort_by_key(|&var| matches!(line, Line::Assign(assigned, _) if assigned == var));
        lines.extend(vars.into_iter().map(Line::Declare));
        if let Line::Loop(it) = &mut line {
            it.declares = declared.contains_key(&(*scopes, 0));
            *scopes += 1;
        }
        line.blocks_mut()
            .iter_mut()
            .for_each(|it| insert(it, declared, scopes));
        lines.push(line);
    }
}

pub fn declare(graph: &Graph, lines: &mut Vec<Line>) {
    let mut survey = Survey {
        graph,
        scopes: Vec::new(),
        homes: SecondaryMap::new(),
    };
    survey.visit(lines, (0, 0));
    let mut declared = FxHashMap::<_, Vec<_>>::default();
    for (var, home) in survey.homes.iter() {
        home.iter()
            .for_each(|&it| declared.entry(it).or_default().push(var));
    }
    insert(lines, &mut declared, &mut 0);
}
