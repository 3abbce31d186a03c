"""uWSGI's master process imports this, and then forks its workers."""

import importlib.util

from .failure import Reason, StartError, ending_the_pod

with ending_the_pod():
    if importlib.util.find_spec("openstack_dashboard") is None:
        raise StartError(Reason.IMAGE_UNFIT, "the Python of this image's uWSGI has no Horizon")
    from .start import start

    application = start()
