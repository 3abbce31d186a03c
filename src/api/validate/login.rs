//! Keystone, federated login, domains and the login check.

use super::errors::Errors;
use crate::api::{
    field_error::FieldError,
    horizon::{
        HorizonSpec, LEAST_LOGIN_INTERVAL, LoginCheck, MOST_LOGIN_INTERVAL, MultiDomain, WebSso,
    },
    non_empty,
};

pub fn check(spec: &HorizonSpec, errors: &mut Errors) {
    if spec.keystone_endpoint.is_empty() {
        let detail = "keystoneEndpoint must be set (the Keystone public endpoint URL)";
        errors.push(FieldError::required("spec.keystoneEndpoint", detail));
    } else {
        errors.http_url("spec.keystoneEndpoint", &spec.keystone_endpoint);
    }
    if let Some(block) = &spec.websso {
        websso(block, errors);
    }
    if let Some(block) = &spec.multi_domain {
        multi_domain(block, errors);
    }
    if let Some(block) = &spec.login_check {
        login_check(block, errors);
    }
}

fn websso(websso: &WebSso, errors: &mut Errors) {
    if let Some(url) = non_empty(&websso.keystone_url) {
        errors.http_url("spec.websso.keystoneURL", url);
    }
    if websso.enabled && websso.choices.is_empty() {
        let detail = "at least one choice must be declared when websso.enabled is true";
        errors.push(FieldError::required("spec.websso.choices", detail));
    }
    errors.unique(
        "spec.websso.choices",
        "id",
        websso.choices.iter().map(|choice| &choice.id),
    );

    if let Some(id) = non_empty(&websso.initial_choice) {
        known_choice(websso, "spec.websso.initialChoice", id, errors);
    }
    for id in websso.idp_mapping.keys() {
        known_choice(websso, &format!("spec.websso.idpMapping[{id}]"), id, errors);
    }
}

fn known_choice(websso: &WebSso, path: &str, id: &str, errors: &mut Errors) {
    if !websso.choices.iter().any(|choice| choice.id == id) {
        let detail = "must match the id of one of websso.choices";
        errors.push(FieldError::invalid(path, id, detail));
    }
}

fn multi_domain(domains: &MultiDomain, errors: &mut Errors) {
    let path = "spec.multiDomain.domainChoices";
    if domains.domain_dropdown && !domains.enabled {
        let detail = "domainDropdown requires multiDomain.enabled";
        errors.push(FieldError::forbidden(
            "spec.multiDomain.domainDropdown",
            detail,
        ));
    }
    if domains.domain_dropdown && domains.domain_choices.is_empty() {
        let detail =
            "at least one domain choice must be declared when multiDomain.domainDropdown is true";
        errors.push(FieldError::required(path, detail));
    }
    errors.unique(
        path,
        "name",
        domains.domain_choices.iter().map(|choice| &choice.name),
    );
}

fn login_check(check: &LoginCheck, errors: &mut Errors) {
    errors.not_empty(
        "spec.loginCheck.credentialsSecretRef.name",
        &check.credentials_secret_ref.name,
        "must name the Secret with the username and the password",
    );
    if let Some(seconds) = check.interval_seconds
        && !(LEAST_LOGIN_INTERVAL..=MOST_LOGIN_INTERVAL).contains(&seconds)
    {
        let detail = format!("must be between {LEAST_LOGIN_INTERVAL} and {MOST_LOGIN_INTERVAL}");
        errors.push(FieldError::invalid(
            "spec.loginCheck.intervalSeconds",
            seconds,
            detail,
        ));
    }
    for (index, page) in check.pages.iter().enumerate() {
        if let Some(problem) = page_problem(page) {
            let path = format!("spec.loginCheck.pages[{index}]");
            errors.push(FieldError::invalid(path, page, problem));
        }
    }
}

fn page_problem(page: &str) -> Option<&'static str> {
    if !page.starts_with('/') || page.starts_with("//") {
        Some("must be a path on the dashboard, such as /project/api_access/")
    } else if page.contains(|c: char| c.is_control() || c.is_whitespace()) {
        Some("must hold no space or control character")
    } else if page.contains("/auth/log") {
        Some("must not be the login or the logout page, which the check opens by itself")
    } else {
        None
    }
}
