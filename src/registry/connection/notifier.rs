//! Tells the controllers that a cluster's registration, reachability or APIs have changed, or that
//! one of its caches is failing.

use std::sync::Arc;

use parking_lot::RwLock;

use crate::api::Placement;

type Subscriber = Box<dyn Fn(&Placement) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Notifier(Arc<RwLock<Vec<Subscriber>>>);

impl Notifier {
    pub fn subscribe(&self, subscriber: impl Fn(&Placement) + Send + Sync + 'static) {
        self.0.write().push(Box::new(subscriber));
    }

    pub fn notify(&self, cluster: &Placement) {
        for subscriber in self.0.read_recursive().iter() {
            subscriber(cluster);
        }
    }
}
