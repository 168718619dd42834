//! The garbage-collected heap.
//!
//! Big integers, arrays and allocations are stored in one object table, indexed by handle. Records
//! and closures have a [separate space](records), managed by the same [collector](collect).
//!
//! A handle is reused only after the collector finds no reference to it. This also applies to freed
//! allocations, so a dangling pointer is always detected while memory use stays bounded.

mod collect;
mod fast_alloc;
mod free_list;
pub(super) mod records;
mod typed_word;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use imp_ir::{Const, IBig, Symbol, Type};
use rustc_hash::FxHashSet;

pub(super) use self::fast_alloc::AllocationSite;
use self::free_list::FreeLists;
use self::records::RecordSpace;
pub(super) use self::typed_word::TypedWord;
use super::classes::ClassTable;
use super::word::{self, Class, UNINIT_SENTINEL, Word};
use crate::bounds::Allocation;
use crate::fault::Fault;
use crate::limits::count_limbs;

/// An entry of the object table. The object's elements are stored separately.
pub(super) enum Object {
    /// Handle 0, or an unused handle.
    Vacant,
    BigInt(IBig),
    Array {
        element_type: Type,
    },
    Allocation {
        element_type: Type,
        allocation: Allocation,
        /// The indices of the elements in which the program stored the value [`UNINIT_SENTINEL`].
        stored_sentinels: Option<Box<FxHashSet<usize>>>,
    },
    /// A pointer into allocation `base_handle` whose offset does not fit in 32 bits. It has no
    /// elements, so every access through it takes the slow path.
    FarPointer {
        base_handle: usize,
        offset: i64,
    },
}

impl Object {
    /// Returns the size in bytes of this object with `length` elements.
    #[inline]
    pub fn size_in_bytes(&self, length: usize) -> usize {
        let limb_count = if let Object::BigInt(number) = self { count_limbs(number) } else { 0 };
        Object::compute_size(length + limb_count)
    }

    /// Returns the size in bytes of an object with `word_count` elements or limbs.
    #[inline]
    pub fn compute_size(word_count: usize) -> usize {
        const ALLOCATOR_OVERHEAD: usize = 16;
        let header_size = size_of::<Object>() + size_of::<Box<[Word]>>() + ALLOCATOR_OVERHEAD;
        header_size + word_count * size_of::<Word>()
    }

    fn as_live_allocation(&self) -> Option<&Allocation> {
        match self {
            Object::Allocation { allocation, .. } if !allocation.is_freed => Some(allocation),
            _ => None,
        }
    }
}

pub(super) struct Heap {
    /// The elements of each object. They are separate from `objects`, which loads and stores on the
    /// fast path do not access.
    elements: Vec<Box<[Word]>>,
    objects: Vec<Object>,
    free_handles: Vec<usize>,
    pub records: RecordSpace,
    free_lists: FreeLists,
    /// The handles below this are never collected: 0, and those of constants.
    pinned_count: usize,
    /// The total size of all objects, reachable or not.
    allocated_bytes: usize,
    /// The value of `allocated_bytes` above which a collection is triggered.
    gc_threshold: usize,
    /// The value of `allocated_bytes` up to which handlers may allocate without checking limits.
    fast_alloc_limit: usize,
    allocation_sites: Arc<[AllocationSite]>,
    /// The number of objects created so far.
    pub next_serial: u64,
}

impl Heap {
    /// Creates a heap in which `big_constants` have consecutive handles from 1.
    pub fn new(
        big_constants: &[IBig],
        classes: ClassTable,
        allocation_sites: Arc<[AllocationSite]>,
    ) -> Heap {
        let mut heap = Heap {
            elements: Vec::new(),
            objects: Vec::new(),
            free_handles: Vec::new(),
            records: RecordSpace::new(classes),
            free_lists: FreeLists::default(),
            pinned_count: 1 + big_constants.len(),
            allocated_bytes: 0,
            gc_threshold: collect::MIN_GC_INTERVAL_BYTES,
            fast_alloc_limit: 0,
            allocation_sites,
            next_serial: 0,
        };
        heap.insert(Object::Vacant, 0, 0);
        for constant in big_constants {
            heap.insert_big_int(constant.clone());
        }
        heap
    }

    /// Returns the elements of the array or allocation that `reference` refers to.
    #[inline(always)]
    pub fn elements(&self, reference: Word) -> Option<&[Word]> {
        self.elements.get(word::extract_payload(reference)).map(|elements| &**elements)
    }

    #[inline(always)]
    pub fn elements_mut(&mut self, reference: Word) -> Option<&mut [Word]> {
        self.elements.get_mut(word::extract_payload(reference)).map(|elements| &mut **elements)
    }

    /// Adds `object`, with `length` elements set to `fill`, and returns its handle. Checks no
    /// limit.
    #[inline(always)]
    pub fn insert(&mut self, object: Object, length: usize, fill: Word) -> usize {
        let handle = self.allocate_handle(object.size_in_bytes(length));
        // The old entry is `Object::Vacant`, so its drop glue can be skipped.
        std::mem::forget(std::mem::replace(&mut self.objects[handle], object));
        if length > 0 {
            self.elements[handle] = self.free_lists.allocate_buffer(length, fill);
        }
        handle
    }

