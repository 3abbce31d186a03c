"""A site's theme, as an archive."""

import io
import tarfile

NAVBAR = "rgb(32, 38, 57)"
PRIMARY = "rgb(214, 0, 110)"
LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 50">'
    '<text x="100" y="36" text-anchor="middle" font-size="32" fill="#d6006e">Acme Cloud</text></svg>'
)
FILES = {
    "static/_variables.scss": (
        "$navbar-default-bg: #202639;\n$navbar-default-color: #fff;\n$brand-primary: green;\n"
        '@import "/themes/default/variables";\n'
    ),
    "static/_styles.scss": '@import "/themes/default/styles";\n',
    "static/img/logo.svg": LOGO,
    "static/img/logo-splash.svg": LOGO,
}
SPEC = {
    "themes": [{"name": "acme", "label": "Acme Cloud", "from": {"name": "acme", "key": "tar"}}],
    "branding": {"theme": "acme", "colors": {"primary": "#d6006e"}},
}


def archive(files: dict[str, str] = FILES) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as entries:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"acme/{name}")
            entry.size = len(text.encode())
            entries.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()
