//! Lists and watches.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{
    answer::{self, Event, Lines},
    connection::{AS_METADATA, ClusterClient, DEADLINE, HttpRequest, requests},
    transport::Download,
};
use crate::meta::{ApiError, ErrorKind, Kind, Result, Scope, limits::LIST_PAGES, object::Object};

/// Small, since even a Secret's metadata can hold all its data, in kubectl's annotation.
const CACHE_PAGE_SIZE: u32 = 50;
const PAGE_SIZE: u32 = 500;

#[derive(Clone, Debug)]
pub struct Collection {
    pub kind: Kind,
    pub scope: Scope,
    pub selector: String,
    pub metadata_only: bool,
    /// How many bytes of an object its reader keeps, if that is far less than all.
    pub kept: Option<fn(&Object) -> usize>,
}

/// Of one request for a watch.
#[derive(Clone, Copy)]
pub struct Term {
    pub length: Duration,
    pub has_bookmarks: bool,
}

pub enum Sighting {
    /// The server has accepted the watch.
    Opened,
    Applied(Object),
    Deleted(Object),
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    metadata: kube::core::ListMeta,
}

impl Collection {
    pub fn new(kind: Kind, scope: Scope) -> Self {
        Self {
            kind,
            scope,
            selector: String::new(),
            metadata_only: false,
            kept: None,
        }
    }

    /// kube's own builder refuses a watch of five minutes or more.
    fn watch(&self, version: &str, term: Term) -> Result<HttpRequest> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("watch", "true")
            .append_pair("allowWatchBookmarks", &term.has_bookmarks.to_string())
            .append_pair("timeoutSeconds", &term.length.as_secs().to_string())
            .append_pair("resourceVersion", version)
            .append_pair("labelSelector", &self.selector)
            .finish();
        let url = format!("{}?{query}", self.kind.path(&self.scope));
        let mut request = http::Request::get(url).extension("watch");
        if self.metadata_only {
            request = request.header(http::header::ACCEPT, AS_METADATA);
        }
        Ok(request.body(Vec::new()).map_err(kube::Error::HttpError)?)
    }

    fn page(&self, params: &ListParams) -> Result<HttpRequest> {
        let requests = requests(self.kind, &self.scope);
        Ok(if self.metadata_only {
            requests.list_metadata(params)?
        } else {
            requests.list(params)?
        })
    }
}

impl ClusterClient {
    pub async fn list(&self, kind: Kind, scope: &Scope, selector: &str) -> Result<Vec<Object>> {
        let collection = Collection {
            selector: selector.into(),
            ..Collection::new(kind, scope.clone())
        };
        let mut objects = Vec::new();
        self.pages(&collection, PAGE_SIZE, |object| objects.push(object))
            .await?;
        Ok(objects)
    }

    /// Gives `take` each object, and then the version from which to watch.
    pub async fn each(&self, collection: &Collection, take: impl FnMut(Object)) -> Result<String> {
        let version = self.pages(collection, CACHE_PAGE_SIZE, take).await?;
        version.ok_or_else(ApiError::no_api_server)
    }

    async fn pages(
        &self,
        collection: &Collection,
        size: u32,
        mut take: impl FnMut(Object),
    ) -> Result<Option<String>> {
        let mut params = ListParams::default()
            .labels(&collection.selector)
            .limit(size);
        for _ in 0..LIST_PAGES {
            let answer = match (self.call(collection.page(&params)?).await, params.limit) {
                // One tenant's large objects must not make the collection unreadable.
                (Err(error), Some(size @ 2..)) if error.kind == ErrorKind::Excessive => {
                    params.limit = Some(size.div_ceil(4));
                    continue;
                }
                (answer, _) => self.note_excess(answer)?,
            };
            let page: Page = answer::decode(&answer.bytes)?;
            for item in page.items.unwrap_or_default() {
                take(self.object(item.get().as_bytes(), collection.kept)?);
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(page.metadata.resource_version);
            }
        }
        let message = format!(
            "its list of {} has more than {LIST_PAGES} pages",
            collection.kind.plural
        );
        self.note_excess(Err(ApiError::new(ErrorKind::Excessive, message)))
    }

    /// The version that a list would have now.
    pub async fn version_of(&self, collection: &Collection) -> Result<Option<String>> {
        let request = requests(collection.kind, &collection.scope)
            .list_metadata(&ListParams::default().limit(1))?;
        let answer = self.note_excess(self.call(request).await)?;
        Ok(answer::decode::<Page>(&answer.bytes)?
            .metadata
            .resource_version)
    }

    /// Gives `take` each change after `version`, which it keeps up. It ends with its term, or when
    /// the stream does.
    pub async fn watch(
        &self,
        collection: &Collection,
        version: &mut String,
        term: Term,
        mut take: impl FnMut(Sighting),
    ) -> Result<()> {
        // Boxed, so that a running watch holds no room for it.
        let mut body = Box::pin(self.open_watch(collection, version, term)).await?;
        take(Sighting::Opened);

        let mut lines = Lines::new(&self.traffic.allowance)?;
        let mut on_event = |event: Event| {
            let json = event.object.get().as_bytes();
            if event.type_ == "ERROR" {
                let error =
                    answer::status(json).map_or_else(ApiError::no_api_server, ApiError::of_status);
                return Err(error.quoted(&self.mask()));
            }
            let object = self.object(json, collection.kept)?;
            version.clone_from(&object.meta.resource_version);
            match event.type_ {
                "ADDED" | "MODIFIED" => take(Sighting::Applied(object)),
                "DELETED" => take(Sighting::Deleted(object)),
                _ => {}
            }
            Ok(())
        };
        let stream = async {
            // A stream that breaks off is resumed like one that ends.
            while let Some(Ok(frame)) = body.frame().await {
                if let Some(chunk) = frame.data_ref() {
                    lines.feed(chunk, &mut on_event)?;
                }
            }
            Ok(())
        };
        let overdue = term.length + DEADLINE;
        self.note_excess(timeout(overdue, stream).await.unwrap_or(Ok(())))
    }

    async fn open_watch(
        &self,
        collection: &Collection,
        version: &str,
        term: Term,
    ) -> Result<Download> {
        let request = collection.watch(version, term)?;
        self.within(DEADLINE, self.send(request)).await
    }
}
