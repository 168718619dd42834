//! Unification-based points-to analysis (Steensgaard, "Points-to Analysis in Almost Linear Time",
//! 1996). It partitions memory into regions, and references to different regions never alias.
//!
//! Each reference starts in its own region. Two regions are unified when a reference may flow from
//! one to the other, and so are the regions that their elements point to. Memory is typed, so types
//! and side effects determine the possible flows, even through a call: a reference can flow only
//! into a result, an element or a global of its own type.

use cranelift_entity::{SecondaryMap, entity_impl};
use imp_ir::{Effects, Function, Inst, Op, Operand, Type, Var};
use smallvec::SmallVec;

use crate::effects::{CallEffects, compute_effects};
use crate::union_find::UnionFind;

/// An alias class: a set of objects of one type, or all the globals.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Region(u32);
entity_impl!(Region, "region");

/// A reference's region, then the region that its elements point to, and so on, each with its type.
type RegionChain = SmallVec<[(Type, Region); 4]>;

pub(super) struct Regions {
    /// The leader of each class is its oldest region.
    classes: UnionFind<Region>,
    /// For each leader, the region that its elements point to.
    pointees: SecondaryMap<Region, Option<Region>>,
    var_regions: SecondaryMap<Var, Option<Region>>,
    /// For each type, the region that the caller or a global may refer to.
    non_local: Vec<(Type, Region)>,
}

fn is_reference(ty: Type) -> bool {
    ty.element().is_some()
}

/// Whether `ty` is `any`, or a container of it at any depth.
pub fn contains_tagged_values(ty: Type) -> bool {
    std::iter::successors(Some(ty), |ty| ty.element()).any(|ty| ty == Type::Any)
}

/// Whether `inst` uses or defines a tagged value. Any array may be reachable from one, so all
/// the regions of such an instruction are treated as non-local.
pub(super) fn touches_tagged_values(func: &Function, inst: Inst) -> bool {
    func[inst].uses().chain(func[inst].dest).any(|var| contains_tagged_values(func[var].ty))
}

impl Regions {
    pub fn new(func: &Function, call_effects: &CallEffects) -> Regions {
        let mut regions = Regions {
            classes: UnionFind::new(0),
            pointees: SecondaryMap::new(),
            var_regions: SecondaryMap::new(),
            non_local: Vec::new(),
        };
        for &param in &func.params {
            regions.mark_non_local(func, param);
        }
        for inst in func.insts() {
            let data = &func[inst];
            if let Op::Jump(target) = data.op {
                for (&param, &arg) in func[target].params.iter().zip(&data.args) {
                    if is_reference(func[param].ty) {
                        let (a, b) = (regions.region_of(param.into()), regions.region_of(arg));
                        regions.unify(a, b);
                    }
                }
            } else if data.uses().chain(data.dest).any(|var| is_reference(func[var].ty)) {
                regions.add_flows(func, inst, compute_effects(func, inst, call_effects));
            }
        }
        regions
    }

    pub fn add_region(&mut self) -> Region {
        self.classes.add_singleton()
    }

    /// Returns the region that `reference` points to. Null gets a fresh region.
    pub fn region_of(&mut self, reference: Operand) -> Region {
        let Operand::Var(var) = reference else { return self.add_region() };
        let region = self.var_regions[var].unwrap_or_else(|| self.add_region());
        self.var_regions[var] = Some(region);
        self.classes.find_leader(region)
    }

    /// Returns every region that is reachable from `var`.
    pub fn reachable_regions(&mut self, func: &Function, var: Var) -> RegionChain {
        let mut chain = RegionChain::new();
        let types = std::iter::successors(Some(func[var].ty), |ty| ty.element());
        for ty in types.take_while(|&ty| is_reference(ty)) {
            let region = match chain.last() {
                Some(&(_, container)) => self.get_or_create_pointee(container),
                None => self.region_of(var.into()),
            };
            chain.push((ty, region));
        }
        chain
    }

    /// Returns the regions that the caller or a global may refer to.
    pub fn find_non_local(&mut self) -> Vec<Region> {
        (0..self.non_local.len())
            .map(|index| self.classes.find_leader(self.non_local[index].1))
            .collect()
    }

    fn get_or_create_pointee(&mut self, container: Region) -> Region {
        let pointee = self.pointees[container].unwrap_or_else(|| self.add_region());
        self.pointees[container] = Some(pointee);
        self.classes.find_leader(pointee)
    }

    /// Unifies two regions and their pointees. The recursion is bounded by the nesting of types.
    fn unify(&mut self, a: Region, b: Region) {
        let (a, b) = (self.classes.find_leader(a), self.classes.find_leader(b));
        let (older, newer) = (a.min(b), a.max(b));
        self.classes.merge_classes(older, newer);
        match (self.pointees[older], self.pointees[newer]) {
            (Some(a), Some(b)) => self.unify(a, b),
            (a, b) => self.pointees[older] = a.or(b),
        }
    }

    fn mark_non_local(&mut self, func: &Function, var: Var) {
        for (ty, region) in self.reachable_regions(func, var) {
            match self.non_local.iter().find(|&&(other, _)| other == ty) {
                Some(&(_, non_local)) => self.unify(non_local, region),
                None => self.non_local.push((ty, region)),
            }
        }
    }

    /// Unifies every region that `inst` can read a reference from with every region that it can
    /// write one to.
    fn add_flows(&mut self, func: &Function, inst: Inst, effects: Effects) {
        let data = &func[inst];
        if touches_tagged_values(func, inst) {
            for var in data.uses().chain(data.dest) {
                self.mark_non_local(func, var);
            }
            return;
        }
        let (mut sources, mut targets) = (RegionChain::new(), RegionChain::new());
        if let Some(dest) = data.dest {
            targets = self.reachable_regions(func, dest);
            if effects.intersects(Effects::READS_GLOBAL | Effects::WRITES_GLOBAL) {
                self.mark_non_local(func, dest);
            }
        }
        for var in data.uses() {
            let chain = self.reachable_regions(func, var);
            if effects.contains(Effects::WRITES_HEAP) {
                targets.extend(chain.iter().skip(1).copied());
            }
            if effects.contains(Effects::WRITES_GLOBAL)
                || effects.contains(Effects::READS_GLOBAL | Effects::WRITES_HEAP)
            {
                self.mark_non_local(func, var);
            }
            sources.extend(chain);
        }
        for (ty, source) in sources.into_iter().chain(targets.clone()) {
            if let Some(&(_, target)) = targets.iter().find(|&&(other, _)| other == ty) {
                self.unify(source, target);
            }
        }
    }
}
