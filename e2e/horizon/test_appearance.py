"""Plugins, themes, colours and snippets."""

import os

import acme
import pytest
import stack
import stand_ins
from stack import drop_session, is_logged_in, log_in

OBJECTS = {"acme": {"tar": acme.archive()}}


def background(page, selector):
    return page.locator(selector).first.evaluate("it => getComputedStyle(it).backgroundColor")


def test_the_common_plugins_open_their_panels_in_the_site_s_theme_and_colour(
    horizon, page, keystone, cleanup
):
    cleanup.enter_context(stand_ins.cloud(keystone, "127.0.0.1"))
    plugins = [*stand_ins.PLUGINS, {"name": "magnum"}, {"name": "ironic-ui"}]
    pod = horizon(acme.SPEC | {"plugins": plugins}, OBJECTS, jail=True)
    failed = []
    page.on("response", lambda it: it.status >= 400 and failed.append((it.url, it.status)))
    page.on("pageerror", lambda error: failed.append(error))
    page.goto(f"{pod.url}/auth/login/")
    assert background(page, "#loginBtn") == acme.PRIMARY
    assert b"Acme" in pod.request(page.locator("img.splash-logo").get_attribute("src")).read()
    log_in(page, pod.url)
    for panel, listed in reversed(stand_ins.PANELS.items()):
        page.goto(pod.url + panel)
        page.get_by_role("link", name=listed).wait_for(timeout=30_000)
        assert page.locator(".alert-danger:visible").all_inner_texts() == []
    assert background(page, ".navbar") == acme.NAVBAR
    assert failed == [] and "Failed to open the policy file" not in pod.log
    if picture := os.environ.get("SCREENSHOT"):
        page.screenshot(path=picture)

    # Heat starts threads for this page as it is imported. Without them, it would never answer.
    page.request.get(f"{pod.url}/project/template_generator/get_resource_options", timeout=30_000)


def test_a_plugin_s_policies_and_settings_apply_and_the_spec_s_win(
    horizon, page, keystone, cleanup
):
    cleanup.enter_context(stand_ins.cloud(keystone, "127.0.0.1"))
    show = "from django.conf import settings\n"
    show += "print('seen:', settings.OPENSTACK_HEAT_STACK, HEAT_TEMPLATE_GENERATOR_API_TIMEOUT)\n"
    spec = {
        "plugins": [{"name": "ours", "module": "heat_dashboard.enabled"}],
        "extraConfig": {"HEAT_TEMPLATE_GENERATOR_API_TIMEOUT": 7},
        "settingsSnippets": [{"from": {"name": "site", "key": "show"}}],
    }
    pod = horizon(spec, {"site": {"show": show}}, {"PYTHONUNBUFFERED": "1"})
    assert "seen: {'enable_user_pass': True} 7" in pod.log
    reader = f"reader-{pod.port}"
    stack.add_user(keystone, reader, role="heat_stack_user")
    for user, may_launch in (("admin", True), (reader, False)):
        drop_session(page)
        log_in(page, pod.url, user)
        page.goto(f"{pod.url}/project/stacks/")
        assert page.locator("#stacks__action_launch").count() == may_launch


def test_a_plugin_that_is_missing_or_broken_stops_the_pod_with_its_cause(horizon, image):
    assert horizon({"plugins": [{"name": "trove"}]}, wait=False).failure() == (
        "PluginNotLoaded: this image has no plugin trove;"
        " it has designate, heat, ironic, magnum, manila, octavia"
    )
    on = image("ours")
    (on.packages / "our_ui/enabled").mkdir(parents=True)
    (on.packages / "our_ui/__init__.py").touch()
    panel = "PANEL = 'a'\nPANEL_DASHBOARD = 'project'\nADD_PANEL = 'troveclient.Panel'\n"
    for enabled in ("import troveclient", panel):
        (on.packages / "our_ui/enabled/_10_ours.py").write_text(enabled)
        assert horizon({"plugins": [{"name": "our"}]}, on=on, wait=False).failure() == (
            "PluginNotLoaded: plugin our fails to load:"
            " ModuleNotFoundError: No module named 'troveclient'"
        )


