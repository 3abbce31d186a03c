# Rendered by horizon-operator. Edit the Horizon, not this file.
import os

SECRET_KEY = os.environ["HORIZON_SECRET_KEY"]

ALLOWED_HOSTS = ["localhost", "dash", "dash.openstack", "dash.openstack.svc", "dash.openstack.svc.cluster.local", "gateway.example.com", "ingress.example.com", "more.example.com"]
AVAILABLE_REGIONS = [["https://north:5443/v3", "North"]]
CACHES = {"default": {"BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache", "KEY_PREFIX": "horizon-e3b48cc65c6f", "LOCATION": ["memcached:11211"], "OPTIONS": {"connect_timeout": 1, "dead_timeout": 5, "ignore_exc": True, "timeout": 1}}, "sessions": {"BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache", "KEY_PREFIX": "horizon-sessions-d0898a6d4cba", "LOCATION": ["memcached:11211"], "OPTIONS": {"connect_timeout": 1, "dead_timeout": 5, "ignore_exc": True, "timeout": 1}}}
COMPRESS_OFFLINE = True
CSRF_COOKIE_SECURE = True
CSRF_TRUSTED_ORIGINS = ["https://gateway.example.com", "https://more.example.com", "https://ingress.example.com", "https://more.example.com"]
DEBUG = False
DEFAULT_THEME = "material"
LOGGING = {"disable_existing_loggers": False, "formatters": {"default": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}}, "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "default", "stream": "ext://sys.stderr"}}, "loggers": {}, "root": {"handlers": ["console"], "level": "INFO"}, "version": 1}
OPENSTACK_ENDPOINT_TYPE = "internalURL"
OPENSTACK_KEYSTONE_DEFAULT_DOMAIN = "corp"
OPENSTACK_KEYSTONE_URL = "http://keystone:5000/v3"
OPENSTACK_SSL_CACERT = "/etc/horizon-operator/ca.crt"
SECURE_PROXY_SSL_HEADER = ["HTTP_X_FORWARDED_PROTO", "https"]
SELECTABLE_THEMES = [["material", "material", "themes/material"]]
SESSION_CACHE_ALIAS = "sessions"
SESSION_COOKIE_SECURE = True
SESSION_ENGINE = "django.contrib.sessions.backends.cache"
SESSION_TIMEOUT = 7200
STATIC_ROOT = "/var/lib/openstack/horizon-static"
WEBROOT = "/"