    /// Like [`Heap::insert`], for a `number` that is not a small integer. Returns its word.
    #[inline(always)]
    pub fn insert_big_int(&mut self, number: IBig) -> Word {
        word::encode_big_int(self.insert(Object::BigInt(number), 0, 0))
    }

    /// Accounts for a new object of `size` bytes and returns an unused handle for it.
    #[inline(always)]
    fn allocate_handle(&mut self, size: usize) -> usize {
        self.allocated_bytes += size;
        self.next_serial += 1;
        self.free_handles.pop().unwrap_or_else(|| self.grow_table())
    }

    /// Appends a vacant entry to the object table and returns its handle.
    #[cold]
    fn grow_table(&mut self) -> usize {
        self.objects.push(Object::Vacant);
        self.elements.push(Box::default());
        self.objects.len() - 1
    }

    /// Returns the value of `int`. A small integer is materialised in `scratch`.
    #[inline(always)]
    pub fn decode_int<'a>(&'a self, int: Word, scratch: &'a mut Option<IBig>) -> &'a IBig {
        if !word::is_big_int(int) {
            return scratch.insert(word::decode_small_int(int).into());
        }
        match &self.objects[word::extract_payload(int)] {
            Object::BigInt(number) => number,
            _ => unreachable!("a reachable big integer is never collected"),
        }
    }

    /// Decodes `word` as a value of type `ty`. Arrays and pointers decode to null.
    #[inline(always)]
    fn decode_const(&self, word: Word, ty: Type) -> Const {
        match ty {
            Type::Int | Type::Any if word::is_int(word) => {
                Const::Int(self.decode_int(word, &mut None).clone())
            }
            Type::I64 => Const::I64(word as i64),
            Type::F64 => Const::F64(word),
            Type::Bool => Const::Bool(word != 0),
            Type::Char => Const::Char(char::from_u32(word as u32).expect("a `char` is valid")),
            Type::Text => Const::Text(Symbol::new(word as usize)),
            Type::Any if Class::from_word(word) == Class::BOOL => {
                Const::Bool(word::extract_payload(word) != 0)
            }
            _ => Const::Null(ty),
        }
    }

    /// Returns the handle of the allocation that `pointer` points into, and the 64-bit offset.
    #[inline(always)]
    pub fn resolve_pointer(&self, pointer: Word) -> (usize, i64) {
        let handle = word::extract_payload(pointer);
        let inline_offset = i64::from(word::extract_offset(pointer));
        match self.objects[handle] {
            Object::FarPointer { base_handle, offset } => {
                (base_handle, offset.wrapping_add(inline_offset))
            }
            _ => (handle, inline_offset),
        }
    }

    /// Executes a `load` from a resolved pointer, with all checks.
    pub fn load(&self, (handle, offset): (usize, i64)) -> Result<Word, Fault> {
        let Object::Allocation { allocation, stored_sentinels, .. } = &self.objects[handle] else {
            return Err(Fault::NullDereference);
        };
        let index = allocation.check_access(offset)?;
        let value = self.elements[handle][index];
        if value == UNINIT_SENTINEL
            && !stored_sentinels.as_ref().is_some_and(|indices| indices.contains(&index))
        {
            return Err(Fault::UninitialisedLoad { offset, alloc_span: allocation.alloc_span });
        }
        Ok(value)
    }

    /// Executes a `store` of `value` to a resolved pointer, with all checks.
    pub fn store(&mut self, (handle, offset): (usize, i64), value: Word) -> Result<(), Fault> {
        let Object::Allocation { allocation, stored_sentinels, .. } = &mut self.objects[handle]
        else {
            return Err(Fault::NullDereference);
        };
        let index = allocation.check_access(offset)?;
        self.elements[handle][index] = value;
        if value == UNINIT_SENTINEL {
            stored_sentinels.get_or_insert_default().insert(index);
        }
        Ok(())
    }

    /// Executes `free(pointer)`. The elements are released at once, and the handle by the
    /// collector.
    #[inline(always)]
    pub fn free(&mut self, pointer: Word) -> Result<(), Fault> {
        let (handle, offset) = self.resolve_pointer(pointer);
        let Object::Allocation { allocation, stored_sentinels, .. } = &mut self.objects[handle]
        else {
            return Err(Fault::NullFree);
        };
        allocation.free(offset)?;
        *stored_sentinels = None;
        self.allocated_bytes -= size_of_val(&*self.elements[handle]);
        self.free_lists.recycle_buffer(std::mem::take(&mut self.elements[handle]));
        Ok(())
    }

    /// Fails if any allocation has not been freed.
    pub fn check_leaks(&self) -> Result<(), Fault> {
        let leaks = self.objects.iter().filter_map(Object::as_live_allocation);
        match leaks.clone().min_by_key(|allocation| allocation.serial) {
            Some(first) => Err(Fault::Leak { count: leaks.count(), alloc_span: first.alloc_span }),
            None => Ok(()),
        }
    }
}
