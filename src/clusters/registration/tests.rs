use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const TOKEN: &str = "very-secret-token";

fn parse<const N: usize>(data: [(&str, &str); N]) -> Result<Registration, String> {
    Registration::parse(&data.into_iter().collect())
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
        ("", "exec: {command: /bin/false}", "exec"),
        ("", "auth-provider: {name: gcp}", "auth-provider"),
        ("", "tokenFile: /token", "tokenFile"),
        ("", "client-certificate: /crt", "client-certificate"),
        ("", "client-key: /key", "client-key"),
        ("certificate-authority: /ca", "", "certificate-authority"),
    ] {
        assert!(
            refusal_of([("kubeconfig", &kubeconfig_with(cluster, user))])
                .starts_with(&format!("{name} is refused"))
        );
    }
    for name in ["execProviderConfig", "awsAuthConfig"] {
        let config = json!({"bearerToken": TOKEN, name: {}}).to_string();
        assert!(
            refusal_of([("server", "https://k.invalid"), ("config", &config)]).starts_with(name)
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
    ] {
        let refusal = refusal_of([("kubeconfig", &kubeconfig)]);
        assert!(refusal.contains(fault), "{refusal} lacks {fault}");
    }
    assert!(refusal_of([("config", TOKEN)]).contains("no key kubeconfig"));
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
        let config = parse([("value.yaml", &saved)]).unwrap().config;
        assert_eq!(config.cluster_url, "https://k.invalid/prefix");
        assert_eq!(config.auth_info.token.unwrap().expose_secret(), TOKEN);
    }
}

#[test]
fn namespaces_are_trimmed_and_one_bad_entry_voids_them_all() {
    let kubeconfig = kubeconfig_with("", "");
    let limited = parse([("kubeconfig", &kubeconfig), ("namespaces", " a, b\r\n")]).unwrap();
    assert_eq!(
        ["a", "b", "c"].map(|namespace| limited.namespaces.contains(namespace)),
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
    let plain = parse([("kubeconfig", &kubeconfig)]).unwrap().fingerprint;
    assert_eq!(
        plain,
        parse([("kubeconfig", &kubeconfig), ("note", "x")])
            .unwrap()
            .fingerprint
    );
    assert_ne!(
        plain,
        parse([("kubeconfig", &kubeconfig), ("namespaces", "a")])
            .unwrap()
            .fingerprint
    );
}
