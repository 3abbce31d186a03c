"""The steps from an image and a spec to a Horizon that answers its first request at full speed."""

from __future__ import annotations

import importlib
import logging
import os
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING

import uwsgi
from django.conf import settings
from django.core.cache import caches

from . import (
    assets,
    child,
    client_address,
    counting,
    languages,
    plugins,
    report,
    shared_cache,
    site_settings,
    spec,
    static_files,
    themes,
    warm_up,
)
from .failure import Reason, StartError, blaming

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication

LOG = logging.getLogger(__name__)

COOKIE_SESSIONS = "django.contrib.sessions.backends.signed_cookies"
MIDDLEWARE = [
    "horizon_pod.report.middleware",
    "horizon_pod.static_files.middleware",
    "horizon_pod.counting.middleware",
    "horizon_pod.languages.middleware",
    "horizon_pod.assets.middleware",
]


def start() -> WSGIApplication:
    # An emptyDir outlives a container's restart.
    shutil.rmtree(spec.WORK_FOLDER, ignore_errors=True)
    with blaming(Reason.OTHER, "the pod needs to write to /tmp"):
        spec.WORK_FOLDER.mkdir()

    os.environ["DJANGO_SETTINGS_MODULE"] = "openstack_dashboard.settings"
    site_settings.load()
    image_assets = assets.find_in_image()
    add_our_parts()
    languages.compile_missing()

    application: WSGIApplication = importlib.import_module("openstack_dashboard.wsgi").application
    with blaming(Reason.IMAGE_UNFIT, "the image can't use the cache backend"):
        shared_cache.connection()
    counting.install()
    report.write({"checked": None, "traffic": [], "last_error": None})
    provide_assets(application, image_assets)
    static_files.share_with_other_pods()

    # The workers must not share this process's connections.
    caches.close_all()
    uwsgi.post_fork_hook = lambda: start_worker(application)
    return client_address.wrap(application, spec.read().trusted_proxies)


def add_our_parts() -> None:
    """This comes after all other settings, so that none of those can drop a part."""
    settings.MIDDLEWARE = [*MIDDLEWARE, *settings.MIDDLEWARE]
    settings.TEMPLATES[0]["DIRS"].insert(0, str(Path(__file__).with_name("templates")))
    if settings.SESSION_ENGINE == COOKIE_SESSIONS:
        settings.SESSION_ENGINE = "horizon_pod.signed_cookies"
    shared_cache.configure()
    themes.keep_only_those_offered()
    assets.configure()


def provide_assets(application: WSGIApplication, image_assets: Path | None) -> None:
    if image_assets is not None and assets.may_reuse():
        assets.ROOT.symlink_to(image_assets)
        if works_with_its_assets(application):
            LOG.info("using the image's assets in %s", image_assets)
            return
        assets.ROOT.unlink()
    started = time.monotonic()
    assets.build()
    LOG.info("built the assets in %.0f s", time.monotonic() - started)
    if not works_with_its_assets(application):
        raise StartError(Reason.OTHER, "the assets that were built lack a bundle that pages need")


def works_with_its_assets(application: WSGIApplication) -> bool:
    """Any other fault ends the pod."""

    def try_out() -> bool:
        warm_up.load_panels()
        plugins.check_panels()
        if not assets.has_every_bundle():
            return False
        warm_up.request_login_pages(application)
        return True

    # Some panels, such as Heat's, start threads as they are imported, which a worker would lack.
    return child.run(Reason.OTHER, "Horizon fails to load", try_out)


def start_worker(application: WSGIApplication) -> None:
    """A worker takes no request until this has returned."""
    if uwsgi.mule_id():
        return
    warm_up.load_panels()
    warm_up.load_policies()
    warm_up.request_login_pages(application)
