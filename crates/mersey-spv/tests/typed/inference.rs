//! Capabilities, extensions and interfaces.

use mersey_spv::Version::*;
use mersey_spv::operands::ExecutionModel::{Fragment, GLCompute, Kernel, Vertex};
use mersey_spv::operands::*;
use mersey_spv::{Builder, Error, Id, Type, Version};
use rspirv::dr::{Module, Operand};

use crate::{end, procedure, shader, valid, valid_in, variable};

fn declared(module: &Module) -> String {
    let name = |operand: &Operand| match operand {
        Operand::Capability(capability) => format!("{capability:?}"),
        extension => extension.unwrap_literal_string().into(),
    };
    Vec::from_iter(
        module
            .capabilities
            .iter()
            .chain(&module.extensions)
            .map(|it| name(&it.operands[0])),
    )
    .join(" ")
}

fn resource(b: &mut Builder, class: StorageClass, ty: Type) -> Id {
    let resource = variable(b, class, ty);
    b.decorate(resource, Decoration::DescriptorSet(0));
    b.decorate(resource, Decoration::Binding(0));
    resource
}

/// A pointer to the only member of a storage buffer.
fn stored(b: &mut Builder, ty: Type) -> Id {
    let block = b.distinct().type_struct(&[ty]);
    b.decorate(block, Decoration::Block);
    b.member_decorate(block, 0, Decoration::Offset(0));
    let (buffer, zero) = (
        resource(b, StorageClass::StorageBuffer, block),
        b.constant_of(0),
    );
    let pointer = b.type_pointer(StorageClass::StorageBuffer, ty);
    b.access_chain(pointer, buffer, &[zero])
}

fn halves(b: &mut Builder) {
    let half = b.type_float(16, None);
    let pair = b.type_vector(half, 2);
    let pointer = stored(b, pair);
    b.load(pair, pointer, None);
}

fn atomic<T: mersey_spv::Scalar>(
    b: &mut Builder,
    value: T,
    op: fn(&mut Builder, Type, Id, mersey_spv::ScopeId, mersey_spv::SemanticsId, Id) -> Id,
) {
    let (ty, value) = (b.type_of::<T>(), b.constant_of(value));
    let (pointer, scope, semantics) = (
        stored(b, ty),
        b.scope(Scope::Device),
        b.semantics(MemorySemantics::RELAXED),
    );
    op(b, ty, pointer, scope, semantics, value);
}

fn reduce(b: &mut Builder, how: GroupOperation) {
    let (uint, four, scope) = (
        b.type_of::<u32>(),
        b.constant_of(4u32),
        b.scope(Scope::Subgroup),
    );
    b.group_non_uniform_i_add(
        uint,
        scope,
        how,
        four,
        (how == GroupOperation::ClusteredReduce).then_some(four),
    );
}

fn layer(b: &mut Builder) {
    let (int, one) = (b.type_of::<i32>(), b.constant_of(1));
    let output = variable(b, StorageClass::Output, int);
    b.decorate(output, Decoration::BuiltIn(BuiltIn::Layer));
    b.store(output, one, None);
}

fn image(
    b: &mut Builder,
    dim: Dim,
    [arrayed, multisampled, sampled]: [u32; 3],
    format: ImageFormat,
) -> Id {
    let float = b.type_of::<f32>();
    let ty = b.type_image(float, dim, 0, arrayed, multisampled, sampled, format, None);
    let variable = resource(b, StorageClass::UniformConstant, ty);
    b.load(ty, variable, None)
}

fn print(b: &mut Builder) {
    let (void, format) = (b.type_void(), b.string("hello"));
    b.debug_printf(void, format, &[]);
}

