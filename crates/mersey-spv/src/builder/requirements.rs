//! From the needs of all that a module uses to its capabilities, extensions and memory model.
//!
//! A need is often for any one of several, so nothing is chosen until the end, when all that is
//! certain is known. So the choices do not depend on the order of the calls.

use crate::spirv::need::{Core, Need, need};
use crate::spirv::{AddressingModel, BuiltIn, Capability, ExecutionModel, MemoryModel};
use crate::{Error, Version};

type Models = (AddressingModel, MemoryModel);

/// The grammar lets `Geometry` enable these built-ins, but that is not enough before the geometry
/// stage.
const EARLY_OUTPUTS: [(BuiltIn, Option<&Need>); 2] = [
    (
        BuiltIn::Layer,
        need!(
            "BuiltIn::Layer",
            Always,
            [ShaderLayer, ShaderViewportIndexLayerEXT],
            []
        ),
    ),
    (
        BuiltIn::ViewportIndex,
        need!(
            "BuiltIn::ViewportIndex",
            Always,
            [ShaderViewportIndex, ShaderViewportIndexLayerEXT],
            []
        ),
    ),
];

/// Names, each followed by a NUL.
#[derive(Debug, Default)]
struct Names(String);

impl Names {
    fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\0')
    }

    fn contains(&self, name: &str) -> bool {
        self.iter().any(|known| known == name)
    }

    fn insert(&mut self, name: &str) {
        if !self.contains(name) {
            self.0.extend([name, "\0"]);
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Requirements {
    needs: Vec<&'static Need>,
    pub has_device_scope: bool,
    given_capabilities: Vec<Capability>,
    given_extensions: Names,
    forgone: Vec<Capability>,

    /// What was last resolved. `all_needs` has those that came from resolving too.
    all_needs: Vec<&'static Need>,
    declared: Vec<Capability>,
    implied: Vec<Capability>,
    extensions: Names,
}

fn insert(set: &mut Vec<Capability>, capability: Capability) -> bool {
    let is_new = !set.contains(&capability);
    set.extend(is_new.then_some(capability));
    is_new
}

fn implied_by(capability: Capability) -> &'static [Capability] {
    capability.need().map_or(&[], |need| need.capabilities)
}

fn implies(capability: Capability, other: Capability) -> bool {
    capability == other
        || implied_by(capability)
            .iter()
            .any(|&next| implies(next, other))
}

/// 0 for an extension of Khronos, 1 for one of several vendors, 2 for that of one.
fn narrowness(extension: &str) -> usize {
    ["SPV_KHR_", "SPV_EXT_"]
        .iter()
        .position(|prefix| extension.starts_with(prefix))
        .unwrap_or(2)
}

impl Requirements {
    pub fn clear(&mut self) {
        self.needs.clear();
        self.has_device_scope = false;
        self.given_capabilities.clear();
        self.given_extensions.0.clear();
        self.forgone.clear();
    }

    /// A module has a few dozen needs, and the program a fixed number.
    pub fn note(&mut self, need: &'static Need) {
        if !self.needs.iter().any(|&known| std::ptr::eq(known, need)) {
            self.needs.push(need);
        }
    }

    pub fn add_capability(&mut self, capability: Capability) {
        insert(&mut self.given_capabilities, capability);
    }

    pub fn add_extension(&mut self, name: &str) {
        self.given_extensions.insert(name);
    }

    pub fn forgo(&mut self, capability: Capability) {
        insert(&mut self.forgone, capability);
    }

    /// Those that were given, and those that were inferred and that no other implies.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        let is_listed =
            |it: &Capability| !self.implied.contains(it) || self.given_capabilities.contains(it);
        self.declared.iter().copied().filter(is_listed)
    }

    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        self.extensions.iter()
    }

    /// Works out the capabilities and extensions, and gives the models.
    pub fn resolve(
        &mut self,
        version: Version,
        models: Option<Models>,
        is_library: bool,
    ) -> Result<Models, Error> {
        self.declared.clear();
        self.implied.clear();
        self.all_needs.clone_from(&self.needs);
        for at in 0..self.given_capabilities.len() {
            self.declare(self.given_capabilities[at]);
        }
        if is_library {
            self.infer(Capability::Linkage);
        }
        if self.uses(ExecutionModel::Vertex.need())
            || self.uses(ExecutionModel::TessellationEvaluation.need())
        {
            for (built_in, instead) in EARLY_OUTPUTS {
                if self.uses(built_in.need()) {
                    self.all_needs.extend(instead);
                }
            }
        }
        self.infer_certain();

        let (addressing, memory) = models.unwrap_or_else(|| self.default_models());
        self.all_needs
            .extend([addressing.need(), memory.need()].into_iter().flatten());
        if memory == MemoryModel::Vulkan && self.has_device_scope {
            self.infer(Capability::VulkanMemoryModelDeviceScope);
        }
        self.infer_certain();

        // The narrowest choices go first, since they may settle wider ones.
        self.all_needs
            .sort_unstable_by_key(|need| (need.capabilities.len(), need.what));
        for at in 0..self.all_needs.len() {
            let options = self.all_needs[at].capabilities;
            if !options.iter().any(|&option| self.has(option)) {
                // What was forgone is not made up for with a capability of the other API.
                let is_narrowed = options.iter().any(|it| self.forgone.contains(it));
                let is_barred =
                    |it| self.forgone.contains(it) || is_narrowed && self.is_foreign(*it);
                let allowed = options.iter().filter(|it| !is_barred(it));
                if let Some(&best) = allowed.min_by_key(|&&option| self.cost(option, version)) {
                    self.declare(best);
                }
            }
        }
        self.declared.sort_unstable();
        self.resolve_extensions(version)?;
        Ok((addressing, memory))
    }

    fn uses(&self, need: Option<&Need>) -> bool {
        need.is_some_and(|need| self.needs.iter().any(|known| known.what == need.what))
    }

    fn has(&self, capability: Capability) -> bool {
        self.declared.contains(&capability) || self.implied.contains(&capability)
    }

    fn declare(&mut self, capability: Capability) {
        fn imply(implied: &mut Vec<Capability>, capability: Capability) {
            for &next in implied_by(capability) {
                if insert(implied, next) {
                    imply(implied, next);
                }
            }
        }
        if insert(&mut self.declared, capability) {
            imply(&mut self.implied, capability);
        }
    }

    fn infer(&mut self, capability: Capability) {
        if !self.forgone.contains(&capability) {
            self.declare(capability);
        }
    }

    fn infer_certain(&mut self) {
        for at in 0..self.all_needs.len() {
            if let &[only] = self.all_needs[at].capabilities {
                self.infer(only);
            }
        }
    }

    fn default_models(&self) -> Models {
        if self.has(Capability::Kernel) {
            return (AddressingModel::Physical64, MemoryModel::OpenCL);
        }
        let addressing = match self.has(Capability::PhysicalStorageBufferAddresses) {
            true => AddressingModel::PhysicalStorageBuffer64,
            false => AddressingModel::Logical,
        };
        let memory = match self.has(Capability::VulkanMemoryModel) {
            true => MemoryModel::Vulkan,
            false => MemoryModel::GLSL450,
        };
        (addressing, memory)
    }

    /// Whether a capability is one of shaders in a kernel, or of kernels in a shader.
    fn is_foreign(&self, capability: Capability) -> bool {
        match self.has(Capability::Kernel) {
            true => implies(capability, Capability::Shader),
            false => {
                implies(capability, Capability::Kernel)
                    || implies(capability, Capability::Addresses)
            }
        }
    }

    /// The best capability is one that the version can have, then one for the module's kind of API,
    /// then one that is core, then one that most vendors have.
    fn cost(&self, capability: Capability, version: Version) -> (bool, bool, Option<usize>) {
        let is_foreign = self.is_foreign(capability);
        let Some(need) = capability
            .need()
            .filter(|need| !need.core.includes(version))
        else {
            return (false, is_foreign, None);
        };
        let narrowness = need.extensions.iter().map(|it| narrowness(it)).min();
        (narrowness.is_none(), is_foreign, narrowness)
    }

    fn resolve_extensions(&mut self, version: Version) -> Result<(), Error> {
        self.extensions.0.clone_from(&self.given_extensions.0);
        // Those of the capabilities come first, and serve most of the other needs.
        let of_capabilities = self
            .declared
            .iter()
            .filter_map(|it| it.need())
            .map(|need| (need, &[][..]));
        let of_others = self.all_needs.iter().map(|&need| (need, need.capabilities));
        for (need, enablers) in of_capabilities.chain(of_others) {
            if need.core.includes(version)
                || need
                    .extensions
                    .iter()
                    .any(|it| self.extensions.contains(it))
            {
                continue;
            }
            // What names no extension may come with that of its capability.
            let is_extension =
                |it: &Capability| it.need().is_some_and(|it| !it.extensions.is_empty());
            match (
                need.extensions.iter().min_by_key(|it| narrowness(it)),
                need.core,
            ) {
                (Some(extension), _) => self.extensions.insert(extension),
                (None, Core::Never) => {}
                (None, Core::Since(_)) if enablers.iter().any(is_extension) => {}
                (None, _) => {
                    return Err(Error::NotInVersion {
                        what: need.what,
                        version,
                    });
                }
            }
        }
        Ok(())
    }
}
