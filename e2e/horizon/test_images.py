"""The common images, and those that are unfit."""

import layouts
import pytest
from stack import is_logged_in, log_in


def choose_language(page, url, code):
    page.context.add_cookies([{"name": "horizon_language", "value": code, "url": url}])


@pytest.mark.parametrize("layout", layouts.LAYOUTS)
def test_each_layout_logs_in_also_in_german_as_any_user_on_a_read_only_root(
    horizon, image, page, layout
):
    on = image(layout)
    pod = horizon(on=on, jail=True)
    assert ("built the assets" in pod.log) == (on.assets_at is None)
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url)
    choose_language(page, pod.url, "de")
    page.goto(f"{pod.url}/identity/")
    assert page.title().startswith("Projekte")
    assert page.evaluate("gettext('Create Domain')") == "Domäne erstellen"


def test_every_language_of_horizon_s_is_compiled_as_gettext_would(horizon, image):
    compiled_by_gettext, compiled_by_us = horizon(), horizon(on=image("cobaltcore"))

    def texts(pod, code):
        cookie = f"horizon_language={code}"
        login = pod.request("/auth/login/", Cookie=cookie).read().decode()
        catalog = pod.request("/i18n/js/horizon+openstack_dashboard/", Cookie=cookie).read()
        return login.partition("<title>")[2].partition("</title>")[0], catalog.count(b'": ')

    english = texts(compiled_by_us, "en")
    codes = "cs de en-au en-gb eo es fr id it ja ko pl pt-br ru tr zh-hans zh-hant"
    for code in codes.split():
        assert texts(compiled_by_us, code) == texts(compiled_by_gettext, code) != english, code


def test_an_image_may_add_to_our_settings_but_not_override_or_ignore_them(horizon, image):
    on = image("cobaltcore")
    theirs = on.local / "local_settings.d/_50_site.py"
    theirs.write_text("ALLOWED_HOSTS += ['theirs']\n")
    assert horizon(on=on).request("/auth/login/", "theirs").status == 200

    theirs.write_text("OPENSTACK_KEYSTONE_URL = 'http://127.0.0.1:1/v3'\n")
    assert horizon(on=on, wait=False).failure() == (
        "ImageUnfit: this image overrides our setting OPENSTACK_KEYSTONE_URL;"
        " look in its local_settings.d"
    )

    theirs.unlink()
    settings = on.packages / "openstack_dashboard/settings.py"
    settings.write_text(settings.read_text().replace("from local.local_", "from their_"))
    for jail in (False, True):
        (on.local / ".secret_key_store").unlink(missing_ok=True)
        failure = horizon(on=on, wait=False, jail=jail).failure()
        assert failure.startswith("ImageUnfit: this image's Horizon ignores our settings")


def test_an_image_without_horizon_or_the_cache_s_library_says_so(horizon, image):
    on = image("ours")
    on.venv = on.venv.with_name("keystone")
    assert "ImageUnfit: the Python of this image's uWSGI has no Horizon" in (
        horizon(on=on, wait=False).failure()
    )
    on = image("loci")
    (on.packages / "pymemcache.py").write_text("import not_installed")
    assert (
        "ImageUnfit: the image can't use the cache backend" in horizon(on=on, wait=False).failure()
    )


def test_our_image_runs_the_earlier_pod_template_too(horizon, page):
    pod = horizon({"deployment": {"templateVersion": 2}})
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url)
