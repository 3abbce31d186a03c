use base64::{Engine, prelude::BASE64_STANDARD};

use std::sync::Arc;

use super::{policy::Policy, registered::Registered, secret_keys::CHOSEN_KEY, *};
use crate::{fixtures::object, fuzz::Fuzzer};

const TOKEN: &str = "very-secret-token";

fn secret(annotations: &Value, data: &[(&str, impl AsRef<[u8]>)]) -> Registered {
    let data: Value = data
        .iter()
        .map(|(key, value)| (*key, BASE64_STANDARD.encode(value)))
        .collect();
    Registered::of(&object(
        &json!({"metadata": {"annotations": annotations}, "data": data}),
    ))
}

fn parse<const N: usize>(data: [(&str, &str); N]) -> Result<Arc<Registration>, String> {
    let registration = secret(&json!({}), &data)
        .registration
        .map_err(|why| why.message)?;
    Policy::default().admit(&registration)?;
    Ok(registration)
}

fn kubeconfig_with(cluster: &str, user: &str) -> String {
    format!(
        "# A comment\ncurrent-context: c\ncontexts:\n- {{name: c, context: {{cluster: k, user: u}}}}\n\
         clusters:\n- name: k\n  cluster:\n    server: https://k.invalid/prefix\n    {cluster}\n\
         users:\n- name: u\n  user:\n    token: {TOKEN}\n- name: unused\n  user:\n    username: x\n    {user}\n"
    )
}

#[track_caller]
fn refusal_of<const N: usize>(data: [(&str, &str); N]) -> String {
    let refusal = parse(data).err().expect("a refusal");
    assert!(!refusal.contains(TOKEN), "{refusal}");
    refusal
}

#[test]
fn programs_and_files_are_refused_by_name_even_in_an_unused_entry() {
    for (cluster, user, name) in [
        ("", "auth-provider: {name: gcp}", "auth-provider"),
        ("", "tokenFile: /token", "tokenFile"),
        ("", "client-certificate: /crt", "client-certificate"),
        ("", "client-key: /key", "client-key"),
        ("certificate-authority: /ca", "", "certificate-authority"),
    ] {
        assert!(
            refusal_of([("kubeconfig", &kubeconfig_with(cluster, user))])
                .contains(&format!(": {name} is refused"))
        );
    }
    for name in ["execProviderConfig", "awsAuthConfig"] {
        let config = json!({"bearerToken": TOKEN, name: {}}).to_string();
        assert!(
            refusal_of([("server", "https://k.invalid"), ("config", &config)])
                .starts_with("exec is refused")
        );
    }
}

#[test]
fn a_broken_registration_names_its_fault_and_no_credential() {
    let sound = kubeconfig_with("", "");
    let authority = |pem: &str| {
        kubeconfig_with(
            &format!(
                "certificate-authority-data: {}",
                BASE64_STANDARD.encode(pem)
            ),
            "",
        )
    };
    for (kubeconfig, fault) in [
        (sound.replace(TOKEN, &format!("[{TOKEN}")), "valid YAML"),
        (
            sound.replace("current-context: c", "current-context: d"),
            "current-context",
        ),
        (
            sound.replace("cluster: k,", "cluster: d,"),
            "none of its clusters",
        ),
        (
            sound.replace("https://k.invalid/prefix", "k.invalid"),
            "must start with https://",
        ),
        (
            sound.replace(TOKEN, &format!("{TOKEN} é")),
            "the token holds",
        ),
        (
            kubeconfig_with(&format!("proxy-url: ftp://u:{TOKEN}@p.invalid"), ""),
            "proxy-url",
        ),
        (
            kubeconfig_with("certificate-authority-data: '!'", ""),
            "certificate-authority-data",
        ),
        (authority("text"), "no PEM certificate"),
        (
            authority("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"),
            "not valid PEM",
        ),
        (
            sound.replace(
                &format!("token: {TOKEN}"),
                "client-certificate-data: AAAA\n    client-key-data: AAAA",
            ),
            "not valid PEM",
        ),
        (String::new(), "current-context"),
        (sound.replace("https:", "http:"), "--allow-http-clusters"),
    ] {
        let refusal = refusal_of([("kubeconfig", &kubeconfig)]);
        assert!(refusal.contains(fault), "{refusal} lacks {fault}");
    }
    assert!(refusal_of([("token", TOKEN)]).contains("no key kubeconfig"));
    assert!(refusal_of([("server", "https://k.invalid"), ("config", TOKEN)]).contains("Argo CD"));
}

