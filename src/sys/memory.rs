//! Large buffers, where faulting in small pages would be most of the cost of filling them.

/// As `Vec::with_capacity`, on huge pages if it is large and the kernel offers them.
///
/// The capacity is only a hint, and may come from damaged state.
#[allow(unsafe_code)]
pub(crate) fn large_vec<T>(capacity: usize) -> Vec<T> {
    let mut vec = Vec::new();
    let _ = vec.try_reserve_exact(capacity);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, bytes) = (vec.as_mut_ptr() as *mut u8, vec.capacity() * size_of::<T>());
        let skipped = start.align_offset(HUGE_PAGE);
        let len = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            let advice = rustix::mm::Advice::LinuxHugepage;
            // SAFETY: the range lies inside the vector's own allocation, and this
            // advice changes neither its contents nor its mapping.
            let _ = unsafe { rustix::mm::madvise(start.add(skipped).cast(), len, advice) };
        }
    }
    vec
}
