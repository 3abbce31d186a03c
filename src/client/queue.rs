//! A work queue: first due, first served; one key never runs twice at once.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::Hash,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::task::spawn_until;

const AFTER_PANIC: Duration = Duration::from_secs(30);

pub struct Queue<K> {
    state: Mutex<State<K>>,
    changed: Notify,
}

struct State<K> {
    due: HashMap<K, Instant>,
    order: BTreeSet<(Instant, K)>,
    running: HashSet<K>,
}

impl<K: Clone + Ord + Hash + Send + Sync + 'static> Queue<K> {
    pub fn new() -> Arc<Self> {
        let state = State {
            due: HashMap::new(),
            order: BTreeSet::new(),
            running: HashSet::new(),
        };
        Arc::new(Self {
            state: Mutex::new(state),
            changed: Notify::new(),
        })
    }

    pub fn wake(&self, key: K) {
        self.schedule(key, Duration::ZERO);
    }

    /// Of two requests for one key, the earlier wins.
    pub fn schedule(&self, key: K, after: Duration) {
        let at = Instant::now() + after;
        let mut state = self.state.lock();
        if let Some(&planned) = state.due.get(&key) {
            if planned <= at {
                return;
            }
            state.order.remove(&(planned, key.clone()));
        }
        state.due.insert(key.clone(), at);
        state.order.insert((at, key));
        self.changed.notify_one();
    }

    pub fn forget(&self, key: &K) {
        let mut state = self.state.lock();
        if let Some(at) = state.due.remove(key) {
            state.order.remove(&(at, key.clone()));
        }
    }

    /// How many keys are due and wait for a worker.
    pub fn depth(&self) -> usize {
        let now = Instant::now();
        self.state
            .lock()
            .order
            .iter()
            .take_while(|(at, _)| *at <= now)
            .count()
    }

    pub fn running(&self) -> usize {
        self.state.lock().running.len()
    }

    /// For keys that are clusters: none waits for a worker that another cluster holds up.
    pub fn serve_each<F>(
        self: &Arc<Self>,
        stop: &CancellationToken,
        job: impl Fn(K) -> F + Send + 'static,
    ) where
        F: Future<Output = Option<Duration>> + Send + 'static,
    {
        self.serve(stop, Semaphore::MAX_PERMITS, job);
    }

    /// Runs `job` for each due key. It gives the time until the key is due again.
    pub fn serve<F>(
        self: &Arc<Self>,
        stop: &CancellationToken,
        workers: usize,
        job: impl Fn(K) -> F + Send + 'static,
    ) where
        F: Future<Output = Option<Duration>> + Send + 'static,
    {
        let (queue, stop_jobs) = (self.clone(), stop.clone());
        spawn_until(stop, async move {
            let workers = Arc::new(Semaphore::new(workers));
            while let Ok(worker) = workers.clone().acquire_owned().await {
                let key = queue.next().await;
                let_others_go_first().await;
                let (queue, job) = (queue.clone(), Box::pin(job(key.clone())));
                spawn_until(&stop_jobs, async move {
                    let outcome = AssertUnwindSafe(job).catch_unwind().await;
                    if let Some(after) = outcome.unwrap_or(Some(AFTER_PANIC)) {
                        queue.schedule(key.clone(), after);
                    }
                    queue.state.lock().running.remove(&key);
                    queue.changed.notify_one();
                    drop(worker);
                });
            }
        });
    }

    async fn next(&self) -> K {
        loop {
            let turn = self.state.lock().take_turn();
            match turn {
                Turn::Now(key) => return key,
                Turn::At(due) => {
                    // Either way, it is time to look again.
                    let _ = timeout_at(due, self.changed.notified()).await;
                }
                Turn::Nobody => self.changed.notified().await,
            }
        }
    }
}

enum Turn<K> {
    Now(K),
    At(Instant),
    Nobody,
}

impl<K: Clone + Ord + Hash> State<K> {
    fn take_turn(&mut self) -> Turn<K> {
        let first = self
            .order
            .iter()
            .find(|(_, key)| !self.running.contains(key));
        let Some((due, key)) = first.cloned() else {
            return Turn::Nobody;
        };
        if due > Instant::now() {
            return Turn::At(due);
        }
        self.order.remove(&(due, key.clone()));
        self.due.remove(&key);
        self.running.insert(key.clone());
        Turn::Now(key)
    }
}

/// One job starts for each round of the scheduler, and the queues take turns. Otherwise, when CPU
/// is short, a flood of new jobs keeps answers waiting until their requests' deadlines have passed.
async fn let_others_go_first() {
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = TURN.lock().await;
    tokio::task::yield_now().await;
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn keys_run_in_order_once_each_and_a_panic_ends_one_job_only() {
        let (queue, stop) = (Queue::new(), CancellationToken::new());
        let (ran, mut runs) = mpsc::unbounded_channel();
        queue.schedule("late", Duration::from_hours(1));
        for key in ["b", "panics", "c", "b", "late"] {
            queue.wake(key);
        }
        assert_eq!(queue.depth(), 4);
        queue.serve(&stop, 1, move |key| {
            let ran = ran.clone();
            async move {
                assert_ne!(key, "panics");
                ran.send(key).unwrap();
                None
            }
        });
        for expected in ["b", "c", "late"] {
            assert_eq!(runs.recv().await, Some(expected));
        }
        assert_eq!(queue.depth(), 0);
    }

    #[tokio::test]
    async fn what_a_job_has_set_going_runs_before_the_next_job_starts() {
        let (queue, stop) = (Queue::new(), CancellationToken::new());
        let (log, mut entries) = mpsc::unbounded_channel();
        (0..3).for_each(|key| queue.wake(key));
        queue.serve(&stop, 3, move |key| {
            let log = log.clone();
            async move {
                log.send(("request", key)).unwrap();
                tokio::spawn(async move { log.send(("answer", key)) });
                None
            }
        });
        for expected in (0..3).flat_map(|key| [("request", key), ("answer", key)]) {
            assert_eq!(entries.recv().await, Some(expected));
        }
    }

    #[tokio::test]
    async fn a_key_woken_while_it_runs_waits_for_that_run() {
        let (queue, stop) = (Queue::new(), CancellationToken::new());
        let (started, mut starts) = mpsc::unbounded_channel();
        queue.serve(&stop, 4, move |key| {
            let (release, released) = tokio::sync::oneshot::channel::<()>();
            started.send((key, release)).unwrap();
            released.map(|_| None)
        });
        queue.wake("a");
        let first = starts.recv().await.unwrap();
        queue.wake("a");
        queue.wake("b");
        assert_eq!(starts.recv().await.unwrap().0, "b");
        drop(first);
        assert_eq!(starts.recv().await.unwrap().0, "a");
    }
}