#[test]
fn a_kubeconfig_reads_the_same_however_it_was_saved() {
    let clean = kubeconfig_with("", "");
    let json = crate::fixtures::yaml(&clean).to_string();
    let without_current = clean.replace("current-context: c\n", "");
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("---\n{clean}---\n"),
        json,
        without_current,
    ] {
        let config = parse([("value.yaml", &saved)]).unwrap().config.clone();
        assert_eq!(config.cluster_url, "https://k.invalid/prefix");
        assert_eq!(
            config.auth_info.token.as_ref().unwrap().expose_secret(),
            TOKEN
        );
    }
}

#[test]
fn namespaces_are_trimmed_and_one_bad_entry_voids_them_all() {
    let kubeconfig = kubeconfig_with("", "");
    let limited = secret(
        &json!({}),
        &[("kubeconfig", "unreadable"), ("namespaces", " a, b\r\n")],
    )
    .namespaces
    .unwrap();
    assert_eq!(
        ["a", "b", "c"].map(|namespace| limited.contains(namespace)),
        [true, true, false]
    );
    for list in ["", " ", "a,", "a,B", "a b"] {
        assert!(
            refusal_of([("kubeconfig", &kubeconfig), ("namespaces", list)])
                .contains("key namespaces"),
            "{list:?}"
        );
    }
}

#[test]
fn only_what_is_read_changes_the_fingerprint() {
    let kubeconfig = kubeconfig_with("", "");
    let fingerprint = |text: &str| parse([("kubeconfig", text)]).unwrap().fingerprint.clone();
    assert_eq!(
        fingerprint(&kubeconfig),
        fingerprint(&kubeconfig.replace("A comment", "Another"))
    );
    assert_ne!(
        fingerprint(&kubeconfig),
        fingerprint(&kubeconfig.replace(TOKEN, "new"))
    );
}

#[test]
fn the_kubeconfig_is_under_a_known_key_or_the_one_that_the_annotation_names() {
    for (keys, chosen, expected) in [
        ("admin.conf", None, Ok("admin.conf")),
        ("admin.svc", None, Ok("admin.svc")),
        ("config token", None, Ok("config")),
        ("admin.conf value", None, Ok("value")),
        (
            "admin.conf admin.svc",
            None,
            Err("admin.conf and admin.svc; name the one"),
        ),
        ("admin.conf admin.svc", Some("admin.svc"), Ok("admin.svc")),
        ("kubeconfig mine", Some("mine"), Ok("mine")),
        ("kubeconfig", Some("mine"), Err("names none of its keys")),
    ] {
        let texts: Vec<_> = keys
            .split(' ')
            .map(|key| (key, kubeconfig_with("", "").replace(TOKEN, key)))
            .collect();
        let data: Vec<_> = texts
            .iter()
            .map(|(key, text)| (*key, text.as_str()))
            .collect();
        let annotations = chosen.map_or(json!({}), |key| json!({CHOSEN_KEY: key}));
        match (secret(&annotations, &data).registration, expected) {
            (Ok(found), Ok(key)) => assert_eq!(
                found
                    .config
                    .auth_info
                    .token
                    .as_ref()
                    .unwrap()
                    .expose_secret(),
                key
            ),
            (Err(problem), Err(part)) => assert!(problem.message.contains(part), "{problem:?}"),
            _ => panic!("{keys} should give {expected:?}"),
        }
    }
}

