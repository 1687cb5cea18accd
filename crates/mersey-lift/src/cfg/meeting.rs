//! Rebuilds a program so that its waves all meet at one barrier.
//!
//! The hardware's barrier counts waves: any barrier instruction will do, and a wave that has ended
//! is not waited for. Vulkan wants every invocation at the same one. So the program is cut at its
//! barriers into stretches, and becomes one loop: each wave runs its next stretch, or nothing if it
//! has ended; all meet; and they go round again while any has more to run.

use mersey_gcn::Opcode;
use mersey_interface::Diagnostic;

use super::nest::Nester;
use super::program::{Chore, Node, Program, Test, search_tree};

/// The stretch of a wave that has ended. The first to run is number 1.
pub(crate) const ENDED: u32 = 0;

fn add(nodes: &mut Vec<Node>, node: Node) -> u32 {
    nodes.push(node);
    nodes.len() as u32 - 1
}

fn pause(next_stretch: u32, to: u32) -> Node {
    Node {
        chore: Some(Chore::Pause(next_stretch)),
        ..Node::jump(to)
    }
}

impl Program {
    /// The same program with one barrier, which every wave reaches equally often. What its loops
    /// write is yet to be found.
    pub(crate) fn with_one_barrier(&self) -> Result<Self, Diagnostic> {
        let mut nodes = self.plain_nodes.clone();
        let guest_nodes = nodes.len() as u32;
        let exit = add(&mut nodes, Node::default());
        let meeting = add(&mut nodes, Node::default());
        let end = add(&mut nodes, pause(ENDED, meeting));
        let first = std::mem::take(&mut nodes[0]);
        let first = add(&mut nodes, first);
        let mut stretches = vec![meeting, first];

        for mut at in (1..guest_nodes).chain([first]).map(|at| at as usize) {
            if nodes[at].successors.is_empty() {
                nodes[at].successors.push(end);
            }
            let is_barrier =
                |&site: &u32| self.sites[site as usize].instruction.opcode == Opcode::SBarrier;
            for barrier in nodes[at].sites.clone().filter(is_barrier) {
                let before = Node {
                    sites: nodes[at].sites.start..barrier,
                    ..pause(stretches.len() as u32, meeting)
                };
                let mut rest = std::mem::replace(&mut nodes[at], before);
                rest.sites.start = barrier + 1;
                stretches.push(add(&mut nodes, rest));
                at = nodes.len() - 1;
            }
        }

        let choice = search_tree(&stretches, 0, Test::StretchBelow, &mut |node| {
            add(&mut nodes, node)
        });
        nodes[0] = pause(1, choice);
        nodes[meeting as usize] = Node::branch(Test::Meeting, [choice, exit]);
        let mut program = Self {
            nodes: Vec::new(),
            ..self.clone()
        };
        Nester::default().order(&mut nodes, &mut program.nodes)?;
        Ok(program)
    }
}
