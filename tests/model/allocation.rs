//! A node takes all its memory at the start, and little of it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use destin::model::{Node, Settings};

use crate::support::{PREDICTORS, patchy_stream, shape, step, using};

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static HELD: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        HELD.set(HELD.get().wrapping_add(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get().wrapping_sub(layout.size()));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn no_frame_allocates() {
    let shape = shape(32, 20, &[32, 5]);
    let stream = patchy_stream(&shape, 3000);
    for predictor in PREDICTORS {
        let mut node = Node::new(&using(predictor), &shape);
        node.predict(&[None, None], 0);
        let calls = CALLS.get();
        for (observation, advice) in &stream {
            step(&mut node, observation, advice);
            node.predict(advice, 0);
        }
        node.reset();
        assert_eq!(CALLS.get(), calls, "{predictor:?}");
    }
}

fn bytes(states: usize, dimensions: usize, parent: usize) -> usize {
    let shape = shape(states, dimensions, &[parent]);
    let before = HELD.get();
    let _node = Box::new(Node::new(&Settings::default(), &shape));
    HELD.get().wrapping_sub(before)
}

#[test]
fn large_networks_fit_their_budgets() {
    let grid = 1024 * bytes(32, 16, 32) + 341 * bytes(32, 128, 32);
    let video = [bytes(2, 16, 4), bytes(4, 8, 16)];
    assert!(grid < 25 << 20, "{grid}");
    assert!(video.iter().all(|&bytes| bytes < 2048), "{video:?}");
}
