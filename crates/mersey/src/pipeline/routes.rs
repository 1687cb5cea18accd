//! The stages that no stage of the host may fit, and the shaders that carry each instead.

use std::borrow::Cow;

use mersey_gcn::Role;
use mersey_interface::{Cause, Diagnostic, HostStage, SpirvVersion};
use mersey_lift::{
    Links, MESH_THREADS, Program, Route, fits_mesh, in_copy_shader, plan_generated_stages,
};
use mersey_resolve::State;

use super::{Part, Pipeline, Request, Result};
use crate::shader::Shader;
use crate::stage::Stage;

fn missing(message: &str) -> Result<()> {
    Err(vec![Diagnostic::new(Cause::MissingFeature, message)])
}

impl Pipeline {
    /// A merged stage of the PS5. It takes the first of these that can carry it: the stage of its role, a
    /// geometry shader behind the tessellator, a mesh shader, a compute pass.
    #[inline(never)]
    pub(super) fn compile_merged(
        &mut self,
        request: Request<'_>,
        state: &mut State<'_>,
        shaders: &mut Vec<Shader>,
    ) -> Result<()> {
        let Request {
            part, host, links, ..
        } = request;
        let program = part.program;
        if program.may_pass_vertices() {
            match self.compile(program, request, state, None, shaders) {
                Err(causes) if causes.is_empty() => {}
                result => return result,
            }
        }
        if host.adreno.is_some() {
            return missing(
                "this stage must run in workgroups before its draw, which an Adreno is not compiled for",
            );
        }
        let mesh = program.by_route(Route::Mesh);
        let behind = plan_generated_stages(&mesh, state, links);
        if program.is_tessellated {
            if behind.exist() {
                return missing(
                    "this domain shader takes the geometry stage, so its pixel shader needs barycentrics",
                );
            }
            self.compile(
                &program.by_route(Route::Serial),
                request,
                state,
                None,
                shaders,
            )?;
            return self.compile(&program.replay(Role::Domain), request, state, None, shaders);
        }
        if program.is_primitive_shader() && fits_mesh(&mesh, state, host, &behind) {
            let (mut host, mut options) = (host.clone(), part.options.clone().into_owned());
            host.max_group_invocations = host.max_group_invocations.min(MESH_THREADS);
            options.spirv_version = options.spirv_version.max(SpirvVersion::V1_4);
            options.layout[HostStage::Compute] = options.layout[HostStage::Mesh];
            let (host, part) = (
                &host,
                &Part {
                    options: Cow::Owned(options),
                    ..*part
                },
            );
            return self.compile(
                &mesh,
                Request {
                    part,
                    host,
                    ..request
                },
                state,
                None,
                shaders,
            );
        }
        let roles: &[Role] = if program.is_primitive_shader() {
            &[Role::Vertex]
        } else {
            &[Role::Hull, Role::Vertex]
        };
        self.compile_pass(
            roles.iter().map(|&it| program.replay(it)),
            request,
            state,
            shaders,
        )
    }

    /// The PS4's ES or GS, on a host without geometry shaders.
    #[inline(never)]
    pub(super) fn compile_geometry_pass(
        &mut self,
        request: Request<'_>,
        state: &mut State<'_>,
        shaders: &mut Vec<Shader>,
    ) -> Result<()> {
        let copy = request
            .part
            .program
            .copy
            .iter()
            .map(|it| it.by_route(Route::Replay));
        self.compile_pass(copy, request, state, shaders)
    }

    /// A compute pass, and the `replays` that stand for it in the draw, last first.
    fn compile_pass(
        &mut self,
        replays: impl Iterator<Item = Program>,
        request: Request<'_>,
        state: &mut State<'_>,
        shaders: &mut Vec<Shader>,
    ) -> Result<()> {
        let pass = request.part.program.by_route(Route::Compute);
        let links = Links {
            replayed: Some(&pass),
            ..request.links
        };
        for replay in replays {
            let compiled =
                self.compile(&replay, Request { links, ..request }, state, None, shaders);
            compiled.map_err(|it| {
                if replay.role == Role::Copy {
                    in_copy_shader(it)
                } else {
                    it
                }
            })?;
        }
        // A copy shader's words are resolved with those of its geometry shader.
        shaders
            .iter_mut()
            .for_each(|it| it.stage = Stage::of(pass.stage));
        self.compile(&pass, request, state, None, shaders)
    }
}
