"""Three sites that run Horizon without us, each in a deployer's style. All their text is ours."""

import shutil
from collections.abc import Callable
from pathlib import Path

import acme
import layouts

POLICY = '"identity:list_projects": "role:admin"\n'
PUBLISHED_KEY = "9aee62c0-5253-4a86-b189-e0fb71fa503c"
SECRETS = [
    "kolla-key-0123456789abcdefghij0123456789",
    "db-hush",
    "mail-hush",
    "hook-hush",
    "map-hush",
]

KOLLA = """
DEBUG = False
COMPRESS_OFFLINE = True
WEBROOT = '/'
ALLOWED_HOSTS = ['*']
SECRET_KEY = 'kolla-key-0123456789abcdefghij0123456789'
SESSION_ENGINE = 'django.contrib.sessions.backends.db'
DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'PASSWORD': 'db-hush'}}
CACHES['default']['LOCATION'] = ['MEMCACHED']
CSRF_TRUSTED_ORIGINS = ['https://cloud.example.com']
OPENSTACK_HOST = 'unused.example.com'
OPENSTACK_KEYSTONE_URL = '%s/v3' % 'KEYSTONE'[:-3]
OPENSTACK_KEYSTONE_DEFAULT_ROLE = 'member'
AVAILABLE_REGIONS = [(OPENSTACK_KEYSTONE_URL, name) for name in ('RegionOne', 'RegionTwo')]
OPENSTACK_ENDPOINT_TYPE = 'internalURL'
OPENSTACK_NEUTRON_NETWORK['enable_distributed_router'] = True
POLICY_FILES_PATH = 'FOLDER'
WEBSSO_ENABLED = True
WEBSSO_KEYSTONE_URL = 'https://identity.example.com/v3'
WEBSSO_CHOICES = (('credentials', _('Keystone Credentials')), ('corp_openid', 'Corporate login'))
WEBSSO_IDP_MAPPING = {'corp_openid': ('corp', 'openid')}
"""

HELM = f"""
import os
from django.utils.translation import gettext_lazy as _
DEBUG = True
WEBROOT = '/'
ALLOWED_HOSTS = ['*']
SECRET_KEY = '{PUBLISHED_KEY}'
LOCAL_PATH = os.path.dirname(os.path.abspath(__file__))
CACHES = {{'default': {{
    'BACKEND': 'django.core.cache.backends.memcached.PyMemcacheCache', 'LOCATION': 'MEMCACHED'}}}}
SESSION_TIMEOUT = 2 * 60 * 60
STATIC_ROOT = 'FOLDER/static'
OPENSTACK_KEYSTONE_URL = 'KEYSTONE'
OPENSTACK_SSL_NO_VERIFY = True
OPENSTACK_KEYSTONE_MULTIDOMAIN_SUPPORT = True
OPENSTACK_KEYSTONE_DOMAIN_DROPDOWN = True
OPENSTACK_KEYSTONE_DOMAIN_CHOICES = (('Default', 'Local'), ('corp', 'Corporate'))
OPENSTACK_KEYSTONE_DEFAULT_DOMAIN = 'Default'
API_RESULT_LIMIT = 500
SHOW_OPENRC_FILE = "False"
SECURITY_GROUP_RULES = {{'ssh': {{'name': _('SSH'), 'ip_protocol': 'tcp', 'from_port': '22', 'to_port': '22'}}}}
REST_API_REQUIRED_SETTINGS = ['OPENSTACK_HYPERVISOR_FEATURES', 'LAUNCH_INSTANCE_DEFAULTS']
EMAIL_HOST_PASSWORD = 'mail-hush'
LOGGING = {{
    'version': 1,
    'handlers': {{'file': {{'class': 'logging.FileHandler', 'filename': 'FOLDER/horizon.log'}}}},
    'loggers': {{'horizon': {{'handlers': ['file'], 'level': 'DEBUG'}}, 'urllib3': {{'level': 'ERROR'}}}},
}}
"""

