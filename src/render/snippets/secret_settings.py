def _read_secret_settings(formats: dict[str, str]) -> None:
    import json
    import os

    for name, form in formats.items():
        text = os.environ[f"HORIZON_SECRET_SETTING_{name}"]
        try:
            globals()[name] = json.loads(text) if form == "json" else text
        except ValueError:
            # Without the parser's error, which holds the value.
            raise SystemExit(f"the Secret for setting {name} does not hold JSON") from None
