# Rendered by horizon-operator. Edit the Horizon, not this file.
import os

SECRET_KEY = os.environ["HORIZON_SECRET_KEY"]

ALLOWED_HOSTS = ["localhost", "dash", "dash.openstack", "dash.openstack.svc", "dash.openstack.svc.cluster.local", "dash.example.com"]
CACHES = {"default": {"BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache", "KEY_PREFIX": "horizon-e65ae8a05f2f", "LOCATION": ["a:11211", "b:11212", "[::1]:11211", "c"], "OPTIONS": {"connect_timeout": 1, "dead_timeout": 5, "ignore_exc": True, "timeout": 1}}}
COMPRESS_OFFLINE = True
CSRF_COOKIE_SECURE = True
DEBUG = False
LOGGING = {"disable_existing_loggers": False, "formatters": {"default": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}}, "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "default", "stream": "ext://sys.stderr"}}, "loggers": {"django": {"level": "ERROR"}}, "root": {"handlers": ["console"], "level": "WARNING"}, "version": 1}
OPENSTACK_ENDPOINT_TYPE = "internalURL"
OPENSTACK_KEYSTONE_DEFAULT_DOMAIN = "Default"
OPENSTACK_KEYSTONE_DOMAIN_CHOICES = [["b", "B"], ["a", "A"]]
OPENSTACK_KEYSTONE_DOMAIN_DROPDOWN = True
OPENSTACK_KEYSTONE_MULTIDOMAIN_SUPPORT = True
OPENSTACK_KEYSTONE_URL = "http://[::1]:5000/v3"
SECURE_PROXY_SSL_HEADER = ["HTTP_X_FORWARDED_PROTO", "https"]
SESSION_COOKIE_SECURE = True
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
SESSION_TIMEOUT = 1800
SITE_BRANDING = "Wolke \u2601 \U0001f600"
STATIC_ROOT = "/var/lib/openstack/horizon-static"
WEBROOT = "/horizon/"
WEBSSO_CHOICES = [["credentials", "Local"], ["corp", "Corporate"]]
WEBSSO_ENABLED = True
WEBSSO_IDP_MAPPING = {"corp": ["idp", "openid"]}
WEBSSO_INITIAL_CHOICE = "corp"
WEBSSO_KEYSTONE_URL = "https://keystone.example.com/v3"
WEBSSO_USE_HTTP_REFERER = False
