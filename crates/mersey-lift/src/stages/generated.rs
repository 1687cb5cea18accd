//! Decides which stages must be generated behind the guest's last before the rasteriser.

use mersey_interface::Content;
use mersey_ir::{GeneratedStages, List};
use mersey_resolve::{Assembly, Question, State};

use crate::cfg::{Program, Route};
use crate::rings::Links;

/// The stages behind a program. What they carry is added as it is lifted.
pub fn plan_generated_stages(
    program: &Program,
    state: &mut State<'_>,
    links: Links<'_>,
) -> GeneratedStages {
    let mut stages = GeneratedStages::default();
    if program.exports_vertices() {
        stages.list = match state.assembly(Question::DrawnAssembly) {
            Assembly::Rectangles => Some(List::Rectangles),
            // A group is given each quad as two triangles.
            Assembly::Quads if program.route == Route::Stage => Some(List::Quads),
            _ => None,
        };
        let mut inputs = links.next.into_iter().flatten();
        let needs_corners = inputs.any(|it| {
            matches!(
                it.content,
                Content::Corner(..) | Content::Corners(..) | Content::Weights
            )
        });
        stages.corners = needs_corners.then(|| state.primitive());
    }
    stages
}
