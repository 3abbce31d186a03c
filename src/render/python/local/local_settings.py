"""Horizon imports this halfway through its settings, once it has set its defaults."""

import sys

from horizon_pod import site_settings

site_settings.apply(vars(sys.modules["openstack_dashboard.settings"]))
__all__: list[str] = []
