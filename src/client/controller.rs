//! Runs a `reconcile` and its `error_policy` over a cache's objects, with kube's `applier`.
//!
//! kube's `Controller` is an `applier` too, but wants objects that it can deserialize, and a panic in
//! one reconcile ends it.

use std::{
    collections::HashSet,
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures::{FutureExt, StreamExt, channel::mpsc};
use kube::{
    core::{ApiResource, NotUsed},
    runtime::{
        controller::{self, Action, Config, applier},
        reflector::{self, ObjectRef, store::Writer},
        watcher::Event,
    },
};
use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{cache::Cache, task::spawn_until};
use crate::meta::Key;

/// So that no object waits for a worker that another holds up.
pub const UNLIMITED: u16 = 0;
const AFTER_PANIC: Duration = Duration::from_secs(30);

/// One of a cache's objects, with the metadata by which a `Store` finds it.
type Stored<T> = kube::core::Object<Arc<T>, NotUsed>;
pub type Store<T> = reflector::Store<Stored<T>>;

/// A `Store` that changes with the cache, and so shows our own writes before the watch does.
pub fn store_of<T: Send + Sync + 'static>(cache: &Cache<T>) -> Store<T> {
    let mut writer = Writer::new(any_kind());
    writer.apply_watcher_event(&Event::InitDone);
    let (store, writer) = (writer.as_reader(), Mutex::new(writer));
    cache.subscribe(move |change| {
        let key = &change.key;
        let stored = |object: &Arc<T>| {
            Stored::new(&key.name, &any_kind(), object.clone()).within(&key.namespace)
        };
        let event = match (&change.old, &change.new) {
            (_, Some(new)) => Event::Apply(stored(new)),
            (Some(old), None) => Event::Delete(stored(old)),
            (None, None) => return,
        };
        writer.lock().apply_watcher_event(&event);
    });
    store
}

/// Asks for reconciles, and tells how many there are.
#[derive(Clone)]
pub struct Controller {
    triggers: mpsc::UnboundedSender<Key>,
    load: Arc<Load>,
}

#[derive(Default)]
struct Load {
    waiting: Mutex<HashSet<Key>>,
    running: AtomicUsize,
}

impl Controller {
    pub fn start<T, C, E, F>(
        store: Store<T>,
        workers: u16,
        reconcile: impl Fn(Arc<T>, Arc<C>) -> F + Send + 'static,
        error_policy: fn(&T, &E, &C) -> Action,
        context: Arc<C>,
        stop: &CancellationToken,
    ) -> Self
    where
        T: Send + Sync + 'static,
        C: Send + Sync + 'static,
        E: std::error::Error + Send + 'static,
        F: Future<Output = Result<Action, E>> + Send + 'static,
    {
        let (triggers, triggered) = mpsc::unbounded::<Key>();
        let queue = triggered.map(|key| {
            Ok::<_, Infallible>(ObjectRef::new_with(&key.name, any_kind()).within(&key.namespace))
        });
        let load = Arc::new(Load::default());
        let (for_starts, for_ends) = (load.clone(), load.clone());
        let in_a_task = move |stored: Arc<Stored<T>>, context| {
            for_starts.stop_waiting(
                stored.metadata.namespace.as_deref(),
                stored.metadata.name.as_deref(),
            );
            for_starts.running.fetch_add(1, Ordering::Relaxed);
            let task =
                AbortOnDropHandle::new(tokio::spawn(reconcile(stored.spec.clone(), context)));
            task.map(|ended| ended.unwrap_or(Ok(Action::requeue(AFTER_PANIC))))
        };
        let results = applier(
            in_a_task,
            move |stored, error, context| error_policy(&stored.spec, error, &context),
            context,
            store,
            queue,
            Config::default().concurrency(workers),
        );
        let run = results.for_each(move |result| {
            if let Err(controller::Error::ObjectNotFound(gone)) = result {
                for_ends.stop_waiting(gone.namespace.as_deref(), Some(&gone.name));
            } else {
                for_ends.running.fetch_sub(1, Ordering::Relaxed);
            }
            std::future::ready(())
        });
        spawn_until(stop, run);
        Self { triggers, load }
    }

