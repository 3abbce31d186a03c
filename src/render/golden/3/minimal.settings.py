# Rendered by horizon-operator. Edit the Horizon, not this file.
import os

SECRET_KEY = os.environ["HORIZON_SECRET_KEY"]

ALLOWED_HOSTS = ["localhost", "dash", "dash.openstack", "dash.openstack.svc", "dash.openstack.svc.cluster.local"]
CACHES = {"default": {"BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache", "KEY_PREFIX": "horizon-e3b48cc65c6f", "LOCATION": ["memcached:11211"], "OPTIONS": {"connect_timeout": 1, "dead_timeout": 5, "ignore_exc": True, "timeout": 1}}}
COMPRESS_OFFLINE = True
DEBUG = False
LOGGING = {"disable_existing_loggers": False, "formatters": {"default": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}}, "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "default", "stream": "ext://sys.stderr"}}, "loggers": {}, "root": {"handlers": ["console"], "level": "INFO"}, "version": 1}
OPENSTACK_ENDPOINT_TYPE = "internalURL"
OPENSTACK_KEYSTONE_URL = "http://keystone:5000/v3"
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
STATIC_ROOT = "/var/lib/openstack/horizon-static"
WEBROOT = "/"