#[test]
fn an_argo_cd_cluster_is_read_as_argo_cd_reads_it() {
    for (list, expected) in [("", None), (" , ", None), ("b,, a,", Some("a,b"))] {
        let registered = secret(
            &json!({}),
            &[("server", "https://k.invalid"), ("namespaces", list)],
        );
        assert!(registered.registration.is_ok());
        assert_eq!(registered.namespaces.unwrap().list().as_deref(), expected);
    }
    let config = json!({"Username": "ann", "password": TOKEN, "bearerToken": ""}).to_string();
    let config = &parse([("server", "k.invalid:6443/"), ("config", &config)])
        .unwrap()
        .config;
    assert_eq!(config.cluster_url, "https://k.invalid:6443/");
    assert_eq!(config.auth_info.username.as_deref(), Some("ann"));
    assert_eq!(
        config.auth_info.password.as_ref().unwrap().expose_secret(),
        TOKEN
    );
}

#[test]
fn a_token_s_life_is_counted_by_our_clock() {
    let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(r#"{"iat": 10800, "exp": 14400}"#);
    let kubeconfig = kubeconfig_with("", "").replace(TOKEN, &format!("a.{claims}.b"));
    let validity = |annotations| {
        secret(&annotations, &[("kubeconfig", &kubeconfig)])
            .validity()
            .unwrap()
    };
    let now = k8s_openapi::jiff::Timestamp::UNIX_EPOCH;
    let lead = validity(json!({})).clock_lead(now).unwrap();
    let noted =
        validity(json!({crate::registry::registration::access::CLOCK_LEAD: lead.to_string()}));
    assert_eq!(noted.time_to_renewal(noted.life() / 3, now).as_secs(), 1200);
}

#[test]
fn fuzzed_registrations_never_quote_a_token_or_lead_to_a_file() {
    let plugin = "exec: {apiVersion: client.authentication.k8s.io/v1, command: aws, args: [eks]}";
    let argo_config =
        json!({"bearerToken": TOKEN, "tlsClientConfig": {"caData": "", "insecure": true}});
    // Each is the Secret's keys and their values, with a bar between any two.
    let seeds: [&str; _] = [
        &format!(
            "kubeconfig|{}|namespaces|a, b",
            kubeconfig_with("proxy-url: socks5://p:1", plugin)
        ),
        &format!(
            "value|{}",
            kubeconfig_with("certificate-authority-data: QQ==", "tokenFile: /t")
        ),
        &format!(
            "config|{}",
            single_context(
                &json!({"server": "https://u:p@[::1]:1/?a"}),
                &json!({"token": TOKEN})
            )
        ),
        &format!("server|https://k.invalid|config|{argo_config}|namespaces|a"),
    ];
    Fuzzer::of_bytes(&seeds).run(2000, |bytes| {
        let parts: Vec<_> = bytes.split(|byte| *byte == b'|').collect();
        let pairs = parts.as_chunks().0.iter();
        let data: Vec<_> = pairs
            .map(|[key, value]| (str::from_utf8(key).unwrap_or(""), value))
            .collect();
        let registered = secret(&json!({}), &data);
        match &registered.registration {
            Ok(registration) => {
                let Config {
                    auth_info: user,
                    cluster_url,
                    ..
                } = &*registration.config;
                assert!(user.exec.is_none() && user.auth_provider.is_none());
                assert!(user.token_file.is_none() && user.client_key.is_none());
                assert!(
                    cluster_url.query().is_none()
                        && !cluster_url.authority().unwrap().as_str().contains('@')
                );
                format!(
                    "{} {}",
                    registration.is_anonymous(),
                    registration.plugin.is_some()
                )
            }
            Err(why) => {
                // A list of namespaces is no secret, and its faulty entry is named.
                assert!(registered.namespaces.is_none() || !why.message.contains(TOKEN));
                why.message.chars().take(60).collect()
            }
        }
    });
}