    pub fn trigger(&self, key: Key) {
        self.load.waiting.lock().insert(key.clone());
        // This fails only once the controller has been stopped.
        let _ = self.triggers.unbounded_send(key);
    }

    /// How many objects have been triggered, and wait for a worker.
    pub fn waiting(&self) -> usize {
        self.load.waiting.lock().len()
    }

    pub fn running(&self) -> usize {
        self.load.running.load(Ordering::Relaxed)
    }
}

impl Load {
    fn stop_waiting(&self, namespace: Option<&str>, name: Option<&str>) {
        let key = Key::new(namespace.unwrap_or_default(), name.unwrap_or_default());
        self.waiting.lock().remove(&key);
    }
}

/// A store holds one kind, so its keys need not name it.
fn any_kind() -> ApiResource {
    ApiResource::from_gvk_with_plural(&kube::core::GroupVersionKind::gvk("", "", ""), "")
}

#[cfg(test)]
mod tests {
    use tokio::sync::{mpsc::unbounded_channel, oneshot};

    use super::*;

    /// Each reconcile reports its object, and ends when the test drops what came with it.
    fn start(
        cache: &Cache<&'static str>,
        workers: u16,
    ) -> (
        Controller,
        tokio::sync::mpsc::UnboundedReceiver<(&'static str, oneshot::Sender<()>)>,
    ) {
        let (started, starts) = unbounded_channel();
        let reconcile = move |object: Arc<&'static str>, _| {
            let started = started.clone();
            async move {
                assert_ne!(*object, "panics");
                let (release, released) = oneshot::channel();
                started.send((*object, release)).unwrap();
                let _ = released.await;
                Ok::<_, Infallible>(Action::await_change())
            }
        };
        let error_policy = |_: &_, never: &Infallible, (): &()| match *never {};
        let stop = CancellationToken::new();
        let controller = Controller::start(
            store_of(cache),
            workers,
            reconcile,
            error_policy,
            Arc::new(()),
            &stop,
        );
        (controller, starts)
    }

    #[tokio::test]
    async fn a_panic_ends_one_reconcile_and_an_object_that_has_gone_gets_none() {
        let (cache, key) = (Cache::derived(), |name| Key::new("ns", name));
        for name in ["panics", "gone", "sound"] {
            cache.put(key(name), Some(name));
        }
        let (controller, mut starts) = start(&cache, 1);
        cache.put(key("gone"), None);
        for name in ["panics", "gone"] {
            controller.trigger(key(name));
        }
        assert_eq!(controller.waiting(), 2);
        while controller.waiting() > 0 {
            tokio::task::yield_now().await;
        }
        controller.trigger(key("sound"));
        let (object, _running) = starts.recv().await.unwrap();
        assert_eq!(
            (object, controller.waiting(), controller.running()),
            ("sound", 0, 1)
        );
    }

    #[tokio::test]
    async fn an_object_triggered_while_it_is_reconciled_waits_and_is_then_seen_as_it_is() {
        let (cache, key) = (Cache::derived(), |name| Key::new("ns", name));
        cache.put(key("a"), Some("a, at first"));
        cache.put(key("b"), Some("b"));
        let (controller, mut starts) = start(&cache, 4);
        controller.trigger(key("a"));
        let first = starts.recv().await.unwrap();
        controller.trigger(key("a"));
        controller.trigger(key("b"));
        assert_eq!(starts.recv().await.unwrap().0, "b");
        cache.put(key("a"), Some("a, changed"));
        drop(first);
        assert_eq!(starts.recv().await.unwrap().0, "a, changed");
    }
}