type Case = (Version, ExecutionModel, fn(&mut Builder), &'static str);

#[rustfmt::skip]
const CASES: &[Case] = &[
    (V1_0, GLCompute, |_| {}, "Shader"),
    (V1_0, GLCompute, |b| _ = (b.type_of::<f64>(), b.type_of::<i64>(), b.type_of::<u16>()), "Shader Float64 Int64 Int16"),
    (V1_0, GLCompute, halves, "Shader Float16 StorageBuffer16BitAccess SPV_KHR_16bit_storage \
        SPV_KHR_storage_buffer_storage_class"),
    (V1_3, GLCompute, halves, "Shader Float16 StorageBuffer16BitAccess"),
    (V1_3, GLCompute, |b| { halves(b); b.forgo(Capability::Float16) }, "Shader StorageBuffer16BitAccess"),
    (V1_3, GLCompute, |b| atomic(b, 1u32, Builder::atomic_i_add), "Shader"),
    (V1_3, GLCompute, |b| atomic(b, 1u64, Builder::atomic_i_add), "Shader Int64Atomics"),
    (V1_3, GLCompute, |b| atomic(b, 1f32, Builder::atomic_f_add_ext), "Shader AtomicFloat32AddEXT SPV_EXT_shader_atomic_float_add"),
    (V1_5, GLCompute, |b| { atomic(b, 1u32, Builder::atomic_or); b.scope(Scope::QueueFamily); }, "Shader VulkanMemoryModel VulkanMemoryModelDeviceScope"),
    (V1_3, GLCompute, |b| _ = b.scope(Scope::QueueFamily), "Shader VulkanMemoryModel SPV_KHR_vulkan_memory_model"),
    (V1_3, GLCompute, |b| reduce(b, GroupOperation::Reduce), "Shader GroupNonUniformArithmetic"),
    (V1_3, GLCompute, |b| reduce(b, GroupOperation::ClusteredReduce), "Shader GroupNonUniformClustered"),
    (V1_3, GLCompute, |b| { let uint = b.type_of::<u32>(); b.type_pointer(StorageClass::PhysicalStorageBuffer, uint); }, "PhysicalStorageBufferAddresses SPV_KHR_physical_storage_buffer"),
    (V1_5, GLCompute, print, "Shader SPV_KHR_non_semantic_info"),
    (V1_6, GLCompute, print, "Shader"),
    (V1_3, Fragment, Builder::demote_to_helper_invocation, "DemoteToHelperInvocation \
        SPV_EXT_demote_to_helper_invocation"),
    (V1_6, Fragment, Builder::demote_to_helper_invocation, "DemoteToHelperInvocation"),
    (V1_0, Vertex, layer, "ShaderViewportIndexLayerEXT SPV_EXT_shader_viewport_index_layer"),
    (V1_5, Vertex, layer, "Shader ShaderLayer"),
    (V1_0, GLCompute, |b| _ = image(b, Dim::Cube, [1, 0, 1], ImageFormat::Unknown), "SampledCubeArray"),
    (V1_0, GLCompute, |b| _ = image(b, Dim::Dim2D, [1, 1, 2], ImageFormat::Rg16f), "StorageImageMultisample ImageMSArray StorageImageExtendedFormats"),
    (V1_0, GLCompute, |b| {
        let (image, int, float) = (image(b, Dim::Dim1D, [0, 0, 2], ImageFormat::Unknown), b.type_of::<i32>(), b.type_of::<f32>());
        let (size, texel) = (b.image_query_size(int, image), b.type_vector(float, 4));
        b.image_read(texel, image, size, None);
    }, "Image1D ImageQuery StorageImageReadWithoutFormat"),
    (V1_0, GLCompute, |b| {
        let sampler = b.type_sampler();
        let array = b.type_runtime_array(sampler);
        resource(b, StorageClass::UniformConstant, array);
    }, "RuntimeDescriptorArray SPV_EXT_descriptor_indexing"),
    (V1_0, GLCompute, |b| for _ in 0..2 { b.capability(Capability::Matrix); b.capability(Capability::MultiView); b.extension("SPV_KHR_multiview") }, "Matrix MultiView SPV_KHR_multiview"),
];

#[test]
fn capabilities_and_extensions_follow_from_what_is_used() {
    for &(version, model, body, expected) in CASES {
        assert_eq!(
            declared(&valid(&mut shader(version, model, body))),
            expected
        );
    }
}

#[test]
fn a_kernel_gets_the_capabilities_of_kernels() {
    let wide = |b: &mut Builder| {
        let half = b.type_float(16, None);
        b.type_vector(half, 8);
    };
    let module = valid_in("spv1.0", &shader(V1_0, Kernel, wide).finish().unwrap());
    assert_eq!(declared(&module), "Addresses Vector16 Float16");
}

#[test]
fn what_a_version_lacks_is_named() {
    let error = shader(V1_0, GLCompute, |b| reduce(b, GroupOperation::Reduce))
        .finish()
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "Capability::GroupNonUniformArithmetic is not in SPIR-V 1.0"
    );
    let old_block = |b: &mut Builder| {
        let block = b.type_struct(&[]);
        b.decorate(block, Decoration::BufferBlock);
    };
    assert!(matches!(
        shader(V1_4, GLCompute, old_block).finish(),
        Err(Error::NotInVersion {
            what: "Decoration::BufferBlock",
            ..
        })
    ));
}

#[test]
fn an_interface_is_what_the_call_tree_uses_by_the_rule_of_the_version() {
    for version in [V1_3, V1_4] {
        let b = &mut Builder::new(version);
        let (void, float) = (b.type_void(), b.type_of::<f32>());
        let [deep, own, listed, _unused] = [0, 1, 2, 3].map(|location| {
            let input = variable(b, StorageClass::Input, float);
            b.decorate(input, Decoration::Location(location));
            input
        });
        let (private, later) = (variable(b, StorageClass::Private, float), b.reserve());
        let first = procedure(b);
        b.entry_point(Vertex, first, "first", &[]);
        b.function_call(void, later, &[]);
        let second = procedure(b);
        b.entry_point(Vertex, second, "second", &[listed, own]);
        b.load(float, own, None);
        end(b);
        end(b);

        let signature = b.type_function(void, &[]);
        b.define(later)
            .function(void, FunctionControl::NONE, signature);
        b.block();
        for _ in 0..2 {
            let value = b.load(float, deep, None);
            b.store(private, value, None);
        }
        end(b);

        let module = valid(b);
        let interface = |at: usize| {
            Vec::from_iter(
                module.entry_points[at].operands[3..]
                    .iter()
                    .map(Operand::unwrap_id_ref),
            )
        };
        assert_eq!(
            interface(0),
            [deep, private].map(u32::from)[..if version == V1_4 { 2 } else { 1 }]
        );
        assert_eq!(interface(1), [own, listed].map(u32::from));
    }
}
