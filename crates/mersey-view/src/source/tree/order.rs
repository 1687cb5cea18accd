//! Where statements stand in the text, and from where on a value can be had.

use cranelift_entity::SecondaryMap;

use super::{Block, Node, Point, Program, Statement, Uses};

#[derive(Clone, Copy, Default)]
struct Place {
    position: u32,
    depth: u32,
    /// The first statement of its block.
    first: Option<Point>,
    parent: Option<Point>,
    innermost_loop: Option<Point>,
}

pub struct Order {
    places: SecondaryMap<Point, Place>,
    count: u32,
    start: Point,
    ready: SecondaryMap<Node, Option<Point>>,
}

impl Order {
    pub fn of(program: &Program, uses: &Uses) -> Self {
        let (places, ready) = Default::default();
        let mut order = Self {
            places,
            count: 0,
            start: program.body[0],
            ready,
        };
        order.number(program, &program.body, Place::default());
        for node in uses.live() {
            let data = &program.graph[node];
            let needed = data.args.iter().map(|&it| order.ready(it)).chain(data.at);
            order.ready[node] = needed.max_by_key(|&it| order.position(it));
        }
        order
    }

    fn number(&mut self, program: &Program, block: &Block, mut place: Place) {
        place.first = block.first().copied();
        for &point in block {
            self.count += 1;
            self.places[point] = Place {
                position: self.count,
                ..place
            };
            let statement = &program.statements[point];
            let mut inner = Place {
                depth: place.depth + 1,
                parent: Some(point),
                ..place
            };
            if let Statement::Loop(..) = statement {
                inner.innermost_loop = Some(point);
            }
            statement
                .blocks()
                .iter()
                .for_each(|it| self.number(program, it, inner));
        }
    }

    pub fn position(&self, point: Point) -> u32 {
        self.places[point].position
    }

    /// The first point at which all that a value depends on is there.
    pub fn ready(&self, node: Node) -> Point {
        self.ready[node].unwrap_or(self.start)
    }

    pub fn innermost_loop(&self, point: Point) -> Option<Point> {
        self.places[point].innermost_loop
    }

    /// The last point that dominates both, in a block that holds both.
    pub fn before_both(&self, mut a: Point, mut b: Point) -> Point {
        while self.places[a].first != self.places[b].first {
            let deeper = if self.places[a].depth < self.places[b].depth {
                &mut b
            } else {
                &mut a
            };
            *deeper = self.places[*deeper].parent.expect("the body holds both");
        }
        std::cmp::min_by_key(a, b, |&it| self.position(it))
    }
}
