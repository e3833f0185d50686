//! The shared workloads on parking_lot. lab/foreign.py describes the command line.

use parking_lot::{Condvar, Mutex, ReentrantMutex};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{env, ptr, thread};

/// Keeps the flag that every thread reads out of the locks' cache lines.
#[repr(align(128))]
struct Running(AtomicBool);

static RUNNING: Running = Running(AtomicBool::new(false));

fn repeat(mut operation: impl FnMut()) -> u64 {
    let mut done = 0;
    while RUNNING.0.load(Relaxed) {
        operation();
        done += 1;
    }
    done
}

fn work(mut value: u64, steps: u64) -> u64 {
    for _ in 0..steps {
        value = (value ^ (value >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    // SAFETY: `value` is a live local. std::hint::black_box is too new for Debian 12.
    unsafe { ptr::read_volatile(&value) }
}

#[inline(never)]
fn increment_by_call(counter: &Mutex<u64>) {
    *counter.lock() += 1;
}

#[inline(never)]
fn increment_nested_by_call(counter: &ReentrantMutex<Cell<u64>>) {
    let _outer = counter.lock();
    let _middle = counter.lock();
    let count = counter.lock();
    count.set(count.get() + 1);
}

struct Workloads {
    counters: Vec<Mutex<u64>>,
    nested: ReentrantMutex<Cell<u64>>,
    turn_changed: Condvar,
    section_steps: u64,
    outside_steps: u64,
}

impl Workloads {
    fn contend(&self, thread: u64) -> u64 {
        if let ([counter], 0, 0) = (&self.counters[..], self.section_steps, self.outside_steps) {
            return repeat(|| *counter.lock() += 1);
        }
        let mut random = thread + 1;
        repeat(|| {
            random = work(random, 1);
            let index = ((random >> 32) * self.counters.len() as u64) >> 32;
            let mut count = self.counters[index as usize].lock();
            let seen = if self.section_steps > 0 { *count } else { 0 };
            random = work(random.wrapping_add(seen), self.section_steps);
            *count += 1;
            drop(count);
            random = work(random, self.outside_steps);
        })
    }

    fn ping_pong(&self, thread: u64) -> u64 {
        let done = repeat(|| {
            let mut strokes = self.counters[0].lock();
            while *strokes % 2 != thread && RUNNING.0.load(Relaxed) {
                self.turn_changed.wait(&mut strokes);
            }
            *strokes += 1;
            self.turn_changed.notify_one();
        });
        let _held = self.counters[0].lock();
        self.turn_changed.notify_one();
        done
    }

    fn play(&self, workload: &str, thread: u64) -> u64 {
        let counter = &self.counters[0];
        match workload {
            "call" => repeat(|| increment_by_call(counter)),
            "recursion" => repeat(|| increment_nested_by_call(&self.nested)),
            "contend" => self.contend(thread),
            "ping-pong" => self.ping_pong(thread),
            _ => panic!("no workload is called {workload}"),
        }
    }

    /// Prints the nanoseconds per operation, if there was any operation.
    fn measure(&self, workload: &str, threads: u64, length: Duration) {
        let gate = &Barrier::new(threads as usize + 1);
        RUNNING.0.store(true, Relaxed);
        let (operations, elapsed) = thread::scope(|scope| {
            let start_player = |thread| {
                scope.spawn(move || {
                    gate.wait();
                    self.play(workload, thread)
                })
            };
            let players: Vec<_> = (0..threads).map(start_player).collect();
            // The clock starts first: once the gate opens, this thread may not run for a while.
            let start = Instant::now();
            gate.wait();
            thread::sleep(length);
            RUNNING.0.store(false, Relaxed);
            let counts = players.into_iter().map(|player| player.join().unwrap());
            (counts.sum::<u64>(), start.elapsed())
        });
        let counted: u64 = self.counters.iter().map(|counter| *counter.lock()).sum();
        let total = counted + self.nested.lock().get();
        assert_eq!(total, operations, "WRONG RESULT: an increment was lost");
        if operations > 0 {
            println!("{}", elapsed.as_nanos() as f64 / operations as f64);
        }
    }
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let number = |index: usize| arguments[index].parse::<u64>().expect("a whole number");
    let length = Duration::from_secs_f64(arguments[5].parse().expect("seconds"));
    for _ in 0..number(6) {
        let workloads = Workloads {
            counters: (0..number(2)).map(|_| Mutex::new(0)).collect(),
            nested: ReentrantMutex::new(Cell::new(0)),
            turn_changed: Condvar::new(),
            section_steps: number(3),
            outside_steps: number(4),
        };
        workloads.measure(&arguments[0], number(1).max(1), length);
    }
}
