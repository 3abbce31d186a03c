# The fields that need template version 3.
plugins: [{name: heat}, {name: ours, module: our_ui.enabled}]
themes: [{name: acme, label: Acme "Cloud", from: {name: acme-theme, key: theme.tar.gz}}]
branding: {theme: acme, colors: {primary: "#d6006e"}, logo: {name: files, key: logo.svg}}
settingsSnippets: [{from: {name: site, key: site.py}}, {from: {kind: Secret, name: site, key: ldap.py}}]
cache: {tls: {clientCertificate: {secretName: memcached-client}}}
deployment: {runtimeClassName: gvisor}
