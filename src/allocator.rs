//! The system's allocator, asking Linux for huge pages under large arrays.
//!
//! Filling a matrix in small pages takes longer than reading it, and many systems give huge ones only on request.

use std::alloc::{GlobalAlloc, Layout, System};

pub struct HugePages;

#[cfg(target_os = "linux")]
fn advise(block: *mut u8, size: usize) -> *mut u8 {
    if size >= 4 << 20 && !block.is_null() {
        let before = block.addr() % rustix::param::page_size();
        // SAFETY: the pages that hold the block are mapped, and this advice changes nothing in them.
        let _ = unsafe {
            rustix::mm::madvise(block.wrapping_sub(before).cast(), before + size, rustix::mm::Advice::LinuxHugepage)
        };
    }
    block
}

#[cfg(not(target_os = "linux"))]
fn advise(block: *mut u8, _: usize) -> *mut u8 {
    block
}

// SAFETY: every call goes to the system's allocator as it came, and its answer comes back as it was.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advise(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