def test_users_choose_among_themes_and_each_has_its_own_styles(horizon, page):
    label = 'Acme <b>"Cloud"</b>'
    themes = [acme.SPEC["themes"][0] | {"label": label}]
    pod = horizon({"themes": themes}, OBJECTS)
    log_in(page, pod.url)
    assert background(page, ".navbar") != acme.NAVBAR
    offered = page.locator(".theme-picker-item").all_text_contents()
    assert [text.strip() for text in offered] == ["Default", label]
    with page.expect_navigation():
        page.locator(".theme-picker-item").last.evaluate("it => it.click()")
    assert background(page, ".navbar") == acme.NAVBAR


@pytest.mark.parametrize(
    ("branding", "primary"),
    [
        ({"theme": "material"}, "rgb(0, 137, 123)"),
        ({"theme": "material", "colors": {"primary": "#d6006e"}}, acme.PRIMARY),
        ({"theme": "example"}, "rgb(66, 139, 202)"),
    ],
)
def test_a_theme_of_the_image_shows_with_its_own_styles(horizon, page, branding, primary):
    page.goto(f"{horizon({'branding': branding}).url}/auth/login/")
    page.evaluate("document.body.className = 'bg-primary'")
    assert background(page, "body") == primary


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (acme.archive()[:-30], "its archive is no .tar.gz file, or is cut short"),
        (acme.archive({"../../escaped": ""}), "leads out of its folder"),
        (acme.archive({"static/img/logo.svg": ""}), "has no static/_variables.scss"),
        (acme.archive(acme.FILES | {"static/_styles.scss": "a { b: $typo }"}), "$typo"),
        (acme.archive(acme.FILES | {"templates/auth/login.html": "{% typo %}"}), "'typo'"),
    ],
    ids=["cut", "escape", "incomplete", "styles", "template"],
)
def test_a_bad_theme_stops_the_pod_with_its_cause(horizon, archive, cause):
    failure = horizon(acme.SPEC, {"acme": {"tar": archive}}, wait=False).failure()
    assert failure.startswith("ThemeInvalid: ") and "theme acme" in failure and cause in failure


def test_an_unknown_theme_is_named_with_those_that_there_are(horizon):
    assert horizon({"branding": {"theme": "acne"}}, wait=False).failure() == (
        "ThemeInvalid: there is no theme acne; there are default, material"
    )


def test_snippets_run_in_order_after_our_settings_however_they_were_saved(horizon, page):
    snippets = {
        "first": "\N{BYTE ORDER MARK}# Ours\r\nSITE_BRANDING += ' Caf\u00e9'\r\n",
        "second": "SITE_BRANDING += '!'\nHORIZON_CONFIG['user_home'] = lambda user: '/settings/'",
    }
    spec = {"settingsSnippets": [{"from": {"name": "site", "key": key}} for key in snippets]}
    pod = horizon(spec | {"extraConfig": {"SITE_BRANDING": "The"}}, {"site": snippets})
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url) and page.title().endswith("The Caf\u00e9!")
    page.goto(pod.url)
    assert page.url.endswith("/settings/")


@pytest.mark.parametrize(
    ("kind", "snippet", "cause"),
    [
        ("ConfigMap", "A = 1\nimport ldap", "2: ModuleNotFoundError: No module named 'ldap'"),
        ("ConfigMap", "\n\nA = (", "3: SyntaxError: '(' was never closed (snippet-0.py, line 3)"),
        ("Secret", "PIN = int('hush')", "1: ValueError"),
    ],
)
def test_a_bad_snippet_stops_the_pod_with_its_line(horizon, kind, snippet, cause):
    spec = {"settingsSnippets": [{"from": {"kind": kind, "name": "site", "key": "py"}}]}
    pod = horizon(spec, {"site": {"py": snippet}}, wait=False)
    assert pod.failure() == f"SnippetFailed: spec.settingsSnippets[0], line {cause}"
    assert "hush" not in pod.log