BY_HAND = """
import os
from horizon.utils import secret_key
from openstack_dashboard import exceptions
from openstack_dashboard.settings import HORIZON_CONFIG, MIDDLEWARE
try:
    import ldap
except ImportError:
    print('no LDAP here')

def home_of(user):
    return '/identity/'

WEBROOT = '/dashboard/'
ALLOWED_HOSTS = ['cloud.example.org', '.example.net', 'localhost']
SECRET_KEY = secret_key.generate_or_read_from_file(os.path.join('FOLDER', 'key'))
SESSION_ENGINE = 'django.contrib.sessions.backends.signed_cookies'
CACHES = {'default': {'BACKEND': 'django_redis.cache.RedisCache', 'LOCATION': 'redis://:db-hush@cache'}}
OPENSTACK_KEYSTONE_URL = 'KEYSTONE'
OPENSTACK_SSL_CACERT = 'FOLDER/ca.pem'
AVAILABLE_THEMES = [('default', 'Default', 'themes/default'), ('acme', 'Acme Cloud', 'FOLDER/acme')]
DEFAULT_THEME = 'acme'
SITE_BRANDING = 'Ac\u00e9 "${cluster.name}" Cloud'
HORIZON_CONFIG['user_home'] = home_of
HORIZON_CONFIG['help_url'] = 'https://help.example.org/'
HORIZON_CONFIG['map_api_key'] = 'map-hush'
HORIZON_CONFIG['exceptions']['recoverable'] += (KeyError,)
MIDDLEWARE += ('django.middleware.gzip.GZipMiddleware',)
ALERT_HOOK = 'https://alerts:hook-hush@chat.example.org/in'
LAUNCH_INSTANCE_DEFAULTS = {'create_volume': False, 'default_availability_zone': None}
TIME_ZONE = 'Europe/Berlin'
"""


def kolla(image: layouts.Image, folder: Path, fill: Callable[[str], str]) -> None:
    (image.local / "local_settings.d/_9998-kolla-settings.py").write_text(fill(KOLLA))
    (folder / "keystone_policy.yaml").write_text(POLICY)
    [heat] = image.venv.glob("lib/python3*/site-packages/heat_dashboard")
    for inner in ("enabled", "local_settings.d"):
        for file in (heat / inner).glob("_[!_]*.py"):
            shutil.copy(file, image.local / inner)


def openstack_helm(image: layouts.Image, folder: Path, fill: Callable[[str], str]) -> None:
    (image.local / "local_settings.py").write_text(fill(HELM))
    (folder / "static/dashboard/img").mkdir(parents=True)
    (folder / "static/dashboard/img/logo-splash.svg").write_text(acme.LOGO)


def by_hand(image: layouts.Image, folder: Path, fill: Callable[[str], str]) -> None:
    (image.local / "local_settings.py").write_text(fill(BY_HAND))
    (folder / "key").write_text("a-key-that-horizon-once-made-0123456789")
    (folder / "key").chmod(0o600)
    for name, text in acme.FILES.items():
        (folder / "acme" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "acme" / name).write_text(text)
    removal = "PANEL = 'groups'\nPANEL_DASHBOARD = 'identity'\nREMOVE_PANEL = True\n"
    (image.local / "enabled/_9000_no_groups.py").write_text(removal)
    (image.local / "enabled/_9010_first_page.py").write_text(
        "DASHBOARD = 'identity'\nDEFAULT = True\n"
    )


STYLES = {"kolla": kolla, "openstack-helm": openstack_helm, "by-hand": by_hand}


def build(style: str, release: str, folder: Path, keystone: str, memcached: str) -> layouts.Image:
    """`folder` then holds all that is the site's."""
    folder.mkdir()
    image = layouts.imitate("packages", release, folder / "packages")
    (image.local / "local_settings.py").unlink()
    (image.local / "local_settings.py").write_text("")

    def fill(text: str) -> str:
        text = text.replace("'KEYSTONE'", repr(keystone)).replace("'MEMCACHED'", repr(memcached))
        return text.replace("'FOLDER", f"'{folder}")

    STYLES[style](image, folder, fill)
    return image
