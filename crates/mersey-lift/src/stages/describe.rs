//! The state that a module describes itself with. It is asked for, so it is a part of the key.

use mersey_gcn::{PsInControl, Register, Role, Stage};
use mersey_interface::{Constant, Description, Reflection};
use mersey_resolve::State;

use crate::cfg::Program;

fn registers(role: Role) -> &'static [Register] {
    use Register as R;
    match role {
        Role::Compute => &[
            R::COMPUTE_NUM_THREAD_X,
            R::COMPUTE_NUM_THREAD_Y,
            R::COMPUTE_NUM_THREAD_Z,
        ],
        Role::Vertex => &[R::VGT_INSTANCE_STEP_RATE_0, R::VGT_INSTANCE_STEP_RATE_1],
        Role::Hull => &[R::VGT_LS_HS_CONFIG, R::VGT_TF_PARAM],
        Role::Domain => &[R::VGT_TF_PARAM],
        Role::Geometry | Role::Copy => &[
            R::VGT_GS_MAX_VERT_OUT,
            R::VGT_GS_OUT_PRIM_TYPE,
            R::VGT_GS_INSTANCE_CNT,
        ],
        Role::Pixel => &[
            R::DB_SHADER_CONTROL,
            R::SPI_PS_INPUT_ENA,
            R::SPI_PS_INPUT_ADDR,
            R::SPI_PS_IN_CONTROL,
            R::SPI_SHADER_COL_FORMAT,
            R::SPI_SHADER_Z_FORMAT,
            R::CB_SHADER_MASK,
        ],
    }
}

pub fn describe(program: &Program, state: &mut State<'_>) -> Description {
    // `RSRC1` holds `VGPR_COMP_CNT`.
    let mut all = vec![program.stage.rsrc1(), program.stage.rsrc2()];
    all.extend(registers(program.role));
    match program.stage {
        Stage::Vs | Stage::Gs => {
            all.extend([Register::PA_CL_VS_OUT_CNTL, Register::SPI_SHADER_POS_FORMAT])
        }
        Stage::Ps => {
            let inputs = PsInControl(state.bits(Register::SPI_PS_IN_CONTROL.whole())).attributes();
            all.extend((0..inputs.min(32) as u8).map(Register::ps_input_cntl));
        }
        _ => {}
    }
    let mut description = Description::default();
    description.first_user_sgpr = program.guest.first_user_sgpr(program.stage).0;
    description.registers = all
        .into_iter()
        .map(|it| (it.to_string(), state.bits(it.whole())))
        .collect();
    let programs = std::iter::successors(Some(program), |it| it.copy.as_deref());
    description.chains = programs.flat_map(|it| it.plan.chains()).collect();
    description
}

/// Adds the chain of each word that the CPU supplies, once those are known.
pub fn describe_words(program: &Program, reflection: &mut Reflection) {
    let Some(description) = &mut reflection.state else {
        return;
    };
    for constant in &reflection.constants.words {
        if let Constant::Word(slot) = *constant
            && description.chains.iter().all(|it| it.descriptor != slot)
        {
            let mut programs = std::iter::successors(Some(program), |it| it.copy.as_deref());
            description
                .chains
                .extend(programs.find_map(|it| it.plan.chain_of(slot)));
        }
    }
}
